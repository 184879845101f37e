"""Our recipe for coloured artwork: print it, weather it, set it in clutter and photograph it.

Two networks learn side by side, each from its own scenes: a finder that boxes the artwork in a
loose crop, and a reader that names it from a close view. Nothing here knows a class or a data set,
and a class may have several drawings.

Jin and Rinard's two ingredients are `reuse` (earlier images as contexts) and `pgd_steps`.
"""

from collections.abc import Iterable
from typing import Any, Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from figureground.methods._base import Method, Metrics, TrainingData, accuracy, carry_over
from figureground.methods._settings import SignSettings
from figureground.methods.drawings._refinement import refine
from figureground.model.classifier import Classifier
from figureground.model.networks import resize, to_bytes, to_unit
from figureground.model.networks.sign_readers import FILL, SignReader
from figureground.model.precision import fastest_type, mixed_precision
from figureground.specs.artwork import Request
from figureground.support.seeding import Streams, integers, permutation, uniform
from figureground.synthesis import textures
from figureground.synthesis.signs import decoys, scenes
from figureground.synthesis.signs.prints import Sheets
from figureground.synthesis.views import crop_and_flip

#: A drawing's difficulty is a running mean over about this many of its latest images. A decoy is
#: seen far less often.
MEMORY, DECOY_MEMORY = 100, 3
#: The setting `focus`, among decoys.
DECOY_FOCUS = 0.85
#: Factors on the conditions for decoys. Illegible ones would teach the model to refuse poor photos.
DECOY_CONDITIONS = {"blur": 0.6, "damage": 0.5, "overexposed": 0.5}
#: The factor on all conditions for the images that calibrate a model. The threshold for "none of
#: these" rests on the poorest photos, and one from milder images would refuse too many real ones.
CALIBRATION, CALIBRATION_WITH_DECOYS = 0.5, 0.7
MUON_MOMENTUM = 0.9
#: The side, in pixels, of the artwork that `Reconstruction` redraws from one cell of the features.
UPSCALE = 4


class Settings(SignSettings):
    network: Literal["sign-spotter", "wide-sign-spotter", "sign-reader", "wide-sign-reader"] = (
        "sign-spotter"
    )

    @classmethod
    def for_learn(cls, request: Request) -> dict[str, Any]:
        updates = request.updates({"quick": 450, "standard": 1200, "long": 6000})
        network = "wide-sign-spotter" if request.effort == "long" else "sign-spotter"
        values = super().for_learn(request) | {"network": network}
        if request.rejects:  # decoys teach it "none of these", which takes half as long again
            updates = round(1.5 * updates)
            values |= {"batch_size": 48, "decoys": 32, "decoy_drawings": min(updates, 3000)}
            values |= {"reconstruction": 3, "label_smoothing": 0.3}
        return values | {"updates": updates}


def orthogonalise(matrix: Tensor, steps: int = 4) -> Tensor:
    """Bring all singular values near 1, by a quintic Newton-Schulz iteration."""
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(steps):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=3.4445)
    return matrix


