"""A unit of work, named by everything that determines its result."""

import fnmatch
import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from figureground.engine.declarations import declaration, settings_class
from figureground.engine.fingerprints import code_hash
from figureground.support import registry

_PRECISION = ContextVar("precision", default="mixed")


@contextmanager
def in_precision(precision: str) -> Iterator[None]:
    """Give this precision to every job that is created inside the block."""
    token = _PRECISION.set(precision)
    try:
        yield
    finally:
        _PRECISION.reset(token)


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:10]


@dataclass(frozen=True, eq=False)
class Job:
    stage: str
    #: The readable part of its folder. Names do not enter the fingerprint.
    names: dict[str, Any]
    settings: dict[str, Any]
    inputs: dict[str, "Job"] = field(default_factory=dict)
    #: The code that it loads by name, which following its imports would miss.
    modules: tuple[str, ...] = ()
    #: Where it finds or puts a user's files. Moving them changes no fingerprint.
    places: dict[str, str] = field(default_factory=dict)
    #: Jobs that must succeed first, though it reads nothing of them.
    after: tuple["Job", ...] = ()
    precision: str = field(default_factory=_PRECISION.get)

    def __post_init__(self) -> None:
        declaration(self.stage).check(self.stage, self.settings, self.inputs)

    @property
    def sources(self) -> tuple[str, ...]:
        if declaration(self.stage).downloads:
            return ()
        kinds = declaration(self.stage).loads
        loaded = [source for kind in kinds for source in registry.members(kind).values()]
        return f"{registry.source('stages', self.stage)}::run", *loaded, *self.modules

    @property
    def takes_gpu(self) -> bool:
        stage = declaration(self.stage)
        if fnmatch.filter(self.inputs, stage.gpu_spared_by):
            return False
        return bool(self.settings[stage.gpu] if isinstance(stage.gpu, str) else stage.gpu)

    @property
    def arithmetic(self) -> dict[str, str]:
        return {"precision": self.precision} if self.takes_gpu else {}

    @property
    def revisions(self) -> dict[str, int]:
        """The revisions of its stage and method. Raising one makes a published record stale."""
        found = {f"stage {self.stage}": declaration(self.stage).revision}
        if method := self.settings.get("method"):
            found[f"method {method}"] = settings_class(method).revision
        return found

    @cached_property
    def fingerprint(self) -> str:
        inputs = {name: job.fingerprint for name, job in self.inputs.items()}
        code = code_hash(self.sources)
        return digest([self.revisions, self.settings, code, inputs, self.arithmetic])

    @cached_property
    def folder(self) -> str:
        return declaration(self.stage).folder.format(key=self.fingerprint, **self.names)

    @property
    def label(self) -> str:
        words = [f"seed {v}" if k == "seed" else v for k, v in self.names.items() if k != "run"]
        return " ".join([self.stage, *words])

    def spec(self) -> dict[str, Any]:
        """The job as plain data, which its process is given and its record keeps."""
        return {
            "stage": self.stage,
            "label": self.label,
            "names": self.names,
            "folder": self.folder,
            "fingerprint": self.fingerprint,
            "settings": self.settings,
            "revisions": self.revisions,
            "sources": self.sources,
            "code": code_hash(self.sources),
            "inputs": {name: job.folder for name, job in self.inputs.items()},
            **self.arithmetic,
            **({"places": self.places} if self.places else {}),
        }


def needed(
    goals: Iterable[Job], is_done: Callable[[Job], bool] = lambda _: False
) -> dict[str, Job]:
    """`goals` and all jobs that they depend on, by folder.

    A job that `is_done` is left out, and its inputs are not followed.
    """
    found: dict[str, Job] = {}
    queue = list(goals)
    while queue:
        job = queue.pop()
        if job.folder not in found and not is_done(job):
            found[job.folder] = job
            queue += [*job.inputs.values(), *job.after]
    return found
