"""Planning the bias and domain studies: labels, held-out data, searches and outside methods."""

import re
import shutil

import pytest

from figureground.data.benchmarks.sources import catalogue
from figureground.engine.fingerprints import forget
from figureground.engine.job import needed
from figureground.errors import FiguregroundError
from figureground.specs.config import Config
from figureground.studies.planner import Plan
from figureground.studies.runs import Runs
from figureground.support import layout

SEARCH = {"trials": 4, "space": {"optimiser.lr": {"log": ["1e-4", 1e-2]}}}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def jobs(study, chosen, config=None, **changes):
    narrowing = {"preset": "laptop", "studies": study, "experiments": chosen, "seeds": 0}
    plan = Plan(narrowing | {"overrides": {study: changes}} | (config or {}))
    return {job.names["experiment"]: job for job in plan.evaluations}


@pytest.mark.parametrize(
    ("study", "chosen", "changes", "message"),
    [
        ("bar", "end", {}, "end needs context labels, and Biased Action Recognition has none"),
        ("bar", "erm", {"experiments": {"dfr": {}}}, "dfr needs context or domain labels"),
        ("colored-mnist", "irm", {}, "irm needs domain labels"),
        ("bar", "groupdro", {}, "needs domain or context labels"),
        ("pacs", "erm", {"domains": ["foto"]}, "Did you mean 'photo'?"),
        ("pacs", "erm", {"training": {"network": "resnet18"}}, "Use feature-head"),
        ("pacs", "erm", {"analyses": ["attention"]}, "attention needs images"),
        ("bar", "erm", {"training": {"epoch": 1}}, "training.epoch: unknown key"),
        ("bar", "erm", {"balanced_validation": True}, "only a planted context"),
        ("bar", "erm", {"analysed": [98]}, "analysed: unknown setting '98'"),
        (
            "bar",
            "erm",
            {"tables": {"methods": {"sweep": "lambda_w"}}},
            "sweep: unknown number of erm",
        ),
        ("shortcuts", "erm", {"sets": ["inc"]}, "needs the part inc"),
        ("shortcuts", "dfr", {}, "dfr needs held-out images with balanced contexts"),
        ("shortcuts", "erm", {"selection": "validation"}, "too small to hold images out"),
        ("shortcuts", "erm", {"experiments": {"debias": {"ignore": ["dots"]}}}, "only ids"),
        ("bar", "erm", {"only": ["em"]}, "only: unknown experiment 'em'"),
        ("bar", "erm", {"methods": {"rebias": {"bias_network": "x"}}}, "unknown network 'x'"),
        ("waterbirds", "erm", {"experiments": {"rebias": {}}}, "rebias needs pixels"),
        ("waterbirds", "erm", {"backbone": "facebook/dino"}, "no pinned model"),
        ("colored-mnist", "erm", {"experiments": {"figure-ground": {}}}, "needs photographs"),
        ("colored-mnist", "erm", {"size": 64}, "mnist has a fixed size"),
        ("bar", "erm", {"search": SEARCH | {"space": {"lr": [1]}}}, "Did you mean 'optimiser.lr'?"),
        ("bar", "erm", {"search": SEARCH | {"space": {"epochs": 3}}}, "expected a list of choices"),
        ("bar", "erm", {"experiments": {"erm": {"search": {"epochs": [1]}}}}, "has no budget"),
        ("bar", "erm", {"experiments": {"x": {"method": "gone.py"}}}, "there is no file"),
    ],
)
def test_a_mistake_is_refused_while_planning(study, chosen, changes, message):
    with pytest.raises(FiguregroundError, match=re.escape(message)):
        jobs(study, chosen, **changes)


def test_only_a_method_that_declares_labels_gets_them():
    found = jobs("colored-mnist", "erm,end") | jobs("pacs", "irm,sd")
    labels = {name: job.inputs["train"].settings.get("labels") for name, job in found.items()}
    assert labels == {"erm": None, "end": "contexts", "irm": "domains", "sd": None}


def test_at_laptop_scale_the_methods_of_a_study_share_one_network_and_schedule():
    budgets = {}
    for (study, _, name), experiment in Runs(Config(preset="laptop")).cells.items():
        if experiment.study.family == "bias" and name not in ("lff-long", "feat-aug-long"):
            options = experiment.recipes["train"].options
            budget = [options[key] for key in ("network", "epochs", "batch_size")]
            budgets.setdefault((study, experiment.backbone), set()).add(
                (*budget, options["optimiser"]["lr"])
            )
    assert len(budgets) == 16
    assert {len(found) for found in budgets.values()} == {1}


def test_selection_by_rare_contexts_reuses_the_training_and_sets_no_image_aside():
    plain = jobs("colored-mnist", "irmcon-ipw")["irmcon-ipw"].inputs
    chosen = (
        jobs("colored-mnist", "irmcon-ipw", {"selection": "rare-contexts"})["irmcon-ipw"]
        .inputs["select"]
        .inputs
    )
    assert chosen["train"].folder == plain["train"].folder
    folds = [chosen[f"train-fold{n}"] for n in (0, 1)]
    assert [job.settings["fold"] for job in folds] == [0, 1]
    assert {job.inputs["context"].folder for job in folds} == {
        plain["train"].inputs["context"].folder
    }
    assert (
        "validation" not in jobs("mnist-search", "irmcon-ipw")["irmcon-ipw"].inputs["select"].inputs
    )


