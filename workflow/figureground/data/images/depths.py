"""Reads TIFF and PNG files of more than 8 bits a sample, which Pillow refuses or shows too dark.

The value that shows as white never depends on how bright an image is, so one value gives one grey
in all the files of a set. A file whose values do not fit that scale is refused.
"""

import logging
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from figureground.data.images import limits
from figureground.data.images.limits import Broken

#: How far floats may lie outside 0..1 and be clipped, as sharpening and resampling overshoot.
OVERSHOOT = 0.25
#: The whites of cameras that store 8 to 15 bits in 16.
CAMERA_WHITES = tuple(2**bits - 1 for bits in range(8, 16))
#: An image that states no white and stays at or below this could be dark, or have 12 bits.
DOUBTFUL = 4095
#: Rows that are converted at once, as a whole image would take gigabytes.
BAND = 128

#: Pillow's mode for each of TIFF's photometric interpretations.
TIFF_MODES = {0: "L", 1: "L", 2: "RGB", 5: "CMYK"}
WHITE_IS_ZERO = 0
SENSOR_DATA = (32803, 34892)  # a colour filter array, and linear raw
PREMULTIPLIED, ALPHA = 1, 2
RAW = "a camera's raw file, of which only a preview could be read; develop it to JPEG or TIFF"

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # it remarks on odd tags


def white_of(samples: NDArray[Any], stated: int = 0) -> int:
    """The value that shows as white: 1 for floats, and for integers `stated` or else 65,535."""
    if samples.dtype.kind == "f":
        finite = np.isfinite(samples)
        low, top = samples.min(initial=0, where=finite), samples.max(initial=0, where=finite)
        if low < -OVERSHOOT or top > 1 + OVERSHOOT:
            raise _unknown_range(samples, low, top)
        return 1
    low, top = int(samples.min(initial=0)), int(samples.max(initial=0))
    if low < 0 or top > max(stated, 65535):
        raise _unknown_range(samples, low, top)
    if stated and top <= stated:
        return stated
    if top <= DOUBTFUL and (samples.astype(np.uint16) % 257).any():  # 8 bits widen by 257
        raise Broken(
            f"its 16-bit values stay below {top + 1:,}, and it does not say whether it is nearly "
            "black or has only 8, 10 or 12 bits; save it with 8 bits, or as a TIFF with "
            "MaxSampleValue"
        )
    return 65535


def _unknown_range(samples: NDArray[Any], low: float, top: float) -> Broken:
    return Broken(
        f"its {samples.dtype.name} values run from {low:g} to {top:g}, and it does not say which "
        "is white; divide all your images by one number, to floats in 0..1, or save them with "
        "8 bits"
    )


def stated_white(max_sample_value: Any, bits: Any) -> int:
    """The white that a TIFF's tags state, or 0.

    Some programs give the brightest pixel as MaxSampleValue, so only a whole number of bits counts.
    """
    largest, depth = int(np.max(max_sample_value)), int(np.max(bits))
    if largest in (*CAMERA_WHITES, 65535):
        return largest
    return 2**depth - 1 if depth < 16 else 0


def eight_bits(samples: NDArray[Any], white: int) -> NDArray[np.uint8]:
    """Grey (H, W) or several channels (H, W, C), scaled so that `white` becomes 255."""
    is_16_bit_colour = samples.ndim == 3 and samples.dtype.kind == "u" and white == 65535
    levels = np.empty(samples.shape, np.uint8)
    for top in range(0, len(samples), BAND):
        band = samples[top : top + BAND]
        if is_16_bit_colour:
            levels[top : top + BAND] = band >> 8  # as Pillow and other viewers read it
        else:
            clipped = np.nan_to_num(band.astype(np.float32)).clip(0, white)
            levels[top : top + BAND] = (clipped * (255 / white)).round()
    return levels


