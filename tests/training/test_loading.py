import numpy as np
import pytest
import torch

from figureground.data.store import Store
from figureground.methods._base import build
from figureground.model import networks
from figureground.support.disk_images import DiskImages
from figureground.support.seeding import Streams
from figureground.training import loading

CPU = torch.device("cpu")


@pytest.mark.parametrize("name", ["context-swap", "sampling-scores"])
def test_streamed_images_train_to_the_same_weights(biased, tmp_path, monkeypatch, name):
    biased.take(np.arange(1000)[::-1]).save(tmp_path / "source")
    listed = Store.open(tmp_path / "source").listing()
    listed.take(np.arange(1000)[::-1]).save(tmp_path, tmp_path / "source")
    np.save(tmp_path / "odds.npy", np.eye(10, dtype="f4")[biased.contexts])

    def trained():
        data = loading.load_data(Store.open(tmp_path), {"probe": tmp_path}, {}, CPU)
        data = data.take(torch.arange(999, 0, -3))
        method = build(name, {"epochs": 2, "batch_size": 128}, data, Streams(0, CPU))
        for step in range(method.steps):
            method.step(step)
        return type(data.images), networks.apply(method.classifier, data.images)

    assert np.array_equal(Store.open(tmp_path).images, biased.images)
    resident = trained()
    monkeypatch.setattr(loading, "RESIDENT", 0)
    streamed = trained()
    assert (resident[0], streamed[0]) == (torch.Tensor, DiskImages)
    assert torch.equal(resident[1], streamed[1])
