import pytest
import torch

from figureground.methods._settings import OPERATORS as NAMES
from figureground.synthesis.contexts.swaps import OPERATORS, swap


def noise(seed, shape=(4, 3, 24, 32)):
    return 0.3 + 0.4 * torch.rand(shape, generator=torch.Generator().manual_seed(seed))


def square(side, colour, backdrop=0.0):
    image, start = torch.full((1, 3, 24, 24), backdrop), 12 - side // 2
    image[..., start:-start, start:-start] = torch.tensor(colour)[:, None, None]
    return image


def test_the_settings_name_every_operator():
    assert tuple(OPERATORS) == NAMES


@pytest.mark.parametrize("name", ["surround", "colour", "spectrum", "grain"])
def test_an_image_that_is_its_own_donor_stays_as_it_is(name):
    assert torch.allclose(swap(noise(0), noise(0), [name]), noise(0), atol=0.01)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("channels", [1, 3])
def test_blank_images_and_donors_give_valid_pixels(name, channels):
    blank, busy = torch.zeros(4, channels, 9, 7), noise(0, (4, channels, 9, 7))
    for pair in ((blank, busy), (busy, blank), (blank, blank)):
        swapped = swap(*pair, [name])
        assert swapped.shape == blank.shape
        assert 0 <= swapped.min() <= swapped.max() <= 1


def test_colour_repaints_the_shape_with_the_donors_ink():
    red, blue = square(8, [0.9, 0.1, 0.1]), square(8, [0.1, 0.3, 0.8]).roll(5, 3)
    assert torch.allclose(swap(red, blue, ["colour"]), blue.roll(-5, 3), atol=0.01)


def test_background_keeps_the_object_and_leaves_the_donors_behind():
    small, large = square(4, [1, 1, 0.0], backdrop=0.2), square(10, [1, 0, 1.0], backdrop=0.5)
    assert torch.allclose(swap(small, large, ["background"]), square(4, [1, 1, 0.0], backdrop=0.5))


def test_surround_takes_the_edge_and_keeps_the_middle():
    swapped = swap(noise(0), noise(1), ["surround"])
    assert torch.equal(swapped[..., :3, :], noise(1)[..., :3, :])
    assert torch.allclose(swapped[..., 7:-7, 9:-9], noise(0)[..., 7:-7, 9:-9])


def test_spectrum_has_the_donors_amplitudes():
    amplitudes = (
        torch.fft.rfft2(x).abs() for x in (swap(noise(0), noise(1), ["spectrum"]), noise(1))
    )
    assert torch.allclose(*amplitudes, atol=0.05)


def test_grain_moves_fine_noise_and_not_shapes():
    shape, speckled = square(12, [0.7] * 3, backdrop=0.3), noise(1, (1, 3, 24, 24))
    swapped = swap(shape, speckled, ["grain"])
    steps = torch.stack([x[..., :3, :].diff().flatten() for x in (swapped, speckled)])
    assert steps.corrcoef()[0, 1] > 0.95
    assert swapped[..., 9:15, 9:15].mean() == pytest.approx(0.7, abs=0.03)
