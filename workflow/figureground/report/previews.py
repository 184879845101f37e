"""The previews of `learn` and `debias`: what they will train on, and what is wrong with it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from figureground.data.images.limits import broken_lines
from figureground.data.layouts.names import listing, the
from figureground.data.parts import Part, all_broken, inspect
from figureground.data.store import Store
from figureground.engine.delivery import DELIVERED
from figureground.errors import FiguregroundError
from figureground.evaluation.drawings import ADVICE, composites, lookalikes, synthetic
from figureground.report.page import Gallery, Page, Picture, table
from figureground.report.table import Table
from figureground.specs.artwork import ARTWORK
from figureground.support.jobs import JobContext, log

FLAWS_SHOWN = 200


def flaw_warnings(checks: Mapping[str, Any]) -> list[str]:
    found = []
    if leaks := checks["leaks"]:
        found.append(
            f"{len(leaks):,} image(s) are in more than one split, which flatters test figures: "
            f"{listing(leaks[0])} for one. Remove the copies."
        )
    if items := checks["straddling_items"]:
        found.append(f"More than one split has {the('item', items)}. Keep each item in one.")
    if contradictions := checks["contradictions"]:
        found.append(
            f"{len(contradictions):,} image(s) are in more than one class: "
            f"{listing(contradictions[0])} for one. Keep each in one."
        )
    return found


def flaw_tables(checks: Mapping[str, Any]) -> list[Table]:
    found = []
    if broken := checks["broken"]:
        note = "These cannot be read, and are left out."
        found.append(table("Broken files", note, ("File", "Why"), (b.values() for b in broken)))
    if sets := checks["duplicates"]:
        kinds = {"leaks": "across splits", "contradictions": "across classes"}
        marked = {word: set(map(tuple, checks[key])) for key, word in kinds.items()}
        rows = [
            (listing(names), " and ".join(w for w, some in marked.items() if tuple(names) in some))
            for names in sets
        ]
        rows = sorted(rows, key=lambda row: not row[1])[:FLAWS_SHOWN]
        note = f"Sets of files that show the same picture: {len(rows):,} of {len(sets):,}."
        found.append(table("Duplicates", note, ("Files", "Note"), rows))
    return found


SHOWN = 8  # images a class
PAIRS = 12  # named in one warning


def _readable(job: JobContext) -> tuple[dict[str, Part], list[str]]:
    """The parts, and a warning if some of their images are skipped."""
    parts = Part.all(job)
    broken = all_broken(parts)
    is_fatal = not job.settings["skip_broken"] or not all(p.entries for p in parts.values())
    if broken and is_fatal:
        raise FiguregroundError(
            f"{len(broken):,} image(s) cannot be read:{broken_lines(broken)}\n"
            "Replace or remove them"
            + ("." if job.settings["skip_broken"] else ", or use --skip-broken.")
        )
    return parts, [f"Skipped, as they cannot be read:{broken_lines(broken)}"] if broken else []


def _of_class(store: Store, label: int, most: int) -> list[Picture]:
    return [Picture(store.images[row]) for row in np.flatnonzero(store.labels == label)[:most]]


def _finish(job: JobContext, page: Page, brief: Mapping[str, object]) -> None:
    page.save(job.folder / DELIVERED / "preview.html")
    job.results |= {"warnings": page.warnings, **brief}
    log.info("%s", page.finding)
    for warning in page.warnings:
        log.warning("%s", warning)


def learn(job: JobContext) -> None:
    torch.set_num_threads(job.threads)
    parts, warnings = _readable(job)
    templates, kind = parts["templates"].store, parts["templates"].settings["artwork"]
    alike = lookalikes(templates)
    is_encoded = ARTWORK[kind].backbone is not None
    if is_encoded:  # whose model sees colour, and far more detail than this comparison
        alike = {key: pairs for key, pairs in alike.items() if key == "near-identical"}
    for relation, pairs in alike.items():
        named = "; ".join(f"'{one}' and '{other}'" for one, other in pairs[:PAIRS])
        more = f"; {len(pairs) - PAIRS} more pairs" if len(pairs) > PAIRS else ""
        warnings.append(f"These classes are {relation}: {named}{more}. {ADVICE[relation]}")
    if is_encoded:
        samples = composites(job.inputs, job.settings["options"], kind)
    else:
        count = min(12 * len(templates.classes), 3000)
        samples = synthetic(job.inputs, job.settings, count, torch.device("cpu"))
    lines = [
        (name, [_of_class(templates, label, 3), _of_class(samples, label, SHOWN)])
        for label, name in enumerate(templates.classes)
    ]
    reading = {
        "sign": "signs: coloured artwork. The chequer shows what is cut away; to correct a mask, "
        "save the drawing with transparency. If they are brand logos, give --kind logo",
        "logo": "logos, which a pretrained network describes. The chequer shows what is cut away; "
        "to correct a mask, save the drawing with transparency. If they are symbols that differ "
        "in details, give --kind sign",
        "product": "products: photographs, which a pretrained network describes. The chequer shows "
        "what is cut away; to correct a mask, save the picture with transparency",
        "stroke": "strokes: lines that a pen could draw, shown light on dark",
    }
    finding = (
        f"{len(templates)} drawings of {len(templates.classes)} classes, taken as {reading[kind]}."
    )
    note = "Each class's drawings, and then synthetic images of it."
    page = Page("What will be learned", finding, warnings, [Gallery("Classes", note, lines)])
    _finish(job, page, {"lookalikes": alike})


def debias(job: JobContext) -> None:
    from figureground.report import cues  # scikit-learn is slow to import

    parts, warnings = _readable(job)
    train = parts["train"].store
    flaws = inspect(parts)
    side, (crop, zoom) = (parts["train"].settings[key] for key in ("side", "crop"))
    zoomed = f", zoomed to {zoom:.0%} of its side," if zoom < 1 else ""
    finding = (
        f"The network sees {'each whole image' if crop == 'whole' else 'the centre of each image'}"
        f"{zoomed} at {side} by {side} pixels. If you "
        "cannot tell the classes apart below, raise the size or change the crop. "
        + cues.route(job.settings["route"], "It trains on")
    )
    order = ("train", "validation", "test")
    counts = [np.bincount(parts[p].store.labels, minlength=len(train.classes)) for p in order]
    for part, sizes in zip(order, counts, strict=True):
        if absent := [name for name, size in zip(train.classes, sizes, strict=True) if not size]:
            warnings.append(f"The {part} split has no image of {the('class', absent)}.")
    note = "The report's figures come from training on the first and calibrating on the second."
    split = table("Splits", note, ("Class", *order), zip(train.classes, *counts, strict=True))
    lines = [(name, [_of_class(train, k, SHOWN + 3)]) for k, name in enumerate(train.classes)]
    page = Page("What will be trained on", finding, warnings + flaw_warnings(flaws))
    page.sections += [Gallery("What the network sees", "Training images.", lines), split]
    page.sections += flaw_tables(flaws)
    _finish(job, page, {})
