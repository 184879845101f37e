"""Measures learn, audit and debias through the command line, on real data written out as folders.

Run by hand in a clean checkout. Each case's record goes to results/reference/own/.

    python tools/benchmarks/own_images.py MIRROR SCRATCH [CASE ...] [--checkout OLDER]
"""

import argparse
import csv
import json
import os
import shutil
import subprocess
import sys
import time
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
from joblib import cpu_count
from PIL import Image

from figureground.data.benchmarks import glyphs, signs
from figureground.support import files, layout, provenance
from figureground.synthesis.contexts import planting
from figureground.synthesis.contexts.planting import assign_contexts


def command(*words):
    program = [sys.executable, "-c", "from figureground.cli import app; app()", *map(str, words)]
    return subprocess.run(program, check=True, stdout=subprocess.PIPE, text=True).stdout


def timed(*words):
    start = time.monotonic()
    command(*words)
    return round(time.monotonic() - start)


def cost(*words):
    before, seconds, after = os.times(), timed(*words), os.times()
    spent = sum(after[2:4]) - sum(before[2:4])  # by child processes
    return {"seconds": seconds, "cpu_seconds": round(spent)}


def scores(model, images, *options):
    found = json.loads(command("evaluate", model, images, "--json", *options))
    kept = ("accuracy", "balanced_accuracy", "images", "calibration_error", "accepted")
    return {key: found[key] for key in kept if key in found}


def coloured(images, contexts, rng):
    return planting.apply_colour(images, contexts, 4, rng)


def striped(images, contexts, rng):
    """Grey stripes behind the digit, in one of five directions and two widths."""
    rows, columns = np.mgrid[:28, :28]
    kind = contexts[:, None, None, None]
    along = np.cos(kind * np.pi / 5) * columns + np.sin(kind * np.pi / 5) * rows
    phase = along * np.pi / (2 + 2 * (kind >= 5)) + rng.uniform(0, 7, kind.shape)
    return np.maximum(images, 55 + 55 * np.sin(phase)).astype("u1")


def mnist(mirror, scratch, part, plant=None, aligned=0.1, unequal=False):
    """A folder of digits, each named NUMBER_LABEL_CONTEXT. Without `plant`, dark on white."""
    folder = scratch / f"{part}-{plant.__name__ if plant else 'plain'}-{aligned}-{unequal}"
    if folder.exists():
        return folder
    store = glyphs.read_idx(
        [mirror / f"mnist/{part}-{n}-ubyte.gz" for n in ("images-idx3", "labels-idx1")]
    )
    if unequal:
        store = store.take(np.flatnonzero((store.labels == 0) | (np.arange(len(store)) % 30 == 0)))
    rng = np.random.default_rng(1)
    contexts = assign_contexts(store.labels, 10, aligned, rng)
    images = plant(store.images, contexts, rng) if plant else 255 - store.images
    for number, (image, label) in enumerate(zip(images, store.labels, strict=True)):
        (folder / str(label)).mkdir(parents=True, exist_ok=True)
        name = f"{label}/{number}_{label}_{contexts[number]}.png"
        Image.fromarray(image.transpose(1, 2, 0).squeeze()).save(folder / name)
    return folder


def gtsrb(mirror, scratch):
    if (folder := scratch / "gtsrb").exists():
        return folder
    with (
        zipfile.ZipFile(mirror / "gtsrb/GTSRB_Final_Test_Images.zip") as images,
        zipfile.ZipFile(mirror / "gtsrb/GTSRB_Final_Test_GT.zip") as labels,
    ):
        names = {Path(name).stem: name for name in images.namelist()}
        lines = labels.read("GT-final_test.csv").decode().splitlines()
        for row in csv.DictReader(lines, delimiter=";"):
            name = names[Path(row["Filename"]).stem]
            (folder / row["ClassId"]).mkdir(parents=True, exist_ok=True)
            (folder / row["ClassId"] / Path(name).name).write_bytes(images.read(name))
    return folder


