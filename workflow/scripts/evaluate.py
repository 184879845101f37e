"""Score a run's snapshots, and keep the selected model with its predictions."""

import numpy as np

from figureground.analysis import metrics
from figureground.analysis.predictions import write_predictions
from figureground.data.store import Store
from figureground.model import Classifier
from figureground.stage import Stage, read_record, run
from figureground.training import devices
from figureground.training.jobs import snapshot_folder
from figureground.training.selection import select


def evaluate(stage: Stage) -> None:
    snapshots = read_record(stage.inputs["train"])["results"]["snapshots"]
    chosen = select(snapshots, stage.settings["selection"])  # before any test image is opened
    folders = [snapshot_folder(stage.inputs["train"], row["step"]) for row in snapshots]
    Classifier.load(folders[chosen]).save(stage.folder / "model")

    test = Store.open(stage.inputs["test"])
    with devices.acquire(stage.device, stage.threads) as device:
        predicted = [Classifier.load(folder, device).predict(test.images) for folder in folders]
        stage.machine |= devices.describe(device)
    write_predictions(stage.folder / "predictions.csv", predicted[chosen], test)

    correct = np.stack([probabilities.argmax(1) == test.labels for probabilities in predicted])
    best, oracle_accuracy = metrics.oracle(correct, stage.settings["oracle_holdout"])
    stage.results |= {
        **metrics.breakdown(correct[chosen], test),
        "step": snapshots[chosen]["step"],
        "oracle_accuracy": oracle_accuracy,
        "oracle_step": snapshots[best]["step"],
        "test_images": len(test),
        "snapshots": [
            row | {"accuracy": metrics.percent(hits)}
            for row, hits in zip(snapshots, correct, strict=True)
        ],
    }


if __name__ == "__main__":
    run(evaluate)
