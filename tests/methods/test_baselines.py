"""What sets each baseline of the bias studies apart, seen on its own training step."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

from figureground.data.store import Store
from figureground.errors import FiguregroundError
from figureground.methods.debiasing import rebias
from figureground.model import networks
from figureground.studies.planner import Plan
from figureground.synthesis.contexts.planting import plant
from figureground.training.loading import load_data


def gradient(method, step=0, network=None):
    weights = list((network or method.classifier).parameters())
    return torch.cat([g.flatten() for g in torch.autograd.grad(method.loss(step)[0], weights)])


def run(method):
    for step in range(method.steps):
        method.step(step)
    return method


class Fixed(nn.Module):
    def __init__(self, values):
        super().__init__()
        self.values = values

    def forward(self, images):
        return self.values


def test_erm_is_given_no_context_labels(biased, tmp_path, monkeypatch):
    """From the plan's own jobs to what the method receives, beside one that declares them."""
    monkeypatch.chdir(tmp_path)
    plan = Plan({"studies": "colored-mnist", "settings": 95, "experiments": "erm,end"})
    erm, end = (
        load_data(biased, {}, job.inputs["train"].settings, torch.device("cpu"))
        for job in plan.evaluations
    )
    given = [name for name, value in vars(erm).items() if isinstance(value, torch.Tensor)]
    assert given == ["images", "labels"]
    assert end.groups.tolist() == biased.contexts.tolist()


def test_erm_minimises_plain_cross_entropy(make_method):
    method = make_method("erm")
    _, images, labels = method.batch(0)
    logs = method.classifier(images).log_softmax(1)[range(128), labels]
    torch.testing.assert_close(method.loss(0)[0], -logs.mean())


def test_sd_adds_the_logits_to_their_own_gradient(make_method):
    logits = torch.randn(128, 10, generator=torch.Generator().manual_seed(0), requires_grad=True)
    slopes = []
    for name in ("sd", "erm"):
        method = make_method(name)
        method.classifier = Fixed(logits)
        slopes += torch.autograd.grad(method.loss(0)[0], logits)
    torch.testing.assert_close(slopes[0] - slopes[1], 2 * 0.1 * logits.detach() / (128 * 10))


def test_rsc_hides_the_strongest_third_from_a_third_of_the_batch(make_method):
    method, seen = make_method("rsc"), []
    head = method.classifier.network[-1]
    method.classifier.network[-2] = nn.Softplus()  # no zeros of its own
    head.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    method.loss(0)
    hidden = seen[-1] == 0
    assert sorted(hidden.sum(1).tolist()) == [0] * 85 + [33] * 43
    for row, label in zip(hidden, method.batch(0)[2], strict=True):
        assert not row.any() or head.weight[label][row].min() > head.weight[label][~row].max()
    method.classifier.predict(method.data.images[:9].numpy())
    assert (seen[-1] > 0).all()


@pytest.mark.parametrize(
    ("features", "added"), [(torch.ones(128, 128), 0.3), (torch.eye(128), 0.1)]
)
def test_end_charges_alike_features_alpha_and_orthogonal_ones_half_beta(
    make_method, features, added
):
    method = make_method("end", alpha=0.3, beta=0.2)
    method.classifier.network = nn.Sequential(Fixed(features), head := nn.Linear(128, 10))
    plain = F.cross_entropy(head(features), method.batch(0)[2])
    assert (method.loss(0)[0] - plain).item() == pytest.approx(added, abs=1e-5)


def test_rebias_reacts_to_which_image_a_bias_feature_is_from(make_method):
    method = make_method("rebias", weight=100)
    before = gradient(method)
    method.biased[0].register_forward_hook(lambda _, inputs, features: features.roll(1, 0))
    assert (gradient(method) - before).norm() > 0.1 * before.norm()
    assert not torch.allclose(gradient(make_method("rebias", weight=0)), before)


def test_rebias_networks_pull_hsic_in_opposite_ways(make_method):
    method = make_method("rebias", weight=1e4)
    weights = list(method.biased.parameters())[:-2]
    images = method.batch(0)[1]
    kernels = [
        rebias.kernel(n[:-1](images), None) for n in (method.classifier.network, method.biased)
    ]
    of_hsic, of_loss = (
        torch.cat([g.flatten() for g in torch.autograd.grad(value, weights)])
        for value in (rebias.hsic(*kernels), method.loss(0)[0])
    )
    assert F.cosine_similarity(of_hsic, of_loss, 0) < -0.99


def test_hsic_is_near_zero_only_for_independent_features():
    one, other = torch.randn(2, 400, 3, generator=torch.Generator().manual_seed(0))
    same, apart = (rebias.hsic(rebias.kernel(one, 1), rebias.kernel(x, 1)) for x in (one, other))
    assert abs(apart) < 0.02 * same


def test_feat_aug_depends_on_the_swap_only_after_the_warm_up(make_method, monkeypatch):
    def losses():
        return [make_method("feat-aug", swap_from=0.5).loss(step)[0].item() for step in (7, 8)]

    usual = losses()
    monkeypatch.setattr(
        "figureground.methods.debiasing.feat_aug.permutation", lambda _, n: torch.arange(n)
    )
    unswapped = losses()
    assert unswapped[0] == usual[0]
    assert unswapped[1] != usual[1]


def test_a_feat_aug_model_is_saved_whole(make_method, tmp_path, biased):
    model = run(make_method("feat-aug")).classifier
    model.save(tmp_path)
    loaded = type(model).load(tmp_path)
    assert np.array_equal(loaded.predict(biased.images), model.predict(biased.images))


