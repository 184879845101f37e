import io
import zipfile

from PIL import Image

from figureground.data.benchmarks import photos, splits


def test_the_published_splits_keep_their_classes_and_places(tmp_path):
    rows = [(0, 0, 0), (1, 0, 0), (1, 1, 1), (0, 2, 1)]
    with zipfile.ZipFile(tmp_path / "w.zip", "w") as archive:
        lines = [
            f"{n},bird/{n}.jpg,{y},{split},{place}" for n, (y, split, place) in enumerate(rows)
        ]
        archive.writestr("top/w/metadata.csv", "\n".join(["id,img_filename,y,split,place", *lines]))
        for number in range(4):
            Image.new("L", (9, 5), 50 * number).save(picture := io.BytesIO(), "PNG")
            archive.writestr(f"top/w/bird/{number}.jpg", picture.getvalue())
    store = photos.read_waterbirds([tmp_path / "w.zip"], 4)
    found = {}
    for part in photos.SPLITS:
        dealt = splits.split_labelled(store, part, (0, 1))
        found[part] = list(zip(dealt.images[:, 0, 0, 0], dealt.labels, dealt.contexts, strict=True))
    assert found == {
        "train": [(0, 0, 0), (50, 1, 0)],
        "validation": [(100, 1, 1)],
        "test": [(150, 0, 1)],
    }
