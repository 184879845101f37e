"""Each shortcut gives what the plain computation does."""

import pytest
import torch
from torch import nn

from figureground.methods._kernels import Winograd
from figureground.methods.drawings._refinement import LongLinear, for_refinement
from figureground.model import networks


def with_gradient(network, images):
    outputs = network(images.requires_grad_())
    weights = torch.randn(outputs.shape, generator=torch.Generator().manual_seed(0))
    return outputs, *torch.autograd.grad(outputs, images, weights)


@pytest.mark.parametrize("size", [(3, 3), (8, 8), (9, 12), (16, 26)])
@pytest.mark.parametrize(
    ("kind", "bias"), [((4, 2, 1), False), ((3, 1, 0), True), ((3, 1, 1), True)]
)
def test_winograd_is_the_convolution(size, kind, bias):
    torch.manual_seed(0)
    plain, images = nn.Conv2d(5, 7, *kind, bias=bias), torch.randn(3, 5, *size)
    found, expected = with_gradient(Winograd(plain), images), with_gradient(plain, images)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("name", "shape", "tiled"),
    [("digit-net", (1, 28, 28), 2), ("sign-net", (3, 32, 32), 3)],
)
def test_a_frozen_network_is_the_network_without_batch_norm(name, shape, tiled):
    torch.manual_seed(0)
    network, images = networks.build(name, shape, 4), torch.rand(3, *shape)
    for _ in range(5):  # moves the statistics
        network(images)
    before = {key: value.clone() for key, value in network.state_dict().items()}
    fast = for_refinement(network)
    assert not any(isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d) for layer in fast)
    assert sum(isinstance(layer, Winograd | LongLinear) for layer in fast) == tiled
    for found, expected in zip(*(with_gradient(n, images) for n in (fast, network)), strict=True):
        assert (found - expected).norm() < 1e-2 * expected.norm()
    torch.testing.assert_close(network.state_dict(), before, atol=0, rtol=0)


def test_a_sparse_full_batch_has_the_dense_gradient(make_method, monkeypatch):
    monkeypatch.setattr("figureground.methods.debiasing.sampling_scores.PART", 300)
    fast, plain = (make_method("sampling-scores", batch_size=None) for _ in range(2))
    assert len(fast.parts) == 4
    plain.parts = []
    found = []
    for method in (fast, plain):
        method.descend = lambda progress: None
        found.append([method.step(0), [weight.grad for weight in method.parameters()]])
    torch.testing.assert_close(*found, atol=1e-7, rtol=1e-4)


@pytest.mark.parametrize("options", [{"flip": True}, {"network": "tiny-cnn"}, {"batch_size": 64}])
def test_images_that_change_or_meet_a_convolution_stay_dense(make_method, options):
    assert make_method("sampling-scores", **{"batch_size": None} | options).parts == []
