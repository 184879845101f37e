"""The model that every run delivers: preparation, encoder, head, calibration and rejection."""

import hashlib
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
import safetensors.torch
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from figureground.data.images.cropping import fit_one
from figureground.data.layouts.names import NONE_OF_THESE
from figureground.errors import FiguregroundError, suggest
from figureground.model import familiarity, networks
from figureground.model.box_proposer import BoxProposer
from figureground.model.familiarity import Familiarity
from figureground.model.frozen import FeatureExtractor, Frozen
from figureground.model.photos import Photo, as_array, as_pixels, is_several, unprepared
from figureground.specs.network import NetworkSpec
from figureground.support import files
from figureground.synthesis.strokes.centring import centre_ink
from figureground.synthesis.tones import equalise

DESCRIPTION, WEIGHTS = "model.json", "model.safetensors"
#: An encoder's weights, where they are shared with the cache instead of being part of WEIGHTS.
LINKED = "backbone.safetensors"
FROZEN_BATCH = 8  # more would outgrow a CPU's cache
NO_DETECTOR = (
    "This model reads crops of one object, and cannot search whole photos. For one that can, run: "
    "figureground learn TEMPLATES -o DIR --scenes"
)

FRAMINGS: dict[str, Callable[[Tensor, tuple[int, ...]], Tensor]] = {
    "resize": networks.resize,
    "equalise": lambda images, size: equalise(networks.resize(images, size)),
    "centre-ink": centre_ink,
}


def _serialised(weights: Mapping[str, Tensor]) -> bytes:
    return safetensors.torch.save({key: value.contiguous() for key, value in weights.items()})


def save_weights(path: Path, network: nn.Module) -> None:
    files.write_bytes(path, _serialised(network.state_dict()))


def _prefixed(weights: Mapping[str, Tensor], part: str) -> dict[str, Tensor]:
    return {f"{part}.{name}": tensor for name, tensor in weights.items()}


def _part(weights: Mapping[str, Tensor], part: str) -> dict[str, Tensor]:
    """The opposite of `_prefixed`."""
    return {k.removeprefix(f"{part}."): v for k, v in weights.items() if k.startswith(f"{part}.")}


def _verified_weights(path: Path, saved: Mapping[str, Any]) -> dict[str, Tensor]:
    """The tensors of a file, if they are the ones that the description `saved` was written for.

    Formats before 4 have no checksum, so there only weights that are all zero are noticed.
    """
    weights = safetensors.torch.load_file(path)
    if saved["version"] >= 4:
        is_intact = files.sha256(path) == saved["sha256"][path.name]
    else:
        is_intact = any(tensor.any() for tensor in weights.values())
    if not is_intact:
        raise files.Damaged(
            f"{path} does not hold the weights that {DESCRIPTION} beside it was saved with: it is "
            "damaged, or from another model. Restore both files from one copy, or run the command "
            "that made them again."
        )
    return weights


