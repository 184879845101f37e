"""Chooses, calibrates and scores a debiased model, beside ordinary training."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from figureground import files
from figureground.analysis.calibration import calibrate, rehearse
from figureground.analysis.probed import Probed
from figureground.analysis.scoring import score
from figureground.data.own.spreadsheets import table_text
from figureground.data.store import Store
from figureground.journeys import comparison, shortcuts, swapping
from figureground.journeys.parts import Part
from figureground.model import Classifier
from figureground.plan.own.outputs import DELIVERED
from figureground.report.own_page import Page
from figureground.report.scores import mistakes, rejection_table, score_tables
from figureground.stage import Stage, read_record
from figureground.training.folds import Folds
from figureground.training.jobs import snapshot_folders

TO_LABEL = 100


def best_snapshot(run: Path, validation: Store, folds: Folds, device: torch.device) -> Classifier:
    """By the rare contexts among the validation images, or without any by the worst class."""
    models = [Classifier.load(folder, device) for folder in snapshot_folders(run)]
    known = validation.only(models[0].classes)
    answers = [model.predict(known.images).argmax(1) == known.labels for model in models]
    if folds.rare.any() and len(known) == len(validation):
        return models[folds.latest_best([each[folds.rows] for each in answers])]
    classes = [known.labels == label for label in np.unique(known.labels)]
    worst = [min((each[rows].mean() for rows in classes), default=0) for each in answers]
    return models[max(range(len(models)), key=lambda index: (worst[index], index))]


def assess(stage: Stage, device: torch.device) -> None:
    parts, probed = Part.all(stage), Probed.of(stage)
    train, validation, test = parts["train"], parts["validation"].store, parts["test"]
    methods, seeds = stage.settings["methods"], stage.settings["seeds"]
    head = probed.head(train.store)
    found = None if probed.best["verdict"] == "no" else head(validation.images)
    folds = Folds.draw(found, validation.labels, range(len(validation)), seed=0)
    models = {
        m: [best_snapshot(stage.inputs[f"{m} {s}"], validation, folds, device) for s in seeds]
        for m in methods
    }
    model = models[methods[0]][0]
    model.crop = tuple(train.settings["crop"])
    calibrate(model, validation, reject="rehearsal" in stage.inputs)
    answers = {
        name: [each.predict(test.store.images) for each in some] for name, some in models.items()
    }

    odds = head(test.store.images)
    split = comparison.rare_images(train, test, odds, probed.best)
    compared = comparison.compare(answers, test, split)
    contexts = [entry.context for entry in test.entries]
    scores = score(model, answers[methods[0]][0], test.store.labels, contexts)
    warnings = read_record(stage.inputs["preview"])["results"]["warnings"]
    audition = stage.inputs.get("audition")
    chosen = read_record(audition)["results"]["chosen"] if audition else None
    if probed.best["verdict"] == "yes" and not (chosen and chosen["operators"]):
        warnings += shortcuts.scarcity(shortcuts.counter_examples(probed.odds, train.store))

    page = Page("A classifier trained past its shortcut", compared.finding, warnings)
    page.sections += compared.tables
    page.sections += swapping.sections(audition) if audition else []
    described = f"test images, for the delivered model: {methods[0]} with seed {seeds[0]}"
    page.sections += score_tables(scores, described)
    result: dict[str, Any] = {
        "finding": compared.finding,
        "warnings": warnings,
        "gain": compared.gain,
        "chosen": chosen,
    }
    result |= {"method": methods[0], "comparison": compared.figures, "scores": scores}
    if model.threshold is not None:
        second = best_snapshot(stage.inputs["rehearsal"], validation, folds, device)
        result["false_accepts"] = rehearsal = rehearse(second, validation, test.store)
        page.sections.append(rejection_table(model.threshold, rehearsal, "the validation images"))
    page.sections += mistakes(test.store, answers[methods[0]][0], [e.name for e in test.entries])

    folder = stage.folder / DELIVERED
    model.save(folder)
    page.save(folder / "report.html")
    files.write_document(folder / "report.json", "report", result)
    rows = ((e.name, e.label, name) for name, part in parts.items() for e in part.entries)
    files.write_text(folder / "splits.csv", table_text(("path", "label", "split"), rows))
    if not any(contexts):
        rows = (
            (test.entries[r].name, test.entries[r].label, "") for r in _to_label(odds, test.store)
        )
        files.write_text(folder / "to-label.csv", table_text(("path", "label", "context"), rows))


def _to_label(odds: NDArray[np.float32], test: Store) -> list[int]:
    """From every class in turn, its rarest context and a random one, so small groups get images."""
    rng, queues = np.random.default_rng(0), []
    for label in np.unique(test.labels):
        rows = np.flatnonzero(test.labels == label)
        queues.append(
            np.stack([rows[np.argsort(odds[rows, label])], rng.permutation(rows)], 1).ravel()
        )
    turns = (int(q[n]) for n in range(2 * TO_LABEL) for q in queues if n < len(q))
    return sorted(list(dict.fromkeys(turns))[:TO_LABEL])
