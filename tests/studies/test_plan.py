import re

import pytest
import yaml

from figureground.engine.declarations import settings_class
from figureground.engine.rules import Rule
from figureground.errors import FiguregroundError
from figureground.specs.config import Config, read_yaml
from figureground.studies.planner import Plan
from figureground.studies.runs import Runs
from figureground.support import layout, registry


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def runs(**config):
    names = (job.names for job in Plan(config).evaluations)
    return [(name["setting"], name["experiment"], name["seed"]) for name in names]


def study(**values):
    return {"overrides": {"colored-mnist": values}}


def experiment(name, **values):
    return study(experiments={name: values})


def train(name, config, setting=95):
    narrowing = {"studies": "colored-mnist", "experiments": name, "settings": setting, "seeds": 0}
    (job,) = Plan(config | narrowing).evaluations
    return job.inputs["train"]


def ancestors(job):
    return [job] + [found for parent in job.inputs.values() for found in ancestors(parent)]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"seed": 1}, "seed: unknown key. Did you mean 'seeds'?"),
        ({"preset": "lapto"}, "preset: unknown preset 'lapto'. Did you mean 'laptop'?"),
        (
            {"preset": "gone.yaml"},
            "gone.yaml cannot be read (No such file or directory). Check the path",
        ),
        ({"studies": "digit"}, "studies: unknown study 'digit'. Did you mean 'digits'?"),
        ({"settings": 99.1}, "settings: unknown setting '99.1'. Did you mean '99'?"),
        ({"experiments": "ERM"}, "Did you mean 'erm'?"),
        ({"studies": "digits", "experiments": "full,erm"}, "experiments: 'erm' has no run"),
        ({"seeds": "0,x"}, "seeds: should be a valid integer"),
        ({"seeds": -1}, "seeds: should be greater than or equal to 0"),
        ({"seeds": []}, "seeds: expected at least one value"),
        ({"device": "cdua"}, "device: unknown value 'cdua'. Did you mean 'cuda'?"),
        ({"threads": True}, "threads: expected a value other than true or false"),
        ({"results": "a{b}"}, "results: expected a path without braces"),
        ({"results": __file__}, "is a file. Name a folder."),
        ({"mirror": "nowhere"}, "nowhere is not a folder"),
        ({"overrides": ["erm"]}, "overrides: should be a mapping"),
        ({"overrides": {"colored_mnist": {}}}, "Did you mean 'colored-mnist'?"),
        (study(ratio=[90]), "overrides.colored-mnist.ratio: unknown key. Did you mean 'ratios'?"),
        (
            {"overrides": {"digits": {"experiments": {"x": {"method": "sign"}}}}},
            "x.method: sign does not take stroke artwork",
        ),
        (
            {"overrides": {"digits": {"analyses": ["attack"]}}},
            "attack is not for strokes. Keep only theory",
        ),
        (study(ratios=90), "ratios: should be a list"),
        (study(erm={"epochs": 1}), "Did you mean 'experiments.erm'?"),
        (study(data="mnst"), "data: unknown data set 'mnst'. Did you mean 'mnist'?"),
        (study(data="mnist-5k-whole"), "needs the part train, and mnist-5k-whole has only test"),
        (study(methods={"erm": {"epoch": 1}}), "methods.erm.epoch: unknown key"),
        (experiment("erm", lr=1), "erm.lr: unknown key. Did you mean 'optimiser.lr'?"),
        (experiment("erm", optimiser={"lr": "fast"}), "erm.optimiser.lr: should be a valid number"),
        (experiment("erm", optimiser={"rl": 1}), "erm.optimiser.rl: unknown key"),
        (experiment("erm", batch_size=2.5), "erm.batch_size: should be a valid integer"),
        (
            experiment("erm", network="mpl"),
            "erm.network: unknown network 'mpl'. Did you mean 'mlp'?",
        ),
        (experiment("irmcon-ipw", lamda_w=1), "Did you mean 'lambda_w'?"),
        (experiment("irmcon-ipw", contxt={}), "Did you mean 'context'?"),
        (experiment("irmcon-ipw", context={"step": 1}), "irmcon-ipw.context.step: unknown key"),
        (experiment("irmcon-ipw", lambda_w={"per_setting": {94: 0}}), "unknown setting '94'"),
        (experiment("erm", epochs={"per_setting": {95: 1}}), "add a value for the setting 99"),
        (experiment("irmcon_ipw", epochs=1), "Did you mean 'irmcon-ipw'?"),
        (experiment("new", base="lf"), "new.base: unknown experiment 'lf'. Did you mean 'lff'?"),
        (experiment("new", base="new"), "it is its own base"),
        (experiment("new", method="context-agnostic"), "unknown bias method"),
        (experiment("erm", episodes=3), "erm.episodes: a bias study has none"),
        (experiment("erm", settings=[94]), "erm.settings: unknown setting '94'"),
        (experiment("../new", base="erm"), "a name becomes a folder"),
    ],
)
def test_a_mistake_names_the_key_and_the_fix(config, message):
    with pytest.raises(FiguregroundError, match=re.escape(message)):
        Plan(config)


