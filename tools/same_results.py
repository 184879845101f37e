"""Fails if two commits give other stores, weights or predictions under the same revisions.

    python tools/same_results.py [BEFORE [AFTER]] [--only CASE,...] [--scratch FOLDER]

Each commit runs the cases of same_results.yaml with its own code, through the command line, and
only its output files are read. So the two may be laid out in any way. A difference is excused
where a revision or a setting behind that result differs too.
"""

import argparse
import csv
import hashlib
import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import yaml
from filelock import FileLock

ROOT = Path(__file__).parents[1]
CASES = Path(__file__).with_suffix(".yaml")
INPUTS = Path(__file__).with_name("same_results_inputs.py")
#: All that a commit needs to run.
CODE = (
    *("Snakefile", "config.yaml", "pyproject.toml", "envs", "profiles", "workflow"),
    *("results/reference/published.csv", "results/reference/costs.csv"),
)
#: The keys of a report whose text is a result. Other text is prose or a path, and may change.
WORDS = {"verdict", "method", "operators", "probe", "ranked_by", "classes", "label"}
#: Run by each commit, as `python -c ANSWER FUNCTION IMAGES MODEL...`.
ANSWER = """
import json, pathlib, sys, figureground
name, images, *models = sys.argv[1:]
for model in models:
    rows = getattr(figureground, name)(model, images, threshold=0 if name == "detect" else None)
    pathlib.Path(model, f"{name}.json").write_text(json.dumps(rows))
"""

Json = dict[str, Any]


class Failed(Exception):
    """A commit could not run a case."""


# Running


def digest(*parts: bytes | str) -> str:
    found = hashlib.sha256()
    for part in parts:
        found.update(part.encode() if isinstance(part, str) else part)
    return found.hexdigest()[:12]


def git(*words: str) -> bytes:
    return subprocess.run(["git", *words], cwd=ROOT, check=True, capture_output=True).stdout


def code_of(commit: str | None) -> dict[str, bytes]:
    """The files of a commit by their paths, or with None those of the working tree."""
    if commit is None:
        listed = git("ls-files", "-z", "--cached", "--others", "--exclude-standard", *CODE)
        paths = listed.decode().split("\0")
        return {path: (ROOT / path).read_bytes() for path in paths if (ROOT / path).is_file()}
    present = git("ls-tree", "--name-only", commit, *CODE).decode().split()
    with tarfile.open(fileobj=io.BytesIO(git("archive", commit, *present))) as archive:
        files = ((member.name, archive.extractfile(member)) for member in archive)
        return {path: file.read() for path, file in files if file}


def check_out(code: dict[str, bytes], scratch: Path) -> Path:
    """Writes the files into a folder named after their content, which also keeps their runs."""
    folder = scratch / digest(*(part for path in sorted(code) for part in (path, code[path])))
    with FileLock(f"{folder}.lock"):
        for path, content in code.items():
            if not (file := folder / "code" / path).is_file():
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
    return folder / "code"


def make_inputs(scratch: Path) -> Path:
    folder = scratch / f"inputs-{digest(INPUTS.read_bytes())}"
    with FileLock(f"{folder}.lock"):
        if not folder.is_dir():
            unfinished = tempfile.mkdtemp(dir=scratch)
            subprocess.run([sys.executable, INPUTS, unfinished], check=True)
            Path(unfinished).rename(folder)
    return folder


def load_cases() -> dict[str, Json]:
    """Each case, with the sources that its studies name."""
    listed = yaml.safe_load(CASES.read_bytes())
    for case in listed["cases"].values():
        studies = case.get("studies", {}).values()
        named = {study.get(key) for study in studies for key in ("data", "templates")}
        case["sources"] = {
            name: entry for name, entry in listed["sources"].items() if name in named
        }
    return dict(listed["cases"])


def preset_for(case: Json, code: Path) -> Json:
    """The case's studies, without the methods that this commit does not have."""
    modules = (code / "workflow" / "figureground" / "methods").rglob("*.py")
    methods = {path.stem.replace("_", "-") for path in modules}
    studies = {}
    for name, study in case["studies"].items():
        experiments = study["experiments"].items()
        kept = {key: each for key, each in experiments if each.get("method", key) in methods}
        if kept:
            studies[name] = study | {"title": name, "experiments": kept}
    return {"seeds": [0], "studies": studies}


