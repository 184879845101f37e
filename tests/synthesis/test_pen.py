import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image, ImageDraw

from figureground.synthesis.settings import Handwriting
from figureground.synthesis.strokes.centring import centre_ink
from figureground.synthesis.strokes.pen import Glyphs, write
from figureground.synthesis.strokes.tracing import trace

VARIATIONS = [name for name in Handwriting.model_fields if name not in ("width", "plain_length")]
STEADY = dict.fromkeys(VARIATIONS, 0) | {"width": (0.08, 0.08)}


def drawn(*lines, width=9):
    image = Image.new("L", (112, 112))
    for line in lines:
        ImageDraw.Draw(image).line(line, 255, width, joint="curve")
    return np.array(image)


def written(glyphs, **hand):
    traced = Glyphs.of([trace(glyph) for glyph in glyphs], torch.device("cpu"))
    return write(traced, 32, Handwriting(**STEADY | hand), torch.Generator().manual_seed(0))


def likeness(one, other):
    return F.normalize(one.flatten(1)) @ F.normalize(other.flatten(1)).T


@pytest.mark.parametrize(
    ("lines", "strokes"),
    [
        ([[56, 10, 56, 100]], 1),
        ([[20, 10, 20, 100, 90, 100]], 2),
        ([[56, 10, 56, 100], [10, 56, 100, 56]], 2),
        ([[10, 15, 100, 15], [56, 15, 56, 100]], 2),
        ([[56, 40, 56, 100], [56, 10, 56, 18]], 2),
        ([[15, 15, 95, 15, 15, 95, 95, 95]], 3),
    ],
    ids=list("IL+TiZ"),
)
def test_strokes_end_at_corners_and_go_straight_through_crossings(lines, strokes):
    assert len(trace(drawn(*lines))) == strokes


def test_a_ring_is_one_closed_stroke(printed):
    (ring,) = trace(printed.images[0, 0])
    assert np.allclose(ring[0], ring[-1])
    assert np.ptp(ring, axis=0).max() == pytest.approx(1, abs=0.03)


def test_a_steady_hand_writes_what_centring_makes_of_the_template(printed):
    framed = centre_ink(torch.tensor(printed.images) / 255, (32, 32))
    similar = likeness(written(printed.images[:, 0], width=(0.11, 0.11)), framed)
    assert similar.argmax(1).tolist() == list(range(10))
    assert similar.diagonal().min() > 0.85


@pytest.mark.parametrize("name", VARIATIONS)
def test_every_variation_changes_the_writing(printed, name):
    glyphs = printed.images[[2, 4, 7] * 3, 0]
    base = {"miss": 0.07} if name == "wildness" else {}  # a factor on the misses
    varied = written(glyphs, **base, **{name: getattr(Handwriting(), name)})
    assert (varied - written(glyphs, **base)).abs().max() > 0.3
    assert 0 <= varied.min() <= varied.max() <= 1


def test_centring_ignores_place_size_slant_and_contrast():
    upright = torch.tensor(drawn([30, 20, 80, 20, 30, 90, 80, 90])) / 255
    other = torch.tensor(drawn([70, 60, 95, 60, 60, 95, 85, 95], width=5)) / 255
    images = torch.stack([upright, 0.1 + 0.4 * other])[:, None]
    assert likeness(images, images)[0, 1] < 0.5
    assert likeness(*centre_ink(images, (32, 32)).chunk(2)) > 0.9


def test_centring_a_blank_image_gives_a_blank_one():
    assert not centre_ink(torch.zeros(1, 1, 40, 50), (32, 32)).any()


def test_intricate_glyphs_get_a_finer_hand():
    hand = Handwriting()
    assert hand.suited_to(1) == hand
    finer = hand.suited_to(2 * hand.plain_length)
    assert (finer.miss, finer.width[1]) == (hand.miss / 4, hand.width[1] / 2)
