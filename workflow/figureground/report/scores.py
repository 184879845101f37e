"""A model's scores on labelled images, as tables."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from figureground.data.layouts.names import the
from figureground.data.store import Store
from figureground.evaluation.calibration import KEPT
from figureground.report.page import Gallery, Picture, percent, table
from figureground.report.table import Table

GROUPS, MISTAKES = 20, 24  # the most that are shown


def score_tables(scores: dict[str, Any], images: str) -> list[Table]:
    """`images` says what was scored."""
    rows = [
        ("Accuracy", percent(scores["accuracy"], *scores["interval"])),
        ("Balanced accuracy: the mean recall of the classes", percent(scores["balanced_accuracy"])),
        ("Mean gap between confidence and accuracy", percent(scores["calibration_error"])),
    ]
    if "threshold" in scores:
        rows.append(
            (f"Accepted, at a confidence of {scores['threshold']:g}", percent(scores["accepted"]))
        )
        if scores["accepted"]:
            rows.append(("Accuracy on those", percent(scores["accepted_accuracy"])))
    if unknown := scores.get("false_accepts"):
        rate = percent(unknown["rate"], unknown["low"], unknown["high"])
        rows.append((f"Accepted of {unknown['images']:,} images of other classes", rate))
    tables = [table("Scores", f"On {scores['images']:,} {images}.", ("Measure", "Value"), rows)]
    if groups := scores.get("groups"):
        cells = [
            (g["label"], g["context"], g["images"], percent(g["accuracy"], g["low"], g["high"]))
            for g in groups[:GROUPS]
        ]
        note = f"Each class in each labelled context, worst first: {len(cells)} of {len(groups)}."
        tables.append(
            table("Worst groups", note, ("Class", "Context", "Images", "Accuracy"), cells)
        )
    if scores["confusions"]:
        recalls = [(name, percent(scores["recall"][name])) for name in scores["worst_classes"]]
        note = "Recall is the share of a class's images that get its name."
        tables.append(table("Worst classes", note, ("Class", "Recall"), recalls))
        confusions = [row.values() for row in scores["confusions"]]
        columns = ("Class", "Taken for", "Images")
        tables.append(table("Confusions", "The commonest mistakes.", columns, confusions))
    return tables


def mistakes(store: Store, probabilities: NDArray[np.float32], names: list[str]) -> list[Gallery]:
    answers, confidence = probabilities.argmax(1), probabilities.max(1)
    wrong = [row for row in np.argsort(-confidence) if answers[row] != store.labels[row]]
    pictures = [
        Picture(
            store.images[row],
            f"{store.classes[store.labels[row]]} → {store.classes[answers[row]]}",
            names[row] if names else "",
        )
        for row in wrong[:MISTAKES]
    ]
    note = "The most confident first, each as its class → the answer."
    return [Gallery("Mistakes", note, [("", [pictures])])] if pictures else []


def rejection_table(threshold: float, measured: dict[str, Any] | None, images: str) -> Table:
    note = (
        f"The model answers 'none of these' below the confidence that {KEPT:.0%} of its right "
        f"answers on {images} reach."
    )
    rows = [("Threshold", f"{threshold:g}")]
    if measured:
        note += (
            f" A second model was trained without {the('class', measured['classes'])}, given its "
            f"threshold by the same rule, and shown {measured['images']:,} images of those."
        )
        rows.append(("False accepts", percent(*(measured[k] for k in ("rate", "low", "high")))))
    else:
        note += " False accepts were not measured: the held-out classes had no images to score."
    return table("None of these", note, ("Measure", "Value"), rows)
