"""Keeps a command from replacing a user's file, while a rerun may replace its own output.

Our pictures carry a checksum of their pixels, so one that the user has edited counts as theirs.
"""

import hashlib
import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from PIL import Image, PngImagePlugin

from figureground.errors import FiguregroundError
from figureground.support import files

MARK = "figureground "


def is_replaceable(path: Path, is_ours: Callable[[Path], bool]) -> bool:
    """Whether `path` is free, or holds a file that `is_ours` accepts."""
    return not os.path.lexists(path) or (path.is_file() and is_ours(path))


def require_replaceable(path: Path, is_ours: Callable[[Path], bool]) -> None:
    if not is_replaceable(path, is_ours):
        raise FiguregroundError(
            f"{path} exists and is not an earlier output of this command, so it is kept. "
            "Name another output, or delete it."
        )


def save_picture(image: Image.Image, path: Path) -> None:
    """Write a PNG or a JPEG, by the path's suffix, that `is_our_picture` will know again."""
    options: dict[str, Any]
    if path.suffix.lower() == ".png":
        options = {"format": "PNG", "pnginfo": PngImagePlugin.PngInfo()}
        options["pnginfo"].add_text("comment", _mark(image))
    else:
        options, trial = {"format": "JPEG", "quality": 90}, io.BytesIO()
        image.save(trial, **options)  # the mark is of the pixels as they will be read
        options["comment"] = _mark(Image.open(trial))
    with files.atomic(path) as scratch:
        image.save(scratch, **options)


def is_our_picture(path: Path) -> bool:
    try:
        with Image.open(path, formats=("PNG", "JPEG")) as image:
            comment = image.info.get("comment", "")
            if isinstance(comment, bytes):
                comment = comment.decode(errors="replace")
            return comment.startswith(MARK) and comment == _mark(image)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return False


def _mark(image: Image.Image) -> str:
    return MARK + hashlib.sha256(image.tobytes()).hexdigest()[:16]
