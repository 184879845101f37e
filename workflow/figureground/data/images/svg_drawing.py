"""Draws an SVG with resvg, which is given nothing that it would leave out in silence."""

import base64
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import matplotlib
import resvg_py
from PIL import UnidentifiedImageError

from figureground.data.images import limits, svg_files, svg_styles
from figureground.data.images.limits import Broken
from figureground.data.images.svg_files import HREFS, IMAGES, SVG, href

SIDE = 512
#: The raster formats that resvg reads, by their first bytes.
NATIVE = {b"\x89PNG": "png", b"\xff\xd8": "jpeg", b"GIF8": "gif", b"RIFF": "webp"}

#: From an image file's content to a PNG's. Raises if it cannot be read.
AsPng = Callable[[bytes], bytes]


def draw(path: Path, as_png: AsPng) -> bytes:
    """A PNG. Text in a font that is not installed would vanish, so matplotlib's stands in."""
    kinds = ("font", "serif", "sans_serif", "cursive", "fantasy", "monospace")
    fonts: dict[str, Any] = {f"{kind}_family": "DejaVu Sans" for kind in kinds}
    fonts["font_dirs"] = [str(Path(matplotlib.get_data_path(), "fonts", "ttf"))]
    try:
        markup = _standalone(path, as_png, ())
    except RecursionError:
        raise Broken("its elements are nested too deeply; export it as PNG") from None
    return bytes(resvg_py.svg_to_bytes(markup, width=SIDE, height=SIDE, dpi=96, **fonts))


def _standalone(path: Path, as_png: AsPng, outer: tuple[Path, ...]) -> str:
    """The markup with plain colours, and with the images that it links to inside it."""
    root = svg_files.parse(path)
    svg_styles.flatten(root)
    for parent in root.iter():
        for element in parent:
            link = href(element)
            if element.tag == f"{SVG}foreignObject" and _is_lost(element, parent):
                raise Broken("it holds HTML text (foreignObject); export it as PNG")
            if element.tag == f"{SVG}use" and link[:1] not in ("", "#"):
                raise Broken(f"it uses a part of another file, '{link[:60]}'; copy that into it")
            if element.tag in IMAGES and link[:1] not in ("", "#"):
                element.attrib.pop(HREFS[0], None)
                element.set(HREFS[1], _embedded(link, as_png, (*outer, path)))
    return ElementTree.tostring(root, "unicode")


def _is_lost(html: Element, parent: Element) -> bool:
    """In a <switch>, the next element stands in for it."""
    has_stand_in = parent.tag == f"{SVG}switch" and parent[-1] is not html
    shown = (e for e in html.iter() if e.tag.startswith("{http://www.w3.org/1999/xhtml}"))
    return not has_stand_in and any((element.text or "").strip() for element in shown)


def _embedded(link: str, as_png: AsPng, outer: tuple[Path, ...]) -> str:
    """A data address. Nothing is fetched from a network."""
    if link.startswith("data:"):
        header, _, data = link.partition(",")
        if "svg" in header or not header.endswith("base64"):
            return link
        return _raster(base64.b64decode(data + "=="), as_png, "an image inside it")
    file = svg_files.locate(link, outer[-1].parent)
    if file is None or not file.is_file():
        why = "which is missing" if file else "and nothing is fetched"
        raise Broken(f"it links to '{link[:80]}', {why}; embed that image or put it beside it")
    if file.resolve() in map(Path.resolve, outer):
        raise Broken(f"it links to itself through '{link}'; remove the link")
    if file.stat().st_size > limits.SVG_BYTES:
        limit = limits.SVG_BYTES // 2**20
        raise Broken(f"'{link}', to which it links, is over the limit of {limit} MiB; shrink it")
    if svg_files.is_svg(file):
        return _address("svg+xml", _standalone(file, as_png, outer).encode())
    return _raster(file.read_bytes(), as_png, f"'{link}', to which it links,")


def _raster(content: bytes, as_png: AsPng, name: str) -> str:
    try:
        png = as_png(content)
    except (OSError, SyntaxError) as error:
        why = "not an image" if isinstance(error, UnidentifiedImageError) else error
        raise Broken(f"{name} cannot be read ({why}); replace it") from None
    kind = next((kind for start, kind in NATIVE.items() if content.startswith(start)), None)
    return _address(kind, content) if kind else _address("png", png)


def _address(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
