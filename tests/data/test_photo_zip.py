import io
import zipfile

import numpy as np
from PIL import Image

from figureground.data.benchmarks import photos
from figureground.data.benchmarks.sources import File, catalogue, members_sha256

NAMES = ["train/pole vaulting_1.jpg", "train/diving_2.jpg", "test/diving_3.jpg", "assets/x_1.png"]


def pack(path, top, names, **options):
    with zipfile.ZipFile(path, "w", **options) as archive:
        archive.mkdir(top)
        for name in names:  # as in BAR, some are palette PNGs under another suffix
            content = io.BytesIO()
            Image.new("L", (30, 20), 60 * int(name[-5])).convert("P").save(content, "PNG")
            archive.writestr(f"{top}/{name}", content.getvalue())
    return path


def test_two_packings_of_the_same_photographs_are_one_data_set(tmp_path):
    one = pack(tmp_path / "a.zip", "BAR-master", NAMES)
    other = pack(tmp_path / "b.zip", "BAR-1364", NAMES[::-1], compression=zipfile.ZIP_DEFLATED)
    first, second = (
        photos.read_photo_zip([path], **catalogue()["bar"].options) for path in (one, other)
    )
    assert first.classes == ("diving", "pole vaulting")
    rows = zip(first.images.mean((1, 2, 3)), first.labels, first.domains, strict=True)
    assert sorted(rows) == [(60, 1, "train"), (120, 0, "train"), (180, 0, "test")]
    assert np.array_equal(first.images, second.images)

    listed = File(path="a.zip", members_sha256=members_sha256(one))
    assert listed.matches(other)
    assert not listed.matches(pack(tmp_path / "c.zip", "BAR-master", NAMES[1:]))
    one.write_bytes(one.read_bytes()[:-30])
    assert not listed.matches(one)
