"""Shows whether two commits give the same weights after a few steps of every method.

    python tools/benchmarks/same_weights.py MIRROR SCRATCH BEFORE [AFTER]

Each commit runs its own workflow on one config, so its internals may be laid out in any way.
SCRATCH keeps the runs, and a commit that is already there is not run again.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

from figureground.engine.declarations import settings_class
from figureground.support import files, layout, registry

BRIEF = {"epochs": 0.1, "fewest_steps": 0, "updates": 3, "fits": 2, "choices": [1]}
STAGES = {"score": {"epochs": 1}, "context": {"steps": 2}}
PHOTOS = {"analyses": [], "snapshots": 1}
STUDIES = {
    "digits": {"kind": "template", "templates": "font-digits", "data": "mnist-5k-whole"},
    "signs": {"kind": "template", "templates": "pictograms", "data": "gtsrb", "artwork": "sign"},
    "colours": {"kind": "bias", "data": "mnist-5k", "context": "colour", "ratios": [95]},
    "styles": {"kind": "domain", "data": "pacs", "domains": ["photo"], "size": 16},
    "places": {"kind": "bias", "data": "bar", "context": "natural", "ratios": [100], "size": 28},
}


def git(*words):
    return subprocess.check_output(["git", *words], cwd=layout.ROOT)


def study_of(kind):
    if kind.study == "template":
        return "digits" if "stroke" in kind.artwork and not kind.real else "signs"
    return (
        "places"
        if "tokens" in kind.needs
        else "styles"
        if kind.labels == ("domains",)
        else "colours"
    )


def tiny_backbone(folder):
    if not folder.is_dir():
        import torch
        import transformers

        torch.manual_seed(0)
        sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
        transformers.Dinov2Model(transformers.Dinov2Config(**sizes)).save_pretrained(folder)
    return str(folder)


def preset(checkout, scratch):
    """An experiment for each of today's methods that the checkout has too."""
    studies = {}
    for name in registry.names("methods"):
        kind = settings_class(name)
        module = checkout / "workflow" / "figureground" / "methods" / f"{name.replace('-', '_')}.py"
        if kind.study and module.is_file():
            key = study_of(kind)
            study = studies.setdefault(
                key, STUDIES[key] | PHOTOS | {"title": key, "experiments": {}}
            )
            options = {k: v for k, v in BRIEF.items() if k in kind.model_fields}
            options |= {stage: STAGES[stage] for stage in STAGES if stage in kind.earlier()}
            if key == "places":
                study |= {"backbone": tiny_backbone(scratch / "backbone"), "shards": 1}
            else:
                options.pop("fewest_steps", None)
            study["experiments"][name] = options
    return {"seeds": [0], "studies": studies}


def weights(commit, mirror, scratch):
    """Method -> the checksum of its trained weights."""
    checkout = scratch / git("rev-parse", "--short", commit).decode().strip()
    if not checkout.is_dir():
        checkout.mkdir(parents=True)
        subprocess.run(["tar", "-x", "-C", checkout], input=git("archive", commit), check=True)
    (checkout / "few-steps.yaml").write_text(json.dumps(preset(checkout, scratch)))
    config = ["preset=few-steps.yaml", f"mirror={mirror}", "device=cpu"]
    subprocess.run(
        [sys.executable, "-m", "snakemake", "-c", "all", "-q", "-U", "train", "--config", *config],
        cwd=checkout,
        env=os.environ | {"PYTHONPATH": str(checkout / "workflow")},
        check=True,
    )
    found = checkout.glob("results/runs/*/*/*/seed0-*/snapshots/*/model.safetensors")
    return {path.parts[-5]: files.sha256(path) for path in found}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for place in ("mirror", "scratch"):
        parser.add_argument(place, type=lambda text: Path(text).absolute())
    parser.add_argument("before")
    parser.add_argument("after", nargs="?", default="HEAD")
    given = parser.parse_args()
    before, after = (weights(c, given.mirror, given.scratch) for c in (given.before, given.after))
    for method in sorted(before | after):
        verdict = "same" if before.get(method) == after.get(method) else "DIFFERENT"
        print(f"{method:20} {verdict if method in before else 'new'}")
    sys.exit(any(after.get(method) != checksum for method, checksum in before.items()))
