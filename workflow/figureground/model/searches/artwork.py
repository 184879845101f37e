"""Searches for flat artwork, with the proposer and the reader that `sign-detector` trains."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision import ops

from figureground.model.classifier import Classifier, accepts
from figureground.model.networks import proposer
from figureground.model.networks.sign_readers import FILL, LOOK, SignReader, view
from figureground.model.searches import corner, prevails

#: The levels of the image pyramid. The last finds objects of 4,000 pixels.
LEVELS = 8
#: The least objectness of a box that is read.
MIN_OBJECTNESS = 0.25
#: The most cells that propose a box, and the most boxes that are read.
MAX_CELLS, MAX_BOXES = 1500, 300
#: The IoUs from which two proposals, and two detections, are of one object.
SAME_PROPOSAL, SAME_OBJECT = 0.5, 0.3
#: Where one box lies inside another, the one with the higher confidence * area ** AREA_POWER is
#: kept. That favours a whole sign over a part of it.
AREA_POWER = 0.1
#: The side of the crop around a proposal, and the share of it that the proposal takes up.
CROP, CROP_FILL = 64, 0.7
#: Sharpens the probabilities, as label smoothing leaves the reader less sure than it should be.
TEMPERATURE = 0.7


class ArtworkSearch(nn.Module):
    """See `Detector`. A crop must reach the confidence `crop_threshold`, if there is one.

    A confidence never exceeds its objectness, so boxes below `threshold` are not read.
    """

    def __init__(self, model: Classifier, crop_threshold: float | None, threshold: float) -> None:
        super().__init__()
        network = model.network
        assert isinstance(network, SignReader)
        assert isinstance(network.proposer, proposer.Proposer)
        self.network, self.proposer = network.eval(), network.proposer.fused()
        self.classifier, self.crop_threshold = model.eval(), crop_threshold
        self.min_objectness = max(threshold, MIN_OBJECTNESS)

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

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        proposals, objectness = self._propose(image)
        probabilities, boxes = self._read(image.contiguous(), proposals)
        confidence, index = probabilities.amax(1) * objectness, probabilities.argmax(1)
        boxes = boxes.clamp_min(0).minimum(corner(image))
        kept = ops.nms(boxes, confidence, SAME_OBJECT)
        stays = prevails(boxes[kept], confidence[kept] * ops.box_area(boxes[kept]) ** AREA_POWER)
        if self.crop_threshold:
            stays = stays & self._is_known(image.contiguous(), boxes[kept], index[kept])
        kept = kept[stays]
        return index[kept], confidence[kept], boxes[kept]
