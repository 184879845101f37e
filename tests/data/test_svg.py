import re

import numpy as np
import pytest
from PIL import Image

from figureground.data.images.pictures import Broken, open_rgba
from figureground.data.layouts import entries
from figureground.data.layouts.entries import Entry
from figureground.data.layouts.names import is_image

GOLD = (255, 204, 0, 255)
SQUARE = '<rect width="9" height="9" {}/>'


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr("figureground.data.images.svg_drawing.SIDE", 8)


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
        ("color(display-p3 0.9175 0.2003 0.1386)", (255, 0, 0, 255)),
        ("oklch(0.62796 0.25768 29.234)", (255, 0, 0, 255)),
        ("lab(54.29 80.8 69.89)", (255, 0, 0, 255)),
        ("color-mix(in srgb, red 20%, yellow)", GOLD),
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
        styled("g { --a: var(--b); --b: var(--a) } rect { fill: var(--a, #fc0) }"),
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


def test_each_use_has_its_own_variables(tmp_path):
    half = '<defs><g id="h"><rect width="4" height="8" fill="var(--c)"/></g></defs>'
    uses = '<use href="#h" style="--c:red"/><use xlink:href="#h" x="4" style="--c:#fc0"/>'
    image = drawn(tmp_path, half + uses)
    assert (image.getpixel((1, 4)), image.getpixel((6, 4))) == ((255, 0, 0, 255), GOLD)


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
    assert is_image(tmp_path / "drawing")
    assert open_rgba(tmp_path / "drawing").getpixel((4, 4)) == GOLD


@pytest.mark.parametrize("link", ["a b.png", "a%20b.bmp", "file:///C:/me/a%20b.png", "b.svg"])
def test_a_linked_image_is_drawn(tmp_path, link):
    for kind in ("png", "bmp"):
        Image.new("RGB", (8, 8), GOLD[:3]).save(tmp_path / f"a b.{kind}")
    (tmp_path / "b.svg").write_text(svg(SQUARE.format('fill="rgb(255 204 0)"')))
    image = drawn(tmp_path, f'<image xlink:href="{link}" width="8" height="8"/>')
    assert np.array_equal(np.asarray(image)[2:6, 2:6], np.full((4, 4, 4), GOLD))


def test_a_changed_linked_image_changes_the_checksum(tmp_path, monkeypatch):
    monkeypatch.setattr(entries, "RECENT", -(10**9))
    (tmp_path / "a.svg").write_text(svg('<image href="b.png"/>'))
    found = set()
    for colour in ("red", "blue"):
        Image.new("RGB", (8, 8), colour).save(tmp_path / "b.png")
        entries.recall_checksums(
            [entry := Entry("a.svg", tmp_path / "a.svg", "a")], tmp_path / "known"
        )
        found.add(entry.checksum)
    assert len(found) == 2


@pytest.mark.parametrize(
    ("inside", "reason"),
    [
        ('<image href="gone.png"/>', r"'gone\.png', which is missing"),
        ('<image href="https://example.invalid/a.png"/>', "nothing is fetched"),
        ('<image href="a.svg"/>', "links to itself"),
        ('<image href="data:image/png;base64,AAAA"/>', "an image inside it cannot be read"),
        ('<use href="icons.svg#stop"/>', "a part of another file"),
        (SQUARE.format('fill="var(--brand)"'), r"var\(--brand\), which it does not define"),
        (SQUARE.format('fill="rgb(from red r g b)"'), "cannot be worked out"),
        ('<foreignObject><p xmlns="http://www.w3.org/1999/xhtml">30</p></foreignObject>', "HTML"),
        ("<g>", "a damaged SVG"),
        ("<g/>" * 100, "over the limit of 99 elements"),
        ('<g id="a" fill="var(--a, red)"><use href="#a"/></g>', "over the limit of 99 elements"),
    ],
)
def test_what_would_be_left_out_is_refused(tmp_path, monkeypatch, inside, reason):
    monkeypatch.setattr("figureground.data.images.limits.SVG_ELEMENTS", 99)
    with pytest.raises(Broken, match=reason):
        drawn(tmp_path, inside)
