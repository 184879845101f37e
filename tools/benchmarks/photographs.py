"""Measures audit and debias on real photographs, through the command line.

Run by hand on Linux, in a clean checkout. Records go to results/reference/photographs/.

    python tools/benchmarks/photographs.py DATA MIRROR SCRATCH [CASE ...] [--reuse OUTPUT]

DATA holds full-size copies: waterbirds/ with its metadata.csv, bar/ with train/ and test/, pacs/
with a folder a domain, and Office-Caltech as office/. `--reuse` names an earlier output of audit or
debias, whose pass through the backbone then serves all cases but `speed`.
"""

import argparse
import json
import shutil
import time
from copy import deepcopy
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import onnxruntime
import own_images
import pandas as pd
import photo_sets
import size
import torch
from joblib import cpu_count
from PIL import Image
from safetensors import safe_open
from sklearn.metrics import roc_auc_score

from figureground import Classifier
from figureground.data import tokens
from figureground.data.images.pictures import open_photo
from figureground.data.layouts.names import WORK
from figureground.model import int8, networks
from figureground.model.encoders._base import open_encoder
from figureground.specs import backbones
from figureground.support import files, layout, provenance
from figureground.synthesis.contexts import planting

RECORDS = layout.PUBLISHED.with_name("photographs")
#: The plain pass is timed on one photo in so many.
PLAIN_EVERY = 5


def run(given, out, *words, reuse=True):
    more = ["--reuse", given.reuse] if given.reuse and reuse else []
    return size.run(out.parent, *map(str, [*words, "-o", out, *more]))


def answers(given, folder, paths):
    """As `predict`, but with the tokens of `--reuse` for the images that it holds."""
    model, found = Classifier.load(folder), []
    known = tokens.cached(given.reuse.glob("*/*/cache"), "*") if given.reuse else {}
    for path in paths:
        image = model.prepare(open_photo(path))
        if model.backbone and (place := known.get(tokens.key(image))):
            with safe_open(place[0], "pt") as chunk, torch.no_grad():
                cached = chunk.get_slice("tokens")[place[1] : place[1] + 1].float()
                found.append(model.network(model.backbone.figure(cached)).argmax())
        else:
            found.append(model.predict(image[None]).argmax())
    return np.array(model.classes)[np.array(found)]


def scored(given, out, train, test):
    """A context is rare for a class that has it in under a quarter of its training images."""
    test = test.assign(correct=answers(given, out, test["file"]) == test["label"].to_numpy())
    shares = train.groupby("label")["context"].value_counts(normalize=True)
    rare = [shares.get(key, 0) < 0.25 for key in zip(test["label"], test["context"], strict=True)]
    groups = test.groupby(["label", "context"])["correct"]
    return {
        "images": len(test),
        "accuracy": test["correct"].mean(),
        "worst_group": groups.mean().min(),
        "smallest_group": int(groups.size().min()),
        "rare_contexts": test["correct"][rare].mean() if any(rare) else None,
    }


def debias(given, out, sets, options=("--method", "figure-ground"), control=True):
    train, test = sets(given.data, given.scratch)
    folder = photo_sets.written(out.with_name(f"{out.name}-images"), train)
    run(given, out, "debias", folder, *options)
    report = json.loads((out / "report.json").read_bytes())
    kept = ("method", "verdict", "corrected", "finding", "explanation", "rare_contexts")
    result = {"options": options, "trained_on": len(train)} | {key: report[key] for key in kept}
    result["true"] = result["erm"] = scored(given, out, train, test)
    if control and report["corrected"]:
        run(given, out, "debias", folder, *options, "--method", "erm")
        result["erm"] = scored(given, out, train, test)
    return result if control else {key: value for key, value in result.items() if key != "erm"}


