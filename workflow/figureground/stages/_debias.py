"""Chooses, calibrates and scores a debiased model, beside ordinary training."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from figureground.data.layouts.spreadsheets import table_text
from figureground.data.parts import Part
from figureground.data.store import Store
from figureground.engine.delivery import DELIVERED
from figureground.evaluation import comparison
from figureground.evaluation.calibration import calibrate, false_accept_rate
from figureground.evaluation.scores import score, tabulate
from figureground.model.classifier import Classifier
from figureground.model.frozen import Frozen
from figureground.report import cues, debias, previews
from figureground.report.debias import comparison_tables
from figureground.report.page import Page
from figureground.report.scores import mistakes, rejection_table, score_tables
from figureground.shortcuts.rarity import counter_examples
from figureground.shortcuts.search import Probed
from figureground.specs.settings import CONTROL
from figureground.support import files
from figureground.support.jobs import JobContext, read_record
from figureground.training.jobs import choice
from figureground.training.selection import chosen_model

TO_LABEL = 100


def preview(job: JobContext) -> None:
    previews.debias(job)


def assess(job: JobContext, device: torch.device) -> None:
    parts, probed = Part.all(job), Probed.of(job)
    train, validation, test = parts["train"], parts["validation"].seen, parts["test"]
    methods, seeds = job.settings["methods"], job.settings["seeds"]
    head = probed.predictor(train.seen, device)

    def best(run: str) -> Classifier:
        return chosen_model(job.inputs, f"train {run}", device)

    chosen = choice(job.inputs)
    is_corrected = methods[0] != CONTROL and not chosen.get("ordinary")
    models = {m: [best(f"{m} {s}") for s in seeds] for m in methods[: 2 if is_corrected else 1]}
    model = models[methods[0]][0]
    calibrate(model, validation, reject="train rehearsal" in job.inputs)
    answers = {
        name if is_corrected else CONTROL: [m.predict(test.seen.inputs) for m in some]
        for name, some in models.items()
    }
    first, odds = next(iter(answers.values()))[0], head(test.seen)
    split = comparison.rare_images(train, test, odds, probed.best)
    compared = comparison.compare(answers, test, split)
    contexts = [entry.context for entry in test.entries]
    scores = score(tabulate(model, first, test.store.labels, contexts), model.threshold)
    claim = debias.Claim(methods[0], is_corrected, probed.best, split, compared, first, test.store)
    warnings = read_record(job.inputs["preview"])["results"]["warnings"]
    if probed.best.verdict == "yes" and not chosen.get("chosen", {}).get("operators"):
        warnings += cues.scarcity(counter_examples(probed.probabilities, train.store))

    page = Page(claim.title, claim.finding, warnings)
    page.remarks = [
        cues.route(job.settings["route"], f"{methods[0]} trained on"),
        debias.correction(probed.best, train.store.classes, chosen),
    ]
    described = f"test images, for the delivered model: {methods[0]} with seed {seeds[0]}"
    if "train refit" in job.inputs:
        described = "test images"
        page.remarks.append(
            debias.refit(len(train.entries), sum(len(p.entries) for p in parts.values()))
        )
    page.sections += [*comparison_tables(compared, split, len(seeds)), *cues.masks(train)]
    page.sections += debias.sections(job.inputs["audition"]) if "audition" in job.inputs else []
    page.sections += score_tables(scores, described)
    result: dict[str, Any] = {
        "finding": page.finding,
        "explanation": " ".join(page.remarks),
        "warnings": warnings,
        "gain": compared.gain,
        "verdict": probed.best.verdict,
        "corrected": is_corrected,
        "rare_contexts": claim.estimate,
        "chosen": chosen.get("chosen"),
        "method": methods[0],
        "backbone": job.settings["route"]["transformer"],
        "refitted": "train refit" in job.inputs,
        "comparison": compared.figures,
        "scores": scores,
    }
    if model.threshold is not None:
        result["false_accepts"] = rehearsal = false_accept_rate(
            best("rehearsal"), validation, test.seen
        )
        page.sections.append(rejection_table(model.threshold, rehearsal, "the validation images"))
    page.sections += mistakes(test.store, first, [entry.name for entry in test.entries])

    delivered = best("refit") if "train refit" in job.inputs else model
    delivered.temperature, delivered.threshold = model.temperature, model.threshold
    delivered.crop = tuple(train.settings["crop"])
    if "backbone" in job.inputs:
        delivered.frozen = Frozen.of(job.inputs["pool train"], job.inputs["backbone"])
    folder = job.folder / DELIVERED
    delivered.save(folder)
    page.save(folder / "report.html")
    files.write_document(folder / "report.json", "report", result)
    rows = ((e.name, e.label, name) for name, part in parts.items() for e in part.entries)
    files.write_text(folder / "splits.csv", table_text(("path", "label", "split"), rows))
    if not any(contexts):
        rows = (
            (test.entries[r].name, test.entries[r].label, "") for r in _to_label(odds, test.store)
        )
        files.write_text(folder / "to-label.csv", table_text(("path", "label", "context"), rows))


def _to_label(odds: NDArray[np.float32], test: Store) -> list[int]:
    """From every class in turn, its rarest context and a random one, so small groups get images."""
    rng, queues = np.random.default_rng(0), []
    for label in np.unique(test.labels):
        rows = np.flatnonzero(test.labels == label)
        queues.append(
            np.stack([rows[np.argsort(odds[rows, label])], rng.permutation(rows)], 1).ravel()
        )
    turns = (int(q[n]) for n in range(2 * TO_LABEL) for q in queues if n < len(q))
    return sorted(list(dict.fromkeys(turns))[:TO_LABEL])
