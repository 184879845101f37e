from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from skimage import data

from figureground.methods._base import TrainingData, build
from figureground.model.pooling import BINS, product_features
from figureground.support.seeding import Streams
from figureground.synthesis import templates
from figureground.synthesis.products.catalogue import as_product
from figureground.synthesis.products.logos import as_logo
from figureground.synthesis.products.views import views


def fitted(points, labels, synthetic, **options):
    """Points (N, 2) are the embeddings."""

    def padded(values):
        return torch.nn.functional.pad(torch.tensor(values), (0, BINS))[..., None, None]

    given = TrainingData(padded(points), torch.tensor(labels), ("a", "b"), synthetic=synthetic)
    method = build(
        "product",
        options | {"real_weight": 0.5, "shrinkage": 2},
        given,
        Streams(0, torch.device("cpu")),
    )
    method.step(0)
    return lambda point: int(method.classifier(padded([point])).argmax())


def test_what_varies_among_composites_is_ignored():
    points = [[x + shift, x] for x in (1.0, -1.0) for shift in (0, -5, 5)]
    given = points, [0, 0, 0, 1, 1, 1], torch.tensor([False, True, True] * 2)
    assert fitted(*given, composites=2)([-4.0, 1.0]) == 0
    assert fitted(*given, composites=2, whiten=False)([-4.0, 1.0]) == 1


def test_a_photo_counts_for_more_than_a_composite():
    points, labels = [[1.0, 0.0]] * 8 + [[0.0, 2.0], [-1.0, 1.0]], [0] * 9 + [1]
    for is_real, expected in ((True, 0), (False, 1)):
        synthetic = torch.tensor([True] * 8 + [not is_real, False])
        assert fitted(points, labels, synthetic, composites=8, whiten=False)([0, 1.0]) == expected


def with_names(captions):
    """The probabilities of three classes, the first two alike, for a photo that shows a hint of 4.

    The captions are those of the classes and of one control.
    """

    def features(points):
        points = torch.nn.functional.normalize(torch.tensor(points), dim=1)
        return torch.cat([points, torch.ones(len(points), BINS) / BINS**0.5], 1)[..., None, None]

    pictures = features([[1, 0.1, 0, 0], [1, -0.1, 0, 0], [0, 0, 1.0, 0]])
    given = TrainingData(pictures, torch.arange(3), tuple("abc"), synthetic=torch.zeros(3) > 0)
    given = replace(given, captions=None if captions is None else torch.tensor(captions))
    method = build("product", {"scale": 5}, given, Streams(0, torch.device("cpu")))
    method.step(0)
    model = method.classifier
    near, far = model.calibrated(model(features([[1, 0.02, 0.3, 0.3], [0, 1.0, 0, 0]])))
    assert far.sum() < 0.01 < 0.9 < near.sum()
    return (near / near.sum()).detach()


def test_telling_names_decide_among_their_classes_and_meaningless_ones_change_nothing():
    plain, control = with_names(None), [0.0, 0, 0, 0]
    assert torch.allclose(with_names([[0, 0, 0, 0.9], control, control, control]), plain)
    named = with_names([[0.2, 0, 0, 0], [0.2, 0, 0, 0.5], control, control])
    assert (plain.argmax(), named.argmax()) == (0, 1)
    assert float(named[2]) == pytest.approx(float(plain[2]), rel=1e-3)


def word(text):
    image = Image.new("RGBA", (200, 200))
    ImageDraw.Draw(image).text((100, 100), text, "black", font_size=50, anchor="mm")
    return image


def test_logos_are_told_from_signs_letters_and_turned_symbols():
    words = [word(text) for text in ("Figure", "Grounds", "Object")]
    assert templates.guess_kind(list(map(pixels, words))) == "logo"
    assert templates.guess_kind([pixels(word(letter)) for letter in "ABC"]) == "stroke"
    mirrored = words[0].transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    assert templates.guess_kind(list(map(pixels, [*words, mirrored]))) != "logo"
    plates = [Image.alpha_composite(Image.new("RGBA", (200, 200), "gold"), w) for w in words]
    assert templates.guess_kind(list(map(pixels, plates))) == "sign"


def test_a_logo_without_colours_is_printed_in_any_ink():
    black = pixels(word("Figure"))
    white = np.concatenate([np.full_like(black[:3], 255), black[3:]])
    assert np.array_equal(as_logo(white), as_logo(black))
    crops = np.stack(views(as_logo(black), None, 32, 8, 20, 0, "logo")[1:])
    assert np.ptp(crops.mean((2, 3)), axis=1).max() > 60
    assert crops.std((2, 3)).max(1).min() > 5


def test_colours_go_by_the_attended_patches_and_not_by_shade():
    def colours(left, right):
        image = torch.tensor([left, right]).T[None, :, None].repeat_interleave(28, 3)
        attention = torch.tensor([[1.0, 1, 0, 0] * 4])
        found = product_features(image.expand(-1, -1, 56, -1), torch.ones(1, 17, 2), attention)
        return found.flatten()[-BINS:]

    red, dark, green = [0.9, 0.2, 0.1], [0.54, 0.12, 0.06], [0.2, 0.8, 0.1]
    assert colours(red, green) @ colours(dark, red) > 0.95
    assert colours(red, green) @ colours(green, red) < 0.05


def pixels(image):
    return np.asarray(image.convert("RGBA")).transpose(2, 0, 1)


@pytest.mark.parametrize(("backdrop", "carton"), [("white", "#f0f0f0"), ("#2050d0", "white")])
def test_a_pale_product_is_cut_out_whole(backdrop, carton):
    image = Image.new("RGB", (400, 300), backdrop)
    ImageDraw.Draw(image).rectangle((50, 50, 149, 249), carton)
    ImageDraw.Draw(image).ellipse((70, 120, 130, 180), "red")
    assert (as_product(pixels(image))[3] > 127).mean() == pytest.approx(0.46, abs=0.02)


def test_photographs_are_told_from_artwork_and_kept_whole_without_a_backdrop(drawings):
    photos = [pixels(Image.fromarray(each)) for each in (data.coffee(), data.chelsea())]
    assert templates.guess_kind(photos) == "product"
    assert templates.guess_kind([*photos, *map(pixels, drawings.values())]) == "sign"
    assert (as_product(photos[0])[3] > 127).mean() == pytest.approx(2 / 3 / 1.04**2, abs=0.01)


@pytest.mark.parametrize("shape", [(300, 3), (3, 300), (2, 2)])
def test_more_composites_begin_with_the_same_ones(shape):
    template = as_product(pixels(Image.fromarray(data.coffee()).resize(shape)))
    few, more = (np.stack(views(template, None, 28, count, 20, 0)) for count in (2, 4))
    assert np.array_equal(few, more[:3])
    assert len({image.tobytes() for image in more}) == 5
