"""The keys of `config.yaml`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeFloat, PositiveInt

from figureground.errors import FiguregroundError
from figureground.specs.settings import Section
from figureground.support import files


def read_yaml(path: Path) -> dict[str, Any]:
    """The keys of a user's YAML file. A file with only comments has none."""
    try:
        values = yaml.safe_load(files.read_text(path))
    except yaml.YAMLError as error:
        raise FiguregroundError(f"cannot read {path}. Correct it:\n{error}") from None
    if not isinstance(values, dict | None):
        raise FiguregroundError(f"{path} should hold lines of the form `key: value`.")
    return values or {}


def as_names(value: Any) -> Any:
    """Accept a YAML list, a comma-separated text or a single value."""
    if isinstance(value, str):
        value = [item.strip() for item in value.split(",") if item.strip()]
    if value in (None, ["null"]):
        return None
    items = value if isinstance(value, list | tuple) else [value]
    if not items:
        raise ValueError("expected at least one value, or null for all")
    return [f"{item:g}" if isinstance(item, float) else str(item) for item in items]


def _folder(text: str) -> str:
    if not text or "{" in text or "}" in text:
        raise ValueError("expected a path without braces, which Snakemake reads as wildcards")
    return Path(text).expanduser().as_posix()


Names = Annotated[tuple[str, ...] | None, BeforeValidator(as_names)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]


class Config(Section):
    preset: str = "demo"
    studies: Names = None
    settings: Names = None
    experiments: Names = None
    seeds: Annotated[tuple[Seed, ...] | None, BeforeValidator(as_names)] = None
    overrides: dict[str, dict[str, Any]] | None = None
    #: Studies of the user's own images. With any, the preset runs only what `studies` names.
    own: dict[str, dict[str, Any]] | None = None
    #: How the reported checkpoint is chosen, in studies that name no rule of their own.
    selection: Literal["last", "train-accuracy", "rare-contexts"] = "last"
    #: The user's data sets, in the shape of sources.yaml, or names to use in place of others.
    sources: dict[str, Any] | None = None

    results: Annotated[str, AfterValidator(_folder)] = "results"
    mirror: str | None = None
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    precision: Literal["mixed", "full"] = "mixed"
    threads: PositiveInt = 1
    jobs_per_gpu: PositiveInt = 1
    checkpoint_seconds: NonNegativeFloat = 60
    tensorboard: bool = False

    @property
    def mirror_folder(self) -> Path | None:
        folder = self.mirror or os.environ.get("FIGUREGROUND_MIRROR")
        return Path(folder).expanduser().absolute() if folder else None


def merge(base: Any, changes: Any) -> Any:
    """Merge mappings key by key, and replace anything else. Keys become text, so 95 is "95"."""
    if not isinstance(changes, Mapping):
        return changes
    merged = dict(base) if isinstance(base, Mapping) else {}
    for key, value in changes.items():
        name = f"{key:g}" if isinstance(key, float) else str(key)
        merged[name] = merge(merged.get(name), value)
    return merged
