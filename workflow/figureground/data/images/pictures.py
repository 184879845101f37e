"""Opens an image as it looks in a viewer, whatever its mode, depth, rotation or extension."""

import io
import math
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, PngImagePlugin, UnidentifiedImageError

from figureground.data.images import depths, limits, svg_files
from figureground.data.images.limits import Broken as Broken

#: Pillow knows more, some of which run other programs.
FORMATS = ("PNG", "JPEG", "WEBP", "AVIF", "GIF", "BMP", "TIFF", "PPM")
#: Those whose first bytes could also begin a text.
WEAK_SIGNATURES = ("BMP", "PPM")
HEIC = (b"ftypheic", b"ftypheix")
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
FAULTS = (OSError, ValueError, SyntaxError, EOFError)

PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, limits.PNG_TEXT_BYTES)


def enough_for(side: int, kind: str, share: float = 1) -> int:
    """The pixels a side that `cropping.fit` needs, given the same arguments."""
    enough = round(OVERSIZE * side / share)
    return max(enough, GLYPH_SIDE) if kind == "ink" else enough


def open_rgba(path: Path, enough: int | None = None) -> Image.Image:
    """A JPEG or a large image may come smaller, but with `enough` pixels on each side."""
    return _read(path, enough).convert("RGBA")


def open_photo(path: Path, enough: int | None = None) -> NDArray[np.uint8]:
    """(3, H, W). Transparency shows white, or black behind a drawing that is itself white."""
    return _on_paper(_read(path, enough))


def pixels_of(image: Image.Image, enough: int | None = None) -> NDArray[np.uint8]:
    """(3, H, W) of an open image, as `open_photo` reads a file. The image is left as it is."""
    return _on_paper(_upright(image, enough))


def short_side(path: Path) -> int | None:
    """From the header alone, where Pillow can read that."""
    try:
        try:
            image = _open(path)
        except UnidentifiedImageError:
            image = _read(path, None)
        with image:
            return min(image.size)
    except (*FAULTS, Broken, Image.DecompressionBombError):
        return None


def has_image_content(path: Path) -> bool:
    """A damaged image counts, so that it is reported and not passed over."""
    try:
        if (kind := _format(path)) in WEAK_SIGNATURES:
            _open(path).close()
        return bool(kind) or svg_files.is_svg(path)
    except Image.DecompressionBombError:
        return True
    except FAULTS:
        return False


def _format(path: Path) -> str | None:
    """What the first bytes suggest."""
    Image.init()
    with path.open("rb") as file:
        start = file.read(16)
    tests = ((name, Image.OPEN[name][1]) for name in FORMATS if name in Image.OPEN)
    found = next((name for name, accepts in tests if accepts and accepts(start)), None)
    return "HEIC" if start[4:12] in HEIC else found


def _open(source: Path | io.BytesIO) -> Image.Image:
    Image.init()
    # Of odd EXIF, and of sizes that we check ourselves. Threads could not each undo a filter.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    image = Image.open(source, formats=[name for name in FORMATS if name in Image.OPEN])
    if image.width * image.height > limits.PIXELS:
        image.close()
        raise Image.DecompressionBombError
    return image


def _read(path: Path, enough: int | None) -> Image.Image:
    """Upright, in RGB or RGBA."""
    try:
        return _upright(_decoded(path, enough), enough)
    except Image.DecompressionBombError:
        raise Broken(f"over the limit of {limits.PIXELS:,} pixels; shrink it") from None
    except UnidentifiedImageError:
        raise Broken(f"not an image in one of {', '.join(FORMATS)} or SVG") from None
    except FAULTS as error:
        if "MAX_TEXT" in str(error) or "text chunks" in str(error):
            limit = limits.PNG_TEXT_BYTES // 2**20
            raise Broken(f"over the limit of {limit} MiB of text; remove its metadata") from None
        raise Broken(getattr(error, "strerror", None) or str(error)) from None


def _decoded(path: Path, enough: int | None) -> Image.Image:
    kind = _format(path)
    if kind == "HEIC":
        raise Broken("a HEIC image, which is not read; export it as JPEG")
    if kind == "JPEG":
        return _jpeg(path, enough)
    if kind == "WEBP":
        return _webp(path)
    if kind == "AVIF":
        return _avif(path, enough)
    if kind == "TIFF":
        from figureground.data.images import depths  # slow to import, as is the next

        if deep := depths.open_deep(path):
            return deep
    if kind is None and svg_files.is_svg(path):
        from figureground.data.images import svg_drawing

        return _loaded(io.BytesIO(svg_drawing.draw(path, _as_png)))
    return _loaded(path)


def _loaded(source: Path | io.BytesIO, enough: int | None = None) -> Image.Image:
    with _open(source) as image:
        if enough:
            image.draft(None, (enough, enough))
        is_cut_to_8_bits = image.format == "PNG" and "RGB;16B" in str(getattr(image, "tile", ""))
        image.load()  # a TIFF turns itself, and then drops the tag
        image.getexif()  # which may need the file
    if is_cut_to_8_bits and 0 < (top := np.max(image.getextrema())) < 16:
        raise depths.too_dark(256 * int(top) + 255)
    return image


