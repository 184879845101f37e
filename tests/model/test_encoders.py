"""Each family of encoders, from its published files to a model that reads photographs."""

import json
import re
import shutil
import sys

import numpy as np
import onnxruntime
import pytest
import safetensors.torch
import timm
import torch
import transformers
from PIL import Image

import figureground
from figureground import Classifier, FiguregroundError
from figureground.data.store import Store
from figureground.model import encoders, networks
from figureground.model.encoders._base import Encoded, open_encoder
from figureground.model.encoders.siglip import image_text_encoder
from figureground.model.frozen import Frozen
from figureground.specs import backbones
from figureground.specs.settings import PRECISION
from figureground.stages import backbone, features
from figureground.studies.needs import backbone_job
from figureground.support import files, layout, registry
from figureground.support.jobs import JobContext

IMAGES = np.random.default_rng(0).integers(0, 256, (12, 3, 4, 4), "u1").repeat(16, 2).repeat(16, 3)
UNIT = torch.tensor(IMAGES / 255).float()
SIZES = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
SIZES |= {"num_attention_heads": 2}
PATCHES = {"image_size": 64, "patch_size": 16}


@pytest.fixture(scope="module")
def published(tmp_path_factory, tiny_backbone, tiny_siglip):
    """Tiny models with random weights, each in a folder as the hub would have it."""
    torch.manual_seed(0)
    root = tmp_path_factory.mktemp("published")
    shutil.copytree(tiny_backbone, root / "dinov2")
    shutil.copytree(tiny_siglip, root / "siglip")

    for name in ("test_resnet", "test_vit"):
        timm.models._hub.save_for_hf(timm.create_model(name), root / name, safe_serialization=True)
    config = transformers.ViTConfig(**SIZES, **PATCHES, initializer_range=0.1)
    transformers.ViTForImageClassification(config).save_pretrained(root / "vit")
    return root


def run(stage, folder, settings, inputs=(), places=()):
    folder.mkdir(parents=True)
    job = JobContext(settings, "", folder, folder, dict(inputs), "cpu", 1, 60, None, dict(places))
    stage.run(job)
    record = {"job": {"settings": settings}, "results": job.results}
    files.write_document(folder / "record.json", "record", record)
    return folder


@pytest.fixture
def delivered(tmp_path, monkeypatch):
    """Saves a head on a backbone, and returns its folder and its answers on the cached features."""
    monkeypatch.setenv(PRECISION, "full")

    def deliver(name, pooling):
        job = backbone_job(str(name))
        weights = run(backbone, tmp_path / "backbone", job.settings, places=job.places)
        Store(IMAGES, np.zeros(len(IMAGES), int), ("a",)).save(tmp_path / "data")
        inputs = {"data": tmp_path / "data", "backbone": weights}
        with registry.limited_to(job.modules):
            pooled = run(features, tmp_path / "features", {"pooling": pooling}, inputs)
        cached = np.array(Store.open(pooled).features)
        torch.manual_seed(0)
        head = Classifier("feature-head", cached.shape[1:], "abc")
        head(networks.to_unit(torch.tensor(cached)))  # from which it learns their scale
        head.frozen = Frozen.of(pooled, weights)
        head.save(tmp_path / "model")
        return tmp_path / "model", head.predict(cached)

    return deliver


def check_model(folder, expected, tmp_path):
    """It answers for photographs as its head did for their features, and shows where it looks."""
    assert sorted(path.name for path in folder.iterdir()) == ["model.json", "model.safetensors"]
    assert str(tmp_path.parent) not in (folder / "model.json").read_text("utf-8")
    Classifier.load(folder).save(tmp_path / "again")
    model = Classifier.load(tmp_path / "again")
    assert np.abs(model.predict(IMAGES) - expected).max() < 0.005 < expected.std(0).min()

    Image.fromarray(IMAGES[0].transpose(1, 2, 0)).save(tmp_path / "photo.png")
    figureground.explain(model, tmp_path / "photo.png", tmp_path / "why.png")
    sheet = np.asarray(Image.open(tmp_path / "why.png")).astype(int)
    heat = 2 * sheet[44:300, 256:] - sheet[44:300, :256]
    assert heat[..., 0].std() > 20


