"""A user's classifier as a folder that transformers or timm has saved. Imports no torch."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from figureground.data.layouts.names import listing, natural
from figureground.errors import FiguregroundError
from figureground.specs import backbones
from figureground.support import files


@dataclass(frozen=True)
class ModelFolder:
    """The description and the safetensors of a classifier. Pickled weights are never opened."""

    path: Path
    config: dict[str, Any]
    #: The class of each output, and whether the folder says so itself.
    classes: list[str]
    is_named: bool

    @classmethod
    def open(cls, path: Path, classes: Sequence[str]) -> Self:
        """Refuses a folder that holds no model of those classes."""
        config = None
        with suppress(OSError, ValueError):
            config = json.loads((path / backbones.CONFIG).read_bytes())
        if not isinstance(config, dict) or not config.keys() & {"model_type", "architecture"}:
            raise unusable(path, f"it has no {backbones.CONFIG} of transformers or timm")
        if not any((path / name).is_file() for name in (backbones.WEIGHTS, backbones.SHARDS)):
            raise unusable(
                path,
                f"it has no {backbones.WEIGHTS}, and other formats are not loaded, since they can "
                "run code. Save it with safe_serialization=True",
            )
        named = _named_classes(config)
        if named and (unknown := [name for name in classes if name not in named]):
            raise unusable(path, f"it knows {listing(named)}, and not {listing(unknown)}")
        if not named and sorted(classes) != sorted(classes, key=natural):
            raise unusable(
                path,
                "it names no classes, and yours may be sorted as text or by number. List them in "
                f"its {backbones.CONFIG}, as `id2label` for transformers or `label_names` for timm",
            )
        return cls(path, config, named or sorted(classes), bool(named))

    def checksum(self) -> str:
        described = (self.path / name for name in (backbones.CONFIG, backbones.PREPROCESSING))
        paths = [*filter(Path.is_file, described), *backbones.weight_files(self.path, "model")]
        return hashlib.sha256(" ".join(map(files.sha256, paths)).encode()).hexdigest()


def unusable(path: Path, reason: str) -> FiguregroundError:
    return FiguregroundError(
        f"{path} cannot be checked: {reason}. Or give the model's answers, as --predictions with "
        "a CSV of path,prediction."
    )


def _named_classes(config: dict[str, Any]) -> list[str]:
    """Empty where there are none, or only the placeholders of transformers, such as `LABEL_0`."""
    names = config.get("label_names") or config.get("id2label") or []
    with suppress(KeyError, TypeError):
        if isinstance(names, dict):
            names = [names[str(number)] for number in range(len(names))]
        if list(names) != [f"LABEL_{number}" for number in range(len(names))]:
            return list(map(str, names))
    return []
