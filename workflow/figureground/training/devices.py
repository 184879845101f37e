"""Chooses a job's device, and explains why torch cannot use a GPU that is there.

Snakemake only counts GPUs, so each job leases its own with a lock file.
"""

import logging
import os
import re
import subprocess
import tempfile
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib.metadata import version
from itertools import product
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from figureground.errors import FiguregroundError
from figureground.model.precision import fastest_type
from figureground.specs.settings import SHARING

VISIBLE = "CUDA_VISIBLE_DEVICES"
#: The oldest driver that runs each major version of CUDA.
DRIVERS = {12: 525, 13: 580}
#: torch's builds, the preferred first: their CUDA, and their lowest and highest compute capability.
BUILDS = {"cu130": (13, (7, 5), (12, 9)), "cu126": (12, (5, 0), (9, 9))}

Capability = tuple[int, int]


log = logging.getLogger("figureground")


@contextmanager
def acquire(wanted: str, threads: int) -> Iterator[torch.device]:
    """The device for `wanted` (auto, cpu, cuda or mps). Jobs take turns at a GPU."""
    try:
        with _device(wanted, threads) as device:
            _announce(device)
            yield device
    except torch.OutOfMemoryError:
        raise FiguregroundError(
            "The GPU ran out of memory. Lower the method's batch_size (for context-agnostic, "
            "rounds; for a context encoder, context.rare), or else size or jobs_per_gpu."
        ) from None


@cache
def _announce(device: torch.device) -> None:
    is_cuda = device.type == "cuda"
    name = torch.cuda.get_device_name(device) if is_cuda else device.type.upper()
    log.info("running on %s", f"{name} ({device})" if is_cuda else name, extra={"device": name})


@contextmanager
def _device(wanted: str, threads: int) -> Iterator[torch.device]:
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # vanishing sample weights make denormals, which are slow
    with ExitStack() as held:
        if wanted in ("auto", "cuda") and (index := _take_gpu(held)) is not None:
            torch.cuda.set_device(index)
            torch.backends.cudnn.allow_tf32 = False  # what is not in bfloat16 is in true float32
            yield torch.device("cuda", index)
        elif wanted == "mps" and torch.backends.mps.is_available():
            yield torch.device("mps")
        else:
            _accept_cpu(wanted)
            yield torch.device("cpu")


def _accept_cpu(wanted: str) -> None:
    """Settle for the CPU: raise if another device was demanded, and warn if a GPU goes unused."""
    why = why_unused() if wanted in ("auto", "cuda") else None
    if wanted not in ("auto", "cpu"):
        absent = f"torch sees no '{wanted}' device here. Use auto or cpu."
        raise FiguregroundError(f"device: {why or absent}")
    if why:
        log.warning("Running on the CPU. %s", why)


def _take_gpu(held: ExitStack) -> int | None:
    """The index of a usable GPU, which stays leased until `held` closes."""
    folder, places = Path(tempfile.gettempdir()), int(os.environ.get(SHARING, 1))
    listed = [name.strip() for name in os.environ.get(VISIBLE, "").split(",")]
    if all(name.startswith("MIG-") for name in listed):
        # A process reaches one MIG instance of a card, the first listed when CUDA starts, and may
        # be told the whole card's UUID. So the instance is leased by name and listed alone.
        names = {number: name.replace("/", "-") for number, name in enumerate(listed)}
        os.environ[VISIBLE] = listed[held.enter_context(lease(names, folder, places))]
        return next(iter(visible_gpus()), None)
    usable = visible_gpus()
    return held.enter_context(lease(usable, folder, places)) if usable else None


def visible_gpus() -> dict[int, str]:
    """The index and UUID of each GPU that torch sees and has kernels for.

    Locks go by UUID, as every cluster job sees its own GPU as number 0.
    """
    with warnings.catch_warnings(action="ignore"):  # `why_unused` says the same, with a remedy
        count = torch.cuda.device_count() if torch.cuda.is_available() else 0
        found = enumerate(map(torch.cuda.get_device_properties, range(count)))
        return {n: str(gpu.uuid) for n, gpu in found if can_run((gpu.major, gpu.minor))}


