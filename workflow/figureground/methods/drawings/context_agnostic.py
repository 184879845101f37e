"""Context-agnostic learning from one template a class (Jin and Rinard 2021, Algorithm 2).

Each class has a context slot. In every round the slots are shuffled among the classes, so a
context that the model has just tied to one class comes back behind another. `contexts` and
`pgd_steps` give the paper's five variants.

The defaults are the digit settings of the authors' code, from which the published figures came;
docs/differences.md lists where that code departs from the paper.
"""

from typing import ClassVar, Literal

import torch
import torch.nn.functional as F
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from figureground.methods._base import Method, Metrics, TrainingData, accuracy
from figureground.methods._settings import Adam
from figureground.methods.drawings._refinement import for_refinement, refine, refine_within
from figureground.model.networks import resize, to_bytes, to_unit
from figureground.specs.settings import MethodSettings, Share
from figureground.support.seeding import Streams, permutation, uniform
from figureground.synthesis.renderer import augment, is_sign, observe, pose_signs, random_blur
from figureground.synthesis.settings import Augmentation, Jitter, Range
from figureground.synthesis.tones import equalise, jitter


class Settings(MethodSettings):
    study: ClassVar[str | None] = "template"

    network: str = "digit-net"
    #: Whether batch norm stays in evaluation mode, where it is a fixed affine layer.
    frozen_norm: bool = True
    #: The sides at which images are augmented and then trained on, if not the templates' own.
    drawn_at: PositiveInt | None = None
    size: PositiveInt | None = None
    updates: PositiveInt = 6000
    #: Images of each class in an update.
    rounds: PositiveInt = 5
    optimiser: Adam = Adam(lr=1e-4, weight_decay=1e-4)
    augmentation: Augmentation = Augmentation()
    #: The shares of the training between which augmentation rises from none to full.
    ramp: Range = (2 / 300, 52 / 300)
    #: What a slot holds: new noise in every round, noise that is kept, or the last image.
    contexts: Literal["fresh", "kept", "previous"] = "previous"
    #: The probability that a slot is refilled with noise after a round.
    refresh: Share = 0.21
    #: Random contexts are uniform between 0 and this.
    noise: Share = 0.5
    pgd_steps: NonNegativeInt = 8
    pgd_step_size: PositiveFloat = 1.6 / 255
    #: For signs only: their colour changes, and how far refinement may move their own pixels.
    jitter: Jitter = Jitter()
    foreground_bound: Share = 4 / 255


