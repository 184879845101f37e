"""What `audit` says of the user's own model, or of its answers."""

from collections.abc import Mapping, Sequence
from typing import Any

from figureground.data.onnx_models import OnnxModel
from figureground.data.parts import Part
from figureground.report.page import Gallery, Picture, percent, table
from figureground.report.table import Table
from figureground.shortcuts.own_model import Checked
from figureground.training.folds import FEWEST

MISTAKES_SHOWN = 7


def describe(checked: Checked) -> tuple[str, list[Table | Gallery]]:
    """The finding, and the sections of the page."""
    finding = _finding(checked.figures, checked.is_shortcut)
    if checked.is_guessing:
        finding = "Your model cannot be judged: its answers here are no better than guesses."
        if checked.model:
            finding += " Its input or its order of classes may not be as assumed below."
    shown = _flipped(checked.part, checked.flipped[:MISTAKES_SHOWN])
    return finding, [_table(checked.figures, checked.key, checked.model), *shown]


def _text(figure: Mapping[str, Any]) -> str:
    return percent(figure["share"], figure["low"], figure["high"]) if figure["images"] else "-"


def _finding(figures: Mapping[str, Any], is_shortcut: bool) -> str:
    facts, rare = [], figures["rare"]
    if rare["images"] >= FEWEST:
        facts.append(
            f"It gets {_text(figures['usual'])} in usual contexts, and {_text(rare)} of "
            f"{rare['images']:,} images in rare ones."
        )
    elif is_shortcut:
        facts.append(f"Only {rare['images']} of its images are in a rare context.")
    else:
        facts.append("Without a clear shortcut, no context counts as rare.")
    if flips := figures.get("flips"):
        facts.append(
            f"{_text(flips['other'])} of its answers flip in another class's surround, against "
            f"{_text(flips['own'])} in another of the same class."
        )
    verdict = {
        True: "Your model leans on the context.",
        False: "Your model does not measurably lean on the context.",
        None: "Whether your model leans on the context cannot be told.",
    }[figures["leans"]]
    return " ".join([verdict, *facts])


def _table(figures: Mapping[str, Any], key: str, model: OnnxModel | None) -> Table:
    named = {"Right in usual contexts": figures["usual"], "Right in rare contexts": figures["rare"]}
    if flips := figures.get("flips"):
        named["Answers that flip in another class's surround"] = flips["other"]
        named["Answers that flip in another surround of the same class"] = flips["own"]
    note = "On your validation and test images. "
    if key == "train":
        note = (
            "If the model was trained on these images, it knows them and looks better than it is. "
        )
    note += "Contexts are inferred, and a wrongly labelled image also looks rare."
    if model and not model.is_raw:
        note += (
            f" Images are squeezed to its input and scaled by {model.scaling}, which suits it best."
        )
    if model and not model.is_named:
        note += " The file names no classes, so they are sorted, as text or as numbers."
    rows = ((name, f"{each['images']:,}", _text(each)) for name, each in named.items())
    return table("Your model", note, ("Measure", "Images", "Share"), rows)


def _flipped(part: Part, examples: Sequence[tuple[int, Any, str, str]]) -> list[Gallery]:
    before = [
        Picture(part.store.images[r], said, part.entries[r].name) for r, _, said, _ in examples
    ]
    after = [Picture(picture, said, part.entries[r].name) for r, picture, _, said in examples]
    note = "Each under your model's answer. Check that the object has survived the swap."
    lines = [("Before", [before]), ("Swapped", [after])]
    return [Gallery("Answers that flip", note, lines, large=True)] if examples else []
