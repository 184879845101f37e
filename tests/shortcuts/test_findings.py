"""Cues of every kind, from made-up tokens and files to the sentences of the page."""

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import IFD, Base

from figureground.data import tokens
from figureground.data.images.properties import read_properties
from figureground.data.layouts.entries import Entry
from figureground.data.store import Store
from figureground.report import audit
from figureground.report.findings import Shown
from figureground.shortcuts import confirmation, findings, naming, search, splits
from figureground.shortcuts.cues import UNKNOWN, Cue, Evidence, Images, Reading
from figureground.shortcuts.detectors._base import Search
from figureground.shortcuts.forests import Forest
from figureground.specs import backbones
from figureground.studies.cues import NAMER

COUNT, CLASSES = 400, ("melanoma", "nevus", "keratosis")
ROWS = np.arange(COUNT)


@pytest.fixture(autouse=True)
def few_trees(monkeypatch):
    monkeypatch.setattr("figureground.shortcuts.forests.TREES", 10)


def blank(labels):
    return Store(np.zeros((len(labels), 3, 4, 4), "u1"), labels, CLASSES[: labels.max() + 1])


def encoded(folder, labels, shown, marked, clarity=0.25, seed=0):
    """All patches show the class `shown` a little. A mark fills the second row of patches."""
    rng = np.random.default_rng(seed)
    patches = rng.normal(size=(len(labels), 17, 24)) + 0.3 * rng.normal(size=(len(labels), 1, 24))
    patches[:, :, :3] += 4 * clarity * np.eye(3)[shown][:, None]
    patches[marked, 5:9, 3] += 30
    keys = [f"{seed}-{row}" for row in range(len(labels))]
    places = tokens.write_chunk(folder, "test", keys, {"tokens": patches.astype("f2")})
    tokens.write_shard(folder, dict(enumerate(places.values())), {})
    return Images(blank(labels), tokens=tokens.Tokens([folder], {}))


def run(detector, images, folder):
    """What the page is given, and the search."""
    labels, classes = images.store.labels, images.store.classes
    sought = Search(images, range(len(labels)), Forest(len(classes), 999, 0))
    tried = search.find([detector], sought, folder)
    guess = Reading(sought.forest.guess(len(labels)))
    context = Cue("edge", "edge", "the edge", Evidence(0.5, 0.4, 0.6, 0.5, "no"), guess)
    cues = {f"cue-{n}": cue for n, cue in enumerate(findings.listed(context, tried), 1)}
    names = np.arange(len(labels)).astype(str)
    found = findings.Findings([context, *tried], cues, context, names, labels, classes, labels)
    return found, sought


@pytest.mark.parametrize(("classes", "rest"), [(2, "'nevus'"), (3, "the other classes")])
def test_a_mark_is_found_placed_and_put_into_words(tmp_path, classes, rest):
    labels, is_exception = (
        np.arange(200 * classes) % classes,
        np.arange(200 * classes) < 10 * classes,
    )
    marked = (labels == 0) ^ is_exception
    found, sought = run("easiest", encoded(tmp_path, labels, labels, marked), tmp_path)
    shown = Shown.all(found, {"cue-1": {"side": 1, "names": ["coloured dots"]}})
    expected = f"Yes. 95% of 'melanoma' has coloured dots, and 5% of {rest}."
    assert audit.finding(found, shown) == expected
    assert audit.question(shown[0], "next") is None
    assert set(map(int, shown[0].figures()["counter_examples"])) == set(range(10 * classes))
    assert set(np.argsort(-found.rarity())[: 10 * classes]) == set(range(10 * classes))

    new = encoded(tmp_path / "new", labels, labels, marked[::-1], seed=1)
    reading = search.reader(shown[0].cue, sought)(new)
    assert (reading.sides == marked[::-1]).all()
    maps = reading.maps[marked[::-1]]
    assert maps[:, 1].mean() > 200 > 50 > maps[:, [0, 2, 3]].mean()


def test_wrong_labels_get_a_question_and_no_yes(tmp_path):
    shown = ROWS % 2
    labels = np.where(ROWS < 20, 1 - shown, shown)
    found, _ = run("easiest", encoded(tmp_path, labels, shown, ROWS < 0, clarity=1), tmp_path)
    (first,) = Shown.all(found, {})
    assert audit.finding(found, [first]).startswith("Inconclusive. 95% of")
    asked = audit.question(first, "next")
    assert asked["text"] == "Are the labels of the 20 exceptions to cue-1 right?"
    assert [each["command"] for each in asked["answers"]] == ["next --ignore cue-1", "next"]


def test_without_a_counter_example_the_user_is_asked_whether_it_is_the_class(tmp_path):
    labels = ROWS % 2
    found, _ = run("easiest", encoded(tmp_path, labels, labels, labels == 0), tmp_path)
    first = Shown.all(found, {})[0]
    assert (found.verdict, first.cue.question) == ("inconclusive", "class")
    assert first.sentence == "100% of 'melanoma' has a particular small detail, and 0% of 'nevus'."
    assert first.cue.reading.maps is not None


def test_images_that_the_search_misreads_are_no_exceptions(monkeypatch):
    """A faint cue lies along a direction in which the images vary in other ways too."""
    rng, labels = np.random.default_rng(0), ROWS % 2
    features = rng.normal(size=(COUNT, 8)) * [0.05, 0.05, *[4] * 6]
    features[:, :2] += (
        rng.normal(size=(COUNT, 1)) + np.where(ROWS < 12, 6 - 12 * labels, 0)[:, None]
    )
    features[:, 0] += 4 * labels

    def exceptions():
        (split,) = splits.find_splits({"early": features.astype("f4")}, labels, ROWS)
        return split.exceptions(labels).sum()

    assert exceptions() == 0
    monkeypatch.setattr(splits, "SHARP", 1)
    assert exceptions() >= 3


