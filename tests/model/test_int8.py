from copy import deepcopy

import pytest
import torch
from torch import nn

from figureground.model import int8
from figureground.specs.settings import PRECISION


@pytest.fixture
def network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(256, 512), nn.GELU(), nn.Linear(512, 4)).requires_grad_(False)


def test_a_huge_token_costs_the_others_no_precision(network):
    tokens = torch.randn(2, 9, 256)
    tokens[0, 0], tokens[0, 1] = 1000 * tokens[0, 0], 0
    int8.quantise(rounded := deepcopy(network))
    assert [type(layer) for layer in rounded] == [int8.Int8Linear, nn.GELU, nn.Linear]
    assert torch.cosine_similarity(rounded[0](tokens), network[0](tokens), 2).min() > 0.999


@pytest.mark.parametrize(("gain", "is_used"), [(1.0, False), (1.7, True)])
def test_it_is_used_only_where_it_gains(network, monkeypatch, gain, is_used):
    assert int8.gain(network[0]) > 0
    monkeypatch.setattr(int8, "gain", lambda layer: gain)
    assert int8.quantise_if_faster(network) == is_used
    assert isinstance(network[0], int8.Int8Linear) == is_used


def test_full_precision_forbids_it(monkeypatch):
    monkeypatch.setattr("figureground.model.precision._has_bfloat16", lambda device: False)
    for precision, is_allowed in (("mixed", True), ("full", False)):
        monkeypatch.setenv(PRECISION, precision)
        assert int8.is_allowed(torch.device("cpu")) == is_allowed
