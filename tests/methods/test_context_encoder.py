import pytest
import torch
import torch.nn.functional as F

from figureground.methods.debiasing.context_encoder import Pairs

CPU = torch.device("cpu")


def test_similarities_put_the_other_view_first_and_skip_self():
    views = torch.tensor([[1.0], [2], [3], [5]])
    by_hand = torch.tensor([[[3.0, 2, 5], [10, 2, 6], [3, 6, 15], [10, 5, 15]]])
    torch.testing.assert_close(Pairs.of([2], CPU).similarities(views, 0.5), 2 * by_hand)


def test_each_penalty_is_the_gradient_in_a_dummy_multiplier_whatever_the_padding():
    sizes = [3, 1, 5]
    views = torch.randn(18, 4, generator=torch.Generator().manual_seed(0)).requires_grad_()
    pairs = Pairs.of(sizes, CPU)
    losses, slopes = pairs.contrast(pairs.similarities(views, 2))
    for number, own in enumerate(views.view(2, -1, 4).split(sizes, 1)):
        (similarity,) = Pairs.of([sizes[number]], CPU).similarities(own.flatten(0, 1), 2)
        dummy = torch.ones(similarity.shape[1], requires_grad=True)
        loss = F.cross_entropy(similarity * dummy, torch.zeros(len(similarity), dtype=torch.long))
        (slope,) = torch.autograd.grad(loss, dummy, create_graph=True)
        found, expected = (
            (losses[number], slopes[number]),
            (loss, F.pad(slope, (0, 9 - len(slope)))),
        )
        torch.testing.assert_close(found, expected)
        through = [
            torch.autograd.grad(first + second.abs().sum(), views, retain_graph=True)
            for first, second in (found, expected)
        ]
        torch.testing.assert_close(*through)


@pytest.mark.parametrize("penalty", ["columns", "scalar"])
def test_the_penalty_reaches_the_weights_in_proportion_to_lambda(make_method, penalty):
    def gradient(strength):
        method = make_method("context-encoder", lambda_irm=strength, penalty=penalty)
        return torch.autograd.grad(method.loss(0)[0], method.encoder[-1].weight)[0]

    none, one, three = map(gradient, (0, 1, 3))
    assert (one - none).norm() > 0.01 * none.norm()
    torch.testing.assert_close(three - none, 3 * (one - none), atol=1e-6, rtol=1e-3)


def test_an_environment_is_one_class_with_rare_contexts_oversampled(make_method):
    method = make_method("context-encoder", rare=6, common=3, true_contexts=True)
    environments = method.environments(0)
    for label, rows in enumerate(environments):
        assert method.data.labels[rows].tolist() == [label] * 9
        assert method.data.scores[rows[:6]].tolist() == [1] * 6
    assert not torch.equal(torch.cat(environments), torch.cat(method.environments(1)))


def test_neighbours_in_the_embedding_share_colour_rather_than_class(make_method, biased):
    embeddings = make_method("irmcon-ipw").data.embeddings  # of 80 steps, from inferred scores
    rare = biased.contexts != biased.labels
    nearest = torch.cdist(embeddings[rare], embeddings[~rare]).argmin(1).numpy()
    assert (biased.contexts[~rare][nearest] == biased.contexts[rare]).mean() > 0.5
    assert (biased.labels[~rare][nearest] == biased.labels[rare]).mean() < 0.2


@pytest.mark.parametrize(("frozen", "passes"), [(False, [9] * 20), (True, [180])])
def test_batch_norm_sees_one_view_of_one_class_at_a_time(make_method, frozen, passes):
    method = make_method(
        "context-encoder", network="tiny-cnn", rare=6, frozen_norm=frozen, true_contexts=True
    )
    seen = []
    method.encoder[1].register_forward_pre_hook(lambda _, inputs: seen.append(len(inputs[0])))
    method.loss(0)
    assert seen == passes
