"""Reads the answers of a user's own model from a table of `path,prediction`."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from figureground.data.layouts import columns
from figureground.data.layouts.entries import Entry
from figureground.data.layouts.manifests import matched_rows
from figureground.data.layouts.names import NONE_OF_THESE, listing
from figureground.errors import FiguregroundError

#: Headings of answers, as `y_pred` or `model_prediction`, and of the numbers beside them.
_ANSWER = re.compile(r"predict|(?:^|_|y)(?:preds?|hat|answers?|guess|output)(?:_|$|\d|label|class)")
_NUMBER = re.compile(r"conf|prob|score|logit|time|correct")
_TRUTH = re.compile(r"true|truth|actual|target|expected|(?:^|_)gt(?:_|$)")


def read_predictions(entries: Sequence[Entry], path: Path) -> dict[str, str]:
    """Each listed image's name -> the model's answer."""
    rows = list(matched_rows(entries, path))
    if not rows:
        raise FiguregroundError(f"{path} lists no image. Add rows of path,prediction.")
    classes = {entry.label for entry in entries}
    allowed = {*classes, NONE_OF_THESE}
    table = {key: [row[key] for _, row, _ in rows] for key in rows[0][1]}
    column = _answer_column(table, [found[0].label for found, *_ in rows], allowed, path)
    answers: dict[str, str] = {}
    for found, row, where in rows:
        if row[column] not in allowed:
            raise FiguregroundError(
                f"{where}: '{row[column]}' is none of the classes, {listing(sorted(classes))}. "
                "Write each answer as its class is named."
            )
        if answers.setdefault(found[0].name, row[column]) != row[column]:
            raise FiguregroundError(f"{where}: {found[0].name} has a second answer. Keep one.")
    return answers


def _answer_column(
    table: Mapping[str, Sequence[str]], truth: Sequence[str], allowed: Collection[str], path: Path
) -> str:
    """The column whose heading says so, or else `label` if that cannot be the true class."""
    if "prediction" in table:
        return "prediction"
    of_classes = [key for key, cells in table.items() if all(cell in allowed for cell in cells)]
    named = [key for key in table if _ANSWER.search(key) and not _NUMBER.search(key)]
    named = [key for key in named if key in of_classes] or named
    if len(named) == 1:
        return named[0]
    fix = "Call the column of the model's answers 'prediction'."
    if named:
        raise FiguregroundError(f"{path} may have its answers in {listing(named)}. {fix}")
    label = next((key for key in ("label", columns.DOUBTFUL) if key in table), None)
    if label is None:
        raise FiguregroundError(f"{path} has no column 'prediction'. {fix}")
    rivals = [
        key
        for key in of_classes
        if key not in (label, *columns.HEADINGS) and not (_TRUTH.search(key) or _NUMBER.search(key))
    ]
    if rivals:
        raise FiguregroundError(
            f"{path} may have its answers in {listing(['label', *rivals])}. {fix}"
        )
    # An image that could not be read has no class here.
    is_truth = all(cell == true or not true for cell, true in zip(table[label], truth, strict=True))
    is_from_predict = table.keys() == {"label", "confidence"}
    if is_truth and not is_from_predict and not any(map(_TRUTH.search, table)):
        raise FiguregroundError(
            f"{path} has no column 'prediction', and 'label' is each image's true class. {fix}"
        )
    return label
