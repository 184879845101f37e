import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from figureground.data.images.cropping import fit_one
from figureground.synthesis import templates


def rgba(picture):
    return np.array(picture.convert("RGBA")).transpose(2, 0, 1)


@given(
    st.integers(8, 150),
    st.integers(8, 150),
    st.sampled_from(["whole", "centre"]),
    st.sampled_from([1, 0.5]),
)
def test_photographs_are_resized_as_by_pillow(height, width, kind, share):
    pixels = np.random.default_rng(0).integers(70, 180, (height, width, 3), "u1")
    x, y = (share * (side if kind == "whole" else min(height, width)) for side in (width, height))
    box = ((width - x) / 2, (height - y) / 2, (width + x) / 2, (height + y) / 2)
    expected = np.asarray(Image.fromarray(pixels).resize((32, 32), Image.Resampling.BICUBIC, box))
    found = fit_one(pixels.transpose(2, 0, 1), 32, kind, share).transpose(1, 2, 0)
    assert np.abs(found.astype(int) - expected).max() <= 1


@pytest.mark.parametrize(("paper", "ink"), [(0, 255), (255, 0), (190, 90)])
@pytest.mark.parametrize(("zoom", "margins"), [(1, (0, 0)), (3, (40, 400))])
def test_a_glyph_looks_the_same_at_any_size_margin_and_polarity(printed, paper, ink, zoom, margins):
    glyph = printed.images[5]
    changed = np.pad(
        glyph.repeat(zoom, 1).repeat(zoom, 2), ((0, 0), margins[::-1], (margins[0], 9))
    )
    photo = (paper + (ink - paper) / 255 * changed).astype("u1").repeat(3, 0)
    expected = fit_one(glyph.repeat(3, 0), 64, "ink").astype(int)
    assert np.abs(fit_one(photo, 64, "ink") - expected).mean() < 2


def test_drawn_glyphs_of_any_paper_give_one_template(printed):
    ink = Image.fromarray(printed.images[3, 0])
    on_white = Image.fromarray(np.pad(255 - printed.images[3, 0], (0, 70), constant_values=255))
    transparent = [Image.merge("LA", [Image.new("L", ink.size, tone), ink]) for tone in (0, 255)]
    expected = templates.as_glyph(rgba(ink))
    assert all(
        np.array_equal(templates.as_glyph(rgba(x)), expected) for x in (on_white, *transparent)
    )


def test_the_kind_is_guessed(printed, drawings):
    assert templates.guess_kind([rgba(Image.fromarray(g[0])) for g in printed.images]) == "stroke"
    assert templates.guess_kind(list(map(rgba, drawings.values()))) == "sign"
    assert templates.is_blank(rgba(Image.new("RGB", (9, 9), "white")))
    assert templates.is_blank(rgba(Image.new("RGBA", (9, 9))))
