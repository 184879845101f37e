"""Scores what `debias` delivers on a biased set whose true groups are known.

    python tools/benchmarks/cues.py SET SCRATCH [--seeds 0 1 2] [--ignore CUE] [--onnx]

SET holds `train/CLASS/` and `test/CLASS/`, and their contexts in `train-groups.csv` and
`groups.csv`, as `path,label,context`. `debias` is given the test images' contexts alone, to score
by. The record goes to results/reference/cues/.
"""

import argparse
import csv
import json
from collections import Counter
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image

import figureground
from figureground.support import files, layout, provenance


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def found_share(report, training):
    """The share of true counter-examples among as many of the first cue's clearest exceptions."""
    sizes = Counter((row["label"], row["context"]) for row in training)
    usual = {label: context for (label, context), _ in reversed(sizes.most_common())}
    true = {f"train/{row['path']}" for row in training if row["context"] != usual[row["label"]]}
    listed = report["cues"][0]["counter_examples"] if report["cues"] else []
    return len(true & set(listed[: len(true)])) / len(true) if true else None


def worst_through_onnx(model, folder, tested):
    figureground.export(model, path := model.with_suffix(".onnx"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, groups = onnxruntime.InferenceSession(path, options), {}
    for row in tested:
        photo = np.asarray(Image.open(folder / "test" / row["path"]).convert("RGB"))
        (label,) = session.run(["label"], {"images": photo[None]})[0]
        groups.setdefault((row["label"], row["context"]), []).append(label == row["label"])
    return min(np.mean(each) for each in groups.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--ignore", action="append", default=[])
    parser.add_argument("--onnx", action="store_true", help="also score the exported file")
    parser.add_argument("--cores", type=int)
    parser.add_argument("--reuse", type=Path)
    given = parser.parse_args()
    name, tested = given.set.name, rows(given.set / "groups.csv")
    contexts = given.scratch / f"{name}.csv"
    lines = (f"test/{row['path']},{row['context']}\n" for row in tested)
    files.write_text(contexts, "path,context\n" + "".join(lines))

    for seed in given.seeds:
        model = given.scratch / name
        options = {"ignore": given.ignore, "cores": given.cores, "reuse": given.reuse, "seed": seed}
        report = figureground.debias(given.set, model, metadata=contexts, **options)
        worst = {method: group["accuracy"] for method, group in report["labelled_groups"].items()}
        record = {key: report[key] for key in ("verdict", "method", "removed", "groups")} | {
            "ignore": given.ignore,
            "worst_group": report["scores"]["worst_group_accuracy"],
            "mean_of_groups": np.mean([group["accuracy"] for group in report["scores"]["groups"]]),
            "erm_worst_group": worst["erm"],
            "counter_examples_found": found_share(report, rows(given.set / "train-groups.csv")),
            "commit": provenance.commit(),
        }
        if given.onnx:
            record["onnx_worst_group"] = worst_through_onnx(model, given.set, tested)
        path = layout.PUBLISHED.parent / "cues" / f"{name}-seed{seed}.json"
        files.write_text(path, json.dumps(record, indent=1) + "\n")
        print(name, seed, {key: value for key, value in record.items() if key != "groups"})


if __name__ == "__main__":
    main()
