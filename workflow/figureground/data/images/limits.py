"""What is refused before it can exhaust a machine. docs/own-files.md states these.

The error that every image reader raises, and how a message lists such files.
"""

from collections.abc import Mapping

PIXELS = 80_000_000  # in one image
CLASSES = 1_000
ARCHIVE_BYTES = 20 * 2**30  # unpacked
ARCHIVE_FILES = 2_000_000
SVG_BYTES = 64 * 2**20
SVG_ELEMENTS = 200_000  # counting each copy that a <use> makes with its own variables
PNG_TEXT_BYTES = 64 * 2**20  # unpacked


class Broken(Exception):
    """Why a file is no usable image."""


def broken_lines(broken: Mapping[str, str]) -> str:
    return "".join(f"\n  {name}: {reason}" for name, reason in broken.items())
