"""Tunes Python's garbage collector and glibc's allocator, to speed up planning and training."""

import atexit
import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # the parameters of mallopt(3)


def collect_rarely() -> None:
    """Collect garbage seldom, as the planner's many objects nearly all live until it ends."""
    gc.set_threshold(100_000)
    exit_quickly()


@contextmanager
def importing() -> Iterator[None]:
    """Pause garbage collection, which otherwise takes a fifth of the time to import torch."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def exit_quickly() -> None:
    """Skip the garbage collection at exit, which takes a good part of a second."""
    atexit.register(gc.freeze)


def keep_freed_memory() -> None:
    """Make glibc keep large freed blocks, so that each step need not map its tensors anew."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_MMAP_THRESHOLD, 32 * 2**20)
        libc.mallopt(_TRIM_THRESHOLD, 512 * 2**20)
