"""The predictor that every run delivers: preparation, backbone, mask, head and calibration."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from figureground.data.images.cropping import fit_one
from figureground.data.layouts.names import NONE_OF_THESE
from figureground.errors import FiguregroundError, suggest
from figureground.model import networks, rejection
from figureground.model.frozen import LINKED, Frozen
from figureground.model.photos import Photo, as_array, as_pixels, is_several, unprepared
from figureground.model.pooling import Pooling
from figureground.specs.network import NetworkSpec
from figureground.support import files
from figureground.synthesis.strokes.centring import centre_ink
from figureground.synthesis.tones import equalise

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


def _write(path: Path, weights: Mapping[str, Tensor]) -> None:
    contiguous = {key: value.contiguous() for key, value in weights.items()}
    files.write_bytes(path, safetensors.torch.save(contiguous))


def _part(weights: Mapping[str, Tensor], name: str) -> dict[str, Tensor]:
    return {k.removeprefix(f"{name}."): v for k, v in weights.items() if k.startswith(f"{name}.")}


def save_weights(path: Path, network: nn.Module) -> None:
    _write(path, network.state_dict())


class Classifier(nn.Module):
    """Maps float images (N, C, H, W) in [0, 1] to logits (N, len(classes)).

    Images must have `shape`, unless `framing` says how to bring them to it: `resize`,
    `equalise` (which also flattens their histograms), or `centre-ink` for line glyphs.

    One that `abstains` has also learned the answer "none of these", whose logit is zero.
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
        self.network = networks.build(network, self.shape, len(self.classes) + abstains, pretrained)
        #: The kind and share by which `cropping.fit` brings a photograph to the input.
        self.crop: tuple[Any, ...] = ("ink" if self.shape[0] == 1 else "whole", 1)
        #: Logits are divided by it, which calibrates the probabilities.
        self.temperature = 1.0
        #: The confidence below which the answer is "none of these", if there is one.
        self.threshold: float | None = None
        #: The side of a prepared photograph, where training images had another than `shape`.
        self.cropped_side: int | None = None
        #: The backbone and mask through which `network` sees an image, if it does.
        self.frozen: Frozen | None = None
        self.backbone: nn.Module | None = None
        self.pooling: Pooling | None = None

    @property
    def detects(self) -> bool:
        """Whether `figureground.detect` can search whole photos with it."""
        return hasattr(self.network, "proposer")

    @property
    def side(self) -> int:
        """Of a cropped photograph. Centring crops again, and so gets more pixels."""
        return self.cropped_side or self.shape[1] * (2 if self.framing == "centre-ink" else 1)

    def prepare(self, photo: "Photo | Sequence[Photo]") -> NDArray[np.uint8]:
        """A photograph of any size as one image (C, H, W) for the network, or a list as a batch.

        It is a PIL image, or RGB as (H, W, 3) or (3, H, W), of uint8 or of floats in [0, 1].
        """
        if is_several(photo) and len(several := cast(Sequence[Photo], photo)):
            return np.stack([self.prepare(each) for each in several])
        return fit_one(as_pixels(cast(Photo, photo)), self.side, *self.crop)

    def forward(self, images: Tensor) -> Tensor:
        if self.framing:
            images = FRAMINGS[self.framing](images, self.shape[1:])
        for part in filter(None, (self.backbone, self.pooling)):
            images = part(images)
        logits = self.network(images)
        return logits[:, :-1] - logits[:, -1:] if self.abstains else logits

    def calibrated(self, logits: Tensor) -> Tensor:
        """Class probabilities. If the model abstains, the rest is that of none of them."""
        return rejection.probabilities(logits / self.temperature, self.abstains)

    def answer(self, probabilities: NDArray[np.float32]) -> str:
        """For one row of `predict`: the likeliest class, or "none of these"."""
        is_accepted = rejection.accepts(probabilities.max(), self.threshold)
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
        """`linked` shares a backbone's file with the cache, where many runs would repeat it."""
        weights, shape, backbone = self.network.state_dict(), self.shape, None
        if frozen := self.frozen:
            parts = {
                "head": weights,
                "pooling": frozen.pooling.state_dict() if frozen.pooling else {},
            }
            if linked and isinstance(frozen.published, Path):
                files.link(frozen.published, Path(folder, LINKED))
            else:
                parts["backbone"] = frozen.weights
            shape = 3, frozen.side, frozen.side
            backbone = {"config": frozen.config, "linked": "backbone" not in parts}
            weights = {f"{part}.{k}": v for part, each in parts.items() for k, v in each.items()}
        spec = NetworkSpec(
            self.architecture,
            shape,
            self.framing,
            self.crop,
            self.cropped_side,
            backbone,
            self.abstains,
        )
        answers = {
            "classes": self.classes,
            "temperature": self.temperature,
            "threshold": self.threshold,
        }
        _write(Path(folder, "model.safetensors"), weights)
        files.write_document(Path(folder, "model.json"), "model", spec.document() | answers)

    @classmethod
    def load(cls, folder: str | os.PathLike[str], device: str | torch.device = "cpu") -> Self:
        """Read a folder written by `save`, in evaluation mode. Nothing is unpickled."""
        path = Path(folder, "model.json")
        saved = files.read_document(path, "model")
        try:
            spec, classes, frozen = NetworkSpec.of(saved), saved["classes"], None
            weights = safetensors.torch.load_file(path := Path(folder, "model.safetensors"))
            if spec.backbone:
                mask, is_linked = _part(weights, "pooling"), spec.backbone["linked"]
                published = Path(folder, LINKED) if is_linked else _part(weights, "backbone")
                pooling = Pooling.of(mask) if mask else None
                frozen = Frozen(spec.backbone["config"], published, pooling, spec.shape[1])
            head = (frozen.features, 1, 1) if frozen else spec.shape
            model = cls(spec.network, head, classes, spec.framing, abstains=spec.abstains)
            model.network.load_state_dict(_part(weights, "head") if frozen else weights)
            model.shape, model.crop, model.cropped_side = (
                spec.shape,
                spec.crop or model.crop,
                spec.side,
            )
            model.temperature, model.threshold = saved.get("temperature", 1), saved.get("threshold")
            if frozen:
                path = frozen.published if isinstance(frozen.published, Path) else path
                model.frozen, model.backbone, model.pooling = frozen, frozen.build(), frozen.pooling
        except (KeyError, TypeError, OSError, RuntimeError, safetensors.SafetensorError) as error:
            raise files.damaged(path, error) from None
        return model.to(device).eval()
