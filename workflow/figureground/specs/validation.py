"""Turns a failed validation into one line a mistake: the key, what is wrong, the nearest fix."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError

from figureground.errors import FiguregroundError, suggest

T = TypeVar("T", bound=BaseModel)


def validate(model: type[T], values: Any, where: str = "", also: Iterable[str] = ()) -> T:
    """Build a model from `values`, or raise an error with a line for each mistake.

    `where` is the key that holds `values`. `also` names keys that the caller has taken out.
    """
    try:
        return model.model_validate(values)
    except ValidationError as failure:
        lines = [_explain(model, error, where, list(also)) for error in failure.errors()]
        raise FiguregroundError("\n".join(dict.fromkeys(lines))) from None


def require(name: object, valid: Iterable[str], where: str, what: str) -> None:
    choices = list(valid)
    if name not in choices:
        raise FiguregroundError(f"{where}: unknown {what} '{name}'. {suggest(name, choices)}")


def _explain(model: type[BaseModel], error: Mapping[str, Any], where: str, also: list[str]) -> str:
    path = error["loc"]
    key = ".".join(filter(None, [where, *(p for p in path if isinstance(p, str) and p != "[key]")]))
    if error["type"] in ("extra_forbidden", "invalid_key"):
        fields = _annotation(model, path[:-1]).model_fields
        for name, field in fields.items():
            if path[-1] in getattr(field.annotation, "model_fields", ()):
                return f"{key}: unknown key. Did you mean '{name}.{path[-1]}'?"
        return (
            f"{key}: unknown key. {suggest(path[-1], [*fields, *(also if len(path) == 1 else ())])}"
        )
    if error["type"] == "literal_error" and get_origin(kind := _annotation(model, path)) is Literal:
        return f"{key}: unknown value '{error['input']}'. {suggest(error['input'], get_args(kind))}"
    if error["type"] == "missing":
        return f"{key}: a value is missing."
    wording = {"model_type": "a mapping", "dict_type": "a mapping", "tuple_type": "a list"}
    if error["type"] in wording:
        return f"{key}: should be {wording[error['type']]}, but is {error['input']!r}."
    message = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return f"{key}: {message} (got {error['input']!r})."


def _annotation(model: type[BaseModel], path: Iterable[str | int]) -> Any:
    found: Any = model
    for name in path:
        fields = getattr(found, "model_fields", None)
        found = fields[name].annotation if fields else get_args(found)[-1]
    return found