class Classifier(nn.Module):
    """Maps float images (N, C, H, W) in [0, 1] to logits (N, len(classes)).

    Images must have `shape`, unless `framing` says how to bring them to it: `resize`,
    `equalise` (which also flattens their histograms), or `centre-ink` for line glyphs.

    One that `abstains` has also learned the answer "none of these", whose logit is zero.
    So has one with a `familiarity`, which then sets the probability of that answer.
    """

    def __init__(
        self,
        network: str,
        shape: Sequence[int],
        classes: Sequence[str],
        framing: str | None = None,
        *,
        pretrained: bool = False,
        abstains: bool = False,
    ) -> None:
        super().__init__()
        if framing and framing not in FRAMINGS:
            raise FiguregroundError(f"Unknown framing '{framing}'. {suggest(framing, FRAMINGS)}")
        self.framing = framing
        self.architecture = network
        self.shape = tuple(shape)
        self.classes = tuple(classes)
        self.abstains = abstains
        outputs = len(self.classes) + 1 if abstains else len(self.classes)
        self.network = networks.build(network, self.shape, outputs, pretrained)
        #: The kind and share by which `cropping.fit` brings a photograph to the input.
        self.crop: tuple[Any, ...] = ("ink" if self.shape[0] == 1 else "whole", 1)
        #: Logits are divided by it, which calibrates the probabilities.
        self.temperature = 1.0
        #: If it has one, it estimates whether an image shows any of the classes.
        self.familiarity: Familiarity | None = None
        #: The confidence below which the answer is "none of these", if there is one.
        self.threshold: float | None = None
        #: The side of a prepared photograph, where training images had another than `shape`.
        self.cropped_side: int | None = None
        #: For a head on cached features, the encoder and pooling that are saved in front of it.
        self.frozen: Frozen | None = None
        #: Those two as a network, once such a model is loaded.
        self.backbone: FeatureExtractor | None = None
        #: For logos and products, the pretrained detector that proposes boxes in whole photos.
        self.proposer: BoxProposer | None = None
        #: Where it was loaded from, if it was.
        self.folder: Path | None = None

    @property
    def detects(self) -> bool:
        """Whether `figureground.detect` can search whole photos with it."""
        return self.proposer is not None or hasattr(self.network, "proposer")

    @property
    def side(self) -> int:
        """The side of a prepared photograph. Centring crops again, and so gets more pixels."""
        return self.cropped_side or self.shape[1] * (2 if self.framing == "centre-ink" else 1)

    def prepare(self, photo: "Photo | Sequence[Photo]") -> NDArray[np.uint8]:
        """A photograph of any size as one image (C, H, W) for the network, or a list as a batch.

        It is a PIL image, or RGB as (H, W, 3) or (3, H, W), of uint8 or of floats in [0, 1].
        """
        if is_several(photo) and len(several := cast(Sequence[Photo], photo)):
            return np.stack([self.prepare(each) for each in several])
        return fit_one(as_pixels(cast(Photo, photo)), self.side, *self.crop)

    @property
    def has_none(self) -> bool:
        """Whether its probabilities leave room for "none of these"."""
        return self.abstains or self.familiarity is not None

    def _inputs(self, images: Tensor) -> Tensor:
        if self.framing:
            images = FRAMINGS[self.framing](images, self.shape[1:])
        return self.backbone(images) if self.backbone else images

    def _of_classes(self, logits: Tensor) -> Tensor:
        return logits[:, :-1] - logits[:, -1:] if self.abstains else logits

    def read(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The logits before any `familiarity`, and the features (N, V, F) that this reads."""
        logits, features = familiarity.read(self.network, self._inputs(images))
        return self._of_classes(logits), features

    def forward(self, images: Tensor) -> Tensor:
        if self.familiarity is None:
            return self._of_classes(self.network(self._inputs(images)))
        logits, features = self.read(images)
        shares = (logits / self.temperature).log_softmax(1)
        # `calibrated` divides by the temperature again, which must not soften the familiarity.
        return self.temperature * (shares + self.familiarity(logits, features))

    def calibrated(self, logits: Tensor) -> Tensor:
        """Class probabilities. If the model `has_none`, the rest is that of none of them."""
        return class_probabilities(logits / self.temperature, self.has_none)

    def answer(self, probabilities: NDArray[np.float32]) -> str:
        """For one row of `predict`: the likeliest class, or "none of these"."""
        is_accepted = accepts(probabilities.max(), self.threshold)
        return self.classes[probabilities.argmax()] if is_accepted else NONE_OF_THESE

    def predict(self, images: "Photo | Sequence[Photo]") -> NDArray[np.float32]:
        """Class probabilities (N, len(classes)) of prepared uint8 images (N, C, H, W).

        It also takes one photograph or a list of them, and prepares those itself.
        """
        fixed = self.shape[:1] if self.framing else self.shape
        photos = unprepared(images, fixed)
        images = self.prepare(photos) if photos else as_array(images)
        is_features = images.dtype == np.float16 and self.shape[1:] == (1, 1)
        if (
            (images.dtype != np.uint8 and not is_features)
            or images.ndim != 4
            or images.shape[1 : len(fixed) + 1] != fixed
        ):
            wanted = ", ".join(map(str, [*fixed, "H", "W"][:3]))
            raise FiguregroundError(
                f"The model takes uint8 images of shape (N, {wanted}), "
                f"but got {images.dtype} of shape {images.shape}. Convert them first."
            )
        logits = networks.apply(self, images, FROZEN_BATCH if self.backbone else 256)
        return self.calibrated(logits).cpu().numpy()

    def save(self, folder: str | os.PathLike[str], *, linked: bool = False) -> None:
        """Write model.json and model.safetensors, the first with a checksum of the second.

        `linked` shares an encoder's file with the cache, where many runs would repeat it.
        """
        weights, shape = self.network.state_dict(), self.shape
        checksums, backbone = {}, None
        if frozen := self.frozen:
            weights, shape = _prefixed(weights, "head"), (3, frozen.side, frozen.side)
            if frozen.figure:
                weights |= _prefixed(frozen.figure.state_dict(), "pooling")
            if linked and isinstance(frozen.published, Path):
                files.link(frozen.published, Path(folder, LINKED))
                checksums[LINKED] = files.remembered_sha256(frozen.published)
            else:
                weights |= _prefixed(frozen.weights, "backbone")
            backbone = frozen.document() | {"linked": LINKED in checksums}
        if self.familiarity:
            weights |= _prefixed(self.familiarity.state_dict(), "familiarity")
        if self.proposer:
            weights |= _prefixed(self.proposer.state_dict(), "proposer")
        content = _serialised(weights)
        checksums[WEIGHTS] = hashlib.sha256(content).hexdigest()
        spec = NetworkSpec(
            self.architecture, shape, self.framing, self.crop, self.cropped_side, self.abstains
        )
        description = spec.document() | {
            "backbone": backbone,
            "proposer": self.proposer.description if self.proposer else None,
            "classes": self.classes,
            "temperature": self.temperature,
            "threshold": self.threshold,
            "sha256": checksums,
        }
        # Neither file replaces an earlier one until both are written, so a full disk loses nothing.
        with files.atomic(Path(folder, WEIGHTS)) as scratch:
            scratch.write_bytes(content)
            files.write_document(Path(folder, DESCRIPTION), "model", description)

    @classmethod
    def load(cls, folder: str | os.PathLike[str], device: str | torch.device = "cpu") -> Self:
        """Read a folder written by `save`, in evaluation mode. Nothing is unpickled."""
        path = Path(folder, DESCRIPTION)  # the file that an error below is blamed on
        saved = files.read_document(path, "model")
        try:
            spec, classes, frozen = NetworkSpec.of(saved), saved["classes"], None
            path = Path(folder, WEIGHTS)
            weights, inputs = _verified_weights(path, saved), spec.shape
            familiar, proposing = _part(weights, "familiarity"), _part(weights, "proposer")
            weights = {k: v for k, v in weights.items() if not k.startswith("familiarity.")}
            if backbone := saved.get("backbone"):
                published = _part(weights, "backbone")
                if backbone["linked"]:
                    path = Path(folder, LINKED)
                    published = _verified_weights(path, saved)
                figure = _part(weights, "pooling")
                frozen = Frozen.from_document(backbone, published, figure, spec.shape[1])
                weights, inputs = _part(weights, "head"), (frozen.features, 1, 1)
            model = cls(spec.network, inputs, classes, spec.framing, abstains=spec.abstains)
            model.network.load_state_dict(weights)
            model.familiarity = Familiarity.of(familiar) if familiar else None
            if described := saved.get("proposer"):
                model.proposer = BoxProposer(described, proposing)
            if frozen:
                model.frozen, model.backbone = frozen, frozen.build()
        except (KeyError, TypeError, OSError, RuntimeError, safetensors.SafetensorError) as error:
            raise files.damaged(path, error) from None
        model.shape, model.crop, model.cropped_side = spec.shape, spec.crop or model.crop, spec.side
        model.temperature, model.threshold = saved.get("temperature", 1), saved.get("threshold")
        model.folder = Path(folder).absolute()
        return model.to(device).eval()


def with_none(logits: Tensor, abstains: bool) -> Tensor:
    """The logits of all answers. A model that abstains has a last one, "none of these", at zero."""
    return F.pad(logits, (0, 1)) if abstains else logits


def class_probabilities(logits: Tensor, abstains: bool) -> Tensor:
    """The classes' probabilities. What they lack of 1 is the probability of none of them."""
    return with_none(logits, abstains).softmax(1)[:, : logits.shape[1]]


def accepts(confidence: Any, threshold: float | None) -> Any:
    """Whether a confidence is enough to name a class. It is a number, an array or a tensor."""
    return confidence >= (threshold or 0)
