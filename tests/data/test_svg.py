import base64
import io
import re

import numpy as np
import pytest
from PIL import Image

from figureground.data.images.formats import may_be_image
from figureground.data.images.pictures import Broken, open_rgba

GOLD = (255, 204, 0, 255)
SQUARE = '<rect width="9" height="9" {}/>'


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr("figureground.data.images.svg.SIDE", 8)


def svg(inside):
    spaces = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
    return f'<svg {spaces} viewBox="0 0 8 8">{inside}</svg>'


def drawn(folder, inside):
    (folder / "a.svg").write_text(svg(inside))
    return open_rgba(folder / "a.svg")


def styled(sheet):
    square = SQUARE.format('class="a" id="b" fill="blue"')
    return f"<style>{sheet}</style><g>{square}</g>"


@pytest.mark.parametrize(
    ("colour", "expected"),
    [
        ("light-dark(rgb(255, 204, 0), #540)", GOLD),
        ("light-dark(var(--none, #fc0), red)", GOLD),
        ("rgb(255 204 0 / 100%)", GOLD),
        ("rgba(255, 204, 0, 100%)", GOLD),
        ("RGB(100% 80% 0%)", GOLD),
        ("rgb(255 0 0 / 0.2)", (255, 0, 0, 51)),
        ("hsl(48deg 100% 50%)", GOLD),
        ("hsl(0.13333turn, 100%, 50%)", GOLD),
        ("hwb(48 0% 0%)", GOLD),
        ("color(srgb 1 0.8 0)", GOLD),
        ("rebeccapurple", (102, 51, 153, 255)),
        ("url(#none) rgb(255 204 0)", GOLD),
    ],
)
def test_modern_colours_wherever_they_stand(tmp_path, colour, expected):
    for inside in (
        SQUARE.format(f'fill="{colour}"'),
        SQUARE.format(f'style="fill: {colour}"'),
        styled(f".a {{ fill: {colour} }}"),
    ):
        assert drawn(tmp_path, inside).getpixel((4, 4)) == expected


@pytest.mark.parametrize(
    "inside",
    [
        styled(":root { --Face: #fc0 } .a { fill: var(--Face) }"),
        styled("svg { --a: red } g { --a: 204; --b: var(--a) } rect { fill: rgb(255 var(--b) 0) }"),
        styled(".a { fill: #fc0; fill: color(display-p3 0.97 0.81 0.27) }"),
        styled("#b { fill: #fc0 } .a { fill: red }"),
        styled(".a { fill: #fc0 !important } #b { fill: red }"),
        styled(".a { fill: red; fill: color(srgb 1 0.8 0) }"),
        styled(".a { fill: #fc0 } @media (prefers-color-scheme: dark) { .a { fill: red } }"),
        styled("@supports (color: light-dark(#000, #fff)) { .a { fill: #fc0 } }"),
        styled("g { color-scheme: dark } .a { fill: light-dark(red, #fc0) }"),
        styled("g { color: hsl(48 100% 50%) } .a { fill: currentcolor }"),
        '<linearGradient id="g"><stop stop-color="rgb(255 204 0)"/></linearGradient>'
        + SQUARE.format('fill="url(#g)"'),
    ],
)
def test_style_sheets_and_variables(tmp_path, inside):
    assert drawn(tmp_path, inside).getpixel((4, 4)) == GOLD


def test_a_use_may_share_the_variables_of_what_it_shows(tmp_path):
    square = SQUARE.format('id="s" fill="var(--c)"')
    inside = f'<style>svg {{ --c: #fc0 }}</style><defs>{square}</defs><use href="#s"/>'
    assert drawn(tmp_path, inside).getpixel((4, 4)) == GOLD


PLAIN = svg(SQUARE.format('fill="#fc0"') + "<title>é</title>")
PREFIXED = re.sub("<(/?)", r"<\1ns0:", PLAIN).replace("xmlns=", "xmlns:ns0=")


@pytest.mark.parametrize(
    "content",
    [
        f"<!-- {'Free to use. ' * 9000} -->{PLAIN}".encode(),
        PREFIXED.encode(),
        PLAIN.encode("utf-16"),
        PLAIN.encode("utf-8-sig"),
        re.sub(' xmlns="[^"]*"', "", PLAIN).encode(),
        f'<?xml version="1.0" encoding="ISO-8859-1"?>\n{PLAIN}'.encode("latin-1"),
        f'<!DOCTYPE svg [<!ENTITY c "#fc0">]>{PLAIN.replace("#fc0", "&c;")}'.encode(),
    ],
    ids=["comment", "prefix", "utf-16", "mark", "no namespace", "latin-1", "entity"],
)
def test_every_way_to_save_it(tmp_path, content):
    (tmp_path / "drawing").write_bytes(content)
    assert may_be_image(tmp_path / "drawing")
    assert open_rgba(tmp_path / "drawing").getpixel((4, 4)) == GOLD


def test_an_embedded_image_is_drawn(tmp_path):
    Image.new("RGB", (8, 8), GOLD[:3]).save(png := io.BytesIO(), "PNG")
    for content in (png.getvalue(), svg(SQUARE.format('fill="rgb(255 204 0)"')).encode()):
        link = f"data:;base64,{base64.b64encode(content).decode()}"
        image = drawn(tmp_path, f'<image xlink:href="{link}" width="8" height="8"/>')
        assert np.array_equal(np.asarray(image)[2:6, 2:6], np.full((4, 4, 4), GOLD))


@pytest.mark.parametrize(
    ("inside", "reason"),
    [
        ('<image href="b.png"/>', r"links to another file, 'b\.png'"),
        (SQUARE.format('fill="oklch(0.6 0.25 29)"'), "cannot be worked out"),
        (SQUARE.format('fill="color(display-p3 1 0 0)"'), "cannot be worked out"),
        (SQUARE.format('fill="color-mix(in srgb, red, blue)"'), "cannot be worked out"),
        (styled("g { --a: var(--b); --b: var(--a) }"), "nested too deeply"),
        (styled("@import 'colours.css';"), "style sheet is another file"),
        (styled("@media (min-width: 9px) { .a { fill: red } }"), "size of the screen"),
        ('<image href="data:image/png;base64,AAAA"/>', "an image inside it cannot be read"),
        ('<use href="icons.svg#stop"/>', "links to another file"),
        (SQUARE.format('fill="var(--brand)"'), r"var\(--brand\), which it does not define"),
        (SQUARE.format('fill="rgb(from red r g b)"'), "cannot be worked out"),
        ('<foreignObject><p xmlns="http://www.w3.org/1999/xhtml">30</p></foreignObject>', "HTML"),
        ("<g>", "a damaged SVG"),
        ("<g/>" * 100, "over the limit of 99 elements"),
        ('<g id="a" fill="var(--a, red)"/><use href="#a" style="--a:blue"/>', "sets CSS variables"),
    ],
)
def test_what_would_be_left_out_is_refused(tmp_path, monkeypatch, inside, reason):
    monkeypatch.setattr("figureground.data.images.limits.SVG_ELEMENTS", 99)
    with pytest.raises(Broken, match=reason):
        drawn(tmp_path, inside)
