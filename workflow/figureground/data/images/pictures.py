"""Opens an image as it looks in a viewer, whatever its format, mode, depth, rotation or extension.

Every function here raises `Broken`, with the reason, for a file that cannot be read rightly.
"""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, PngImagePlugin, UnidentifiedImageError

from figureground.data.images import colours, depths, formats, limits
from figureground.data.images.limits import Broken as Broken

#: An image file, by its path or its content.
Source = Path | bytes

#: What each EXIF orientation asks for.
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
#: Pixels above which an image of any format is averaged down, if fewer are enough.
LARGE = 2**24
#: An image that is decoded smaller keeps this many times the side of a model's input.
OVERSIZE = 3
#: The same in pixels for a line glyph, which may fill little of its photograph.
GLYPH_SIDE = 750
JPEG_END = b"\xff\xd9"
UNKNOWN = (
    "not an image in one of PNG, JPEG, HEIC, WebP, AVIF, GIF, BMP, TIFF, PPM, DICOM or SVG; "
    "convert or remove it"
)

PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, limits.PNG_TEXT_BYTES)


def enough_for(side: int, kind: str, share: float = 1) -> int:
    """The pixels a side that `cropping.fit` needs, given the same arguments."""
    enough = round(OVERSIZE * side / share)
    return max(enough, GLYPH_SIDE) if kind == "ink" else enough


def open_photo(source: Source, enough: int | None = None) -> NDArray[np.uint8]:
    """sRGB pixels (3, H, W). Transparency shows white, or black behind a white drawing.

    A JPEG or a large image may come smaller, but with at least `enough` pixels on each side.
    """
    return _on_paper(_read(source, enough))


def open_rgba(source: Source, enough: int | None = None) -> Image.Image:
    """As `open_photo`, but as an image that keeps its transparency."""
    return _read(source, enough).convert("RGBA")


def pixels_of(image: Image.Image, enough: int | None = None) -> NDArray[np.uint8]:
    """As `open_photo`, for an image that is open already. That image is left as it is."""
    return _on_paper(_as_shown(image, enough))


def short_side(path: Path) -> int | None:
    """The shorter side in pixels, from the header where possible. None for a broken file."""
    try:
        with _opened(path) as (file, kind):
            if kind in ("DICOM", "SVG", "TIFF"):
                return min(_decoded(file, kind, None).size)
            return min(_header(file, kind).size)
    except Broken:
        return None


@contextmanager
def header(path: Path) -> Iterator[tuple[str, Image.Image | None]]:
    """A file's format, and its image before any pixel is decoded, if Pillow reads that format."""
    with _opened(path) as (file, kind):
        yield kind, None if kind in ("DICOM", "SVG") else _header(file, kind)


def _read(source: Source, enough: int | None) -> Image.Image:
    with _opened(source) as (file, kind):
        return _as_shown(_decoded(file, kind, enough), enough)


@contextmanager
def _opened(source: Source) -> Iterator[tuple[BinaryIO, str]]:
    """The open file and its format. The errors of decoders inside the block become `Broken`."""
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
            kind = formats.format_of(file)
            is_raw = isinstance(source, Path) and source.suffix.lower() in formats.RAW_SUFFIXES
            if is_raw and kind in ("TIFF", None):
                raise Broken(depths.RAW)
            if kind is None:
                raise Broken(UNKNOWN)
            file.seek(0)
            yield file, kind
    except Image.DecompressionBombError:
        raise limits.too_many_pixels() from None
    except UnidentifiedImageError:
        raise Broken(f"a damaged or unusual {kind} file; save it again") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        if "MAX_TEXT" in str(error) or "text chunks" in str(error):
            limit = limits.PNG_TEXT_BYTES // 2**20
            raise Broken(f"over the limit of {limit} MiB of text; remove its metadata") from None
        raise Broken(getattr(error, "strerror", None) or str(error).strip()) from None


def _decoded(file: BinaryIO, kind: str, enough: int | None) -> Image.Image:
    """The pixels as they are stored. Readers that are slow to import are imported on first use."""
    if kind == "JPEG":
        return _jpeg(file, enough)
    if kind == "PNG":
        return _png(file)
    if kind == "TIFF" and (deep := depths.open_tiff(file)):
        return deep
    if kind == "DICOM":
        from figureground.data.images import dicom

        return dicom.open_dicom(file)
    if kind == "SVG":
        from figureground.data.images import svg

        return _png(io.BytesIO(svg.draw(file.read(limits.SVG_BYTES + 1))))
    if kind == "HEIF" and _is_cut_short(file):
        raise Broken("the HEIC is truncated; copy or download it again")
    return _loaded(_header(file, kind))


