"""The process around every job, under faults."""

import os
import signal
import sys
from dataclasses import replace

import numpy as np
import pytest

from figureground.data.store import Store
from figureground.engine import runner
from figureground.engine.fingerprints import code_hash
from figureground.model import networks
from figureground.specs.settings import PRECISION
from figureground.stages import split
from figureground.support import files, locks, registry
from figureground.support.jobs import pack

SPLIT = split.run


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a script as the job `name`. Gives why it failed, or None."""

    def run(name, script, inputs=()):
        job = {"stage": "split", "label": name, "names": {}, "folder": name, "fingerprint": name}
        job |= {"settings": {}, "revisions": {}, "sources": [], "code": code_hash(())}
        job["inputs"] = {each: each for each in inputs}
        monkeypatch.setattr(sys, "argv", ["", name, f"--spec={pack(job)}", f"--results={tmp_path}"])
        monkeypatch.setattr(split, "run", script)
        monkeypatch.setattr(split, "STAGE", replace(split.STAGE, outputs=()))
        monkeypatch.setattr(files, "guards", [])
        try:
            runner.main()
        except SystemExit:
            return (tmp_path / name / "failure.txt").read_text()
        return None

    monkeypatch.setattr(runner.log, "handlers", [])
    monkeypatch.setenv(PRECISION, "mixed")
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    return run


def store(job):
    Store(np.ones((64, 3, 32, 32), "u1"), np.zeros(64, int), ("a",)).save(job.folder)


def never(job):
    pytest.fail("it should not have run")


@pytest.mark.parametrize("name", ["images.npy", "store.json", "record.json"])
def test_a_truncated_input_stops_its_reader_and_is_marked_to_be_made_again(run, tmp_path, name):
    run("data", store)
    path = tmp_path / "data" / name
    path.write_bytes(path.read_bytes()[:-9])
    assert run("reader", never, ["data"]).startswith(f"{path} is truncated")
    assert not list(tmp_path.glob("*/*record.json"))
    assert run("data", store) is run("reader", store, ["data"]) is None
    assert not (tmp_path / "reader" / "failure.txt").exists()


@pytest.mark.parametrize("writer", [store, lambda j: files.write_bytes(j.checkpoint, bytes(10**5))])
def test_a_full_disk_is_named_and_keeps_the_last_checkpoint(run, tmp_path, writer):
    resource = pytest.importorskip("resource")
    files.write_bytes(tmp_path / "job" / "checkpoint.safetensors", b"earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def cramped(job):
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        try:
            writer(job)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    assert "no room to write" in run("job", cramped)
    kept = {path.name: path.read_bytes()[:7] for path in (tmp_path / "job").iterdir()}
    assert kept == {"checkpoint.safetensors": b"earlier", "failure.txt": b"There i"}


def test_a_job_that_has_lost_its_lock_writes_nothing_more(run, tmp_path):
    def evicted(job):
        (job.folder / locks.NAME).write_text('{"host": "node7", "pid": 1, "started": 0}')
        store(job)

    assert "Another attempt has taken this job over" in run("job", evicted)
    assert not list(tmp_path.glob("job/*.npy"))


def test_what_a_survivor_finished_during_this_workflow_is_not_done_again(run, tmp_path):
    record, ran = tmp_path / "job" / "record.json", []
    workflow = locks.claim(tmp_path)
    os.utime(workflow.path, (0, 0))
    run("job", store)
    finished = record.read_bytes()
    record.unlink()  # as Snakemake does when it starts a job
    assert run("job", never) is None
    assert record.read_bytes() == finished

    os.utime(workflow.path, (2**31, 2**31))  # a later workflow, told to force it
    run("job", ran.append)
    assert ran


def test_a_job_cannot_load_a_module_that_is_not_in_its_fingerprint(run):
    failure = run("job", lambda job: networks.build("mlp", (1, 2, 2), 2))
    assert (
        "would load figureground.model.networks.plain::build_mlp, which is not in its fingerprint"
        in failure
    )


def test_a_split_copies_no_image_and_is_made_again_if_its_source_is_gone(run, tmp_path):
    images = np.arange(64, dtype="u1").reshape(-1, 1, 1, 1).repeat(32, 2).repeat(32, 3)
    whole = Store(images, np.arange(64) % 2, ("a", "b"), domains=np.array(["x", "y"]).repeat(32))
    run("data", lambda job: whole.save(job.folder))

    def listed(job):
        job.settings = {"splitter": "labelled", "options": {"part": "y", "span": (0, 0.5)}}
        with registry.limited_to(["figureground.data.benchmarks.splits::split_labelled"]):
            SPLIT(job)

    assert run("rows", listed, ["data"]) is None
    assert not (tmp_path / "rows" / "images.npy").exists()
    assert np.array_equal(Store.open(tmp_path / "rows").images, images[32:48])
    (tmp_path / "data" / "images.npy").unlink()
    assert "images.npy is truncated or missing" in run("reader", never, ["rows"])
    assert not (tmp_path / "rows" / "record.json").exists()
