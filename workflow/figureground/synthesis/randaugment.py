"""RandAugment as in UDA (Xie et al. 2020), which Qi et al. 2022 use on BAR.

Unlike torchvision's it can invert and cut out, and draws a magnitude for each operation. It is a
module of its own because torchvision is slow to import, and most trainings do without it.
"""

import math
from collections.abc import Callable

import torch
import torchvision.transforms.v2.functional as T
from torch import Tensor

GREY = [0.5]
BILINEAR = T.InterpolationMode.BILINEAR
#: At full magnitude: the shear's slope, and the shift and the cut-out as shares of a side.
SHEAR, SHIFT, CUTOUT = 0.3, 150 / 331, 20 / 224
MAGNITUDES = 9


def _affine(images: Tensor, shift: tuple[float, float], slopes: tuple[float, float]) -> Tensor:
    height, width = images.shape[2:]
    pixels = [round(shift[0] * width), round(shift[1] * height)]
    shear = [math.degrees(math.atan(slope)) for slope in slopes]
    return T.affine(images, 0, [*map(float, pixels)], 1, shear, BILINEAR, GREY, center=[0, 0])


def _cut_out(images: Tensor, share: float) -> Tensor:
    side = max(round(share * min(images.shape[2:])), 1)
    top, left = (int(torch.randint(length, ())) - side // 2 for length in images.shape[2:])
    images = images.clone()
    images[..., max(top, 0) : top + side, max(left, 0) : left + side] = GREY[0]
    return images


#: Each takes float images (N, C, H, W) and a magnitude in [-1, 1].
OPERATIONS: dict[str, Callable[[Tensor, float], Tensor]] = {
    "invert": lambda x, _: 1 - x,
    "cutout": lambda x, m: _cut_out(x, CUTOUT * abs(m)),
    "autocontrast": lambda x, _: T.autocontrast(x),
    "equalise": lambda x, _: T.equalize(x),
    "posterise": lambda x, m: T.posterize(x, round(8 - 4 * abs(m))),
    "solarise": lambda x, m: T.solarize(x, 1 - abs(m)),
    "brightness": lambda x, m: T.adjust_brightness(x, 1 + 0.9 * m),
    "contrast": lambda x, m: T.adjust_contrast(x, 1 + 0.9 * m),
    "saturation": lambda x, m: T.adjust_saturation(x, 1 + 0.9 * m),
    "sharpness": lambda x, m: T.adjust_sharpness(x, 1 + 0.9 * m),
    "rotate": lambda x, m: T.rotate(x, 30 * abs(m), BILINEAR, fill=GREY),
    "shear-x": lambda x, m: _affine(x, (0, 0), (SHEAR * m, 0)),
    "shear-y": lambda x, m: _affine(x, (0, 0), (0, SHEAR * m)),
    "shift-x": lambda x, m: _affine(x, (SHIFT * m, 0), (0, 0)),
    "shift-y": lambda x, m: _affine(x, (0, SHIFT * m), (0, 0)),
}


def randaugment(images: Tensor) -> Tensor:
    """Two operations, each applied half of the time, drawn from torch's default generator."""
    operations = list(OPERATIONS.values())
    for applied, which, size, sign in torch.rand(2, 4).tolist():
        if applied < 0.5:
            magnitude = math.copysign((1 + int(size * MAGNITUDES)) / MAGNITUDES, sign - 0.5)
            images = operations[int(which * len(operations))](images, magnitude)
    return images
