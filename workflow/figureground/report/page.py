"""The one model of an HTML page, for the report of a preset and the pages of the commands.

A page is a finding and a list of sections. It becomes one file that loads nothing from elsewhere.
Every value is escaped, and names stay text, so that they show in any script and can be searched.
"""

import base64
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import jinja2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from figureground import __version__
from figureground.report.table import Table
from figureground.support import files

#: The most pixels on a side of a picture in a gallery.
LARGEST_SIDE = 128
#: A colour picture that is wider than this is stored as a JPEG.
JPEG_FROM = 64


@dataclass(frozen=True)
class Picture:
    """One small image in a gallery."""

    pixels: NDArray[np.uint8]  # (C, H, W)
    caption: str = ""
    #: Shown when the pointer rests on it.
    name: str = ""

    @property
    def source(self) -> str:
        image = Image.fromarray(on_checks(self.pixels[None])[0].transpose(1, 2, 0).squeeze())
        image.thumbnail((LARGEST_SIDE, LARGEST_SIDE))
        buffer = io.BytesIO()
        kind = "jpeg" if len(self.pixels) == 3 and image.width > JPEG_FROM else "png"
        image.save(buffer, kind, quality=85)
        return _data_url(buffer.getvalue(), kind)


@dataclass(frozen=True)
class Gallery:
    """Lines of small pictures."""

    title: str
    note: str
    #: Each line's heading, and its pictures in one or more groups.
    lines: Sequence[tuple[str, Sequence[Sequence[Picture]]]]
    large: bool = False


@dataclass(frozen=True)
class Plot:
    """A figure that takes the page's width."""

    png: bytes
    caption: str

    @property
    def source(self) -> str:
        return _data_url(self.png, "png")


@dataclass(frozen=True)
class Folded:
    """A table whose rows are hidden until `label` is clicked."""

    label: str
    table: Table
    is_warning: bool = False


@dataclass(frozen=True)
class Chapter:
    """Sections with a finding of their own, which the top of the page links to."""

    anchor: str
    title: str
    about: str
    finding: str
    note: str
    #: The meaning of the names that its sections use.
    glossary: Mapping[str, str]
    sections: "Sequence[Section]"


Section: TypeAlias = Table | Gallery | Plot | Folded | Chapter


@dataclass
class Page:
    title: str
    #: The conclusion, in a sentence or two.
    finding: str
    warnings: list[str] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    #: Further paragraphs under the finding.
    remarks: list[str] = field(default_factory=list)
    #: A command to type next.
    command: str = ""
    #: In place of one command, each answer to a question in the remarks, with its own.
    answers: Sequence[tuple[str, str]] = ()
    footer: str = "Ranges in brackets are 95% intervals."
    credits: list[str] = field(default_factory=list)

    @property
    def chapters(self) -> list[Chapter]:
        return [section for section in self.sections if isinstance(section, Chapter)]

    def html(self) -> str:
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.tests["instance"] = isinstance
        environment.globals.update(Chapter=Chapter, Gallery=Gallery, Plot=Plot, Folded=Folded)
        return environment.get_template("page.html").render(page=self, version=__version__)

    def save(self, path: Path) -> None:
        files.write_text(path, self.html())


def table(title: str, note: str, columns: Iterable[str], rows: Iterable[Iterable[object]]) -> Table:
    """A table whose columns need no legend."""
    return Table(title, note, dict.fromkeys(columns, ""), [list(map(str, row)) for row in rows])


def percent(
    value: float, low: float | None = None, high: float | None = None, *, sign: str = ""
) -> str:
    """Write a share in per cent, with its interval if it has one.

    With `sign="+"` it is a difference, which is signed and in points.
    """
    text = f"{100 * value:{sign}.1f} points" if sign else f"{100 * value:.1f}%"
    if low is None or high is None:
        return text
    return f"{text} ({100 * low:{sign}.1f} to {100 * high:{sign}.1f})"


def on_checks(images: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Put RGBA images (N, 4, H, W) over a chequer, so that their masks show. Others are kept."""
    if images.shape[1] != 4:
        return images
    rows, columns = np.indices(images.shape[2:]) * 10 // max(images.shape[2:])
    opacity = images[:, 3:] / 255
    checks = 130 + 40 * ((rows + columns) % 2)
    return (opacity * images[:, :3] + (1 - opacity) * checks).round().astype(np.uint8)


def _data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
