import errno
import json
from pathlib import Path

import numpy as np
import pytest

from figureground import Classifier, FiguregroundError
from figureground.support import registry

IMAGES = np.random.default_rng(0).integers(0, 256, (5, 1, 28, 28), dtype=np.uint8)


@pytest.fixture
def saved(tmp_path):
    Classifier("mlp", (1, 28, 28), ["a", "b"]).save(tmp_path)
    return tmp_path


@pytest.mark.parametrize("network", registry.names("networks"))
def test_a_saved_model_predicts_the_same(network, tmp_path):
    images = IMAGES.repeat(3, 1) if "sign" in network else IMAGES
    model = Classifier(network, images.shape[1:], ["007", "NA", "straße"])
    model.save(tmp_path / "my model")
    loaded = Classifier.load(str(tmp_path / "my model"))
    assert loaded.classes == ("007", "NA", "straße")
    assert np.array_equal(loaded.predict(images), model.predict(images))
    assert model.training  # predicting did not change its mode


def test_the_published_networks_have_the_published_sizes():
    def size(network, channels):
        model = Classifier(network, (channels, 28, 28), list("0123456789"))
        return sum(weight.numel() for weight in model.parameters() if weight.ndim > 1)

    signs = Classifier("sign-net", (3, 64, 64), list(map(str, range(43))))
    kernels = 3 * 128 + 128 * 256 + 256 * 512 + 512 * 1024 + 1024 * 100
    assert sum(w.numel() for w in signs.parameters() if w.ndim > 1) == 16 * kernels + 100 * 43
    assert size("mlp", 3) == 2352 * 100 + 2 * 100 * 100 + 100 * 10
    assert size("digit-net", 1) == 9 * 32 + 9 * 32 * 128 + 128 * 144 * 256 + 256 * 10


@pytest.mark.parametrize("images", [IMAGES / 255, IMAGES[0], IMAGES[..., :20]], ids=range(3))
def test_wrong_images_are_refused(saved, images):
    with pytest.raises(FiguregroundError, match=r"uint8 images of shape \(N, 1, 28, 28\)"):
        Classifier.load(saved).predict(images)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("model.json", b'"version": 6', b'"version": 99', "Upgrade figureground"),
        ("model.json", b"figureground.model", b"other", "is not a figureground model"),
        ("model.json", b'"mlp"', b'"..cli"', "is not among the networks"),
        ("model.json", b"{", b"", r"model\.json cannot be read"),
        ("model.safetensors", b"weight", b"", r"model\.safetensors cannot be read"),
    ],
)
def test_a_damaged_or_newer_model_is_named(saved, name, old, new, message):
    (saved / name).write_bytes((saved / name).read_bytes().replace(old, new))
    with pytest.raises(FiguregroundError, match=message):
        Classifier.load(saved)


def test_weights_of_another_model_or_of_zeros_are_refused(saved, tmp_path):
    path = saved / "model.safetensors"
    content = path.read_bytes()
    header = 8 + int.from_bytes(content[:8], "little")
    Classifier("mlp", (1, 28, 28), ["b", "a"]).save(tmp_path / "other")
    other = (tmp_path / "other" / "model.safetensors").read_bytes()
    for wrong in (other, content[:header].ljust(len(content), b"\0")):
        path.write_bytes(wrong)
        with pytest.raises(FiguregroundError, match="does not hold the weights"):
            Classifier.load(saved)
    description = json.loads((saved / "model.json").read_bytes())
    del description["sha256"]
    (saved / "model.json").write_text(json.dumps(description | {"version": 1}))
    with pytest.raises(FiguregroundError, match="does not hold the weights"):
        Classifier.load(saved)


@pytest.mark.parametrize("name", ["model.json", "model.safetensors"])
def test_a_full_disk_leaves_the_earlier_model_whole(saved, monkeypatch, name):
    expected, write = Classifier.load(saved).predict(IMAGES), Path.write_bytes

    def write_until_full(path, content):
        if path.name.endswith(name):
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", write_until_full)
    with pytest.raises(FiguregroundError, match="no room"):
        Classifier("mlp", (1, 28, 28), ["b", "a"]).save(saved)
    kept = Classifier.load(saved)
    assert kept.classes == ("a", "b")
    assert np.array_equal(kept.predict(IMAGES), expected)


def test_a_folder_without_a_model(tmp_path):
    with pytest.raises(FiguregroundError, match="holds no figureground model"):
        Classifier.load(tmp_path)


def test_a_backbone_loads_from_the_saved_weights_alone(tmp_path, monkeypatch):
    model, images = Classifier("timm/resnet10t", (3, 28, 28), "ab"), IMAGES.repeat(3, 1)
    model.save(tmp_path)
    monkeypatch.setattr("timm.models._builder.load_pretrained", lambda *_, **__: pytest.fail())
    assert np.array_equal(Classifier.load(tmp_path).predict(images), model.predict(images))
    with pytest.raises(FiguregroundError, match="timm has no 'local-dir:x'"):
        Classifier("timm/local-dir:x", (3, 28, 28), "ab")
