"""The verdict of `audit`, and its evidence.

What `audit` says of the user's own model, or of its answers.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from figureground.data.checks import inspect
from figureground.data.images.limits import broken_lines
from figureground.data.layouts.names import the
from figureground.data.layouts.spreadsheets import table_text
from figureground.data.onnx_models import OnnxModel
from figureground.data.parts import Part, all_broken
from figureground.engine.delivery import DELIVERED
from figureground.report import cues, previews
from figureground.report.page import Gallery, Page, Picture, percent, table
from figureground.report.table import Table
from figureground.shortcuts import own_model, probes
from figureground.shortcuts.columns import column_features, probe_columns
from figureground.shortcuts.own_model import Checked
from figureground.shortcuts.probed import Probed
from figureground.shortcuts.rarity import counter_examples, rarity, sees
from figureground.support import files
from figureground.support.jobs import JobContext
from figureground.training.folds import FEWEST

SHOWN = 5  # typical images of a class, and as many atypical ones
NEXT = {
    "yes": "To train a model past the shortcut:",
    "inconclusive": "To train a model, corrected only as far as does no harm:",
    "no": "To train an ordinary model:",
}


def untestable(train: Part) -> list[str]:
    labels = train.store.labels
    lone = np.unique(labels[~probes.testable(labels, train.groups())])
    named = the("class", [train.store.classes[label] for label in lone])
    return [f"There is only one item or image of {named}, so no verdict covers it."] * bool(
        len(lone)
    )


def finding(best: dict[str, Any], classes: Sequence[str]) -> str:
    fact = cues.fact(best, classes)
    if best["verdict"] == "yes":
        return (
            f"Yes, there is a shortcut: {fact}. Unless that is what defines your classes, a model "
            "will lean on it and fail where it changes."
        )
    if best["verdict"] == "no":
        return f"No shortcut was found. The nearest to one: {fact}."
    doubt = "That is neither clearly a shortcut nor clearly none, or the images are too few."
    if best["sees_object"]:
        doubt = "That may be the objects' own texture or outline."
    if best.get("filled"):
        doubt = "But the objects fill the frame, so most crops show them too."
    return f"Inconclusive: {fact}. {doubt} Compare the contexts found in each class."


def evidence_table(
    evidence: list[dict[str, Any]], best: dict[str, Any], classes: Sequence[str], has_others: bool
) -> Table:
    def weight(probe: dict[str, Any]) -> str:
        if probe["probe"] == best["probe"]:
            return "decides"
        if probe["verdict"] == "yes":
            return "agrees"
        return "not counted: sees the object too" if probe["sees_object"] else "shows less"

    rows = [
        (
            sees(e["probe"]),
            cues.task(e, classes),
            percent(e["accuracy"], e["low"], e["high"]),
            f"{e['chance']:.0%}",
            weight(e),
        )
        for e in evidence
    ]
    note = "Each probe sees one thing, in images that are new to it. Classes count equally."
    note += " Only the training split is probed." * has_others
    if "clear" in evidence[0]:
        note += (
            f" In {evidence[0]['clear']:.0%} of the images, the crop is clear of the object. A "
            "shortcut on the object itself, or a second object that stands out, goes unseen."
        )
    columns = ("The probe sees", "And", "Balanced accuracy", "Guessing", "In the verdict")
    return table("Evidence", note, columns, rows)


def extremes(train: Part, odds: probes.Odds, is_shortcut: bool) -> Gallery:
    store, order = train.store, np.argsort(rarity(odds, train.store.labels), kind="stable")
    rare = (rarity(odds, store.labels) > 0.5) & is_shortcut

    def picture(row: int) -> Picture:
        caption = f"like {store.classes[odds[row].argmax()]}" if rare[row] else ""
        return Picture(store.images[row], caption, train.entries[row].name)

    lines = []
    for label, name in enumerate(store.classes):
        rows = order[store.labels[order] == label]
        count = max(1, min(SHOWN, len(rows) // 2))
        lines.append((name, [list(map(picture, ends[:count])) for ends in (rows, rows[::-1])]))
    note = (
        "For each class, the most usual contexts on the left and the rarest on the right. A "
        "wrongly labelled image also looks rare. images.csv ranks them all."
    )
    return Gallery("Typical and atypical images", note, lines)


def counts_table(train: Part, counts: dict[str, int]) -> Table:
    sizes = np.bincount(train.store.labels, minlength=len(counts))
    note = "Images whose context clearly speaks for another class."
    columns = ("Class", "Images", "Counter-examples")
    return table(
        "Counter-examples", note, columns, zip(counts, sizes, counts.values(), strict=True)
    )


MISTAKES_SHOWN = 7


def describe(checked: Checked) -> tuple[str, list[Table | Gallery]]:
    """The finding, and the sections of the page."""
    finding = _finding(checked.figures, checked.is_shortcut)
    if checked.is_guessing:
        finding = "Your model cannot be judged: its answers here are no better than guesses."
        finding += " Its input or its order of classes may not be as assumed below." * bool(
            checked.model
        )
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
        note += " The file names no classes, so they are taken in sorted order."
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


def write(job: JobContext, device: torch.device) -> None:
    parts, probed = Part.all(job), Probed.of(job)
    train, others = parts["train"], parts.get("others")
    columns = {
        verdict["probe"]: (verdict, odds) for verdict, odds in probe_columns(train, probed.forest)
    }
    evidence = probes.reconciled(probed.evidence + [verdict for verdict, _ in columns.values()])
    best = probes.strongest(evidence)
    # A column ranks the images only if it shows a shortcut that the pixels do not.
    by_column = best["verdict"] == "yes" and probed.best["verdict"] != "yes"
    if not by_column and best["verdict"] == probed.best["verdict"]:
        best = probed.best
    odds = {"train": columns[best["probe"]][1] if by_column else probed.odds}
    if others and others.entries and by_column:
        known = np.split(
            column_features(train.entries + others.entries, best["probe"]), [len(train.entries)]
        )
        odds["others"] = probed.forest.odds(known[0], train.store.labels, known[1])
    elif others and others.entries:
        odds["others"] = probed.head(train.seen, device)(others.seen)

    flaws, classes = inspect(parts), train.store.classes
    counts, is_shortcut = (
        counter_examples(odds["train"], train.store),
        best["verdict"] == "yes",
    )
    page = Page("Does the context give the class away?", finding(best, classes))
    page.warnings += previews.flaw_warnings(flaws) + untestable(train)
    page.warnings += cues.scarcity(counts) * is_shortcut
    result: dict[str, Any] = {"shortcut": is_shortcut, "verdict": best["verdict"]}
    if job.settings.keys() & {"model", "predictions"}:
        checked = own_model.check(job, parts, odds, best)
        about_model, page.sections = describe(checked)
        page.finding, result["model"] = f"{about_model} {page.finding}", checked.figures
    page.remarks = [
        cues.route(job.settings["route"], "It looked at"),
        NEXT[best["verdict"]],
    ]
    page.command = job.settings["next"]
    gallery, result["contexts"] = cues.contexts(train, odds["train"])
    page.sections += [evidence_table(evidence, best, classes, bool(others)), gallery]
    page.sections += [extremes(train, odds["train"], is_shortcut), *cues.masks(train)]
    page.sections += [counts_table(train, counts)] * is_shortcut + previews.flaw_tables(flaws)

    ranked = [
        p
        for key in odds
        for p in zip(
            parts[key].entries, rarity(odds[key], parts[key].store.labels).tolist(), strict=True
        )
    ]
    ranked.sort(key=lambda pair: -pair[1])
    broken = all_broken(parts)
    skipped = [f"Left out, as they cannot be read:{broken_lines(broken)}"] if broken else []
    result |= {
        "finding": page.finding,
        "warnings": skipped + page.warnings,
        "next": page.command,
        "backbone": job.settings["route"]["transformer"],
        "images": len(ranked),
        "ranked_by": (best if by_column else probed.best)["probe"],
        "evidence": evidence,
        "counter_examples": counts if is_shortcut else None,
    }
    folder = job.folder / DELIVERED
    page.save(folder / "report.html")
    files.write_document(folder / "audit.json", "audit", result | flaws)
    rows = ((entry.name, entry.label, f"{rare:.5f}") for entry, rare in ranked)
    files.write_text(folder / "images.csv", table_text(("path", "label", "rarity"), rows))
