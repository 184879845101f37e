"""Time and peak memory at the usual size and at ten times it, and how quickly commands start.

Run by hand on Linux, on one core. It needs no download, and 6 GB in SCRATCH.

    python tools/benchmarks/size.py SCRATCH [CASE ...]
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import yaml
from PIL import Image, ImageDraw

from figureground.data.images.pictures import open_photo
from figureground.studies.planner import Plan
from figureground.support import files, layout, provenance

COMMAND = Path(sys.executable).with_name("figureground")
RECORDS = layout.PUBLISHED.with_name("size")

#: Makes each job of a further seed a copy of seed 0's, so that only the workflow is timed.
COPIER = """
import base64, glob, json, os, shutil, sys, zlib

def copy(event, arguments):
    if event != "os.mkdir" or not (specs := [w[7:] for w in sys.argv if w.startswith("--spec=")]):
        return
    job = json.loads(zlib.decompress(base64.urlsafe_b64decode(specs[0])))
    sys.argv.clear()
    if job["names"].get("seed"):
        folder = os.path.join("results", job["folder"])
        head, _, tail = folder.rpartition("/seed")
        (first,) = glob.glob(head + "/seed0-*" + "/evaluation-*" * ("/" in tail))
        skip = shutil.ignore_patterns("log.txt", "evaluation-*", "record.json")
        shutil.copytree(first, folder, ignore=skip, copy_function=os.link, dirs_exist_ok=True)
        shutil.copy(first + "/record.json", folder)
        os._exit(0)

