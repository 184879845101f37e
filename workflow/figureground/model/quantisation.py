"""Stores an exported model's weights as 8-bit integers, and counts the answers that change."""

import logging
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

from figureground.data.layouts.entries import Entry
from figureground.model import inference
from figureground.model.photos import Photo

LAYERS = ("Conv", "MatMul", "Gemm")
#: A layer with fewer stays in floats. Such layers take little room, and some prepare the image.
FEWEST_WEIGHTS = 1024


def quantise(content: bytes) -> bytes:
    """Quantise an ONNX file dynamically, which needs no images to calibrate on."""
    from onnxruntime.quantization import QuantType, quantize_dynamic  # slow to import

    graph = onnx.load_from_string(content)
    properties = {each.key: each.value for each in graph.metadata_props}
    _share_convolution_weights(graph)
    sizes = {each.name: math.prod(each.dims) for each in graph.graph.initializer}
    layers = (node for node in graph.graph.node if node.op_type in LAYERS)
    small = [node.name for node in layers if sizes.get(node.input[1], 0) < FEWEST_WEIGHTS]
    # It logs advice to the root logger, which would otherwise give itself a handler that prints.
    logging.root.addHandler(silence := logging.NullHandler())
    try:
        with inference.scratch_folder() as scratch:
            quantize_dynamic(
                graph,
                scratch / "int8.onnx",
                op_types_to_quantize=list(LAYERS),
                per_channel=True,
                weight_type=QuantType.QUInt8,  # signed weights can overflow on older x86 CPUs
                nodes_to_exclude=small,
            )
            graph = onnx.load(scratch / "int8.onnx")
    finally:
        logging.root.removeHandler(silence)
    onnx.helper.set_model_props(graph, properties)  # without those that the quantiser adds
    return graph.SerializeToString()


def _share_convolution_weights(graph: onnx.ModelProto) -> None:
    """Have each use of a convolution name its weights directly, which the quantiser needs.

    A detector runs its networks several times, and the tracer passes their weights on to the
    later uses through Identity nodes.
    """
    nodes, stored = graph.graph.node, {each.name for each in graph.graph.initializer}
    aliases = {n.output[0]: n for n in nodes if n.op_type == "Identity" and n.input[0] in stored}
    for node in nodes:
        if node.op_type == "Conv" and node.input[1] in aliases:
            node.input[1] = aliases[node.input[1]].input[0]
    used = {name for node in nodes for name in node.input}
    for name in aliases.keys() - used:
        nodes.remove(aliases[name])


def compare(floats: bytes, integers: bytes, images: Sequence[Entry | Photo]) -> dict[str, Any]:
    """Run both files on `images`, and list those whose answer differs."""
    sessions = session(floats), session(integers)
    broken: inference.Unreadable = {}
    changed = []
    for path, pixels in inference.decoded(images, broken):
        before, after = (_answer(each, pixels) for each in sessions)
        if before != after:
            changed.append({"path": path, "before": before, "after": after})
    inference.require_readable(broken)
    return {"images": len(images), "changed": changed}


def session(content: bytes) -> onnxruntime.InferenceSession:
    return onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])


def _answer(model: onnxruntime.InferenceSession, pixels: NDArray[np.uint8]) -> str:
    """A classifier's label, or the labels of all the boxes that a detector finds."""
    (labels,) = model.run(["label"], {"images": pixels.transpose(1, 2, 0)[None].copy()})
    return ", ".join(sorted(labels)) or "nothing"
