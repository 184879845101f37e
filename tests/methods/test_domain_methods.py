"""What sets each method that takes domain labels apart, seen on its own training step."""

import copy
import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils import parameters_to_vector as flat

from figureground.errors import FiguregroundError
from figureground.methods.domains import coral, lisa, trm


def slope(value, network):
    return flat(torch.autograd.grad(value, list(network.parameters()), retain_graph=True))


def risk(network, images, labels):
    return F.cross_entropy(network(images), labels)


def moved(network, by):
    network = copy.deepcopy(network)
    nn.utils.vector_to_parameters(flat(network.parameters()) + by, network.parameters())
    return network


def with_sgd(method, lr):
    method.optimisers[0] = torch.optim.SGD(method.classifier.parameters(), lr)
    return method


def test_a_step_takes_as_many_images_from_each_domain(make_method):
    method = make_method("irm")
    assert method.data.groups[method.batch(0)[0]].tolist() == [0] * 42 + [1] * 42 + [2] * 42
    with pytest.raises(FiguregroundError, match="batch_size"):
        make_method("irm", batch_size=5)


@pytest.mark.parametrize("name", ["irm", "v-rex", "mixup", "mldg", "dann", "fish", "trm", "coral"])
def test_proportional_batches_take_more_from_a_larger_domain(make_method, name):
    method = make_method(name, batches="proportional", batch_size=100)
    rows = method.rows(0)
    assert method.data.groups[rows].tolist() == [0] * 40 + [1] * 30 + [2] * 30
    assert [own.unique().tolist() for own in method.by_domain(method.data.groups[rows])] == [
        [0],
        [1],
        [2],
    ]
    assert method.stacked(method.data.groups[rows]).tolist() == [[k] * 30 for k in range(3)]
    assert method.step(method.steps - 1)["loss"].isfinite()


def test_groupdro_can_draw_from_the_pooled_domains(make_method):
    method = make_method("groupdro", batches="proportional")
    shown = torch.cat([method.rows(step) for step in range(method.steps_per_epoch)])
    assert sorted(shown.tolist()) == list(range(1000))


def test_irm_penalises_the_gradient_in_a_scale_on_the_logits(make_method):
    on, off = (make_method("irm", weight=weight) for weight in (100, 0))
    images, labels = on.domain_batches(5)
    scale, penalty = torch.ones((), requires_grad=True), 0
    for own, answers in zip(images, labels, strict=True):
        logits = on.classifier(own) * scale
        halves = (F.cross_entropy(logits[n::2], answers[n::2]) for n in (0, 1))
        penalty += (
            math.prod(torch.autograd.grad(h, scale, create_graph=True)[0] for h in halves) / 3
        )
    added = slope(on.loss(5)[0], on.classifier) - slope(off.loss(5)[0], off.classifier)
    assert added.norm() > 1e-2
    torch.testing.assert_close(added, slope(100 * penalty, on.classifier), atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("name", ["irm", "v-rex"])
def test_adam_starts_afresh_when_the_penalty_jumps(make_method, name):
    method = make_method(name, weight_from=0.25)
    for step in range(6):
        method.step(step)
    assert {state["step"].item() for state in method.optimisers[0].state.values()} == {2}


def test_v_rex_on_known_risks(make_method):
    method, risks = make_method("v-rex"), torch.tensor([1.0, 3], requires_grad=True)
    method.risks = lambda *_: risks
    assert method.loss(0)[0].item() == 3
    loss = method.loss(5)[0]
    assert loss.item() == 12
    assert torch.autograd.grad(loss, risks)[0].tolist() == [-9.5, 10.5]


def test_groupdro_weights_follow_the_summed_risks(make_method, monkeypatch):
    method = make_method("groupdro")
    for step in range(7):
        losses = 1 + 2.0 * (method.data.groups[method.batch(step)[0]] == 1)
        monkeypatch.setattr(
            "figureground.methods.domains.groupdro.cross_entropy", lambda *_, x=losses: x
        )
        loss = method.loss(step)[0]
    weights = method.pressure.softmax(0)
    assert (weights[1] / weights[0]).item() == pytest.approx(math.exp(2 * 0.01 * 7))
    assert loss.item() == pytest.approx(1 + 2 * weights[1].item())


def test_groupdro_draws_a_rare_group_as_often_as_a_common_one(make_method):
    method = make_method("groupdro", by_class=True)
    drawn = torch.cat([method.groups[method.batch(step)[0]] for step in range(100)]).bincount()
    assert method.sizes.max() > 10 * method.sizes.min()
    assert drawn.max() < 1.5 * drawn.min()


def test_mixup_feeds_blends_of_two_domains_and_weights_their_labels_alike(make_method):
    method, seen = make_method("mixup"), []
    method.data.images[:] = 255 * (method.data.groups == 1).view(-1, 1, 1, 1)
    method.blends = lambda step: torch.full((3,), 0.3)
    method.classifier.register_forward_hook(
        lambda _, inputs, logits: seen.extend([*inputs, logits])
    )
    loss = method.loss(0)[0]
    assert seen[0].unique().tolist() == pytest.approx([0, 0.3, 0.7])
    labels = method.domain_batches(0)[1]
    expected = sum(
        0.3 * F.cross_entropy(logits, labels[i]) + 0.7 * F.cross_entropy(logits, labels[j])
        for logits, (i, j) in zip(seen[1].chunk(3), method.pairs(0), strict=True)
    )
    torch.testing.assert_close(loss, expected / 3)


def test_mldg_takes_the_second_gradient_after_a_step_of_a_fresh_adam(make_method):
    method = with_sgd(make_method("mldg", optimiser={"lr": 0.01}), 0.01)
    start, (images, labels) = copy.deepcopy(method.classifier), method.domain_batches(0)
    expected = 0
    for i, j in method.pairs(0):
        inner = copy.deepcopy(start)
        risk(inner, images[i], labels[i]).backward()
        torch.optim.Adam(inner.parameters(), 0.01, eps=1e-20).step()
        expected += slope(risk(start, images[i], labels[i]), start) / 3
        expected += slope(risk(inner, images[j], labels[j]), inner) / 3
    method.step(0)
    found = (flat(start.parameters()) - flat(method.classifier.parameters())) / 0.01
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-3)
    plain = slope(risk(start, images.flatten(0, 1), labels.flatten()), start)
    assert F.cosine_similarity(found, plain, 0) < 0.95


