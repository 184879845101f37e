"""Runs a frozen encoder's linear layers with 8-bit products, on a CPU where that is faster.

It serves the cached pass on CPUs without bfloat16. A saved model always computes in float32.
"""

import time

import torch
from torch import Tensor, nn

from figureground.model.precision import allows_less_precision, fastest_type

#: A narrower layer stays in floats, as rounding its inputs would take longer than its product.
NARROWEST = 256
#: The highest level of a weight. With all 8 bits, sums overflow on x86 CPUs that lack VNNI.
LEVELS = 63
#: How many times as fast a layer must be for its rounding errors to be worth it.
LEAST_GAIN = 1.25
#: The rows of the trial that decides this, as in a batch of images, and how often it is timed.
TRIAL_ROWS, TRIALS = 1024, 7


class Int8Linear(nn.Module):
    """A linear layer whose matrix product runs on 8-bit integers, in onnxruntime.

    Each token gets its own scale, so that a few large ones cost the others no precision.
    """

    def __init__(self, layer: nn.Linear) -> None:
        import onnx  # with onnxruntime, it takes a second
        import onnxruntime

        super().__init__()
        steps = layer.weight.abs().amax(1).clamp_min(1e-12) / LEVELS
        levels = (layer.weight.T / steps).round().to(torch.int8).contiguous()
        product = onnx.helper.make_node(
            "DynamicQuantizeMatMul", ["rows", "levels", "steps"], ["out"], domain="com.microsoft"
        )
        rows, out = (
            [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)]
            for name in ("rows", "out")
        )
        stored = [
            onnx.numpy_helper.from_array(values.numpy(), name)
            for name, values in (("levels", levels), ("steps", steps))
        ]
        model = onnx.helper.make_model_gen_version(
            onnx.helper.make_graph([product], "linear", rows, out, stored),
            opset_imports=[onnx.helper.make_opsetid("", 20)],
        )
        model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        # Every layer has a session, so none may keep memory or a spinning thread to itself.
        options.enable_cpu_mem_arena = False
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self.session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"]
        )
        self.bias = torch.zeros(layer.out_features) if layer.bias is None else layer.bias

    def forward(self, inputs: Tensor) -> Tensor:
        scales = (inputs.amax(-1, True) - inputs.amin(-1, True)).clamp_min(1e-12)
        (out,) = self.session.run(None, {"rows": (inputs / scales).numpy()})
        out = torch.from_numpy(out)
        return torch.addcmul(self.bias, out, scales, out=out)


def is_allowed(device: torch.device) -> bool:
    """Whether `device` is a CPU that would else run in float32, and `precision` permits less."""
    is_plain = device.type == "cpu" and fastest_type(device) == torch.float32
    return is_plain and allows_less_precision()


def _wide_layers(network: nn.Module) -> dict[str, nn.Linear]:
    return {
        name: layer
        for name, layer in network.named_modules()
        if isinstance(layer, nn.Linear) and min(layer.weight.shape) >= NARROWEST
    }


@torch.no_grad()
def quantise(network: nn.Module) -> None:
    for name, layer in _wide_layers(network).items():
        network.set_submodule(name, Int8Linear(layer))


@torch.no_grad()
def gain(layer: nn.Linear) -> float:
    """How many times as fast the layer is on integers, on this machine."""
    rows = torch.randn(TRIAL_ROWS, layer.in_features, generator=torch.Generator().manual_seed(0))
    layers, seconds = (layer, Int8Linear(layer)), [float("inf")] * 2
    for _ in range(TRIALS):  # in turn, and the best of each, so that a busy moment decides nothing
        for place, each in enumerate(layers):
            start = time.perf_counter()
            each(rows)
            seconds[place] = min(seconds[place], time.perf_counter() - start)
    return seconds[0] / seconds[1]


def quantise_if_faster(network: nn.Module) -> bool:
    """Quantise `network` in place if its largest layer gains by it here. Says whether it did.

    The gain is timed, since CPUs with the same instructions differ: some gain nothing.
    """
    largest = max(_wide_layers(network).values(), key=lambda x: x.weight.numel(), default=None)
    if largest is None or gain(largest) < LEAST_GAIN:
        return False
    quantise(network)
    return True
