"""Checking a user's own model, or its answers."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from figureground.data.layouts.entries import Entry
from figureground.data.layouts.predictions import read_predictions
from figureground.data.onnx_models import OnnxModel
from figureground.data.store import Store
from figureground.errors import FiguregroundError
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


@pytest.mark.parametrize(("rare", "wrong", "leans"), [(40, 20, True), (40, 1, False), (5, 5, None)])
def test_a_gap_counts_only_beyond_its_interval(rare, wrong, leans):
    correct = np.arange(400) % 50 != 49
    correct[:wrong] = False
    assert own_model.by_context(correct, np.arange(400) < rare)["leans"] is leans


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
