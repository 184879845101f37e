"""Turns drawings into templates, the clean pictures from which training images are made.

`as_sign` and `as_glyph` take one of a user's RGBA drawings, of any size, shape and paper. The
`prepare_` functions take a whole store, whose drawings already have one size.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from scipy import ndimage
from skimage import morphology, transform

from figureground.data.store import Store
from figureground.specs.artwork import Kind
from figureground.synthesis.masks import Mask, Picture, bright_flood, cut_out, ink_map
from figureground.synthesis.products.catalogue import as_product, is_photograph
from figureground.synthesis.products.logos import as_logo

SIGN_SIDE = 128
#: The side of a glyph's template, and the longer side of the ink in it.
GLYPH_SIDE, GLYPH_INK = 112, 96
WIDEST_LINE = 0.24  # the widest line of a stroke glyph, as a share of its extent
#: A drawing is ornate from this many pieces of ink, or this ratio of its widest line to its median.
MANY_PIECES, UNEVEN = 6, 2.5
#: The least share of ornate drawings in a set of logos.
LEAST_ORNATE = 0.25
#: The share of its convex hull that a plate fills, and the share of plates that makes a set signs.
SOLID, MOST_PLATES = 0.93, 0.7
#: Two drawings are alike if the ink in which they differ is under this share of all their ink.
ALIKE = 0.04


def is_blank(drawing: Picture) -> bool:
    """Whether a drawing is one dull colour from edge to edge, or wholly transparent."""
    is_cut = drawing[3].min() < 128 <= drawing[3].max()
    return not is_cut and ink_map(drawing).max() < 128


def _box(mask: Mask) -> tuple[int, int, int, int]:
    rows, columns = ndimage.find_objects(mask.astype(np.uint8))[0]
    return columns.start, rows.start, columns.stop, rows.stop


def as_sign(drawing: Picture) -> Picture:
    """The template of a sign: RGBA (4, S, S), cut out, trimmed and centred."""
    artwork = cut_out(drawing)
    image = Image.fromarray(artwork.transpose(1, 2, 0)).crop(_box(artwork[3] > 127))
    return np.asarray(_fitted(image, SIGN_SIDE, SIGN_SIDE)).transpose(2, 0, 1)


def as_glyph(drawing: Picture) -> Picture:
    """The template of a line glyph: grey (1, S, S), light on dark, trimmed and centred."""
    ink = ink_map(drawing)
    image = Image.fromarray(ink).crop(_box(ink >= ink.max() / 2))
    return np.asarray(ImageOps.autocontrast(_fitted(image, GLYPH_INK, GLYPH_SIDE)))[None]


AS_TEMPLATE: dict[str, Callable[[Picture], Picture]] = {
    "sign": as_sign,
    "stroke": as_glyph,
    "product": as_product,
    "logo": as_logo,
}


def _fitted(image: Image.Image, extent: int, side: int) -> Image.Image:
    """`image` with its longer side scaled to `extent`, in the middle of an empty square."""
    width, height = (max(2, round(length * extent / max(image.size))) for length in image.size)
    square = Image.new(image.mode, (side, side))
    square.paste(image.resize((width, height)), ((side - width) // 2, (side - height) // 2))
    return square


def guess_kind(drawings: Sequence[Picture], are_characters: bool = False) -> Kind:
    """The recipe that suits these drawings.

    It is `product` if most are photographs, `logo` if they look like brand logos, `stroke` if
    nearly all are thin lines in one ink, and else `sign`.
    """
    are_lines = np.mean([_is_line_art(each) for each in drawings]) >= 0.75
    if not are_lines and np.mean([is_photograph(each) for each in drawings]) > 0.5:
        return "product"
    if not are_characters and _are_logos(drawings):
        return "logo"
    return "stroke" if are_lines else "sign"


def _are_logos(drawings: Sequence[Picture]) -> bool:
    """Whether some drawings are ornate, few are plates, and none is another one turned.

    Signs share a few plates and differ in the symbols on them, or in the direction of an arrow, and
    letters are plain. A pretrained encoder tells neither apart well. But it knows a logo in
    versions that were never drawn.
    """
    if np.mean([_is_ornate(each) for each in drawings]) < LEAST_ORNATE:
        return False
    signs = [as_sign(each) for each in drawings]
    if np.mean([_is_plate(each[3] > 127) for each in signs]) >= MOST_PLATES:
        return False
    for one, other in permutations(map(_ink, signs), 2):
        turned = [np.rot90(side, turns) for side in (one, one[::-1]) for turns in range(4)]
        gap = min(np.abs(each - other).sum() for each in turned[1:])
        if gap < min(ALIKE * (one + other).sum(), np.abs(one - other).sum() / 2):
            return False
    return True


def _is_ornate(drawing: Picture) -> bool:
    """Whether its ink is in many pieces, as a word is, or varies in width more than a pen's."""
    ink = as_glyph(drawing)[0] > 127
    widths = ndimage.distance_transform_edt(ink)[morphology.skeletonize(ink)]
    if ndimage.label(ink, np.ones((3, 3)))[1] >= MANY_PIECES:
        return True
    return bool(widths.size and widths.max() >= UNEVEN * np.median(widths))


def _is_plate(mask: Mask) -> bool:
    """Whether an outline is convex, as a disc, a triangle or a rectangle is."""
    return bool(mask.sum() >= SOLID * morphology.convex_hull_image(mask).sum())


def _ink(template: Picture) -> NDArray[np.float64]:
    """A thumbnail of how far a template is from white paper."""
    darkness = (255.0 - template[:3].min(0)) * template[3]
    return transform.downscale_local_mean(darkness, SIGN_SIDE // 32)


def _is_line_art(drawing: Picture) -> bool:
    inked = drawing[:3, ink_map(drawing) > 127].astype(np.float32)
    if not inked.size or np.percentile(np.ptp(inked, axis=0), 90) > 60:
        return False
    widest = 2 * ndimage.distance_transform_edt(as_glyph(drawing)[0] > 127).max()
    return bool(widest < WIDEST_LINE * GLYPH_INK)


def prepare_signs(drawings: Store, mask: str = "enclosed") -> Store:
    """Cut each drawing from its paper, as RGBA. The mask `bright-flood` is Jin and Rinard's."""
    if mask == "bright-flood":
        opacity = np.stack([bright_flood(drawing) for drawing in drawings.images])
        images = np.concatenate([drawings.images[:, :3], opacity[:, None] * np.uint8(255)], 1)
    else:
        images = np.stack([cut_out(drawing) for drawing in drawings.images])
    return replace(drawings, images=images)


def prepare_pictures(pictures: Store, kind: Kind) -> Store:
    return replace(pictures, images=np.stack([AS_TEMPLATE[kind](each) for each in pictures.images]))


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
