"""Takes a drawing apart into patches of one ink, and puts other marks in their place."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from figureground.synthesis import lettering

INKS = 6  # that a drawing is reduced to, to find its parts
#: The share of a drawing that a part covers: at least, at most as a symbol, and at most.
PART_AREA = (0.006, 0.2, 0.45)
Colour = tuple[int, ...]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Part:
    """A patch of one ink with all that it encloses, or several such patches."""

    cutting: Image.Image  # RGBA
    box: tuple[int, int, int, int]
    ink: Colour
    #: The drawing without it.
    rest: Image.Image
    #: The character that it shows and the nearest faces, if it shows one.
    letter: tuple[str, list[lettering.Face]] | None = None

    @classmethod
    def of(cls, pixels: NDArray[np.uint8], mask: Mask, ink: Colour) -> Self:
        cutting = Image.fromarray(np.dstack([pixels[..., :3], pixels[..., 3] * mask]))
        box = cutting.getbbox() or (0, 0, *cutting.size)
        is_inked = np.linalg.norm(pixels[..., :3] - np.array(ink), axis=2) < 150
        letter = lettering.recognise(Image.fromarray(np.uint8(255) * (mask & is_inked)).crop(box))
        return cls(cutting.crop(box), box, ink, _erased(pixels, mask), letter)


def _erased(pixels: NDArray[np.uint8], mask: Mask) -> Image.Image:
    """With the colour that most surrounds `mask` in its place, and over its soft edge."""
    hole = ndimage.binary_dilation(mask, np.ones((3, 3)), iterations=2)
    around = pixels[ndimage.binary_dilation(hole) & ~mask]
    nearest = np.abs(around - np.median(around, 0)).sum(1).argmin()
    return Image.fromarray(np.where(hole[..., None], around[nearest], pixels))


def _inks(pixels: NDArray[np.uint8]) -> tuple[NDArray[np.int64], list[Colour]]:
    """Each pixel's nearest among the commonest distinct colours; -1 where it is transparent."""
    is_solid = pixels[..., 3] > 127
    colours = pixels[..., :3].astype(np.float32)
    left, inks = colours[is_solid], list[NDArray[np.float32]]()
    while len(inks) < INKS and len(left) > PART_AREA[0] * is_solid.sum():
        cells = (left // 32).astype(int) @ (64, 8, 1)
        inks.append(left[cells == np.bincount(cells).argmax()].mean(0))
        left = left[np.linalg.norm(left - inks[-1], axis=1) > 150]
    nearest = np.linalg.norm(colours[:, :, None] - np.array(inks), axis=3).argmin(2)
    return np.where(is_solid, nearest, -1), [tuple(map(round, ink)) for ink in inks]


def _patches(is_inked: Mask, least: float) -> list[Mask]:
    """The largest, with the specks beside them and all that they enclose.

    Hairlines count for no area, as the soft edge between two inks looks like one of a third.
    """
    patches, count = ndimage.label(is_inked, np.ones((3, 3)))
    solid = ndimage.binary_opening(is_inked, np.ones((2, 2)))
    areas = np.bincount(patches[solid], minlength=count + 1)
    largest = [index for index in np.argsort(-areas)[:8] if areas[index] >= least]
    specks = np.flatnonzero((areas > 0) & (areas < least))
    masks = []
    for index in largest:
        near = patches[ndimage.binary_dilation(patches == index, iterations=len(patches) // 16)]
        masks.append(np.isin(patches, [index, *np.intersect1d(near, specks)]))
    return [ndimage.binary_fill_holes(mask) for mask in masks]


def parts_of(pixels: NDArray[np.uint8]) -> list[Part]:
    """Of an RGBA drawing (H, W, 4): each patch, all of each ink, and all the symbols together.

    A hole in a symbol is no part: blur closes it in a photograph of the drawing itself.
    """
    nearest, inks = _inks(pixels)
    least, symbol, most = np.multiply(PART_AREA, (nearest >= 0).sum())
    found = [(ink, mask) for n, ink in enumerate(inks) for mask in _patches(nearest == n, least)]
    symbols = [(ink, mask) for ink, mask in found if mask.sum() <= symbol]

    def is_hole(ink: Colour, mask: Mask) -> bool:
        return any(other != ink and around[mask].all() for other, around in symbols)

    found = [(ink, mask) for ink, mask in found if mask.sum() <= most and not is_hole(ink, mask)]
    symbols = [(ink, mask) for ink, mask in found if mask.sum() <= symbol]
    groups = [[patch for patch in found if patch[0] == ink] for ink in inks]
    groups += [symbols] * (len({ink for ink, _ in symbols}) > 1)
    parts = [Part.of(pixels, mask, ink) for ink, mask in found]
    for group in groups:
        whole = np.any([mask for _, mask in group], 0)
        if len(group) > 1 and whole.sum() <= most:
            darkest = min((ink for ink, _ in group), key=sum)
            parts.append(replace(Part.of(pixels, whole, darkest), letter=None))
    return parts


def recoloured(drawing: Image.Image, which: float, colour: Colour) -> Image.Image:
    """With one of its inks, chosen by `which` from 0 to 1, in another colour."""
    pixels = np.array(drawing)
    nearest, inks = _inks(pixels)
    pixels[nearest == int(which * len(inks)), :3] = colour
    return Image.fromarray(pixels)


def inked(mask: Image.Image, ink: Colour) -> Image.Image:
    mark = Image.new("RGBA", mask.size, ink)
    mark.putalpha(mask)
    return mark


def placed(base: Image.Image, mark: Image.Image, box: tuple[int, ...], keep: float) -> Image.Image:
    """`mark` in the middle of `box`: stretched to it, or with `keep` 1 in its own proportions."""
    room = np.array([box[2] - box[0], box[3] - box[1]])
    own = np.array(mark.size) * np.sqrt(room.prod() / np.prod(mark.size))
    size = np.minimum(room ** (1 - keep) * own**keep, 1.15 * room.max()).round().clip(2).astype(int)
    corner = (np.array(box[:2]) + (room - size) // 2).clip(0)
    placed = base.copy()
    placed.alpha_composite(mark.resize(tuple(size)), tuple(corner))
    return placed
