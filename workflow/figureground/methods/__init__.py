"""The training methods: one module each, with a `Settings` class and a subclass of `Method`.

The planner reads `Settings` without running the rest of the module, so that class may use only
names imported from modules that need no torch. A method outside the package builds on the names in
`__all__`; see docs/extending.md.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from figureground.methods._settings import DomainSettings, MinibatchSettings

if TYPE_CHECKING:
    from figureground.methods._base import MinibatchMethod
    from figureground.methods.domains._base import DomainMethod

__all__ = ["DomainMethod", "DomainSettings", "MinibatchMethod", "MinibatchSettings"]

_NEED_TORCH = {"MinibatchMethod": "_base", "DomainMethod": "domains._base"}


def __getattr__(name: str) -> Any:
    if name not in _NEED_TORCH:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(import_module(f"{__name__}.{_NEED_TORCH[name]}"), name)
