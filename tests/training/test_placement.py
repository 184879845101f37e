"""Every method and analysis on the imitated GPU of conftest.py, which refuses mixed operands."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image

from figureground import Classifier
from figureground.data.subsets import spread
from figureground.engine import runner
from figureground.engine.declarations import settings_class
from figureground.evaluation.analyses import attack, diagnostics, theory
from figureground.evaluation.analyses.subject import Subject, Weighted
from figureground.specs.settings import PRECISION
from figureground.studies.planner import Plan
from figureground.support import registry
from figureground.support.jobs import RECORD, pack, read_record, unpack
from figureground.support.provenance import Stopwatch
from figureground.training import choices, devices
from figureground.training.loop import Checkpoint, fit

VIEWS = {"crop_area": 0.5, "flip": True}
CASES = [(name, {}) for name in registry.names("methods")] + [
    ("erm", VIEWS | {"augment": "jitter"}),
    ("irmcon-ipw", VIEWS | {"augment": "turns", "embed_views": True}),
    ("context-encoder", {"candidates": 100, "choice": "highest", "mixed": 8, "class_loss": 1}),
    ("sign", {"decoys": 4, "decoy_drawings": 2, "reconstruction": 1}),
    ("erm", {"augment": "uda-randaugment"}),
    ("context-agnostic", {"network": "small-sign-net", "size": 16, "templates": "signs"}),
]
BRIEF = {"rounds": 1, "pgd_steps": 1, "fits": 1, "choices": [1]}
NOISE = np.random.default_rng(0).integers(0, 256, (4, 3, 16, 16), "u1")
UNTIMED = {"seconds": None}
FAULTS = {
    "a factory without a device": lambda x: x + torch.ones(4),
    "a constant without a device": lambda x: x * torch.tensor([1, 2, 3, 4]),
    "a network left on the host": lambda x: torch.nn.Linear(4, 2)(x),
    "NumPy": lambda x: np.asarray(x[0].relu()),
    "a GPU's index into the host": lambda x: torch.ones(4)[x.argmax(1)],
    "a sum kept on the host": lambda x: torch.zeros(()).add_(x.sum()),
    "a host's generator": lambda x: x.uniform_(generator=torch.Generator()),
    "a result brought back too soon": lambda x: torch.cat([x, x.cpu()]),
    "float64": lambda x: x.double(),
    "uneven pooling": lambda x: F.adaptive_avg_pool2d(x[None], 3),
    "border padding": lambda x: F.grid_sample(
        x[None, None], x.view(1, 2, 4, 2), padding_mode="border", align_corners=False
    ),
}


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_a_planted_fault_is_caught(gpu, fault):
    x = torch.ones(4, 4, device=gpu)
    allowed = x[torch.arange(2)] * torch.tensor(2) + torch.ones(4).to(x.device)
    assert allowed.cpu().numpy().sum() == 24
    with pytest.raises(pytest.fail.Exception, match="misplaced"):
        fault(x)


@pytest.fixture(scope="module")
def few(biased):
    return biased.take(spread(len(biased), 200))


@pytest.mark.parametrize(("name", "options"), CASES)
def test_every_method_trains_and_resumes(make_method, few, signs, gpu, tmp_path, name, options):
    small = replace(signs, images=signs.images[..., ::4, ::4])
    options = options | ({"templates": small} if "templates" in options else {})
    options = {k: v for k, v in BRIEF.items() if k in settings_class(name).model_fields} | options
    first, second = (
        make_method(name, device=gpu, biased=few, balanced=few, **options) for _ in range(2)
    )
    checkpoint, steps, first.steps = Checkpoint(tmp_path / "c", "a", 0), first.steps, 1
    fit(first, checkpoint, Stopwatch())
    assert checkpoint.restore(second)
    assert all(value.is_cuda for value in second.step(steps - 1).values())
    if name == "context-encoder":
        assert second.embeddings().is_cuda
    else:
        assert second.training_sample()[0].is_cuda
    for kept in (getattr(second, key, None) for key in ("scores", "mean_weights")):
        assert not callable(kept) or kept().is_cuda


def test_marks_are_printed_on_the_device(make_method, signs, gpu):
    images = signs.images.copy()
    images[:, :3], images[:, 3, 20:, 30:60] = 0, 0  # black arches
    method = make_method("sign", device=gpu, templates=replace(signs, images=images))
    assert method.large.inks.is_cuda and method.step(0)["accuracy"].is_cuda


@pytest.mark.parametrize("name", registry.names("analyses"))
def test_every_analysis_agrees_with_the_cpu(name, signs, few, tmp_path, monkeypatch, request):
    for key, value in {"BUDGETS": (0, 8), "STEPS": 1, "IMAGES": 4}.items():
        monkeypatch.setattr(attack, key, value)
    monkeypatch.setattr(theory, "OBJECTS", 4)
    monkeypatch.setattr(diagnostics, "POINTS", 12)
    analyse = registry.load("analyses", name)

    def on(device):
        torch.manual_seed(0)
        if name == "scenes":
            monkeypatch.setattr("figureground.model.searches.artwork.MIN_OBJECTNESS", 0)
            model = Classifier("sign-detector", (3, 64, 64), signs.classes, abstains=True)
            boxes = np.array([[[2, 2, 15, 15, label]] for label in signs.labels], "f4")
            scenes = replace(signs, images=NOISE, boxes=boxes)
            return analyse(Subject([model.to(device).eval()], signs, scenes, tmp_path)) | UNTIMED
        if analyse.__annotations__["subject"] is Subject:
            known = signs.classes[:2] if name == "rejection" else signs.classes
            model = Classifier("tiny-cnn", (3, 16, 16), known).to(device).eval()
            return analyse(Subject([model], signs, replace(signs, images=NOISE), tmp_path))
        model = Classifier("tiny-cnn", few.images.shape[1:], few.classes).to(device).eval()
        weights = np.linspace(0, 1, len(few), dtype="f4")
        return analyse(Weighted(model, {1: model}, model, weights, few, few, tmp_path))

    assert on("cpu") == on(request.getfixturevalue("gpu"))


def run(job, root):
    """In this process, after the jobs that it needs."""
    for earlier in (*job.inputs.values(), *job.after):
        run(earlier, root)
    if not (root / job.folder / RECORD).exists():
        (root / job.folder).mkdir(parents=True, exist_ok=True)
        arguments = runner.parser().parse_args([job.folder, "--results", str(root)])
        runner._execute(unpack(pack(job.spec())), arguments)
    return read_record(root / job.folder)


@pytest.fixture
def study(gpu, tmp_path, monkeypatch):
    """Runs every job for some pictures, and returns a record of each stage that took the GPU."""
    monkeypatch.setenv(PRECISION, "mixed")  # which a job sets
    monkeypatch.setattr(devices, "acquire", lambda *_: nullcontext(gpu))
    monkeypatch.setattr(devices, "describe", lambda device: {"device": str(device)})
    monkeypatch.setattr("figureground.shortcuts.forests.TREES", 10)
    monkeypatch.setattr("figureground.support.provenance.environment", dict)

    def records(command, pictures, **values):
        for name, picture in pictures.items():
            (path := tmp_path / "images" / f"{name}.png").parent.mkdir(parents=True, exist_ok=True)
            picture.save(path)
        values |= {"command": command, "effort": "quick"}
        values["templates" if command == "learn" else "images"] = tmp_path / "images"
        plan = Plan({"own": {"mine": values}, "results": str(tmp_path / "results")})
        found = {job.stage: run(job, plan.root) for job in plan.jobs}
        return {k: v["results"] for k, v in found.items() if "device" in v["provenance"]}

    return records


@pytest.fixture(scope="module")
def photos(biased):
    """Two classes with a colour each. One image in eight has the other's."""
    usual = (biased.labels < 2) & (biased.contexts == biased.labels)
    images, labels = biased.images[usual], biased.labels[usual]
    return {
        f"{label ^ (row % 8 == 0)}/{row}": Image.fromarray(image.transpose(1, 2, 0))
        for row, (image, label) in enumerate(zip(images, labels, strict=True))
    }


def test_the_stages_of_learn(study, drawings, monkeypatch):
    monkeypatch.setattr("figureground.evaluation.shipping.SAMPLES", 16)
    assert "train" in study("learn", drawings, settings={"updates": 1, "batch_size": 8})


def test_the_stages_of_debias_on_pixels(study, photos):
    settings = {"epochs": 1, "network": "mlp", "operators": ["colour"]}
    assert study("debias", photos, settings=settings)["audition"]["candidates"]


def test_the_stages_of_debias_on_a_transformer(study, photos, tiny_backbone, monkeypatch):
    def as_with_a_shortcut(forms, verdict, *rest, choose=choices.choose_form):
        return choose(forms, "yes", *rest)

    monkeypatch.setattr(choices, "choose_form", as_with_a_shortcut)
    options = {"backbone": str(tiny_backbone), "size": 56, "settings": {"epochs": 1}}
    found = study("debias", dict(list(photos.items())[::3]), **options)
    assert found["tokens"]["passed"] and found["fallback"]["tried"]


def test_the_stages_of_learn_on_products(study, drawings, tiny_backbone):
    options = {"kind": "product", "backbone": str(tiny_backbone), "size": 28}
    assert study("learn", drawings, **options).keys() >= {"features", "train"}
