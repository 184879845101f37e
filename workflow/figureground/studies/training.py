"""The jobs that train one method, for a benchmark and for a user's images alike."""

from collections.abc import Mapping
from typing import Any

from figureground.engine.job import Job
from figureground.studies.needs import own_needs
from figureground.studies.recipes import Recipe


def training(
    names: dict[str, Any],
    recipes: Mapping[str, Recipe],
    inputs: dict[str, Job],
    settings: dict[str, Any],
    after: tuple[Job, ...] = (),
) -> Job:
    """`names` are a run's, and `inputs` and `settings` are those of its last job, `train`.

    The jobs before that carry no experiment's name, so experiments that agree on one share it.
    """
    shared = {key: value for key, value in names.items() if key != "experiment"}
    common = {key: value for key, value in settings.items() if key == "may_diverge"}
    data, earlier = {"data": inputs["data"]}, dict[str, Job]()
    for stage, recipe in recipes.items():
        own = {"method": recipe.method, "options": recipe.options, "seed": names["seed"]}
        if stage != "train":
            earlier[stage] = Job(
                stage, shared, own | common, data | earlier, recipe.modules, after=after
            )
    for need in own_needs(recipe.method):
        earlier[f"need {need.function}"] = need.job(shared, recipe.options, data, after)
    return Job("train", names, own | settings, inputs | earlier, recipe.modules, after=after)
