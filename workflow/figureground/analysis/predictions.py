"""A run's prediction for every scored image."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from figureground import files
from figureground.data.store import Store
from figureground.model import Classifier


def predict(models: Sequence[Classifier], test: Store) -> pd.DataFrame:
    """One row for each test image of each model's classes. Several models are episodes."""
    names = np.array(test.classes)
    tables = []
    for episode, model in enumerate(models):
        rows = np.flatnonzero(np.isin(names, model.classes)[test.labels])
        probabilities = model.predict(test.inputs[rows])
        table = {
            "image": rows,
            "label": names[test.labels[rows]],
            "prediction": np.array(model.classes)[probabilities.argmax(1)],
            "confidence": probabilities.max(1),
        }
        if test.contexts is not None:
            table["context"] = test.contexts[rows]
            table["aligned"] = test.contexts[rows] == test.labels[rows]
        tables.append(pd.DataFrame(table | ({"episode": episode} if len(models) > 1 else {})))
    return pd.concat(tables, ignore_index=True)


def write_predictions(path: Path, table: pd.DataFrame) -> None:
    files.write_text(path, table.to_csv(index=False, float_format="%.4f", lineterminator="\n"))
