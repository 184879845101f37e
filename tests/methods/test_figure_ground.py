"""On made-up features: one direction shows the object, and a stronger one the context."""

import numpy as np
import pytest
import torch

from figureground.methods._base import TrainingData, build
from figureground.methods.debiasing.figure_ground import Settings, responses
from figureground.model import networks
from figureground.studies.recipes import head_settings
from figureground.support.seeding import Streams
from figureground.training import choices

ORDINARY = Settings.fallbacks["ordinary training"]


def data(aligned, seed):
    rng = torch.Generator().manual_seed(seed)
    labels = torch.arange(2000) % 2
    contexts = torch.where(torch.rand(2000, generator=rng) < aligned, labels, 1 - labels)
    features, grounds = 0.1 * torch.randn(2000, 2, 8, generator=rng), torch.zeros(2000, 4)
    features[:, :, 0] += 0.2 * (labels[:, None] - 0.5)
    features[:, 0, 1] += contexts - 0.5  # only the class token has taken the context in
    grounds[:, 0] = contexts
    odds = torch.eye(2)[contexts] * (2 * aligned - 1) + 1 - aligned
    images = features.flatten(1)[..., None, None].half()
    return TrainingData(images, labels, ("a", "b"), odds=odds, grounds=grounds, crops=grounds)


def trained(name, **changes):
    options = head_settings(name) | {"fewest_steps": 150} | changes
    method = build(name, options, data(0.97, 0), Streams(0, torch.device("cpu")))
    for step in range(method.steps):
        method.step(step)
    return method.classifier


def in_rare_contexts(model):
    rare = data(0, 1)
    return float((networks.apply(model, rare.images).argmax(1) == rare.labels).float().mean())


@pytest.mark.parametrize("part", ["figure", "invariance", "adjust"])
def test_each_part_alone_gains_in_rare_contexts(part):
    alone = ORDINARY | {part: {"figure": 1, "invariance": 3, "adjust": True}[part]}
    assert (
        in_rare_contexts(trained("figure-ground", **alone))
        > in_rare_contexts(trained("erm")) + 0.15
    )


def test_the_whole_method_is_as_good_in_rare_contexts_as_the_object_allows():
    assert (
        in_rare_contexts(trained("figure-ground")) > 0.82 > 0.4 > in_rare_contexts(trained("erm"))
    )


def test_its_mildest_form_is_exactly_ordinary_training():
    ours, ordinary = trained("figure-ground", **ORDINARY).state_dict(), trained("erm").state_dict()
    assert all(torch.equal(ours[key], value) for key, value in ordinary.items())


def test_responses_follow_the_context_and_not_the_class():
    given = data(0.8, 0)
    (slopes,) = responses(given.images.flatten(1).float(), given.grounds, given.labels, 1).abs()
    assert slopes[1] == pytest.approx(0.5, abs=0.02)  # the deviation of the context
    assert slopes[0] < 0.02


@pytest.mark.parametrize(
    ("probe", "losses", "form"),
    [
        ({"verdict": "yes"}, (15, 0), choices.WHOLE),
        ({"verdict": "yes"}, (100, 15), "without masks or adjustment"),
        ({"verdict": "yes"}, (100, 100), "ordinary training"),
        ({"verdict": "inconclusive"}, (15, 15), "ordinary training"),
        ({"verdict": "inconclusive", "filled": True}, (0, 0), "without masks or adjustment"),
        ({"verdict": "no"}, (0, 0), "ordinary training"),
    ],
)
def test_a_form_is_kept_while_its_loss_is_tolerable(probe, losses, form):
    def trial(changes):
        return np.arange(1000) >= (*losses, 0)[[{}, *Settings.fallbacks.values()].index(changes)]

    counts = choices.image_weights(np.arange(1000) % 2, np.zeros(1000, bool))
    found = choices.choose_form(
        Settings.fallbacks, probe["verdict"], "filled" in probe, counts, trial
    )
    assert (found["form"], found["ordinary"]) == (form, form == "ordinary training")


def test_rare_images_count_for_more_as_they_grow_many():
    labels = np.arange(10_000) % 2
    shares = [choices.image_weights(labels, np.arange(10_000) < n)[:n].sum() for n in (0, 50, 4950)]
    assert shares == pytest.approx([0, 0.25, 0.495])
