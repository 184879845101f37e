"""The cached pass through a transformer, and the models that are built on it."""

import json
import runpy
import shutil

import numpy as np
import onnxruntime
import pytest
import torch
from PIL import Image

import figureground
from figureground import Classifier, FiguregroundError
from figureground.data.store import Store
from figureground.data.tokens import Tokens
from figureground.model.encoders.dinov2 import Transformer, least_attended
from figureground.model.frozen import Frozen
from figureground.model.pooling import Pooling
from figureground.specs.settings import PRECISION
from figureground.support import files, layout
from figureground.support.jobs import JobContext

IMAGES = np.random.default_rng(0).integers(0, 256, (12, 3, 4, 4), "u1").repeat(14, 2).repeat(14, 3)


def script(name):
    return runpy.run_path(str(layout.PACKAGE / "stages" / f"{name}.py"))["run"]


def stage(folder, settings, inputs=(), **places):
    folder.mkdir(parents=True, exist_ok=True)
    return JobContext(settings, "", folder, folder, dict(inputs), "cpu", 1, 60, None, places)


@pytest.fixture
def passed(tmp_path, tiny_backbone, monkeypatch):
    """Runs one shard over some images, and returns its stage."""
    monkeypatch.setenv(PRECISION, "full")
    backbone = shutil.copytree(tiny_backbone, tmp_path / "backbone")
    forward = script("tokens")
    forward.__globals__["CHUNK"] = 4

    def run(name, images, shard=0, shards=1, weights="first", cache="tokens", **places):
        files.write_document(backbone / "record.json", "record", {"job": {"settings": weights}})
        Store(images, np.zeros(len(images), int), ("a",)).save(tmp_path / name)
        inputs = {"data": tmp_path / name, "backbone": backbone}
        settings = {"shard": shard, "shards": shards}
        job = stage(tmp_path / cache / "source" / name, settings, inputs, **places)
        forward(job)
        return job

    return run


def tokens_of(*jobs, count):
    store = Tokens({f"tokens{n}": job.folder for n, job in enumerate(jobs)})
    return np.concatenate([batch["tokens"] for batch in store.batches(np.arange(count), 5)])


def test_added_images_cost_only_their_own_pass(passed, tiny_backbone):
    first = passed("first", IMAGES[:9])
    shards = [passed(f"shard{n}", IMAGES[::-1], n, 2) for n in (0, 1)]
    assert [job.results["passed"] for job in (first, *shards)] == [9, 3, 0]
    shutil.rmtree(first.folder)
    expected = Transformer.open(tiny_backbone)(torch.tensor(IMAGES[::-1] / 255).float())
    assert np.abs(tokens_of(*shards, count=12) - expected.numpy()).max() < 0.005


def test_a_killed_pass_keeps_its_whole_chunks(passed):
    job = passed("all", IMAGES)
    expected = tokens_of(job, count=12)
    chunk = min(job.folder.glob("*.safetensors"))
    chunk.write_bytes(chunk.read_bytes()[:-9])
    assert passed("all", IMAGES).results["passed"] == 4
    assert np.array_equal(tokens_of(job, count=12), expected)


def test_only_the_same_weights_share_a_pass(passed, tmp_path):
    passed("first", IMAGES)
    assert passed("other", IMAGES, weights="other").results["passed"] == 12
    assert passed("far", IMAGES, cache="far", reuse=str(tmp_path / "tokens")).results["passed"] == 0


def test_the_crop_avoids_the_object_and_not_a_lone_bright_token():
    attention = torch.rand(1, 16, 16, generator=torch.Generator().manual_seed(0)) / 100
    attention[0, :10] += 0.1
    attention[0, :, :10] += 0.1
    attention[0, 14, 14] = 50
    ((top, left, side),) = least_attended(attention.flatten(1)).tolist()
    assert (min(top, left) >= 10, side) == (True, 5)


def test_without_a_network_the_message_names_the_fix(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    job = stage(tmp_path, {"repository": "facebook/dinov2-small", "commit": "a" * 40})
    with pytest.raises(FiguregroundError, match=r"(?s)not on this machine.*hf download"):
        script("backbone")(job)


@pytest.fixture(scope="module")
def saved(tmp_path_factory, tiny_backbone):
    torch.manual_seed(0)
    folder, head, pooling = (
        tmp_path_factory.mktemp("model"),
        Classifier("token-head", (64, 1, 1), "abc"),
        Pooling(32),
    )
    pooling.weight.normal_(std=0.3), pooling.spread.fill_(0.05), head.network[1].shares.fill_(0.7)
    features = pooling(Transformer.open(tiny_backbone)(torch.tensor(IMAGES / 255).float()))
    expected = head.predict(features.half().numpy())
    config = json.loads((tiny_backbone / "config.json").read_bytes())
    head.frozen = Frozen(config, tiny_backbone / "model.safetensors", pooling, 56)
    head.save(folder)
    return folder, expected


def test_a_head_is_saved_with_all_that_reads_a_photo(saved, tmp_path):
    folder, expected = saved
    assert sorted(path.name for path in folder.iterdir()) == ["model.json", "model.safetensors"]
    assert json.loads((folder / "model.json").read_bytes())["version"] == 2
    Classifier.load(folder).save(tmp_path)
    assert (
        np.abs(Classifier.load(tmp_path).predict(IMAGES) - expected).max()
        < 0.005
        < expected.std(0).min()
    )


def test_it_exports_to_one_onnx_file(saved, tmp_path):
    figureground.export(saved[0], tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    (found,) = session.run(["probabilities"], {"images": IMAGES.transpose(0, 2, 3, 1)})
    assert np.abs(found - saved[1]).max() < 0.005


def test_a_folder_is_explained_picture_by_picture_or_on_one_sheet(saved, tmp_path, write_images):
    photos = write_images(tmp_path / "photos", "a/1.png", "b/1.png", "b/1.jpg")
    figureground.explain(saved[0], photos, tmp_path / "why")
    drawn = sorted(
        path.relative_to(tmp_path / "why").as_posix() for path in tmp_path.glob("why/*/*")
    )
    assert drawn == ["a/1.png.png", "b/1.jpg.png", "b/1.png.png"]
    figureground.explain(saved[0], photos, tmp_path / "why.png")
    sheet = np.asarray(Image.open(tmp_path / "why.png")).astype(int)
    assert sheet.shape == (3 * 300 + 44, 512, 3)
    heat = 2 * sheet[44:300, 256:] - sheet[44:300, :256]
    assert heat[..., 0].std() > 20
    with pytest.raises(FiguregroundError, match="among the images"):
        figureground.explain(saved[0], photos, photos / "why")


def test_a_transformer_of_timm_is_explained_too(tmp_path, write_images):
    write_images(tmp_path, "a.png")
    model = Classifier("timm/test_vit", (3, 64, 64), "ab").eval()
    figureground.explain(model, tmp_path / "a.png", tmp_path / "why.png")
    assert Image.open(tmp_path / "why.png").size == (512, 344)