def test_context_swap_has_one_configuration_and_no_labels():
    cells = Runs(Config(preset="laptop")).cells
    studies = ("colored-mnist", "balanced-mnist", "cloudy-mnist")
    swaps = [
        e.recipes for (s, _, name), e in cells.items() if s in studies and name == "context-swap"
    ]
    assert len(swaps) == 8
    assert all(recipes == swaps[0] for recipes in swaps)
    train = jobs("colored-mnist", "context-swap")["context-swap"].inputs["train"]
    assert "labels" not in train.settings | train.inputs["audition"].settings


def test_fewer_ratios_drop_the_ablations_of_the_others():
    assert list(jobs("colored-mnist", "erm", ratios=[95])) == ["erm"]


def test_a_search_gives_every_experiment_the_same_draws_and_holds_images_out():
    changes = {"search": SEARCH, "experiments": {"lff": {"search": {"q": [0.5, 0.9]}}}}
    found = jobs("colored-mnist", "erm,lff,dfr", **changes)
    trials = {
        name: [up.settings["options"] for up in job.inputs.values() if up.stage == "train"]
        for name, job in found.items()
    }
    (rates,) = {tuple(options["optimiser"]["lr"] for options in own) for own in trials.values()}
    assert (len(set(rates)), rates[0]) == (4, 1e-3)
    assert all(1e-4 <= rate <= 1e-2 for rate in rates)
    assert {options["q"] for options in trials["lff"][1:]} <= {0.5, 0.9}

    train = found["dfr"].inputs["train"]
    sets = (
        train.inputs["data"],
        found["dfr"].inputs["select"].inputs["validation"],
        train.inputs["balanced"],
    )
    spans = [end for job in sets for end in job.settings["span"]]
    assert spans == pytest.approx([0, 0.9, 0.9, 0.95, 0.95, 1])
    assert [job.settings["bias"]["aligned"] for job in sets] == [95, 95, None]


def test_a_mirrors_smaller_copy_stands_in_unless_the_config_insists(tmp_path):
    (file,) = catalogue()["cifar10-subset"].parts["train"].files
    (tmp_path / file.path).parent.mkdir()
    with (tmp_path / file.path).open("wb") as copy:
        copy.truncate(file.size)

    def source(**config):
        (job,) = jobs("corrupted-cifar", "erm", config).values()
        return job.inputs["test"].inputs["data"].names["source"]

    assert source() == "cifar10-png"
    assert source(mirror=str(tmp_path)) == "cifar10-subset"
    assert source(mirror=str(tmp_path), sources={"cifar10-png": "cifar10"}) == "cifar10"


def test_an_edit_to_an_outside_method_reruns_it(tmp_path):
    path = tmp_path / "mine.py"
    shutil.copy(layout.ROOT / "examples" / "confidence_penalty.py", path)

    def train():
        forget()
        return jobs("bar", "x", experiments={"x": {"method": "mine.py"}})["x"].inputs["train"]

    before = train()
    assert before.settings["options"]["network"] == "tiny-cnn"
    path.write_text(path.read_text().replace("sum(1).mean()", "sum()"))
    assert train().fingerprint != before.fingerprint


def test_pretrained_runs_say_which_package_they_lack(monkeypatch):
    monkeypatch.setattr("figureground.support.extras.installed", lambda extra: False)
    with pytest.raises(FiguregroundError, match=r"pacs.*\[pretrained\]"):
        jobs("pacs", "erm")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (" = 0.1", "", "Settings.weight has no default"),
        ("from pydantic", "from pydantik", "No module named 'pydantik'"),
        ("Settings(MinibatchSettings)", "Settings", "Settings has no base"),
    ],
)
def test_a_mistake_in_an_outside_method_names_its_file(tmp_path, old, new, message):
    path = tmp_path / "mine.py"
    path.write_text((layout.ROOT / "examples/confidence_penalty.py").read_text().replace(old, new))
    with pytest.raises(FiguregroundError, match=f"mine.py: .*{message}"):
        jobs("bar", "x", experiments={"x": {"method": str(path)}})


def test_a_studys_training_reaches_every_method():
    found = jobs("corrupted-cifar", "erm,lff,feat-aug,jtt", training={"epochs": 20})
    assert {job.inputs["train"].settings["options"]["epochs"] for job in found.values()} == {20}
    assert found["jtt"].inputs["train"].inputs["score"].settings["options"]["network"] == "tiny-cnn"


def upstream(job):
    return {each.folder: each for each in needed([job]).values()}


def test_figure_ground_has_one_configuration_and_reaches_no_group_label_or_balanced_image():
    cells = Runs(Config(preset="laptop")).cells
    recipes = [e.recipes for (_, _, name), e in cells.items() if name == "figure-ground"]
    assert len(recipes) == 8
    assert all(each == recipes[0] for each in recipes)
    found = jobs("waterbirds", "figure-ground,dfr")
    parts = {}
    for name, job in found.items():
        before = upstream(job.inputs["train"]).values()
        parts[name] = {j.settings["options"]["part"] for j in before if j.stage == "split"}
        assert any("labels" in j.settings for j in before) == (name == "dfr")
    assert parts == {"figure-ground": {"train"}, "dfr": {"train", "validation"}}
    assert "select" not in found["figure-ground"].inputs


def test_all_methods_seeds_and_ratios_share_one_pass():
    plan = Plan({"preset": "laptop", "studies": "bar"})
    passes = [job for job in plan.jobs if job.stage == "tokens"]
    assert sorted(job.settings["shard"] for job in passes) == [0, 1, 2, 3]
    original = {
        job.names["experiment"] for job in plan.evaluations if job.names["setting"] == "100"
    }
    assert {"figure-ground", "erm-dinov2"} <= original
    assert "erm" not in original
