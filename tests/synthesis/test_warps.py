import pytest
import torch
import torchvision.transforms.functional as TF
from hypothesis import given
from hypothesis import strategies as st
from torchvision.transforms import InterpolationMode

from figureground.synthesis import warps

SIZES = st.sampled_from([(28, 28), (21, 34)])
BILINEAR = InterpolationMode.BILINEAR


def noise(size):
    return torch.rand(3, *size, generator=torch.Generator().manual_seed(0))


def affine(angle, shift, scale, shear, size):
    values = (torch.tensor([v], dtype=torch.float32) for v in (angle, shift, scale, shear))
    return warps.affine(*values, size)


def corners(size):
    height, width = size
    return [[0, 0], [width - 1, 0], [width - 1, height - 1], [0, height - 1]]


def perspective(start, end):
    return warps.perspective(torch.tensor([start]).float(), torch.tensor([end]).float())


@given(
    size=SIZES,
    angle=st.floats(-180, 180),
    shift=st.tuples(st.floats(-5, 5), st.floats(-5, 5)),
    scale=st.floats(0.5, 1.5),
    shear=st.floats(-45, 45),
)
def test_affine_matches_torchvision(size, angle, shift, scale, shear):
    image = noise(size)
    expected = TF.affine(image, angle, list(shift), scale, [shear, 0], BILINEAR)
    found = warps.warp(image[None], affine(angle, shift, scale, shear, size))[0]
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


@given(size=SIZES, inward=st.lists(st.integers(0, 5), min_size=8, max_size=8))
def test_perspective_matches_torchvision(size, inward):
    image, start = noise(size), corners(size)
    towards_centre = torch.tensor([[1, 1], [-1, 1], [-1, -1], [1, -1]])
    end = (torch.tensor(start) + towards_centre * torch.tensor(inward).view(4, 2)).tolist()
    expected = TF.perspective(image, start, end, BILINEAR, fill=None)
    found = warps.warp(image[None], perspective(start, end))[0]
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=0)


def test_one_grid_equals_affine_then_perspective():
    size = (64, 64)
    y, x = torch.meshgrid(torch.arange(64), torch.arange(64), indexing="ij")
    blob = torch.exp(-((x - 38) ** 2 / 60 + (y - 26) ** 2 / 120))[
        None
    ]  # smooth: resampling is mild
    end = [[9, 3], [55, 12], [60, 50], [2, 61]]
    turned = TF.affine(blob, 25, [4, -3], 0.8, [20, 0], BILINEAR)
    expected = TF.perspective(turned, corners(size), end, BILINEAR)
    first, second = affine(25, (4, -3), 0.8, 20, size), perspective(corners(size), end)
    assert (warps.warp(blob[None], first @ second)[0] - expected).abs().max() < 0.02
    assert (warps.warp(blob[None], second @ first)[0] - expected).abs().max() > 0.05


@pytest.mark.parametrize("flip", [False, True])
def test_crop_matches_torchvision(flip):
    size = (21, 34)
    image = noise(size)
    expected = TF.resized_crop(image, 3, 5, 14, 20, list(size), antialias=False)
    expected = TF.hflip(expected) if flip else expected
    matrix = warps.crop(torch.tensor([[5.0, 3, 20, 14]]), torch.tensor([flip]), size)
    found = warps.warp(image[None], matrix)[0]
    # At the rim torchvision repeats the crop's edge, where we read the pixels beyond it.
    torch.testing.assert_close(found[:, 1:-1, 1:-1], expected[:, 1:-1, 1:-1], atol=1e-4, rtol=0)


def test_each_image_of_a_batch_has_its_own_warp():
    size = (28, 28)
    images = noise(size)[:, None]
    matrices = torch.cat([affine(angle, (0, 0), 1, 0, size) for angle in (0, 90, 180)])
    for turns, (image, found) in enumerate(zip(images, warps.warp(images, matrices), strict=True)):
        torch.testing.assert_close(found, image.rot90(-turns, (1, 2)), atol=1e-4, rtol=0)