def _image(samples: NDArray[Any], mode: str, stated: int, inverted: bool = False) -> Image.Image:
    """An 8-bit image from (H, W, C). A `mode` that ends in A or a has an alpha channel."""
    has_alpha = mode.endswith(("A", "a"))
    colours = samples[..., : len(mode.rstrip("Aa"))]
    if has_alpha and not stated and (opaque := samples[..., -1].max()) in CAMERA_WHITES:
        stated = int(opaque)  # opacity has as many bits as the colours, and so tells their white
    white = white_of(colours, stated)
    levels = eight_bits(samples[..., 0] if mode == "L" else colours, white)
    if inverted:
        levels = ~levels
    if has_alpha:
        alpha = samples[..., -1:]
        levels = np.dstack([levels, eight_bits(alpha, white_of(alpha, white))])
    image = Image.frombuffer(mode, levels.shape[1::-1], levels, "raw", mode, 0, 1)
    return image.convert(mode.upper()) if mode.endswith("a") else image


def open_png(content: bytes) -> Image.Image:
    """A 16-bit PNG with colour or alpha, without its metadata. Pillow keeps only the high bytes."""
    import imagecodecs

    try:
        samples = imagecodecs.png_decode(content)
    except RuntimeError as error:
        raise Broken(f"a damaged PNG ({error})") from None
    return _image(samples, {2: "LA", 3: "RGB", 4: "RGBA"}[samples.shape[2]], stated=0)


def open_tiff(file: BinaryIO) -> Image.Image | None:
    """A TIFF's first page, or None if it has at most 8 bits a sample and is left to Pillow."""
    import tifffile

    try:
        tiff = tifffile.TiffFile(file, offset=0, name="image.tif")
        page = tiff.pages.first
    except Exception:  # Pillow says what is wrong
        return None
    try:
        _refuse_preview(page)
        return _tiff_page(page) if np.max(page.bitspersample) > 8 else None
    except (RuntimeError, KeyError, TypeError, tifffile.TiffFileError) as error:  # by codec
        raise Broken(f"a damaged TIFF ({error})") from None


def _refuse_preview(page: Any) -> None:
    """Most raw formats are TIFF files whose first page is a small JPEG of the sensor's data."""
    page.parent.filehandle.seek(8)
    is_canon = page.parent.filehandle.read(3) == b"CR\x02"
    has_sensor_data = any(each.photometric in SENSOR_DATA for each in (page, *(page.pages or ())))
    if is_canon or has_sensor_data or "DNGVersion" in page.tags:
        raise Broken(RAW)
    if page.is_reduced:
        raise Broken("a TIFF that begins with a thumbnail; save the full image alone")


def _tiff_page(page: Any) -> Image.Image:
    limits.check_pixels(page.imagewidth * page.imagelength * page.imagedepth)
    mode = TIFF_MODES.get(page.photometric, "")
    if not mode or page.imagedepth > 1 or not 0 <= page.samplesperpixel - len(mode) <= 1:
        kind = getattr(page.photometric, "name", page.photometric)
        raise Broken(
            f"a TIFF of {page.samplesperpixel} channel(s) of the kind {kind}; "
            "save it as grey or RGB"
        )
    if page.dtype is None or page.dtype.kind not in "uif":
        raise Broken(f"a TIFF of {page.dtype} values; save it with 8 bits")
    if mode != "CMYK":
        mode += {(ALPHA,): "A", (PREMULTIPLIED,): "a"}.get(tuple(page.extrasamples), "")
    # Samples are interleaved or in planes, so one of the first and last axes has length 1.
    stored = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    samples = stored[0] if len(stored) == 1 else np.moveaxis(stored[..., 0], 0, -1)
    stated = stated_white(page.tags.valueof("MaxSampleValue", 0), page.bitspersample)
    image = _image(samples, mode, stated, inverted=page.photometric == WHITE_IS_ZERO)
    image.info["icc_profile"] = page.tags.valueof("InterColorProfile")
    image.getexif()[ExifTags.Base.Orientation] = int(page.tags.valueof("Orientation", 1))
    return image


def from_pillow(image: Image.Image) -> Image.Image:
    """Grey that Pillow holds as 16-bit, 32-bit or floats, in 8 bits. Its own conversion clips."""
    tags, names = getattr(image, "tag_v2", {}), ExifTags.Base
    stated = stated_white(tags.get(names.MaxSampleValue, 0), tags.get(names.BitsPerSample, 16))
    if image.format == "PPM":  # which Pillow has scaled already
        stated = 65535
    inverted = tags.get(names.PhotometricInterpretation) == WHITE_IS_ZERO
    return _image(np.asarray(image)[..., None], "L", stated, inverted)
