"""The page and files of `audit`: its verdict, and the evidence for it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from figureground.data.checks import inspect
from figureground.data.images.limits import broken_lines
from figureground.data.layouts.names import the
from figureground.data.layouts.spreadsheets import table_text
from figureground.data.parts import Part, all_broken
from figureground.engine.delivery import DELIVERED
from figureground.report import cues, previews
from figureground.report.own_model import describe
from figureground.report.page import Gallery, Page, Picture, percent, table
from figureground.report.table import Table
from figureground.shortcuts import own_model, search, verdict
from figureground.shortcuts.cues import Cue, Images, Probabilities
from figureground.shortcuts.detectors._base import Search
from figureground.shortcuts.forests import testable
from figureground.shortcuts.rarity import counter_examples, rarity
from figureground.support import files, registry
from figureground.support.jobs import JobContext

SHOWN = 5  # typical images of a class, and as many atypical ones
NEXT = {
    "yes": "To train a model past the shortcut:",
    "inconclusive": "To train a model, corrected only as far as does no harm:",
    "no": "To train an ordinary model:",
}


def write(job: JobContext, device: torch.device) -> None:
    parts, probed = Part.all(job), search.Probed.of(job)
    train, others = parts["train"], parts.get("others")
    images = Images(train.seen, train.entries)
    sought = Search(images, train.groups(), probed.forest, probed.backbone, device)
    further = set(registry.names("detectors")) - set(registry.names("probes"))
    found = verdict.reconciled(search.find(further, sought, job.folder, probed.cues))
    best = verdict.strongest(found)
    if best.verdict == probed.best.verdict:
        best = probed.best
    # Another detector ranks the images only if it shows a shortcut that the probes do not.
    is_shortcut = best.verdict == "yes"
    ranking = best if is_shortcut else probed.best
    probabilities = {"train": ranking.reading.probabilities}
    if others and others.entries:
        reading = search.reader(ranking, sought)(Images(others.seen, others.entries))
        probabilities["others"] = reading.probabilities

    flaws, classes = inspect(parts), train.store.classes
    counts = counter_examples(probabilities["train"], train.store)
    page = Page("Does the context give the class away?", finding(best, classes))
    page.warnings += previews.flaw_warnings(flaws) + untestable(train)
    result: dict[str, Any] = {"shortcut": is_shortcut, "verdict": best.verdict}
    if job.settings.keys() & {"model", "predictions"}:
        checked = own_model.check(job, parts, probabilities, best)
        about_model, sections = describe(checked)
        page.sections += sections
        page.finding, result["model"] = f"{about_model} {page.finding}", checked.figures
    page.remarks = [cues.route(job.settings["route"], "It looked at"), NEXT[best.verdict]]
    page.command = job.settings["next"]
    gallery, result["contexts"] = cues.contexts(train, probabilities["train"])
    page.sections += [evidence_table(found, best, classes, bool(others)), gallery]
    page.sections += [extremes(train, probabilities["train"], is_shortcut), *cues.masks(train)]
    if is_shortcut:
        page.warnings += cues.scarcity(counts)
        page.sections.append(counts_table(train, counts))
    page.sections += previews.flaw_tables(flaws)

    ranked = ranked_images(parts, probabilities)
    broken = all_broken(parts)
    skipped = [f"Left out, as they cannot be read:{broken_lines(broken)}"] if broken else []
    result |= {
        "finding": page.finding,
        "warnings": skipped + page.warnings,
        "next": page.command,
        "backbone": cues.backbone_name(job.settings["route"]),
        "images": len(ranked),
        "ranked_by": ranking.name,
        "evidence": [cue.figures() for cue in found],
        "counter_examples": counts if is_shortcut else None,
    }
    folder = job.folder / DELIVERED
    page.save(folder / "report.html")
    files.write_document(folder / "audit.json", "audit", result | flaws)
    files.write_text(folder / "images.csv", table_text(("path", "label", "rarity"), ranked))


def ranked_images(
    parts: Mapping[str, Part], probabilities: Mapping[str, Probabilities]
) -> list[tuple[str, str, str]]:
    """The rows of images.csv, the rarest first."""
    rows = []
    for key, found in probabilities.items():
        rarities = rarity(found, parts[key].store.labels).tolist()
        rows += list(zip(parts[key].entries, rarities, strict=True))
    rows.sort(key=lambda row: -row[1])
    return [(entry.name, entry.label, f"{rare:.5f}") for entry, rare in rows]


def untestable(train: Part) -> list[str]:
    """A warning about the classes that have nothing to hold out, if there are any."""
    labels = train.store.labels
    lone = [train.store.classes[k] for k in np.unique(labels[~testable(labels, train.groups())])]
    if not lone:
        return []
    return [f"There is only one item or image of {the('class', lone)}, so no verdict covers it."]


def finding(best: Cue, classes: Sequence[str]) -> str:
    fact = cues.fact(best, classes)
    if best.verdict == "yes":
        return (
            f"Yes, there is a shortcut: {fact}. Unless that is what defines your classes, a model "
            "will lean on it and fail where it changes."
        )
    if best.verdict == "no":
        return f"No shortcut was found. The nearest to one: {fact}."
    doubt = "That is neither clearly a shortcut nor clearly none, or the images are too few."
    return f"Inconclusive: {fact}. {best.doubt or doubt} Compare the contexts found in each class."


def evidence_table(
    found: Sequence[Cue], best: Cue, classes: Sequence[str], has_others: bool
) -> Table:
    def weight(cue: Cue) -> str:
        if cue.name == best.name:
            return "decides"
        if cue.verdict == "yes":
            return "agrees"
        return "not counted: sees the object too" if cue.evidence.sees_object else "shows less"

    rows = [
        (
            cue.sees,
            cues.task(cue, classes),
            percent(cue.evidence.accuracy, cue.evidence.low, cue.evidence.high),
            f"{cue.evidence.chance:.0%}",
            weight(cue),
        )
        for cue in found
    ]
    notes = ["Each probe sees one thing, in images that are new to it. Classes count equally."]
    if has_others:
        notes.append("Only the training split is probed.")
    notes += [cue.note for cue in found if cue.note]
    columns = ("The probe sees", "And", "Balanced accuracy", "Guessing", "In the verdict")
    return table("Evidence", " ".join(notes), columns, rows)


def extremes(train: Part, probabilities: Probabilities, is_shortcut: bool) -> Gallery:
    store, rarities = train.store, rarity(probabilities, train.store.labels)
    order = np.argsort(rarities, kind="stable")

    def picture(row: int) -> Picture:
        is_rare = is_shortcut and rarities[row] > 0.5
        caption = f"like {store.classes[probabilities[row].argmax()]}" if is_rare else ""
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
