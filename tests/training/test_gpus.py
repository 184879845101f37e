"""Machines that we lack, as torch and a stand-in for nvidia-smi would describe them."""

import logging
import os
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
import torch

from figureground.cli.display import Display
from figureground.errors import FiguregroundError
from figureground.support import messages
from figureground.training import devices

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a shell script")

KERNELS = {
    "13.0": ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"],
    "12.6": ["sm_50", "sm_60", "sm_70", "sm_75", "sm_80", "sm_86", "sm_90"],
}
CARDS = {"K80": (3, 7), "V100": (7, 0), "A100": (8, 0), "L4": (8, 9), "B200": (10, 0)}
CARDS["newer"] = (13, 0)


@pytest.fixture
def machine(monkeypatch, tmp_path, caplog):
    caplog.set_level(logging.WARNING, "figureground")

    def describe(cuda, driver, *names):
        answers = {"name": names, "driver_version": [f"{driver}.82.07"] * len(names)}
        if driver >= 510:
            answers["compute_cap"] = ["{}.{}".format(*CARDS[name]) for name in names]
        cases = "".join(f"*={k}) printf '%s\\n' {' '.join(v)};;" for k, v in answers.items() if v)
        (tmp_path / "nvidia-smi").write_text(f'#!/bin/sh\ncase "$1" in {cases} *) exit 2;; esac\n')
        (tmp_path / "nvidia-smi").chmod(0o755)
        starts = bool(cuda and names) and driver >= {"13.0": 580, "12.6": 525}[cuda]
        cards = [SimpleNamespace(uuid=n, major=CARDS[n][0], minor=CARDS[n][1]) for n in names]
        monkeypatch.setattr("torch.version.cuda", cuda)
        monkeypatch.setattr("torch.cuda.is_available", lambda: starts)
        monkeypatch.setattr("torch.cuda.device_count", lambda: len(cards))
        monkeypatch.setattr("torch.cuda.get_device_properties", cards.__getitem__)
        monkeypatch.setattr("torch.cuda.get_device_name", lambda device: names[device.index])
        monkeypatch.setattr("torch.cuda.get_arch_list", lambda: KERNELS[cuda] if starts else [])

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv(devices.VISIBLE, raising=False)
    monkeypatch.setattr("tempfile.gettempdir", lambda: str(tmp_path))
    monkeypatch.setattr("torch.cuda.set_device", lambda index: None)
    yield describe
    torch.set_flush_denormal(False)


def chosen(wanted="auto"):
    with devices.acquire(wanted, 1) as device:
        return str(device)


@pytest.mark.parametrize(
    ("setup", "why", "remedy"),
    [
        (("13.0", 550, "A100"), "needs driver 580 and finds 550", r"550\. Install the build cu126"),
        (("13.0", 580, "V100"), "lacks its compute capability 7.0", r"torch==[\d.]+\+cu126 "),
        (("13.0", 535, "V100"), "needs driver 580", "whl/cu126$"),
        (("13.0", 470, "V100"), "finds 470", "Update the driver to 525 or later. Install .*cu126"),
        (("13.0", 570, "B200"), "finds 570", r"Update the driver to 580 or later\.$"),
        (("12.6", 580, "B200"), "lacks its compute capability 10.0", "whl/cu130$"),
        ((None, 580, "A100"), "has no CUDA", "whl/cu130$"),
        (("13.0", 580, "K80"), "lacks its compute capability 3.7", "set the device to cpu"),
    ],
)
def test_an_unusable_gpu_is_explained(machine, caplog, setup, why, remedy):
    machine(*setup)
    assert (chosen("cpu"), caplog.text) == ("cpu", "")
    assert chosen() == "cpu"
    assert f"Running on the CPU. The {setup[2]} cannot be used" in caplog.text
    with pytest.raises(FiguregroundError, match=f"{why}.*") as error:
        chosen("cuda")
    error.match(remedy)


@pytest.mark.parametrize(
    ("setup", "device"),
    [
        (("13.0", 580, "L4"), "cuda:0"),
        (("13.0", 580, "newer"), "cuda:0"),
        (("12.6", 535, "V100"), "cuda:0"),
        (("13.0", 580, "V100", "A100"), "cuda:1"),
        (("13.0", 580), "cpu"),
    ],
)
def test_a_usable_gpu_is_taken_and_no_gpu_is_no_fault(machine, caplog, setup, device):
    machine(*setup)
    assert (chosen(), caplog.text) == (device, "")


def test_the_console_names_each_device_once(machine, monkeypatch, caplog, capsys):
    machine("13.0", 580, "A100")
    caplog.set_level(logging.INFO, "figureground")
    display, job = Display(), {"label": "train", "folder": "a", "precision": "mixed"}

    def send(level, text, **more):
        display.show({"level": level, "text": text, **more})

    monkeypatch.setattr(messages, "send", send)
    monkeypatch.setattr(devices.log, "handlers", [messages.Relay(job)])
    for wanted in ("auto", "cuda", "cpu"):
        devices._announce.cache_clear()  # as in a new process
        chosen(wanted)
    assert capsys.readouterr().err == "Device: A100\nDevice: CPU\n"
    assert caplog.messages == ["running on A100 (cuda:0)"] * 2 + ["running on CPU"]


def test_float32_is_not_rounded_to_tf32(machine, monkeypatch):
    machine("13.0", 580, "A100")
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)
    with devices.acquire("auto", 1):
        assert not (torch.backends.cudnn.allow_tf32 or torch.backends.cuda.matmul.allow_tf32)


def test_hidden_gpus_are_left_alone_and_a_wrong_list_is_named(machine, monkeypatch, caplog):
    def refuse():
        raise RuntimeError("No CUDA GPUs are available")

    machine("13.0", 580, "A100")
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("torch.cuda.init", refuse)
    monkeypatch.setenv(devices.VISIBLE, "")
    assert (chosen(), caplog.text) == ("cpu", "")
    monkeypatch.setenv(devices.VISIBLE, "4")
    assert chosen() == "cpu"
    assert "No CUDA GPUs are available. Check the driver and CUDA_VISIBLE_DEVICES" in caplog.text


@pytest.mark.parametrize("instances", [("MIG-aa", "MIG-bb"), ("MIG-GPU-a/1/0", "MIG-GPU-a/2/0")])
@pytest.mark.parametrize("is_cluster", [False, True])
def test_jobs_take_different_mig_instances_of_a_card(machine, monkeypatch, instances, is_cluster):
    machine("13.0", 580, "A100")
    when_cuda_starts = []
    monkeypatch.setattr(
        "torch.cuda.is_available",
        lambda: when_cuda_starts.append(os.environ[devices.VISIBLE]) or True,
    )
    monkeypatch.setattr("time.sleep", lambda _: pytest.fail("a job waits"))
    with ExitStack() as jobs:
        for instance in instances:
            monkeypatch.setenv(devices.VISIBLE, instance if is_cluster else ",".join(instances))
            assert str(jobs.enter_context(devices.acquire("auto", 1))) == "cuda:0"
    assert tuple(when_cuda_starts) == instances
