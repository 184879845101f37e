import pytest
import torch

from figureground.model import networks
from figureground.model.networks.resnets import Convolution
from figureground.specs.settings import PRECISION
from figureground.support import mps
from figureground.synthesis.views import augment


@pytest.mark.parametrize(
    ("name", "features"), [("resnet18", 512), ("narrow-resnet18", 2048), ("context-cnn", 256)]
)
@pytest.mark.parametrize("side", [32, 224])
def test_the_published_networks_have_their_published_features(name, features, side):
    network = networks.build(name, (3, side, side), 7)
    images = torch.zeros(2, 3, side, side, dtype=torch.uint8)
    assert networks.features(network, images).shape == (2, features)


def test_resnet18_has_the_usual_number_of_weights():
    assert (
        sum(w.numel() for w in networks.build("resnet18", (3, 224, 224), 1000).parameters())
        == 11_689_512
    )


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("size", [(1, 1), (1, 2), (2, 1), (2, 2), (2, 3)])
def test_a_convolution_of_a_small_map_has_the_plain_outputs_and_gradients(size, stride):
    torch.manual_seed(0)
    layer, maps = Convolution(3, 5, 3, stride).eval(), torch.randn(4, 3, *size, requires_grad=True)

    def results(outputs):
        return outputs, *torch.autograd.grad(outputs.square().sum(), (maps, layer.weight))

    plain = torch.nn.functional.conv2d(maps, layer.weight, stride=stride, padding=1)
    torch.testing.assert_close(results(layer(maps)), results(plain))


@pytest.mark.parametrize(
    ("is_native", "precision", "training", "expected"),
    [
        (True, "mixed", True, torch.bfloat16),
        (True, "mixed", False, torch.float32),
        (True, "full", True, torch.float32),
        (False, "mixed", True, torch.float32),
    ],
)
def test_a_resnet_is_in_bfloat16_only_to_train_on_a_cpu_that_has_it(
    monkeypatch, is_native, precision, training, expected
):
    monkeypatch.setattr("figureground.model.precision._has_bfloat16", lambda _: is_native)
    monkeypatch.setenv(PRECISION, precision)
    torch.manual_seed(0)
    network, images = networks.build("narrow-resnet18", (3, 32, 32), 5), torch.rand(16, 3, 32, 32)
    assert network.train(training)[:-4](images).dtype == expected
    logits = network(images)
    monkeypatch.setenv(PRECISION, "full")
    torch.testing.assert_close(logits, network(images), atol=0.2, rtol=0)


@pytest.mark.parametrize("size", [(1, 1), (1, 2), (2, 2), (2, 3), (7, 7)])
def test_pooling_a_small_map_gives_what_torch_does(size):
    maps = torch.randn(4, 3, *size, generator=torch.Generator().manual_seed(0))
    plain = torch.nn.functional.adaptive_avg_pool2d(maps, 2)
    torch.testing.assert_close(mps.AdaptiveAvgPool2d(2)(maps), plain)


def test_a_patch_network_cannot_see_where_a_patch_is():
    network = networks.build("patch-net", (3, 32, 32), 5)
    images = torch.rand(2, 3, 32, 32, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(network(images), network(images.roll((8, 4), (2, 3))))
    assert not torch.allclose(network(images), network(images.roll(1, 2)))


@pytest.mark.parametrize("kind", ["jitter", "randaugment", "turns"])
def test_an_augmentation_keeps_each_image_in_its_row(kind):
    torch.manual_seed(0)
    images = torch.rand(20, 3, 16, 16) * (torch.arange(20) % 2).view(-1, 1, 1, 1)
    changed = augment(images, kind)
    assert not torch.equal(changed, images)
    assert changed[::2].amax() < changed[1::2].amax((1, 2, 3)).min()
