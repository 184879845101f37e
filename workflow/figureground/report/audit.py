"""The page and files of `audit`: its verdict, and the evidence for it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from figureground.data.images.limits import broken_lines
from figureground.data.layouts.names import the
from figureground.data.layouts.spreadsheets import table_text
from figureground.data.parts import Part, all_broken, inspect
from figureground.engine.delivery import DELIVERED
from figureground.report import cues, previews
from figureground.report.findings import Shown
from figureground.report.own_model import describe
from figureground.report.page import Gallery, Page, Picture, percent, table
from figureground.report.table import Table
from figureground.shortcuts import own_model, verdict
from figureground.shortcuts.cues import Cue
from figureground.shortcuts.findings import Findings
from figureground.shortcuts.forests import testable
from figureground.support import files
from figureground.support.jobs import JobContext, read_record

SHOWN = 5  # typical images of a class, and as many atypical ones
#: The most cues that the finding speaks of, and that get pictures.
SPOKEN_OF, PICTURED = 3, 6
NEXT = {
    "yes": "Unless that defines your classes, a model will lean on it. To train one past it:",
    "inconclusive": "To train a model, corrected only as far as does no harm:",
    "no": "To train an ordinary model:",
}
UNNAMED = (
    "The cues have no names, as the weights of the image-text encoder could not be had. Run this "
    "again with a network, or give a folder of a SigLIP as --namer."
)


def write(job: JobContext, device: torch.device) -> None:
    parts, found = Part.all(job), Findings.open(job.inputs["cues"])
    named = read_record(job.inputs["names"])["results"] if "names" in job.inputs else {}
    shown = Shown.all(found, named.get("names", {}))
    train, flaws, is_shortcut = parts["train"], inspect(parts), found.verdict == "yes"
    result: dict[str, Any] = {
        "shortcut": {"yes": True, "inconclusive": None, "no": False}[found.verdict],
        "verdict": found.verdict,
        "cues": [each.figures() for each in shown],
        "question": question(shown[0], job.settings["next"]) if shown else None,
    }

    page = Page("Does a shortcut give the class away?", finding(found, shown))
    if asked := result["question"]:
        page.remarks = [asked["text"]]
        page.answers = [(each["answer"], each["command"]) for each in asked["answers"]]
    else:
        page.remarks = [NEXT[found.verdict]]
        page.command = job.settings["next"]
    page.warnings += previews.flaw_warnings(flaws) + untestable(train)
    if named.get("lacks_weights"):
        page.warnings.append(UNNAMED)
    for each in shown[:PICTURED]:
        page.sections += each.sections([train])
    if job.settings.keys() & {"model", "predictions"}:
        checked = own_model.check(job, parts, found)
        about_model, sections = describe(checked, {each.id: each.subject for each in shown})
        page.finding, result["model"] = f"{page.finding} {about_model}", checked.figures
        page.sections += sections

    rows, rarities = found.rows(entry.name for entry in train.entries), found.rarity()
    gallery, result["contexts"] = cues.contexts(train, found.context.reading.probabilities[rows])
    page.sections += [evidence_table(found, job.settings["route"]), extremes(train, rarities[rows])]
    page.sections += [gallery, *cues.masks(train), *previews.flaw_tables(flaws)]
    rare = np.bincount(train.store.labels[rarities[rows] > 0.5], minlength=len(found.classes))
    counts = dict(zip(found.classes, rare.tolist(), strict=True))
    if is_shortcut:
        page.warnings += cues.scarcity(counts)

    broken = all_broken(parts)
    skipped = [f"Left out, as they cannot be read:{broken_lines(broken)}"] if broken else []
    result |= {
        "finding": page.finding,
        "warnings": skipped + page.warnings,
        "next": job.settings["next"],
        "backbone": cues.backbone_name(job.settings["route"]),
        "images": len(found.names),
        "ranked_by": found.ranking[0].name,
        "evidence": [cue.figures() for cue in found.tried],
        "counter_examples": counts if is_shortcut else None,
    }
    folder = job.folder / DELIVERED
    page.save(folder / "report.html")
    files.write_document(folder / "audit.json", "audit", result | flaws)
    ranked = [
        (str(found.names[row]), found.classes[found.labels[row]], f"{rarities[row]:.5f}")
        for row in np.argsort(-rarities, kind="stable")
    ]
    files.write_text(folder / "images.csv", table_text(("path", "label", "rarity"), ranked))


def finding(found: Findings, shown: Sequence[Shown]) -> str:
    """The verdict in a word, and then what it rests on."""
    if found.verdict == "no":
        nearest = cues.fact(verdict.strongest(found.tried), found.classes)
        return f"No shortcut was found. The nearest to one: {nearest}."
    if found.verdict == "yes":
        first, *more = [each.sentence for each in shown if each.cue.verdict == "yes"][:SPOKEN_OF]
        return " Also, ".join([f"Yes. {first}", *more])
    doubt = "That is neither clearly a shortcut nor clearly none, or the images are too few."
    return f"Inconclusive. {shown[0].sentence} {shown[0].cue.doubt or doubt}"


def question(first: Shown, command: str) -> dict[str, Any] | None:
    """What would settle the strongest cue, if only the user knows, and each answer's command."""
    if not first.cue.question:
        return None
    removing = f"{command} --ignore {first.id}"
    if first.cue.question == "labels":
        count = len(first.found.counter_examples(first.cue))
        text = f"Are the labels of the {count:,} exceptions to {first.id} right?"
        answers = {
            "If they are right, it is a shortcut. To train past it:": removing,
            "If they are wrong, correct them. Then:": command,
        }
    else:
        text = f"Is {first.id} what makes the class?"
        answers = {
            "If it is not, it is a shortcut. To train past it:": removing,
            "If it is, train as usual:": command,
        }
    listed = [{"answer": answer, "command": each} for answer, each in answers.items()]
    return {"cue": first.id, "text": text, "answers": listed}


