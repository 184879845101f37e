from dataclasses import replace

import pytest
import torch

from figureground.methods.drawings.sign import orthogonalise
from figureground.model.networks import apply, to_unit
from figureground.model.networks.sign_readers import view
from figureground.synthesis.renderer import observe


def test_orthogonalising_evens_out_singular_values_and_keeps_directions():
    matrix = torch.diag(torch.tensor([9.0, 3, -1, 0.5]))
    found = orthogonalise(torch.cat([matrix, torch.zeros(4, 3)], 1))
    assert found[:, :4] == pytest.approx(matrix.sign(), abs=0.35)


def test_a_view_shows_its_box():
    images = torch.zeros(1, 1, 40, 40)
    images[..., 5:15, 20:40] = 1
    box = torch.tensor([[0.5, -0.5, 0.5, 0.25]])
    box[:, 2:] = box[:, 2:].log()
    assert view(images, box, 1, 8).min() > 0.85
    assert view(images, box, 0.5, 8)[0, 0, :, 3].round().tolist() == [0, 0, 1, 1, 1, 1, 0, 0]


def test_it_learns_to_find_and_read_signs(make_method, signs):
    method = make_method("sign", updates=90, batch_size=24)
    for step in range(method.steps):
        method.step(step)
    images, labels = method.training_sample()
    assert (apply(method.classifier, images).argmax(1) == labels).float().mean() > 0.7
    plain = observe(to_unit(torch.tensor(signs.images)), torch.tensor(0.4).expand(4, 3, 96, 96))
    padded = torch.nn.functional.pad(plain, (30, 10, 10, 30), value=0.4)
    assert method.classifier.eval()(padded).argmax(1).tolist() == [0, 1, 2, 3]


def test_drawings_that_are_misread_get_more_images(make_method):
    method = make_method("sign", focus=1)
    method.difficulty[:] = torch.tensor([0, 0, 1, 0])
    method.step(0)
    assert method.difficulty.nonzero().tolist() == [[2]]


def test_the_readers_features_learn_to_redraw_each_decoy(make_method):
    method = make_method("sign", updates=60, decoys=8, decoy_drawings=4, reconstruction=10)
    for step in range(method.steps):
        method.step(step)
    redrawing, rows = method.reconstruction, torch.arange(len(method.labels))[-4:]
    with torch.no_grad():
        clean = torch.nn.functional.interpolate(redrawing.targets[rows] / 2 + 0.5, 40)
        features = method.network.reader.eval()[:-2](clean)
        assert redrawing(features, rows) < 0.6 * redrawing(features, rows.roll(1))


def test_it_trains_in_mixed_precision(make_method, monkeypatch):
    monkeypatch.setattr("figureground.model.precision._has_bfloat16", lambda _: True)
    method, types = make_method("sign"), []
    method.network.reader[1].register_forward_hook(lambda *seen: types.append(seen[2].dtype))
    assert method.step(0)["loss"].isfinite()
    assert types == [torch.bfloat16]


def test_a_users_backgrounds_show_behind_the_signs(make_method):
    method = make_method("sign")
    green = torch.tensor([0, 255, 0], dtype=torch.uint8).view(1, 3, 1, 1).expand(1, 3, 128, 128)
    method.data = replace(method.data, backgrounds=green)
    red, green, _ = method.training_sample()[0][..., 0, 0].float().T
    assert (green > red)[1::2].float().mean() > 0.9 > (green > red)[::2].float().mean()