def half_frames(mirror, scratch):
    """Each sign of GTSDB's test scenes, anywhere in a square of twice its side.

    A crop that shows most of another labelled sign has no one answer, and is left out.
    """
    folder, rng = scratch / "half-frames", np.random.default_rng(0)
    store = signs.read_gtsdb([max(mirror.glob("gtsdb/*.zip"), key=os.path.getsize)], 600, 900)
    for number, (scene, boxes) in enumerate(zip(store.images, store.boxes, strict=True)):
        boxes = boxes[boxes[:, 4] >= 0].astype(int)
        starts, ends = boxes[:, :2], boxes[:, 2:4]
        for row, (start, end, label) in enumerate(zip(starts, ends, boxes[:, 4], strict=True)):
            side = 2 * max(end - start)
            corner = rng.integers(end - side, start + 1).clip(
                0, np.array(scene.shape[:0:-1]) - side
            )
            shown = (ends.clip(max=corner + side) - starts.clip(min=corner)).clip(0).prod(1)
            if (shown > (ends - starts).prod(1) / 2).sum() == 1:
                (folder / str(label)).mkdir(parents=True, exist_ok=True)
                crop = Image.fromarray(scene.transpose(1, 2, 0)).crop((*corner, *corner + side))
                crop.save(folder / f"{label}/{number}-{row}.png")
    return folder


def unrelated(mirror, scratch, model):
    """The per cent of 300 photos, of BAR's test set and of PACS, that get a confidence over 0.9."""
    folder, rng = scratch / "unrelated", np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    for source, part in (("bar", "/test/"), ("pacs", "/photo/")):
        with zipfile.ZipFile(next(mirror.glob(f"{source}/*.zip"))) as archive:
            names = sorted(n for n in archive.namelist() if part in n and n.endswith(".jpg"))
            for number, name in enumerate(rng.permutation(names)[:150]):
                (folder / f"{source}-{number}.jpg").write_bytes(archive.read(name))
    rows = csv.DictReader(command("predict", model, folder).splitlines())
    return {"unrelated": round(100 * np.mean([float(row["confidence"]) > 0.9 for row in rows]), 1)}


def learn_examples(mirror, scratch, out):
    spent = cost("learn", layout.ROOT / "examples/pictograms", "-o", out, "--effort", "quick")
    return spent | unrelated(mirror, scratch, out)


def learn_catalogue(mirror, scratch, out):
    """Grocery's 81 catalogue pictures. The study `grocery` has their accuracy."""
    (pictures := scratch / "catalogue").mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(next(mirror.glob("grocery/*.zip"))) as archive:
        for name in (name for name in archive.namelist() if name.endswith("_Iconic.jpg")):
            (pictures / Path(name).name.replace("_Iconic", "")).write_bytes(archive.read(name))
    return cost("learn", pictures, "-o", out)


def learn_signs(mirror, scratch, out):
    spent = cost("learn", mirror / "gtsrb/templates", "-o", out)
    loose = {"half_frames": scores(out, half_frames(mirror, scratch))}
    return spent | scores(out, gtsrb(mirror, scratch)) | loose | unrelated(mirror, scratch, out)


def learn_some(mirror, scratch, out, classes, added=None):
    """Some pictograms, scored on their classes' photos. `added` comes in a second run."""
    drawings, photos = (scratch / "outputs" / f"{out.name}-{part}" for part in ("art", "photos"))
    everything = gtsrb(mirror, scratch)
    for folder in (drawings, photos):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)

    def learn(more):
        for label in more:
            shutil.copy(mirror / f"gtsrb/templates/{label}.jpg", drawings)
            shutil.copytree(everything / str(label), photos / str(label))
        return cost("learn", drawings, "-o", out) | scores(out, photos)

    if added is None:
        return learn(classes)
    first, second = learn(set(classes) - {added}), learn([added])
    rows = csv.DictReader(command("predict", out, photos / str(added)).splitlines())
    return second | {
        "recall": np.mean([row["label"] == str(added) for row in rows]),
        "first": first,
    }


