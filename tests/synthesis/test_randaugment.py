import pytest
import torch

from figureground.synthesis import randaugment
from figureground.synthesis.views import augment


@pytest.fixture
def images():
    torch.manual_seed(0)
    return 0.2 + 0.6 * torch.rand(2, 3, 56, 48)


@pytest.mark.parametrize("name", randaugment.OPERATIONS)
def test_every_operation_changes_a_copy_and_stays_in_range(images, name):
    before = images.clone()
    for magnitude in (-1, 1):
        changed = randaugment.OPERATIONS[name](images, magnitude)
        assert changed.shape == images.shape
        assert 0 <= changed.min() <= changed.max() <= 1
        assert (changed - images).abs().max() > 0.01
    assert torch.equal(images, before)


def test_a_cut_out_is_at_most_20_of_224_pixels_wide():
    torch.manual_seed(0)
    cut = (randaugment.OPERATIONS["cutout"](torch.zeros(1, 1, 224, 224), 1) for _ in range(20))
    assert max(each.count_nonzero() for each in cut) == 400


def test_half_of_two_operations_apply_at_nine_magnitudes(images, monkeypatch):
    drawn = []
    monkeypatch.setattr(randaugment, "OPERATIONS", {"": lambda x, m: drawn.append(m) or x})
    for _ in range(500):
        augment(images, "uda-randaugment")  # draws once for each of the two images
    assert len(drawn) == pytest.approx(1000, rel=0.07)
    assert {round(9 * m) for m in drawn} == set(range(-9, 10)) - {0}
