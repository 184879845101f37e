"""Reads the library's modules as syntax trees, so that planning runs none and needs no torch."""

import ast
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from figureground.errors import FiguregroundError
from figureground.support import layout, registry

Import = ast.Import | ast.ImportFrom


def source_path(name: str) -> Path | None:
    """The file of a module of the library. A user's own method goes by its path."""
    if registry.is_file(name):
        return path if (path := Path(name).expanduser()).is_file() else None
    return _in_package(name)


@cache
def _in_package(name: str) -> Path | None:
    top, *parts = name.split(".")
    if top != "figureground":
        return None
    base = layout.PACKAGE.joinpath(*parts)
    candidates = (base.with_suffix(".py"), base / "__init__.py")
    # Comparing names keeps a class `Store` from matching store.py where case is ignored.
    return next((p for p in candidates if p.is_file() and p in p.parent.glob("*.py")), None)


def parse(name: str) -> ast.Module:
    path = source_path(name)
    if path is None:
        raise FiguregroundError(f"The module {name} is gone. Start the workflow again.")
    try:
        return ast.parse(path.read_bytes(), path)
    except SyntaxError as error:
        raise FiguregroundError(f"{path}, line {error.lineno}: {error.msg}") from None


def statements(tree: ast.AST) -> Iterator[ast.AST]:
    """Walk a tree's statements. Unlike `ast.walk`, it skips expressions, nine nodes in ten."""
    yield tree
    for block in ("body", "orelse", "finalbody", "handlers", "cases"):
        for node in getattr(tree, block, ()):
            yield from statements(node)


@dataclass(frozen=True)
class Binding:
    """One name of an import statement."""

    module: str
    #: What is taken from that module; None for the module itself.
    member: str | None


def bindings(tree: ast.AST) -> dict[str, set[Binding]]:
    """Each name that a module imports, at any depth of nesting."""
    found = defaultdict(set)
    for node in statements(tree):
        for alias in node.names if isinstance(node, Import) else ():
            module = getattr(node, "module", None) or ""
            if isinstance(node, ast.Import):
                found[alias.asname or alias.name.partition(".")[0]].add(Binding(alias.name, None))
            elif source_path(whole := f"{module}.{alias.name}"):
                found[alias.asname or alias.name].add(Binding(whole, None))
            else:
                found[alias.asname or alias.name].add(Binding(module, alias.name))
    return dict(found)


def defined(node: ast.stmt) -> set[str]:
    """The names that a top-level statement defines. Any other statement has none."""
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return {node.name}
    targets: Iterable[ast.expr] = getattr(node, "targets", ())
    targets = [node.target] if isinstance(node, ast.AnnAssign) else targets
    parts = [part for target in targets for part in getattr(target, "elts", [target])]
    names = {part.id for part in parts if isinstance(part, ast.Name)}
    return names if len(names) == len(parts) else set()


def declared(module: str, name: str) -> Any:
    """Run just the statement that defines `name`, and those that it uses. None if there is none."""
    wanted, kept = {name}, list[ast.stmt]()
    for node in reversed(parse(module).body):
        if isinstance(node, Import):
            node.names = [a for a in node.names if (a.asname or a.name.partition(".")[0]) in wanted]
            kept += [node] if node.names else []
        elif defined(node) & wanted:
            used = (each for each in ast.walk(node) if isinstance(each, ast.Name))
            wanted |= {each.id for each in used if isinstance(each.ctx, ast.Load)}
            kept.append(node)
    namespace: dict[str, Any] = {"__name__": __name__}
    exec(compile(ast.Module(kept[::-1], []), str(source_path(module)), "exec"), namespace)
    return namespace.get(name)


def helpers(method: str) -> list[str]:
    """The user's other files that a method's file imports, directly or through one of them.

    A package counts whole. Python's own modules and those installed for good do not count.
    """
    registry.allow_helpers(method)
    start = Path(method).expanduser()
    found, queue = {start.resolve()}, [method]
    while queue:
        modules = (each.module for some in bindings(parse(queue.pop())).values() for each in some)
        for name in {module.partition(".")[0] for module in modules} - {"", "figureground"}:
            new = set(_users_files(name)) - found
            found |= new
            queue += map(str, new)
    # As relative as the method's own path, so that moving a whole project reruns nothing.
    paths = found - {start.resolve()}
    return sorted(str(path) if start.is_absolute() else os.path.relpath(path) for path in paths)


def _users_files(name: str) -> list[Path]:
    """The source files of a user's top-level module or package, found without importing it."""
    spec = None if name in sys.stdlib_module_names else find_spec(name)
    if spec is None:
        return []
    folders = list(map(Path, spec.submodule_search_locations or ()))
    places = [path.resolve() for path in folders or [Path(spec.origin or "")]]
    own = [path for path in places if not {"site-packages", "dist-packages"} & set(path.parts)]
    paths = [file for path in own for file in (path.rglob("*.py") if path.is_dir() else [path])]
    return [path for path in paths if path.suffix == ".py"]
