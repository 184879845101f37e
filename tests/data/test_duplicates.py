"""Near copies are found and kept together, and images that are only alike are not."""

import io

import numpy as np
import pytest
from PIL import Image, ImageEnhance
from scipy.ndimage import gaussian_filter
from skimage import data

from figureground.data.duplicates import near_copies, signature
from figureground.data.layouts import photos, splits
from figureground.data.layouts.entries import Entry


def saved(image, quality=85):
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return Image.open(buffer)


CHANGES = {
    "halved": lambda image: saved(image.resize((64, 64))),
    "saved again": lambda image: saved(image, 50),
    "brightened": lambda image: saved(ImageEnhance.Brightness(image).enhance(1.15)),
    "cropped": lambda image: saved(image.crop((5, 3, 122, 124))),
}


@pytest.fixture(scope="module")
def tiles():
    """Twelve different photos of 128 pixels, cut from three."""
    wholes = (Image.fromarray(read()) for read in (data.astronaut, data.chelsea, data.coffee))
    corners = [(x, y, x + 128, y + 128) for x in (0, 128) for y in (0, 128)]
    return [whole.resize((256, 256)).crop(box) for whole in wholes for box in corners]


def found_among(images):
    return near_copies([signature(np.asarray(each).transpose(2, 0, 1)) for each in images])


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_photo_is_a_near_copy(tiles, change):
    assert found_among([*tiles, *map(CHANGES[change], tiles)]) == [[n, n + 12] for n in range(12)]


def test_many_copies_do_not_hide_other_copies(tiles):
    both = (tiles[0], tiles[0].crop((6, 6, 122, 122)))
    copies = [saved(image, quality) for image in both for quality in range(80, 92)]
    assert found_among([*copies, *tiles[1:]]) == [list(range(24))]


def test_different_digits_are_no_copies(digits):
    ones = digits.images[np.isin(digits.labels, (1, 7))]
    assert near_copies([signature(image.repeat(3 // len(image), 0)) for image in ones]) == []


def test_a_shared_outline_is_no_copy():
    """As of X-rays: one anatomy, with faint detail of its own in each."""
    rng = np.random.default_rng(0)

    def cloud(blur, strength):
        noise = gaussian_filter(rng.normal(size=(128, 128)), blur)
        return strength * noise / noise.std()

    anatomy = 128 + cloud(12, 40)
    films = [np.clip(anatomy + cloud(3, 5), 0, 255).astype("u1") for _ in range(40)]
    films = [Image.fromarray(film).convert("RGB") for film in films]
    assert found_among([*films, saved(films[7].resize((96, 96)))]) == [[7, 40]]


def test_products_of_one_shape_on_white_are_no_copies(tiles):
    def packshot(face):
        shot = Image.new("RGB", (192, 192), "white")
        shot.paste(face, (32, 32))
        return shot

    plain = [Image.new("RGB", (128, 128), c) for c in ("black", "dimgrey", "darkred", "navy")]
    shots = [packshot(face) for face in (*plain, *tiles)]
    assert found_among([*shots, saved(shots[4].crop((4, 4, 188, 188)))]) == [[4, 16]]


def test_another_object_on_the_same_background_is_no_copy(tiles):
    scenes = [tiles[0].copy() for _ in range(4)]
    for scene, thing in zip(scenes, tiles[4::2], strict=True):
        scene.paste(thing.resize((32, 32)), (48, 48))
    assert found_among(scenes) == []


def test_blank_and_unreadable_images_match_nothing():
    assert near_copies([signature(np.zeros((3, 9, 9), "u1"))] * 2 + ["", ""]) == []


def test_near_copies_stay_on_one_side_of_the_split_and_in_one_group(tiles, tmp_path):
    for number, tile in enumerate(tiles):
        (folder := tmp_path / "abc"[number % 3]).mkdir(exist_ok=True)
        for name, change in CHANGES.items():
            change(tile).save(folder / f"{number}-{name}.png")
    entries = photos.scan(tmp_path, tmp_path)
    assert splits.groups(entries) == [row - row % 4 for row in range(48)]
    parts = splits.split(entries).values()
    shown = [{entry.name.partition("-")[0] for entry in part} for part in parts]
    assert list(map(len, shown)) == [6, 3, 3]


def test_a_class_of_look_alikes_can_still_be_split(tiles, tmp_path):
    """As of a fixed camera, which shows the same scene in every photo."""
    entries = [Entry(str(n), tmp_path / f"{n}.jpg", "sound") for n in range(30)]
    for quality, entry in enumerate(entries, 65):
        tiles[0].save(entry.file, quality=quality)
    assert list(map(len, splits.split(entries).values())) == [21, 3, 6]
