"""Each listed cue in words and pictures: its sides in each class, its place and its exceptions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from figureground.data.layouts.names import listing
from figureground.data.parts import Part
from figureground.data.subsets import spread
from figureground.report import cues
from figureground.report.page import Gallery, Picture
from figureground.shortcuts.cues import UNKNOWN, Cue
from figureground.shortcuts.findings import Findings

#: The most classes that are shown for a cue, pictures in a line, and exceptions of a class.
CLASSES, PICTURES, EXCEPTIONS = 6, 7, 14
#: Two cues go together if this share of their exceptions is common to both.
OVERLAP = 0.5


@dataclass(frozen=True)
class Shown:
    """One listed cue, as a page speaks of it."""

    found: Findings
    id: str
    #: What the stage `names` made of it, if anything: a `side` and its `names`.
    named: Mapping[str, Any]

    @classmethod
    def all(cls, found: Findings, names: Mapping[str, Any]) -> list["Shown"]:
        return [cls(found, each, names.get(each, {})) for each in found.cues]

    @property
    def cue(self) -> Cue:
        return self.found.cues[self.id]

    @property
    def side(self) -> int:
        """The side that is spoken of."""
        return self.named.get("side", self.found.telling_side(self.cue))

    @property
    def names(self) -> list[str]:
        """Phrases for that side, best first. A recorded value is its own name."""
        return self.named.get("names", []) if self.cue.visible else [self._plain]

    @property
    def _plain(self) -> str:
        if self.cue.sides:
            return self.cue.sides[self.side]
        return f"what is typical of '{self.found.classes[self.side]}' in {self.cue.sees}"

    @property
    def phrase(self) -> str:
        return self.names[0] if self.names else self._plain

    @property
    def subject(self) -> str:
        """The cue as a noun, with its id."""
        return f"{self.phrase if self.named.get('names') else self.cue.sees} ({self.id})"

    @property
    def shares(self) -> NDArray[np.float64]:
        """Of each class, the share on that side. It is NaN where the cue cannot be read."""
        return self.found.shares(self.cue)[:, self.side]

    @property
    def sentence(self) -> str:
        """Such as: 95% of 'melanoma' has coloured dots, and 5% of 'nevus'."""
        shares = self.shares
        middle = (np.nanmin(shares) + np.nanmax(shares)) / 2
        more, fewer = np.flatnonzero(shares >= middle), np.flatnonzero(shares < middle)
        names = np.array(self.found.classes)
        text = f"{_share(shares[more].mean())} of {listing(names[more], 3)} has {self.phrase}"
        if not len(fewer):
            return f"{text}."
        rest = listing(names[fewer]) if len(fewer) == 1 else "the other classes"
        return f"{text}, and {_share(shares[fewer].mean())} of {rest}."

    @property
    def goes_with(self) -> list[str]:
        """The ids of the other cues with mostly the same exceptions, which may be one thing."""
        own, ids = set(self.found.counter_examples(self.cue).tolist()), []
        for other, cue in self.found.cues.items():
            theirs = set(self.found.counter_examples(cue).tolist())
            if other != self.id and len(own & theirs) > OVERLAP * len(own | theirs):
                ids.append(other)
        return ids

    def figures(self) -> dict[str, Any]:
        """Its entry among the `cues` of audit.json."""
        cue, shares = self.cue, zip(self.found.classes, self.shares.tolist(), strict=True)
        return {
            "id": self.id,
            "verdict": cue.verdict,
            "names": self.names,
            "finding": self.sentence,
            "where": cue.sees,
            "question": cue.question,
            "shares": {name: None if np.isnan(s) else round(s, 4) for name, s in shares},
            "goes_with": self.goes_with,
            "evidence": cue.figures(),
            "counter_examples": self.found.names[self.found.counter_examples(cue)].tolist(),
        }

    def sections(self, parts: Sequence[Part]) -> list[Gallery]:
        """Its galleries, from the parts that hold the searched images."""
        places = {e.name: (p, row) for p in parts for row, e in enumerate(p.entries)}

        def picture(row: int) -> Picture:
            part, place = places[name := str(self.found.names[row])]
            return Picture(part.store.images[place], "", name)

        galleries = [self._sides(picture), self._place(picture), self._exceptions(picture)]
        return [gallery for gallery in galleries if gallery.lines]

    @property
    def _is_on_side(self) -> NDArray[np.bool_]:
        return self.found.sides(self.cue)[: self.found.searched] == self.side

    def _sides(self, picture: Callable[[int], Picture]) -> Gallery:
        found, cue, shares, lines = self.found, self.cue, self.shares, []
        known = found.sides(cue)[: found.searched] != UNKNOWN
        order = [label for label in np.argsort(-shares, kind="stable") if shares[label] >= 0]
        for label in (order[place] for place in spread(len(order), CLASSES)):
            own = known & (found.labels[: found.searched] == label)
            for word, side in (("with", self._is_on_side), ("without", ~self._is_on_side)):
                if len(rows := np.flatnonzero(own & side)):
                    heading = f"{found.classes[label]}, {word}: {_share(len(rows) / own.sum())}"
                    lines.append(
                        (heading, [list(map(picture, rows[spread(len(rows), PICTURES)].tolist()))])
                    )
        notes = [self.sentence, cue.doubt if cue.verdict != "yes" else ""]
        if self.named.get("names"):
            notes.append(f"The phrases that fit best are {listing(self.names)}.")
        fact = cues.fact(cue, found.classes)
        notes.append(f"{fact[0].upper()}{fact[1:]}.")
        if others := self.goes_with:
            notes.append(f"It has mostly the same exceptions as {', '.join(others)}.")
        if cue.question:
            notes.append(f"If it is a shortcut, give debias --ignore {self.id}.")
        kind = "a shortcut" if cue.verdict == "yes" else "inconclusive"
        title = f"{self.id}, {kind}: {self.phrase}"
        return Gallery(title, " ".join(filter(None, notes)), lines, large=True)

    def _place(self, picture: Callable[[int], Picture]) -> Gallery:
        maps, lines = self.cue.reading.maps, []
        if maps is not None:
            rows = np.flatnonzero(self._is_on_side)
            rows = rows[spread(len(rows), PICTURES)]
            plain = list(map(picture, rows.tolist()))
            lit = cues.highlighted(np.stack([each.pixels for each in plain]), maps[rows])
            lines = [("", [[Picture(a, "", b.name) for a, b in zip(lit, plain, strict=True)]])]
        return Gallery(f"Where {self.id} lies", "The bright parts show it.", lines, large=True)

    def _exceptions(self, picture: Callable[[int], Picture]) -> Gallery:
        found, lines = self.found, []
        rows = found.counter_examples(self.cue)
        counts = np.bincount(found.labels[rows])
        for label in np.argsort(-counts, kind="stable")[: min(CLASSES, np.count_nonzero(counts))]:
            pictures = map(picture, rows[found.labels[rows] == label][:EXCEPTIONS].tolist())
            named = [Picture(each.pixels, each.name, each.name) for each in pictures]
            lines.append((f"{found.classes[label]}: {counts[label]:,}", [named]))
        note = (
            f"In these {len(rows):,} images, the cue speaks for another class. A wrongly labelled "
            "image looks like that too. The clearest come first, and audit.json lists them all."
        )
        title = f"Counter-examples of {self.id}"
        if self.cue.question == "labels":
            title = f"Exceptions to {self.id}: are these labels right?"
        return Gallery(title, note, lines, large=True)


def _share(share: float) -> str:
    """In whole per cent, but 0% and 100% only where they are exact."""
    rounded = f"{share:.0%}"
    return f"{share:.1%}" if rounded in ("0%", "100%") and 0 < share < 1 else rounded
