"""The training loop, which runs any method, and the checkpoints from which it resumes."""

import json
import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from figureground.errors import FiguregroundError
from figureground.methods._base import Method
from figureground.support import files
from figureground.support.messages import Progress
from figureground.support.provenance import Stopwatch

log = logging.getLogger("figureground")


CURVE_POINTS = 50

Row = dict[str, float]


@dataclass(frozen=True)
class Checkpoint:
    """The state of an unfinished training, in one safetensors file."""

    path: Path
    #: The fingerprint of the job's settings, code and data. Only a match is resumed.
    fingerprint: str
    interval: float = 60  # seconds

    def save(self, method: Method[Any], progress: dict[str, Any]) -> None:
        """Store the method and its optimisers, with the loop's `progress` as JSON."""
        tensors = {f"method/{key}": value for key, value in method.state_dict().items()}
        for number, optimiser in enumerate(method.optimisers):
            for index, weight in enumerate(_weights(optimiser)):
                state = optimiser.state.get(weight, {})
                tensors |= {f"{number}/{index}/{key}": value for key, value in state.items()}
        header = files.stamp("checkpoint") | {"fingerprint": self.fingerprint, "progress": progress}
        content = safetensors.torch.save(
            {key: value.contiguous() for key, value in tensors.items()},
            metadata={"header": json.dumps(header)},
        )
        files.write_bytes(self.path, content)

    def restore(self, method: Method[Any]) -> dict[str, Any] | None:
        """Load into `method` and return the loop's progress, or None to start afresh."""
        if not self.path.exists():
            return None
        groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
        try:
            with safetensors.safe_open(self.path, "pt") as file:
                header = json.loads((file.metadata() or {})["header"])
                files.check_stamp(header, "checkpoint", self.path)
                for name in file.keys():  # noqa: SIM118 (not a dict)
                    group, _, key = name.rpartition("/")
                    groups[group][key] = file.get_tensor(name).clone()
        except (safetensors.SafetensorError, KeyError, ValueError, FiguregroundError) as error:
            log.warning("%s cannot be read (%s); starting afresh", self.path, error)
            return None
        if header["fingerprint"] != self.fingerprint:
            log.warning("%s is from other settings, code or data; starting afresh", self.path)
            return None

        method.load_state_dict(groups.pop("method"))
        for number, optimiser in enumerate(method.optimisers):
            for index, weight in enumerate(_weights(optimiser)):
                if saved := groups.get(f"{number}/{index}"):
                    optimiser.state[weight] = {
                        key: _laid_out_like(weight, value) for key, value in saved.items()
                    }
        return header["progress"]


def _weights(optimiser: Any) -> list[Tensor]:
    return [weight for group in optimiser.param_groups for weight in group["params"]]


def _laid_out_like(weight: Tensor, value: Tensor) -> Tensor:
    """An optimiser's saved `value`, in the memory layout of its `weight`.

    Fused optimisers pair a weight with its moments by position in memory, not by index.
    """
    if value.shape != weight.shape:  # its count of steps
        return value.to(weight.device)
    return torch.empty_like(weight).copy_(value)


class Diverged(FiguregroundError):
    """The loss is no longer a finite number."""


@dataclass
class History:
    """How far a training has come, and what it has measured on the way."""

    step: int = 0
    #: Each metric's mean since the previous point.
    curves: list[Row] = field(default_factory=list)
    #: What `snapshot` returned each time.
    snapshots: list[Row] = field(default_factory=list)


def evenly_spaced(count: int, steps: int) -> set[int]:
    """Up to `count` evenly spaced steps, the last among them."""
    return {math.ceil(steps * part / count) for part in range(1, count + 1)}


def fit(
    method: Method[Any],
    checkpoint: Checkpoint,
    stopwatch: Stopwatch,
    snapshots: int = 0,
    snapshot: Callable[[int], Row] | None = None,
    watch: Callable[[list[Row]], None] | None = None,
) -> History:
    """Train `method` to its end, from its checkpoint if there is one.

    `snapshot(step)` is called at `snapshots` evenly spaced steps, and `watch(curves)` whenever the
    curves gain a point.
    """
    history = History()
    pending: dict[str, list[Tensor]] = {}  # left on the device until the next curve point
    if saved := checkpoint.restore(method):
        history, stopwatch.earlier = History(**saved["history"]), saved["time"]
        for name, values in saved["pending"].items():
            pending[name] = list(torch.tensor(values, device=method.streams.device))
        log.info("resuming at step %d of %d", history.step, method.steps)

    curve_steps = evenly_spaced(CURVE_POINTS, method.steps)
    snapshot_steps = evenly_spaced(snapshots, method.steps)
    progress, detail = Progress(method.steps, history.step), ""
    last_saved = time.monotonic()
    while history.step < method.steps:
        method.streams.seed_default("step", history.step)
        for name, value in method.step(history.step).items():
            pending.setdefault(name, []).append(value.detach())
        history.step += 1

        if history.step in curve_steps:
            means = _means(pending, history.step)
            history.curves.append({"step": history.step, **means})
            pending, detail = {}, f"loss {means['loss']:.3g}"
            if watch:
                watch(history.curves)
        if snapshot and history.step in snapshot_steps:
            history.snapshots.append({"step": history.step, **snapshot(history.step)})
        if time.monotonic() - last_saved >= checkpoint.interval:
            unread = {name: torch.stack(values).tolist() for name, values in pending.items()}
            state = {"history": asdict(history), "pending": unread, "time": stopwatch.read()}
            checkpoint.save(method, state)
            last_saved = time.monotonic()
        progress.update(history.step, detail)
    return history


def _means(pending: dict[str, list[Tensor]], step: int) -> Row:
    """The rounded mean of each metric. Raises `Diverged` if the loss is not finite."""
    means = {name: torch.stack(values).mean().item() for name, values in pending.items()}
    if not math.isfinite(means["loss"]):
        raise Diverged(
            f"Training diverged: the loss is {means['loss']} by step {step}. Lower optimiser.lr."
        )
    return {name: float(f"{mean:.5g}") for name, mean in means.items()}