@pytest.mark.parametrize("pooling", ["figure", "product", "pooled"])
@pytest.mark.parametrize("name", ["dinov2", "siglip", "test_resnet", "test_vit"])
def test_every_family_predicts_and_explains(delivered, published, tmp_path, name, pooling):
    check_model(*delivered(published / name, pooling), tmp_path)


@pytest.mark.parametrize(("name", "pooling"), [("siglip", "figure"), ("test_resnet", "product")])
def test_a_model_exports_to_one_onnx_file(delivered, published, tmp_path, name, pooling):
    """The tests of whole commands export DINOv2."""
    folder, expected = delivered(published / name, pooling)
    figureground.export(folder, tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    (found,) = session.run(["probabilities"], {"images": IMAGES.transpose(0, 2, 3, 1)})
    assert np.abs(found - expected).max() < 0.005


@pytest.fixture
def documented_family(tmp_path, monkeypatch):
    """The package, with the file of docs/extending.md added and nothing else changed."""
    page = (layout.ROOT / "docs" / "extending.md").read_text("utf-8")
    (source,) = (b for b in re.findall(r"(?s)```python\n(.*?)```", page) if "FAMILY" in b)
    ignored = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(layout.PACKAGE, tmp_path / "figureground", ignore=ignored)
    (package / "model" / "encoders" / "vit.py").write_text(source)

    def add():
        monkeypatch.setattr(layout, "PACKAGE", package)
        monkeypatch.setattr(encoders, "__path__", [str(package / "model" / "encoders")])
        forget()

    def forget():
        registry.members.cache_clear()
        backbones.families.cache_clear()
        sys.modules.pop(f"{encoders.__name__}.vit", None)

    yield add
    forget()


def test_a_new_family_is_one_file(documented_family, delivered, published, tmp_path):
    with pytest.raises(FiguregroundError, match=r"it is a 'vit' model.* dinov2, siglip, timm"):
        backbone_job(str(published / "vit"))
    documented_family()
    assert backbone_job(str(published / "vit")).modules == (f"{encoders.__name__}.vit",)
    assert f"{encoders.__name__}.vit" not in sys.modules  # planning did not import it
    check_model(*delivered(published / "vit", "figure"), tmp_path)


@pytest.mark.parametrize(
    ("steps", "mean", "std"),
    [
        (None, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
        ({"image_mean": [0.1, 0.2, 0.3], "image_std": 0.4}, [0.1, 0.2, 0.3], [0.4] * 3),
        ({"image_mean": 127.5, "image_std": 51, "do_rescale": False}, [0.5] * 3, [0.2] * 3),
        ({"image_mean": 0.5, "image_std": 0.5, "do_normalize": False}, [0.0] * 3, [1.0] * 3),
    ],
)
def test_images_are_normalised_as_published(delivered, tiny_backbone, tmp_path, steps, mean, std):
    folder = shutil.copytree(tiny_backbone, tmp_path / "published")
    if steps:
        (folder / "preprocessor_config.json").write_text(json.dumps(steps))
        assert backbone_job(str(folder)).fingerprint != backbone_job(str(tiny_backbone)).fingerprint
    encoder = Classifier.load(delivered(folder, "pooled")[0]).backbone.encoder
    pixels = (UNIT - torch.tensor(mean)[:, None, None]) / torch.tensor(std)[:, None, None]
    expected = transformers.AutoModel.from_pretrained(folder)(pixels).pooler_output
    assert torch.allclose(encoder.pooled(UNIT), expected, atol=1e-4)


def test_a_folder_of_timm_is_normalised_as_its_config_says(published, tmp_path):
    folder = shutil.copytree(published / "test_resnet", tmp_path / "published")
    config = json.loads((folder / "config.json").read_bytes())
    config["pretrained_cfg"]["mean"] = [0.25, 0.5, 0.75]
    (folder / "config.json").write_text(json.dumps(config))
    assert open_encoder(folder).mean.flatten().tolist() == [0.25, 0.5, 0.75]


def test_a_network_of_timm_is_frozen_by_its_full_name(delivered, published, tmp_path, monkeypatch):
    shutil.copy(
        published / "test_resnet" / "model.safetensors", tmp_path / "test_resnet.safetensors"
    )
    monkeypatch.setattr(layout, "fetched", lambda kind: tmp_path)
    assert backbones.is_frozen("timm/test_resnet")
    assert not backbones.is_frozen("test_resnet")
    folder, expected = delivered("timm/test_resnet", "figure")
    assert Classifier.load(folder).frozen.source == "timm/test_resnet"
    check_model(folder, expected, tmp_path)


def test_siglip_embeds_images_and_phrases_as_its_publisher_does(published):
    encoder = image_text_encoder(str(published / "siglip"))
    whole = transformers.AutoModel.from_pretrained(published / "siglip")
    words = torch.tensor([[2, 3, *[0] * 6], [2, 4, *[0] * 6]])
    expected = whole(input_ids=words, pixel_values=2 * UNIT - 1)
    assert torch.allclose(encoder.embed_images(IMAGES), expected.image_embeds, atol=1e-5)
    assert torch.allclose(
        encoder.embed_phrases(["A dot", "a ruler"]), expected.text_embeds, 0, 1e-5
    )


def test_a_saved_model_holds_no_text_tower(delivered, published):
    folder, _ = delivered(published / "siglip", "product")
    names = safetensors.torch.load_file(folder / "model.safetensors")
    assert {name.split(".")[1] for name in names if name.startswith("backbone.")} == {
        "vision_model"
    }
    with pytest.raises(FiguregroundError, match="no text tower"):
        Classifier.load(folder).backbone.encoder.embed_phrases(["a dot"])


def test_without_attention_the_patches_that_make_the_summary_count_most():
    patches = 0.1 * torch.rand(1, 16, 8, generator=torch.Generator().manual_seed(0))
    patches[0, [5, 6], :4] += 1
    saliency = Encoded(torch.cat([patches.mean(1, keepdim=True), patches], 1)).saliency()
    assert set(saliency[0].topk(2).indices.tolist()) == {5, 6}
    assert float(saliency.sum()) == pytest.approx(1)


@pytest.mark.parametrize("name", ["dinov2", "test_resnet"])
def test_weights_with_a_layer_missing_are_refused(published, tmp_path, name):
    path = shutil.copytree(published / name, tmp_path / name) / "model.safetensors"
    weights = safetensors.torch.load_file(path)
    del weights[min(weights)]
    path.write_bytes(safetensors.torch.save(weights))
    with pytest.raises(FiguregroundError, match="weights lack"):
        open_encoder(path.parent)


def test_a_folder_is_explained_picture_by_picture_or_on_one_sheet(
    delivered, tiny_backbone, tmp_path, write_images
):
    model, _ = delivered(tiny_backbone, "figure")
    photos = write_images(tmp_path / "photos", "a/1.png", "b/1.png", "b/1.jpg")
    figureground.explain(model, photos, tmp_path / "why")
    drawn = [path.relative_to(tmp_path / "why").as_posix() for path in tmp_path.glob("why/*/*")]
    assert sorted(drawn) == ["a/1.png.png", "b/1.jpg.png", "b/1.png.png"]
    figureground.explain(model, photos, tmp_path / "why.png")
    assert np.asarray(Image.open(tmp_path / "why.png")).shape == (3 * 300 + 44, 512, 3)
    with pytest.raises(FiguregroundError, match="among the images"):
        figureground.explain(model, photos, photos / "why")


def test_a_fine_tuned_transformer_of_timm_is_explained_too(tmp_path, write_images):
    write_images(tmp_path, "a.png")
    model = Classifier("timm/test_vit", (3, 64, 64), "ab").eval()
    figureground.explain(model, tmp_path / "a.png", tmp_path / "why.png")
    assert Image.open(tmp_path / "why.png").size == (512, 344)
