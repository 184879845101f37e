"""Finds methods, networks and readers by name.

No module imports them all, so an edit to one changes the fingerprint of no other's jobs.
"""

import sys
from importlib import import_module, util
from pathlib import Path
from types import ModuleType

from figureground import layout
from figureground.errors import FiguregroundError, suggest


def names(package: str) -> list[str]:
    """The members of a package such as `methods`. A leading underscore marks a helper."""
    found = layout.PACKAGE.joinpath(*package.split(".")).glob("[a-z]*.py")
    return sorted(path.stem.replace("_", "-") for path in found)


def is_file(name: str) -> bool:
    """Whether a name is the path of a user's own module."""
    return name.endswith(".py")


def module_name(package: str, name: str) -> str:
    if is_file(name):
        return name
    return f"figureground.{package}.{name.replace('-', '_')}"


def load(package: str, name: str) -> ModuleType:
    if package == "methods" and is_file(name):
        return _load_file(Path(name).expanduser())
    if name not in names(package):
        raise FiguregroundError(
            f"'{name}' is not among the {package}. {suggest(name, names(package))}"
        )
    return import_module(module_name(package, name))


def _load_file(path: Path) -> ModuleType:
    spec = util.spec_from_file_location(f"figureground_method_{path.stem}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
