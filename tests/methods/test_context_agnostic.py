import pytest
import torch
import torch.nn.functional as F
from torch import nn

from figureground.methods.drawings._refinement import refine, refine_within


def blank(method):
    """With nothing to draw, three times an image is its context."""
    method.templates.zero_()
    return method


def fingerprints(images):
    return [round(total, 2) for total in images.sum((1, 2, 3)).tolist()]


def test_refinement_turns_from_the_sign_to_the_scaled_gradient():
    network = nn.Sequential(nn.Flatten(), nn.Linear(3, 2, bias=False))
    network[1].weight.data = torch.tensor([[0.0, 0, 0], [4, -1, 2]])
    images = torch.tensor([0.5, 0.5, 0.95]).view(1, 1, 1, 3)
    found = refine(network, images, torch.tensor([0]), steps=2, size=0.1)
    # sign (1, -1, 1), then half that and half (1, -0.25, 0.5); the last pixel stops at 1
    assert found.flatten().tolist() == pytest.approx([0.7, 0.3375, 1])


def test_a_bound_holds_after_every_step():
    """The loss is highest at 0.65. Projected only at the end, the pixel would turn back there."""

    def network(images):
        return F.pad(-(images.flatten(1) - 0.65).square(), (1, 0))

    start, bound = torch.full((1, 1, 1, 1), 0.5), torch.tensor(0.05)
    bounded, free = refine_within(network, start, torch.tensor([0]), 4, 0.1, bound)
    assert (bounded.item(), free.item()) == pytest.approx((0.55, 0.9))


def test_refinement_raises_the_loss_and_computes_no_weight_gradient(make_method):
    method = make_method("context-agnostic")
    network, labels = method.classifier.eval(), method.data.labels
    computed = []
    for weight in network.parameters():
        weight.register_hook(computed.append)
    refined = refine(network, method.templates, labels, 8, 1.6 / 255)
    assert not computed
    assert not refined.requires_grad
    assert (refined - method.templates).abs().max() <= 8 * 1.6 / 255 + 1e-6
    before, after = (F.cross_entropy(network(x), labels) for x in (method.templates, refined))
    assert after > before


def test_fresh_contexts_never_come_back(make_method):
    first, second = blank(make_method("context-agnostic", contexts="fresh", pgd_steps=0)).draw(0)
    assert (3 * first).max() == pytest.approx(0.5, abs=0.01)
    assert torch.cdist(first.flatten(1), second.flatten(1)).min() > 1


def test_kept_contexts_return_behind_other_classes_in_later_updates(make_method):
    method = blank(make_method("context-agnostic", contexts="kept", refresh=0, pgd_steps=0))
    early, late = fingerprints(method.draw(0)[0]), fingerprints(method.draw(1)[1])
    assert early != late
    assert sorted(early) == sorted(late)


def test_refinement_only_keeps_its_noise_unrefined(make_method):
    method = make_method("context-agnostic", contexts="kept", refresh=0)
    before = fingerprints(method.slots)
    method.step(0)
    assert sorted(fingerprints(method.slots)) == sorted(before)


def test_bias_correction_puts_each_image_behind_the_next_round(make_method):
    first, second = blank(make_method("context-agnostic", refresh=0, pgd_steps=0)).draw(0)
    assert sorted(fingerprints(3 * second)) == sorted(fingerprints(first))


def test_full_stores_the_refined_image_and_refreshes_a_share(make_method):
    method = make_method("context-agnostic", rounds=1, pgd_steps=1)
    kept = [(method.draw(step)[0] == method.slots).flatten(1).all(1) for step in range(100)]
    assert torch.cat(kept).float().mean() == pytest.approx(0.79, abs=0.04)


def test_the_ramp_is_the_published_one(make_method):
    method = make_method("context-agnostic", updates=6000)
    assert [method.strength(20 * epoch) for epoch in (0, 2, 27, 52, 299)] == pytest.approx(
        [0, 0, 0.5, 1, 1]
    )


@pytest.mark.parametrize(("frozen", "passes"), [(True, 0), (False, 2)])
def test_batch_norm_sees_one_pass_a_round_unless_frozen(make_method, frozen, passes):
    method = make_method("context-agnostic", network="digit-net", frozen_norm=frozen)
    metrics = method.step(0)
    assert method.classifier.network[2].num_batches_tracked == passes
    assert metrics["loss"].item() == pytest.approx(2 * 2.3, abs=1)  # summed over two rounds


def test_a_sign_is_refined_within_its_bound_but_stored_without_one(make_method, signs, monkeypatch):
    monkeypatch.setattr(
        "figureground.methods.drawings.context_agnostic.equalise", lambda images: images
    )
    options = {"network": "small-sign-net", "drawn_at": 32, "rounds": 1, "refresh": 0, "noise": 1}
    plain, refined = (
        make_method("context-agnostic", templates=signs, pgd_steps=steps, **options)
        for steps in (0, 8)
    )
    inside, outside = (plain.templates[:, 3:].expand(-1, 3, -1, -1) == k for k in (1, 0))
    before = plain.draw(0)[0]
    moved = 255 * (refined.draw(0)[0] - before).abs()
    assert before[inside] == pytest.approx(plain.templates[:, :3][inside], abs=1e-3)
    assert moved[inside].max() == pytest.approx(4, abs=0.05)
    assert moved[outside].max() > 6
    assert 255 * (refined.slots - before).abs()[inside].max() > 6


def test_a_sign_is_blurred_with_noise_but_its_mask_is_not(make_method, signs):
    still = {"rotation": 0, "shift": 0, "scale": [1, 1], "shear": 0, "perspective": 0}
    method = make_method(
        "context-agnostic",
        templates=signs,
        network="small-sign-net",
        drawn_at=32,
        noise=0,
        augmentation=still | {"blur": 9, "widest_odds": 1},
        jitter={"factor": 0, "hue": 0, "exposure": [1, 1]},
    )
    method.templates[:] = F.pad(torch.ones(16, 16), (8,) * 4)
    colours, masks = method._objects(10, 1, method.streams("test")).split(3, 1)
    assert (masks == method.templates[:1, 3:]).all()
    assert colours[..., 16, 16].min() > 0.99
    assert 0.5 < colours[..., 8, 16].mean() < 0.8