def test_the_shipped_config_shows_every_default_and_a_valid_example():
    text = (layout.ROOT / "config.yaml").read_text()
    assert yaml.safe_load(text) == Config().model_dump(exclude={"overrides"})
    example = yaml.safe_load(re.sub(r"(?m)^# (?=overrides:|  )", "", text))
    assert ("95", "no-penalty", 0) in runs(**example)


def test_numbers_mean_the_same_however_they_are_written():
    written = [("1e-2", "1e1"), (0.01, 10), ("0.01", "10")]
    jobs = [train("erm", experiment("erm", optimiser={"lr": lr}, epochs=n)) for lr, n in written]
    assert len({job.fingerprint for job in jobs}) == 1
    assert jobs[0].settings["options"]["optimiser"]["lr"] == 0.01


def test_narrowing_takes_lists_text_and_single_values():
    expected = [("95", "erm", 3), ("95", "erm", 1), ("95", "lff", 3), ("95", "lff", 1)]
    assert runs(settings=95, experiments="erm, lff", seeds="3,1,3") == expected
    assert runs(settings=[95.0], experiments=["lff", "erm"], seeds=["3", 1]) == expected


def test_a_study_without_settings_stays_only_if_asked_for():
    assert {run[0] for run in runs(settings=95)} == {"95"}
    assert runs(settings=95, experiments="full,erm") == [("default", "full", 0), ("95", "erm", 0)]


@pytest.mark.parametrize("preset", ["demo", "laptop", "paper"])
def test_no_training_job_can_reach_test_data(preset):
    every = Runs(Config(preset=preset))
    evaluations = [every.job(run) for run in every.requested()]
    assert len(evaluations) >= 14

    def parts(job):
        return {
            (up.settings.get("options", {}) | up.names).get("part")
            for up in ancestors(job)
            if up.stage != "download"
        }

    for job in evaluations:
        assert "test" in parts(job.inputs["test"])
        assert not any("test" in parts(job.inputs[key]) for key in job.inputs.keys() - {"test"})


def test_development_scoring_holds_images_out_and_never_reads_the_test_set():
    job = Plan(study(scored_on="development") | {"experiments": "erm"}).evaluations[0]
    assert {up.names.get("part") for up in ancestors(job)} == {None, "train"}
    assert job.inputs["train"].inputs["data"].settings["span"] == (0, 0.9)
    assert job.inputs["test"].settings["span"] == (0.9, 1)


def test_an_ablation_inherits_its_base_and_shares_its_stages():
    config = experiment("heavy", base="irmcon-ipw", lambda_w=1)
    base, ablation = train("irmcon-ipw", config), train("heavy", config)
    assert ablation.settings["options"] == base.settings["options"] | {"lambda_w": 1}
    assert ablation.inputs["context"].folder == base.inputs["context"].folder


def test_changing_one_key_of_a_group_keeps_the_methods_other_defaults():
    config = {"preset": "paper"} | experiment("irmcon-ipw", head_optimiser={"lr": 0.5})
    assert train("irmcon-ipw", config).settings["options"]["head_optimiser"]["decay_at"] == [0.2]