def run_case(name: str, case: Json, code: Path, inputs: Path) -> Path:
    """The folder in which the commit has run the case, now or earlier."""
    described = json.dumps(case, sort_keys=True)
    used = [inputs / each for each in sorted(set(re.findall(r"inputs/([\w.-]+)", described)))]
    files = [file for each in used for file in (each, *sorted(each.rglob("*"))) if file.is_file()]
    folder = code.with_name(f"{name}-{digest(described, *map(Path.read_bytes, files))}")
    with FileLock(f"{folder}.lock"):
        if not (folder / "seconds.txt").is_file():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            (folder / "inputs").symlink_to(inputs)
            start = time.monotonic()
            execute(case, code, folder)
            (folder / "seconds.txt").write_text(f"{time.monotonic() - start:.0f}")
    return folder


def execute(case: Json, code: Path, folder: Path) -> None:
    def python(*words: str) -> None:
        # One thread, as another number of them rounds differently.
        variables = {"PYTHONPATH": str(code / "workflow"), "OMP_NUM_THREADS": "1"}
        variables |= {"HF_HUB_OFFLINE": "1", "FIGUREGROUND_MIRROR": ""}
        with (log := folder / "log.txt").open("a") as file:
            streams: Json = {"stdout": file, "stderr": file}
            command = [sys.executable, "-c", *words]
            done = subprocess.run(command, cwd=folder, env=os.environ | variables, **streams)
        if done.returncode:
            raise Failed("\n    ".join([f"{log} ends:", *log.read_text().splitlines()[-15:]]))

    scripts = tomllib.loads((code / "pyproject.toml").read_text("utf-8"))["project"]["scripts"]
    program = "from {0} import {1}; {1}()".format(*scripts["figureground"].split(":"))
    for command in case.get("commands", ()):
        python(program, *shlex.split(command), "--cores", "1", "--device", "cpu")
    if "commands" not in case:
        config = {"device": "cpu", "sources": case["sources"] or None} | case.get("config", {})
        if "studies" in case:
            (folder / "preset.yaml").write_text(yaml.safe_dump(preset_for(case, code)))
            config["preset"] = "preset.yaml"
        if "weights" in case:
            shutil.copytree(folder / case["weights"], folder / "results" / "downloads" / "weights")
        (folder / "config.yaml").write_text(yaml.safe_dump(config))
        python(program, "run", "--verbose", "--cores", "1", "--until", "tables")
    found = [path for each in outputs(folder).values() for path in each.rglob("model.json")]
    models = [str(path.parent) for path in found if ".figureground" not in path.parts]
    for function in sorted(case.keys() & {"predict", "detect"}):
        python(ANSWER, function, case[function], *models)


# Reading


@dataclass
class Result:
    #: What is compared, by name: numbers, and digests of tensors and tables.
    values: Json
    #: The revision of each stage and method behind it.
    revisions: dict[str, int]
    #: Each setting behind it, with the values that its jobs give it.
    settings: dict[str, set[str]]


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """The values in nested JSON, under names such as `scores.groups.0.accuracy`."""
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(each, f"{name}.{key}" if name else str(key))
        if isinstance(value, list):
            yield f"{name}.length", len(value)
    else:
        yield name, value


def figures(document: Any) -> Json:
    """The numbers, truth values and chosen words of a document."""
    return {
        name: value
        for name, value in leaves(document)
        if not isinstance(value, str) or re.sub(r"\.\d+", "", name).split(".")[-1] in WORDS
    }


def values_in(path: Path) -> Json:
    """What counts of one output file."""
    if path.suffix == ".safetensors":
        tensors = safetensors.numpy.load_file(path).items()
        return {name: digest(str(each.shape), each.tobytes()) for name, each in tensors}
    if path.suffix == ".csv":
        rows = read_csv(path)
        columns = rows[0] if rows else ()
        return {f"column {key}": digest(json.dumps([row[key] for row in rows])) for key in columns}
    document = read_json(path)
    if path.name == "record.json":
        return figures(document["results"])
    if path.name == "model.json":
        return figures({key: document[key] for key in ("classes", "temperature", "threshold")})
    if path.name in ("report.json", "audit.json"):
        return figures({k: v for k, v in document.items() if k not in ("version", "warnings")})
    return figures(document)


