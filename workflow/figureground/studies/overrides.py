"""Applies changes to a study, from a preset over its `base` or from the config's `overrides`.

A plain merge would let an earlier, narrower setting hide a later, wider one. Here a change to
`training` also replaces what the study gave single methods, and a change to the budget replaces
what it gave single experiments. Any other key that an experiment sets is what defines it, as
`pgd_steps: 0` defines a baseline, and so stays.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from figureground.errors import FiguregroundError
from figureground.specs.config import merge

#: The settings that say how long and how fast a method trains.
BUDGET = ("epochs", "fewest_steps", "updates", "batch_size", "optimiser")
#: The keys that only caption a study, and change no run.
TEXT = ("title", "about", "note", "published", "tables")

#: The keys that lead to one value in nested mappings.
Keys = tuple[str, ...]


def apply(study: Any, changes: Any, where: str) -> Any:
    """`study` with `changes`. Raises if one of them would reach no experiment."""
    if not (isinstance(study, Mapping) and isinstance(changes, Mapping)):
        return merge(study, changes)
    study, changes = merge({}, study), merge({}, changes)
    groups = (*_entries(changes, "methods").values(), *_entries(changes, "experiments").values())
    for values in (changes.get("training"), *groups):
        if isinstance(values, dict) and "epochs" in values:
            values.setdefault("fewest_steps", 0)  # which would outlast a few epochs

    for method, keys, value in _shared_changes(changes):
        if method is None:
            for values in _entries(study, "methods").values():
                _remove(values, keys)
        if keys[0] in BUDGET:
            _impose(study, method, keys, value)
        elif not changes.get("experiments"):  # a new one might take it
            _require_effect(study, method, keys, value, where)
    return merge(study, changes)


def _impose(study: dict[str, Any], method: str | None, keys: Keys, value: Any) -> None:
    """Have the experiments of `method`, or all for None, take `value` in place of their own."""
    experiments = study.get("experiments", {})
    for name, values in _experiments(study, method).items():
        _remove(experiments[name], keys)
        if _has_own_backbone(study, values):  # so it reads no `training` or `methods`
            experiments[name] = merge(experiments[name], _nested(keys, value))


def _require_effect(
    study: Mapping[str, Any], method: str | None, keys: Keys, value: Any, where: str
) -> None:
    unmoved, key = _unmoved(study, method, keys, value), ".".join(keys)
    if unmoved and len(unmoved) == len(_experiments(study, method)):
        raise FiguregroundError(
            f"{where}.{_path(method, keys)}: it would change nothing, as each experiment sets "
            f"that itself. Override one, as in experiments.{unmoved[0]}.{key}."
        )


def describe(study: Any, changes: Mapping[str, Any]) -> str:
    """A sentence on each of the `changes` to `study`, and on the experiments that it misses."""
    if not isinstance(study, Mapping):
        return ""
    study, changes = merge({}, study), merge({}, changes)
    missed = {
        _path(method, keys): _unmoved(study, method, keys, value)
        for method, keys, value in _shared_changes(changes)
        if keys[0] not in BUDGET
    }
    phrases = []
    for keys, value in _leaves(changes):
        if keys[0] not in TEXT and keys[-1] != "about":
            path = ".".join(keys)
            phrase = f"{path} is {value if isinstance(value, str) else json.dumps(value)}"
            if missed.get(path):
                phrase += f" (not for {', '.join(missed[path])}, with their own)"
            phrases.append(phrase)
    return f"The config's overrides change this study: {'; '.join(phrases)}." if phrases else ""


def _shared_changes(changes: Mapping[str, Any]) -> Iterator[tuple[str | None, Keys, Any]]:
    """Each value under `training`, and then each under `methods` with the name of its method."""
    for keys, value in _leaves(changes.get("training")):
        yield None, keys, value
    for method, values in _entries(changes, "methods").items():
        for keys, value in _leaves(values):
            if value != "shared":
                yield method, keys, value


def _path(method: str | None, keys: Keys) -> str:
    return ".".join(("methods", method, *keys) if method else ("training", *keys))


def _experiments(study: Mapping[str, Any], method: str | None) -> dict[str, dict[str, Any]]:
    """The experiments of `method`, or all for None, each with the keys that it inherits."""
    defined, found = _entries(study, "experiments"), {}
    for name, own in defined.items():
        chain, values = [name], own
        while (base := str(defined[chain[-1]].get("base"))) in defined and base not in chain:
            chain.append(base)
            values = merge(defined[base], values)
        if method in (None, values.get("method", chain[-1])):
            found[name] = values
    return found


def _unmoved(study: Mapping[str, Any], method: str | None, keys: Keys, value: Any) -> list[str]:
    """The experiments that keep their own value for `keys`, where a change gives them `value`."""
    names = []
    for name, values in _experiments(study, method).items():
        own = dict(_leaves(values))
        if (keys in own and own[keys] != value) or _has_own_backbone(study, values):
            names.append(name)
    return names


def _has_own_backbone(study: Mapping[str, Any], experiment: Mapping[str, Any]) -> bool:
    return bool(experiment.get("backbone")) and not study.get("backbone")


def _entries(study: Mapping[str, Any], key: str) -> dict[str, dict[str, Any]]:
    """The mappings under `key`. Anything else there is for validation to refuse."""
    named = study.get(key)
    if not isinstance(named, dict):
        return {}
    return {name: values for name, values in named.items() if isinstance(values, dict)}


def _leaves(values: Any, above: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    for key, value in values.items() if isinstance(values, dict) else ():
        if isinstance(value, dict) and "per_setting" not in value:
            yield from _leaves(value, (*above, key))
        else:
            yield (*above, key), value


def _nested(keys: Keys, value: Any) -> Any:
    return {keys[0]: _nested(keys[1:], value)} if keys else value


def _remove(values: Any, keys: Keys) -> None:
    if isinstance(values, dict):
        if len(keys) == 1:
            values.pop(keys[0], None)
        else:
            _remove(values.get(keys[0]), keys[1:])
