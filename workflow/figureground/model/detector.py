"""Finds a classifier's classes in whole photos: propose boxes, read each, suppress repeats."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from figureground.data.layouts.entries import Entry
from figureground.errors import FiguregroundError
from figureground.model.classifier import NO_DETECTOR, Classifier, accepts
from figureground.model.inference import Unreadable, decoded, frames_of, place
from figureground.model.photos import Photo, as_pixels
from figureground.model.searches.artwork import ArtworkSearch
from figureground.model.searches.objects import ObjectSearch

#: The confidence from which a box is reported, unless another is asked for.
THRESHOLD = 0.5
COLUMNS = ("path", "label", "confidence", "x1", "y1", "x2", "y2")


class Detector(nn.Module):
    """Maps one uint8 photograph (1, H, W, 3) to class indices, confidences and boxes, surest first.

    A box is x1, y1, x2, y2, in pixels from the top left corner.

    Without a `threshold`, a box needs the confidence `THRESHOLD`, and its crop must pass the
    model's own threshold, if it has one. That was set on crops, and a box's confidence has another
    scale. `keeps_unsure` also gives the boxes of lower confidence, which average precision ranks.
    """

    def __init__(
        self, model: Classifier, threshold: float | None = None, *, keeps_unsure: bool = False
    ) -> None:
        super().__init__()
        if not model.detects:
            raise FiguregroundError(NO_DETECTOR)
        self.classes = model.classes
        self.threshold = THRESHOLD if threshold is None else threshold
        if keeps_unsure:
            self.threshold = 0
        crop_threshold = model.threshold if threshold is None else None
        self.search: ArtworkSearch | ObjectSearch
        if model.proposer:
            self.search = ObjectSearch(model, crop_threshold)
        else:
            self.search = ArtworkSearch(model, crop_threshold, self.threshold)

    def forward(self, photos: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        index, confidence, boxes = self.search(photos.permute(0, 3, 1, 2) / 255)
        (kept,) = accepts(confidence, self.threshold).nonzero(as_tuple=True)
        return index[kept], confidence[kept], boxes[kept]

    @torch.inference_mode()
    def find(self, photo: Photo) -> NDArray[np.float32]:
        """Search one photo. Each row (M, 6) is a box, its class index and its confidence."""
        pixels = torch.tensor(as_pixels(photo), device=next(self.parameters()).device)
        index, confidence, boxes = self(pixels.permute(1, 2, 0)[None].contiguous())
        return torch.cat([boxes, index[:, None], confidence[:, None]], 1).cpu().numpy()


@dataclass(frozen=True)
class Searched:
    """A photo or a video's frame, and the boxes that were found in it."""

    #: None for a photograph in memory.
    path: str | None
    #: (3, H, W), upright.
    pixels: NDArray[np.uint8]
    #: As `Detector.find` gives them.
    boxes: NDArray[np.float32]
    #: For a video, the `frame` and `time`.
    place: dict[str, Any] = field(default_factory=dict)

    def rows(self, classes: Sequence[str]) -> list[dict[str, Any]]:
        cells = (
            (self.path, classes[int(index)], confidence, *(round(edge, 1) for edge in box))
            for *box, index, confidence in self.boxes.tolist()
        )
        return [dict(zip(COLUMNS, row, strict=True)) | self.place for row in cells]


def search(
    detector: Detector, images: Sequence[Entry | Photo], broken: Unreadable
) -> Iterator[Searched]:
    """Search each image in turn. Files that cannot be read are added to `broken`."""
    for path, pixels in decoded(images, broken):
        yield Searched(path, pixels, detector.find(pixels))


def search_video(
    detector: Detector, video: Path, every: int, broken: Unreadable
) -> Iterator[Searched]:
    """Search each `every`-th frame in turn."""
    for frame in frames_of(video, every, broken):
        yield Searched(str(video), frame.pixels, detector.find(frame.pixels), place(frame))
