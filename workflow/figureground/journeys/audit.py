"""Is the label predictable from the context alone?"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from figureground import files
from figureground.analysis import probes
from figureground.analysis.probed import Probed
from figureground.data.own import splits
from figureground.data.own.entries import Entry
from figureground.data.own.names import the
from figureground.data.own.spreadsheets import table_text
from figureground.journeys import hygiene, shortcuts
from figureground.journeys.parts import Part, all_broken, broken_lines
from figureground.plan.own.outputs import DELIVERED
from figureground.report.own_page import Gallery, Page, Picture, percent, table
from figureground.report.table import Table
from figureground.stage import Stage

SHOWN = 5  # typical images of a class, and as many atypical ones


def assess(stage: Stage, device: torch.device) -> None:
    parts, probed = Part.all(stage), Probed.of(stage)
    train, others = parts["train"], parts.get("others")
    columns = {
        verdict["probe"]: (verdict, odds) for verdict, odds in _columns(train, probed.forest)
    }
    evidence = probed.evidence + [verdict for verdict, _ in columns.values()]
    best = probes.strongest(evidence)
    # A column ranks the images only if it shows a shortcut that the pixels do not.
    by_column = best["verdict"] == "yes" and probed.best["verdict"] != "yes"
    if not by_column and best["verdict"] == probed.best["verdict"]:
        best = probed.best
    odds = columns[best["probe"]][1] if by_column else probed.odds

    ranked = list(zip(train.entries, _rarity(odds, train), strict=True))
    if others and others.entries:
        if by_column:
            known = _column(train.entries + others.entries, best["probe"])
            found = probed.forest.odds(known[: len(odds)], train.store.labels, known[len(odds) :])
        else:
            found = probed.head(train.store)(others.store.images)
        ranked += zip(others.entries, _rarity(found, others), strict=True)
    ranked.sort(key=lambda pair: -pair[1])

    checks, counts = hygiene.inspect(parts), shortcuts.counter_examples(odds, train.store)
    is_shortcut = best["verdict"] == "yes"
    page = Page("Does the context give the class away?", _finding(best), hygiene.warnings(checks))
    page.warnings += _untestable(train) + shortcuts.scarcity(counts) * is_shortcut
    page.sections += [_evidence(evidence, bool(others)), _extremes(train, odds, is_shortcut)]
    page.sections += [_counts(train, counts)] * is_shortcut + hygiene.tables(checks)
    broken = all_broken(parts)
    skipped = [f"Left out, as they cannot be read:{broken_lines(broken)}"] if broken else []
    result = {
        "shortcut": is_shortcut,
        "verdict": best["verdict"],
        "finding": page.finding,
        "warnings": skipped + page.warnings,
        "images": len(ranked),
        "ranked_by": (best if by_column else probed.best)["probe"],
        "evidence": evidence,
        "counter_examples": counts if is_shortcut else None,
    }
    folder = stage.folder / DELIVERED
    page.save(folder / "report.html")
    files.write_document(folder / "audit.json", "audit", result | checks)
    rows = ((entry.name, entry.label, f"{rarity:.5f}") for entry, rarity in ranked)
    files.write_text(folder / "images.csv", table_text(("path", "label", "rarity"), rows))


def _column(entries: list[Entry], probe: str) -> probes.Features:
    return probes.column(
        [entry.metadata.get(probe.removeprefix("column:"), "") for entry in entries]
    )


def _columns(train: Part, forest: probes.Forest) -> Iterator[tuple[dict[str, Any], probes.Odds]]:
    """Each column's evidence and odds. Only rows with a value count, or the gaps would tell."""
    for name in dict.fromkeys(key for entry in train.entries for key in entry.metadata):
        rows = np.flatnonzero([name in entry.metadata for entry in train.entries])
        filled, labels = [train.entries[row] for row in rows], train.store.labels[rows]
        if len(np.unique(labels)) > 1:
            probe, groups = f"column:{name}", splits.groups(filled)
            odds = np.full((len(train.entries), forest.classes), 1 / forest.classes, np.float32)
            odds[rows] = forest.cross_fit(_column(filled, probe), labels, groups)
            yield probes.judge(probe, odds[rows], labels, groups), odds


def _untestable(train: Part) -> list[str]:
    labels = train.store.labels
    lone = np.unique(labels[~probes.testable(labels, train.groups())])
    named = the("class", [train.store.classes[label] for label in lone])
    return [f"There is only one item or image of {named}, so no verdict covers it."] * bool(
        len(lone)
    )


def _rarity(odds: probes.Odds, part: Part) -> list[float]:
    """From 0 to 1, and over a half where the context suits another class better."""
    rows, labels = np.arange(len(odds)), part.store.labels
    rivals = odds.copy()
    rivals[rows, labels] = 0
    return ((1 + rivals.max(1) - odds[rows, labels]) / 2).tolist()


def _finding(best: dict[str, Any]) -> str:
    fact = (
        f"{shortcuts.sees(best['probe'])} alone gives the class of "
        f"{percent(best['accuracy'], best['low'], best['high'])} of unseen images, where guessing "
        f"gives {best['chance']:.0%}"
    )
    if best["verdict"] == "yes":
        return (
            f"Yes, there is a shortcut: {fact}. Unless that is what defines your classes, a model "
            "will lean on it and fail where it changes."
        )
    if best["verdict"] == "no":
        return f"No shortcut was found. The nearest to one: {fact}."
    doubt = "That is neither clearly a shortcut nor clearly none, or the images are too few."
    if best["probe"] == "texture":
        doubt = "That may be the objects' own texture."
    return f"Inconclusive: {fact}. {doubt} Compare the typical and atypical images."


def _evidence(evidence: list[dict[str, Any]], has_others: bool) -> Table:
    rows = [
        (shortcuts.sees(e["probe"]), percent(e["accuracy"], e["low"], e["high"]), e["verdict"])
        for e in evidence
    ]
    note = (
        "Each probe sees one thing and tries to name the class of images that are new to it. "
        f"Classes of any size count equally, so guessing gives {evidence[0]['chance']:.0%}. "
        "Texture also shows something of the object, and is held to a higher bar."
        + " Only the training split is probed."
        * has_others
    )
    return table("Evidence", note, ("The probe sees", "Balanced accuracy", "Shortcut"), rows)


def _extremes(train: Part, odds: probes.Odds, is_shortcut: bool) -> Gallery:
    store, order = train.store, np.argsort(_rarity(odds, train), kind="stable")

    def picture(row: int) -> Picture:
        suits = odds[row].argmax()
        caption = (
            f"like {store.classes[suits]}" if is_shortcut and suits != store.labels[row] else ""
        )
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


def _counts(train: Part, counts: dict[str, int]) -> Table:
    sizes = np.bincount(train.store.labels, minlength=len(counts))
    note = "Images whose context is more usual of another class. Debiasing learns from these."
    columns = ("Class", "Images", "Counter-examples")
    return table(
        "Counter-examples", note, columns, zip(counts, sizes, counts.values(), strict=True)
    )
