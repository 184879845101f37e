"""Checking a user's own model, or its answers."""

import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

from figureground.data.layouts.entries import Entry
from figureground.data.layouts.predictions import read_predictions
from figureground.data.model_folders import ModelFolder
from figureground.data.onnx_models import OnnxModel
from figureground.data.store import Store
from figureground.errors import FiguregroundError
from figureground.model.published import PublishedClassifier
from figureground.shortcuts import own_model


def scenes():
    """A square in the class's channel, on a ground that is as light as the class is high."""
    labels, masks = np.arange(60) % 2, np.zeros((60, 8, 8), "u1")
    images = np.broadcast_to(60 + 120 * labels[:, None, None, None], (60, 3, 32, 32)).astype("u1")
    images[:, :, 12:20, 12:20], masks[:, 3:5, 3:5] = 255 * np.eye(3)[labels, :, None, None], 255
    return Store(images, labels, ("a", "b")), masks, np.eye(2, dtype="f4")[labels]


@pytest.mark.parametrize(
    ("answer", "flipped"),
    [
        (lambda image: str(image[0, 0, 0] > 120), 1),
        (lambda image: str(image[:, 16, 16].argmax()), 0),
    ],
    ids=["reads the ground", "reads the object"],
)
def test_answers_flip_only_for_a_model_that_reads_the_surround(answer, flipped):
    found, examples = own_model.flips(answer, *scenes(), ["surround"])
    assert (found["other"]["share"], found["own"]["share"]) == (flipped, 0)
    assert (found["leans"], len(examples)) == (bool(flipped), 60 * flipped)


def leans(rng, reads_cue=0.0, wrong=0.0, accuracies=(0.95, 0.95), rare=(0.05, 0.05), count=680):
    """The verdict on a simulated model, which answers by the cue for a share of the images."""
    true = rng.integers(0, 2, count)
    sides = true ^ (rng.random(count) < np.take(rare, true))
    labels = true ^ (rng.random(count) < wrong)
    by_object = true ^ (rng.random(count) >= np.take(accuracies, true))
    correct = np.where(rng.random(count) < reads_cue, sides, by_object) == labels
    allowed = own_model.WRONG_LABELS * count
    return own_model.by_class(correct, labels, sides != labels, "ab", allowed)["leans"]


@pytest.mark.parametrize(
    ("case", "least", "most"),
    [
        ({"wrong": 0.02}, 0, 0.02),
        ({"wrong": 0.02, "accuracies": (1, 1)}, 0, 0.02),
        ({"accuracies": (0.98, 0.6), "rare": (0.02, 0.3)}, 0, 0.02),
        ({"reads_cue": 1}, 0.9, 1),
        ({"reads_cue": 0.3, "rare": (0.5, 0.5), "count": 260}, 0.9, 1),
    ],
    ids=["wrong labels", "and a perfect model", "a hard class", "only the cue", "partly the cue"],
)
def test_a_model_is_said_to_lean_only_if_it_reads_the_cue(case, least, most):
    rng = np.random.default_rng(0)
    assert least <= np.mean([leans(rng, **case) is True for _ in range(1000)]) <= most


def test_a_model_is_cleared_only_on_enough_exceptions():
    assert leans(np.random.default_rng(0)) is False
    assert leans(np.random.default_rng(0), count=60) is None


@pytest.fixture(params=["transformers", "timm"])
def saved_classifier(request, tmp_path):
    """The folder of a small classifier of 'red' and 'blue', and its own library's answers."""
    torch.manual_seed(0)
    if request.param == "timm":
        timm = pytest.importorskip("timm")
        network = timm.create_model("test_resnet", num_classes=2).eval()
        timm.models._hub.save_for_hf(
            network, tmp_path, {"label_names": ["red", "blue"]}, safe_serialization=True
        )
        prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
        return tmp_path, lambda image: network(prepare(image)[None])[0]
    import transformers

    sizes = {"embedding_size": 4, "hidden_sizes": [8], "depths": [1]}
    config = transformers.ResNetConfig(**sizes, id2label={0: "red", 1: "blue"})
    network = transformers.ResNetForImageClassification(config).eval()
    prepare = transformers.ConvNextImageProcessor(size={"shortest_edge": 32}, image_std=[0.1] * 3)
    for each in (network, prepare):
        each.save_pretrained(tmp_path)
    return tmp_path, lambda image: network(**prepare(image, return_tensors="pt")).logits[0]