def result_of(values: Json, records: Iterable[Path]) -> Result:
    """Adds the revisions and settings of those records' jobs, and of all jobs before them."""
    result = Result(values, {}, defaultdict(set))
    for record in map(read_json, records):
        for job in (record["job"], *record["upstream"].values()):
            result.revisions |= job.get("revisions", {})
            settings = job["settings"]
            # Only what a user can set. Other keys are internal, and must not excuse a refactoring.
            for name, value in leaves({key: settings.get(key, {}) for key in ("options", "bias")}):
                owner = settings.get("method", job["stage"])
                result.settings[f"{owner} {name.partition('.')[2]}"].add(json.dumps(value))
    return result


def outputs(folder: Path) -> dict[str, Path]:
    """The output folder of each command, and the evaluation of each run."""
    found = {path.parent.name: path.parent for path in folder.glob("*/.figureground")}
    if (runs := folder / "results" / "tables" / "runs.csv").is_file():
        for row in read_csv(runs):
            name = "{study} {setting} {experiment} seed {seed}".format(**row)
            found[name] = folder / "results" / row["folder"]
    return found


def read_outputs(folder: Path) -> dict[str, Result]:
    results = {}
    for name, output in outputs(folder).items():
        values = {}
        for path in sorted(output.rglob("*")):
            place = path.relative_to(output)
            is_private = any(part.startswith(".") for part in place.parts)
            # A linked backbone is a copy of the input, and stores and embeddings feed pictures.
            is_skipped = path.stem in ("backbone", "store", "embedding")
            if path.suffix in (".json", ".csv", ".safetensors") and not (is_private or is_skipped):
                values |= {f"{place} {key}": value for key, value in values_in(path).items()}
        results[name] = result_of(values, output.rglob("record.json"))
    return results


def read_stores(folder: Path) -> dict[str, Result]:
    """For each stage that writes stores, a digest of each image or row of features in them.

    How rows are grouped and how often they are stored is free to change. Their order and labels
    show in the weights. A mirrored image counts as the image, and thumbnails do not count.
    """
    rows: dict[str, Json] = defaultdict(dict)
    records = defaultdict(list)
    for store in (path.parent for path in folder.glob("*/**/store.json")):
        if (record := store / "record.json").is_file():
            records[stage := read_json(record)["job"]["stage"]].append(record)
            for path in store.glob("*.npy"):
                array = np.load(path)
                is_thumbnails = path.stem == "images" and (store / "features.npy").is_file()
                for row in array if array.ndim > 1 and not is_thumbnails else ():
                    views = (row, row[..., ::-1]) if path.stem == "images" else (row,)
                    rows[stage][min(digest(view.tobytes()) for view in views)] = path.stem
    return {stage: result_of(rows[stage], records[stage]) for stage in records}


# Comparing


@dataclass
class Difference:
    name: str
    what: str
    #: The revisions and settings that differ too.
    excuses: list[str]


def excuses(before: Result, after: Result) -> list[str]:
    found = []
    for name in sorted(before.revisions | after.revisions):
        old, new = before.revisions.get(name, 1), after.revisions.get(name, 1)
        if old != new:
            found.append(f"the revision of {name} went from {old} to {new}")
    for name in sorted(before.settings.keys() & after.settings.keys()):
        was, now = (" and ".join(sorted(each.settings[name])) for each in (before, after))
        if was != now:
            found.append(f"the setting {name} went from {was} to {now}")
    return found


def changes(before: Json, after: Json) -> str:
    """Names the first changed value of each file. The later commit may add values."""
    by_file = defaultdict(list)
    for key, old in before.items():
        new = after.get(key, "nothing")
        if old != new and repr(old) != repr(new):  # NaN is not equal to itself
            file, _, name = key.partition(" ")
            by_file[file].append(f"{name} was {old}, is {new}")
    return "\n    ".join(
        f"{file}: {len(all_)} changed; {all_[0]}" for file, all_ in by_file.items()
    )


