"""Every method has a test of its distinctive term. tools/benchmarks/remove_terms.py checks them."""

import re
from pathlib import Path

import torch
import yaml

from figureground.support import registry

HERE = Path(__file__).parent


def test_every_registered_method_names_tests_that_exist():
    terms = yaml.safe_load((HERE / "terms.yaml").read_bytes())
    assert sorted(terms) == sorted(registry.names("methods"))
    sources = "".join(path.read_text("utf-8") for path in HERE.glob("test_*.py"))
    defined = set(re.findall(r"^def (test_\w+)", sources, re.MULTILINE))
    for method, own in terms.items():
        assert own, method
        assert {term["test"] for term in own} <= defined, method


def test_real2sim_trains_on_posed_real_images(make_method):
    still = {"rotation": 0, "shift": 0, "scale": [1, 1], "shear": 0, "perspective": 0}
    changes = []
    for options in ({"augmentation": still}, {}):
        method, seen = make_method("real2sim", batch_size=8, **options), []
        method.classifier.register_forward_pre_hook(
            lambda _, inputs, seen=seen: seen.extend(inputs)
        )
        method.loss(0)
        changes.append((seen[0] - method.batch(0)[1]).abs().max())
    assert changes[0] < 1e-3 < 0.5 < changes[1]


def test_signs_finder_and_reader_both_learn_from_the_loss(make_method):
    method = make_method("sign")
    method.loss(0)[0].backward()
    for network in (method.network.finder, method.network.reader):
        assert any(weight.grad is not None and weight.grad.any() for weight in network.parameters())


def test_strokes_stray_from_their_template(make_method):
    steady = {"miss": 0, "bow": 0, "cut": 0, "tails": 0, "loops": 0}
    one, other = (make_method("stroke", hand=hand).training_sample()[0] for hand in ({}, steady))
    assert not torch.equal(one, other)