class Muon(torch.optim.Optimizer):
    """The Muon optimiser for convolution kernels: momentum, orthogonalised before each step.

    torch's own takes only matrices and always works in bfloat16, which most CPUs emulate slowly.
    """

    def __init__(self, kernels: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(kernels, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for kernel in group["params"]:
            if not self.state[kernel]:
                self.state[kernel]["momentum"] = torch.zeros_like(kernel)
            momentum = self.state[kernel]["momentum"].lerp_(kernel.grad, 1 - MUON_MOMENTUM)
            # Nesterov's look ahead, in the kernel's own layout, which has the channels last.
            ahead = kernel.grad.lerp(momentum, MUON_MOMENTUM).permute(0, 2, 3, 1)
            direction = orthogonalise(ahead.flatten(1).to(fastest_type(kernel.device)))
            kernel.mul_(1 - group["lr"] * group["weight_decay"])
            kernel.sub_(direction.view(ahead.shape).permute(0, 3, 1, 2), alpha=group["lr"])


class Reconstruction(nn.Module):
    """An auxiliary loss: from the reader's features of a photograph, redraw the clean artwork.

    A label only says that a decoy is none of the classes. Its drawing says what it shows instead,
    so the features come to describe any symbol, and not only those that tell the classes apart.
    """

    def __init__(self, sheets: Sheets, channels: int, cells: int) -> None:
        super().__init__()
        self.decoder = nn.Conv2d(channels, 3 * UPSCALE**2, 3, padding=1)
        self.targets = sheets.thumbnails(UPSCALE * cells)

    def forward(self, features: Tensor, rows: Tensor) -> Tensor:
        """The loss for features (N, channels, cells, cells) of the drawings `rows`."""
        return F.mse_loss(F.pixel_shuffle(self.decoder(features), UPSCALE), self.targets[rows])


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
        side, finder_side = self.network.side, self.network.finder.side
        #: The drawings, ready to print at the finder's size. `large` is at the reader's.
        self.small = Sheets.of(data.images, finder_side * 3 // 4)
        #: How likely each drawing is in the finder's scenes. All classes are equally likely.
        self.chances = 1 / data.labels.bincount()[data.labels]
        #: The same for the reader, which also sees the classes' lettering in other typefaces.
        self.reading_chances = self.chances
        drawings, self.labels = data.images, data.labels
        if settings.decoys:
            different = min(settings.decoy_drawings, 3 * settings.updates)
            made, shown = decoys.decoys(drawings, self.small.is_one_ink(), different, streams.seed)
            drawings = torch.cat([drawings, made])
            labels = torch.where(shown < 0, len(data.classes), data.labels[shown])
            self.labels = torch.cat([data.labels, labels])
            retyped = self.chances[shown[shown >= 0]] / decoys.RETYPINGS
            self.reading_chances = torch.cat([self.chances, retyped])
        self.large = Sheets.of(drawings, round(1.2 * side), len(data.images))
        if settings.reconstruction:
            self.reconstruction = Reconstruction(self.large, *self.network.features)
            self.add_optimiser(self.reconstruction.to(streams.device), settings.optimiser)
        # The finder's scenes have few pixels to begin with.
        self.finder_conditions = settings.conditions.scaled(blur=0.5)
        self.decoy_conditions = settings.conditions.scaled(**DECOY_CONDITIONS)
        close = settings.batch_size + settings.decoys
        self.register_buffer("close", torch.zeros(close, 3, side, side))
        loose = 2 * round(settings.finding * settings.batch_size / 2)
        self.register_buffer("loose", torch.zeros(loose, 3, finder_side, finder_side))
        self.register_buffer("difficulty", torch.ones(len(drawings)))

    @property
    def network(self) -> SignReader:
        assert isinstance(self.classifier.network, SignReader)
        return self.classifier.network

    def _add_optimisers(self) -> None:
        adam, rate = self.settings.optimiser, self.settings.muon_lr
        weights = list(self.classifier.parameters())
        kernels = [weight for weight in weights if weight.ndim == 4]
        rest = [weight for weight in weights if weight.ndim < 4] if rate else weights
        self.schedule(torch.optim.AdamW(rest, weight_decay=adam.weight_decay, fused=True), adam)
        if rate:
            muon = Muon(kernels, rate, adam.weight_decay)
            self.schedule(muon, adam.model_copy(update={"lr": rate}))

    def start_from(self, earlier: Classifier) -> None:
        growth = carry_over(earlier, self.classifier).to(self.labels.device)
        labels = self.labels[: len(self.reading_chances)]
        self.reading_chances = self.reading_chances * growth[labels]
        self.chances = self.chances * growth[self.data.labels]
        if self.settings.reconstruction:  # a random decoder would upset the trained reader
            torch.nn.init.zeros_(self.reconstruction.decoder.weight)

    def _clutter(self, count: int, size: int, rng: torch.Generator) -> Tensor:
        """New backdrops. If the user gave backgrounds, every other one is a crop of those."""
        clutter, backgrounds = textures.backdrops(rng, count, size), self.data.backgrounds
        if backgrounds is not None:
            photos = to_unit(backgrounds[integers(rng, count // 2, below=len(backgrounds))])
            crops = crop_and_flip(resize(photos, (2 * size, 2 * size)), 0.1, rng)
            clutter[1::2] = resize(crops, (size, size))
        return clutter

    def _backdrops(self, earlier: Tensor, rng: torch.Generator) -> Tensor:
        """Backdrops for one update: new ones, and for the share `reuse` the `earlier` scenes.

        Those are rolled aside, or their artwork would hide behind the new one.
        """
        count, size = len(earlier), earlier.shape[-1]
        fresh, half = self._clutter(count, size, rng), size // 2
        moved = earlier[permutation(rng, count)]
        moved = torch.cat([moved[::2].roll(half, 2), moved[1::2].roll((half, half), (2, 3))])
        return torch.where(uniform(rng, count, 1, 1, 1) < self.settings.reuse, moved, fresh)

    def _rows(self, rng: torch.Generator) -> Tensor:
        """The drawings of one update, with the decoys last. Misread ones are drawn more often."""
        settings, drawn = self.settings, len(self.reading_chances)
        parts = self.difficulty.clamp_min(1e-12).tensor_split([drawn])  # all may be 0
        own, others = (
            1 + focus * (part / part.mean() - 1)
            for part, focus in zip(parts, (settings.focus, DECOY_FOCUS), strict=True)
        )
        chances = self.reading_chances * own
        rows = chances.multinomial(settings.batch_size, replacement=True, generator=rng)
        if not settings.decoys:
            return rows
        more = drawn + others.multinomial(settings.decoys, replacement=True, generator=rng)
        return torch.cat([rows, more])

    def _reading_loss(
        self, rng: torch.Generator, more: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Tensor, Tensor]:
        """The reader's loss and accuracy on new close scenes, and on `more` views and labels."""
        settings, count, reader = self.settings, len(self.close), self.network.reader
        rows = self._rows(rng)
        labels = self.labels[rows]
        boxes, backdrops = scenes.close_boxes(count, FILL, rng), self._backdrops(self.close, rng)
        own, others = slice(settings.batch_size), slice(settings.batch_size, None)
        parts = (own, settings.conditions), (others, self.decoy_conditions)
        shots = [
            scenes.shoot(self.large, rows[part], boxes[part], backdrops[part], conditions, rng)
            for part, conditions in parts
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
        memory = torch.where(rows < len(self.reading_chances), MEMORY, DECOY_MEMORY)
        self.difficulty.index_add_(0, rows, (doubt.square() - self.difficulty[rows]) / memory)
        self.difficulty.clamp_(0, 1)  # a decoy that was drawn several times overshoots
        loss = F.cross_entropy(logits, labels, label_smoothing=settings.label_smoothing)
        if weight := settings.reconstruction:
            loss = loss + weight * self.reconstruction(features[:count].float(), rows)
        return loss, accuracy(logits, labels)

    def _finding_loss(self, rng: torch.Generator) -> Tensor:
        """The finder's loss on new loose scenes."""
        rows = self.chances.multinomial(len(self.loose), replacement=True, generator=rng)
        boxes = scenes.loose_boxes(self.small.proportions[rows], rng)
        backdrops = self._backdrops(self.loose, rng)
        self.loose = scenes.shoot(self.small, rows, boxes, backdrops, self.finder_conditions, rng)
        with mixed_precision(rng.device):
            return self.network.finder.train().loss(self.loose, boxes)

    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        reading, correct = self._reading_loss(self.streams("close", step))
        miss = self._finding_loss(self.streams("loose", step))
        return reading + miss, {"accuracy": correct, "miss": miss}

    def _loose_crops(self, rows: Tensor, rng: torch.Generator) -> Tensor:
        """uint8 crops of some drawings, to try finder and reader together, in milder conditions."""
        boxes = scenes.loose_boxes(self.large.proportions[rows], rng)
        backdrops = self._clutter(len(rows), self.settings.size, rng)
        strength = CALIBRATION_WITH_DECOYS if self.abstains else CALIBRATION
        conditions = self.finder_conditions.milder(strength)
        return to_bytes(scenes.shoot(self.large, rows, boxes, backdrops, conditions, rng))

    def training_sample(self) -> tuple[Tensor, Tensor]:
        rng = self.streams("sample")
        rows = self.chances.multinomial(256, replacement=True, generator=rng)
        return self._loose_crops(rows, rng), self.data.labels[rows]

    def decoy_sample(self) -> Tensor:
        """An image of each decoy, like those of `training_sample`."""
        rng = self.streams("decoy sample")
        rows = torch.arange(len(self.reading_chances), len(self.labels), device=rng.device)
        return self._loose_crops(rows, rng)

    def examples(self) -> tuple[Tensor, Tensor]:
        rng = self.streams("examples")
        rows = torch.arange(len(self.chances), device=rng.device).repeat(3)
        earlier = self.close[rows % len(self.close)]
        boxes, backdrops = scenes.close_boxes(len(rows), FILL, rng), self._backdrops(earlier, rng)
        rows = rows[permutation(rng, len(rows))]  # damage and shake depend on the row
        images = scenes.shoot(self.large, rows, boxes, backdrops, self.settings.conditions, rng)
        return to_bytes(images), self.data.labels[rows]