def learn_products(mirror, scratch, out):
    """The recipe for products with DINOv2 on the pictograms, scored on every 20th test photo."""
    few = scratch / "gtsrb-few"
    for path in sorted(gtsrb(mirror, scratch).glob("*/*"), key=lambda path: path.name)[::20]:
        (few / path.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, few / path.parent.name)
    spent = cost(
        "learn",
        mirror / "gtsrb/templates",
        "-o",
        out,
        "--kind",
        "product",
        "--backbone",
        "facebook/dinov2-small",
    )
    return spent | scores(out, few)


def learn_digits(mirror, scratch, out):
    spent = cost("learn", mirror / "mnist/templates", "-o", out)
    return spent | scores(out, mnist(mirror, scratch, "t10k")) | unrelated(mirror, scratch, out)


def learn_sixty(mirror, scratch, out):
    """For its time alone: the pictograms, and 17 of them again upside down."""
    drawings = shutil.copytree(mirror / "gtsrb/templates", scratch / "sixty", dirs_exist_ok=True)
    for number in range(17):
        Image.open(drawings / f"{number}.jpg").rotate(180).save(drawings / f"turned {number}.png")
    return {"seconds": timed("learn", drawings, "-o", out, "--effort", "quick")}


def audit(mirror, scratch, out, **data):
    seconds = timed("audit", mnist(mirror, scratch, "train", **data), "-o", out)
    found = json.loads((out / "audit.json").read_bytes())
    result = {"seconds": seconds} | {key: found[key] for key in ("images", "verdict", "evidence")}
    if "aligned" in data:
        with (out / "images.csv").open() as file:
            rare = [row["path"][-5] != row["label"] for row in csv.DictReader(file)]
        result |= {"conflicting": sum(rare), "precision": np.mean(rare[: sum(rare)])}
    return result


def debias(mirror, scratch, out, plant):
    images, unbiased = (
        mnist(mirror, scratch, "train", plant, 0.99),
        mnist(mirror, scratch, "t10k", plant),
    )
    result = {"seconds": timed("debias", images, "-o", out, "--repeats", "1")}
    report = json.loads((out / "report.json").read_bytes())
    result |= {key: report[key] for key in ("finding", "chosen")}
    result["unbiased"] = scores(out, unbiased)
    command("debias", images, "-o", out, "--repeats", "1", "--method", "erm")
    return result | {"unbiased_erm": scores(out, unbiased)}


CASES = {
    "learn-signs": learn_signs,
    "learn-examples": learn_examples,
    "learn-catalogue": learn_catalogue,
    "learn-signs-product": learn_products,
    "learn-sixty-quick": learn_sixty,
    "learn-signs-added": partial(learn_some, classes=range(43), added=4),
    "learn-fourteen": partial(learn_some, classes=range(1, 43, 3)),
    "learn-fourteen-added": partial(learn_some, classes=range(1, 43, 3), added=4),
    "learn-digits": learn_digits,
    "audit-colour-99": partial(audit, plant=coloured, aligned=0.99),
    "audit-colour-balanced": partial(audit, plant=coloured),
    "audit-colour-unequal": partial(audit, plant=coloured, unequal=True),
    "audit-stripes-99": partial(audit, plant=striped, aligned=0.99),
    "audit-stripes-balanced": partial(audit, plant=striped),
    "debias-stripes-99": partial(debias, plant=striped),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mirror", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--checkout", type=Path, help="Measure this one's commands, to compare.")
    arguments, machine = parser.parse_args(), provenance.environment() | {"cores": cpu_count()}
    suffix = ""
    if arguments.checkout:
        os.environ["PYTHONPATH"] = str(arguments.checkout.resolve() / "workflow")
        describe = ["git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
        commit = subprocess.check_output(describe, cwd=arguments.checkout, text=True).strip()
        machine["commit"], suffix = commit, f"-at-{commit[:7]}"
    for case in arguments.cases or CASES:
        output = arguments.scratch / "outputs" / case
        shutil.rmtree(output, ignore_errors=True)  # or the cache would be timed
        results = CASES[case](arguments.mirror, arguments.scratch, output)
        record = json.dumps({"results": results, "provenance": machine}, indent=1)
        files.write_text(layout.PUBLISHED.parent / "own" / f"{case}{suffix}.json", record + "\n")
        print(case, results, flush=True)
