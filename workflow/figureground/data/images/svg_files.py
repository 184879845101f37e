"""Recognises and parses SVG files, and finds the files that they link to."""

import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from figureground.data.images import limits
from figureground.data.images.limits import Broken

SVG = "{http://www.w3.org/2000/svg}"
HREFS = ("href", "{http://www.w3.org/1999/xlink}href")
IMAGES = (f"{SVG}image", f"{SVG}feImage")
#: The first element, after any declarations, comments and document type.
_ROOT = re.compile(
    r"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>)*+<(?:[\w.-]+:)?svg[\s>/]",
    re.DOTALL,
)


def is_svg(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(1024)
        if not _text(start).lstrip().startswith("<"):
            return False
        return bool(_ROOT.match(_text(start + file.read(2**22))))


def _text(content: bytes) -> str:
    if content.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\0" in content[:4]:
        return content.decode("utf-16-be" if content[0] == 0 else "utf-16", "replace")
    declared = re.match(rb"""\s*<\?xml[^>]*encoding=["']([\w-]+)""", content)
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        try:
            return content.decode(declared[1].decode() if declared else "utf-8-sig", "replace")
        except LookupError:
            return content.decode("utf-8-sig", "replace")


def parse(path: Path) -> Element:
    """Entities outside the file are never read."""
    if path.stat().st_size > limits.SVG_BYTES:
        raise Broken(f"an SVG over the limit of {limits.SVG_BYTES // 2**20} MiB; export it as PNG")
    markup = _text(path.read_bytes()).lstrip()
    if re.search(r"<\?xml-stylesheet[^>]*href=[\"'](?!#|https?:)", markup):
        raise Broken("its style sheet is another file; put that in a <style> element")
    try:
        root = ElementTree.fromstring(markup)
    except ElementTree.ParseError as error:
        raise Broken(f"a damaged SVG ({error})") from None
    if root.tag == "svg":  # as copied from a web page, without a namespace
        for element in root.iter():
            element.tag = element.tag if "{" in element.tag else SVG + element.tag
    return root


def href(element: Element) -> str:
    return next((element.attrib[key].strip() for key in HREFS if key in element.attrib), "")


def locate(link: str, folder: Path) -> Path | None:
    """None for an address. A full path from another machine is looked for by its name."""
    if re.match(r"(?!file:)[a-z][a-z0-9+.-]+:|//", link, re.IGNORECASE):
        return None
    name = re.sub(r"^file:(//(localhost)?)?(/(?=\w:))?", "", link).replace("\\", "/")
    names = [unquote(name), name]
    names += [PureWindowsPath(each).name for each in names if PureWindowsPath(each).anchor]
    return next((folder / n for n in names if (folder / n).is_file()), folder / names[0])


def linked(path: Path, seen: tuple[Path, ...] = ()) -> Iterator[Path]:
    """The image files that drawing `path` needs, if it is an SVG, whether or not they exist."""
    try:
        elements = parse(path).iter() if path.resolve() not in seen and is_svg(path) else ()
        links = {href(element) for element in elements if element.tag in IMAGES}
        found = [locate(link, path.parent) for link in sorted(links) if link[:1] not in ("", "#")]
    except (Broken, OSError):  # drawing reports it
        return
    for file in filter(None, found):
        yield file
        if file.is_file():
            yield from linked(file, (*seen, path.resolve()))
