"""Brings samples of more than 8 bits, and floats, to 8 bits.

A camera's 12 bits are stored in 16, and a float has no fixed white. Where neither the file nor
its values settle which value is white, it is refused.

TIFF files with more than 8 bits a sample, most of which Pillow refuses or reads too dark.
"""

import logging
import math
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import ExifTags, Image

from figureground.data.images import limits
from figureground.data.images.limits import Broken

#: The usual whites of floats and wide integers, each with the brightest values that imply it.
#: Sharpening and resampling overshoot.
WHITES = {1: (0, 2), 255: (16, 383), 65535: (4095, 98303)}
UNDERSHOOT = 0.25  # of white
#: Rows that are converted at once, as a whole image would take gigabytes.
BAND = 128


def white_of(parts: Iterable[NDArray[Any]], stated: int = 0) -> int:
    """The value that shows as white. `stated` is the largest that the file says it may hold."""
    low = top = 0.0
    kind, is_8_bit = np.dtype("u1"), True
    for part in parts:
        kind = part.dtype.newbyteorder("=")
        finite = part[np.isfinite(part)] if kind.kind == "f" else part
        low, top = min(low, float(finite.min(initial=0))), max(top, float(finite.max(initial=0)))
        is_8_bit = is_8_bit and not (finite % (257 if kind == np.uint16 else 1)).any()
    if kind.kind != "f" and stated and low >= 0 and top < 2 ** stated.bit_length():
        return 2 ** stated.bit_length() - 1  # some programs state the brightest pixel
    if kind == np.uint16:
        if top <= WHITES[65535][0] and not is_8_bit:
            raise too_dark(int(top))
        return 65535
    for white, (least, most) in WHITES.items():
        if least <= top <= most and low >= -UNDERSHOOT * white:
            return white
    if is_8_bit and low >= 0 and top < 255:
        return 255
    if kind == np.uint32 and top >= 2**28:
        return 2**32 - 1
    raise Broken(
        f"its {kind.name} values run from {low:g} to {top:g}, and it does not say which "
        "is white; scale them to 0..1 or save it with 8 bits"
    )


def too_dark(top: int) -> Broken:
    return Broken(
        f"its 16-bit values stay below {top + 1:,}, and it does not say whether it is nearly black "
        "or has only 8, 10 or 12 bits; save it with 8 bits, or as a TIFF with MaxSampleValue"
    )


def eight_bits(samples: NDArray[Any], white: int, is_colour: bool = False) -> NDArray[np.uint8]:
    if is_colour and white == 65535 and samples.dtype.kind == "u" and samples.itemsize == 2:
        return (samples >> 8).astype(np.uint8)  # as Pillow reads a colour PNG
    levels = np.nan_to_num(samples.astype(np.float32)).clip(0, white)
    return (levels * (255 / white)).round().astype(np.uint8)


#: Pillow's mode for each photometric interpretation.
MODES = {0: "L", 1: "L", 2: "RGB", 5: "CMYK"}
WHITE_IS_ZERO = 0
PREMULTIPLIED, ALPHA = 1, 2

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # it remarks on odd tags


def open_deep(path: Path) -> Image.Image | None:
    """The first page with 8 bits a sample. None if it has no more than that, or is no TIFF."""
    try:
        tiff = tifffile.TiffFile(path)
    except Exception:  # Pillow says what is wrong
        return None
    with tiff:
        if not tiff.pages or np.max(tiff.pages.first.bitspersample) <= 8:
            return None
        page = tiff.pages.first
        if page.imagewidth * page.imagelength * page.imagedepth > limits.PIXELS:
            raise Image.DecompressionBombError
        return _image(page)


def _image(page: Any) -> Image.Image:
    mode = MODES.get(page.photometric, "")
    if not mode or page.imagedepth > 1 or not 0 <= page.samplesperpixel - len(mode) <= 1:
        kind = getattr(page.photometric, "name", page.photometric)
        raise Broken(
            f"a TIFF of {page.samplesperpixel} channel(s) of the kind {kind}; "
            "save it as grey or RGB"
        )
    if page.dtype is None or page.dtype.kind not in "uif":
        raise Broken(f"a TIFF of {page.dtype} values; save it with 8 bits")
    has_alpha = tuple(page.extrasamples) in ((PREMULTIPLIED,), (ALPHA,)) and mode != "CMYK"
    try:
        shown = _eight_bits(page, len(mode), has_alpha)
    except (RuntimeError, KeyError, TypeError, tifffile.TiffFileError) as error:  # by codec
        raise Broken(f"a damaged TIFF ({error})") from None
    layout = {1: "L", 2: "LA"}.get(shown.shape[2], "CMYK" if mode == "CMYK" else "RGBA")
    if has_alpha and page.extrasamples[0] == PREMULTIPLIED:
        layout = layout.replace("A", "a")
    image = Image.frombuffer(layout, shown.shape[1::-1], shown, "raw", layout, 0, 1)
    image = image.convert(layout.upper()) if layout.endswith("a") else image
    image.info["icc_profile"] = page.tags.valueof("InterColorProfile")
    image.getexif()[ExifTags.Base.Orientation] = int(page.tags.valueof("Orientation", 1))
    return image


def _eight_bits(page: Any, colours: int, has_alpha: bool) -> NDArray[np.uint8]:
    """(H, W, C). RGB gets a fourth channel, with which Pillow need not copy it."""
    stated = int(np.max(page.tags.valueof("MaxSampleValue", 0)))
    stated = stated or (2**page.bitspersample - 1) * (page.bitspersample % 16 > 0)
    white = white_of((part for *_, n, part in _pieces(page) if n < colours), stated)
    whites = [white] * colours
    if has_alpha:
        alpha = (part for *_, n, part in _pieces(page) if n == colours)
        whites.append(max(white, white_of(alpha, stated or white)))
    channels = 4 if colours > 1 else len(whites)
    shown = np.full((page.imagelength, page.imagewidth, channels), 255, np.uint8)
    for top, left, n, part in _pieces(page):
        if n < len(whites):
            levels = eight_bits(part, whites[n], len(whites) > 1)
            is_inverted = page.photometric == WHITE_IS_ZERO and n == 0
            place = shown[top : top + len(part), left : left + part.shape[1], n]
            place[:] = ~levels if is_inverted else levels
    return shown


def _pieces(page: Any) -> Iterator[tuple[int, int, int, NDArray[Any]]]:
    """The top, left, channel and samples (H, W) of each piece. Few are in memory at once."""
    for plane, top, left, block in _blocks(page):
        inside = block[: page.imagelength - top, : page.imagewidth - left]  # tiles are padded
        for row, channel in product(range(0, len(inside), BAND), range(block.shape[2])):
            part = np.ascontiguousarray(inside[row : row + BAND, :, channel])
            yield top + row, left, plane + channel, part


def _blocks(page: Any) -> Iterator[tuple[int, int, int, NDArray[Any]]]:
    planes, _, height, width, channels = page.shaped
    if not page.is_final:
        for block, (plane, _, top, left, _), shape in page.segments(maxworkers=1, buffersize=2**22):
            yield plane, top, left, (np.zeros(shape, page.dtype) if block is None else block)[0]
        return
    file, kind = page.parent.filehandle, page.parent.byteorder + page.dtype.char
    file.seek(page.dataoffsets[0])  # without compression, the whole image is often one strip
    for plane, top in product(range(planes), range(0, height, BAND)):
        shape = min(BAND, height - top), width, channels
        yield plane, top, 0, file.read_array(kind, math.prod(shape)).reshape(shape)