def test_jtt_shows_the_first_trainings_errors_that_much_more_often(make_method, biased):
    first = run(make_method("first-training", epochs=4)).scores().numpy()
    unusual = biased.contexts != biased.labels
    assert first[unusual].mean() > 2 * first[~unusual].mean()

    method, errors = make_method("jtt", repeats=20), first == 1
    shown = torch.cat([method.rows(step) for step in range(300)]).bincount(minlength=1000).float()
    assert shown[errors].mean() / shown[~errors].mean() == pytest.approx(20, rel=0.1)


def test_jtt_warns_when_it_has_nothing_to_repeat(make_method, digits, caplog):
    with caplog.at_level("WARNING"):
        aligned = plant(digits.take(np.arange(0, 5000, 50)), "colour", 4, 100, 0)
        make_method("jtt", biased=aligned, true_contexts=True)
    assert "Lower score.epochs" in caplog.text


def test_the_labels_of_xrms_twins_drift_to_the_context(make_method, biased):
    twins = run(make_method("xrm-twins", epochs=12))
    unusual = biased.contexts != biased.labels
    assert (twins.targets.numpy() == biased.contexts)[unusual].mean() > 0.25
    errors = twins.scores().numpy()
    assert errors[unusual].mean() > 0.7 and errors[~unusual].mean() < 0.15


def test_xrm_draws_the_twins_errors_of_each_class_as_often_as_the_rest(make_method, biased):
    method = make_method("xrm", true_contexts=True)
    rows = torch.cat([method.rows(step) for step in range(100)]).numpy()
    groups = 2 * biased.labels[rows] + (biased.contexts != biased.labels)[rows]
    assert np.bincount(groups) / len(rows) == pytest.approx(np.full(20, 0.05), abs=0.01)


def two_pixels(count, agreement, seed):
    """A noisy pixel that shows the class, and a clear one that shows the context."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 2, count)
    contexts = np.where(rng.random(count) < agreement, labels, 1 - labels)
    pixels = np.stack([100 + 55 * labels + rng.normal(0, 20, count), 255 * contexts], 1)
    return Store(pixels.astype("u1")[:, None, None], labels, ("a", "b"), contexts)


def test_dfr_takes_the_weight_off_the_spurious_feature(make_method):
    ratios = {}
    for name in ("erm", "dfr"):
        data = {"biased": two_pixels(1000, 0.95, 0), "balanced": two_pixels(400, 0.5, 1)}
        method = make_method(name, epochs=20, optimiser={"lr": 0.05}, **data)
        method.classifier.network = nn.Sequential(nn.Flatten(), head := nn.Linear(2, 2))
        method.add_optimiser(head, method.settings.optimiser)
        run(method)
        core, spurious = (head.weight[1] - head.weight[0]).tolist()
        ratios[name] = abs(spurious) / core
    assert 0 <= ratios["dfr"] < ratios["erm"] / 4


def test_logit_correction_leaves_the_context_unread(make_method):
    store = two_pixels(1000, 0.9, 0)
    store.images[..., 0] = 255 - store.images[..., 1]  # nothing but the context is left
    contexts, table = torch.tensor(store.contexts), torch.tensor([[0.9, 0.1], [0.1, 0.9]])
    for name, options, expected in (("erm", {}, 0.9), ("logit-correction", {"mixup": False}, 0.5)):
        method = make_method(
            name, biased=store, epochs=12, optimiser={"lr": 0.01, "cosine": True}, **options
        )
        method.shares = lambda rows, odds: (contexts[rows], table[contexts[rows]])
        usual = run(method).classifier.predict(store.images)[np.arange(1000), store.contexts]
        assert usual.mean() == pytest.approx(expected, abs=0.05)


def test_logit_correction_tabulates_the_biased_models_belief_in_each_cell(make_method):
    store = two_pixels(1000, 0.9, 0)
    odds = torch.tensor([[0.8, 0.2], [0.3, 0.7]])[store.contexts]
    contexts, shares = make_method("logit-correction", biased=store).shares(
        torch.arange(1000), odds
    )
    assert contexts.tolist() == store.contexts.tolist()
    torch.testing.assert_close(shares, odds)


def test_group_mixup_pairs_an_image_with_an_unusual_one_of_its_class(make_method):
    labels, contexts = torch.tensor([0, 0, 0, 1, 1]), torch.tensor([0, 1, 0, 1, 1])
    partners, shares = make_method("logit-correction")._partners(15, labels, contexts)
    assert partners[:3].tolist() == [1, 1, 1]
    assert labels[partners].tolist() == labels.tolist()
    assert shares.min() >= 0.5


def test_irmcon_is_erm_until_its_weights_start(make_method):
    method = make_method("irmcon-ipw", weighted_from=0.5)
    weights = list(method.classifier.parameters())
    for step, is_plain in ((7, True), (8, False)):
        _, images, labels = method.batch(step)
        plain = torch.autograd.grad(F.cross_entropy(method.classifier(images), labels), weights)
        assert (
            torch.allclose(gradient(method, step), torch.cat([g.flatten() for g in plain]))
            == is_plain
        )


def test_a_network_without_a_last_layer_is_refused():
    with pytest.raises(FiguregroundError, match=r"network: .*small-cnn"):
        networks.features_and_head(nn.Sequential(nn.Linear(2, 2), nn.ReLU()))
