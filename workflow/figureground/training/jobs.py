"""Trains a job's method and saves its snapshots, for the stages `score`, `context` and `train`."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor

from figureground.data.store import Store, open_data, write_array
from figureground.data.subsets import draw_episodes
from figureground.methods._base import Method, build
from figureground.methods.debiasing._weighting import Reweighting
from figureground.model import networks
from figureground.model.classifier import Classifier, save_weights
from figureground.support import files
from figureground.support.jobs import JobContext, read_record
from figureground.support.seeding import Streams, derive
from figureground.training import devices, tensorboard
from figureground.training.loading import load_data
from figureground.training.loop import Checkpoint, Diverged, History, Row, fit

log = logging.getLogger("figureground")

#: In a snapshot, the weights of the network that is meant to take the shortcut.
READER = "context-reader.safetensors"

#: Saves what a stage keeps of a fitted method, into the given folder.
Keep = Callable[[Any, Path], None]


def choice(inputs: Mapping[str, Path]) -> dict[str, Any]:
    """The results of the stage that chose among a method's settings, if one did."""
    if "removal" in inputs and (made := read_record(inputs["removal"])["results"].get("choice")):
        return made
    found = [inputs[name] for name in ("audition", "fallback") if name in inputs]
    return read_record(found[0])["results"] if found else {}


def fit_stage(job: JobContext, keep: Keep) -> None:
    """Train the job's method. In a study, diverging is a result, which later stages pass on."""
    for name in job.inputs.keys() & {"score", "context"}:
        if reason := read_record(job.inputs[name])["results"].get("diverged"):
            job.results["diverged"] = reason
            return
    if "control" in job.inputs and choice(job.inputs).get("ordinary"):
        _adopt(job.inputs["control"], job)
        return
    try:
        _fit_all(job, keep)
    except Diverged as error:
        if not job.settings.get("may_diverge"):
            raise
        log.warning("%s", error)
        job.results["diverged"] = str(error)


def _adopt(control: Path, job: JobContext) -> None:
    """Take over the model of ordinary training, which a method that corrects nothing would give."""
    log.info("nothing is corrected, so this is the model of ordinary training")
    for path in control.glob("snapshots/*/*"):
        files.link(path, job.folder / path.relative_to(control))
    job.results |= read_record(control)["results"]


def _fit_all(job: JobContext, keep: Keep) -> None:
    """Train the method once, or once for each episode."""
    store, seed = open_data(job.inputs), job.settings["seed"]
    if share := job.settings.get("known"):
        order = np.random.default_rng(derive(seed, "known")).permutation(len(store.classes))
        rows = sorted(order[: max(round(share * len(order)), 2)])
        store = store.only([store.classes[row] for row in rows])
    with devices.acquire(job.device, job.threads) as device:
        job.machine |= devices.describe(device)
        if "episodes" in job.settings:
            histories = _fit_episodes(job, store, device, keep)
        else:
            histories = [_fit(job, store, Streams(seed, device), job.folder, keep)]
        job.machine |= devices.describe(device)
    job.results["curves"] = _mean([history.curves for history in histories])
    job.results["snapshots"] = _mean([history.snapshots for history in histories])


def model_folders(run: Path, settings: dict[str, Any]) -> list[Path]:
    """Where each model of a run was trained: the run's own folder, or one for each episode."""
    if "episodes" not in settings:
        return [run]
    return [run / f"episode{number}" for number in range(settings["episodes"]["count"])]


def snapshot_folder(trained: Path, step: int) -> Path:
    return trained / "snapshots" / f"step{step}"


def snapshot_folders(run: Path) -> list[Path]:
    """The snapshot folders of a finished run with one model, earliest first."""
    return [snapshot_folder(run, row["step"]) for row in read_record(run)["results"]["snapshots"]]


def save_array(path: Path, values: Tensor) -> None:
    write_array(path, values.cpu().numpy())


def _fit_episodes(job: JobContext, store: Store, device: torch.device, keep: Keep) -> list[History]:
    """Train all episodes in this job, as starting a process can take longer than an episode."""
    settings, seed = job.settings, job.settings["seed"]
    episodes = draw_episodes(store.classes, seed, **settings["episodes"])
    folders = model_folders(job.folder, settings)
    # Finished episodes are marked, so that a resumed job skips them.
    marks = [folder / "finished.json" for folder in folders]
    histories = []
    for number, (classes, folder, mark) in enumerate(zip(episodes, folders, marks, strict=True)):
        if mark.exists():
            saved = files.read_document(mark, "checkpoint")
            history, job.stopwatch.earlier = History(**saved["history"]), saved["time"]
        else:
            streams = Streams(derive(seed, "episode", number), device)
            history = _fit(job, store.only(classes), streams, folder, keep)
            saved = {"history": asdict(history), "time": job.stopwatch.read()}
            files.write_document(mark, "checkpoint", saved)
            left = saved["time"]["seconds"] / (number + 1) * (len(episodes) - number - 1)
            log.info("episode %d/%d done, %.0f s left", number + 1, len(episodes), left)
        histories.append(history)
        (folder / job.checkpoint.name).unlink(missing_ok=True)
    job.scratch += marks
    return histories


def _fit(job: JobContext, store: Store, streams: Streams, folder: Path, keep: Keep) -> History:
    settings = job.settings
    data = load_data(store, job.inputs, settings, streams.device)
    chosen = choice(job.inputs)
    if "method" in chosen:
        method = build(chosen["method"], {}, data, streams)
    else:
        method = build(
            settings["method"], settings["options"] | chosen.get("chosen", {}), data, streams
        )
    if earlier := job.inputs.get("earlier"):
        model = Classifier.load(snapshot_folders(earlier)[-1], streams.device)
        log.info("starting from the model of %d classes; --fresh would not", len(model.classes))
        method.start_from(model)
    events = (
        tensorboard.writer(tensorboard.place(job.root, folder))
        if job.tensorboard
        else nullcontext()
    )
    with events as watch:
        history = fit(
            method,
            Checkpoint(folder / job.checkpoint.name, job.fingerprint, job.checkpoint_seconds),
            job.stopwatch,
            settings.get("snapshots", 0),
            lambda step: _snapshot(method, snapshot_folder(folder, step)),
            watch,
        )
    keep(method, folder)
    return history


def _snapshot(method: Method[Any], folder: Path) -> Row:
    method.classifier.save(folder)
    if isinstance(method, Reweighting):
        save_weights(folder / READER, method.context_reader())
    images, labels = method.training_sample()
    correct = networks.apply(method.classifier, images).argmax(1) == labels
    return {"train_accuracy": round(100 * int(correct.sum()) / len(labels), 3)}


def _mean(series: Sequence[Sequence[Row]]) -> list[Row]:
    """The mean over episodes, point by point."""
    return [
        {key: round(fmean(row[key] for row in rows), 10) for key in rows[0]}
        | {"step": rows[0]["step"]}
        for rows in zip(*series, strict=True)
    ]
