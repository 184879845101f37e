"""What a run spent on training, in words, and how the rows of a table differ in that."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from figureground.specs.settings import CONTROL

SEPARATOR, SAME = "; ", "same"


def budget(train: Mapping[str, Any], upstream: Mapping[str, Any]) -> str:
    """The network, length and schedule of a training job, and of the trainings before it.

    `train` is that job in a record, and `upstream` has the record's earlier jobs by folder.
    """
    options = train["settings"]["options"]
    phrases = [options["network"], _length(options)]
    if "rounds" in options:
        phrases.append(f"{_counted(options['rounds'], 'image')} a class in each")
    if "batch_size" in options:
        size = options["batch_size"]
        phrases.append(f"batches of {size}" if size else "all images in each batch")
    if optimiser := options.get("optimiser"):
        phrases += [_optimiser(options), _schedule(optimiser)]
    for stage in ("score", "context"):
        for job in (job for job in upstream.values() if job["stage"] == stage):
            length = _length(job["settings"]["options"])
            phrases.append(f"a {stage} stage of {length}" if length else f"a {stage} stage")
    if any(job["stage"] in ("audition", "fallback") for job in upstream.values()):
        phrases.append("trials that choose its form")
    return SEPARATOR.join(dict.fromkeys(filter(None, phrases)))


def _counted(count: float, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,g} {noun}s"


def _length(options: Mapping[str, Any]) -> str:
    for noun in ("epoch", "update", "step"):
        if count := options.get(f"{noun}s"):
            if fewest := options.get("fewest_steps"):
                return f"{_counted(count, noun)} and at least {fewest:,} steps"
            return _counted(count, noun)
    return ""


def _optimiser(options: Mapping[str, Any]) -> str:
    optimiser = options["optimiser"]
    name = "SGD" if optimiser.get("name") == "sgd" else "Adam"
    text = f"{name} at {optimiser['lr']:g}"
    return f"{text} and Muon at {options['muon_lr']:g}" if options.get("muon_lr") else text


def _schedule(optimiser: Mapping[str, Any]) -> str:
    parts = []
    if optimiser["warm_up"]:
        parts.append(f"warm-up over {optimiser['warm_up']:.0%}")
    if optimiser["decay_at"]:
        shares = ", ".join(f"{share:.0%}" for share in optimiser["decay_at"])
        parts.append(f"rate times {optimiser['decay']:g} at {shares}")
    if optimiser["cosine"]:
        parts.append("cosine decay")
    return " and ".join(parts) or "constant rate"


def compare(means: pd.DataFrame) -> tuple[str, list[str]]:
    """A sentence on the usual budget among the rows of `over_seeds`, and how each differs from it.

    The usual one is that of the first row of ordinary training, or else of the first row. The list
    is empty if no row differs.
    """
    controls = means[means["method"] == CONTROL]
    usual = (means if controls.empty else controls).iloc[0]
    shared = usual["budget"].split(SEPARATOR)
    differences = [
        SEPARATOR.join(phrase for phrase in own.split(SEPARATOR) if phrase not in shared) or SAME
        for own in means["budget"]
    ]
    if set(differences) == {SAME}:
        return f"Every row has the same budget: {usual['budget']}.", []
    return f"The budget of {usual['experiment']} is: {usual['budget']}.", differences


def column(means: pd.DataFrame) -> tuple[dict[str, str], str, list[str]]:
    """The legend's entry for a column Budget, a sentence for a table without one, and its cells."""
    sentence, differences = compare(means)
    if not differences:
        return {}, sentence, []
    return {"Budget": f"how a row's training differs. {sentence}"}, "", differences