def test_a_folder_is_run_as_its_own_library_runs_it(saved_classifier):
    folder, expected = saved_classifier
    model = PublishedClassifier(folder, ["blue", "red"])
    photo = np.random.default_rng(0).integers(0, 256, (50, 70, 3), "u1")
    scores = expected(Image.fromarray(photo))
    assert torch.allclose(model.score(Image.fromarray(photo)), scores, atol=1e-5)
    assert model.answer(photo.transpose(2, 0, 1)) == ["red", "blue"][scores.argmax()]

    with pytest.raises(FiguregroundError, match="and not 'green'"):
        ModelFolder.open(folder, ["blue", "green"])
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(FiguregroundError, match="other formats are not loaded"):
        ModelFolder.open(folder, ["blue", "red"])


def colour_model(path, shape, outputs=3, **metadata):
    """Its scores are the image's mean red, green and blue."""
    axes = np.array([2, 3] if shape[1] == 3 else [1, 2])
    nodes = [
        helper.make_node("ReduceMean", ["x", "axes"], ["means"], keepdims=0),
        helper.make_node("MatMul", ["means", "mix"], ["y"]),
    ]
    constants = {"axes": axes, "mix": np.eye(3, outputs, dtype="f4")}
    graph = helper.make_graph(
        nodes,
        "colours",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return path


@pytest.mark.parametrize(
    ("shape", "metadata", "answer"),
    [
        (["n", 3, "h", "w"], {}, "10"),  # sorted as text
        ([4, 20, 30, 3], {}, "10"),
        ([1, 3, 8, 8], {"names": "{0: '2', 1: '1', 2: '10'}"}, "1"),
    ],
)
def test_the_usual_kinds_of_onnx_file_are_read(tmp_path, shape, metadata, answer):
    model = OnnxModel(colour_model(tmp_path / "m.onnx", shape, **metadata), ["1", "2", "10"])
    green = np.zeros((3, 9, 7), "u1")
    green[1] = 255
    assert model.answer(green) == answer


def test_a_model_of_other_classes_is_refused(tmp_path):
    with pytest.raises(FiguregroundError, match=r"gives 5 scores an image, for 3.*--predictions"):
        OnnxModel(colour_model(tmp_path / "m.onnx", [1, 3, 8, 8], 5), "abc")


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("path,label,confidence\n/far/photos/a/1.png,b,0.9", {"a/1.png": "b"}),
        ("File;Label;Prediction\r\nb\\2.png;b;a", {"b/2.png": "a"}),
        ("path,prediction\na/1.png,0", "line 2: '0' is none of the classes"),
        ("path,score\na/1.png,1", "no column 'prediction'"),
        ("path,label\na/1.png,a\na/1.png,b", "line 3: a/1.png has a second answer"),
        ("path,label\nc/9.png,a", "names 0 of the images"),
    ],
)
def test_answers_are_read_from_a_csv(tmp_path, text, outcome):
    entries = [Entry(name, tmp_path / name, name[0]) for name in ("a/1.png", "b/2.png")]
    (tmp_path / "p.csv").write_bytes(text.encode())
    if isinstance(outcome, dict):
        assert read_predictions(entries, tmp_path / "p.csv") == outcome
    else:
        with pytest.raises(FiguregroundError, match=outcome):
            read_predictions(entries, tmp_path / "p.csv")
