import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torchvision.transforms import RandomAffine, RandomPerspective, RandomResizedCrop

from figureground.data.store import Store
from figureground.synthesis.renderer import augment, box_blur, random_blur, random_poses
from figureground.synthesis.settings import Augmentation
from figureground.synthesis.templates import prepare_glyphs
from figureground.synthesis.views import crop_and_flip
from figureground.synthesis.warps import warp


@pytest.fixture
def rng():
    torch.manual_seed(0)
    return torch.Generator().manual_seed(0)


def test_blur_is_a_box_of_each_images_own_size(rng):
    images = torch.rand(3, 2, 12, 15, generator=rng)
    radii = [[0, 0], [2, 0], [1, 2]]
    for image, found, (x, y) in zip(
        images, box_blur(images, torch.tensor(radii)), radii, strict=True
    ):
        box = F.avg_pool2d(image, (2 * y + 1, 2 * x + 1), 1, (y, x), count_include_pad=False)
        torch.testing.assert_close(found, box)


@pytest.mark.parametrize(
    ("ranges", "strength", "odds"),
    [
        (Augmentation(), 1, [4 / 9, 4 / 9, 1 / 9]),
        (Augmentation(), 0.5, [8 / 9, 1 / 9]),
        (Augmentation(blur=9, widest_odds=1), 1, [0.2] * 5),
        (Augmentation(blur=9, widest_odds=1), 0.5, [0.4, 0.4, 0.2]),
    ],
)
def test_blur_widths_have_the_odds_of_the_authors_code(rng, ranges, strength, odds):
    dots = F.pad(torch.ones(4000, 1, 1, 1), (5, 5))
    radii = random_blur(dots, ranges, strength, rng).count_nonzero((1, 2, 3)) // 2
    assert (radii.bincount() / 4000).tolist() == pytest.approx(odds, abs=0.025)


def test_at_strength_zero_only_the_threshold_acts(rng):
    glyph = torch.tensor([0.0, 0.1, 0.3, 0.9]).repeat(2, 1, 28, 7)
    expected = torch.tensor([0.0, 0.1, 1, 1]).repeat(2, 1, 28, 7)
    torch.testing.assert_close(augment(glyph, Augmentation(), 0, rng), expected, atol=1e-4, rtol=0)


def test_ranges_mean_what_they_mean_in_torchvision(rng):
    bar = torch.zeros(1, 56, 56)
    bar[:, 12:44, 22:34] = 1
    affine = RandomAffine(15, (0.15, 0.15), (0.75, 1.05), 40)
    perspective = RandomPerspective(0.5, p=1)
    theirs = torch.stack([perspective(affine(bar)) for _ in range(600)])
    ours = warp(bar.expand(600, 1, 56, 56), random_poses(600, (56, 56), Augmentation(), 1, rng))
    assert ours.mean().item() == pytest.approx(theirs.mean().item(), rel=0.05)
    assert (ours.mean(0) - theirs.mean(0)).abs().max() < 0.1


def test_views_crop_like_torchvision_and_flip_half(rng):
    ramp = torch.arange(28.0).expand(2000, 1, 28, 28)
    views = crop_and_flip(ramp, 0.3, rng)
    widths = (views[:, 0, 0, 20] - views[:, 0, 0, 6]) * 2
    theirs = [RandomResizedCrop.get_params(ramp[0], (0.3, 1), (3 / 4, 4 / 3))[3] for _ in views]
    assert widths.abs().mean() == pytest.approx(np.mean(theirs), rel=0.02)
    assert widths.abs().max() <= 28.001
    assert (widths < 0).float().mean() == pytest.approx(0.5, abs=0.05)


def test_glyphs_of_either_polarity_become_light_on_dark():
    light = np.zeros((1, 8, 8), np.uint8)
    light[:, 1:7, 1:7] = 215  # more ink than paper
    prepared = prepare_glyphs(Store(np.stack([light, 255 - light]), np.arange(2), ("a", "b")))
    assert (prepared.images == light).all()


def test_thick_and_thin_lines_are_redrawn_at_one_width():
    bars = np.zeros((2, 1, 60, 60), np.uint8)
    bars[0, :, 5:55, 29:31] = bars[1, :, 5:55, 24:37] = 255
    prepared = prepare_glyphs(Store(bars, np.arange(2), ("a", "b")), stroke_width=5)
    assert np.count_nonzero(prepared.images[:, 0, 30], axis=1).tolist() == [5, 5]
