"""Fills the templates beside it. Every value is escaped.

Shows transparency. It is apart from `sheets`, as matplotlib is slow to import.

The pages of learn, audit and debias. Names are HTML text, so any script shows and is found.
"""

import base64
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from figureground import __version__
from figureground.report.table import Table
from figureground.support import files


def render_template(name: str, **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(name).render(version=__version__, **values)


def on_checks(images: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """RGBA images (N, 4, H, W) over a chequer, so that their masks show. Others stay the same."""
    if images.shape[1] != 4:
        return images
    rows, columns = np.indices(images.shape[2:]) * 10 // max(images.shape[2:])
    opacity = images[:, 3:] / 255
    checks = 130 + 40 * ((rows + columns) % 2)
    return (opacity * images[:, :3] + (1 - opacity) * checks).round().astype(np.uint8)


#: The most pixels a side, and those beyond which a colour picture is worth compressing.
LARGEST, COMPRESSED = 128, 64


@dataclass(frozen=True)
class Picture:
    pixels: NDArray[np.uint8]  # (C, H, W)
    caption: str = ""
    #: Shown when the pointer rests on it.
    name: str = ""

    @property
    def source(self) -> str:
        image = Image.fromarray(on_checks(self.pixels[None])[0].transpose(1, 2, 0).squeeze())
        image.thumbnail((LARGEST, LARGEST))
        buffer = io.BytesIO()
        kind = "jpeg" if len(self.pixels) == 3 and image.width > COMPRESSED else "png"
        image.save(buffer, kind, quality=85)
        return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"


@dataclass(frozen=True)
class Gallery:
    title: str
    note: str
    #: Each line's heading, and its pictures in one or more groups.
    lines: Sequence[tuple[str, Sequence[Sequence[Picture]]]]
    large: bool = False


@dataclass
class Page:
    title: str
    #: The conclusion, in a sentence or two.
    finding: str
    warnings: list[str] = field(default_factory=list)
    sections: list[Table | Gallery] = field(default_factory=list)
    #: Further paragraphs under the finding, and a command to type next.
    remarks: list[str] = field(default_factory=list)
    command: str = ""

    def save(self, path: Path) -> None:
        files.write_text(path, render_template("own_page.html", page=self))


def table(title: str, note: str, columns: Iterable[str], rows: Iterable[Iterable[object]]) -> Table:
    return Table(title, note, dict.fromkeys(columns, ""), [list(map(str, row)) for row in rows])


def percent(
    value: float, low: float | None = None, high: float | None = None, *, sign: str = ""
) -> str:
    """With its interval, if it has one."""
    ends = (
        "" if low is None or high is None else f" ({100 * low:{sign}.1f} to {100 * high:{sign}.1f})"
    )
    return f"{100 * value:{sign}.1f}{' points' if sign else '%'}{ends}"
