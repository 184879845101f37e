"""Catalogue pictures: telling them from drawings, and cutting the product out."""

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import morphology

from figureground.synthesis.masks import TOLERANCE, Mask, Picture

#: The side of a template, and the empty share of it on each side of the product.
SIDE, MARGIN = 256, 0.02
#: How far a channel must be from the backdrop's to count. A white carton is barely darker.
FAINT = 8
#: A picture is flat artwork if this many colours cover at least this share of it.
INKS, COVERED = 8, 0.55
#: A smaller picture counts as artwork, as its blended edges alone would look like shading.
SMALLEST = 128


def _product(colours: Picture) -> Mask:
    """The mask of the product in an RGB picture (H, W, 3); all of it without a plain backdrop."""
    edge = np.concatenate([colours[[0, -1]], colours[:, [0, -1]].swapaxes(0, 1)], 1).reshape(-1, 3)
    backdrop = np.median(edge, 0)
    distance = np.abs(colours - backdrop).max(2)
    noise = np.median(np.abs(edge - backdrop).max(1))
    if noise > TOLERANCE / 4:
        return np.ones(distance.shape, bool)
    reach = max(max(distance.shape) // 50, 2)
    mask = np.pad(distance > FAINT + 2 * noise, 2 * reach)
    mask = ndimage.binary_fill_holes(morphology.isotropic_closing(mask, reach))
    rim = morphology.isotropic_dilation(~mask, reach)
    beside = morphology.isotropic_dilation(np.pad(distance > TOLERANCE, 2 * reach), reach)
    mask &= ~(rim & beside & np.pad(distance < TOLERANCE / 2, 2 * reach))  # JPEG's ringing
    mask = morphology.isotropic_erosion(morphology.isotropic_opening(mask, 1.5), 1)
    mask = mask[2 * reach : -2 * reach, 2 * reach : -2 * reach]
    return mask if mask.mean() > 0.002 else np.ones_like(mask)


def as_product(picture: Picture) -> Picture:
    """The template of a product: RGBA (4, S, S), cut out, trimmed and centred.

    The backdrop's colours stay under the transparency.
    """
    image = Image.fromarray(picture.transpose(1, 2, 0)).convert("RGBA")
    image.thumbnail((4 * SIDE, 4 * SIDE))
    opacity = image.getchannel("A")
    flat = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    if np.asarray(opacity).min() >= 128:
        opacity = Image.fromarray(_product(np.asarray(flat))).convert("L")
    left, top, right, bottom = opacity.getbbox() or (0, 0, *image.size)
    side = round(max(right - left, bottom - top) * (1 + 2 * MARGIN))
    place = (side - left - right) // 2, (side - top - bottom) // 2
    planes = []
    for plane, fill in ((flat, flat.getpixel((0, 0))), (opacity, 0)):
        square = Image.new(plane.mode, (side, side), fill)
        square.paste(plane, place)
        planes.append(np.asarray(square.resize((SIDE, SIDE))))
    return np.dstack(planes).transpose(2, 0, 1)


def is_photograph(picture: Picture) -> bool:
    """Whether a picture is a photograph, whose shading has far more colours than flat artwork."""
    if max(picture.shape[1:]) < SMALLEST:
        return False
    product = as_product(picture)
    inside = product[:3, product[3] > 127] // 16
    counts = np.unique(np.ravel_multi_index(inside, (16,) * 3), return_counts=True)[1]
    return bool(np.sort(counts)[-INKS:].sum() < COVERED * counts.sum())
