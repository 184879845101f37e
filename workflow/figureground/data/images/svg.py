"""Draws an SVG with resvg. What resvg would leave out in silence is refused beforehand."""

import base64
import io
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import matplotlib
import resvg_py
from PIL import Image

from figureground.data.images import formats, limits
from figureground.data.images.limits import Broken
from figureground.data.images.svg_styles import HREFS, SVG, flatten, href

SIDE = 512
#: The formats that resvg reads inside a drawing, besides SVG itself.
RASTERS = ("PNG", "JPEG", "GIF", "WEBP")


def draw(content: bytes) -> bytes:
    """The drawing as a PNG file. Text in a font that is not installed is set in DejaVu Sans."""
    kinds = ("font", "serif", "sans_serif", "cursive", "fantasy", "monospace")
    fonts: dict[str, Any] = {f"{kind}_family": "DejaVu Sans" for kind in kinds}
    fonts["font_dirs"] = [str(Path(matplotlib.get_data_path(), "fonts", "ttf"))]
    try:
        markup = _prepared(content)
    except RecursionError:
        raise Broken("its elements or variables are nested too deeply; export it as PNG") from None
    return bytes(resvg_py.svg_to_bytes(markup, width=SIDE, height=SIDE, dpi=96, **fonts))


def _prepared(content: bytes) -> str:
    """The markup with plain styles. It refers to no other file, so drawing it opens none."""
    root = _parse(content)
    flatten(root)
    for parent in root.iter():
        for element in parent:
            if element.tag == f"{SVG}foreignObject" and _is_lost(element, parent):
                raise Broken("it holds HTML text (foreignObject); export it as PNG")
            link = href(element)
            if element.tag in (f"{SVG}use", f"{SVG}image", f"{SVG}feImage") and link:
                if link.startswith("data:") and element.tag != f"{SVG}use":
                    link = _embedded(link)
                elif not link.startswith("#"):
                    raise Broken(f"it links to another file, '{link[:80]}'; embed that in it")
                element.attrib.pop(HREFS[0], None)
                element.set(HREFS[1], link)
    return ElementTree.tostring(root, "unicode")


def _parse(content: bytes) -> Element:
    """ElementTree never reads entities from outside the file."""
    if len(content) > limits.SVG_BYTES:
        raise Broken(f"an SVG over the limit of {limits.SVG_BYTES // 2**20} MiB; export it as PNG")
    if re.search(rb"<\?xml-stylesheet[^>]*href=[\"'](?!#|https?:)", content.replace(b"\0", b"")):
        raise Broken("its style sheet is another file; put that in a <style> element")
    try:
        root = ElementTree.fromstring(content.lstrip())
    except (ElementTree.ParseError, LookupError) as error:
        raise Broken(f"a damaged SVG ({error})") from None
    elements = list(root.iter())
    if len(elements) > limits.SVG_ELEMENTS:
        raise Broken(f"over the limit of {limits.SVG_ELEMENTS:,} elements; export it as PNG")
    if root.tag == "svg":  # as copied from a web page, without a namespace
        for element in elements:
            element.tag = element.tag if "{" in element.tag else SVG + element.tag
    return root


def _is_lost(html: Element, parent: Element) -> bool:
    """Whether HTML text would go missing. In a <switch>, a later element stands in for it."""
    has_stand_in = parent.tag == f"{SVG}switch" and parent[-1] is not html
    shown = (e for e in html.iter() if e.tag.startswith("{http://www.w3.org/1999/xhtml}"))
    return not has_stand_in and any((element.text or "").strip() for element in shown)


def _embedded(link: str) -> str:
    """A `data:` address, once its image is known to be one that resvg draws."""
    header, _, data = link.partition(",")
    content = unquote_to_bytes(data)
    if header.endswith("base64"):
        content = base64.b64decode(content + b"==")
    if formats.format_of(io.BytesIO(content)) == "SVG":
        kind, content = "svg+xml", _prepared(content).encode()
    else:
        try:
            with Image.open(io.BytesIO(content), formats=RASTERS) as image:
                limits.check_pixels(image.width * image.height)
                image.load()
        except (OSError, SyntaxError):
            raise Broken("an image inside it cannot be read; embed it as PNG or JPEG") from None
        kind = str(image.format).lower().replace("mpo", "jpeg")
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
