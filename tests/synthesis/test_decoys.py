from collections import Counter
from itertools import islice

import numpy as np
import torch
from PIL import Image, ImageDraw

from figureground.synthesis.signs import lettering
from figureground.synthesis.signs.decoys import decoys
from figureground.synthesis.signs.parts import Spelling, parts_of, recoloured


def plate(text):
    image = Image.new("RGBA", (128, 128), "yellow")
    ImageDraw.Draw(image).text((20, 28), text, "black", lettering.font("DejaVuSans"))
    return np.asarray(image)


def read(pixels):
    return Spelling.of(Image.fromarray(pixels), parts_of(pixels)).text


def test_decoys_spell_no_class_and_the_other_drawings_spell_their_own():
    texts = ["35", "85"]
    artwork = torch.tensor(np.stack([plate(text) for text in texts])).permute(0, 3, 1, 2)
    made, shown = decoys(artwork, [False, False], 20, seed=0)
    found = np.array([read(each) for each in made.permute(0, 2, 3, 1).numpy()])
    assert shown[-20:].tolist() == [-1] * 20
    assert set(shown[:-20].tolist()) == {0, 1}
    assert found[:-20].tolist() == [texts[row] for row in shown[:-20]]
    assert sum(text.isdigit() and text not in texts for text in found[-20:]) >= 8


def test_one_ink_is_changed_and_the_others_stay(drawings):
    before = drawings["dot"].convert("RGBA")
    spots = (48, 20), (48, 6), (48, 48)  # paper, ring and dot
    for which in (0.1, 0.5, 0.9):
        after = recoloured(before, which, (0, 200, 0))
        changed = [after.getpixel(s) for s in spots if after.getpixel(s) != before.getpixel(s)]
        assert changed == [(0, 200, 0, 255)]


def two_symbols():
    """A red frame with a hole and a speck beside it, and a black bar with a hairline tail."""
    image = Image.new("RGBA", (128, 128), "white")
    draw = ImageDraw.Draw(image)
    draw.rectangle((15, 45, 55, 80), outline="red", width=10)
    draw.rectangle((20, 84, 24, 88), "red")
    draw.rectangle((80, 45, 100, 80), "black")
    draw.line((90, 80, 90, 105), "black")
    return np.array(image)


def test_a_part_is_a_whole_symbol_and_leaves_no_trace():
    parts = {part.box: part for part in parts_of(two_symbols())}
    frame, bar, both = (15, 45, 56, 89), (80, 45, 101, 106), (15, 45, 101, 106)
    assert set(parts) == {frame, bar, both}
    assert np.asarray(parts[both].rest).min() == 255
    assert (np.asarray(parts[frame].rest)[:, 64:] == two_symbols()[:, 64:]).all()


def test_misspellings_try_every_character_where_the_classes_differ():
    pixels = plate("35")
    spelling = Spelling.of(Image.fromarray(pixels), parts_of(pixels))

    def endings(texts):
        found = spelling.misspellings(texts, np.random.default_rng(0))
        return [text[-2:] for text in islice(found, 100)]

    among_fives = Counter(text for text in endings(["35", "85", "125"]) if text[1] == "5")
    assert set(among_fives) == {f"{digit}5" for digit in "012456789"}
    assert max(among_fives.values()) - min(among_fives.values()) <= 1
    assert among_fives.total() > 80
    assert sum(text[0] == "3" for text in endings(["35", "37", "39"])) > 80


def test_artwork_that_is_all_stripes_has_parts():
    flag = np.full((98, 98, 4), 255, np.uint8)
    flag[np.arange(98) // 7 % 2 == 0, :, :3] = 0
    assert {part.cutting.size for part in parts_of(flag)} == {(98, 7)}
