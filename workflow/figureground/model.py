"""A saved classifier: weights, class names and preprocessing in one folder."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from figureground import files, networks
from figureground.errors import FiguregroundError, suggest
from figureground.synthesis.centring import centre_ink
from figureground.synthesis.cropping import fit_one
from figureground.synthesis.tones import equalise

NONE_OF_THESE = "none of these"

FRAMINGS: dict[str, Callable[[Tensor, tuple[int, ...]], Tensor]] = {
    "resize": networks.resize,
    "equalise": lambda images, size: equalise(networks.resize(images, size)),
    "centre-ink": centre_ink,
}


def save_weights(path: Path, network: nn.Module) -> None:
    weights = {key: value.contiguous() for key, value in network.state_dict().items()}
    files.write_bytes(path, safetensors.torch.save(weights))


class Classifier(nn.Module):
    """Maps float images (N, C, H, W) in [0, 1] to logits (N, len(classes)).

    Images must have `shape`, unless `framing` says how to bring them to it: `resize`,
    `equalise` (which also flattens their histograms), or `centre-ink` for line glyphs.
    """

    def __init__(
        self,
        network: str,
        shape: Sequence[int],
        classes: Sequence[str],
        framing: str | None = None,
        *,
        pretrained: bool = False,
    ) -> None:
        super().__init__()
        if framing and framing not in FRAMINGS:
            raise FiguregroundError(f"Unknown framing '{framing}'. {suggest(framing, FRAMINGS)}")
        self.framing = framing
        self.architecture = network
        self.shape = tuple(shape)
        self.classes = tuple(classes)
        self.network = networks.build(network, self.shape, len(self.classes), pretrained)
        #: The kind and share by which `cropping.fit` brings a photograph to the input.
        self.crop: tuple[Any, ...] = ("ink" if self.shape[0] == 1 else "whole", 1)
        #: Logits are divided by it, which calibrates the probabilities.
        self.temperature = 1.0
        #: The confidence below which the answer is "none of these", if there is one.
        self.threshold: float | None = None

    @property
    def side(self) -> int:
        """Of a cropped photograph. Centring crops again, and so gets more pixels."""
        return self.shape[1] * (2 if self.framing == "centre-ink" else 1)

    def prepare(self, photo: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """An RGB photograph (3, H, W) of any size, as one image for `predict`."""
        return fit_one(photo, self.side, *self.crop)

    def forward(self, images: Tensor) -> Tensor:
        if self.framing:
            images = FRAMINGS[self.framing](images, self.shape[1:])
        return self.network(images)

    def predict(self, images: NDArray[np.uint8]) -> NDArray[np.float32]:
        """Class probabilities (N, len(classes)) of uint8 images (N, C, H, W)."""
        images = np.asarray(images)
        fixed = self.shape[:1] if self.framing else self.shape
        if (
            images.dtype != np.uint8
            or images.ndim != 4
            or images.shape[1 : len(fixed) + 1] != fixed
        ):
            wanted = ", ".join(map(str, [*fixed, "H", "W"][:3]))
            raise FiguregroundError(
                f"The model takes uint8 images of shape (N, {wanted}), "
                f"but got {images.dtype} of shape {images.shape}. Convert them first."
            )
        return (networks.apply(self, images) / self.temperature).softmax(1).cpu().numpy()

    def save(self, folder: str | os.PathLike[str]) -> None:
        save_weights(Path(folder, "model.safetensors"), self.network)
        description = {
            "network": self.architecture,
            "classes": self.classes,
            "preprocessing": {
                "shape": self.shape,
                "divide_by": 255,
                "framing": self.framing,
                "crop": self.crop,
            },
            "temperature": self.temperature,
            "threshold": self.threshold,
        }
        files.write_document(Path(folder, "model.json"), "model", description)

    @classmethod
    def load(cls, folder: str | os.PathLike[str], device: str | torch.device = "cpu") -> Self:
        """Read a folder written by `save`, in evaluation mode. Nothing is unpickled."""
        path = Path(folder, "model.json")
        saved = files.read_document(path, "model")
        try:
            steps = saved["preprocessing"]
            model = cls(saved["network"], steps["shape"], saved["classes"], steps["framing"])
            model.crop = tuple(steps.get("crop", model.crop))
            model.temperature, model.threshold = saved.get("temperature", 1), saved.get("threshold")
            path = Path(folder, "model.safetensors")
            model.network.load_state_dict(safetensors.torch.load_file(path))
        except (KeyError, TypeError, OSError, RuntimeError, safetensors.SafetensorError) as error:
            raise files.damaged(path, error) from None
        return model.to(device).eval()