def differences(before: Path, after: Path) -> tuple[int, list[Difference]]:
    """How many values two runs of a case were compared on, and where they differ."""
    found = []
    old_stores, new_stores = read_stores(before), read_stores(after)
    kept = {row for result in new_stores.values() for row in result.values}
    for stage, old in old_stores.items():
        if lost := [array for row, array in old.values.items() if row not in kept]:
            # A stage that is gone may have become any of the new ones.
            heirs = [stage] if stage in new_stores else new_stores.keys() - old_stores.keys()
            reasons = [text for heir in heirs for text in excuses(old, new_stores[heir])]
            what = f"{len(lost)} rows of {', '.join(sorted(set(lost)))} are in no store"
            found.append(Difference(f"the stores of {stage}", what, reasons))
    old_outputs, new_outputs = read_outputs(before), read_outputs(after)
    if not old_outputs:
        raise Failed(f"{before} holds no output to compare.")
    for name, old in old_outputs.items():
        if name not in new_outputs:
            found.append(Difference(name, "it is missing", []))
        elif what := changes(old.values, new_outputs[name].values):
            found.append(Difference(name, what, excuses(old, new_outputs[name])))
    count = sum(len(each.values) for each in (*old_stores.values(), *old_outputs.values()))
    return count, found


def report(name: str, before: Path, after: Path, is_strict: bool) -> bool:
    """Prints the verdict on a case, and returns whether it passes."""
    count, found = differences(before, after)
    passes = all(each.excuses and not is_strict for each in found)
    verdict = "same" if not found else "excused" if passes else "DIFFERENT"
    seconds = " and ".join((each / "seconds.txt").read_text() for each in (before, after))
    print(f"{name:20} {verdict:10} {count:,} values; ran in {seconds} s", flush=True)
    for each in found:
        reasons = "; ".join(each.excuses[:4]) or "no revision or setting behind it differs"
        print(f"  {each.name} ({reasons})\n    {each.what}")
    if not passes:
        print(f"  The runs are in {before} and {after}.")
    return passes


def parser(cases: Iterable[str]) -> argparse.ArgumentParser:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.add_argument("before", nargs="?", default="HEAD", help="by default, HEAD")
    parser.add_argument("after", nargs="?", help="by default, the working tree")
    parser.add_argument("--only", help=f"some of {', '.join(cases)}; by default all but quick")
    parser.add_argument("--strict", action="store_true", help="excuse nothing, for a refactoring")
    parser.add_argument("--scratch", type=Path, help="keeps the runs, so that none is repeated")
    parser.add_argument("--jobs", type=int, default=1, help="how many run at once, on a core each")
    return parser


def main(words: list[str]) -> int:
    cases = load_cases()
    given = (arguments := parser(cases)).parse_args(words)
    names = given.only.split(",") if given.only else [name for name in cases if name != "quick"]
    if unknown := set(names) - cases.keys():
        arguments.error(f"there is no case {min(unknown)}. Choose from {', '.join(cases)}.")
    try:
        codes = code_of(given.before), code_of(given.after)
    except subprocess.CalledProcessError as error:
        arguments.error(error.stderr.decode().strip())
    if codes[0] == codes[1]:
        print("Nothing to compare: the code, the presets and the Snakefile are the same.")
        return 0

    scratch = (given.scratch or Path(tempfile.mkdtemp(prefix="same-results-"))).absolute()
    scratch.mkdir(parents=True, exist_ok=True)
    inputs, checkouts = make_inputs(scratch), [check_out(code, scratch) for code in codes]
    failed = []
    with ThreadPoolExecutor(given.jobs) as pool:
        runs = {
            n: [pool.submit(run_case, n, cases[n], c, inputs) for c in checkouts] for n in names
        }
        for name, (before, after) in runs.items():
            try:
                if not report(name, before.result(), after.result(), given.strict):
                    failed.append(name)
            except Failed as error:
                which = given.before if before.exception() else given.after or "the working tree"
                print(f"{name:20} FAILED     in {which}. {error}", flush=True)
                failed.append(name)
    if failed:
        print("If a result is meant to move, raise the `revision` of its stage or method.")
    elif not given.scratch:
        shutil.rmtree(scratch)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