def test_fish_keeps_half_of_a_walk_through_the_domains(make_method):
    method = with_sgd(make_method("fish", optimiser={"lr": 0.5}), 0.5)
    start, batches = (
        copy.deepcopy(method.classifier),
        list(zip(*method.domain_batches(0), strict=True)),
    )

    def walk(order):
        way = 0
        for batch in order:
            here = moved(start, way)
            way = way - 0.5 * slope(risk(here, *batch), here)
        return way

    method.step(0)
    found = flat(method.classifier.parameters()) - flat(start.parameters())
    torch.testing.assert_close(found, 0.5 * walk(batches))
    assert not torch.allclose(found, 0.5 * walk(batches[::-1]), atol=1e-4)


def test_dann_takes_turns_and_the_encoder_works_against_the_discriminator(make_method):
    method = make_method("dann", weight=2)
    encoder = method.classifier.network[:-1]
    for step, learner in enumerate([method.discriminator, method.classifier]):
        before = {
            n: flat(n.parameters()).clone() for n in (method.discriminator, method.classifier)
        }
        method.step(step)
        assert [n for n, old in before.items() if not flat(n.parameters()).equal(old)] == [learner]

    rows, images, labels = method.batch(3)
    confusion = F.cross_entropy(method.discriminator(encoder(images)), method.data.groups[rows])
    added = slope(method.loss(3)[0] - risk(method.classifier, images, labels), encoder)
    assert added.norm() > 1e-4
    torch.testing.assert_close(added, -2 * slope(confusion, encoder))


def test_trm_is_erm_at_first_and_then_weights_the_domain_pairs_apart(make_method):
    method = make_method("trm", plain=0.25)
    for step in range(8):
        _, images, labels = method.batch(step)
        added = method.loss(step)[0] - risk(method.classifier, images, labels)
        assert (slope(added, method.classifier).norm() > 1e-3) == (step >= 4)
        method.step(step)
    assert method.alpha.diagonal().tolist() == [0, 0, 0]
    assert method.alpha.sum(1).tolist() == pytest.approx([1, 1, 1])
    assert len(method.alpha.unique()) == 7


