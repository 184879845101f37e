"""What the header of an image file says of its origin: format, size, quality, camera and date."""

import io
import re
from functools import cache
from pathlib import Path

from PIL import Image, JpegImagePlugin
from PIL.ExifTags import IFD, Base

from figureground.data.images import pictures

#: The values of EXIF's orientation at which width and height change places.
TURNED = (5, 6, 7, 8)


def read_properties(path: Path) -> dict[str, str]:
    """`format`, and those that the file has of `size`, `aspect`, `quality`, `camera` and `date`."""
    found = {}
    try:
        with pictures.header(path) as (kind, image):
            found["format"] = kind
            if image is not None:
                found |= _of_header(image)
    except pictures.Broken:  # damaged EXIF data does not keep the pixels from being read
        pass
    return found


def _of_header(image: Image.Image) -> dict[str, str]:
    # Pillow would decode a whole PNG to look for EXIF data after its pixels.
    exif = Image.Image.getexif(image)
    width, height = image.size[::-1] if exif.get(Base.Orientation) in TURNED else image.size
    found = {"size": str(max(width, height)), "aspect": f"{width / height:.2f}"}
    camera = (str(exif.get(tag, "")).strip("\0 ") for tag in (Base.Make, Base.Model))
    found["camera"] = " ".join(filter(None, camera)) or "not recorded"
    taken = exif.get_ifd(IFD.Exif).get(Base.DateTimeOriginal) or exif.get(Base.DateTime)
    if day := re.match(r"([12]\d{3})[:-](0[1-9]|1[0-2])[:-]([0-3]\d)", str(taken)):
        found["date"] = "-".join(day.groups())
    if isinstance(image, JpegImagePlugin.JpegImageFile) and image.quantization:
        coarseness, standard = _coarseness(image), _standard_coarseness()
        found["quality"] = str(min(standard, key=lambda q: abs(standard[q] - coarseness)))
    return found


def _coarseness(image: JpegImagePlugin.JpegImageFile) -> int:
    """The sum of the table by which lightness was quantised."""
    return sum(image.quantization[min(image.quantization)])


@cache
def _standard_coarseness() -> dict[int, int]:
    """The same for each quality of libjpeg, on whose scale any other encoder's tables are put."""
    found = {}
    for quality in range(1, 101):
        Image.new("L", (1, 1)).save(buffer := io.BytesIO(), "JPEG", quality=quality)
        buffer.seek(0)
        found[quality] = _coarseness(JpegImagePlugin.JpegImageFile(buffer))
    return found
