"""Lists and opens the templates that `learn` is given: drawings, or characters of a font."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
from fontTools.ttLib import TTFont, TTLibError
from numpy.typing import NDArray

from figureground.data.benchmarks.glyphs import draw
from figureground.data.images import pictures
from figureground.data.images.formats import may_be_image
from figureground.data.layouts import archives
from figureground.data.layouts.entries import Entry
from figureground.data.layouts.names import check_classes, children, images_under, listing, text
from figureground.errors import FiguregroundError

FONTS = (".ttf", ".otf", ".ttc")
LARGEST = 1024  # pixels; room to trim an opaque margin and keep more than any recipe uses
LAYOUT = "Give each class a drawing NAME.png, or a folder NAME/ of drawings."


def character_classes(given: str) -> list[str]:
    """The classes that the text of `--characters` names.

    Each character is a class, and spaces only group them. Commas allow longer classes.
    Raises ValueError where both readings are likely.
    """
    given = text(given).strip()
    words = given.split()
    pieces = re.split(r"\s*,\s*", given.removesuffix(",") if len(words) > 1 else given)
    spelled = list("".join(words))
    repeats = len(set(spelled)) < len(spelled)
    is_mostly_single = 2 * sum(len(word) == 1 for word in words) > len(words)
    are_numbers = len(words) > 1 and all(map(str.isdigit, words))
    if len(words) > 1 and all(word.endswith(",") for word in words[:-1]):
        found = [word.removesuffix(",") or "," for word in words]
        found = pieces if all(pieces) else found
    elif len(pieces) > 1 and all(len(p) == 1 or p.replace(" ", "").isalnum() for p in pieces):
        found = pieces
    elif is_mostly_single or (are_numbers and repeats):  # as in A B 10, or 30 50 100
        found = words
    elif len(words) > 1 and (repeats or (are_numbers and len(spelled) < 10)):
        raise ValueError(
            f"'{given}' may mean words or single characters. Write '{','.join(words)}' for the "
            f"first, or '{''.join(dict.fromkeys(spelled))}' for the second"
        )
    else:
        found = spelled
    return list(dict.fromkeys(found))


def scan(
    source: Path, cache: Path, ignored: Collection[Path] = (), characters: Sequence[str] = ()
) -> list[Entry]:
    """An entry for each drawing in `source`, and for each of `characters` in each of its fonts."""
    root = archives.opened(source, cache)
    folders, files = children(root, ignored) if root.is_dir() else ([], [root])
    fonts = [file for file in files if file.suffix.lower() in FONTS]
    drawings = {file: file.stem for file in files if may_be_image(file)}
    if characters and not fonts:
        raise FiguregroundError(
            f"{source} has no font to draw the characters in. Name a .ttf file."
        )
    if fonts and not (characters or drawings or folders):
        raise FiguregroundError(f"{source} is a font. Say which characters to learn: --characters")
    entries = [entry for font in fonts for entry in _glyphs(font, characters) if characters]
    for folder in folders:
        inside = list(images_under(folder, {*ignored, root.resolve()}))
        if not inside:
            raise FiguregroundError(
                f"{source} has no drawing in the class '{folder.name}'. "
                "Add one, or remove the folder."
            )
        drawings |= dict.fromkeys(inside, folder.name)
    base = root if root.is_dir() else root.parent
    for file, label in drawings.items():
        entries.append(Entry(text(file.relative_to(base).as_posix()), file, text(label)))
    check_classes({entry.label for entry in entries}, source, LAYOUT)
    return entries


def _glyphs(font: Path, characters: Sequence[str]) -> list[Entry]:
    try:
        with TTFont(font, fontNumber=0, lazy=True) as opened:
            known = opened.getBestCmap() or {}
    except (TTLibError, OSError, AssertionError, KeyError) as error:
        raise FiguregroundError(f"{font} is no usable font ({error}). Replace it.") from None
    if missing := [name for name in characters if any(ord(char) not in known for char in name)]:
        raise FiguregroundError(f"{font} has no {listing(missing)}. Use another font for those.")
    return [Entry(f"{text(font.name)}#{name}", font, name) for name in characters]


def open_drawing(entry: Entry) -> NDArray[np.uint8]:
    """A template as RGBA (4, H, W), without its transparent margin. Raises `pictures.Broken`."""
    if entry.file.suffix.lower() in FONTS:
        ink = 255 - draw(entry.file, entry.label, 256, 224)
        return np.concatenate([np.zeros_like(ink).repeat(3, 0), ink])
    image = pictures.open_rgba(entry.file)
    image = image.crop(_with_margin(image.getbbox(), image.size))
    image.thumbnail((LARGEST, LARGEST))
    drawing = np.array(image).transpose(2, 0, 1)
    drawing[3] = (drawing[3] * (255 / max(drawing[3].max(), 1))).round()  # it may be faint all over
    return drawing


def _with_margin(
    box: tuple[int, int, int, int] | None, size: tuple[int, int]
) -> tuple[int, int, int, int]:
    """`box` and one pixel around it, as some transparency must stay to be taken for the mask."""
    left, top, right, bottom = box or (0, 0, *size)
    return max(left - 1, 0), max(top - 1, 0), min(right + 1, size[0]), min(bottom + 1, size[1])
