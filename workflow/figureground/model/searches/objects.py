"""Searches for logos and products: a pretrained detector proposes boxes, and an encoder reads them.

The settings were chosen on photos of the eight development brands.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision import ops

from figureground.model.classifier import Classifier, accepts
from figureground.model.searches import corner, prevails

#: Proposals rank by objectness times area to this power, which favours a whole over its parts.
AREA_POWER = 0.25
#: The IoU from which two proposals are of one object, and that from which they are averaged.
SAME_OBJECT, AVERAGED = 0.4, 0.5
#: Each box that is read costs a pass through the encoder. These are the most that are, and the
#: least score of one as a share of the best one's.
MAX_BOXES, LEAST_SHARE = 16, 0.2
#: What a crop adds on each side of its box, as a share of the box.
MARGIN = 0.08
#: The factor on the confidence of a box that holds a surer one, or lies in one.
NESTED = 0.3


class ObjectSearch(nn.Module):
    """See `Detector`. A crop must reach the confidence `crop_threshold`, if there is one."""

    def __init__(self, model: Classifier, crop_threshold: float | None) -> None:
        super().__init__()
        self.model, self.crop_threshold = model.eval(), crop_threshold

    def _propose(self, image: Tensor, limits: Tensor) -> tuple[Tensor, Tensor]:
        """Boxes in pixels, and their scores, the best first."""
        assert self.model.proposer
        whole = torch.cat([torch.zeros_like(limits[:3]), limits[:2]])[None]
        square = ops.roi_align(image, whole, self.model.proposer.side, aligned=True)
        boxes, objectness = self.model.proposer(square)
        scores = objectness * ops.box_area(boxes) ** AREA_POWER + 1e-12
        kept = ops.nms(boxes, scores, SAME_OBJECT)
        is_early = torch.ones_like(kept).cumsum(0) <= MAX_BOXES
        kept = kept[is_early & (scores[kept] >= LEAST_SHARE * scores.max())]
        is_itself = kept[:, None] == torch.ones_like(scores).cumsum(0) - 1
        weights = ((ops.box_iou(boxes[kept], boxes) > AVERAGED) | is_itself) * scores
        return limits * (weights @ boxes) / weights.sum(1, keepdim=True), scores[kept]

    def _read(self, image: Tensor, boxes: Tensor, limits: Tensor) -> Tensor:
        """The class probabilities of the crop around each box."""
        margins = MARGIN * (boxes[:, 2:] - boxes[:, :2])
        around = (boxes + torch.cat([-margins, margins], 1)).clamp_min(0).minimum(limits)
        crops = ops.roi_align(image, F.pad(around, (1, 0)), self.model.side, aligned=True)
        return self.model.calibrated(self.model(crops))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        image, limits = image.contiguous(), corner(image)
        boxes, scores = self._propose(image, limits)
        reading, index = self._read(image, boxes, limits).max(1)
        # Objectness has no fixed scale, so a box is compared with the best one of a known class.
        shares = (scores / (scores * reading).max().clamp_min(1e-20)).clamp(max=1)
        confidence = reading * shares.sqrt()
        confidence = torch.where(prevails(boxes, confidence), confidence, NESTED * confidence)
        kept = ops.nms(boxes, confidence, AVERAGED)
        kept = kept[accepts(reading[kept], self.crop_threshold)]
        return index[kept], confidence[kept], boxes[kept]
