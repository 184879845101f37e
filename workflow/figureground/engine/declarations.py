"""Reads what stages and methods declare, without importing them, and so without torch."""

from functools import cache

from figureground.engine.syntax import declared, source_path
from figureground.errors import FiguregroundError
from figureground.specs.settings import MethodSettings
from figureground.specs.stage import Stage
from figureground.support import registry


@cache
def settings_class(method: str) -> type[MethodSettings]:
    module = registry.source("methods", method)
    path = source_path(module)
    if registry.is_file(method):
        registry.allow_helpers(method)
    try:
        settings = declared(module, "Settings")
    except FiguregroundError:
        raise
    except Exception as error:  # a user's own file can fail in any way
        raise FiguregroundError(f"{path}: Settings cannot be read ({error}). Correct it.") from None
    if not isinstance(settings, type):
        raise FiguregroundError(f"{path} has no class Settings. Add one; see docs/extending.md.")
    if not issubclass(settings, MethodSettings):
        raise FiguregroundError(f"{path}: Settings has no base. Write Settings(MinibatchSettings).")
    for name, field in settings.model_fields.items():
        if field.is_required():
            raise FiguregroundError(f"{path}: Settings.{name} has no default. Give it one.")
    return settings


@cache
def declaration(stage: str) -> Stage:
    return declared(registry.source("stages", stage), "STAGE")
