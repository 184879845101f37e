"""Finds methods, networks, readers and other interchangeable parts by name.

No module imports them all, so an edit to one changes the fingerprint of no other's jobs.
"""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module, util
from pathlib import Path
from types import ModuleType
from typing import Any

from figureground.errors import FiguregroundError, suggest
from figureground.support import layout

#: Kind -> the package that holds its members, and the verb of their functions.
#: Without a verb, each module is a member, unless its name starts with an underscore. With one,
#: each function `VERB_NAME` is, and so is a plain `VERB`, which takes the name of its file.
KINDS: dict[str, tuple[str, str | None]] = {
    "stages": ("stages", None),
    "methods": ("methods", None),
    "networks": ("model.networks", "build"),
    "encoders": ("model.encoders", None),
    "readers": ("data.benchmarks", "read"),
    "splitters": ("data.benchmarks", "split"),
    "contexts": ("synthesis.contexts", "apply"),
    "detectors": ("shortcuts.detectors", None),
    "probes": ("shortcuts.detectors.probes", None),
    "analyses": ("evaluation.analyses", "analyse"),
}

#: While a job runs, the sources that are in its fingerprint.
_hashed: list[set[str]] = []


@cache
def members(kind: str) -> dict[str, str]:
    """Name -> source, which is `MODULE` or `MODULE::FUNCTION`. Nothing is imported."""
    package, verb = KINDS[kind]
    found = {}
    for path in layout.PACKAGE.joinpath(*package.split(".")).rglob("[a-z]*.py"):
        module = ".".join(path.relative_to(layout.PACKAGE.parent).with_suffix("").parts)
        if verb is None:
            found[path.stem] = module
            continue
        for suffix in re.findall(rf"^def {verb}(_\w+)?\(", path.read_text("utf-8"), re.MULTILINE):
            found[suffix[1:] or path.stem] = f"{module}::{verb}{suffix}"
    return {name.replace("_", "-"): found[name] for name in sorted(found)}


def names(kind: str) -> list[str]:
    return list(members(kind))


def is_file(name: str) -> bool:
    """Whether a name is the path of a user's own module."""
    return name.endswith(".py")


def source(kind: str, name: str) -> str:
    """Where a member is defined, in the form that a job lists among its `modules`."""
    if kind == "methods" and is_file(name):
        return name
    if name not in members(kind):
        raise FiguregroundError(f"'{name}' is not among the {kind}. {suggest(name, names(kind))}")
    return members(kind)[name]


def load(kind: str, name: str) -> Any:
    """A member's module, or its function if the kind has a verb."""
    return imported(source(kind, name))


def imported(source: str) -> Any:
    require_hashed(source)
    name, _, function = source.partition("::")
    module = _load_file(Path(name).expanduser()) if is_file(name) else import_module(name)
    return getattr(module, function) if function else module


@contextmanager
def limited_to(sources: Iterable[str]) -> Iterator[None]:
    """Inside the block, refuse to load any member that is not among these sources."""
    _hashed.append(set(sources))
    try:
        yield
    finally:
        _hashed.pop()


def require_hashed(source: str) -> None:
    """Stop a job from loading code that is not in its fingerprint, where edits would go unseen."""
    if not _hashed:
        return
    module, _, function = source.partition("::")
    listed = _hashed[-1] if function else {each.partition("::")[0] for each in _hashed[-1]}
    if source not in listed and module not in listed:
        raise FiguregroundError(
            f"This job would load {source}, which is not in its fingerprint. A method names each "
            "network that it builds in a setting whose name ends in `network`."
        )


def allow_helpers(method: str) -> None:
    """Let a user's method import the modules beside it, and those in the working folder.

    They come last on the path, so that they can hide no installed package.
    """
    for folder in (Path(method).expanduser().absolute().parent, Path.cwd()):
        if str(folder) not in sys.path:
            sys.path.append(str(folder))


def _load_file(path: Path) -> ModuleType:
    allow_helpers(str(path))
    spec = util.spec_from_file_location(f"figureground_method_{path.stem}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
