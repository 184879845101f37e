"""The forms in which Python callers hand over an image: encoded bytes, PIL, arrays and tensors."""

from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from figureground.data.images.limits import Broken
from figureground.errors import FiguregroundError

#: The content of an image file.
Encoded: TypeAlias = bytes | bytearray
Photo: TypeAlias = Encoded | Image.Image | NDArray[Any] | torch.Tensor

FORMS = (
    "a PIL image, the bytes of an image file, or an array as (H, W, 3), (3, H, W) or (H, W), "
    "of uint8 or of floats in [0, 1]"
)


def as_array(photo: Any) -> NDArray[Any]:
    if not isinstance(photo, torch.Tensor):
        return np.asarray(photo)
    return (photo.float() if photo.dtype == torch.bfloat16 else photo).numpy(force=True)


def as_pixels(photo: Photo, enough: int | None = None) -> NDArray[np.uint8]:
    """Convert to uint8 RGB (3, H, W). Bytes and PIL images are read as their file would be.

    Large encoded images may be decoded smaller, but keep `enough` pixels on each side.
    """
    if isinstance(photo, Encoded | Image.Image):
        return _decode(photo, enough)
    array = as_array(photo)
    if array.dtype.kind == "f" and array.size and 0 <= array.min() <= array.max() <= 1:
        array = (255 * array).round().astype(np.uint8)
    if array.dtype == np.uint8 and array.size:
        array = array[None] if array.ndim == 2 else array
        if array.ndim == 3 and len(array) in (1, 3):
            return array if len(array) == 3 else array.repeat(3, 0)
        if array.ndim == 3 and len(array) == 4 and array.shape[2] not in (1, 3, 4):
            array = array.transpose(1, 2, 0)
        if array.ndim == 3 and array.shape[2] in (1, 3, 4):
            return as_pixels(Image.fromarray(array[..., 0] if array.shape[2] == 1 else array))
    span = ""
    if array.dtype.kind in "fi" and array.size:
        span = f" from {array.min():g} to {array.max():g}"
    raise FiguregroundError(
        f"A photograph is {FORMS}, but this is {array.dtype}{span} of shape {array.shape}. "
        "Convert it first, or give a file to figureground.predict."
    )


def _decode(photo: Encoded | Image.Image, enough: int | None) -> NDArray[np.uint8]:
    from figureground.data.images import pictures  # slow to import, and training never needs it

    try:
        if isinstance(photo, Image.Image):
            return pictures.pixels_of(photo)
        return pictures.open_photo(bytes(photo), enough)
    except (Broken, OSError) as reason:
        name = getattr(photo, "filename", "") or "The image"
        raise FiguregroundError(f"{name} cannot be read: {reason}.") from None


def is_photo(value: Any) -> bool:
    return isinstance(value, Encoded | Image.Image | np.ndarray | torch.Tensor)


def is_several(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 4


def unprepared(images: Any, fixed: tuple[int, ...]) -> list[Photo] | None:
    """The raw photos in `images`, or None if it is a batch (N, C, H, W) ready for the network.

    `fixed` is how the shape of the network's images begins. A list of such images is a batch.
    """
    if isinstance(images, Encoded | Image.Image):
        return [images]
    if isinstance(images, list | tuple):
        kinds = {(getattr(each, "shape", ()), str(getattr(each, "dtype", ""))) for each in images}
        is_batch = len(kinds) < 2 and all(
            len(shape) == 3 and shape[: len(fixed)] == fixed and kind.endswith("uint8")
            for shape, kind in kinds
        )
        return None if is_batch else list(images)
    shape = tuple(getattr(images, "shape", ()))
    if len(shape) == 2 or (len(shape) == 3 and (shape[0] in (3, 4) or shape[2] in (1, 3, 4))):
        return [images]
    is_interleaved = len(shape) == 4 and shape[1] != fixed[0] and shape[3] in (3, 4)
    return list(images) if is_interleaved else None
