"""What a stage declares. Its rule is made from that, and its jobs are checked against it."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Literal, NotRequired, TypedDict

#: Parts of folder names. The placeholders are the rules' wildcards, and `key` is the fingerprint.
SEEDED = "{study}/{setting}/seed{seed}-{key}"
RUN = "runs/{study}/{setting}/{experiment}/seed{seed}-"
STORE = "store.json"


class NoSettings(TypedDict):
    pass


class Fitting(TypedDict):
    """The settings of a stage that trains a method."""

    method: str
    options: dict[str, Any]
    seed: int
    #: Whether diverging is a result, and no error.
    may_diverge: NotRequired[bool]


@dataclass(frozen=True)
class Stage:
    #: The pattern of its jobs' folders, under the results folder.
    folder: str
    #: A `TypedDict` of its jobs' settings.
    settings: Any = NoSettings
    #: The names by which its function finds the folders of earlier jobs. `*` matches any text.
    inputs: tuple[str, ...] = ()
    #: The files that each of its jobs leaves in its folder, unless a training diverged.
    outputs: tuple[str, ...] = ()
    #: The kinds in the registry of which it may load every member, such as `detectors`.
    loads: tuple[str, ...] = ()
    #: Files of a fixed name in the results folder, which only a stage with one job can have.
    publishes: tuple[str, ...] = ()
    #: The stages whose forced rerun also reruns this one. Other inputs' file times are ignored.
    follows: tuple[str, ...] = ()
    #: How many threads a job gets. `configured` is the config's `threads`.
    threads: Literal["one", "configured", "all"] = "one"
    #: Whether it asks for a GPU, and so depends on `precision`; or the name of a setting that says.
    gpu: bool | str = False
    #: A pattern of input names. A job with such an input needs no GPU after all.
    gpu_spared_by: str = ""
    #: Whether it runs beside Snakemake, and is never submitted to a cluster.
    local: bool = False
    #: Whether its settings alone fix its files, however they are fetched.
    downloads: bool = False
    #: Raise it with any change that moves its results, which makes the published records stale.
    revision: int = 1

    def check(self, name: str, settings: Iterable[str], inputs: Iterable[str]) -> None:
        """Raise if a job's settings or inputs do not fit this declaration, which is a bug."""
        wrong = (set(settings) ^ self.settings.__required_keys__) - self.settings.__optional_keys__
        wrong |= {key for key in inputs if not any(fnmatchcase(key, p) for p in self.inputs)}
        if wrong:
            raise TypeError(f"The stage {name} and its job disagree about {sorted(wrong)}.")
