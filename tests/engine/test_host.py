import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from snakemake.scheduling.job_scheduler import JobRateLimiter
from snakemake.settings.types import MaxJobsPerTimespan

from figureground.engine import host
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
    host.calm_scheduler(SimpleNamespace(scheduler=scheduler))
    assert (scheduler.job_rate_limiter is limiter) == is_kept
