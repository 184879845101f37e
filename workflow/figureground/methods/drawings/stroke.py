"""Our recipe for line glyphs: trace each template into strokes, and write them out again.

Warping a picture cannot open a closed shape or add a loop; a pen can. Real images are centred and
scaled by their own ink, so the network spends nothing on position or size. Nothing here knows a
class or a data set, and a class may have several drawings.

Jin and Rinard's two ingredients are `ghost` (earlier images as contexts) and `pgd_steps`.
"""

from typing import Any, ClassVar, Literal

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from figureground.methods._base import Method, Metrics, TrainingData, accuracy, carry_over
from figureground.methods._settings import Adam
from figureground.methods.drawings._refinement import refine
from figureground.model.classifier import Classifier
from figureground.model.networks import to_bytes
from figureground.specs.artwork import Request, without_none
from figureground.specs.settings import MethodSettings, Share
from figureground.support.seeding import Streams, permutation, uniform
from figureground.synthesis.settings import Handwriting
from figureground.synthesis.strokes.pen import Glyphs, write
from figureground.synthesis.strokes.tracing import SPACING, trace


class Settings(MethodSettings):
    study: ClassVar[str | None] = "template"
    artwork: ClassVar[tuple[str, ...]] = ("stroke",)
    given: ClassVar[str] = "a prior: the ink is pen strokes"
    rates: ClassVar[tuple[str, ...]] = ("optimiser.lr",)

    network: str = "stroke-net"
    #: The side of the network's input.
    size: int = Field(32, ge=20, multiple_of=2)
    #: How real images are brought to that size. `resize` is for ablation.
    framing: Literal["centre-ink", "resize"] = "centre-ink"
    updates: PositiveInt = 3000
    batch_size: int = Field(64, ge=2)
    optimiser: Adam = Adam(lr=5e-3, cosine=True)
    label_smoothing: Share = 0.1
    hand: Handwriting = Handwriting()
    #: The greatest brightness at which an image of the last update shows behind a new one.
    ghost: Share = 0.3
    pgd_steps: NonNegativeInt = 0
    pgd_step_size: PositiveFloat = 0.05

    @classmethod
    def for_learn(cls, request: Request) -> dict[str, Any]:
        updates = request.updates({"quick": 800, "standard": 1500, "long": 9000})
        hand = without_none(rotation=request.rotation)
        return without_none(size=request.size) | {"updates": updates, "hand": hand}


class Stroke(Method[Settings]):
    #: The images of the last update, and their labels.
    latest: Tensor
    latest_labels: Tensor

    def __init__(self, settings: Settings, data: TrainingData, streams: Streams) -> None:
        super().__init__(settings, data, streams)
        self.steps = settings.updates
        strokes = [trace(glyph) for glyph in data.images[:, 0].cpu().numpy()]
        self.glyphs = Glyphs.of(strokes, streams.device)
        length = SPACING * sum(len(line) - 1 for glyph in strokes for line in glyph) / len(strokes)
        self.hand = settings.hand.suited_to(length)
        self.chances = 1 / data.labels.bincount()[data.labels]  # classes are equally likely
        shape = (1, settings.size, settings.size)
        self.classifier = self.new_classifier(shape, settings.framing)
        self.add_optimiser(self.classifier, settings.optimiser)
        self.register_buffer("latest", torch.zeros(settings.batch_size, *shape))
        self.register_buffer("latest_labels", torch.zeros(settings.batch_size, dtype=torch.long))

    def start_from(self, earlier: Classifier) -> None:
        growth = carry_over(earlier, self.classifier).to(self.chances.device)
        self.chances *= growth[self.data.labels]

    def _write(self, count: int, rng: torch.Generator) -> tuple[Tensor, Tensor]:
        """`count` handwritten images of random classes, and their labels."""
        rows = self.chances.multinomial(count, replacement=True, generator=rng)
        images = write(self.glyphs[rows], self.settings.size, self.hand, rng)
        return images, self.data.labels[rows]

    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        settings, count = self.settings, self.settings.batch_size
        images, labels = self._write(count, self.streams("pen", step))
        rng = self.streams("contexts", step)
        brightness = uniform(rng, count, 1, 1, 1, high=settings.ghost)
        images = images.maximum(brightness * self.latest[permutation(rng, count)])

        network = self.classifier.network  # without the centring, which `write` has done
        images = refine(network.eval(), images, labels, settings.pgd_steps, settings.pgd_step_size)
        self.latest, self.latest_labels = images, labels
        logits = network.train()(images)
        loss = F.cross_entropy(logits, labels, label_smoothing=settings.label_smoothing)
        return loss, {"accuracy": accuracy(logits, labels)}

    def training_sample(self) -> tuple[Tensor, Tensor]:
        images, labels = self._write(500, self.streams("sample"))
        return to_bytes(images), labels

    def examples(self) -> tuple[Tensor, Tensor]:
        return to_bytes(self.latest), self.latest_labels