def test_lambda_w_follows_the_ratio_for_both_weighting_methods():
    for name in ("lff", "irmcon-ipw"):
        jobs = [train(name, {"preset": "laptop"}, ratio) for ratio in (99.9, 99, 95)]
        assert [job.settings["options"]["lambda_w"] for job in jobs] == [2e-5, 1e-4, 1e-3]


def test_presets_never_collide():
    plans = [Plan({"preset": preset}) for preset in ("demo", "laptop", "paper")]
    folders = [job.inputs["train"].folder for plan in plans for job in plan.evaluations]
    assert len(set(folders)) == len(folders)


@pytest.mark.parametrize(
    ("device", "granted", "expected"),
    [
        ("auto", {"gpu": 1}, "auto"),
        ("auto", {"gpu": 0}, "cpu"),
        ("auto", {"gpu": 0, "gres": "gpu:a100:1"}, "auto"),
        ("cuda", {"gpu": 0, "slurm_extra": "'--gres=gpu:1'"}, "cuda"),
        ("mps", {"gpu": 0}, "mps"),
    ],
)
def test_a_job_granted_no_gpu_runs_on_the_cpu(device, granted, expected):
    plan = Plan({"device": device})
    job = plan.evaluations[0].inputs["train"]
    words = Rule(plan, "train").command(job.names | {"key": job.fingerprint}, None, granted)
    assert f"--device={expected}" in words


@pytest.mark.parametrize("name", registry.names("methods"))
def test_the_plan_sees_the_settings_that_the_method_runs_with(name):
    real = registry.load("methods", name).Settings
    assert settings_class(name)().model_dump() == real().model_dump()
    assert settings_class(name).earlier() == real.earlier()


def test_an_experiment_can_have_its_own_seeds_and_settings_or_be_turned_off():
    changes = study(
        experiments={"erm": {"seeds": [4], "settings": [98]}, "lff": None, "context-swap": None}
    )
    found = runs(**changes, studies="colored-mnist", settings="98,95")
    assert found == [("98", "erm", 4), ("98", "irmcon-ipw", 0), ("95", "irmcon-ipw", 0)]


def test_runs_without_their_fonts_are_skipped_with_advice_unless_named(monkeypatch):
    monkeypatch.setattr("figureground.data.benchmarks.sources.installed_fonts", dict)
    plan = Plan({"preset": "laptop"})
    studies = {job.names["study"] for job in plan.evaluations}
    assert studies & {"digits", "signs", "omniglot"} == {"digits", "signs"}
    assert "fonts-noto-core" in plan.notice
    for named in ({"studies": "digits,omniglot"}, {"experiments": "tuned,tuned-fonts"}):
        with pytest.raises(FiguregroundError, match="apt-get install fonts-"):
            Plan({"preset": "laptop", **named})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_config_reads_the_same_however_it_was_saved(tmp_path, encoding):
    path = tmp_path / "config.yaml"
    path.write_bytes("results: résultats\r\n".encode(encoding))
    assert read_yaml(path) == {"results": "résultats"}


def test_a_config_may_be_empty_but_not_broken(tmp_path):
    path = tmp_path / "config.yaml"
    path.write_text("# nothing\n")
    assert read_yaml(path) == {}
    path.write_text("seeds: 0\nstudies: [digits\n")
    with pytest.raises(FiguregroundError, match=r"(?s)config\.yaml.*line 2"):
        read_yaml(path)


def test_only_real2sim_trains_on_real_signs_and_it_is_never_scored_on_them():
    config = {"preset": "paper", "studies": "signs", "seeds": 0}
    jobs = {job.names["experiment"]: job.inputs for job in Plan(config).evaluations}
    assert jobs["real2sim"]["train"].inputs["data"].names == {"source": "gtsrb", "part": "train"}
    assert all(job.names.get("source") != "gtsrb" for job in ancestors(jobs["full"]["train"]))
    developing = runs(**config, overrides={"signs": {"scored_on": "development"}})
    assert [name for _, name, _ in developing] == [name for name in jobs if name != "real2sim"]


def test_the_demo_has_nine_methods_and_others_on_request():
    assert len({name for _, name, _ in runs()}) == 9
    assert runs(experiments="feat-aug", settings=95) == [("95", "feat-aug", 0)]
