import math

import numpy as np
import pytest
import torch

from figureground.methods._base import cross_entropy
from figureground.methods._settings import Adam
from figureground.methods.debiasing._weighting import gce, relative_difficulty
from figureground.synthesis.contexts.planting import plant


def run(method):
    for step in range(method.steps):
        method.step(step)
    return method


def assert_same_gradient(found, expected, network):
    weights = list(network.parameters())
    torch.testing.assert_close(*(torch.autograd.grad(each, weights) for each in (found, expected)))


@pytest.fixture
def conflicting(biased):
    return torch.tensor(biased.contexts != biased.labels)


@pytest.fixture
def skewed(digits):
    """So few conflicting images that a network takes the shortcut before it memorises them."""
    return plant(digits, "colour", 4, 98, seed=0)


def test_gce_gradient_is_q_times_that_of_the_published_loss():
    logits = torch.tensor([[2.0, -1, 0.5], [0.1, 0.3, -2]], requires_grad=True)
    labels, q = torch.tensor([0, 2]), 0.7
    published = (1 - logits.softmax(1)[[0, 1], labels] ** q) / q
    (expected,) = torch.autograd.grad(q * published.sum(), logits)
    (found,) = torch.autograd.grad(gce(cross_entropy(logits, labels), q).sum(), logits)
    torch.testing.assert_close(found, expected)


def test_relative_difficulty_carries_no_gradient_and_survives_zeros():
    biased = torch.tensor([3.0, 0, 0], requires_grad=True)
    weights = relative_difficulty(biased, torch.tensor([1.0, 2, 0]))
    assert weights.tolist() == pytest.approx([0.75, 0, 0])
    assert not weights.requires_grad


def test_schedules(make_method):
    assert [Adam(decay_at=(0.6,)).rate(p) for p in (0.59, 0.6)] == pytest.approx([1e-3, 2e-4])
    assert Adam(cosine=True).rate(0.5) == pytest.approx(5e-4)
    rates = [o.param_groups[0]["lr"] for o in run(make_method("irmcon-ipw")).optimisers]
    assert rates == pytest.approx([2e-4, 4e-3])


def test_an_epoch_shows_every_image_once_in_a_new_order(make_method):
    method = make_method("erm")
    rows = torch.cat([method.batch(step)[0] for step in range(method.steps)]).view(2, -1)
    assert rows.sort().values.tolist() == [list(range(1000))] * 2
    assert not torch.equal(*rows)


def test_lff_weights_conflicting_images_most(make_method, skewed):
    conflicting = skewed.contexts != skewed.labels
    weights = run(make_method("lff", biased=skewed, epochs=14)).running.difficulty(
        torch.arange(5000)
    )
    assert weights[conflicting].mean() > 3 * weights[~conflicting].mean()


def test_lff_weights_the_classifiers_loss_and_gives_the_other_network_gce(make_method):
    method = make_method("lff", lambda_w=0.1, memory=1)
    method.running.losses[:] = torch.rand(2, 1000, generator=torch.Generator().manual_seed(0))
    step = method.steps_per_epoch
    rows, images, labels = method.batch(step)
    b, c = (cross_entropy(each(images), labels) for each in (method.biased, method.classifier))
    weighted = (method.running.difficulty(rows) + 0.1) * c
    published = 1 - (-0.7 * b).exp()
    assert_same_gradient(method.loss(step)[0], (weighted + published).mean(), method)


def test_sampling_scores_train_on_gce(make_method):
    method = make_method("sampling-scores")
    _, images, labels = method.batch(0)
    published = 1 - (-0.7 * cross_entropy(method.classifier(images), labels)).exp()
    assert_same_gradient(method.loss(0)[0], published.mean(), method)


def test_irmcon_weights_conflicting_images_most_from_the_contexts_that_it_learned(
    make_method, conflicting
):
    weights = run(make_method("irmcon-ipw", epochs=5)).mean_weights()
    assert weights[conflicting].mean() > 1.5 * weights[~conflicting].mean()


def test_lff_keeps_a_running_loss_that_starts_at_the_first(make_method):
    method = make_method("lff", batch_size=None, memory=0.7)
    seen = []
    for step in range(2):
        losses = cross_entropy(method.classifier(method.data.images / 255), method.data.labels)
        seen.append(losses.detach())
        method.step(step)
    torch.testing.assert_close(method.running.losses[1], 0.7 * seen[0] + 0.3 * seen[1])


def test_lff_scales_losses_by_their_class_maximum(make_method):
    method = make_method("lff", lambda_w=0.25, memory=1)
    method.running.losses[0] = 1 + method.data.labels
    method.running.losses[1] = 7
    assert method.loss(method.steps_per_epoch)[1]["weight"].item() == pytest.approx(0.75)


def test_sampling_scores_single_out_rare_colours(make_method, skewed):
    conflicting = skewed.contexts != skewed.labels
    scores = run(make_method("sampling-scores", biased=skewed)).scores()
    assert scores[conflicting].mean() > 0.6
    assert scores[~conflicting].mean() < 0.1


def test_irmcon_classifier_gradient_is_that_of_the_weighted_loss(make_method):
    method = make_method("irmcon-ipw", lambda_w=0.1)
    rows, images, labels = method.batch(0)
    b = cross_entropy(method.head(method.data.embeddings[rows]), labels)
    c = cross_entropy(method.classifier(images), labels)
    weights = torch.tensor([x / (x + y) + 0.1 for x, y in zip(b.tolist(), c.tolist(), strict=True)])
    parameters = list(method.classifier.parameters())
    expected = torch.autograd.grad((weights * c).mean(), parameters)
    torch.testing.assert_close(torch.autograd.grad(method.loss(0)[0], parameters), expected)


def test_irmcon_head_learns_the_context_alone(make_method, conflicting):
    method = run(make_method("irmcon-ipw", epochs=5, true_contexts=True))
    losses = cross_entropy(method.head(method.data.embeddings), method.data.labels)
    assert losses[conflicting].min() > math.log(10) > 0.5 > losses[~conflicting].max()


def test_logit_adjustment_reads_the_object_where_erm_reads_the_colour(make_method, digits):
    unbiased = plant(digits.take(np.arange(4, 5000, 10)), "colour", 4, None, seed=1)
    accuracies = {}
    for name in ("erm", "logit-adjustment"):
        model = run(make_method(name, epochs=30)).classifier
        accuracies[name] = (model.predict(unbiased.images).argmax(1) == unbiased.labels).mean()
    assert accuracies["logit-adjustment"] > accuracies["erm"] + 0.05


def test_one_image_left_over_joins_the_last_batch(make_method):
    method = make_method("erm", batch_size=333)
    assert [len(method.batch(step)[0]) for step in range(method.steps)] == [333, 333, 334] * 2
