"""The forms in which callers in Python hold a picture."""

from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from figureground.data.images.limits import Broken
from figureground.errors import FiguregroundError

Photo: TypeAlias = "Image.Image | NDArray[Any] | torch.Tensor"

FORMS = (
    "a PIL image, or an array as (H, W, 3), (3, H, W) or (H, W), of uint8 or of floats in [0, 1]"
)


def as_array(photo: Any) -> NDArray[Any]:
    if not isinstance(photo, torch.Tensor):
        return np.asarray(photo)
    return (photo.float() if photo.dtype == torch.bfloat16 else photo).numpy(force=True)


def as_pixels(photo: Photo) -> NDArray[np.uint8]:
    """uint8 RGB (3, H, W). A PIL image is turned upright and flattened as its file would be."""
    if isinstance(photo, Image.Image):
        from figureground.data.images import pictures  # which training need not wait for

        try:
            return pictures.pixels_of(photo)
        except (Broken, OSError) as reason:
            name = getattr(photo, "filename", "") or "The image"
            raise FiguregroundError(f"{name} cannot be read: {reason}.") from None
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
    span = (
        f" from {array.min():g} to {array.max():g}"
        if array.dtype.kind in "fi" and array.size
        else ""
    )
    raise FiguregroundError(
        f"A photograph is {FORMS}, but this is {array.dtype}{span} of shape {array.shape}. "
        "Convert it first, or give a file to figureground.predict."
    )


def is_photo(value: Any) -> bool:
    return isinstance(value, Image.Image | np.ndarray | torch.Tensor)


def is_several(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 4


def unprepared(images: Any, fixed: tuple[int, ...]) -> list[Photo] | None:
    """The photographs in `images`. None if it is meant as a batch (N, C, H, W) for the network.

    `fixed` is how the shape of the network's images begins. A list of such images is a batch.
    """
    if isinstance(images, Image.Image):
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