class ContextAgnostic(Method[Settings]):
    #: (N, C, H, W): one context for each template.
    slots: Tensor
    #: (rounds * N, C, H, W): the images of the last update.
    latest: Tensor

    def __init__(self, settings: Settings, data: TrainingData, streams: Streams) -> None:
        super().__init__(settings, data, streams)
        self.steps = settings.updates
        self.templates = to_unit(data.images)
        if settings.drawn_at:
            self.templates = resize(self.templates, (settings.drawn_at,) * 2)
        own = tuple(self.templates.shape[2:])
        self.size = (settings.size,) * 2 if settings.size else own
        self.has_signs = is_sign(self.templates)
        plain = resize(self.templates, self.size)[:, :3]
        self.classifier = self.new_classifier(
            plain.shape[1:], "equalise" if self.has_signs else "resize"
        )
        self.add_optimiser(self.classifier, settings.optimiser)
        self.register_buffer("slots", self._noise(len(plain), 0, streams("slots")))
        self.register_buffer("latest", plain.repeat(settings.rounds, 1, 1, 1))

    def _noise(self, count: int, strength: float, rng: torch.Generator) -> Tensor:
        """Random contexts. Behind signs they are jittered and blurred, as the signs are."""
        settings = self.settings
        noise = uniform(rng, count, *self.classifier.shape, high=settings.noise)
        return self._photograph(noise, strength, rng) if self.has_signs else noise

    def _photograph(self, images: Tensor, strength: float, rng: torch.Generator) -> Tensor:
        images = jitter(images, self.settings.jitter, strength, rng)
        return random_blur(images, self.settings.augmentation, strength, rng)

    def _objects(self, copies: int, strength: float, rng: torch.Generator) -> Tensor:
        """`copies` random poses of every template.

        A sign is jittered and blurred in front of noise, then cut out along its unblurred edge.
        """
        settings, templates = self.settings, self.templates.repeat(copies, 1, 1, 1)
        if not self.has_signs:
            return resize(augment(templates, settings.augmentation, strength, rng), self.size)
        colours, opacity = pose_signs(templates, settings.augmentation, strength, rng).split(3, 1)
        masks = opacity >= 0.5
        scenes = colours.where(masks, uniform(rng, *colours.shape, high=settings.noise))
        return resize(torch.cat([self._photograph(scenes, strength, rng), masks], 1), self.size)

    def _refine(self, network: nn.Module, posed: Tensor, contexts: Tensor) -> tuple[Tensor, Tensor]:
        """Refine one round. Returns the images to train on, and those to keep as contexts.

        In the first, a sign's own pixels stay within `foreground_bound`, and the whole image is
        then equalised.
        """
        settings, images, labels = self.settings, observe(posed, contexts), self.data.labels
        steps, size = settings.pgd_steps, settings.pgd_step_size
        if not self.has_signs:
            images = refine(network, images, labels, steps, size)
            return images, images
        bounds = torch.where(posed[:, 3:] >= 0.5, settings.foreground_bound, 1)
        bounded, free = refine_within(network, images, labels, steps, size, bounds)
        return equalise(bounded), free

    def strength(self, step: int) -> float:
        """The strength of the augmentation at `step`, from 0 to 1."""
        start, end = (share * self.steps for share in self.settings.ramp)
        return 1 if step >= end else max(step - start, 0) / max(end - start, 1)

    def draw(self, step: int) -> list[Tensor]:
        """The images of each round of one update. The slots are updated on the way."""
        settings, count, strength = self.settings, len(self.templates), self.strength(step)
        objects = self._objects(settings.rounds, strength, self.streams("poses", step))
        rng = self.streams("contexts", step)
        refresh = 1 if settings.contexts == "fresh" else settings.refresh
        network = self.classifier.eval().network
        network = for_refinement(network) if settings.pgd_steps else network
        rounds = []
        for posed in objects.split(count):
            contexts = self.slots[permutation(rng, count)]
            images, unbounded = self._refine(network, posed, contexts)
            rounds.append(images)
            kept = unbounded if settings.contexts == "previous" else contexts
            refilled = uniform(rng, count, 1, 1, 1) < refresh
            self.slots = torch.where(refilled, self._noise(count, strength, rng), kept)
        return rounds

    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        rounds = self.draw(step)
        self.latest = torch.cat(rounds)
        labels = self.data.labels.repeat(len(rounds))
        network = self.classifier.network  # without the framing, which `draw` has done
        if self.settings.frozen_norm:
            logits = network(self.latest)
        else:  # each round has batch statistics of its own
            network.train()
            logits = torch.cat([network(images) for images in rounds])
        loss = len(rounds) * F.cross_entropy(logits, labels)  # the sum of the rounds' means
        return loss, {"accuracy": accuracy(logits, labels)}

    def training_sample(self) -> tuple[Tensor, Tensor]:
        """Images at full strength, or the easy ones of the ramp would win every selection."""
        rng, copies = self.streams("sample"), max(1, 1000 // len(self.templates))
        objects = self._objects(copies, 1, rng)
        images = observe(objects, self._noise(len(objects), 1, rng))
        return to_bytes(images), self.data.labels.repeat(copies)

    def examples(self) -> tuple[Tensor, Tensor]:
        return to_bytes(self.latest), self.data.labels.repeat(self.settings.rounds)
