"""Checks the search for cues against the truth, on the sets of the study `shortcuts`.

    python -m tools.benchmarks.cues RESULTS CASE...

RESULTS holds a run of that study, whose passes through the backbone are taken over. The records go
to results/reference/cues/.
"""

import argparse
import json
import tempfile
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import torch
from joblib import cpu_count
from PIL import Image

import figureground
from figureground.data.layouts.names import WORK
from figureground.data.store import Store
from figureground.data.tokens import Tokens
from figureground.methods.debiasing.cue_removal import fit_head
from figureground.model import int8
from figureground.model.frozen import Frozen
from figureground.shortcuts import findings
from figureground.shortcuts.cues import Images
from figureground.shortcuts.detectors._base import Search
from figureground.shortcuts.forests import Forest
from figureground.specs.config import Config
from figureground.stages.tokens import way_of_passing
from figureground.studies.data import FOREST, Run
from figureground.studies.runs import Runs
from figureground.support import files, layout, provenance

SEEDS = range(3)
#: The sets with counter-examples to one or two planted or known cues.
BIASED = ("ink", "faces", "xray", "stamp", "three-classes", "two-cues")
#: The draws from each set without a shortcut, and the images in one.
DRAWS, DRAWN = 14, 400


@cache
def evaluation(name, seed):
    return Runs(Config(preset="laptop")).job(Run("shortcuts", name, "debias", seed))


def search_job(name, seed):
    return evaluation(name, seed).inputs["train"].inputs["removal"].inputs["cues"]


def keep(case, results):
    record = {"results": results, "provenance": provenance.environment()}
    path = layout.PUBLISHED.parent / "cues" / f"{case}.json"
    files.write_text(path, json.dumps(record, indent=1) + "\n")


def counter_examples(root):
    """Each verdict, and the per cent of true counter-examples among as many top-ranked images."""
    results = {}
    for name in BIASED:
        for seed in SEEDS:
            job = search_job(name, seed)
            found = findings.Findings.open(root / job.folder)
            store = Store.open(root / job.inputs["train"].folder)
            sizes = Counter(zip(store.labels, store.contexts, strict=True))
            usual = {label: context for (label, context), _ in reversed(sizes.most_common())}
            is_true = store.contexts != np.array([usual[label] for label in store.labels])
            ranked = np.argsort(-found.rarity()[found.rows(store.names)], kind="stable")
            results[f"{name} {seed}"] = {
                "verdicts": [cue.verdict for cue in found.cues.values()],
                "found": round(100 * is_true[ranked[: is_true.sum()]].mean(), 1),
                "of": int(is_true.sum()),
            }
    return results


def false_yeses(root):
    """The verdicts on random draws from sets without a shortcut, with and without wrong labels."""
    results = {}
    pools = ("even-faces", False), ("even-faces", True), ("even-watermark", False)
    for name, is_reversed in pools:
        inputs = search_job(name, 0).inputs
        folder = root / inputs["features train"].folder
        store, photos = Store.open(folder), Store.open(root / inputs["train"].folder).images
        if is_reversed:  # a person's sex is a far easier class than their age
            classes, labels = np.unique(store.contexts, return_inverse=True)
            store = replace(store, labels=labels, classes=tuple(classes.tolist()))
        decoded = [(photos, row) for row in range(len(store))]
        pool = Images(store, (), decoded, Tokens([folder], way_of_passing({})))
        for wrong in (0, 0.05):
            verdicts = [_verdict(pool, wrong, seed) for seed in range(DRAWS)]
            key = f"{name}, {' or '.join(store.classes)}, {wrong:.0%} wrong labels"
            results[key] = Counter(verdicts)
            print(key, results[key], flush=True)
    return results


def _verdict(pool, wrong, seed):
    rng = np.random.default_rng(seed)
    images = pool.take(rng.permutation(len(pool.store))[:DRAWN])
    labels = np.array(images.store.labels)
    labels[: round(wrong * DRAWN)] ^= 1
    images = replace(images, store=replace(images.store, labels=labels))
    with tempfile.TemporaryDirectory() as folder:
        sought = Search(images, range(DRAWN), Forest(2, FOREST, seed))
        *_, listed = findings.seek(sought, Path(folder))
        return next((cue.verdict for cue in listed), "no")


