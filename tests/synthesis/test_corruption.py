import numpy as np
import pytest
from scipy import ndimage
from skimage import color, data

from figureground.synthesis.contexts import corruption

RNG = np.random.default_rng(0)


@pytest.fixture(scope="module")
def photo():
    return data.astronaut()[40:296:8, 100:356:8] / 255


def strongest(corrupt, image):
    return corrupt(image, corruption.CORRUPTIONS[corrupt][-1], np.random.default_rng(0))


@pytest.mark.parametrize(
    ("corrupt", "gain", "lift"),
    [(corruption.saturate, (1, 2.5, 1), (0, 0.2, 0)), (corruption.brightness, 1, (0, 0, 0.3))],
)
def test_colour_changes_agree_with_a_round_trip_through_hsv(photo, corrupt, gain, lift):
    image = np.concatenate([photo, np.zeros((1, 32, 3)), np.full((1, 32, 3), 0.5)])
    expected = color.hsv2rgb((color.rgb2hsv(image) * gain + lift).clip(0, 1))
    assert strongest(corrupt, image) == pytest.approx(expected, abs=1e-9)


def test_the_strongest_levels_do_what_the_benchmark_says(photo):
    grey = np.full((200, 200, 3), 0.5)
    assert np.mean(strongest(corruption.impulse, grey) != 0.5) == pytest.approx(0.07, abs=0.005)
    assert strongest(corruption.gaussian_noise, grey).std() == pytest.approx(0.1, abs=0.002)
    assert strongest(corruption.contrast, photo).std((0, 1)) == pytest.approx(
        0.15 * photo.std((0, 1))
    )
    box = ndimage.uniform_filter(photo, (3, 3, 1), mode="mirror")
    assert strongest(corruption.defocus, photo) == pytest.approx(box, abs=1e-6)
    assert len(np.unique(strongest(corruption.pixelate, photo), axis=0)) == 20
    assert corruption.elastic(photo, (0, 0, 0), RNG) == pytest.approx(photo)
    assert 0.12 < strongest(corruption.frost, np.zeros((32, 32, 3))).mean() < 0.4


def test_each_context_changes_an_image_in_its_own_way_and_more_at_a_higher_level(photo):
    images = np.tile((255 * photo).round().astype("u1").transpose(2, 0, 1), (10, 1, 1, 1))
    mild, harsh, again = (
        corruption.apply_corruption(images, np.arange(10), level, np.random.default_rng(0))
        for level in (1, 5, 5)
    )
    assert np.array_equal(harsh, again)
    assert len({image.tobytes() for image in (*harsh, images[0])}) == 11
    changes = [np.abs(found - images.astype(int)).mean((1, 2, 3)) for found in (mild, harsh)]
    assert (changes[1] > changes[0])[2:].all()  # the first two change in kind between levels
