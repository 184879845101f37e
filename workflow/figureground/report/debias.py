"""The report of `debias`: its model beside ordinary training, and the files that go with it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from figureground.data.layouts.spreadsheets import table_text
from figureground.data.parts import Part
from figureground.data.store import Store
from figureground.evaluation import comparison
from figureground.evaluation.comparison import Comparison, Split
from figureground.report import claims, cues
from figureground.report.choices import CANDIDATES, candidate_rows, named
from figureground.report.page import Gallery, Page, Picture, percent, table
from figureground.report.removal import Removal
from figureground.report.scores import mistakes, rejection_table, score_tables
from figureground.report.shipped import Evaluated, hand_over
from figureground.report.table import Table
from figureground.shortcuts.cues import Cue
from figureground.shortcuts.rarity import counter_examples
from figureground.shortcuts.search import Probed
from figureground.shortcuts.verdict import VERDICTS
from figureground.specs.settings import CONTROL, FEWER_CLASSES
from figureground.support import files
from figureground.support.jobs import JobContext, read_record
from figureground.training.jobs import choice

#: How many test images the user is asked to give a context.
TO_LABEL = 100


def write(job: JobContext, device: torch.device) -> None:
    parts, probed = Part.all(job), Probed.of(job)
    train, test, chosen = parts["train"], parts["test"], choice(job.inputs)
    removal = Removal.of(job.inputs) if "removal" in job.inputs else None
    from_context = probed.predictor(train.seen, device)(test.seen)
    split = comparison.rare_images(train, test, from_context, probed.best)
    if removal and removal.is_measured:
        split = removal.rare(test.store)

    seeds, (experiment, *_) = job.settings["seeds"], job.settings["methods"]
    own, ordinary = (
        [Evaluated.open(job.inputs[f"evaluation {name} {seed}"]) for seed in seeds]
        for name in (experiment, CONTROL)
    )
    method = chosen.get("method", experiment)
    is_corrected = method != CONTROL and not chosen.get("ordinary")
    runs = {method: own, CONTROL: ordinary} if is_corrected else {CONTROL: own}
    claim, remarks = _claim(runs, method, parts, probed.best, split, removal), []
    if claim.is_worse and ordinary[0].job["settings"].get("standalone"):
        remarks.append(claims.withdrawn(method))
        method, runs, chosen = CONTROL, {CONTROL: ordinary}, {}
        removal = removal and removal.withdrawn()
        claim = _claim(runs, method, parts, probed.best, split, removal)
    elif removal and removal.is_measured:
        remarks.append(removal.explanation())
    remarks.append(cues.route(job.settings["route"], f"{method} trained on"))
    if not (removal and removal.removed):
        remarks.append(claims.correction(probed.best, train.store.classes, chosen))

    warnings = read_record(job.inputs["preview"])["results"]["warnings"]
    warnings += removal.warnings() if removal else []
    has_operators = chosen.get("chosen", {}).get("operators")
    if probed.best.verdict == "yes" and not claim.by_group and not has_operators:
        warnings += cues.scarcity(counter_examples(probed.probabilities, train.store))
    page = Page(claim.title, claim.finding, warnings, remarks=remarks)
    if claim.by_group:
        page.sections.append(claim.by_group.table(method))
    for each in removal.pictured if removal else ():
        page.sections += each.sections(list(parts.values()))
    page.sections += [*comparison_tables(claim.compared, split, len(seeds)), *cues.masks(train)]
    if "audition" in job.inputs:
        page.sections += operator_sections(job.inputs["audition"])

    report = _figures(claim, removal) | {
        "chosen": chosen.get("chosen"),
        "backbone": cues.backbone_name(job.settings["route"]),
    }
    _deliver(job, next(iter(runs.values()))[0], parts, page, report, from_context)


def _claim(
    runs: Mapping[str, Sequence[Evaluated]],
    method: str,
    parts: Mapping[str, Part],
    probe: Cue,
    split: Split,
    removal: Removal | None,
) -> claims.Claim:
    """What the evidence says of the first of `runs`, beside ordinary training."""
    answers = {name: [run.probabilities for run in some] for name, some in runs.items()}
    first, test, by_group = next(iter(answers.values()))[0], parts["test"], None
    if removal and removal.is_measured:
        ours, ordinary = (p.argmax(1) == test.store.labels for p in (first, answers[CONTROL][0]))
        by_group = removal.by_group(parts["train"].store, test.store, ours, ordinary)
    compared = comparison.compare(answers, test, split)
    return claims.Claim(method, len(runs) > 1, probe, split, compared, first, test.store, by_group)


def _figures(claim: claims.Claim, removal: Removal | None) -> dict[str, Any]:
    """The keys of report.json that say what was found and what was gained."""
    verdicts = [claim.probe.verdict, removal.found.verdict if removal else "no"]
    return {
        "method": claim.method,
        "corrected": claim.is_corrected,
        "gain": claim.by_group.is_gain if claim.by_group else claim.compared.gain,
        "verdict": max(verdicts, key=VERDICTS.index),
        "cues": [each.figures() for each in removal.shown] if removal else [],
        "removed": [each["name"] for each in removal.removed] if removal else [],
        "groups": claim.by_group.figures() if claim.by_group else None,
        "labelled_groups": claim.compared.worst_groups or None,
        "rare_contexts": claim.estimate,
        "comparison": claim.compared.figures,
    }


def _deliver(
    job: JobContext,
    model: Evaluated,
    parts: Mapping[str, Part],
    page: Page,
    report: dict[str, Any],
    from_context: NDArray[np.float32],
) -> None:
    """Add the delivered model's own scores to the page, and write all of the command's files."""
    train, test, seed = parts["train"], parts["test"], job.settings["seeds"][0]
    everything = [entry for part in parts.values() for entry in part.entries]
    described = f"test images, for the delivered model: {report['method']} with seed {seed}"
    if is_refitted := "refit" in model.job["inputs"]:
        described = "test images"
        page.remarks.append(claims.refit(len(train.entries), len(everything)))
    contexts = [entry.context for entry in test.entries]
    scores = model.scores(test.store, contexts)
    page.sections += score_tables(scores, described)
    if model.threshold is not None:
        lacking = Evaluated.open(job.inputs[f"evaluation {FEWER_CLASSES} {seed}"])
        report["false_accepts"] = rate = lacking.false_accepts
        page.sections.append(rejection_table(model.threshold, rate, "the validation images"))
    page.sections += mistakes(test.store, model.probabilities, [e.name for e in test.entries])

    said = {
        "finding": page.finding,
        "explanation": " ".join(page.remarks),
        "warnings": page.warnings,
    }
    report = said | report | {"refitted": is_refitted, "scores": scores}
    folder = hand_over(job, model, page, report, everything if is_refitted else train.entries)
    rows = ((e.name, e.label, name) for name, part in parts.items() for e in part.entries)
    files.write_text(folder / "splits.csv", table_text(("path", "label", "split"), rows))
    if not any(contexts):
        asked = (test.entries[row] for row in _to_label(from_context, test.store))
        rows = ((entry.name, entry.label, "") for entry in asked)
        files.write_text(folder / "to-label.csv", table_text(("path", "label", "context"), rows))


def _to_label(from_context: NDArray[np.float32], test: Store) -> list[int]:
    """The rows whose context is most worth knowing.

    Each class in turn gives its rarest image and a random one, so that small groups get some.
    """
    rng, queues = np.random.default_rng(0), []
    for label in np.unique(test.labels):
        rows = np.flatnonzero(test.labels == label)
        rarest = rows[np.argsort(from_context[rows, label])]
        queues.append(np.stack([rarest, rng.permutation(rows)], 1).ravel())
    turns = (int(q[n]) for n in range(2 * TO_LABEL) for q in queues if n < len(q))
    return sorted(list(dict.fromkeys(turns))[:TO_LABEL])


def comparison_tables(compared: Comparison, split: Split, seeds: int) -> list[Table]:
    over = f"{seeds} seeds, with their standard deviation" if seeds > 1 else "1 seed"
    note = (
        f"On test images, over {over}. "
        f"{CONTROL} is ordinary training with the same network and schedule. {split.basis}"
    )
    return [
        _table("Against ordinary training", note, "Measure", compared.measures, compared.methods),
        *([_worst_groups(compared.worst_groups)] if compared.worst_groups else []),
        _table(
            "Recall by class", "On the same images.", "Class", compared.recall, compared.methods
        ),
    ]


def _table(
    title: str, note: str, first: str, figures: Mapping[str, Any], methods: list[str]
) -> Table:
    def cell(values: list[float]) -> str:
        spread = f" ± {100 * np.std(values, ddof=1):.1f}" if len(values) > 1 else ""
        return percent(float(np.mean(values))) + spread

    columns = [first, "Images", *methods]
    if len(methods) > 1:
        columns.append("Difference")
    rows = [
        [
            name,
            f"{f['images']:,}",
            *(cell(f[m]) for m in methods),
            percent(*f["difference"], sign="+"),
        ]
        for name, f in figures.items()
    ]
    return table(title, note, columns, (row[: len(columns)] for row in rows))


def _worst_groups(by_method: Mapping[str, Any]) -> Table:
    rows = []
    for name, worst in by_method.items():
        accuracy = percent(worst["accuracy"], worst["low"], worst["high"])
        rows.append((name, accuracy, worst["label"], worst["context"], worst["images"]))
    note = "Each method's worst class in any labelled context, with the first seed."
    return table(
        "Worst-group accuracy", note, ("Method", "Accuracy", "Class", "Context", "Images"), rows
    )


def operator_sections(audition: Path) -> list[Table | Gallery]:
    """The operators that context-swap chose, and a picture of what they do."""
    results = read_record(audition)["results"]
    note = (
        f"It chose {named(results['chosen'])}, by short trials that left out "
        f"{results['rare_images']:,} training images in rare contexts."
    )
    if not results["rare_images"]:
        note = (
            "Too few training images have a rare context to judge an operator by, so this is "
            "ordinary training. If you know the context, name its operators, as in "
            "--set audition=false --set 'operators=[colour]'."
        )
    found: list[Table | Gallery] = [
        Table("What context-swap chose", note, CANDIDATES, candidate_rows(results))
    ]
    if (audition / "swaps").is_dir():
        store = Store.open(audition / "swaps")
        before, donors, after = store.images.reshape(3, -1, *store.images.shape[1:])
        lines = [
            ("Before", [list(map(Picture, before, store.classes))]),
            ("Donor", [list(map(Picture, donors))]),
            ("After", [list(map(Picture, after, store.classes))]),
        ]
        note = "Check that the context moves, and that the class stays readable."
        found.append(Gallery("Before and after a swap", note, lines))
    return found