def shipped(given, out):
    """Through `evaluate`, and through the ONNX file alone."""
    result = debias(given, out, photo_sets.bar, control=False)
    _, test = photo_sets.bar(given.data, given.scratch)
    result["evaluate"] = own_images.scores(out, photo_sets.written(out.with_name("bar-test"), test))
    own_images.command("export", out, "-o", exported := out.with_suffix(".onnx"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cpu_count()
    session = onnxruntime.InferenceSession(exported, options)
    photos = (np.asarray(Image.open(file).convert("RGB"))[None] for file in test["file"])
    labels = [session.run(["label"], {"images": photo})[0][0] for photo in photos]
    return result | {"onnx": float((test["label"] == labels).mean())}


def cloudy(images, contexts, rng):
    return planting.apply_clouds(images, contexts, 4, rng)


def planted(given, out, plant):
    """MNIST's 10,000 test digits, 98% in their class's context; scored on 1,500 of the others."""

    def listed(*arguments):
        found = sorted(own_images.mnist(given.mirror, given.scratch, *arguments).glob("*/*"))
        rows = [(file, *file.stem.split("_")[1:]) for file in found]
        return pd.DataFrame(rows, columns=["file", "label", "context"])

    def sets(data, scratch):
        test = listed("train", plant, 0.1, True)
        return listed("t10k", plant, 0.98), test.groupby("label").head(150)

    return debias(given, out, sets, ("--effort", "quick"), control=False)


def audit(given, out, sets):
    train, _ = sets(given.data, given.scratch)
    run(given, out, "audit", photo_sets.written(out.with_name(f"{out.name}-images"), train))
    found = json.loads((out / "audit.json").read_bytes())
    result = {key: found[key] for key in ("images", "verdict", "evidence", "finding")}
    if sets is photo_sets.waterbirds:
        ranked = pd.read_csv(out / "images.csv")
        minority = ranked["path"].str.contains("-water") != (ranked["label"] == "waterbird")
        result["auroc"] = roc_auc_score(minority, ranked["rarity"])
    return result


def plain_pass(paths):
    """Seconds in a float32 network alone, and with loading it and decoding the files.

    They are for PLAIN_EVERY times as many photos as `paths`, as the time is linear.
    """
    from transformers import AutoModel

    start, inside, name = time.monotonic(), 0.0, backbones.DEFAULT
    network = AutoModel.from_pretrained(name, revision=backbones.pinned()[name]).eval()
    loading = time.monotonic() - start
    for first in range(0, len(paths), 16):
        photos = [Image.open(path).convert("RGB") for path in paths[first : first + 16]]
        squares = np.stack([photo.resize((backbones.SIDE,) * 2) for photo in photos])
        batch = (torch.tensor(squares).permute(0, 3, 1, 2).contiguous() / 255 - 0.45) / 0.226
        began = time.monotonic()
        with torch.inference_mode():
            network(batch)
        inside += time.monotonic() - began
    seconds = loading + PLAIN_EVERY * (time.monotonic() - start - loading)
    return {"network_seconds": round(PLAIN_EVERY * inside, 1), "seconds": round(seconds, 1)}


def faster_passes(given, out):
    """The seconds an image of other ways to run the backbone, and how far they move its output."""
    name, paths = backbones.DEFAULT, photo_sets.birds(given.data, 0)["file"][::150]
    encoder = open_encoder(backbones.download(name, backbones.pinned()[name]))
    photos = [Image.open(path).convert("RGB").resize((backbones.SIDE,) * 2) for path in paths]
    batches = (torch.tensor(np.stack(photos)).permute(0, 3, 1, 2).contiguous() / 255).split(4)
    int8.quantise(quantised := deepcopy(encoder))
    ways = {
        "float32": encoder.pooled,
        "INT8": quantised.pooled,
        "196 pixels": lambda batch: encoder.pooled(networks.resize(batch, (196, 196))),
    }
    seconds, outputs = dict.fromkeys(ways, 0.0), {way: [] for way in ways}
    for batch, (way, encode) in product(batches, ways.items()):  # in turn, as machines drift
        began = time.monotonic()
        outputs[way].append(encode(batch))
        seconds[way] += (time.monotonic() - began) / len(photos)
    exact = torch.cat(outputs["float32"])
    cosines = {way: torch.cosine_similarity(torch.cat(outputs[way]), exact).mean() for way in ways}
    return {
        w: {"seconds": round(seconds[w], 3), "cosine": round(float(cosines[w]), 4)} for w in ways
    }


def speed(given, out):
    train = photo_sets.birds(given.data, 0).sample(2000, random_state=0)
    folder = photo_sets.written(out.with_name("speed-images"), train)
    words = "debias", folder, "--namer", "none"
    result = {"debias": run(given, out, *words, reuse=False), "stages": size.stages(out)}
    test = photo_sets.birds(given.data, 2).groupby(["label", "context"]).sample(100, random_state=0)
    shutil.copytree(out, model := out.with_name("speed-model"), ignore=lambda *_: [WORK])
    result["second_method"] = run(given, out, *words, "--method", "lff", reuse=False)
    result["plain"] = plain_pass(list(train["file"][::PLAIN_EVERY]))
    result["ratio"] = result["debias"]["seconds"] / result["plain"]["seconds"]
    return result | {"scores": scored(given, model, train, test)}


def scale(given, out, count):
    """Waterbirds and PACS as nine classes, for the memory and for the time beside the pass.

    The backbone is cut to its first block, which gives tokens of the same size far sooner.
    """
    from transformers import AutoModel

    name, shallow = backbones.DEFAULT, out.with_name("shallow-backbone")
    network = AutoModel.from_pretrained(
        name, revision=backbones.pinned()[name], num_hidden_layers=1
    )
    network.save_pretrained(shallow)
    found = sorted((given.data / "pacs").glob("*/*/*"))
    pacs = pd.DataFrame({"file": found, "label": [f.parent.name for f in found], "context": ""})
    rows = pd.concat([*(photo_sets.birds(given.data, split) for split in range(3)), pacs])
    folder = photo_sets.written(
        out.with_name(f"{out.name}-images"), rows.sample(count, random_state=0)
    )
    result = run(given, out, "debias", folder, "--backbone", shallow, "--namer", "none")
    return result | {"stages": size.stages(out)}


BUILT = ("shared_surround", "close_ups", "second_object", "studio_and_field")
UNBIASED = ("equal_groups", "species", "studio")
SCRATCH = ("--backbone", "none", "--effort", "quick")
CASES = {
    "bar": shipped,
    **{
        f"bar-100-seed{seed}": partial(debias, sets=partial(photo_sets.bar_100, seed=seed))
        for seed in range(3)
    },
    "bar-100-scratch": partial(
        debias, sets=partial(photo_sets.bar_100, seed=0), options=SCRATCH, control=False
    ),
    **{
        name.replace("_", "-"): partial(debias, sets=getattr(photo_sets, name))
        for name in ("waterbirds", *BUILT, *UNBIASED)
    },
    **{
        f"digits-{plant.__name__}": partial(planted, plant=plant)
        for plant in (own_images.coloured, own_images.striped, cloudy)
    },
    **{
        f"audit-{name.replace('_', '-')}": partial(audit, sets=getattr(photo_sets, name))
        for name in ("waterbirds", "bar", "equal_groups")
    },
    "speed": speed,
    "faster-passes": faster_passes,
    **{f"scale-{count}": partial(scale, count=count) for count in (2000, 20_000)},
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for place in ("data", "mirror", "scratch"):
        parser.add_argument(place, type=lambda text: Path(text).absolute())
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--reuse", type=lambda text: Path(text).absolute())
    arguments, machine = parser.parse_args(), provenance.environment() | {"cores": cpu_count()}
    for case in arguments.cases or CASES:
        output = arguments.scratch / case
        shutil.rmtree(output, ignore_errors=True)  # or the cache would be timed
        output.parent.mkdir(parents=True, exist_ok=True)
        results = CASES[case](arguments, output)
        record = json.dumps({"results": results, "provenance": machine}, indent=1)
        files.write_text(RECORDS / f"{case}.json", record + "\n")
        print(case, results, flush=True)
