import pytest
import torch
import torch.nn.functional as F

from figureground.methods.context_encoder import contrast, similarities


def test_similarities_put_the_other_view_first_and_skip_self():
    first, second = torch.tensor([[1.0], [2]]), torch.tensor([[3.0], [5]])
    by_hand = torch.tensor([[3.0, 2, 5], [10, 2, 6], [3, 6, 15], [10, 5, 15]])
    torch.testing.assert_close(similarities(first, second, 0.5), 2 * by_hand)


def test_the_penalty_is_the_gradient_in_a_dummy_multiplier():
    similarity = torch.randn(6, 5, generator=torch.Generator().manual_seed(0)).requires_grad_()
    dummy = torch.ones(5, requires_grad=True)
    info_nce = F.cross_entropy(similarity * dummy, torch.zeros(6, dtype=torch.long))
    (expected,) = torch.autograd.grad(info_nce, dummy, create_graph=True)
    loss, slopes = contrast(similarity)
    torch.testing.assert_close((loss, slopes), (info_nce, expected))
    through = [torch.autograd.grad(g.abs().mean(), similarity) for g in (slopes, expected)]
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
    method = make_method("context-encoder", rare=6, common=3)
    environments = method.environments(0)
    for label, rows in enumerate(environments):
        assert method.data.labels[rows].tolist() == [label] * 9
        assert method.data.scores[rows[:6]].tolist() == [1] * 6
    assert not torch.equal(torch.cat(environments), torch.cat(method.environments(1)))


def test_neighbours_in_the_embedding_share_colour_rather_than_class(make_method, biased):
    method = make_method("context-encoder", steps=80)
    for step in range(method.steps):
        method.step(step)
    rare = biased.contexts != biased.labels
    embeddings = method.embeddings()
    nearest = torch.cdist(embeddings[rare], embeddings[~rare]).argmin(1).numpy()
    assert (biased.contexts[~rare][nearest] == biased.contexts[rare]).mean() > 0.5
    assert (biased.labels[~rare][nearest] == biased.labels[rare]).mean() < 0.2
