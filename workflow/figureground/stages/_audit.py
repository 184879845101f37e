"""Is the label predictable from the context alone?"""

from typing import Any

import numpy as np
import torch

from figureground.data.checks import inspect
from figureground.data.images.limits import broken_lines
from figureground.data.layouts.spreadsheets import table_text
from figureground.data.parts import Part, all_broken
from figureground.engine.delivery import DELIVERED
from figureground.report import audit, cues, previews
from figureground.report.audit import describe
from figureground.report.page import Page
from figureground.shortcuts import own_model, probes
from figureground.shortcuts.columns import column_features, probe_columns
from figureground.shortcuts.probed import Probed
from figureground.shortcuts.rarity import counter_examples, rarity
from figureground.support import files
from figureground.support.jobs import JobContext


def assess(job: JobContext, device: torch.device) -> None:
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
    page = Page("Does the context give the class away?", audit.finding(best, classes))
    page.warnings += previews.flaw_warnings(flaws) + audit.untestable(train)
    page.warnings += cues.scarcity(counts) * is_shortcut
    result: dict[str, Any] = {"shortcut": is_shortcut, "verdict": best["verdict"]}
    if job.settings.keys() & {"model", "predictions"}:
        checked = own_model.check(job, parts, odds, best)
        finding, page.sections = describe(checked)
        page.finding, result["model"] = f"{finding} {page.finding}", checked.figures
    page.remarks = [
        cues.route(job.settings["route"], "It looked at"),
        audit.NEXT[best["verdict"]],
    ]
    page.command = job.settings["next"]
    gallery, result["contexts"] = cues.contexts(train, odds["train"])
    page.sections += [audit.evidence_table(evidence, best, classes, bool(others)), gallery]
    page.sections += [audit.extremes(train, odds["train"], is_shortcut), *cues.masks(train)]
    page.sections += [audit.counts_table(train, counts)] * is_shortcut + previews.flaw_tables(flaws)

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
