"""Finds methods, networks and readers by name.

No module imports them all, so an edit to one changes the fingerprint of no other's jobs.
"""

from importlib import import_module
from types import ModuleType

from figureground import layout
from figureground.errors import FiguregroundError, suggest


def names(package: str) -> list[str]:
    """The members of a package such as `methods`. A leading underscore marks a helper."""
    found = layout.PACKAGE.joinpath(*package.split(".")).glob("[a-z]*.py")
    return sorted(path.stem.replace("_", "-") for path in found)


def module_name(package: str, name: str) -> str:
    return f"figureground.{package}.{name.replace('-', '_')}"


def load(package: str, name: str) -> ModuleType:
    if name not in names(package):
        raise FiguregroundError(
            f"'{name}' is not among the {package}. {suggest(name, names(package))}"
        )
    return import_module(module_name(package, name))
