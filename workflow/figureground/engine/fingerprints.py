"""Fingerprints of the code that a job can reach, which decide whether its cached result is reused.

A source is a module, `MODULE::NAME` for one function, the path of a user's method, or `timm/NAME`
for pretrained weights. From there, names are followed to the top-level statements that define
them, across the library. The other files that a user's method imports count whole. Comments,
docstrings, layout, the types of arguments, and the words of errors and logs do not count.
"""

import ast
import hashlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from importlib import invalidate_caches
from pathlib import Path

from figureground.engine import syntax
from figureground.errors import FiguregroundError
from figureground.specs import backbones
from figureground.support import files, layout, registry

#: Bookkeeping that cannot move a number. An edit to it reruns nothing.
NEUTRAL = (
    *("errors", "engine", "training.tensorboard"),
    *("support.allocator", "support.extras", "support.files", "support.jobs", "support.layout"),
    *("support.locks", "support.messages", "support.provenance", "support.registry"),
)


def is_neutral(module: str) -> bool:
    name = f"{module}.".removeprefix("figureground.")
    return not name or name.startswith(tuple(f"{each}." for each in NEUTRAL))


def _has_no_effect(node: ast.AST) -> bool:
    """Whether a statement is a docstring, a log line or an import, none of which is hashed.

    An import counts where its name is used.
    """
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        called = node.value.func
        return isinstance(called, ast.Attribute) and getattr(called.value, "id", "") == "log"
    is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_text or isinstance(node, syntax.Import)


class _Statement:
    def __init__(self, node: ast.stmt) -> None:
        self.node, self.defines = node, syntax.defined(node)

    @cached_property
    def bare(self) -> ast.stmt:
        for node in syntax.statements(self.node):
            if isinstance(node, ast.FunctionDef):
                node.returns = None
                for argument in ast.iter_child_nodes(node.args):
                    if isinstance(argument, ast.arg):
                        argument.annotation = None
            elif isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
                node.exc.args = []
            for block in ("body", "orelse"):
                if hasattr(node, block):
                    setattr(node, block, [n for n in getattr(node, block) if not _has_no_effect(n)])
        return self.node

    @cached_property
    def text(self) -> str:
        # ast.unparse, unlike ast.dump, gives the same text across Python versions.
        return ast.unparse(self.bare)

    @cached_property
    def uses(self) -> set[tuple[str, str | None]]:
        """Each name that the statement uses, with the attribute that it takes of that name."""
        nodes = list(ast.walk(self.bare))
        taken = {id(node.value): node.attr for node in nodes if isinstance(node, ast.Attribute)}
        return {(node.id, taken.get(id(node))) for node in nodes if isinstance(node, ast.Name)}


class _Module:
    def __init__(self, name: str) -> None:
        tree = syntax.parse(name)
        self.imports = syntax.bindings(tree)
        self.statements = [_Statement(node) for node in tree.body if not _has_no_effect(node)]

    @cache  # noqa: B019 (modules are cached anyway)
    def reach(self, name: str | None) -> list[_Statement]:
        """The statements that define `name`, and those that run for their side effects.

        Without a name, it gives all statements.
        """
        return [s for s in self.statements if name is None or name in s.defines or not s.defines]

    def follow(self, name: str, attribute: str | None) -> Iterator[tuple[str, str | None]]:
        """The module and member that an imported name refers to, unless that module is neutral.

        A pair whose module is empty describes the import itself, to be hashed.
        """
        for found in (*self.imports.get(name, ()), *self.imports.get("*", ())):
            if not syntax.source_path(found.module):
                yield "", f"{name} {found.module} {found.member}"
            elif not is_neutral(found.module):
                is_dotted = found.member is None and name == "figureground"
                member = None if is_dotted or found.member == "*" else found.member or attribute
                yield "", f"{name} {found.module} {found.member}"
                yield found.module, member


_module = cache(_Module)
#: The module hashes of each list of sources. `CodeCache` carries them between processes.
KNOWN: dict[str, dict[str, str]] = {}


@cache
def module_hashes(sources: tuple[str, ...]) -> dict[str, str]:
    """For each module that `sources` reach, a hash of the statements that they reach in it."""
    pretrained = filter(backbones.is_timm, sources)
    found = {name: _short(backbones.timm_checksum(name)) for name in pretrained}
    code = [name for name in sources if name not in found]
    if methods := list(filter(registry.is_file, (name.partition("::")[0] for name in code))):
        found |= _followed([*code, *(path for each in methods for path in syntax.helpers(each))])
    else:
        if (key := " ".join(code)) not in KNOWN:
            KNOWN[key] = _followed(code)
        found |= KNOWN[key]
    return dict(sorted(found.items()))


def _short(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def _followed(sources: list[str]) -> dict[str, str]:
    hashes, roots = {}, (name.partition("::") for name in sources)
    queue: list[tuple[str, str | None, str | None]] = [(m, n or None, None) for m, _, n in roots]
    seen, reached, imported = set(queue), defaultdict[str, set[_Statement]](set), defaultdict(set)
    while queue:
        path, name, attribute = queue.pop()
        module, found = _module(path), set[tuple[str, str | None, str | None]]()
        for statement in set(module.reach(name)) - reached[path]:
            reached[path].add(statement)
            found |= {(path, used, taken) for used, taken in statement.uses}
        for target, member in module.follow(name, attribute) if name else ():
            if target:
                found.add((target, member, None))
            else:
                imported[path].add(str(member))
        queue += found - seen
        seen |= found
    for path, some in reached.items():
        ordered = (each.text for each in _module(path).statements if each in some)
        hashes[path] = _short("\0".join([*sorted(imported[path]), *ordered]))
    return hashes


@cache
def code_hash(sources: tuple[str, ...]) -> str:
    return hashlib.sha256(repr(module_hashes(sources)).encode()).hexdigest()[:16]


def forget() -> None:
    """Clear the cached hashes, for a process that plans again after the code was edited."""
    KNOWN.clear()
    invalidate_caches()
    for remembered in (_module, module_hashes, code_hash):
        remembered.cache_clear()


def _library() -> str:
    digest = hashlib.sha256()
    for path in sorted(layout.PACKAGE.rglob("*.py")):
        content = path.read_bytes()
        digest.update(f"{path.relative_to(layout.PACKAGE)} {len(content)} ".encode() + content)
    return digest.hexdigest()


class CodeCache:
    """Keeps the hashes of the library's code in the results folder, until any of its files changes.

    Following the code would otherwise be a third of a run with nothing to do, and delay every job.
    Making one recalls what the folder `root` knows.
    """

    def __init__(self, root: Path) -> None:
        self.path, self.library, self.recalled = root / "cache" / "code.json", _library(), 0
        with suppress(FiguregroundError, KeyError):  # it is only a cache
            kept = files.read_document(self.path, "code")
            if kept["library"] == self.library:
                KNOWN.update(kept["sources"])
                self.recalled = len(kept["sources"])

    def keep(self) -> None:
        """Save any new hashes, unless the library has been edited since they were loaded."""
        if len(KNOWN) > self.recalled and _library() == self.library:
            with suppress(FiguregroundError, OSError):
                files.write_document(self.path, "code", {"library": self.library, "sources": KNOWN})
            self.recalled = len(KNOWN)
