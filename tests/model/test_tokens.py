"""The cached pass through an encoder, and the features that are pooled from it."""

import shutil

import numpy as np
import pytest
import torch

from figureground.data.store import Store
from figureground.data.tokens import Tokens
from figureground.model.encoders._base import open_encoder
from figureground.model.pooling import least_attended
from figureground.specs.settings import PRECISION
from figureground.stages import features, tokens
from figureground.support import files
from figureground.support.jobs import JobContext

IMAGES = np.random.default_rng(0).integers(0, 256, (12, 3, 4, 4), "u1").repeat(14, 2).repeat(14, 3)


@pytest.fixture
def run(tmp_path, tiny_backbone, monkeypatch):
    """Runs a stage over some images, or over a store's folder, and returns its job."""
    monkeypatch.setenv(PRECISION, "full")
    monkeypatch.setattr(tokens, "CHUNK", 4)
    backbone = shutil.copytree(tiny_backbone, tmp_path / "backbone")

    def run(stage, name, data, settings, inputs=(), weights="first", root="results", **places):
        files.write_document(backbone / "record.json", "record", {"job": {"settings": weights}})
        if isinstance(data, np.ndarray):
            Store(data, np.zeros(len(data), int), ("a",)).save(tmp_path / name)
            data = tmp_path / name
        inputs = {"data": data, "backbone": backbone} | dict(inputs)
        folder = tmp_path / root / "cache" / stage.__name__.rpartition(".")[2] / name
        folder.mkdir(parents=True, exist_ok=True)
        job = JobContext(settings, "", tmp_path / root, folder, inputs, "cpu", 1, 60, None, places)
        stage.run(job)
        return job

    return run


@pytest.fixture
def passed(run):
    def passed(name, images, shard=0, shards=1, **more):
        return run(tokens, name, images, {"shard": shard, "shards": shards}, **more)

    return passed


def tokens_of(*jobs, count):
    store = Tokens([job.folder for job in jobs], tokens.way_of_passing({}))
    return np.concatenate([batch["tokens"] for batch in store.batches(np.arange(count), 5)])


def test_added_images_cost_only_their_own_pass(passed, tiny_backbone):
    first = passed("first", IMAGES[:9])
    shards = [passed(f"shard{n}", IMAGES[::-1], n, 2) for n in (0, 1)]
    assert [job.results["passed"] for job in (first, *shards)] == [9, 3, 0]
    shutil.rmtree(first.folder)
    expected = open_encoder(tiny_backbone)(torch.tensor(IMAGES[::-1] / 255).float()).tokens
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
    assert passed("far", IMAGES, root="far").results["passed"] == 12
    reuse = str(tmp_path / "results" / "cache")
    assert passed("near", IMAGES, root="near", reuse=reuse).results["passed"] == 0


@pytest.mark.parametrize("pooling", ["figure", "product", "pooled"])
def test_a_split_has_the_same_features_with_and_without_shards(run, tmp_path, pooling):
    source = Store(IMAGES, np.arange(12) % 2, ("a", "b"), contexts=np.arange(12))
    source.save(tmp_path / "source")
    rows, settings = np.array([9, 2, 7, 4, 0]), {"pooling": pooling}
    source.listing().take(rows).save(tmp_path / "split", tmp_path / "source")
    shards = {
        f"tokens{n}": run(
            tokens, f"shard{n}", tmp_path / "source", settings | {"shard": n, "shards": 2}
        ).folder
        for n in (0, 1)
    }
    given = run(features, "given", tmp_path / "split", settings, shards)
    alone = run(features, "alone", tmp_path / "split", settings)
    assert alone.results["passed"] == 0
    assert given.results["sha256"] == alone.results["sha256"]
    store = Store.open(alone.folder)
    assert (store.contexts.tolist(), store.rows) == (rows.tolist(), None)
    assert len(np.unique(store.features, axis=0)) == 5


def test_mirroring_gives_the_features_of_flipped_images(run):
    settings = {"pooling": "figure"}
    plain = run(features, "plain", IMAGES, settings)
    masks = {"masks": plain.folder}
    flipped = run(features, "flipped", IMAGES[..., ::-1], settings, masks)
    mirrored = run(features, "mirrored", IMAGES, settings | {"mirror": True}, masks)
    assert mirrored.results["sha256"] == flipped.results["sha256"] != plain.results["sha256"]
    with pytest.raises(TypeError, match="mirror"):
        run(features, "mixed", IMAGES, settings | {"mirror": True}, {"tokens0": plain.folder})


def test_an_early_layer_is_cached(passed, tiny_backbone):
    store = Tokens([passed("all", IMAGES).folder], tokens.way_of_passing({}))
    (batch,) = store.batches(np.arange(12))
    encoder = open_encoder(tiny_backbone)
    pixels = encoder.normalised(torch.tensor(IMAGES / 255).float())
    first_block = encoder.body.encoder.layer[0](encoder.body.embeddings(pixels))
    assert batch["early"] == pytest.approx(first_block[:, 1:].mean(1).numpy(), abs=0.005)


def test_the_crop_avoids_the_object_and_not_a_lone_bright_token():
    attention = torch.rand(1, 16, 16, generator=torch.Generator().manual_seed(0)) / 100
    attention[0, :10] += 0.1
    attention[0, :, :10] += 0.1
    attention[0, 14, 14] = 50
    ((top, left, side),) = least_attended(attention.flatten(1)).tolist()
    assert (min(top, left) >= 10, side) == (True, 5)