def _jpeg(path: Path, enough: int | None) -> Image.Image:
    """Pillow refuses a whole image that lacks the end marker, and fills a cut one that has it."""
    try:
        image = _loaded(path, enough)
        if image.getpixel((image.width - 1, image.height - 1)) not in (128, (128, 128, 128)):
            return image
    except OSError as error:
        if "truncated" not in str(error):
            raise
    import simplejpeg

    content = path.read_bytes() + JPEG_END
    try:
        simplejpeg.decode_jpeg(content, "GRAY", min_factor=8, min_height=1, min_width=1)
    except ValueError as error:
        if "premature end" in str(error).lower() or not content.endswith(2 * JPEG_END):
            raise Broken("the JPEG is truncated; copy or download it again") from None
    return _loaded(io.BytesIO(content), enough)


def _webp(path: Path) -> Image.Image:
    """Pillow holds four copies of the pixels, which is too many of a large image."""
    with _open(path) as header:
        if header.width * header.height <= LARGE or getattr(header, "is_animated", False):
            return _loaded(path)
    import imagecodecs

    try:
        image = Image.fromarray(imagecodecs.webp_decode(path.read_bytes(), hasalpha=True))
    except RuntimeError as error:
        raise Broken(f"a damaged WebP ({error})") from None
    image.info = header.info
    return image


def _avif(path: Path, enough: int | None) -> Image.Image:
    """Likewise. A large one is averaged down before Pillow gets its pixels."""
    with _open(path) as header:
        factor = min(header.size) // enough if enough else 1
        if header.width * header.height <= LARGE or factor < 2:
            return _loaded(path)
    import imagecodecs

    try:
        pixels = imagecodecs.avif_decode(path.read_bytes(), index=0, numthreads=1)
    except RuntimeError as error:
        raise Broken(f"a damaged AVIF ({error})") from None
    if pixels.dtype != np.uint8:  # whose depth only Pillow knows
        del pixels
        return _loaded(path)
    bands = np.split(pixels, range(16 * factor, len(pixels), 16 * factor))
    image = Image.fromarray(np.concatenate([Image.fromarray(b).reduce(factor) for b in bands]))
    image.info = header.info
    return image


def _as_png(content: bytes) -> bytes:
    """An image inside an SVG."""
    buffer = io.BytesIO()
    _upright(_loaded(io.BytesIO(content)), None).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def _upright(image: Image.Image, enough: int | None) -> Image.Image:
    """Not by Pillow's exif_transpose, which writes the other tags again and fails on odd ones."""
    image.load()
    turn = TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    is_large = image.width * image.height > LARGE
    factor = min(image.size) // enough if enough and is_large else 1
    image = _eight_bits(image)
    shown = _reduced(image, factor) if factor > 1 else _in_colour(image)
    return shown if turn is None else shown.transpose(turn)


def _reduced(image: Image.Image, factor: int) -> Image.Image:
    """Band by band, as a change of mode would copy the whole image."""
    small = Image.new("RGBA", [math.ceil(side / factor) for side in image.size])
    for number, band in enumerate(_bands(image, 16 * factor)):
        small.paste(_in_colour(band).reduce(factor), (0, 16 * number))
    return small


def _bands(image: Image.Image, rows: int) -> Iterator[Image.Image]:
    for top in range(0, image.height, rows):
        yield image.crop((0, top, image.width, min(top + rows, image.height)))


def _eight_bits(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips deep greys."""
    if not image.mode.startswith(("I", "F")):
        return image
    tags = getattr(image, "tag_v2", {})
    stated = int(np.max(tags.get(ExifTags.Base.MaxSampleValue, 0)))
    stated = stated or 4095 * (tags.get(ExifTags.Base.BitsPerSample) == (12,))
    if image.format == "PPM":  # which Pillow has scaled
        stated = 65535
    white = depths.white_of(map(np.asarray, _bands(image, depths.BAND)), stated)
    bands = (depths.eight_bits(np.asarray(band), white) for band in _bands(image, depths.BAND))
    shown = np.concatenate(list(bands))
    is_inverted = tags.get(ExifTags.Base.PhotometricInterpretation) == 0
    return Image.fromarray(~shown if is_inverted else shown)


def _in_colour(image: Image.Image) -> Image.Image:
    """RGB or RGBA. Pillow's own conversion takes no notice of a printer's profile."""
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        try:
            screen = ImageCms.createProfile("sRGB")
            shown = ImageCms.profileToProfile(image, io.BytesIO(profile), screen, outputMode="RGB")
        except ImageCms.PyCMSError:
            shown = None
        image = shown or image
    return (
        image if image.mode == "RGB" and not image.has_transparency_data else image.convert("RGBA")
    )


def _on_paper(image: Image.Image) -> NDArray[np.uint8]:
    pixels = np.asarray(image)
    if image.mode == "RGBA" and pixels[..., 3].min() < 255:
        shown = pixels[pixels[..., 3] > 127, :3]
        paper = "black" if shown.size and shown.min() > 200 else "white"
        pixels = np.asarray(Image.alpha_composite(Image.new("RGBA", image.size, paper), image))
    return np.ascontiguousarray(pixels[..., :3].transpose(2, 0, 1))
