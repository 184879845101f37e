"""Methods in one study share a budget, and an override of it wins or fails."""

import pytest
import yaml

from figureground.errors import FiguregroundError
from figureground.specs.config import Config
from figureground.studies.experiments import resolve
from figureground.studies.presets import load_preset
from figureground.studies.runs import Runs
from figureground.support import layout

MINE = {"method": str(layout.ROOT / "examples" / "confidence_penalty.py")}


def options(preset, name, **changes):
    """The settings of each experiment's training, in the study's first setting."""
    study = load_preset(Config(preset=preset, overrides={name: changes})).studies[name]
    resolved = resolve(study, next(iter(study.settings)), name)
    return {key: experiment.recipes["train"].options for key, experiment in resolved.items()}


@pytest.mark.parametrize("preset", ["demo", "laptop", "paper"])
def test_a_users_method_trains_as_erm_does_in_every_study(preset):
    names = [n for n, s in load_preset(Config(preset=preset)).studies.items() if s.family == "bias"]
    added = {"experiments": {"mine": MINE, "plain": {"method": "erm"}}}
    studies = load_preset(Config(preset=preset, overrides=dict.fromkeys(names, added))).studies
    for name in names:
        pair = {key: studies[name].experiments[key] for key in ("mine", "plain")}
        study = studies[name].model_copy(update={"experiments": pair, "search": None})
        mine, plain = resolve(study, next(iter(study.settings)), name).values()
        assert plain.recipes["train"].options.items() <= mine.recipes["train"].options.items(), name


@pytest.mark.parametrize(
    ("preset", "name"),
    [("demo", "colored-mnist"), *(("laptop", n) for n in ("colored-mnist", "bar", "waterbirds"))],
)
def test_an_override_of_the_budget_reaches_every_experiment(preset, name):
    found = options(preset, name, training={"epochs": 3, "optimiser": {"decay_at": [0.5]}})
    for key, own in found.items():
        budget = own["epochs"], own["fewest_steps"], own["optimiser"]["decay_at"]
        assert budget == (3, 0, [0.5]), key


def test_of_two_overrides_the_narrower_wins():
    changes = {"training": {"epochs": 3}, "methods": {"lff": {"epochs": 4}}}
    found = options("laptop", "bar", **changes, experiments={"feat-aug": {"epochs": 5}})
    expected = {"erm": 3, "jtt-dinov2": 3, "lff": 4, "lff-dinov2": 4, "feat-aug": 5}
    assert {key: found[key]["epochs"] for key in expected} == expected


def test_a_preset_overrides_its_base_in_the_same_way(tmp_path):
    studies = {"colored-mnist": {"training": {"epochs": 3}}}
    (path := tmp_path / "mine.yaml").write_text(
        yaml.safe_dump({"base": "laptop", "studies": studies})
    )
    assert options(str(path), "colored-mnist")["lff-long"]["epochs"] == 3


def test_an_ablation_keeps_what_defines_it_and_the_caption_says_so():
    changes = {"methods": {"context-agnostic": {"pgd_steps": 2}}}
    found = options("demo", "digits", **changes)
    assert (found["full"]["pgd_steps"], found["baseline"]["pgd_steps"]) == (2, 0)
    caption = load_preset(Config(overrides={"digits": changes})).changes["digits"]
    assert "pgd_steps is 2 (not for baseline, random-context, bias-correction, " in caption


def test_an_override_that_would_change_nothing_is_refused():
    with pytest.raises(FiguregroundError, match=r"change nothing.*experiments\.baseline\.contexts"):
        load_preset(
            Config(overrides={"digits": {"methods": {"context-agnostic": {"contexts": "other"}}}})
        )


def test_lff_takes_the_latest_losses_and_its_earlier_name_runs_on_request():
    for preset in ("demo", "laptop", "paper"):
        assert options(preset, "colored-mnist")["lff"]["memory"] == 0
    runs = Runs(Config(preset="paper", studies="colored-mnist"))
    assert "lff-no-memory" not in {run.experiment for run in runs.requested()}
    runs.config = runs.config.model_copy(update={"experiments": ("lff-no-memory",)})
    assert {run.experiment for run in runs.requested()} == {"lff-no-memory"}
