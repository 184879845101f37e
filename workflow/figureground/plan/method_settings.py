"""Reads a method's `Settings` class without importing the method, and so without torch."""

import ast
from functools import cache
from typing import Any

from figureground import registry
from figureground.errors import FiguregroundError
from figureground.plan.code import parse, source_path
from figureground.settings import MethodSettings


@cache
def settings_class(method: str) -> type[MethodSettings]:
    """Run just the module's `class Settings` statement and the imports that it uses."""
    module = registry.module_name("methods", method)
    body, path = parse(module).body, source_path(module)
    found = [node for node in body if isinstance(node, ast.ClassDef) and node.name == "Settings"]
    if not found:
        raise FiguregroundError(f"{path} has no class Settings. Add one; see docs/extending.md.")
    names = (node for node in ast.walk(found[0]) if isinstance(node, ast.Name))
    used = {name.id for name in names if isinstance(name.ctx, ast.Load)}
    needed: list[ast.stmt] = []
    for node in body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            node.names = [alias for alias in node.names if (alias.asname or alias.name) in used]
            needed += [node] if node.names else []
    namespace: dict[str, Any] = {"__name__": __name__}
    try:
        exec(compile(ast.Module([*needed, found[0]], []), str(path), "exec"), namespace)
    except NameError as error:
        raise FiguregroundError(
            f"{path}: Settings uses '{error.name}', but may use only imported names. "
            "Write the value in the class, or import it from a module that needs no torch."
        ) from None
    except Exception as error:  # a user's own file can fail in any way
        raise FiguregroundError(f"{path}: Settings cannot be read ({error}). Correct it.") from None
    settings = namespace["Settings"]
    if not issubclass(settings, MethodSettings):
        raise FiguregroundError(f"{path}: Settings has no base. Write Settings(MinibatchSettings).")
    for name, field in settings.model_fields.items():
        if field.is_required():
            raise FiguregroundError(f"{path}: Settings.{name} has no default. Give it one.")
    return settings