def untestable(train: Part) -> list[str]:
    """A warning about the classes that have nothing to hold out, if there are any."""
    labels = train.store.labels
    lone = [train.store.classes[k] for k in np.unique(labels[~testable(labels, train.groups())])]
    if not lone:
        return []
    return [f"There is only one item or image of {the('class', lone)}, so no verdict covers it."]


def evidence_table(found: Findings, route: Mapping[str, Any]) -> Table:
    ids = {cue.name: each for each, cue in found.cues.items()}

    def outcome(cue: Cue) -> str:
        if cue.name in ids:
            return f"{cue.verdict}: {ids[cue.name]}"
        return f"{cue.verdict}; sees the object too" if cue.evidence.sees_object else cue.verdict

    rows = [
        (
            cue.sees,
            cues.task(cue, found.classes),
            percent(cue.evidence.accuracy, cue.evidence.low, cue.evidence.high),
            f"{cue.evidence.chance:.0%}",
            outcome(cue),
        )
        for cue in found.tried
    ]
    notes = [
        cues.route(route, "It looked at"),
        "Each detector sees one thing, in images that are new to it. Classes count equally.",
    ]
    if found.searched < len(found.names):
        notes.append("Only the training split is searched.")
    notes += [cue.note for cue in found.tried if cue.note]
    columns = ("The detector sees", "And", "Balanced accuracy", "Guessing", "Shortcut")
    return table("All that was tried", " ".join(notes), columns, rows)


def extremes(train: Part, rarities: NDArray[np.float32]) -> Gallery:
    store, order = train.store, np.argsort(rarities, kind="stable")

    def pictures(rows: NDArray[np.int64]) -> list[Picture]:
        return [Picture(store.images[row], "", train.entries[row].name) for row in rows]

    lines = []
    for label, name in enumerate(store.classes):
        rows = order[store.labels[order] == label]
        count = max(1, min(SHOWN, len(rows) // 2))
        lines.append((name, [pictures(ends[:count]) for ends in (rows, rows[::-1])]))
    note = (
        "For each class, the most usual images on the left and the rarest on the right. A "
        "wrongly labelled image also looks rare. images.csv ranks them all."
    )
    return Gallery("Typical and atypical images", note, lines)
