"""A run's prediction for every scored image, as CSV."""

import csv
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from figureground import files
from figureground.data.store import Store


def write_predictions(path: Path, probabilities: NDArray[np.float32], test: Store) -> None:
    columns = {
        "image": range(len(test)),
        "label": [test.classes[label] for label in test.labels],
        "prediction": [test.classes[label] for label in probabilities.argmax(1)],
        "confidence": [f"{confidence:.4f}" for confidence in probabilities.max(1)],
    }
    if test.contexts is not None:
        columns["context"] = test.contexts.tolist()
    with files.atomic(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(
            [list(columns), *zip(*columns.values(), strict=True)]
        )