sys.addaudithook(copy)
"""


def run(folder, *words, **variables):
    """What a command and all that it starts cost. Memory is that of the largest process."""
    start, environment = time.monotonic(), os.environ | variables
    with (folder / "output.txt").open("w") as output:
        talk = {"stdout": output, "stderr": output}
        process = subprocess.Popen([COMMAND, *words], cwd=folder, env=environment, **talk)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"figureground {words[0]} failed; see {output.name}")
    return {
        "seconds": round(time.monotonic() - start, 2),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 2),
        "peak_memory_mb": usage.ru_maxrss >> 10,
    }


def stages(folder):
    found = {}
    for path in sorted(folder.glob("**/record.json")):
        record = json.loads(path.read_bytes())
        cost, (seconds, memory) = record["provenance"], found.get(record["job"]["stage"], (0, 0))
        seconds, memory = round(seconds + cost["cpu_seconds"]), max(memory, cost["peak_memory_mb"])
        found[record["job"]["stage"]] = seconds, memory
    return {stage: {"cpu_seconds": s, "peak_memory_mb": m} for stage, (s, m) in found.items()}


def photos(folder, count):
    """`debias` of JPEGs in ten classes: a polygon each, 95% of them on its usual colour."""
    rng = np.random.default_rng(0)
    colours = rng.integers(30, 200, (10, 3))
    for number in range(count):
        label = number % 10
        colour = colours[label if rng.random() < 0.95 else rng.integers(10)]
        blotches = (colour + rng.integers(-30, 30, (6, 6, 3))).astype("u1")
        picture = Image.fromarray(blotches).resize((96, 96), Image.Resampling.BILINEAR)
        place = (*rng.uniform(38, 58, 2), rng.uniform(15, 28))
        ImageDraw.Draw(picture).regular_polygon(place, 3 + label, rng.uniform(0, 360), "white")
        (folder / "photos" / str(label)).mkdir(parents=True, exist_ok=True)
        picture.save(folder / "photos" / str(label) / f"{number}.jpg")
    words = ["debias", "photos", "-o", "out", "--cores", "1", "--repeats", "1"]
    words += ["--set", "network=tiny-cnn", "--set", "epochs=1"]
    return run(folder, *words) | {"again": run(folder, *words), "stages": stages(folder / "out")}


def templates(folder, count, kind):
    """`learn` from random drawings, for as many updates at either size."""
    rng = np.random.default_rng(0)
    (folder / "drawings").mkdir()
    for number in range(count):
        picture = Image.new("RGB", (128, 128), "white")
        if kind == "sign":
            colour = tuple(rng.integers(0, 200, 3).tolist())
            ImageDraw.Draw(picture).ellipse((2, 2, 125, 125), outline=colour, width=14)
        ImageDraw.Draw(picture).line(rng.integers(32, 96, 10).tolist(), "black", 6)
        picture.save(folder / "drawings" / f"{number}.png")
    words = ["learn", "drawings", "-o", "out", "--cores", "1", "--kind", kind]
    return run(folder, *words, "--set", "updates=50") | {"stages": stages(folder / "out")}


def jobs(folder, count):
    """A workflow of that many jobs: planned, run, tabulated and reported."""
    (folder / "sitecustomize.py").write_text(COPIER)
    config = {"studies": "colored-mnist", "settings": 95, "experiments": "erm", "device": "cpu"}
    config["overrides"] = {"colored-mnist": {"methods": {"erm": {"epochs": 1}}}}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    run(folder, "run", "--cores", "1")
    (folder / "config.yaml").write_text(yaml.safe_dump(config | {"seeds": [*range(count // 3)]}))
    planned, paths = run(folder, "run", "--dry-run"), (folder, layout.PACKAGE.parent)
    whole = run(folder, "run", "--cores", "1", PYTHONPATH=os.pathsep.join(map(str, paths)))
    return whole | {"dry run": planned, "again": run(folder, "run")}


def starts(folder):
    """For a rerun, every job of the preset has a stand-in for its record."""
    commands = {"help": ["--help"]}
    for preset in ("demo", "laptop"):
        plan = Plan({"preset": preset, "results": str(folder / preset)})
        summary = plan.path(plan.singles["tables"].folder, "summary.txt")
        for path in map(Path, [*map(plan.record, plan.jobs), *plan.goals, summary]):
            files.write_text(path, "")
            os.utime(path, (1e9, 1e9))
        commands[f"no-op {preset}"] = ["run", "--config", f"preset={preset}", f"results={preset}"]
        run(folder, *commands[f"no-op {preset}"])  # it caches the code's hashes, as a real run has
    commands["snakemake alone"] = ["run", "--verbose", "--version"]
    commands["dry paper"] = ["run", "--dry-run", "--config", "preset=paper", "results=none"]
    return {
        name: median(run(folder, *words)["seconds"] for _ in range(5))
        for name, words in commands.items()
    }


def camera(folder):
    """Seconds to open a 12-megapixel JPEG, whole and as decoding does for a side of 64."""
    noise = np.random.default_rng(0).integers(256, size=(750, 1000, 3), dtype="u1")
    Image.fromarray(noise).resize((4000, 3000)).save(folder / "photo.jpg", quality=90)

    def seconds(enough):
        start = time.monotonic()
        open_photo(folder / "photo.jpg", enough)
        return round(time.monotonic() - start, 3)

    sides = {"whole": None, "reduced": 256}
    return {name: median(seconds(side) for _ in range(5)) for name, side in sides.items()}


CASES = {"starts": starts, "camera": camera}
for times in (1, 10):
    CASES[f"photos-{20_000 * times}"] = partial(photos, count=20_000 * times)
    CASES[f"signs-{100 * times}"] = partial(templates, count=100 * times, kind="sign")
    CASES[f"strokes-{100 * times}"] = partial(templates, count=100 * times, kind="stroke")
    CASES[f"jobs-{500 * times}"] = partial(jobs, count=500 * times)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    arguments, machine = parser.parse_args(), provenance.environment()
    for case in arguments.cases or CASES:
        place = arguments.scratch.absolute() / case
        shutil.rmtree(place, ignore_errors=True)  # or the cache would be timed
        place.mkdir(parents=True)
        results = CASES[case](place)
        record = json.dumps({"results": results, "provenance": machine}, indent=1)
        files.write_text(RECORDS / f"{case}.json", record + "\n")
        print(case, results, flush=True)
