"""Searching whole photos for logos and products, with tiny networks of random weights."""

import json
import string

import numpy as np
import onnxruntime
import pytest
import torch
import transformers
from torch import nn

import figureground
from figureground import Classifier
from figureground.model import box_proposer
from figureground.model.box_proposer import BoxProposer
from figureground.model.encoders._base import read_weights
from figureground.model.frozen import Frozen
from figureground.model.pooling import BINS
from figureground.specs.network import EncoderSpec

EDGES = ("x1", "y1", "x2", "y2")
PHRASES = ["a logo", "a box"]


class Listed(nn.Module):
    """Proposes the same boxes in every photo."""

    side = 8

    def __init__(self, *rows):
        super().__init__()
        self.rows = torch.tensor(rows)

    def forward(self, images):
        return self.rows[:, :4], self.rows[:, 4]


def reader_of_colours(*proposals):
    """Its classes are red and green, and anything else is none of them."""
    model = Classifier("pixel-net", (3, 8, 8), ["red", "green"], abstains=True)
    model.network = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(3, 3, False))
    model.network[2].weight.data = 12 * torch.eye(3)
    model.proposer = Listed(*proposals)
    return model


def test_boxes_are_named_and_unknown_nested_or_unlikely_ones_are_left_out():
    photo = np.zeros((100, 400, 3), np.uint8)
    photo[:, :100, 0] = photo[:, 100:200, 2] = photo[:, 200:, 1] = 255
    model = reader_of_colours(
        [0.0, 0, 0.25, 1, 0.02],  # red
        [0.05, 0.3, 0.15, 0.7, 0.02],  # a part of it
        [0.25, 0, 0.5, 1, 0.08],  # blue, which is the likeliest object and of no class
        [0.5, 0, 0.75, 1, 0.019],  # green
        [0.75, 0, 1, 1, 0.001],  # green, but hardly an object
    )
    rows = figureground.detect(model, photo)
    assert sorted((row["label"], row["x1"], row["x2"]) for row in rows) == [
        ("green", 200, 300),
        ("red", 0, 100),
    ]
    assert min(row["confidence"] for row in rows) > 0.9
    model.threshold = 1
    assert figureground.detect(model, photo) == []


@pytest.fixture
def published(tmp_path, monkeypatch):
    """The folder of a whole OWL-ViT, and that model."""
    torch.manual_seed(0)
    letters = [*string.ascii_lowercase, *(f"{letter}</w>" for letter in string.ascii_lowercase)]
    words = [*letters, "<|startoftext|>", "<|endoftext|>"]
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    sizes["num_hidden_layers"] = 1
    config = transformers.OwlViTConfig(
        text_config=sizes | {"vocab_size": len(words), "bos_token_id": 52, "eos_token_id": 53},
        vision_config=sizes | {"image_size": 96, "patch_size": 16},
        projection_dim=16,
    )
    whole = transformers.OwlViTForObjectDetection(config).eval()
    for name, weight in whole.named_parameters():
        if "_head." in name:
            nn.init.normal_(weight, std=0.2)
    whole.save_pretrained(folder := tmp_path / "owl")
    (folder / "vocab.json").write_text(json.dumps({word: n for n, word in enumerate(words)}))
    (folder / "merges.txt").write_text("#version: 0.2\n")
    monkeypatch.setattr(box_proposer, "SIDE", 64)
    return folder, whole


def test_the_proposer_gives_what_the_published_model_does(published):
    folder, whole = published
    image, proposer = torch.rand(1, 3, 64, 64), BoxProposer.from_published(folder, "owl", PHRASES)
    words = transformers.CLIPTokenizer.from_pretrained(folder)(PHRASES, padding=True)
    words = {key: torch.tensor(value) for key, value in words.items()}
    pixels = (image - proposer.mean) / proposer.std
    expected = whole(pixel_values=pixels, interpolate_pos_encoding=True, **words)
    boxes, objectness = proposer(image)
    assert torch.allclose(objectness, expected.logits[0].amax(1).sigmoid(), atol=1e-4)
    middles, extents = expected.pred_boxes[0].split(2, 1)
    ends = middles + extents / 2 - (1 / 4 - 1 / 6) / 2  # it has 4 patches a side, in place of 6
    assert torch.allclose(boxes[:, 2:], ends.clamp(0, 1), atol=1e-4)
    assert not any("text" in name for name in proposer.state_dict())


def test_a_saved_detector_and_its_onnx_file_give_the_same_boxes(published, tiny_siglip, tmp_path):
    model = Classifier("cosine-head", (32 + BINS, 1, 1), "abc")
    encoder = EncoderSpec.read(tiny_siglip), read_weights(tiny_siglip)
    model.frozen = Frozen(*encoder, "embedding", None, 32, 32 + BINS)
    model.proposer = BoxProposer.from_published(published[0], "owl", PHRASES)
    model.save(tmp_path / "model")
    figureground.export(tmp_path / "model", tmp_path / "m.onnx", 0.05)
    photo = np.random.default_rng(0).integers(0, 256, (5, 7, 3), "u1").repeat(20, 0).repeat(20, 1)
    rows = figureground.detect(tmp_path / "model", photo, 0.05)
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    labels, boxes = session.run(["label", "boxes"], {"images": photo[None]})
    assert len(rows) > 1 and labels.tolist() == [row["label"] for row in rows]
    assert boxes == pytest.approx(np.array([[row[e] for e in EDGES] for row in rows]), abs=0.5)
