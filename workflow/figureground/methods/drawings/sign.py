"""Our recipe for coloured artwork: print it, weather it, set it in clutter and photograph it.

Two networks learn side by side, each from its own scenes: a finder that boxes the artwork in a
loose crop, and a reader that names it from a close view. Nothing here knows a class or a data set,
and a class may have several drawings.

Jin and Rinard's two ingredients are `reuse` (earlier images as contexts) and `pgd_steps`.
"""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from figureground.methods._base import Method, Metrics, TrainingData
from figureground.methods._losses import accuracy
from figureground.methods._settings import SignSettings
from figureground.methods.drawings._muon import Muon
from figureground.methods.drawings._reconstruction import Reconstruction
from figureground.methods.drawings._refinement import refine
from figureground.methods.drawings._warm_start import carry_over
from figureground.model.classifier import Classifier
from figureground.model.networks import resize, to_bytes, to_unit
from figureground.model.networks.sign_readers import FILL, SignReader
from figureground.model.precision import mixed_precision
from figureground.support.seeding import Streams, integers, permutation, uniform
from figureground.synthesis import textures
from figureground.synthesis.signs import decoys, scenes
from figureground.synthesis.signs.prints import Sheets
from figureground.synthesis.views import crop_and_flip

MEMORY = 100  # about how many of a drawing's latest images make its difficulty
#: The same for a decoy, which is seen far less often, and the `focus` among decoys.
DECOY_MEMORY, DECOY_FOCUS = 3, 0.85
#: What is left of each effect for decoys. An illegible one would teach that poor photos are none.
LEGIBLE = {"blur": 0.6, "damage": 0.5, "overexposed": 0.5}
#: The same for every effect in the images that calibrate a model. A threshold for "none of these"
#: rests on the poorest photos, and one from milder images would refuse too many real ones.
EVERYDAY, REFUSING = 0.5, 0.7


class Settings(SignSettings):
    network: Literal["sign-spotter", "wide-sign-spotter", "sign-reader", "wide-sign-reader"] = (
        "sign-spotter"
    )


