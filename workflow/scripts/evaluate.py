"""Score a run's snapshots, and keep the selected model with its predictions and analyses."""

import numpy as np

from figureground import registry
from figureground.analysis import metrics
from figureground.analysis.predictions import predict, write_predictions
from figureground.analysis.subject import Subject
from figureground.data.store import Store
from figureground.model import Classifier
from figureground.stage import Stage, read_record, run
from figureground.training import devices
from figureground.training.jobs import model_folders, snapshot_folder
from figureground.training.selection import select


def evaluate(stage: Stage) -> None:
    train = read_record(stage.inputs["train"])
    settings, snapshots = train["job"]["settings"], train["results"]["snapshots"]
    chosen = select(snapshots, stage.settings["selection"])  # before any test image is opened
    trained = model_folders(stage.inputs["train"], settings)
    test = Store.open(stage.inputs["test"])
    with devices.acquire(stage.device, stage.threads) as device:

        def models(snapshot: int) -> list[Classifier]:
            step = snapshots[snapshot]["step"]
            return [Classifier.load(snapshot_folder(folder, step), device) for folder in trained]

        predicted = [predict(models(index), test) for index in range(len(snapshots))]
        selected = models(chosen)
        for model, folder in zip(selected, model_folders(stage.folder, settings), strict=True):
            model.save(folder / "model")
        for name in stage.settings["analyses"]:
            subject = Subject(selected, Store.open(stage.inputs["templates"]), test, stage.folder)
            stage.results[name] = registry.load("analysis", name).analyse(subject)
        stage.machine |= devices.describe(device)
    write_predictions(stage.folder / "predictions.csv", predicted[chosen])

    correct = np.stack([table["label"] == table["prediction"] for table in predicted])
    best, oracle_accuracy = metrics.oracle(correct, stage.settings["oracle_holdout"])
    stage.results |= {
        **metrics.breakdown(predicted[chosen]),
        "step": snapshots[chosen]["step"],
        "oracle_accuracy": oracle_accuracy,
        "oracle_step": snapshots[best]["step"],
        "test_images": correct.shape[1],
        "snapshots": [
            row | {"accuracy": metrics.percent(hits)}
            for row, hits in zip(snapshots, correct, strict=True)
        ],
    }


if __name__ == "__main__":
    run(evaluate)
