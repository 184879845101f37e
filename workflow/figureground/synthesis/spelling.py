"""Sets the lettering of a drawing anew, with the same characters or with others."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, pairwise
from typing import Self

import numpy as np
from PIL import Image

from figureground.synthesis import lettering
from figureground.synthesis.parts import Colour, Part, inked, placed

#: The most characters among which a reader can see that one has changed.
SHORT = 3
#: The share of other spellings that have one character more, if they stay short.
LONGER = 0.2
#: The share of unchanged letters that are set anew too, or the typeface would tell.
ANEW = 0.7


@dataclass(frozen=True)
class Spelling:
    drawing: Image.Image
    #: Two or more in a row, from left to right, or else none.
    letters: list[Part]

    @classmethod
    def of(cls, drawing: Image.Image, parts: list[Part]) -> Self:
        """In the ink that covers most of them, as a hole in an 8 is no letter."""
        found, areas = [part for part in parts if part.letter], Counter[Colour]()
        for part in found:
            areas[part.ink] += part.cutting.width * part.cutting.height
        found = [part for part in found if areas[part.ink] == max(areas.values())]
        rows = [[other for other in found if _are_level(part, other)] for part in found]
        longest = max(rows, key=len) if rows else []
        row = sorted(longest, key=lambda part: part.box)
        is_apart = all(one.box[2] <= other.box[0] + 3 for one, other in pairwise(row))
        return cls(drawing, row if len(row) > 1 and is_apart else [])

    @property
    def text(self) -> str:
        return "".join(part.letter[0] for part in self.letters if part.letter)

    def misspellings(self, texts: list[str], rng: np.random.Generator) -> Iterator[str]:
        """With one character changed, or most of a long text, and perhaps one more in front.

        Each place takes the characters in turn. One where many of the classes' `texts` agree,
        counted from their ends, is seldom changed, as their siblings will agree there too.
        """
        characters, own = lettering.alphabet(self.text), lettering.plain(self.text)
        others = [[each for each in characters if lettering.plain(each) != kept] for kept in own]
        turns = [cycle(rng.permutation(each)) for each in others]
        alike = {lettering.plain(text) for text in texts if lettering.alphabet(text) == characters}
        seen = Counter(pair for text in alike for pair in enumerate(reversed(text)))
        odds = np.array([seen[pair] ** -2.0 for pair in enumerate(reversed(own))])[::-1]
        changed = 1 if len(own) <= SHORT else len(own) - 1
        while True:
            text = list(self.text)
            for place in rng.choice(len(text), changed, replace=False, p=odds / odds.sum()):
                text[place] = next(turns[place])
            is_longer = len(text) < SHORT and rng.random() < LONGER
            yield rng.choice(list(characters)) * is_longer + "".join(text)

    def spelt(self, text: str, rng: np.random.Generator) -> Image.Image:
        """In a typeface that is like the drawing's own."""
        _, faces = self.letters[0].letter or ("", [])
        face, drawing = faces[rng.integers(len(faces))], self.drawing
        if len(text) != len(self.letters):
            boxes = np.array([part.box for part in self.letters])
            for part in self.letters:
                drawing = _without(drawing, part, self.drawing)
            whole = (*boxes[:, :2].min(0), *boxes[:, 2:].max(0))
            mark = inked(lettering.glyph(text, *face), self.letters[0].ink)
            return placed(drawing, mark, whole, 0.5)
        for place, part in enumerate(self.letters):
            if rng.random() < ANEW or text[place] != self.text[place]:
                mark = inked(lettering.glyph(text[place], *face), part.ink)
                keep = 0.8 * (mark.width < 0.45 * mark.height)  # an I would become a block
                drawing = placed(_without(drawing, part, self.drawing), mark, part.box, keep)
        return drawing


def _are_level(one: Part, other: Part) -> bool:
    """Whether they stand on one line, at about one size."""
    heights = one.cutting.height, other.cutting.height
    return abs(one.box[3] - other.box[3]) < 0.3 * min(heights) > 0.18 * max(heights)


def _without(drawing: Image.Image, part: Part, original: Image.Image) -> Image.Image:
    is_hole = (np.asarray(part.rest) != np.asarray(original)).any(2)
    return Image.composite(part.rest, drawing, Image.fromarray(is_hole))
