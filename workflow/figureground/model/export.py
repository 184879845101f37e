"""Writes a model as one ONNX file, from raw photographs to class names or to named boxes."""

import io
import json
import logging
import warnings
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from figureground.data.images.cropping import fit
from figureground.data.layouts.names import NONE_OF_THESE
from figureground.errors import FiguregroundError
from figureground.model import inference, quantisation
from figureground.model.classifier import Classifier, accepts
from figureground.support import files, outputs
from figureground.support.messages import log

#: How far a probability may differ from the model's, as a pixel may round the other way.
TOLERANCE = 0.02


class EndToEnd(nn.Module):
    """Maps uint8 photographs (N, H, W, 3) to class indices, confidences and probabilities."""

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


def export(
    model: Classifier,
    path: Path,
    threshold: float | None = None,
    *,
    int8: bool = False,
    images: Any = None,
) -> dict[str, Any]:
    """Write the file, and return what `api.export` describes.

    `threshold` is for a detector's boxes. A classifier carries its own.
    """
    if path.suffix.lower() != ".onnx":
        raise FiguregroundError(f"{path}: name a file that ends in .onnx.")
    if images is not None and not int8:
        raise FiguregroundError("images: they only measure what int8 changes. Add --int8.")
    outputs.require_replaceable(path, _is_ours)
    with inference.scratch_folder() as scratch:
        listed = [] if images is None else inference.list_images(images, scratch)
        content = _checked_graph(model, threshold).SerializeToString()
        result: dict[str, Any] = {}
        if int8:
            floats, content = content, quantisation.quantise(content)
            result = {"float_bytes": len(floats), **quantisation.compare(floats, content, listed)}
    if int8 and not result["images"]:
        log.warning("8-bit weights may change some answers. To count them, give --images FOLDER.")
    files.write_bytes(path, content)
    return {"bytes": len(content), **result}


def _is_ours(path: Path) -> bool:
    try:
        properties = onnx.load(path, load_external_data=False).metadata_props
    except Exception:  # each implementation of protobuf has its own errors
        return False
    return any(p.key == "format" and p.value.startswith('"figureground.onnx') for p in properties)


def _checked_graph(model: Classifier, threshold: float | None) -> onnx.ModelProto:
    """Trace the model, and check on trial images that the graph agrees with it."""
    log.info("tracing the model, which can take half a minute")
    if model.detects:
        from figureground.model.detector import Detector  # torchvision is slow to import

        detector = Detector(model.cpu(), threshold).eval()
        graph = _trace_detector(detector)
        _add_names(graph, "onnx-detector", model.classes, detector.threshold)
        gap = _detector_gap(graph, detector)
    else:
        graph = _trace(EndToEnd(model).cpu().eval())
        _add_names(graph, "onnx", model.classes, model.threshold)
        gap = _classifier_gap(graph, model)
    if np.isnan(gap) or gap > TOLERANCE:
        raise FiguregroundError(
            f"The exported network differs from the model by {gap:.3f}, so nothing was written. "
            "Upgrade onnxscript and onnxruntime, or choose another backbone."
        )
    return graph


def _add_names(
    graph: onnx.ModelProto, kind: str, classes: tuple[str, ...], threshold: float | None
) -> None:
    """Add the output `label`, and the metadata of the format `kind`."""
    names = np.array([*classes, NONE_OF_THESE], object)  # the index -1 takes the last
    graph.graph.initializer.append(onnx.numpy_helper.from_array(names, "class_names"))
    graph.graph.node.append(onnx.helper.make_node("Gather", ["class_names", "index"], ["label"]))
    rows = "batch" if kind == "onnx" else "objects"
    label = onnx.helper.make_tensor_value_info("label", onnx.TensorProto.STRING, [rows])
    graph.graph.output.insert(0, label)
    described = files.stamp(kind) | {"classes": classes, "threshold": threshold}
    onnx.helper.set_model_props(graph, {key: json.dumps(value) for key, value in described.items()})


def _trace(network: EndToEnd) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    sizes = dict(enumerate(("batch", "height", "width")))
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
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


def _trace_detector(detector: nn.Module) -> onnx.ModelProto:
    """Trace by TorchScript, as torch.export takes two minutes over the pyramid's sizes."""
    names, buffer = ["index", "confidence", "boxes"], io.BytesIO()
    axes = {"images": {1: "height", 2: "width"}} | {name: {0: "objects"} for name in names}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            detector,
            (torch.zeros(1, 77, 91, 3, dtype=torch.uint8),),
            buffer,  # type: ignore[arg-type]
            input_names=["images"],
            output_names=names,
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


def _classifier_gap(graph: onnx.ModelProto, model: Classifier) -> float:
    """The largest difference in a probability, at another size and batch than were traced."""
    blocks = np.random.default_rng(0).integers(0, 256, (3, 6, 5, 3), np.uint8)
    blocks[-1] = 255  # a blank image
    photos = blocks.repeat(9, 1).repeat(8, 2)
    session = quantisation.session(graph.SerializeToString())
    (found,) = session.run(["probabilities"], {"images": photos})
    expected = model.predict(model.prepare(list(photos)))
    return float(np.abs(found - expected).max())


def _detector_gap(graph: onnx.ModelProto, detector: Any) -> float:
    """The difference in the best confidence before the threshold, as trials show no object.

    It takes the thresholds off `detector`.
    """
    graph = deepcopy(graph)
    scores = [node for node in graph.graph.node if node.op_type == "NonMaxSuppression"][-1].input[1]
    graph.graph.output.append(onnx.helper.make_empty_tensor_value_info(scores))
    session = quantisation.session(graph.SerializeToString())
    gaps = []
    detector.threshold, detector.search.crop_threshold = 0, None
    for shape in ((13, 17, 3), (1, 2, 3)):
        photo = np.random.default_rng(0).integers(0, 256, shape, np.uint8).repeat(9, 0).repeat(8, 1)
        (found,) = session.run([scores], {"images": photo[None]})
        gaps.append(abs(found.max() - detector.find(photo)[:, 5].max(initial=0)))
    return float(np.max(gaps))
