"""Train image classifiers to read the object and ignore its context.

The names in `__all__` are the public API. Every other module is internal.
"""

import os
from typing import TYPE_CHECKING, Any

from figureground.api import audit, debias, detect, evaluate, explain, export, learn, predict
from figureground.errors import FiguregroundError

if TYPE_CHECKING:
    from figureground.model.classifier import Classifier

__all__ = [
    "Classifier",
    "FiguregroundError",
    "__version__",
    "audit",
    "debias",
    "detect",
    "evaluate",
    "explain",
    "export",
    "learn",
    "predict",
]
__version__ = "0.1.0"

# onnxruntime would otherwise send telemetry while a model is exported or audited.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> Any:
    # On demand, because planning a workflow must not wait for torch.
    if name == "Classifier":
        from figureground.model.classifier import Classifier

        return Classifier
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