def _is_cut_short(file: BinaryIO) -> bool:
    """Whether a HEIF file ends inside its box of pixel data, which libheif does not mind."""
    start, length = 0, file.seek(0, io.SEEK_END)
    while start < length:
        file.seek(start)
        box = file.read(16)
        size = int.from_bytes(box[:4])
        if size == 1:  # a size of 64 bits follows the name
            size = int.from_bytes(box[8:])
        if box[4:8] == b"mdat" and start + size > length:
            return True
        start += size or length
    return False


def _header(file: BinaryIO, kind: str) -> Image.Image:
    """An image whose pixels are not decoded yet. Only Pillow's reader for `kind` is tried."""
    if kind == "HEIF":
        import pillow_heif

        pillow_heif.register_heif_opener()
    # Pillow warns of odd EXIF and large sizes. The filter stays, as threads race to undo it.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    image = Image.open(file, formats=[kind])
    limits.check_pixels(image.width * image.height)
    return image


def _loaded(image: Image.Image) -> Image.Image:
    image.load()  # a TIFF turns itself, and then drops the tag
    image.getexif()  # which may need the file
    return image


def _png(file: BinaryIO) -> Image.Image:
    image = _loaded(_header(file, "PNG"))
    file.seek(24)  # the bits a sample
    if file.read(1) != b"\x10" or image.mode.startswith("I"):
        return image
    file.seek(0)
    deep = depths.open_png(file.read())
    deep.info = {key: value for key, value in image.info.items() if key != "transparency"}
    return deep


def _jpeg(file: BinaryIO, enough: int | None) -> Image.Image:
    """A JPEG with all its pixels, whether or not it has its end marker.

    Pillow refuses a whole image that lacks the marker, and fills a cut one that has it with grey.
    """

    def decode(stream: BinaryIO) -> Image.Image:
        image = _header(stream, "JPEG")
        if enough:
            image.draft(None, (enough, enough))
        return _loaded(image)

    try:
        image = decode(file)
        if image.getpixel((image.width - 1, image.height - 1)) not in (128, (128, 128, 128)):
            return image
    except OSError as error:
        if "truncated" not in str(error):
            raise
    import simplejpeg

    file.seek(0)
    content = file.read() + JPEG_END
    try:
        simplejpeg.decode_jpeg(content, "GRAY", min_factor=8, min_height=1, min_width=1)
    except ValueError as error:
        if "premature end" in str(error).lower() or not content.endswith(2 * JPEG_END):
            raise Broken("the JPEG is truncated; copy or download it again") from None
    return decode(io.BytesIO(content))


def _as_shown(image: Image.Image, enough: int | None) -> Image.Image:
    """Upright and in 8-bit sRGB, with the mode RGB or RGBA."""
    image.load()
    # Not Pillow's exif_transpose, which writes the other tags again and fails on odd ones.
    turn = TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    is_large = image.width * image.height > LARGE
    factor = min(image.size) // enough if enough and is_large else 1
    if image.mode.startswith(("I", "F")):
        image = depths.from_pillow(image)
    shown = _reduced(image, factor) if factor > 1 else colours.in_srgb(image)
    return shown if turn is None else shown.transpose(turn)


def _reduced(image: Image.Image, factor: int) -> Image.Image:
    """Averaged down by `factor`, band by band, as a change of mode would copy the whole image."""
    small = Image.new("RGBA", [math.ceil(side / factor) for side in image.size])
    rows = 16 * factor
    for top in range(0, image.height, rows):
        band = image.crop((0, top, image.width, min(top + rows, image.height)))
        small.paste(colours.in_srgb(band).reduce(factor), (0, top // factor))
    return small


def _on_paper(image: Image.Image) -> NDArray[np.uint8]:
    """RGB pixels (3, H, W), with white or black behind any transparency."""
    pixels = np.asarray(image)
    if image.mode == "RGBA" and pixels[..., 3].min() < 255:
        shown = pixels[pixels[..., 3] > 127, :3]
        paper = "black" if shown.size and shown.min() > 200 else "white"
        pixels = np.asarray(Image.alpha_composite(Image.new("RGBA", image.size, paper), image))
    return np.ascontiguousarray(pixels[..., :3].transpose(2, 0, 1))