@contextmanager
def lease(
    among: Mapping[int, str], folder: Path, places: int = 1, poll: float = 1
) -> Iterator[int]:
    """Lease the least busy GPU with one of its `places` free, waiting if need be.

    The lock files are in the local `folder`, and the system frees the lock of a killed job.
    """
    waiting = False
    while True:
        for place, (index, identity) in product(range(places), among.items()):
            lock = FileLock(folder / f"figureground-gpu-{identity}-{place}.lock", mode=0o666)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                continue
            try:
                yield index
            finally:
                lock.release()
            return
        if not waiting:
            log.info("all %d GPUs are busy; waiting for one", len(among))
        waiting = True
        time.sleep(poll)


def describe(device: torch.device) -> dict[str, str | int]:
    """The device and how it was used, for a job's record."""
    found: dict[str, str | int] = {"device": str(device), "threads": torch.get_num_threads()}
    if device.type == "cuda":
        found["precision"] = str(fastest_type(device)).removeprefix("torch.")
        found["gpu"] = torch.cuda.get_device_name(device)
        found["peak_gpu_memory_mb"] = torch.cuda.max_memory_allocated(device) // 2**20
    return found


def can_run(capability: Capability) -> bool:
    """Whether the installed torch has kernels for such a GPU, compiled or as PTX."""
    for kind, major, minor in re.findall(r"(sm|compute)_(\d+)(\d)", _architectures()):
        built = int(major), int(minor)
        if built <= capability and (kind == "compute" or built[0] == capability[0]):
            return True
    return bool(torch.version.hip)


def _architectures() -> str:
    return " ".join(torch.cuda.get_arch_list())


def _query(field: str) -> list[str]:
    """Ask nvidia-smi for one field of each GPU. Empty if there is no answer.

    It is one field a call, as an older driver refuses a whole query for a field that it lacks.
    """
    command = ["nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=30)
    except (OSError, subprocess.SubprocessError):
        return []
    return done.stdout.strip().splitlines()


def why_unused() -> str | None:
    """Why torch can use none of the machine's NVIDIA GPUs, and what to do about it.

    None if the machine has none, or the user has hidden them.
    """
    if os.environ.get(VISIBLE) in ("", "-1", "NoDevFiles") or not (names := _query("name")):
        return None
    major = re.match(r"\d+", " ".join(_query("driver_version")))
    driver = int(major[0]) if major else 0
    listed = re.findall(r"(\d+)\.(\d)", " ".join(_query("compute_cap")))
    name, capability = max(
        zip(names, [(int(major), int(minor)) for major, minor in listed], strict=False),
        key=lambda gpu: gpu[1],
        default=(names[0], None),
    )
    cuda = torch.version.cuda
    needed = DRIVERS.get(int(cuda.partition(".")[0]), 0) if cuda else 0
    if not cuda:
        why = "this build of torch has no CUDA"
    elif 0 < driver < needed:
        why = f"this build of torch, for CUDA {cuda}, needs driver {needed} and finds {driver}"
    elif capability and _architectures() and not can_run(capability):
        why = "this build of torch, for CUDA {}, lacks its compute capability {}.{}"
        why = why.format(cuda, *capability)
    else:
        return f"The {name} cannot be used: {_refusal()} Check the driver and {VISIBLE}."
    return f"The {name} cannot be used: {why}. {_remedy(driver, capability)}"


def _refusal() -> str:
    """Why CUDA does not start, in torch's own words."""
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.cuda.init()
    except RuntimeError as error:
        return str(error).partition("\n")[0].rstrip(". ") + "."
    return "torch has kernels for none of the GPUs that it sees."


def _remedy(driver: int, capability: Capability | None) -> str:
    """Which driver and which build of torch would run such a GPU."""
    fitting = {
        build: DRIVERS[cuda]
        for build, (cuda, lowest, highest) in BUILDS.items()
        if capability is None or lowest <= capability <= highest
    }
    if not fitting:
        return "See pytorch.org for a build that has it, or set the device to cpu."
    ready = [build for build, needed in fitting.items() if needed <= driver]
    build = ready[0] if ready else min(fitting, key=fitting.__getitem__)
    first = "" if ready else f"Update the driver to {fitting[build]} or later. "
    if str(torch.version.cuda).replace(".", "") == build.removeprefix("cu"):
        return first.strip()
    pins = " ".join(
        f"{n}=={version(n).partition('+')[0]}+{build}" for n in ("torch", "torchvision")
    )
    return (
        f"{first}Install the build {build}: "
        f"pip install {pins} --extra-index-url https://download.pytorch.org/whl/{build}"
    )
