import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from torchvision.transforms import functional

from figureground.synthesis.tones import adjust, equalise

factors = st.floats(0.2, 1.8)


@given(factors, factors, factors, st.floats(-0.5, 0.5))
def test_colour_changes_are_torchvisions(brightness, contrast, saturation, hue):
    images = torch.rand(2, 3, 6, 6, generator=torch.Generator().manual_seed(0))
    expected = functional.adjust_contrast(
        functional.adjust_brightness(images, brightness), contrast
    )
    expected = functional.adjust_hue(functional.adjust_saturation(expected, saturation), hue)
    found = adjust(images, torch.tensor([brightness, contrast, saturation]), torch.tensor(hue))
    assert found == pytest.approx(expected, abs=1e-4)


@given(st.integers(0, 255), st.integers(0, 90), st.integers(0, 99))
def test_equalising_is_pillows(mean, spread, seed):
    pixels = np.random.default_rng(seed).normal(mean, spread, (64, 64, 3)).clip(0, 255).astype("u1")
    expected = np.asarray(ImageOps.equalize(ImageOps.autocontrast(Image.fromarray(pixels), 1)))
    found = 255 * equalise(torch.tensor(pixels).permute(2, 0, 1)[None] / 255)[0].permute(1, 2, 0)
    assert np.abs(found.round().numpy() - expected).mean() < 0.05  # Pillow's floats round down


def test_a_small_image_is_equalised_as_its_enlargement():
    small = torch.rand(1, 3, 32, 32, generator=torch.Generator().manual_seed(0))
    large = equalise(small.repeat_interleave(2, 2).repeat_interleave(2, 3))
    assert torch.equal(equalise(small), large[..., ::2, ::2])


def test_gradients_pass_through_equalising():
    images = torch.rand(1, 3, 20, 20, requires_grad=True)
    equalise(images).sum().backward()
    assert images.grad.eq(1).all()
