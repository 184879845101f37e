import io
import zipfile

import pytest
from PIL import Image

from figureground.data.benchmarks import photos
from figureground.data.store import Store
from figureground.errors import FiguregroundError
from figureground.specs.config import Config
from figureground.studies.prerequisites import runnable
from figureground.studies.runs import Runs

#: Each image's attributes Blond_Hair and Male, and its split.
FACES = [(1, -1, 0), (-1, 1, 0), (-1, -1, 0), (1, 1, 1), (-1, 1, 2)]


def write(folder, is_kaggle, images=None):
    names = [f"{number:06}.jpg" for number in range(len(FACES))]
    attributes = [
        f"{name} {blond} {male}" for name, (blond, male, _) in zip(names, FACES, strict=True)
    ]
    splits = [f"{name} {face[2]}" for name, face in zip(names, FACES, strict=True)]
    paths = [folder / "faces.zip"]
    with zipfile.ZipFile(paths[0], "w") as archive:
        for number, name in enumerate(names[:images]):
            Image.new("L", (8, 10), 50 * number).save(picture := io.BytesIO(), "JPEG")
            archive.writestr(f"img_align_celeba/{name}", picture.getvalue())
        if is_kaggle:
            for stem, lines in (
                ("attr_celeba", ["image_id Blond_Hair Male", *attributes]),
                ("eval_partition", ["image_id partition", *splits]),
            ):
                archive.writestr(f"list_{stem}.csv", "\r\n".join(lines).replace(" ", ","))
        else:
            paths += [folder / "list_attr_celeba.txt", folder / "list_eval_partition.txt"]
            paths[1].write_text("\n".join(["5", "Blond_Hair Male ", *attributes]))
            paths[2].write_text("\n".join(splits))
    return paths


@pytest.mark.parametrize("is_kaggle", [False, True])
def test_both_editions_give_the_published_task_and_splits(tmp_path, is_kaggle):
    paths = write(tmp_path, is_kaggle)
    photos.read_celeba(paths, 4, "Blond_Hair", "Male").save(tmp_path / "store")
    store = Store.open(tmp_path / "store")
    assert store.images[:, 0, 0, 0].tolist() == [0, 50, 100, 150, 200]
    assert store.labels.tolist() == [1, 0, 0, 1, 0]
    assert store.aligned.tolist() == [True, True, False, False, True]
    assert store.domains.tolist() == ["train"] * 3 + ["validation", "test"]
    assert set(tmp_path.iterdir()) == {*paths, tmp_path / "store"}


def test_a_wrong_attribute_or_a_missing_file_is_named(tmp_path):
    with pytest.raises(FiguregroundError, match="Did you mean 'Blond_Hair'"):
        photos.read_celeba(write(tmp_path, True), 4, "Blonde_Hair", "Male")
    with pytest.raises(FiguregroundError, match=r"lacks 000004\.jpg"):
        photos.read_celeba(write(tmp_path, True, images=4), 4, "Blond_Hair", "Male")
    with pytest.raises(FiguregroundError, match="needs list_eval_partition"):
        photos.read_celeba(write(tmp_path, False)[:2], 4, "Blond_Hair", "Male")


def test_the_study_is_skipped_until_the_mirror_has_a_copy(tmp_path):
    runs = Runs(Config(preset="paper", experiments="lisa", seeds=0, mirror=str(tmp_path)))
    kept, notice = runnable(runs)
    assert "celeba" not in {run.study for run in kept}
    (tmp_path / "celeba").mkdir()
    for path in notice.splitlines()[-1].split():
        (tmp_path / path).touch()
    kept, notice = runnable(runs)
    assert "celeba" in {run.study for run in kept}
    assert not notice
