import numpy as np
import pytest

from figureground.data.store import Store, batches
from figureground.data.subsets import slice_classes
from figureground.errors import FiguregroundError


def test_a_store_comes_back_memory_mapped(biased, tmp_path):
    biased.save(tmp_path)
    opened = Store.open(tmp_path)
    assert isinstance(opened.images, np.memmap)
    assert opened.classes == biased.classes
    for name in ("images", "labels", "contexts"):
        assert np.array_equal(getattr(opened, name), getattr(biased, name))


def test_the_digest_follows_the_content(biased, tmp_path):
    digests = [biased.take(np.array(rows)).save(tmp_path)["sha256"] for rows in ([0], [0], [1])]
    assert digests[0] == digests[1] != digests[2]


def test_a_truncated_store_is_named(biased, tmp_path):
    biased.save(tmp_path)
    path = tmp_path / "images.npy"
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(FiguregroundError, match=r"images\.npy cannot be read"):
        Store.open(tmp_path)


def test_adjoining_slices_share_no_image_and_miss_none(digits):
    first, rest = slice_classes(digits, (0, 0.8)), slice_classes(digits, (0.8, 1))
    assert np.bincount(rest.labels).tolist() == [100] * 10
    assert len({image.tobytes() for part in (first, rest) for image in part.images}) == 5000
    assert len(first) == 4000


def test_batches_cover_a_mapped_store_and_leave_it_readable(digits, tmp_path):
    digits.save(tmp_path)
    mapped = Store.open(tmp_path).images
    assert np.array_equal(np.concatenate(list(batches(mapped, 1024))), digits.images)
    assert np.array_equal(mapped, digits.images)
