"""The limits on a user's input, and the error for an image that cannot be used.

Input past a limit is refused before it can exhaust a machine. docs/own-files.md states them.
"""

from collections.abc import Mapping

PIXELS = 80_000_000  # in one image
CLASSES = 1_000
ARCHIVE_BYTES = 20 * 2**30  # unpacked
ARCHIVE_FILES = 2_000_000
SVG_BYTES = 64 * 2**20
SVG_ELEMENTS = 200_000
PNG_TEXT_BYTES = 64 * 2**20  # unpacked


class Broken(Exception):
    """An image cannot be used. The message gives the reason, and the caller adds the name."""


def check_pixels(count: int) -> None:
    if count > PIXELS:
        raise too_many_pixels()


def too_many_pixels() -> Broken:
    return Broken(f"over the limit of {PIXELS:,} pixels; shrink it")


def broken_lines(broken: Mapping[str, str]) -> str:
    """An indented line for each file's name and reason, to end a message with."""
    return "".join(f"\n  {name}: {reason}" for name, reason in broken.items())
