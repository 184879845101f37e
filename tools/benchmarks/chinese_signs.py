"""What the threshold of `learn --reject` accepts of another country's signs.

    python tools/benchmarks/chinese_signs.py PHOTOS RESULTS

PHOTOS is `dataset/` of cheahshingdhee/Traffic_Sign_Recognition, which holds a part of the Chinese
Traffic Sign Recognition Database. RESULTS has the `laptop` runs of `shipped` in `unknown-signs`.
"""

import argparse
import json
import math
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

from figureground import Classifier
from figureground.specs.config import Config
from figureground.studies.prerequisites import stand_ins
from figureground.studies.runs import Runs
from figureground.support import files, layout, provenance

RECORD = layout.PUBLISHED.with_name("own") / "chinese-signs.json"
#: Model-labelled: a Chinese class -> the German one with the same artwork. Others are unknown.
GERMAN = {"002": "1", "004": "2", "005": "3", "006": "4", "007": "5", "020": "36", "026": "38"}
GERMAN |= {"033": "26", "055": "17"}
#: These mean what a German sign does, with other colours or words, so neither answer is wrong.
AMBIGUOUS = ("034", "035", "048", "052")
#: The most photos of a class, as some have hundreds of near copies.
MOST = 40


def photos(folder):
    """The photos, and each one's German class or None."""
    by_class = defaultdict(list)
    for path in sorted(folder.glob("*/[0-9][0-9][0-9]_*")):
        if path.name[:3] not in AMBIGUOUS:
            by_class[path.name[:3]].append(path)
    kept = [path for own in by_class.values() for path in own[:: math.ceil(len(own) / MOST)]]
    return [Image.open(p).convert("RGB") for p in kept], [GERMAN.get(p.name[:3]) for p in kept]


def accepted(model, images, labels):
    answers = np.array([model.answer(each) for each in model.predict(images)])
    is_known, is_accepted = np.isin(labels, model.classes), np.isin(answers, model.classes)
    return {
        "known": int(is_known.sum()),
        "unknown": int((~is_known).sum()),
        "known_accepted": round(100 * is_accepted[is_known].mean(), 1),
        "known_right": round(100 * (answers == labels)[is_known].mean(), 1),
        "unknown_accepted": round(100 * is_accepted[~is_known].mean(), 1),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("results", type=Path)
    given = parser.parse_args()
    config = Config(preset="laptop", studies="unknown-signs", experiments="shipped")
    runs, shown = (
        Runs(config.model_copy(update={"sources": stand_ins(config)})),
        photos(given.photos),
    )
    folders = {run.seed: given.results / runs.job(run).folder for run in runs.requested()}
    results = {seed: accepted(Classifier.load(f / "model"), *shown) for seed, f in folders.items()}
    record = {"results": results, "provenance": provenance.environment()}
    files.write_text(RECORD, json.dumps(record, indent=1) + "\n")
    print(results)
