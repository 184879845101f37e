"""Finds a classifier's classes in whole photos: propose boxes, read each, suppress repeats."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn
from torchvision import ops

from figureground.data.layouts.entries import Entry
from figureground.errors import FiguregroundError
from figureground.model.classifier import NO_DETECTOR, Classifier, accepts
from figureground.model.inference import Unreadable, decoded, frames_of, place
from figureground.model.networks import proposer
from figureground.model.networks.sign_readers import FILL, LOOK, SignReader, view
from figureground.model.photos import Photo, as_pixels

#: The confidence from which a box is reported, unless another is asked for.
THRESHOLD = 0.5
#: The levels of the image pyramid. The last finds objects of 4,000 pixels.
LEVELS = 8
#: The least objectness of a box that is read.
MIN_OBJECTNESS = 0.25
#: The most cells that propose a box, and the most boxes that are read.
MAX_CELLS, MAX_BOXES = 1500, 300
#: The IoUs from which two proposals, and two detections, are of one object.
SAME_PROPOSAL, SAME_OBJECT = 0.5, 0.3
#: Two boxes are nested if this share of the smaller lies inside the other. Only one then stays.
INSIDE = 0.7
#: Nested boxes compete by confidence times area to this power, which favours a whole over a part.
AREA_POWER = 0.1
#: The side of the crop around a proposal, and the share of it that the proposal takes up.
CROP, CROP_FILL = 64, 0.7
#: Sharpens the probabilities, as label smoothing leaves the reader less sure than it should be.
TEMPERATURE = 0.7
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
        network = model.network
        assert isinstance(network, SignReader)
        assert isinstance(network.proposer, proposer.Proposer)
        self.network, self.proposer = network.eval(), network.proposer.fused()
        self.classes = model.classes
        self.threshold = THRESHOLD if threshold is None else threshold
        if keeps_unsure:
            self.threshold = 0
        self.classifier = model.eval()
        self.crop_threshold = model.threshold if threshold is None else None
        # A confidence never exceeds its objectness, so boxes below the threshold need no reading.
        self.min_objectness = max(self.threshold, MIN_OBJECTNESS)

    def _propose(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Boxes that may hold an object, from every level of the pyramid, and their objectness."""
        boxes, logits, margin = [], [], proposer.STRIDE
        for level in range(LEVELS):
            maps = self.proposer(F.pad(image, (margin,) * 4, mode="replicate"))
            boxes.append((proposer.boxes(maps).reshape(-1, 4) - margin) * 2**level)
            logits.append(maps[..., 0].reshape(-1))
            image = F.avg_pool2d(F.pad(image, (0, 1, 0, 1), mode="replicate"), 2)
        padded = F.pad(torch.cat(logits), (0, MAX_CELLS), value=-30.0)  # for a small image
        scores, cells = padded.sigmoid().topk(MAX_CELLS)
        likely = F.pad(torch.cat(boxes), (0, 0, 0, MAX_CELLS))[cells]
        # The best always stays, as an exported network cannot read an empty batch.
        (kept,) = (scores >= scores[0].clamp(max=self.min_objectness)).nonzero(as_tuple=True)
        kept = kept[ops.nms(likely[kept], scores[kept], SAME_PROPOSAL)]
        kept = kept[torch.ones_like(kept).cumsum(0) <= MAX_BOXES]
        return likely[kept], scores[kept]

    def _read(self, image: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        """Class probabilities and refined boxes.

        Each is a mean over two views: the proposed box, and the box that the network finds in it.
        """
        network, around = self.network, proposer.widened(boxes, CROP_FILL)
        crops = ops.roi_align(image, F.pad(around, (1, 0)), CROP, aligned=True)
        proposed = F.pad(torch.zeros_like(boxes[:, :2]), (0, 2), value=math.log(CROP_FILL))
        found = network.look(crops, proposed, LOOK)
        views = (view(crops, each, FILL, network.side) for each in (proposed, found))
        first, second = ((network.reader(each) / TEMPERATURE).softmax(1) for each in views)
        middles, extents = ops.box_convert(around, "xyxy", "cxcywh").split(2, 1)
        moved = torch.cat([middles + found[:, :2] * extents / 2, found[:, 2:].exp() * extents], 1)
        return (first + second)[:, :-1] / 2, (boxes + ops.box_convert(moved, "cxcywh", "xyxy")) / 2

    def _is_known(self, image: Tensor, boxes: Tensor, index: Tensor) -> Tensor:
        """Whether the classifier accepts the crop around each box as the class `index`."""
        model, around = self.classifier, proposer.widened(boxes, CROP_FILL)
        crops = ops.roi_align(image, F.pad(around, (1, 0)), model.shape[1], aligned=True)
        confidence = model.calibrated(model(crops)).gather(1, index[:, None])[:, 0]
        return accepts(confidence, self.crop_threshold)

    def forward(self, photos: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        image = photos.permute(0, 3, 1, 2) / 255
        proposals, objectness = self._propose(image)
        probabilities, boxes = self._read(image.contiguous(), proposals)
        confidence = probabilities.amax(1) * objectness
        height, width = (
            torch.ones_like(line).sum() for line in (image[0, 0, :, 0], image[0, 0, 0])
        )
        boxes = boxes.clamp_min(0).minimum(torch.stack([width, height, width, height]))
        kept = ops.nms(boxes, confidence, SAME_OBJECT)
        index = probabilities.argmax(1)
        stays = prevails(boxes[kept], confidence[kept]) & accepts(confidence[kept], self.threshold)
        if self.crop_threshold:
            stays = stays & self._is_known(image.contiguous(), boxes[kept], index[kept])
        kept = kept[stays]
        return index[kept], confidence[kept], boxes[kept]

    @torch.inference_mode()
    def find(self, photo: Photo) -> NDArray[np.float32]:
        """Search one photo. Each row (M, 6) is a box, its class index and its confidence."""
        pixels = torch.tensor(as_pixels(photo), device=next(self.parameters()).device)
        index, confidence, boxes = self(pixels.permute(1, 2, 0)[None].contiguous())
        return torch.cat([boxes, index[:, None], confidence[:, None]], 1).cpu().numpy()


def prevails(boxes: Tensor, confidence: Tensor) -> Tensor:
    """Whether each box has an area, and is the best of those that it holds or lies in."""
    starts, ends, areas = boxes[:, :2], boxes[:, 2:], ops.box_area(boxes)
    shared = (ends[:, None].minimum(ends) - starts[:, None].maximum(starts)).clamp_min(0)
    is_nested = shared[..., 0] * shared[..., 1] > INSIDE * areas[:, None].minimum(areas)
    merit = confidence * areas**AREA_POWER
    return (areas >= 1) & ((is_nested & (merit[:, None] > merit)).float().sum(0) == 0)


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
