"""What a GPU needs of every method. The first tests imitate one; `make cuda` runs all."""

import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode, resolve_name
from torch.utils._pytree import tree_leaves

from figureground.specs.settings import PRECISION
from figureground.support import registry
from figureground.support.provenance import Stopwatch
from figureground.training.loop import Checkpoint, fit

VIEWS = {"crop_area": 0.5, "flip": True}
# `product` is solved in one step. test_placement.py has it.
SOLVED = ("product", "cue-removal")  # in one step
CASES = [(name, {}) for name in registry.names("methods") if name not in SOLVED] + [
    ("erm", VIEWS | {"augment": "jitter"}),
    ("irm", {"batches": "proportional"}),
    ("irmcon-ipw", VIEWS | {"augment": "turns", "embed_views": True}),
    ("context-encoder", {"candidates": 300, "choice": "highest", "mixed": 8, "class_loss": 1}),
    ("context-agnostic", {"network": "digit-net", "rounds": 1, "pgd_steps": 1}),
    ("context-agnostic", {"network": "small-sign-net", "size": 32, "templates": "signs"}),
]
every_method = pytest.mark.parametrize(("name", "options"), CASES)
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.fixture
def make(make_method, signs, name, options):
    given = options | ({"templates": signs} if "templates" in options else {})
    return lambda **more: make_method(name, **given, **more)


class Waits(TorchFunctionMode):
    """Notes the calls that would wait for a GPU, were the tensors on one.

    As there, a tensor is on the host if it was made without a device, or from such tensors alone.
    """

    READS = {"item", "tolist", "numpy", "cpu", "__bool__", "__int__", "__float__", "__index__"}
    READS |= {"nonzero", "unique", "bincount", "masked_select", "new_tensor", "equal"}

    def __init__(self, *on_host):
        super().__init__()
        self.host, self.found = {id(each): each for each in on_host}, []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, (resolve_name(function) or "").rpartition(".")[2]
        given = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor)]
        on_device = [each for each in given if id(each) not in self.host]
        is_sent = name == "to" and any(isinstance(each, torch.device) for each in args)
        if on_device:
            parts = args[1:2] if name in ("__getitem__", "__setitem__") else [()]
            indices = parts[0] if isinstance(parts[0], tuple) else parts
            waits = name in self.READS or any(map(self._index_waits, indices))
        else:
            waits = (is_sent and not kwargs.get("non_blocking")) or (
                name in ("tensor", "as_tensor") and "device" in kwargs
            )
        if waits:
            self.found.append(name)
        result = function(*args, **kwargs)
        if is_sent and not on_device:
            return result.clone()
        is_drawn = name in ("randperm", "empty") and kwargs.get("device") is HOST
        if not on_device and ("device" not in kwargs or is_drawn):
            self.host |= {id(each): each for each in tree_leaves(result)}
        return result

    def _index_waits(self, index):
        if not isinstance(index, Tensor):
            return isinstance(index, list)
        return id(index) in self.host or index.dtype == torch.bool or index.ndim == 0


HOST = torch.device("cpu")


class HostGenerator(torch.Generator):
    device = HOST


@pytest.mark.parametrize(
    "waiting",
    [
        lambda x: x.sum().item(),
        lambda x: x[x > 0],
        lambda x: x[[0, 1]],
        lambda x: x[torch.arange(2)],
        lambda x: torch.tensor([1], device=x.device),
        lambda x: torch.ones(2).to(x.device),
    ],
)
def test_the_imitation_notices_waiting(waiting):
    on_device = torch.ones(2)
    with Waits() as waits:
        int(torch.ones(2).sum())
        assert waits.found == []
        waiting(on_device)
    assert len(waits.found) == 1


@every_method
def test_no_step_would_wait_for_a_gpu(make, name, monkeypatch):
    monkeypatch.setattr("figureground.support.seeding.Streams.on_host", lambda *_: HostGenerator())
    monkeypatch.setattr("figureground.methods.drawings._refinement._for_cpu", lambda layer: layer)
    method = make()
    kept = ("scores", "labels", "ranked") if name == "context-encoder" else ()
    for key in kept:
        setattr(method, key, getattr(method, key).clone())
    with Waits(*(getattr(method, key) for key in kept)) as waits:
        for step in (0, method.steps - 3, method.steps - 2):
            (method.step if name in ("fish", "mldg") else method.loss)(step)
    assert waits.found == []


def types_in(method):
    seen = set()
    for module in method.modules():
        if isinstance(module, torch.nn.Linear):
            module.register_forward_hook(lambda _, inputs, output: seen.add(output.dtype))
    return seen


@pytest.fixture
def bfloat16(monkeypatch):
    monkeypatch.setattr("figureground.methods.drawings._refinement._for_cpu", lambda layer: layer)
    monkeypatch.setattr("figureground.model.precision.DEVICES", ("cpu",))
    monkeypatch.setattr("figureground.model.precision._has_bfloat16", lambda _: True)


@every_method
def test_every_method_steps_in_mixed_precision(make, bfloat16):
    method = make()
    seen = types_in(method)
    for step in (0, method.steps - 2):
        metrics = method.step(step)
        assert all(v.dtype == torch.float32 and v.isfinite() for v in metrics.values())
    assert torch.bfloat16 in seen
    assert not torch.is_autocast_enabled("cpu")


@pytest.mark.parametrize(("asked", "used"), [("mixed", torch.bfloat16), ("full", torch.float32)])
def test_it_learns_in_the_precision_asked_for(make_method, bfloat16, monkeypatch, asked, used):
    monkeypatch.setenv(PRECISION, asked)
    method = make_method("erm", optimiser={"lr": 5e-3})
    seen, steps = types_in(method), [method.step(step) for step in range(method.steps)]
    assert seen == {used}
    assert steps[-1]["accuracy"] > 70


@needs_gpu
@every_method
def test_every_method_trains_and_resumes_on_cuda(make, tmp_path):
    checkpoint, first, second = (
        Checkpoint(tmp_path / "c", "a", 0),
        *(make(device="cuda") for _ in "ab"),
    )
    first.steps = 9
    fit(first, checkpoint, Stopwatch())
    taken, step = [], second.step
    second.step = lambda number: taken.append(number) or step(number)
    fit(second, checkpoint, Stopwatch())
    assert taken == list(range(9, second.steps))
    assert all(value.is_cuda for value in second.state_dict().values())


@needs_gpu
@every_method
def test_no_step_waits_for_the_gpu(make):
    method = make(device="cuda")
    method.step(0)
    torch.cuda.set_sync_debug_mode("error")
    try:
        steps = [method.step(step) for step in range(1, method.steps - 1)]
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert steps[-1]["loss"].isfinite()
