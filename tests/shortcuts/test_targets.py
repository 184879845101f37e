"""Which cues debias removes, and how it measures groups."""

from pathlib import Path

import numpy as np
import pytest
import torch

from figureground.data.layouts.entries import Entry
from figureground.errors import FiguregroundError
from figureground.model.encoders._base import open_encoder
from figureground.model.frozen import FeatureExtractor
from figureground.shortcuts import marks, targets
from figureground.shortcuts.cues import UNKNOWN, Cue, Evidence, Reading
from figureground.shortcuts.findings import Findings
from figureground.shortcuts.groups import Groups

COUNT = 600
LABELS = np.arange(COUNT) % 2
#: The cue goes with the label, but for the first 40 images.
SIDES = np.where(np.arange(COUNT) < 40, 1 - LABELS, LABELS)


def cue(name, verdict="yes", sides=SIDES, usual=(0, 1)):
    reading = Reading(np.eye(2, dtype="f4")[sides], sides)
    evidence = Evidence(0.95, 0.9, 1, 0.5, verdict)
    return Cue("test", name, f"the {name}", evidence, reading, sides=("no", "yes"), usual=usual)


def chosen(cues, ignore=(), truth=LABELS, contexts=None, background="no", matches=None):
    """The targets by name. The images really show the classes `truth`."""
    features = np.random.default_rng(0).normal(size=(COUNT, 20))
    features[:, 0] += 3 * truth
    features[:, 1] += 10 * SIDES
    context = cue("background", background, usual=None)
    listed = [each for each in (*cues, context) if each.verdict != "no"]
    ids = {f"cue-{number}": each for number, each in enumerate(listed, 1)}
    names = np.arange(COUNT).astype(str)
    found = Findings([*cues, context], ids, context, names, LABELS, "ab", np.arange(COUNT))
    entries = [
        Entry(name, Path(name), "", metadata={"context": known} if known else {})
        for name, known in zip(names, contexts or [""] * COUNT, strict=True)
    ]
    chooser = targets.Chooser(found, features, entries, 0)
    return {each.name: each for each in chooser.targets(ignore, matches or {}, range(500))}


def test_a_doubtful_cue_is_removed_only_when_it_is_named():
    cues = [cue("mark"), cue("grain", "inconclusive"), cue("column:site", "no")]
    assert list(chosen(cues)) == ["cue-1"]
    assert set(chosen(cues, ["cue-2", "site"])) == {"cue-1", "cue-2", "site"}
    assert chosen(cues, ["film grain"], matches={"film grain": "cue-2"})["cue-2"].is_asked
    with pytest.raises(FiguregroundError, match=r"'cue-9' is no cue .* cue-1 \(the mark\)"):
        chosen(cues, ["cue-9"])


def test_a_background_alone_is_left_to_the_method():
    assert not chosen([], background="yes")
    assert list(chosen([cue("mark")], background="yes")) == ["cue-1", "cue-2"]


def test_a_recorded_value_whose_exceptions_are_wrong_labels_is_not_removed():
    size = cue("size", usual=None)
    assert list(chosen([size])) == ["cue-1"]
    assert not chosen([size], truth=SIDES)


def test_a_few_context_labels_are_completed_from_the_images():
    contexts = [("dry", "wet")[side] if row % 7 < 2 else "" for row, side in enumerate(SIDES)]
    (target,) = chosen([], contexts=contexts).values()
    assert (target.sides[:, 0] == SIDES).mean() > 0.99


def test_groups_count_items_and_leave_out_what_is_unknown():
    labels, sides = np.repeat([0, 0, 1, 1], 10), np.tile(np.repeat([0, 1], 10), 2)
    correct, items = np.arange(40) >= 7, np.arange(40)
    items[:7], sides[30:] = 0, UNKNOWN  # the seven errors show one item
    groups = Groups(labels, sides[:, None], items)
    found = groups.accuracy(correct)
    assert (found.worst[0], found.smallest, found.unmeasured) == (0.75, 4, 1)
    assert found.mean[0] == pytest.approx(2.75 / 3) and found.worst[1] < 0.5
    assert groups.gain(correct, np.ones(40, bool))[0] == pytest.approx(-0.25 / 3)


def test_a_mark_is_found_by_its_patches():
    clean = np.random.default_rng(0).normal(size=(2, 32, 64, 16))
    marked = clean[0].copy()
    marked[:, 9:15] = 5 * np.eye(16)[0]
    mark = marks.Mark.find(clean[1], marked)
    assert not mark.is_positive and mark.masks(marked)[:, 1, 1].all()
    assert marks.Mark.find(clean[1], clean[0]) is None


def test_hiding_a_mark_measures_what_it_adds_and_not_what_the_class_does(tiny_backbone):
    extractor = FeatureExtractor(open_encoder(tiny_backbone), "pooled", None)
    has_mark = np.arange(48) % 2 == 0
    clean = np.random.default_rng(0).integers(0, 256, (48, 3, 112, 112), "u1")
    clean[has_mark, 1] = clean[has_mark, 1] * 0.9  # the class, which always goes with the mark
    photos = clean.copy()
    photos[has_mark, :, 14:42, 14:42] = np.array([255, 0, 255])[:, None, None]
    before, after = (extractor(torch.tensor(x) / 255).flatten(1).numpy() for x in (clean, photos))

    rows, shifts = marks.measure_shifts(photos, after, has_mark, np.arange(48), extractor, 0)
    true, between = (after - before)[rows].mean(0), after[has_mark].mean(0) - after[1::2].mean(0)
    assert has_mark[rows].all()
    assert np.linalg.norm(shifts.mean(0) - true) < 0.5 * np.linalg.norm(between - true)


def test_context_labels_outside_the_training_images_make_no_target():
    contexts = [("dry", "wet")[side] if row >= 500 else "" for row, side in enumerate(SIDES)]
    assert not chosen([cue("column:context", usual=None)], contexts=contexts, background="yes")


def test_several_usual_values_of_a_class_are_no_counter_examples():
    found = Findings([], {}, None, None, LABELS, "ab", np.arange(COUNT))
    hospitals = np.arange(COUNT) % 4  # two for each class

    def target():
        return targets.Target("hospital", "", True, np.eye(4, dtype=int)[hospitals])

    assert not targets.has_counter_examples(target(), found)
    hospitals[:4] = 1, 0, 3, 2
    assert np.flatnonzero(targets.exceptions(target(), found)).tolist() == [0, 1, 2, 3]
