import asyncio
import logging
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from snakemake.scheduling.job_scheduler import JobRateLimiter
from snakemake.settings.types import MaxJobsPerTimespan
from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry

from figureground.engine import forkserver, host, scheduling
from figureground.engine.rules import rules
from figureground.specs.config import read_yaml
from figureground.studies.planner import Plan
from figureground.support import layout


@pytest.mark.skipif(sys.platform == "win32", reason="needs env")
def test_a_conda_job_has_the_pins_and_finds_the_library_without_an_install(tmp_path):
    plan = Plan({"results": str(tmp_path)})
    host._use_conda(plan)
    pins = read_yaml(Path(plan.environment))["dependencies"][-1]["pip"]
    assert any(pin.startswith("torch==") for pin in pins)
    bare = [sys.executable, "-S", "-c", "import figureground; print(figureground.__path__[0])"]
    found = subprocess.check_output([*plan.python[:-1], *bare], env={}, cwd=tmp_path, text=True)
    assert found.strip() == str(layout.PACKAGE)


@pytest.mark.parametrize(("limit", "is_kept"), [("100/1s", False), ("5/1m", True)])
def test_only_a_limit_on_submissions_that_the_user_chose_is_kept(limit, is_kept):
    limiter = JobRateLimiter(MaxJobsPerTimespan.parse_choice(limit))
    scheduler = SimpleNamespace(job_rate_limiter=limiter)
    scheduling.calm_scheduler(SimpleNamespace(scheduler=scheduler))
    assert (scheduler.job_rate_limiter is limiter) == is_kept


def started(plan, monkeypatch, executor="local", nodes=None, deployment=()):
    """What Snakemake holds once the first job is about to start, with `--cores 8` and two GPUs."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(scheduling, "cpu_count", lambda: 2)
    limits = {"_cores": 8 if nodes is None else sys.maxsize, "gpu": 2}
    workflow = SimpleNamespace(
        is_main_process=True,
        local_exec=executor == "local",
        executor_plugin=ExecutorPluginRegistry().get_plugin(executor),
        cores=8,
        resource_settings=SimpleNamespace(nodes=nodes),
        deployment_settings=SimpleNamespace(deployment_method=deployment),
        scheduler=SimpleNamespace(global_resources=limits, resources=dict(limits)),
        dag=SimpleNamespace(needrun_jobs=lambda: [SimpleNamespace(threads=1)]),
        get_rule={rule.name: SimpleNamespace(run_func=None) for rule in rules(plan)}.get,
    )
    scheduling.adjust(workflow, plan)
    return workflow


@pytest.mark.skipif(sys.platform != "linux", reason="jobs are forked on Linux alone")
@pytest.mark.parametrize(
    ("device", "has_driver", "options", "expected"),
    [
        ("auto", False, {}, {"train", "split"}),
        ("cpu", True, {}, {"train", "split"}),
        ("cpu", False, {"nodes": 4}, {"train", "split"}),
        ("auto", True, {}, {"split"}),
        ("cpu", False, {"nodes": 50, "executor": "cluster-generic"}, set()),
        ("cpu", False, {"deployment": {"conda"}}, set()),
    ],
)
def test_only_jobs_for_this_python_and_no_gpu_are_forked(
    tmp_path, monkeypatch, device, has_driver, options, expected
):
    monkeypatch.setattr(forkserver, "has_gpu_driver", lambda: has_driver)
    plan = Plan({"results": str(tmp_path), "device": device, "studies": "digits"})
    workflow = started(plan, monkeypatch, **options)
    assert {name for name in ("train", "split") if workflow.get_rule(name).run_func} == expected


@pytest.mark.parametrize(
    ("executor", "limits"),
    [("local", {"_cores": 2, "gpu": 6}), ("cluster-generic", {"_cores": sys.maxsize, "gpu": 2})],
)
def test_a_limit_on_jobs_does_not_make_this_machine_a_cluster(
    tmp_path, monkeypatch, executor, limits
):
    plan = Plan({"results": str(tmp_path), "studies": "digits", "jobs_per_gpu": 3})
    assert started(plan, monkeypatch, executor, nodes=4).scheduler.resources == limits


def test_a_job_that_stays_preempted_counts_as_cancelled(tmp_path, monkeypatch):
    plugin = pytest.importorskip("snakemake_executor_plugin_slurm")
    monkeypatch.setattr(plugin, "query_job_status", plugin.query_job_status)  # restored afterwards
    started(Plan({"results": str(tmp_path), "studies": "digits"}), monkeypatch, "slurm", nodes=4)
    seen = []
    for requeued in ("PREEMPTED", "PENDING", "PREEMPTED"):
        (tmp_path / "answer").write_text(f"1|PREEMPTED\n2|{requeued}\n")
        command = f"cat {tmp_path / 'answer'}"
        seen.append(asyncio.run(plugin.query_job_status(command, logging.getLogger()))[0])
    assert seen[0] == {"1": "PREEMPTED", "2": "PREEMPTED"}
    assert seen[2] == {"1": "CANCELLED", "2": "PREEMPTED"}
