"""Removes each term of tests/methods/terms.yaml from a copy of the package, and runs its test.

    python tools/benchmarks/remove_terms.py [METHOD...]

Each test must fail on an assertion. Any other error could hide a test that notices nothing.
"""

import contextlib
import io
import multiprocessing
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
TESTS = ROOT / "tests" / "methods"
#: Imported once, for all the processes.
SLOW = ["torch._dynamo", "sklearn.ensemble", "sklearn.linear_model", "pandas", "hypothesis"]


class Failures(list):
    """A pytest plugin that collects the type of each exception."""

    def pytest_exception_interact(self, call):
        self.append(call.excinfo.type)


def is_noticed(workflow, test):
    """Whether `test` fails on an assertion, against the package in `workflow`."""
    sys.path.insert(0, str(workflow))
    sys.dont_write_bytecode = True
    (file,) = (path for path in TESTS.glob("*.py") if f"def {test}(" in path.read_text("utf-8"))
    failures = Failures()
    with contextlib.redirect_stdout(io.StringIO()):
        pytest.main(
            [f"{file}::{test}", "-x", "-p", "no:cacheprovider", "-o", "pythonpath="], [failures]
        )
    return failures == [AssertionError]


def check(method, term, workflow, pool):
    package = workflow / "figureground"
    name = f"{term['in']}.py" if "in" in term else f"methods/**/{method.replace('-', '_')}.py"
    (module,) = package.glob(name)
    source = module.read_text("utf-8")
    if source.count(term["code"]) != 1:
        return "NOT FOUND ONCE"
    module.write_text(source.replace(term["code"], term["left"]), "utf-8")
    noticed = pool.apply(is_noticed, (workflow, term["test"]))
    module.write_text(source, "utf-8")
    return "noticed" if noticed else "NOT NOTICED"


if __name__ == "__main__":
    terms = yaml.safe_load((TESTS / "terms.yaml").read_bytes())
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(SLOW)
    verdicts = []
    with tempfile.TemporaryDirectory() as scratch, processes.Pool(1, maxtasksperchild=1) as pool:
        workflow = Path(shutil.copytree(ROOT / "workflow", Path(scratch) / "workflow"))
        for method in sys.argv[1:] or terms:
            for term in terms[method]:
                verdicts.append(check(method, term, workflow, pool))
                print(f"{method:18} {verdicts[-1]:15} {term['code'].strip()}", flush=True)
    sys.exit(0 if set(verdicts) == {"noticed"} else 1)
