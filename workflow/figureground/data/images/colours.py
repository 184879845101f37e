"""Converts an image to sRGB by its colour profile, which Pillow's own conversions ignore."""

import io
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image, ImageCms

from figureground.data.images.limits import Broken

#: A profile that moves no test colour by more levels than this is one of the many copies of sRGB.
SAME = 3
#: HEIF may name its colours by the codes of ITU-T H.273, in place of a profile. These are the
#: x and y of red, green and blue in Display P3 and BT.2020, and the two curves of HDR.
WIDE_PRIMARIES = {
    12: ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060)),
    9: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),
}
HDR_CURVES = (16, 18)


def in_srgb(image: Image.Image) -> Image.Image:
    """An 8-bit image in the mode RGB or RGBA. The pixels of an sRGB image are left as they are."""
    profile = image.info.get("icc_profile") or _named_profile(image.info.get("nclx_profile", {}))
    is_grey = image.mode in ("1", "L", "LA")
    if image.mode == "CMYK":
        transform = _transform(profile, "CMYK") if profile else None
        return transform.apply(image) if transform else image.convert("RGBA")
    if image.mode != "RGB" or image.has_transparency_data:
        image = image.convert("RGBA")
    transform = _transform(profile, image.mode) if profile and not is_grey else None
    return transform.apply(image) if transform else image


@lru_cache(32)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for sRGB, and for a damaged or mismatched profile, which viewers ignore too."""
    output = "RGBA" if mode == "RGBA" else "RGB"
    try:
        source = ImageCms.getOpenProfile(io.BytesIO(profile))
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, output)
    except ImageCms.PyCMSError:
        return None
    if mode == "CMYK":
        return transform
    if (source.profile.profile_description or "").startswith("sRGB IEC"):
        return None
    grid = (15 * np.indices((18, 18, 18))).reshape(3, 18, -1).T.astype(np.uint8)
    shown = np.asarray(transform.apply(Image.fromarray(grid).convert(mode)), int)[..., :3]
    return transform if np.abs(shown - grid).max() > SAME else None


def _named_profile(nclx: dict[str, Any]) -> bytes | None:
    if nclx.get("transfer_characteristics") in HDR_CURVES:
        raise Broken("an HDR image (PQ or HLG), which would look grey; export it as JPEG")
    code = nclx.get("color_primaries")
    return _wide_profile(code) if code in WIDE_PRIMARIES else None


@lru_cache
def _wide_profile(code: int) -> bytes:
    """An ICC profile with those primaries, and with the white and the curve of sRGB."""
    import imagecodecs

    levels = np.linspace(0, 1, 1024, dtype=np.float32)
    curve = np.where(levels < 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    primaries = [value for x, y in WIDE_PRIMARIES[code] for value in (x, y, 1.0)]
    return imagecodecs.cms_profile(
        "rgb", whitepoint=(0.3127, 0.3290, 1.0), primaries=primaries, transferfunction=curve
    )