class Sign(Method[SignSettings]):
    #: The last update's scenes, for the reader and for the finder.
    close: Tensor
    loose: Tensor
    #: For each drawing, a running mean of how badly it is read.
    difficulty: Tensor

    def __init__(self, settings: SignSettings, data: TrainingData, streams: Streams) -> None:
        super().__init__(settings, data, streams)
        self.steps, self.abstains = settings.updates, settings.decoys > 0
        self.classifier = self.new_classifier((3, settings.size, settings.size), "resize")
        self._add_optimisers()
        side, count = self.network.side, settings.batch_size + settings.decoys
        self.odds = 1 / data.labels.bincount()[data.labels]  # classes are equally likely
        drawings, self.labels, self.reading_odds = data.images, data.labels, self.odds
        if settings.decoys:
            different = min(settings.decoy_drawings, 3 * settings.updates)
            others, shown = decoys.decoys(drawings, different, streams.seed)
            drawings = torch.cat([drawings, others])
            labels = torch.where(shown < 0, len(data.classes), data.labels[shown])
            self.labels = torch.cat([data.labels, labels])
            self.reading_odds = torch.cat([self.odds, self.odds[shown[shown >= 0]] / decoys.RESET])
        self.large = Sheets.of(drawings, round(1.2 * side), len(data.images))
        if settings.reconstruction:
            self.reconstruction = Reconstruction(self.large, *self.network.features)
            self.add_optimiser(self.reconstruction.to(streams.device), settings.optimiser)
        glance = self.network.finder.side
        self.small = Sheets.of(data.images, glance * 3 // 4)
        # The finder's scenes have few pixels to begin with.
        self.sharper = settings.conditions.scaled(blur=0.5)
        self.legible = settings.conditions.scaled(**LEGIBLE)
        self.register_buffer("close", torch.zeros(count, 3, side, side))
        loose = 2 * round(settings.finding * settings.batch_size / 2)
        self.register_buffer("loose", torch.zeros(loose, 3, glance, glance))
        self.register_buffer("difficulty", torch.ones(len(drawings)))

    @property
    def network(self) -> SignReader:
        assert isinstance(self.classifier.network, SignReader)
        return self.classifier.network

    def _add_optimisers(self) -> None:
        adam, rate = self.settings.optimiser, self.settings.muon_lr
        weights = list(self.classifier.parameters())
        rest = [weight for weight in weights if weight.ndim < 4 or not rate]
        self.schedule(torch.optim.AdamW(rest, weight_decay=adam.weight_decay, fused=True), adam)
        if rate:
            muon = Muon([weight for weight in weights if weight.ndim == 4], rate, adam.weight_decay)
            self.schedule(muon, adam.model_copy(update={"lr": rate}))

    def start_from(self, earlier: Classifier) -> None:
        growth = carry_over(earlier, self.classifier).to(self.labels.device)
        self.reading_odds = self.reading_odds * growth[self.labels[: len(self.reading_odds)]]
        self.odds = self.odds * growth[self.data.labels]
        if self.settings.reconstruction:  # a random decoder would upset the trained reader
            torch.nn.init.zeros_(self.reconstruction.decoder.weight)

    def _clutter(self, count: int, size: int, rng: torch.Generator) -> Tensor:
        """Every other one is a crop of the user's own backgrounds, if there are any."""
        clutter, backgrounds = textures.backdrops(rng, count, size), self.data.backgrounds
        if backgrounds is not None:
            photos = to_unit(backgrounds[integers(rng, count // 2, below=len(backgrounds))])
            crops = crop_and_flip(resize(photos, (2 * size, 2 * size)), 0.1, rng)
            clutter[1::2] = resize(crops, (size, size))
        return clutter

    def _backdrops(self, earlier: Tensor, rng: torch.Generator) -> Tensor:
        """Earlier scenes are rolled aside, or their artwork would hide behind the new one."""
        count, size = len(earlier), earlier.shape[-1]
        fresh, half = self._clutter(count, size, rng), size // 2
        moved = earlier[permutation(rng, count)]
        moved = torch.cat([moved[::2].roll(half, 2), moved[1::2].roll((half, half), (2, 3))])
        return torch.where(uniform(rng, count, 1, 1, 1) < self.settings.reuse, moved, fresh)

    def _rows(self, rng: torch.Generator) -> Tensor:
        """The drawings of one update: the more often the worse they are read. Decoys come last."""
        settings, drawn = self.settings, len(self.reading_odds)
        parts = self.difficulty.clamp_min(1e-12).tensor_split([drawn])  # all may be 0
        own, others = (
            1 + focus * (part / part.mean() - 1)
            for part, focus in zip(parts, (settings.focus, DECOY_FOCUS), strict=True)
        )
        odds = self.reading_odds * own
        rows = odds.multinomial(settings.batch_size, replacement=True, generator=rng)
        if not settings.decoys:
            return rows
        more = drawn + others.multinomial(settings.decoys, replacement=True, generator=rng)
        return torch.cat([rows, more])

    def _reading_loss(
        self, rng: torch.Generator, more: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Tensor, Tensor]:
        """`more` are further views and their labels."""
        settings, count, reader = self.settings, len(self.close), self.network.reader
        rows = self._rows(rng)
        labels = self.labels[rows]
        boxes, backdrops = scenes.close_boxes(count, FILL, rng), self._backdrops(self.close, rng)
        own, others = slice(settings.batch_size), slice(settings.batch_size, None)
        shots = [
            scenes.shoot(self.large, rows[part], boxes[part], backdrops[part], conditions, rng)
            for part, conditions in ((own, settings.conditions), (others, self.legible))
            if len(rows[part])
        ]
        images = torch.cat(shots)
        self.close = refine(
            reader.eval(), images, labels, settings.pgd_steps, settings.pgd_step_size
        )
        images = self.close
        if more:
            images, labels = torch.cat([images, more[0]]), torch.cat([labels, more[1]])
        with mixed_precision(rng.device):
            features, logits = self.network.train().read(images)
        logits = logits.float()
        doubt = 1 - logits.detach().softmax(1).gather(1, labels[:, None])[:count, 0]
        memory = torch.where(rows < len(self.reading_odds), MEMORY, DECOY_MEMORY)
        self.difficulty.index_add_(0, rows, (doubt.square() - self.difficulty[rows]) / memory)
        self.difficulty.clamp_(0, 1)  # a decoy that was drawn several times overshoots
        loss = F.cross_entropy(logits, labels, label_smoothing=settings.label_smoothing)
        if weight := settings.reconstruction:
            loss = loss + weight * self.reconstruction(features[:count].float(), rows)
        return loss, accuracy(logits, labels)

    def _finding_loss(self, rng: torch.Generator) -> Tensor:
        rows = self.odds.multinomial(len(self.loose), replacement=True, generator=rng)
        boxes = scenes.loose_boxes(self.small.proportions[rows], rng)
        backdrops = self._backdrops(self.loose, rng)
        self.loose = scenes.shoot(self.small, rows, boxes, backdrops, self.sharper, rng)
        with mixed_precision(rng.device):
            return self.network.finder.train().loss(self.loose, boxes)

    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        reading, correct = self._reading_loss(self.streams("close", step))
        miss = self._finding_loss(self.streams("loose", step))
        return reading + miss, {"accuracy": correct, "miss": miss}

    def training_sample(self) -> tuple[Tensor, Tensor]:
        """Loose crops, to try finder and reader together, in milder conditions."""
        rng, count = self.streams("sample"), 256
        rows = self.odds.multinomial(count, replacement=True, generator=rng)
        size = self.settings.size
        boxes = scenes.loose_boxes(self.large.proportions[rows], rng)
        backdrops = self._clutter(count, size, rng)
        conditions = self.sharper.milder(REFUSING if self.abstains else EVERYDAY)
        images = scenes.shoot(self.large, rows, boxes, backdrops, conditions, rng)
        return to_bytes(images), self.data.labels[rows]

    def examples(self) -> tuple[Tensor, Tensor]:
        rng = self.streams("examples")
        rows = torch.arange(len(self.odds), device=rng.device).repeat(3)
        earlier = self.close[rows % len(self.close)]
        boxes, backdrops = scenes.close_boxes(len(rows), FILL, rng), self._backdrops(earlier, rng)
        rows = rows[permutation(rng, len(rows))]  # damage and shake go by place in the batch
        images = scenes.shoot(self.large, rows, boxes, backdrops, self.settings.conditions, rng)
        return to_bytes(images), self.data.labels[rows]
