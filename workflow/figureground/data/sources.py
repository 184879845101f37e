"""The catalogue of data sets, read from `workflow/sources.yaml`. Imports no torch."""

from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import yaml

from figureground import files, layout
from figureground.errors import FiguregroundError
from figureground.settings import Section


class File(Section):
    """A file to download, or one that an installed package ships."""

    #: Its place in a mirror, or in `package`.
    path: str
    sha256: str | None = None
    package: str | None = None

    @property
    def name(self) -> str:
        return Path(self.path).name

    def installed(self) -> Path | None:
        if self.package is None:
            return None
        spec = find_spec(self.package)
        path = Path(spec.origin).parent / self.path if spec and spec.origin else None
        if path is None or not path.is_file():
            raise FiguregroundError(
                f"{self.path} should come with the package {self.package}, but is not installed. "
                f"Run: pip install --force-reinstall --no-deps {self.package}"
            )
        return path

    @cached_property
    def checksum(self) -> str:
        """A package's file is taken as installed, so an upgrade that alters it is new data."""
        installed = self.installed()
        return files.sha256(installed) if installed else str(self.sha256)


class Part(Section):
    files: tuple[File, ...]
    #: The stretch of each class that belongs to this part.
    span: tuple[float, float] = (0, 1)


class Source(Section):
    title: str
    credit: str
    #: A module of `figureground.data.readers`, and the arguments of its `read`.
    reader: str
    options: dict[str, Any] = {}
    #: Addresses that serve each file under its own name, in the order to try them.
    urls: tuple[str, ...] = ()
    parts: dict[str, Part]


@cache
def catalogue() -> dict[str, Source]:
    entries = yaml.safe_load(layout.SOURCES.read_text(encoding="utf-8"))
    return {name: Source.model_validate(entry) for name, entry in entries.items()}
