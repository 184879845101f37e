import numpy as np
import pytest
import torch
from torch import nn

from figureground.errors import FiguregroundError
from figureground.evaluation import cams
from figureground.evaluation.analyses import attack, saliency
from figureground.evaluation.analyses.subject import Subject
from figureground.model.classifier import Classifier


class Reads(Classifier):
    """Tells `warning` from `blue` by the blue of one pixel."""

    def __init__(self, row, column):
        super().__init__("mlp", (3, 32, 32), ["warning", "blue"])
        self.place = row, column

    def forward(self, images):
        blue = images[:, 2, *self.place] - 0.5
        return torch.stack([-blue, blue], 1)


def curve(model, signs, folder):
    points = attack.analyse_attack(Subject([model], signs, signs, folder))["curve"]
    return {(point["start"], point["budget"]): point["accuracy"] for point in points}


def test_only_a_model_that_reads_the_background_is_fooled(signs, tmp_path):
    assert set(curve(Reads(18, 16), signs, tmp_path).values()) == {100}
    fooled = curve(Reads(0, 0), signs, tmp_path)
    assert len(fooled) == 18
    assert fooled["random", 0] > fooled["random", 64] > fooled["random", 255] == 0


def test_the_attack_keeps_to_its_budget_and_off_the_sign():
    sign = torch.rand(1, 4, 8, 8)
    sign[:, 3] = torch.arange(8) < 4
    network = nn.Sequential(nn.Flatten(), nn.Linear(192, 2))
    network[1].bias.data = torch.tensor([9.0, 0])
    start, label = torch.full((1, 3, 8, 8), 0.5), torch.tensor([0])
    found = attack.attack(network, sign, start, label, 0.1)
    assert torch.equal(found[..., :4], sign[:, :3, :, :4])
    assert (found - start)[..., 4:].abs() == pytest.approx(torch.full((1, 3, 8, 4), 0.1), abs=1e-6)


def test_saliency_points_at_the_evidence():
    network = nn.Sequential(
        nn.Conv2d(3, 1, 1, bias=False),
        nn.LeakyReLU(0.2),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(1, 2, bias=False),
    )
    network[0].weight.data = torch.tensor([1.0, -1, 0]).view(1, 3, 1, 1)
    network[4].weight.data = torch.tensor([[1.0], [-1]])
    images = torch.zeros(1, 3, 8, 8)
    images[0, 0, 1, 6], images[0, 1, 5, 2] = 1, 1
    assert np.argwhere(cams.grad_cam(network, images)[0] > 0.1).tolist() == [[1, 6]]
    assert np.argwhere(cams.guided_gradients(network, images)[0, 0]).tolist() == [[1, 6]]


def test_grad_cam_refuses_a_network_without_maps():
    with pytest.raises(FiguregroundError, match="needs a convolutional network"):
        cams.grad_cam(Classifier("mlp", (3, 4, 4), "ab").network, torch.zeros(1, 3, 4, 4))


def test_only_wrong_answers_get_a_red_frame():
    right, wrong = saliency.framed(np.zeros((2, 3, 16, 16), "u1"), torch.tensor([False, True]))
    assert not right.any()
    assert (wrong[0] > 0).sum() == 60
