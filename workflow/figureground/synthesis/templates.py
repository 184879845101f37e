"""Brings users' RGBA drawings, of any size, shape and paper, to the templates of one recipe.

Turns drawings into the templates that the renderer takes.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from scipy import ndimage
from skimage import morphology

from figureground.data.store import Store
from figureground.synthesis import masks
from figureground.synthesis.masks import Mask, Picture, cut_out
from figureground.synthesis.products.catalogue import as_product, is_photograph

SIGN_SIDE = 128
GLYPH_SIDE, GLYPH_INK = 112, 96
THIN = 0.24  # the widest line of a stroke glyph, as a share of its extent


def _ink(drawing: Picture) -> Picture:
    """(H, W): how far each pixel is from the paper, which is the usual colour of the edge."""
    opacity = drawing[3] / np.float32(255)
    colours = drawing[:3].astype(np.float32)
    if opacity.min() < 0.5:
        is_light = opacity.max() > 0.5 and colours[:, opacity > 0.5].min(0).mean() > 200
        distance = opacity * (colours if is_light else 255 - colours).max(0)
    else:
        edge = np.concatenate([colours[:, [0, -1]], colours[:, :, [0, -1]].swapaxes(1, 2)], 2)
        paper = np.median(edge if _has_margin(edge) else colours, axis=(1, 2))
        distance = np.abs(colours - paper[:, None, None]).max(0)
    return (distance * (255 / max(distance.max(), 32))).round().astype(np.uint8)


def _has_margin(edge: NDArray[np.floating]) -> bool:
    return bool(np.ptp(np.percentile(edge, [10, 90], axis=(1, 2)), axis=0).max() < 48)


def is_blank(drawing: Picture) -> bool:
    """One dull colour from edge to edge, or nothing at all."""
    is_cut = drawing[3].min() < 128 <= drawing[3].max()
    return not is_cut and _ink(drawing).max() < 128


def _box(mask: Mask) -> tuple[int, int, int, int]:
    rows, columns = ndimage.find_objects(mask.astype(np.uint8))[0]
    return columns.start, rows.start, columns.stop, rows.stop


def as_sign(drawing: Picture) -> Picture:
    """RGBA (4, S, S): cut out, trimmed and centred."""
    artwork = cut_out(drawing)
    image = Image.fromarray(artwork.transpose(1, 2, 0)).crop(_box(artwork[3] > 127))
    return np.asarray(_fitted(image, SIGN_SIDE, SIGN_SIDE)).transpose(2, 0, 1)


def as_glyph(drawing: Picture) -> Picture:
    """Grey (1, S, S): light on dark, trimmed and centred."""
    ink = _ink(drawing)
    image = Image.fromarray(ink).crop(_box(ink >= ink.max() / 2))
    return np.asarray(ImageOps.autocontrast(_fitted(image, GLYPH_INK, GLYPH_SIDE)))[None]


def _fitted(image: Image.Image, extent: int, side: int) -> Image.Image:
    width, height = (max(2, round(length * extent / max(image.size))) for length in image.size)
    square = Image.new(image.mode, (side, side))
    square.paste(image.resize((width, height)), ((side - width) // 2, (side - height) // 2))
    return square


def guess_kind(drawings: Sequence[Picture]) -> str:
    """`stroke` if nearly all are thin lines in one ink, `product` if most are photographs."""
    if np.mean([_is_line_art(each) for each in drawings]) >= 0.75:
        return "stroke"
    return "product" if np.mean([is_photograph(each) for each in drawings]) > 0.5 else "sign"


def _is_line_art(drawing: Picture) -> bool:
    inked = drawing[:3, _ink(drawing) > 127].astype(np.float32)
    if not inked.size or np.percentile(np.ptp(inked, axis=0), 90) > 60:
        return False
    return bool(
        2 * ndimage.distance_transform_edt(as_glyph(drawing)[0] > 127).max() < THIN * GLYPH_INK
    )


def prepare_signs(drawings: Store, mask: str = "enclosed") -> Store:
    """RGBA artwork. The `bright-flood` mask is that of Jin and Rinard."""
    if mask == "bright-flood":
        opacity = np.stack([masks.bright_flood(drawing) for drawing in drawings.images])
        images = np.concatenate([drawings.images[:, :3], opacity[:, None] * np.uint8(255)], 1)
    else:
        images = np.stack([masks.cut_out(drawing) for drawing in drawings.images])
    return replace(drawings, images=images)


def prepare_products(pictures: Store) -> Store:
    return replace(pictures, images=np.stack([as_product(each) for each in pictures.images]))


def prepare_glyphs(drawings: Store, stroke_width: int | None = None) -> Store:
    """Make every glyph light on dark, and redraw its lines `stroke_width` pixels wide if given.

    The paper of a drawing is the tone of its border.
    """
    images = np.array(drawings.images)
    border = np.concatenate([images[..., 0], images[..., -1], images[:, :, 0], images[:, :, -1]], 2)
    on_light = np.median(border, axis=(1, 2)) > 127
    images[on_light] = 255 - images[on_light]
    if stroke_width:
        for glyph in images[:, 0]:
            skeleton = morphology.skeletonize(glyph > glyph.max() / 2)
            glyph[:] = 255 * morphology.isotropic_dilation(skeleton, (stroke_width - 1) / 2)
    return replace(drawings, images=images)