def test_beside_a_cue_the_class_itself_is_not_confirmed_as_another(monkeypatch):
    """In one image in ten the object looks like the other class, whatever its mark."""
    rng, labels = np.random.default_rng(0), ROWS % 2
    looks, marked = (labels == 1) ^ (rng.random(COUNT) < 0.1), (labels == 1) ^ (ROWS < 20)
    views = {name: rng.normal(size=(COUNT, 12)).astype("f4") for name in ("pooled", "peaks")}
    views["pooled"][:, 0] += 5.5 * looks
    views["peaks"][:, 0] += 12 * marked
    found = splits.find_splits(views, labels, ROWS)
    assert [split.view for split in found] == ["peaks", "pooled"]

    def answers():
        return [each.answer for each in confirmation.judge_all(found, views, labels, ROWS)]

    assert answers() == ["yes", "inconclusive"]
    monkeypatch.setattr(confirmation, "FAINT", 0)
    assert answers() == ["yes", "yes"]


def test_a_mark_that_is_as_common_in_every_class_is_not_listed(tmp_path):
    labels = ROWS % 2
    found, _ = run("easiest", encoded(tmp_path, labels, labels, ROWS % 4 < 2, 0.1), tmp_path)
    assert (found.verdict, found.cues) == ("no", {})


def with_column(values):
    labels = np.arange(len(values)) % 2
    entries = [Entry("", None, "", metadata={"site": v} if v else {}) for v in values]
    return Images(blank(labels), entries)


@pytest.mark.parametrize(
    ("value", "sentence"),
    [
        (lambda row, side: "ab"[side], "95% of 'nevus' has the site 'b', and 5% of 'melanoma'."),
        (
            lambda row, side: str(1000 * side + row // 2 % 10),
            "95% of 'nevus' has the site 1000 to 1009, and 5% of 'melanoma'.",
        ),
        (
            lambda row, side: f"{row // 2 % 10}-{side}x",
            "95% of 'nevus' has the site like those of 'nevus', and 5% of 'melanoma'.",
        ),
    ],
    ids=["values", "ranges", "many values"],
)
def test_a_column_has_sides_in_known_and_in_new_images(tmp_path, value, sentence):
    sides = (ROWS % 2) ^ (ROWS < 20)
    found, sought = run("columns", with_column(list(map(value, ROWS, sides))), tmp_path)
    (first,) = Shown.all(found, {})
    assert (first.sentence, first.cue.verdict) == (sentence, "yes")
    assert set(found.counter_examples(first.cue)) == set(range(20))
    new = with_column([value(0, 1), value(0, 0), ""])
    assert search.reader(first.cue, sought)(new).sides.tolist() == [1, 0, UNKNOWN]


def test_the_header_of_a_file_is_read_as_it_is_shown(tmp_path):
    exif = Image.Exif()
    exif.update({Base.Make: "Acme", Base.Model: "One\0", Base.Orientation: 6})
    exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = "2024:02:29 10:00:00"
    Image.new("RGB", (40, 20)).save(tmp_path / "a.jpg", quality=63, exif=exif)
    expected = {"format": "JPEG", "size": "40", "aspect": "0.50", "quality": "63"}
    expected |= {"camera": "Acme One", "date": "2024-02-29"}
    assert read_properties(tmp_path / "a.jpg") == expected


def test_the_quality_of_the_files_is_a_shortcut_and_their_random_size_is_not(tmp_path):
    labels, rng, entries = np.arange(120) % 2, np.random.default_rng(0), []
    for row, label in enumerate(labels):
        quality = (60, 90)[label ^ (row < 6)]
        Image.new("L", (rng.integers(8, 40), 8)).save(tmp_path / f"{row}.jpg", quality=quality)
        entries.append(Entry(str(row), tmp_path / f"{row}.jpg", ""))
    found, _ = run("files", Images(blank(labels), entries), tmp_path)
    assert [cue.name for cue in found.tried[1:]] == ["file:size", "file:aspect", "file:quality"]
    assert audit.finding(found, Shown.all(found, {})) == (
        "Yes. 95% of 'nevus' has the JPEG quality 90, and 5% of 'melanoma'."
    )


@pytest.mark.parametrize(("effect", "names"), [(0.5, ["7"]), (0, [])])
def test_a_name_is_of_the_cue_and_not_of_the_class(effect, names):
    labels, rng = ROWS % 2, np.random.default_rng(0)
    has_it = (labels == 1) ^ (ROWS < 40)
    images = 0.05 * rng.normal(size=(COUNT, 40))
    images[:, 3] += labels
    images[:, 7] += effect * has_it
    rows, phrases = naming.choose_sample(has_it, labels, ROWS), list(map(str, range(40)))
    named = naming.name_cue(images[rows], np.eye(40), phrases, has_it[rows], labels[rows])
    assert named.positive == names


def test_the_phrases_come_embedded_for_the_default_namer_alone():
    embedded = naming.embedded(backbones.locate(NAMER).identity)
    assert embedded is not None, "run tools/embed_phrases.py"
    assert np.linalg.norm(embedded, axis=1) == pytest.approx([1] * len(naming.phrases()), abs=0.01)
    assert naming.embedded({"repository": "google/siglip2-large-patch16-256"}) is None
