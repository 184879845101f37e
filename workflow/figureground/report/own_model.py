"""What `audit` says of the user's own model, or of its answers."""

from collections.abc import Mapping, Sequence
from typing import Any

from figureground.data.onnx_models import OnnxModel
from figureground.data.parts import Part
from figureground.report.page import Gallery, Picture, percent, table
from figureground.report.table import Table
from figureground.shortcuts.own_model import WRONG_LABELS, Checked
from figureground.training.folds import FEWEST

FLIPS_SHOWN = 7


def describe(checked: Checked, subjects: Mapping[str, str]) -> tuple[str, list[Table | Gallery]]:
    """The finding, and the sections of the page. `subjects` says what each cue is, by its id."""
    finding = _finding(checked.figures, subjects)
    if checked.is_guessing:
        finding = "Your model cannot be judged: its answers here are no better than guesses."
        if checked.model:
            finding += " Its input or its order of classes may not be as assumed below."
    return finding, [_table(checked), *_flipped(checked.part, checked.flipped[:FLIPS_SHOWN])]


def _text(figure: Mapping[str, Any]) -> str:
    return percent(figure["share"], figure["low"], figure["high"]) if figure["images"] else "-"


def _finding(figures: Mapping[str, Any], subjects: Mapping[str, str]) -> str:
    """It speaks of the first cue that the model leans on, or else of the first that is in doubt."""
    tests = sorted(figures["cues"], key=lambda test: (True, None, False).index(test["leans"]))
    leaned_on = [subjects[test["id"]] for test in tests if test["leans"]]
    sentences = [
        {
            True: f"Your model leans on {' and '.join(leaned_on[:3]) or 'the context'}.",
            False: "Your model does not measurably lean on any cue.",
            None: "Whether your model leans on a cue cannot be told.",
        }[figures["leans"]]
    ]
    sentences.append(_on_exceptions(tests[0]) if tests else "No cue has exceptions to test it on.")
    if flips := figures.get("flips"):
        sentences.append(
            f"{_text(flips['other'])} of its answers flip in another class's surround, against "
            f"{_text(flips['own'])} in another of the same class."
        )
    return " ".join(sentences)


def _on_exceptions(test: Mapping[str, Any]) -> str:
    rare = test["rare"]
    if rare["images"] < FEWEST:
        return f"Only {rare['images']} of its images are exceptions to {test['id']}."
    text = (
        f"It gets {_text(rare)} of the {rare['images']:,} exceptions to {test['id']}, and "
        f"{_text(test['usual'])} of the other images."
    )
    if test["leans"] is None and test["errs_more"]:
        text += " So it leans, if their labels are right and that cue is not the class."
    return text


def _table(checked: Checked) -> Table:
    figures, model = checked.figures, checked.model
    named = {"Right on usual images": figures["usual"], "Right on exceptions": figures["rare"]}
    for test in figures["cues"]:
        for name, each in test["classes"].items():
            if each["rare"]["images"]:
                named[f"{test['id']}, '{name}': right on usual images"] = each["usual"]
                named[f"{test['id']}, '{name}': right on exceptions"] = each["rare"]
    if flips := figures.get("flips"):
        named["Answers that flip in another class's surround"] = flips["other"]
        named["Answers that flip in another surround of the same class"] = flips["own"]
    notes = ["On your validation and test images."]
    if checked.key == "train":
        notes = ["If the model was trained on these images, it looks better here than it is."]
    notes.append(
        "A wrongly labelled image also looks like an exception, so the test allows for "
        f"{WRONG_LABELS:.0%} of wrong labels."
    )
    if isinstance(model, OnnxModel) and not model.is_raw:
        notes.append(
            f"Images are squeezed to its input and scaled by {model.scaling}, which suits it best."
        )
    if model and not model.is_named:
        notes.append("The model names no classes, so they are sorted, as text or as numbers.")
    rows = ((name, f"{each['images']:,}", _text(each)) for name, each in named.items())
    return table("Your model", " ".join(notes), ("Measure", "Images", "Share"), rows)


def _flipped(part: Part, examples: Sequence[tuple[int, Any, str, str]]) -> list[Gallery]:
    before = [
        Picture(part.store.images[r], said, part.entries[r].name) for r, _, said, _ in examples
    ]
    after = [Picture(picture, said, part.entries[r].name) for r, picture, _, said in examples]
    note = "Each under your model's answer. Check that the object has survived the swap."
    lines = [("Before", [before]), ("Swapped", [after])]
    return [Gallery("Answers that flip", note, lines, large=True)] if examples else []
