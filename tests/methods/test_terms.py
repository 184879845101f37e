"""Every method has a test of its distinctive term. tools/benchmarks/remove_terms.py checks them."""

import re
from pathlib import Path

import pytest
import torch
import yaml

from figureground.support import layout, registry

HERE = Path(__file__).parent
TERMS = yaml.safe_load((HERE / "terms.yaml").read_bytes())


def test_every_registered_method_names_tests_that_exist():
    assert sorted(TERMS) == sorted(registry.names("methods"))
    sources = "".join(path.read_text("utf-8") for path in HERE.glob("test_*.py"))
    defined = set(re.findall(r"^def (test_\w+)", sources, re.MULTILINE))
    for method, own in TERMS.items():
        assert own, method
        assert {term["test"] for term in own} <= defined, method


@pytest.mark.parametrize("method", TERMS)
def test_each_term_is_in_the_code_exactly_once(method):
    for term in TERMS[method]:
        name = f"{term['in']}.py" if "in" in term else f"methods/**/{method.replace('-', '_')}.py"
        (module,) = layout.PACKAGE.glob(name)
        assert module.read_text("utf-8").count(term["code"]) == 1, term["code"]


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
