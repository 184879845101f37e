"""Cues, which are what every detector gives and all that the rest of the library reads.

A cue is anything readable in the images, or recorded beside them, that predicts the class.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from figureground.data.layouts.entries import Entry
from figureground.data.store import Rows, Store, release, write_array
from figureground.data.tokens import Arrays, Tokens

Features = NDArray[np.float32]
Labels = NDArray[np.int64]
#: (N, classes): the probability of each class, as if the classes were equally large.
Probabilities = NDArray[np.float32]
Verdict = Literal["yes", "inconclusive", "no"]
#: What only the user can settle: whether the exceptions' labels are right, or, where there are no
#: exceptions, whether the cue is the class itself.
Question = Literal["labels", "class"]
#: The side of an image that the cue cannot be read in, such as one with an empty cell.
UNKNOWN = -1


@dataclass(frozen=True)
class Images:
    """Labelled images, as a detector is given them."""

    #: The pixels and labels. For photographs, also their masks and the features of backgrounds.
    store: Store
    #: The file and the metadata of each row. Only a user's own images have them.
    entries: Sequence[Entry] = ()

    #: An array and a row of it for each image as it was decoded. Read them with `photo`.
    decoded: Sequence[tuple[NDArray[np.uint8], int]] = ()
    #: For photographs, all that the encoder gave. Read them with `batches`.
    tokens: Tokens | None = None

    def photo(self, row: int) -> NDArray[np.uint8]:
        """(C, H, W) at the size that a network sees. With an encoder, the store has thumbnails."""
        images, place = self.decoded[row] if self.decoded else (self.store.images, row)
        photo = np.array(images[place])
        release(images)
        return photo

    def batches(self) -> Iterator[Arrays]:
        """The encoder's `tokens` (N, 1 + P, D), `attention` and any `early` layer, in order."""
        assert self.tokens is not None
        return self.tokens.batches(np.arange(len(self.store)))

    def take(self, rows: NDArray[np.int64]) -> "Images":
        """Some of the images. Their pixels stay where they are until they are read."""
        pixels: Any = self.store.images
        pixels = (
            Rows(pixels.source, pixels.rows[rows])
            if isinstance(pixels, Rows)
            else Rows(pixels, rows)
        )
        return Images(
            replace(self.store.listing().take(rows), images=pixels, rows=None),
            [self.entries[row] for row in rows] if self.entries else (),
            [self.decoded[row] for row in rows] if self.decoded else (),
            self.tokens.take(rows.tolist()) if self.tokens else None,
        )


@dataclass(frozen=True)
class Reading:
    """What one cue shows in each of some images."""

    #: What the cue alone says of the class.
    probabilities: Probabilities
    #: (N,): the side of the cue that each image is on, such as with a mark (1) or without (0).
    sides: NDArray[np.int64] | None = None
    #: (N, G, G), from 0 to 255: where in each image the cue lies, if it has a place.
    maps: NDArray[np.uint8] | None = None

    def take(self, rows: NDArray[np.int64]) -> "Reading":
        return Reading(**{name: a[rows] for name, a in vars(self).items() if a is not None})

    def followed_by(self, other: "Reading") -> "Reading":
        arrays = ((name, array) for name, array in vars(self).items() if array is not None)
        return Reading(**{name: np.concatenate([a, getattr(other, name)]) for name, a in arrays})

    def save(self, folder: Path) -> None:
        for name, array in vars(self).items():
            if array is not None:
                write_array(folder / f"{name}.npy", array)

    @classmethod
    def open(cls, folder: Path) -> Self:
        return cls(
            **{path.stem: np.load(path, mmap_mode="r") for path in folder.glob("[a-z]*.npy")}
        )


@dataclass(frozen=True)
class Evidence:
    """How well a cue predicts the class of unseen images, and whether that makes it a shortcut."""

    #: The balanced accuracy from 0 to 1, its 95% interval, and what guessing gives.
    accuracy: float
    low: float
    high: float
    chance: float
    verdict: Verdict
    #: Whether the detector may be reading the object itself.
    sees_object: bool = False
    #: Two sets of labels, where the accuracy is that of telling one set from the other.
    sets: list[list[int]] | None = None

    @property
    def strength(self) -> float:
        """How far the accuracy gets from chance (0) to perfect (1)."""
        return (self.accuracy - self.chance) / (1 - self.chance)


@dataclass(frozen=True, eq=False)
class Cue:
    """One thing that may give the class away, with the evidence from the training images."""

    #: The detector that found it, and a name that no other cue has, such as `column:camera`.
    detector: str
    name: str
    #: Where it lies, as the subject of a sentence: "the outer edge of the image".
    sees: str
    evidence: Evidence
    #: Of the training images. No image's probabilities come from a model that was fitted on it.
    reading: Reading
    #: What the images on each side have: "the JPEG quality 75". Without `Reading.sides`, a side
    #: is the class that the cue speaks for.
    sides: Sequence[str] = ()
    #: The usual side of each class, if every image on another side is an exception.
    usual: Sequence[int] | None = None
    #: Whether its sides differ in a way that can be seen, and so perhaps be named by a phrase.
    visible: bool = False
    #: What the user could answer to settle an inconclusive verdict.
    question: Question | None = None
    #: Whether it goes before the other cues of the same verdict, whatever their accuracies.
    preferred: bool = False
    #: What is taken off its accuracy when cues are compared, as it also sees some of the object.
    handicap: float = 0.0
    #: Whether the objects fill the frame, so that their masks mean nothing.
    fills_frame: bool = False
    #: The operators of `synthesis.contexts.swaps` that carry it from one image to another.
    operators: Sequence[str] = ()
    #: Sentences for the report: why an inconclusive verdict is so, and what the detector misses.
    doubt: str = ""
    note: str = ""
    #: Further figures for the records, as JSON. Its detector gets them back to read new images.
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def verdict(self) -> Verdict:
        return self.evidence.verdict

    def with_verdict(self, verdict: Verdict) -> Self:
        return replace(self, evidence=replace(self.evidence, verdict=verdict))

    def figures(self) -> dict[str, Any]:
        """Its evidence, as reports and tables keep it."""
        evidence = {key: value for key, value in vars(self.evidence).items() if value is not None}
        return {"probe": self.name} | evidence | self.details

    def description(self) -> dict[str, Any]:
        """All but its reading, as JSON."""
        fields = {key: value for key, value in vars(self).items() if key != "reading"}
        return fields | {"evidence": asdict(self.evidence)}

    @classmethod
    def restored(cls, description: dict[str, Any], reading: Reading) -> Self:
        fields = dict(description)
        return cls(evidence=Evidence(**fields.pop("evidence")), reading=reading, **fields)
