"""An imitated GPU: its tensors are on the CPU, in storages that are tagged as on the device.

It refuses what CUDA refuses, and what MPS lacks.
"""

import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

GPU, HOST = torch.device("cuda", 0), torch.device("cpu")
#: Their indices may be on the host, whatever they index.
INDEXING = ("index", "index_put", "index_put_", "_index_put_impl_")
ANSWERS = {"device": (HOST, GPU), "is_cuda": (False, True), "is_cpu": (True, False)}


def is_on_gpu(tensor):
    return getattr(tensor.untyped_storage(), "is_on_gpu", False)


def tensors(values):
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from tensors(value)


def tag(tensor, on_gpu):
    tensor.untyped_storage().is_on_gpu = on_gpu
    return tensor


def refuse(what):
    pytest.fail(f"misplaced: {what}")  # which no `except Exception` hides


class Generator(torch.Generator):
    def __new__(cls, device=HOST):
        return super().__new__(cls)

    def __init__(self, device=HOST):
        self.place = torch.device(device)

    device = property(lambda self: self.place)


class Operations(TorchDispatchMode):
    """Checks the operands of each kernel, forward and backward, and tags its results."""

    #: Whether the call from Python that is under way works on the GPU.
    call_is_on_gpu = False

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.overloadpacket.__name__, kwargs or {}
        given = list(tensors((*args, *kwargs.values())))
        on_gpu = any(map(is_on_gpu, given))
        if on_gpu and name != "copy_":
            operands = list(tensors((args[0], *args[2:]))) if name in INDEXING else given
            if name.endswith("_") and not all(map(is_on_gpu, tensors(args[:1]))):
                refuse(f"{name} writes from the GPU to the host")
            if any(each.ndim and not is_on_gpu(each) for each in operands):
                refuse(f"{name} has operands on both the host and the GPU")
            self._check_for_mps(name, args)
        result = function(*args, **kwargs)
        if on_gpu or (self.call_is_on_gpu and not given):
            old = {id(each.untyped_storage()) for each in given}
            for each in tensors([result]):
                if id(each.untyped_storage()) not in old:
                    tag(each, True)
        return result

    def _check_for_mps(self, name, args):
        if name == "_adaptive_avg_pool2d":
            if any(a % b for a, b in zip(args[0].shape[-2:], args[1], strict=True)):
                refuse(f"MPS cannot pool {args[0].shape} to {args[1]}")
        elif name == "grid_sampler_2d" and args[3] == 1:
            refuse("MPS has no border padding")


class Calls(TorchFunctionMode):
    """Tells Python where a tensor is, and turns requests for the GPU into tags."""

    def __init__(self, operations):
        super().__init__()
        self.operations = operations

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, dict(kwargs or {})
        if name == "__get__":
            answers = ANSWERS.get(function.__self__.__name__)
            return answers[is_on_gpu(args[0])] if answers else function(*args)
        if name == "_parse_to":
            return function(*args, **kwargs)
        if name == "pin_memory":
            return args[0]
        if name in ("to", "cpu"):
            return self._checked(self._moved(name, args, kwargs))
        on_gpu = any(map(is_on_gpu, tensors((*args, *kwargs.values()))))
        if on_gpu and name in ("numpy", "__array__") and not kwargs.get("force"):
            refuse("NumPy reads a tensor on the GPU")
        if (asked := kwargs.get("device")) is not None:
            on_gpu, kwargs["device"] = torch.device(asked).type == "cuda", HOST
        if (rng := kwargs.get("generator")) and (rng.device.type == "cuda") != on_gpu:
            refuse(f"{name} has a generator of another device")
        self.operations.call_is_on_gpu = on_gpu
        try:
            result = function(*args, **kwargs)
        finally:
            self.operations.call_is_on_gpu = False
        is_made = asked is not None or name in ("new_tensor", "__deepcopy__")
        if is_made and isinstance(result, Tensor) and is_on_gpu(result) != on_gpu:
            result = tag(result.clone(), on_gpu)
        return self._checked(result)

    def _moved(self, name, args, kwargs):
        tensor, *rest = args
        device, dtype, _, layout = (
            (HOST, None, False, None) if name == "cpu" else torch._C._nn._parse_to(*rest, **kwargs)
        )
        on_gpu = is_on_gpu(tensor) if device is None else device.type == "cuda"
        if rest and isinstance(rest[0], Tensor):
            on_gpu = is_on_gpu(rest[0])
        options = {"dtype": dtype, "memory_format": layout or torch.preserve_format}
        if on_gpu == is_on_gpu(tensor):
            return tensor.to(**options)
        return _Transfer.apply(tensor.to(**options), on_gpu)

    def _checked(self, result):
        if isinstance(result, Tensor) and result.dtype == torch.float64 and is_on_gpu(result):
            refuse("MPS has no float64")
        return result


class _Transfer(torch.autograd.Function):
    @staticmethod
    def forward(context, tensor, on_gpu):
        context.on_gpu = on_gpu
        return tag(tensor.clone(), on_gpu)

    @staticmethod
    def backward(context, gradient):
        return tag(gradient.clone(), not context.on_gpu), None


@pytest.fixture
def gpu(monkeypatch):
    """The device, for as long as the test runs."""
    for target, value in {
        "torch.Generator": Generator,
        "torch.cuda.mem_get_info": lambda _: (2**34, 2**34),
        "figureground.model.precision._has_bfloat16": lambda _: False,
        "figureground.model.precision.DEVICES": (),
        "figureground.support.mps._is_on_mps": is_on_gpu,
    }.items():
        monkeypatch.setattr(target, value)
    with Operations() as operations, Calls(operations):
        yield GPU
