import pytest
import torch

from figureground import networks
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
