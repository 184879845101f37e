"""A user's own model, as an ONNX file or as a table of its answers."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from figureground.data.layouts.entries import Entry
from figureground.data.layouts.predictions import read_predictions
from figureground.data.onnx_models import OnnxModel, checksum
from figureground.errors import FiguregroundError

FIRST, LAST = ["n", 3, 8, 8], ["n", 8, 8, 3]
RED_OR_BLUE = np.array([[1, -1], [0, 0], [-1, 1]])


def linear(path, shape, weights, axes=None, then="Identity", metadata=None, **saving):
    """Its scores are the image's mean over `axes`, times `weights`."""
    axes = axes or ([2, 3] if shape[1] == 3 else [1, 2])
    nodes = [
        helper.make_node("ReduceMean", ["x"], ["means"], axes=axes, keepdims=0),
        helper.make_node("MatMul", ["means", "weights"], ["z"]),
        helper.make_node(then, ["z"], ["y"]),
    ]
    graph = helper.make_graph(
        nodes,
        "linear",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(np.array(weights, "f4"), "weights")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    helper.set_model_props(model, metadata or {})
    onnx.save(model, path, **saving)
    return path


def plain(*colour):
    return np.full((12, 12, 3), colour, "u1").transpose(2, 0, 1)


def accuracy(path, photos):
    model = OnnxModel(path, sorted({label for _, label in photos}))
    model.adapt(photos * 5)
    return np.mean([model.answer(photo) == label for photo, label in photos])


TWO = [(plain(140, 120, 100), "a"), (plain(100, 120, 140), "b")]
THREE = [(plain(*200 * colour), label) for colour, label in zip(np.eye(3), "abc", strict=True)]


@pytest.mark.parametrize(
    ("shape", "weights", "options"),
    [
        (["batch", "channels", "height", "width"], RED_OR_BLUE, {"axes": [2, 3]}),
        (["batch", "height", "width", "channels"], RED_OR_BLUE, {"axes": [1, 2]}),
        (LAST, RED_OR_BLUE[:, 1:], {"then": "Sigmoid"}),
        (FIRST, RED_OR_BLUE[:, 1:] / 100, {}),  # a logit
        (LAST, -RED_OR_BLUE, {}),  # BGR, as from Keras
        (FIRST, -RED_OR_BLUE, {"metadata": {"Image.BitmapPixelFormat": "Bgr8"}}),
    ],
)
def test_ordinary_kinds_of_model_are_read_rightly(tmp_path, shape, weights, options):
    assert accuracy(linear(tmp_path / "m.onnx", shape, weights, **options), TWO) == 1


def test_bgr_is_found_among_three_classes_but_does_not_excuse_a_wrong_model(tmp_path):
    assert accuracy(linear(tmp_path / "m.onnx", FIRST, np.eye(3)[::-1]), THREE) == 1
    assert accuracy(linear(tmp_path / "m.onnx", FIRST, -RED_OR_BLUE), TWO) == 0


def test_twelve_classes_in_numeric_text_or_an_unknown_order(tmp_path):
    angles = np.arange(12) * np.pi / 6 - np.arange(3)[:, None] * 2 * np.pi / 3
    path = linear(tmp_path / "m.onnx", FIRST, np.cos(angles))
    hues = [plain(*colour) for colour in (128 + 120 * np.cos(angles)).T]
    numeric = [str(n) for n in range(12)]
    for order in (numeric, sorted(numeric)):
        assert accuracy(path, list(zip(hues, order, strict=True))) == 1
    with pytest.raises(FiguregroundError, match=r"100% in another.*--predictions"):
        accuracy(path, list(zip(hues, np.take(numeric, np.arange(12) * 5 % 12), strict=True)))


def test_a_scaling_is_not_chosen_for_naming_only_the_largest_class(tmp_path):
    """Only around mid-grey does this model ever say b, and it then says so of a third of a."""
    model = OnnxModel(linear(tmp_path / "m.onnx", FIRST, [[1, -1]] * 3), "ab")
    dark, light = plain(120, 120, 120), plain(200, 200, 200)
    model.adapt([(light, "a")] * 20 + [(dark, "a")] * 10 + [(dark, "b")])
    assert model.scaling == "-1 to 1"


def test_the_checksum_covers_weights_in_another_file(tmp_path):
    saving = {"save_as_external_data": True, "location": "m.onnx.data", "size_threshold": 0}
    before = checksum(path := linear(tmp_path / "m.onnx", FIRST, RED_OR_BLUE, **saving))
    assert checksum(path) == before
    (tmp_path / "m.onnx.data").write_bytes((-RED_OR_BLUE).astype("f4").tobytes())
    assert checksum(path) != before
    (tmp_path / "m.onnx.data").unlink()
    with pytest.raises(FiguregroundError, match=r"'m\.onnx\.data', which is missing"):
        checksum(path)


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("path,label,model_prediction\n1.png,a,b", {"1.png": "b"}),
        ("path,y,y_hat,pred_prob\n1.png,a,b,0.7", {"1.png": "b"}),
        ("path,label,confidence\n1.png,a,0.9", {"1.png": "a"}),  # as `predict` prints it
        ("path,true_label,label\n1.png,a,a", {"1.png": "a"}),
        ("path,label\n1.png,b", {"1.png": "b"}),
        ("path,label,resnet50\n1.png,a,b", "answers in 'label', 'resnet50'"),
        ("path,pred_old,pred_new\n1.png,a,b", "answers in 'pred_old', 'pred_new'"),
        ("path,label,score\n1.png,a,0.2", "'label' is each image's true class"),
        ("path,label\n1.png,a\n2.png,b", "'label' is each image's true class"),
    ],
)
def test_the_truth_is_not_taken_for_the_answer(tmp_path, text, outcome):
    entries = [Entry("1.png", tmp_path, "a"), Entry("2.png", tmp_path, "b")]
    (tmp_path / "p.csv").write_text(text)
    if isinstance(outcome, dict):
        assert read_predictions(entries, tmp_path / "p.csv") == outcome
    else:
        with pytest.raises(FiguregroundError, match=outcome):
            read_predictions(entries, tmp_path / "p.csv")
