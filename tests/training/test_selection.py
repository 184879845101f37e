from dataclasses import replace

import numpy as np
import torch

from figureground.data.store import Store
from figureground.model.classifier import Classifier
from figureground.support import files
from figureground.training.folds import Folds
from figureground.training.jobs import snapshot_folder
from figureground.training.loading import load_data
from figureground.training.selection import cross_fitted, select, validation, worst_group

CPU = torch.device("cpu")
OBJECT, CONTEXT = 0, 1
LABELS = np.arange(200) % 2
CONTEXTS = np.where(np.arange(200) < 20, 1 - LABELS, LABELS)
#: Two pixels: the first shows the class, and the second the context.
TRAIN = Store(255 * np.c_[LABELS, CONTEXTS].astype("u1").reshape(-1, 1, 1, 2), LABELS, ("a", "b"))
FOLDS = Folds.draw(np.eye(2, dtype="f4")[CONTEXTS], LABELS, range(200), seed=0)


def run(folder, pixels):
    """A finished training whose snapshots each read one of the pixels."""
    for step, pixel in enumerate(pixels):
        model = Classifier("mlp", (1, 1, 2), TRAIN.classes).requires_grad_(False)
        for weight in model.parameters():
            weight.zero_()
        first, second, third, last = model.network[1::2]
        first.weight[0, pixel] = second.weight[0, 0] = third.weight[0, 0] = last.weight[1, 0] = 1
        last.bias[0] = 0.5
        model.save(snapshot_folder(folder, step))
    results = {"snapshots": [{"step": step} for step in range(len(pixels))]}
    files.write_document(folder / "record.json", "record", {"results": results})
    return folder


def test_the_worst_group_is_one_class_in_one_context(tmp_path):
    replace(TRAIN, contexts=CONTEXTS).save(tmp_path)
    inputs = {"validation": tmp_path, "train": run(tmp_path / "train", [OBJECT, CONTEXT])}
    for judge, scores in ((validation, [100, 90]), (worst_group, [100, 0])):
        (choice,) = select({"train": inputs["train"]}, "worst-group", judge(inputs, CPU))
        assert [row["validation_accuracy"] for row in choice.snapshots] == scores
        assert choice.index == 0


def test_rare_contexts_pick_the_trial_and_checkpoint_that_read_the_object(tmp_path):
    TRAIN.save(tmp_path)
    FOLDS.save(tmp_path)
    inputs = {"data": tmp_path, "probe": tmp_path}
    for name, pixels in {"train": [CONTEXT] * 3, "trial1": [CONTEXT, OBJECT, CONTEXT]}.items():
        # The full training has seen the held-out images, so its own answers must not count.
        inputs[name] = run(tmp_path / name, [OBJECT] * 3)
        inputs |= {f"{name}-fold{n}": run(tmp_path / f"{name}{n}", pixels) for n in (0, 1)}
    choices = select(
        {k: inputs[k] for k in ("train", "trial1")}, "rare-contexts", cross_fitted(inputs, CPU)
    )
    found = [(each.trial, each.index, each.validation_accuracy) for each in choices]
    assert found == [("trial1", 1, 100), ("train", 2, 50)]


def test_a_fold_trains_without_what_it_is_scored_on(tmp_path):
    FOLDS.save(tmp_path)
    np.save(tmp_path / "odds.npy", np.arange(200))
    data = load_data(TRAIN, {"probe": tmp_path}, {"fold": 1}, CPU)
    assert sorted([*data.odds.tolist(), *FOLDS.held(1)]) == list(range(200))
    assert torch.equal(data.labels, data.odds % 2)