def test_trms_series_is_that_of_the_true_hessian():
    rng = torch.Generator().manual_seed(0)
    heads, features, vectors = (
        torch.randn(1, *s, generator=rng) / 3 for s in ((4, 3), (9, 4), (4, 3))
    )
    labels = torch.arange(9) % 3

    def loss(head):
        return F.cross_entropy(features[0] @ head.view(4, 3), labels)

    rest = torch.eye(12) - torch.autograd.functional.hessian(loss, heads.flatten())
    expected = sum(rest.matrix_power(k) for k in range(11)) @ vectors.flatten()
    assert expected.abs().max() < trm.SERIES_LIMIT
    torch.testing.assert_close(trm.inverse_curvature(heads, features, vectors).flatten(), expected)
    found = trm.slopes(heads, features, F.one_hot(labels).float())
    torch.testing.assert_close(found, torch.func.grad(loss)(heads))
    assert trm.inverse_curvature(heads, 50 * features, vectors).abs().max() <= trm.SERIES_LIMIT


def test_group_reweighting_draws_each_class_of_each_domain_equally_often(make_method):
    method = make_method("group-reweighting")
    groups = method.data.groups * 10 + method.data.labels
    drawn = torch.cat([groups[method.batch(step)[0]] for step in range(100)])
    sizes, counts = (each.unique(return_counts=True)[1] for each in (groups, drawn))
    assert sizes.max() > 10 * sizes.min()
    assert len(counts) == len(sizes)
    assert counts.max() < 1.5 * counts.min()
    _, images, labels = method.batch(0)
    torch.testing.assert_close(method.loss(0)[0], risk(method.classifier, images, labels))


@pytest.mark.parametrize("within_class", [0, 1])
def test_lisa_pairs_images_that_differ_in_only_class_or_only_domain(make_method, within_class):
    method = make_method("lisa", within_class=within_class)
    first, second = method.rows(0).chunk(2)
    same, different = method.data.groups, method.data.labels
    if within_class:
        same, different = different, same
    assert same[first].equal(same[second])
    assert (different[first] != different[second]).all()


def test_lisa_blends_images_and_labels_by_the_same_share(make_method):
    method = make_method("lisa", within_class=0)
    _, images, labels = method.batch(0)
    share, (first, second), (own, other) = method.shares(0), images.chunk(2), labels.chunk(2)
    blends = share.view(-1, 1, 1, 1) * first + (1 - share.view(-1, 1, 1, 1)) * second
    targets = share[:, None] * F.one_hot(own, 10) + (1 - share[:, None]) * F.one_hot(other, 10)
    torch.testing.assert_close(method.loss(0)[0], risk(method.classifier, blends, targets))


def test_lisa_blends_within_a_group_that_has_no_partner():
    found = lisa._partners(torch.tensor([0, 0, 1])).int().tolist()
    assert found == [[0, 1, 0], [1, 0, 0], [0, 0, 1]]


def test_coral_penalises_differences_in_mean_and_covariance(make_method):
    narrow, wide = torch.tensor([[-1.0], [1]]), torch.tensor([[1.0], [5]])
    # The means are 0 and 3, the variances 2 and 8, and two of the three pairs differ.
    assert coral.mismatch((narrow, wide, narrow)).item() == pytest.approx((9 + 36) * 2 / 3)

    on, off = (make_method("coral", weight=weight) for weight in (1e4, 0))
    features = on.classifier.network[:-1](on.batch(0)[1])
    expected = slope(1e4 * coral.mismatch(features.chunk(3)), on.classifier.network[:-1])
    added = [slope(each.loss(0)[0], each.classifier.network[:-1]) for each in (on, off)]
    assert expected.norm() > 1e-2
    torch.testing.assert_close(added[0] - added[1], expected, atol=1e-5, rtol=1e-3)


def test_sgd_steps_along_the_gradient_with_momentum_and_weight_decay(make_method):
    method = make_method("erm", optimiser={"name": "sgd", "lr": 0.1, "weight_decay": 0.01})
    velocity = 0
    for step in range(2):
        before = flat(method.classifier.parameters()).detach()
        velocity = 0.9 * velocity + slope(method.loss(step)[0], method.classifier) + 0.01 * before
        method.step(step)
        torch.testing.assert_close(flat(method.classifier.parameters()), before - 0.1 * velocity)
    with pytest.raises(ValueError, match="trains by AdamW and Muon"):
        make_method("sign", optimiser={"name": "sgd"})
