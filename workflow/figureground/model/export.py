"""A model as one ONNX file, from raw photographs to class names, or to named boxes."""

import io
import json
import logging
import warnings
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from figureground.data.images.cropping import fit
from figureground.data.layouts.names import NONE_OF_THESE
from figureground.errors import FiguregroundError
from figureground.model.classifier import Classifier
from figureground.model.rejection import accepts
from figureground.support import files

TOLERANCE = 0.02  # of a probability; a pixel may round the other way


class Whole(nn.Module):
    """uint8 photographs (N, H, W, 3) to class indices, confidences and probabilities."""

    def __init__(self, model: Classifier) -> None:
        super().__init__()
        self.model = model

    def forward(self, photos: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        model = self.model
        images = (255 * fit(photos.permute(0, 3, 1, 2), model.side, *model.crop)).round() / 255
        probabilities = model.calibrated(model(images))
        confidence = probabilities.amax(1)
        index = torch.where(accepts(confidence, model.threshold), probabilities.argmax(1), -1)
        return index, confidence, probabilities


def export(model: Classifier, path: Path, threshold: float | None = None) -> None:
    """`threshold` is a detector's. A classifier has its own."""
    import onnx

    if path.suffix.lower() != ".onnx" or path.is_dir():
        raise FiguregroundError(f"{path}: name a file that ends in .onnx.")
    logging.getLogger("figureground").info("tracing the model, which can take half a minute")
    detector = None
    if model.detects:
        from figureground.model.detector import Detector  # torchvision is slow to import

        detector = Detector(model.cpu(), threshold).eval()
        graph = _trace_detector(detector)
    else:
        graph = _trace(Whole(model).cpu().eval())
    names = onnx.numpy_helper.from_array(
        np.array([*model.classes, NONE_OF_THESE], object), "class_names"
    )
    graph.graph.initializer.append(names)  # the index -1 takes the last
    graph.graph.node.append(onnx.helper.make_node("Gather", ["class_names", "index"], ["label"]))
    rows = ["objects" if detector else "batch"]
    label = onnx.helper.make_tensor_value_info("label", onnx.TensorProto.STRING, rows)
    graph.graph.output.insert(0, label)
    described = files.stamp("onnx-detector" if detector else "onnx")
    described |= {"classes": model.classes, "threshold": (detector or model).threshold}
    onnx.helper.set_model_props(graph, {key: json.dumps(value) for key, value in described.items()})
    content = graph.SerializeToString()
    gap = _box_gap(content, detector) if detector else _gap(content, model)
    if not gap <= TOLERANCE:  # which NaN is not
        raise FiguregroundError(
            f"The exported network differs from the model by {gap:.3f}, so nothing was written. "
            "Upgrade onnxscript and onnxruntime, or choose another backbone."
        )
    files.write_bytes(path, content)


def _trace(whole: Whole) -> Any:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    sizes = dict(enumerate(("batch", "height", "width")))
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            whole,
            (torch.zeros(5, 77, 91, 3, dtype=torch.uint8),),
            input_names=["images"],
            output_names=["index", "confidence", "probabilities"],
            dynamic_shapes=(sizes,),
            opset_version=20,
            custom_translation_table={torch.ops.aten.median.dim: _median},
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    graph = program.model_proto
    for node in graph.graph.node:
        del node.metadata_props[:]  # stack traces, with this machine's paths
    return graph


def _trace_detector(detector: nn.Module) -> Any:
    """By TorchScript, as torch.export takes two minutes to reason about the pyramid's sizes."""
    import onnx

    outputs, buffer = ["index", "confidence", "boxes"], io.BytesIO()
    axes = {"images": {1: "height", 2: "width"}} | {name: {0: "objects"} for name in outputs}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            detector,
            (torch.zeros(1, 77, 91, 3, dtype=torch.uint8),),
            buffer,  # type: ignore[arg-type]
            input_names=["images"],
            output_names=outputs,
            dynamic_axes=axes,
            opset_version=20,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


def _median(values: Any, dim: int, keepdim: bool = False) -> Any:
    """The lower median along one axis of fixed length, which ONNX has no operator for."""
    import onnxscript

    op: Any = onnxscript.opset20
    rank = (values.shape[dim] + 1) // 2
    smallest = op.TopK(values, op.Constant(value_ints=[rank]), axis=dim, largest=0)
    last = op.Constant(value_ints=[rank - 1]) if keepdim else op.Constant(value_int=rank - 1)
    return tuple(op.Gather(each, last, axis=dim) for each in smallest)


def _gap(content: bytes, model: Classifier) -> float:
    """On another size and batch than were traced, and on a blank image."""
    import onnxruntime

    blocks = np.random.default_rng(0).integers(0, 256, (3, 6, 5, 3), np.uint8)
    blocks[-1] = 255
    photos = blocks.repeat(9, 1).repeat(8, 2)
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    (found,) = session.run(["probabilities"], {"images": photos})
    expected = model.predict(model.prepare(list(photos)))
    return float(np.abs(found - expected).max())


def _box_gap(content: bytes, detector: Any) -> float:
    """In the best confidence before the threshold, as a trial image shows no object."""
    import onnx
    import onnxruntime

    graph = onnx.load_from_string(content)
    scores = [node for node in graph.graph.node if node.op_type == "NonMaxSuppression"][-1].input[1]
    graph.graph.output.append(onnx.helper.make_empty_tensor_value_info(scores))
    session = onnxruntime.InferenceSession(
        graph.SerializeToString(), providers=["CPUExecutionProvider"]
    )
    detector, gaps = copy(detector), []
    detector.threshold = 0
    for shape in ((13, 17, 3), (1, 2, 3)):
        photo = np.random.default_rng(0).integers(0, 256, shape, np.uint8).repeat(9, 0).repeat(8, 1)
        (found,) = session.run([scores], {"images": photo[None]})
        gaps.append(abs(found.max() - detector.find(photo)[:, 5].max(initial=0)))
    return float(np.max(gaps))
