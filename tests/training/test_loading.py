import numpy as np
import pytest
import torch

from figureground import networks
from figureground.data.store import Store
from figureground.methods._base import build
from figureground.streamed import Streamed
from figureground.streams import Streams
from figureground.training import loading

CPU = torch.device("cpu")


@pytest.mark.parametrize("name", ["context-swap", "sampling-scores"])
def test_streamed_images_train_to_the_same_weights(biased, tmp_path, monkeypatch, name):
    biased.save(tmp_path)
    np.save(tmp_path / "odds.npy", np.eye(10, dtype="f4")[biased.contexts])

    def trained():
        data = loading.load_data(Store.open(tmp_path), {"probe": tmp_path}, {}, CPU)
        data = data.take(torch.arange(999, 0, -3))
        method = build(name, {"epochs": 2, "batch_size": 128}, data, Streams(0, CPU))
        for step in range(method.steps):
            method.step(step)
        return type(data.images), networks.apply(method.classifier, data.images)

    resident = trained()
    monkeypatch.setattr(loading, "RESIDENT", 0)
    streamed = trained()
    assert (resident[0], streamed[0]) == (torch.Tensor, Streamed)
    assert torch.equal(resident[1], streamed[1])