def commands(root, name="ink", ignore=()):
    """Plain `audit` and `debias` on a folder of the training photos, scored through ONNX."""
    inputs = evaluation(name, 0).inputs
    train, test = (Store.open(root / inputs[k].inputs["data"].folder) for k in ("features", "test"))
    scratch = root / "commands" / name
    for pixels, path in zip(train.images, train.names, strict=True):
        path = (scratch / "photos" / path).with_suffix(".png")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels.transpose(1, 2, 0)).save(path)
    if not (study := scratch / "study" / WORK / "results").exists():
        study.parent.mkdir(parents=True)
        study.symlink_to(root.absolute())
    photos, checked, model = (scratch / each for each in ("photos", "checked", "model"))
    audit = figureground.audit(photos, checked, reuse=scratch / "study", cores=1)
    report = figureground.debias(photos, model, reuse=checked, ignore=ignore, cores=1)

    figureground.export(model, scratch / "model.onnx")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, groups = onnxruntime.InferenceSession(scratch / "model.onnx", options), {}
    for pixels, label, context in zip(test.images, test.labels, test.contexts, strict=True):
        (answer,) = session.run(["label"], {"images": pixels.transpose(1, 2, 0)[None].copy()})[0]
        group = f"{test.classes[label]}, {context}"
        groups.setdefault(group, []).append(answer == test.classes[label])
    return {
        "audit": [audit["verdict"], audit["cues"][0]["finding"]],
        "ignore": ignore,
        "removed": report["removed"],
        "groups": {group: round(100 * np.mean(each), 1) for group, each in groups.items()},
    }


def with_int8(root):
    """The worst group of `debias` on `ink`, trained on features of float32 and of INT8 products.

    Both heads are scored on float32 features, as their saved models would be.
    """
    job = evaluation("ink", 0)
    train, test = (Store.open(root / job.inputs[key].folder) for key in ("features", "test"))
    extractor = Frozen.of(*(root / job.inputs[k].folder for k in ("features", "backbone"))).build()
    int8.quantise(extractor)
    photos = Store.open(root / job.inputs["features"].inputs["data"].folder).images
    with torch.no_grad():
        batches = (torch.tensor(photos[row : row + 4]) / 255 for row in range(0, len(photos), 4))
        rounded = torch.cat([extractor(batch) for batch in batches]).flatten(1).numpy()
    removal = root / job.inputs["train"].inputs["removal"].folder
    names = np.load(removal / "names.npy").tolist()
    sides = np.load(removal / "sides.npy")[[names.index(name) for name in train.names]]
    exact, scored = (np.float32(store.inputs[:, :, 0, 0]) for store in (train, test))
    results, answers = {}, []
    for name, features in (("float32", exact), ("INT8", rounded)):
        centre, items = features.mean(0), np.array(train.groups())
        head = fit_head(features - centre, np.array(train.labels), sides, items).head
        answers.append(head(scored - centre).argmax(1))
        groups = pd.Series(answers[-1] == test.labels).groupby([test.labels, test.contexts])
        results[name] = round(100 * groups.mean().min(), 1)
    return results | {"same answers": round(100 * np.mean(answers[0] == answers[1]), 1)}


def naming(root):
    """The seconds that `audit` takes to name the cue of `ink`. Run `ink-onnx` first."""
    scratch = root / "commands" / "ink"
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        figureground.audit(scratch / "photos", Path(folder, "out"), reuse=scratch / "study")
        (path,) = Path(folder).glob("out/*/*/cache/names/**/record.json")
        record = json.loads(path.read_bytes())
    return {"cores": cpu_count(), "seconds": record["provenance"]["seconds"], **record["results"]}


CASES = {
    "naming": naming,
    "int8": with_int8,
    "counter-examples": counter_examples,
    "false-yeses": false_yeses,
    "ink-onnx": commands,
    "watermark-onnx": lambda root: commands(root, "watermark", ["a watermark"]),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("cases", nargs="+", choices=CASES)
    given = parser.parse_args()
    for case in given.cases:
        keep(case, results := CASES[case](given.results))
        print(case, results)
