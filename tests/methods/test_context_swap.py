import pytest
import torch

from figureground.data.subsets import slice_classes
from figureground.synthesis.contexts.planting import plant


def trained(method):
    for step in range(method.steps):
        method.step(step)
    return method.classifier


def test_swapping_colours_needs_no_counter_example(make_method, digits):
    train = plant(slice_classes(digits, (0, 0.2)), "colour", 4, 100, 0)
    test = plant(slice_classes(digits, (0.9, 1)), "colour", 4, None, 0)

    def accuracy(operators):
        method = make_method("context-swap", biased=train, epochs=15, operators=operators)
        return (trained(method).predict(test.images).argmax(1) == test.labels).mean()

    assert accuracy(["colour"]) > 0.7 > 0.25 > accuracy([])


def test_with_nothing_chosen_it_is_exactly_erm(make_method):
    ours = trained(make_method("context-swap", operators=[], adjust=False, flip=True))
    control = trained(make_method("erm", flip=True))
    assert all(map(torch.equal, ours.parameters(), control.parameters()))


def test_donors_come_from_the_misleading_context_and_the_own_keeps_its_share(make_method, biased):
    method = make_method("context-swap", greed=0.5, true_contexts=True)
    method.misleading[3] = torch.eye(10)[8]
    contexts, donors = method.donors(torch.full((20_000,), 3), step=0)
    shares = contexts.bincount() / len(contexts)
    assert shares[[8, 3, 0]].tolist() == pytest.approx([0.5, 0.1, 0.05], abs=0.015)
    assert (biased.contexts[donors] == contexts.numpy()).all()
    assert len(donors.unique()) > 950


def test_it_notices_which_context_misleads(make_method):
    method = make_method("context-swap", operators=["colour"])
    method.classifier.network[-1].bias.data[7] = 20  # always answers 7
    for step in range(5):
        method.loss(step)
    assert method.misleading.argmax(1).tolist() == [7] * 10


def test_the_real_part_of_a_batch_stresses_rare_contexts(make_method, biased):
    method = make_method("context-swap", boost=0.5, true_contexts=True)
    rows = torch.stack([method.rows(step) for step in range(40) if step % 8 < 7]).numpy()
    rare = (biased.contexts != biased.labels)[rows]
    assert rare[:, :96].mean() == pytest.approx(0.1, abs=0.02)
    assert rare[:, 96:].mean() == pytest.approx(0.55, abs=0.05)


def test_diverging_gives_a_loss_for_the_loop_to_notice(make_method):
    method = make_method("context-swap", optimiser={"lr": 1e30})
    assert [method.step(step)["loss"] for step in range(5)][-1].isnan()
