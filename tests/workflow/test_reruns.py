"""The exact set of jobs that each kind of change causes."""

import os
import shutil
import subprocess

SUMMARIES = ["all", "figures", "report", "tables"]
LIBRARY = "workflow/figureground"


def retrained(*runs, also=()):
    jobs = [f"{rule} {run}" for run in runs for rule in ("train", "evaluate")]
    return sorted([*jobs, *also, *SUMMARIES])


def override(experiment, values):
    return {"colored-mnist": {"experiments": {experiment: values}}}


def test_nothing_changed(project):
    assert project.pending() == []


def test_a_new_seed(project):
    runs = ["full 1", "erm 1", "lff 1", "irmcon-ipw 1"]
    expected = retrained(*runs, also=["split 1", "score 1", "context 1"])
    assert project.pending("--config", "seeds=0,1") == expected


def test_one_experiments_override(project):
    changed = override("erm", {"optimiser": {"lr": "1e-2"}})
    assert project.pending(overrides=changed) == retrained("erm 0")


def test_an_edit_to_one_methods_code(project):
    project.edit(
        f"{LIBRARY}/methods/debiasing/lff.py", "(weights * main).mean()", "(weights * main).sum()"
    )
    assert project.pending() == retrained("lff 0")


def test_an_edit_to_a_helper_reruns_the_methods_that_import_it(project):
    project.edit(f"{LIBRARY}/synthesis/renderer.py", "p=1", "p=2")
    assert project.pending() == retrained("full 0")


def test_an_edit_to_an_analysis_trains_nothing(project):
    project.edit(f"{LIBRARY}/evaluation/analyses/theory.py", "MISLEADING = 8", "MISLEADING = 4")
    assert project.pending() == sorted(["evaluate full 0", *SUMMARIES])


def test_a_lambda_w_change_keeps_the_context_encoder(project):
    changed = override("irmcon-ipw", {"lambda_w": 0.5})
    assert project.pending(overrides=changed) == retrained("irmcon-ipw 0")


def test_a_penalty_change_keeps_the_sampling_scores(project):
    changed = override("irmcon-ipw", {"context": {"lambda_irm": 0}})
    assert project.pending(overrides=changed) == retrained("irmcon-ipw 0", also=["context 0"])


def test_comments_wording_layout_and_code_that_no_job_reaches(project):
    project.edit(f"{LIBRARY}/methods/debiasing/lff.py", "Learning from Failure", "LfF")
    project.edit(f"{LIBRARY}/training/loop.py", "CURVE_POINTS = 50", "# new\nCURVE_POINTS = (50)")
    project.edit("workflow/presets/paper.yaml", "studies:", "# new\nstudies:")
    project.edit("Snakefile", "rule all:", "# new\nrule all:")
    project.edit(f"{LIBRARY}/training/loop.py", "Training diverged", "It has diverged")
    project.edit(f"{LIBRARY}/training/loop.py", "resuming at", "going on from")
    project.edit(
        f"{LIBRARY}/model/networks/timm.py", "requires_grad_(True)", "requires_grad_(False)"
    )
    project.edit(f"{LIBRARY}/methods/_base.py", "\n\ndef ", "\n\nUNUSED = 1\n\n\ndef ")
    assert project.pending() == []


def test_a_git_checkout(project):
    sources = ["workflow", "Snakefile", "profiles", "results"]
    for words in (["init"], ["add", *sources]):
        subprocess.run(["git", *words], cwd=project.folder, check=True, capture_output=True)
    shutil.rmtree(project.folder / "workflow")
    subprocess.run(["git", "checkout", "-q", "--", *sources], cwd=project.folder, check=True)
    assert project.pending() == []


def test_a_plot_edit(project):
    project.edit(f"{LIBRARY}/report/plots.py", "alpha=0.25", "alpha=0.5")
    assert project.pending() == ["all", "figures", "report"]


def test_another_selection_rule_trains_nothing(project):
    evaluations = [f"evaluate {name} 0" for name in ("full", "erm", "lff", "irmcon-ipw")]
    assert project.pending(selection="train-accuracy") == sorted(evaluations + SUMMARIES)


def test_machine_settings_and_narrowing(project):
    machine = {"device": "auto", "threads": 2, "checkpoint_seconds": 5, "mirror": "workflow"}
    assert project.pending("--rerun-triggers", "params", "mtime", "code", **machine) == []
    assert project.pending(experiments="erm") == []


def test_moved_results_without_snakemakes_metadata(project):
    shutil.rmtree(project.folder / ".snakemake")
    moved = project.results.rename(project.folder / "moved")
    for record in moved.glob("cache/[ds]*/**/record.json"):  # as a copy may leave them
        os.utime(record)
    assert project.pending(results="moved") == []


def test_a_deleted_report(project):
    (project.results / "report.html").unlink()
    assert project.pending() == ["all", "report"]


def test_sharing_gpus_makes_room_for_more_jobs_and_retrains_nothing(project):
    (project.results / "report.html").unlink()
    output = project.snakemake("--resources", "gpu=2", jobs_per_gpu=3)
    assert "Up to 6 jobs share the GPUs." in output
    assert "rule train" not in output
