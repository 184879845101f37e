import copy
import os
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from hypothesis import settings
from PIL import Image, ImageDraw

from figureground.data.benchmarks.glyphs import read_digit_rows, read_font
from figureground.data.benchmarks.sources import catalogue
from figureground.data.store import Store
from figureground.data.subsets import slice_classes
from figureground.engine.declarations import settings_class
from figureground.methods._base import TrainingData, build
from figureground.model import networks
from figureground.shortcuts.detectors.probes.colour import colours
from figureground.shortcuts.forests import Forest
from figureground.specs import backbones
from figureground.support.seeding import Streams
from figureground.synthesis.contexts.planting import plant
from figureground.synthesis.templates import prepare_glyphs, prepare_signs

settings.register_profile("quick", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("quick")
torch.set_num_threads(1)

# Only the tests that ask for the mirror get it. Its other name carries it to pytest's workers.
if "FIGUREGROUND_MIRROR" in os.environ:
    os.environ["FIGUREGROUND_TEST_MIRROR"] = os.environ.pop("FIGUREGROUND_MIRROR")
MIRROR = os.environ.get("FIGUREGROUND_TEST_MIRROR")


@pytest.fixture(autouse=True)
def _denormals():
    """A job that ran in this process has left them flushed, which Hypothesis refuses."""
    torch.set_flush_denormal(False)


def pytest_collection_modifyitems(items):
    """The long tests go first, so that the short ones keep every worker busy to the end."""
    items.sort(key=lambda item: item.path.parent.name != "workflow")


@pytest.fixture(scope="session")
def mirror():
    if not MIRROR:
        pytest.skip("needs the real data sets: set FIGUREGROUND_MIRROR to a folder that has them")
    return Path(MIRROR).absolute()


@pytest.fixture(scope="session")
def pretrained():
    """The default backbone, from the model hub or its cache."""
    from huggingface_hub import hf_hub_download

    name = backbones.DEFAULT
    try:
        hf_hub_download(name, backbones.WEIGHTS, revision=backbones.pinned()[name])
    except Exception as error:
        pytest.skip(f"needs the weights of {name} ({type(error).__name__})")


@pytest.fixture(scope="session")
def tiny_backbone(tmp_path_factory):
    """The folder of a DINOv2 with two small layers and random weights."""
    import transformers

    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("backbone")
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "image_size": 56}
    config = transformers.Dinov2Config(**sizes, initializer_range=0.1)
    transformers.Dinov2Model(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_siglip(tmp_path_factory):
    """The folder of a whole SigLIP with small layers, random weights in shards, and five words."""
    import tokenizers
    import transformers

    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("siglip")
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
    sizes["num_attention_heads"] = 2
    text = sizes | {"vocab_size": 5, "max_position_embeddings": 8, "projection_size": 32}
    vision = sizes | {"image_size": 64, "patch_size": 16}
    config = transformers.SiglipConfig(text_config=text, vision_config=vision)
    transformers.SiglipModel(config).save_pretrained(folder, max_shard_size="100KB")
    words = {"<pad>": 0, "<unk>": 1, "a": 2, "dot": 3, "ruler": 4}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(words, "<unk>"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>")
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def fonts():
    if any(source.missing_fonts() for source in catalogue().values()):
        pytest.skip("needs the fonts of the laptop preset; see docs/configuration.md")


@pytest.fixture(scope="session")
def printed():
    """The demo's ten glyphs, large and light on dark."""
    file = catalogue()["font-digits"].parts["templates"].files[0].installed()
    return prepare_glyphs(read_font([file], "0123456789", 112, 96))


@pytest.fixture(scope="session")
def digits():
    """The 5,000 real digits of the demo."""
    return read_digit_rows([catalogue()["mnist-5k"].parts["train"].files[0].installed()])


@pytest.fixture(scope="session")
def biased(digits):
    """1,000 digits, 90% of them in their class's colour."""
    return plant(slice_classes(digits, (0, 0.2)), "colour", 4, 90, seed=0)


@pytest.fixture(scope="session")
def drawings():
    """Four signs on white, as name -> RGB picture. Two differ only in their symbol."""
    names = ("bar", "dot", "warning", "blue")
    pictures = {name: Image.new("RGB", (96, 96), "white") for name in names}
    bar, dot, warning, blue = map(ImageDraw.Draw, pictures.values())
    for ring in (bar, dot):
        ring.ellipse((2, 2, 93, 93), outline="red", width=11)
    bar.rectangle((24, 41, 72, 55), "black")
    dot.ellipse((33, 33, 63, 63), "black")
    warning.polygon([(48, 6), (93, 88), (3, 88)], "yellow", "black", width=6)
    blue.rounded_rectangle((3, 3, 92, 92), 14, "blue")
    blue.polygon([(30, 22), (76, 48), (30, 74)], "white")
    return pictures


@pytest.fixture(scope="session")
def signs(drawings):
    images = np.stack([np.asarray(picture) for picture in drawings.values()]).transpose(0, 3, 1, 2)
    return prepare_signs(Store(images, np.arange(len(images)), tuple(drawings)))


@pytest.fixture(scope="session")
def write_images():
    """Saves small, different images under the given names, and returns their folder."""

    def write(folder, *names):
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            pixels = np.random.default_rng(list(name.encode())).integers(0, 256, (20, 20, 3), "u1")
            Image.fromarray(pixels).save(folder / name, "PNG")
        return folder

    return write


@pytest.fixture(scope="session")
def write_video():
    """Saves RGB frames (H, W, 3) as a video of ten frames a second, and returns its path."""
    import cv2

    def write(path, frames):
        plain, size = path.with_stem("unnamed"), frames[0].shape[1::-1]
        video = cv2.VideoWriter(str(plain), cv2.VideoWriter.fourcc(*"mp4v"), 10, size)
        for frame in frames:
            video.write(np.ascontiguousarray(frame[..., ::-1]))
        video.release()
        return plain.replace(path)

    return write


def _infer(helper, store, earlier):
    """What a short run of the stage's own code makes of images and class labels."""
    if helper == "probe":
        forest = Forest(len(store.classes), 1000, 0)
        described = colours(networks.to_unit(torch.tensor(store.images))).numpy()
        return {"odds": forest.cross_fit(described, store.labels, range(len(store)))}
    is_encoder = helper == "context-encoder"
    given = earlier("sampling-scores", store) if is_encoder else {}
    given = given | {"images": store.images, "labels": store.labels}
    data = TrainingData(classes=store.classes, **{k: torch.tensor(v) for k, v in given.items()})
    options = {"steps": 80} if is_encoder else {"epochs": 4, "batch_size": 128}
    method = build(helper, options, data, Streams(0, torch.device("cpu")))
    for step in range(method.steps):
        method.step(step)
    if is_encoder:
        return {"embeddings": method.embeddings().numpy(), "encoder": method.encoder}
    return {"scores": method.scores().numpy()}


def _truth(helper, store):
    contexts = np.eye(10, dtype="f4")[store.contexts]
    if helper == "probe":
        return {"odds": contexts}
    if helper == "context-encoder":
        return {
            "embeddings": contexts,
            "encoder": networks.build("mlp", store.images.shape[1:], 10),
        }
    return {"scores": (store.contexts != store.labels).astype("f4")}


@pytest.fixture(scope="session")
def make_method(digits, biased, signs):
    """Builds any method at a tiny size, after the stages that it needs.

    Those infer the contexts, as in a real run. A test of exact values asks for `true_contexts`.
    """
    glyphs = digits.take(np.array([np.argmax(digits.labels == k) for k in range(10)]))
    tiny = {"epochs": 2, "batch_size": 128, "steps": 14, "updates": 14, "rounds": 2, "pgd_steps": 2}
    inferred = {}

    def infer(helper, store):
        if (helper, id(store)) not in inferred:  # holding the store keeps its id from another
            inferred[helper, id(store)] = store, _infer(helper, store, infer)
        return inferred[helper, id(store)][1]

    def make(
        name,
        seed=0,
        device="cpu",
        biased=biased,
        templates=None,
        balanced=None,
        true_contexts=False,
        **options,
    ):
        kind = settings_class(name)
        options = {"fits": 2, "choices": [1, 0.1]} | options if name == "dfr" else options
        fields = kind.model_fields
        if name == "sign":
            options = {"batch_size": 8, "pgd_steps": 0} | options
        if name == "sign-detector":
            small = {"batch_size": 8, "decoys": 4, "decoy_drawings": 4, "scenery": 2, "mosaics": 1}
            options = small | {"mined": 2, "found": 2, "pgd_steps": 0} | options
        if kind.real:
            options = {"network": "small-sign-net", "size": 16} | options
        options = {key: value for key, value in tiny.items() if key in fields} | options
        store = templates or (glyphs if "stroke" in kind.artwork else signs)
        if kind.study != "template" or kind.real:
            store = biased
        elif kind().network == "digit-net":
            options.setdefault("network", "small-digit-net")
        helpers = [*kind.earlier().values(), *{"probe"} & {*kind.needs}]
        arrays = {"images": store.images, "labels": store.labels}
        for helper in ["sampling-scores"] if name == "context-encoder" else helpers:
            arrays |= _truth(helper, store) if true_contexts else infer(helper, store)
        encoder = arrays.pop("encoder", None)
        if "tokens" in kind.needs:  # pixels stand in for features, and odds for the surround
            arrays["images"] = (store.images.reshape(len(store), -1, 1, 1) / 2550).astype("f2")
            arrays["grounds"] = arrays["crops"] = arrays["odds"]
        if name == "cue-removal":  # the same, and one colour for a cue
            pixels = store.images[..., ::4, ::4].reshape(len(store), -1, 1, 1)[:, 1:]
            arrays["images"], arrays["items"] = (pixels / 255).astype("f2"), np.arange(len(store))
            arrays["sides"] = (store.contexts[:, None] == 0).astype(int)
        if "composites" in kind.needs:  # pixels stand in for features
            pixels = biased.images[..., ::4, ::4].reshape(len(biased), -1, 1, 1)[:, 1:]
            arrays = {"images": (pixels / 255).astype("f2"), "labels": biased.labels}
            store, arrays["synthetic"] = biased, np.arange(len(biased)) % 5 > 0
        tensors = {key: torch.tensor(value, device=device) for key, value in arrays.items()}
        if kind.labels:  # three unequal domains, or the ten colours
            groups = store.contexts % 3 if "domains" in kind.labels else store.contexts
            tensors["groups"] = torch.tensor(groups, device=device)
        if kind.balanced_set:
            held = balanced or plant(slice_classes(digits, (0.2, 0.24)), "colour", 4, None, 0)
            images, labels, groups = (
                torch.tensor(array, device=device)
                for array in (held.images, held.labels, held.contexts)
            )
            tensors["balanced"] = TrainingData(images, labels, held.classes, groups=groups)
        if encoder:
            tensors["encoder"] = copy.deepcopy(encoder).to(device)
        data = TrainingData(classes=store.classes, **tensors)
        return build(name, options, data, Streams(seed, torch.device(device)))

    return make


@pytest.fixture(scope="session")
def keeps_columns():
    """Whether a CSV file has the columns that it was released with, in their order."""
    released = yaml.safe_load((Path(__file__).parent / "released" / "interface.yaml").read_bytes())

    def check(path):
        before = released["columns"][path.name].split(",")
        header = path.read_text("utf-8").partition("\n")[0].split(",")
        return [column for column in header if column in before] == before

    return check
