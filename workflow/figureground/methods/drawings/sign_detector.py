"""The recipe `sign`, with a proposal network that finds the artwork in whole photos.

The proposer learns from mosaics of small synthetic photographs, and knows no classes. Its surest
mistakes in each update are shown to the reader as "none of these", and its best boxes by their
class, so the reader learns on the very crops that it will be asked about.
"""

from typing import Any, ClassVar, Literal

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeInt, PositiveInt
from torch import Tensor, nn
from torchvision import ops

from figureground.methods._base import Metrics, TrainingData
from figureground.methods._settings import SignSettings
from figureground.methods.drawings import sign
from figureground.model.networks import proposer
from figureground.model.networks.sign_readers import FILL
from figureground.model.precision import mixed_precision
from figureground.specs.artwork import Request
from figureground.support.seeding import Streams, permutation, send, uniform
from figureground.synthesis import textures
from figureground.synthesis.signs import mosaics, scenery
from figureground.synthesis.signs.prints import Sheets

#: Distances from an object's middle, in cells. Within the first a cell must report it, and within
#: the second it may.
CENTRAL, NEAR = 0.75, 1.1
#: The IoUs with an object above which a proposal shows it, and below which it is a mistake.
HIT_IOU, MISS_IOU = 0.5, 0.25
#: Boxes above this size, in pixels, are preferred for the reader.
LEGIBLE_SIZE = 17
#: Factors on the conditions for a mosaic, whose objects have few pixels to begin with.
MOSAIC_CONDITIONS = {"blur": 0.12, "dusk": 0.8, "light": 0.7, "fade": 0.8}


class Settings(SignSettings):
    given: ClassVar[str] = "a prior: flat artwork; sample photographs of scikit-image as scenery"

    network: Literal["sign-detector"] = "sign-detector"
    batch_size: int = Field(48, ge=8, multiple_of=4)
    decoys: int = Field(12, ge=4, multiple_of=4)
    decoy_drawings: PositiveInt = 500
    finding: float = Field(0.35, ge=0.25, le=1)
    #: How many images the proposer gets in an update. Each has 14 objects.
    mosaics: PositiveInt = 2
    #: How many of its wrong and of its right boxes the reader is shown.
    mined: NonNegativeInt = Field(12, le=100)
    found: NonNegativeInt = Field(8, le=100)
    #: How many backgrounds are made.
    scenery: int = Field(400, ge=2)

    @classmethod
    def for_learn(cls, request: Request) -> dict[str, Any]:
        updates = request.updates({"quick": 600, "standard": 2200, "long": 6000})
        return super().for_learn(request) | {"updates": updates}


def proposal_losses(maps: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    """The objectness loss and the box loss, from maps (N, H, W, 5) and true boxes (N, M, 4)."""
    centres, maps = proposer.centres(maps).flatten(0, 1), maps.flatten(1, 2)
    middles, extents = ops.box_convert(truth, "xyxy", "cxcywh").split(2, 2)
    away, nearest = (centres[:, None] - middles[:, None]).abs().amax(3).min(2)
    middles, extents = (each.take_along_dim(nearest[..., None], 1) for each in (middles, extents))
    size, is_near = proposer.size(extents), away < NEAR * proposer.STRIDE
    is_in_range = (size > proposer.SMALLEST) & (size < 1.1 * proposer.LARGEST)
    is_object = is_in_range & (away < CENTRAL * proposer.STRIDE)
    focal = ops.sigmoid_focal_loss(maps[..., 0], is_object.float(), alpha=-1, gamma=1)
    objectness = (focal * (is_object | ~is_near)).sum() / is_object.sum().clamp_min(1)
    wanted = torch.cat(
        [(middles - centres) / proposer.STRIDE, (extents / proposer.USUAL_SIZE).log()], 2
    )
    miss = (maps[..., 1:] - wanted).abs() * send(torch.tensor([1, 1, 2, 2]), maps.device)
    return objectness, (miss.sum(2) * is_near).sum() / is_near.sum()


class SignDetector(sign.Sign):
    settings: Settings

    def __init__(self, settings: Settings, data: TrainingData, streams: Streams) -> None:
        super().__init__(settings, data, streams)
        self.tiny = Sheets.of(data.images, 28)
        self.scenery = scenery.scenery(
            settings.scenery, streams.seed, data.images, data.backgrounds
        ).to(streams.device)
        self.mosaic_conditions = settings.conditions.scaled(**MOSAIC_CONDITIONS)

    def _clutter(self, count: int, size: int, rng: torch.Generator) -> Tensor:
        clutter = textures.backdrops(rng, count, size)
        clutter[1::2] = mosaics.crops(self.scenery, count // 2, size, rng)
        return clutter

    def mosaics(self, rng: torch.Generator) -> tuple[Tensor, Tensor, Tensor]:
        """The proposer's images, and their objects' boxes (N, M, 4) and labels (N, M)."""
        count = self.settings.mosaics
        rows = self.chances.multinomial(count * mosaics.OBJECTS, replacement=True, generator=rng)
        tiles, plain = count * mosaics.TILES, count * mosaics.TILES // 8
        busy = mosaics.crops(self.scenery, tiles - plain, mosaics.TILE, rng)
        backdrops = torch.cat([busy, textures.backdrops(rng, plain, mosaics.TILE)])
        images, boxes = mosaics.shoot(
            self.tiny, rows, backdrops[permutation(rng, tiles)], self.mosaic_conditions, rng
        )
        return images, boxes, self.data.labels[rows].view(-1, count).T

    def _mine(
        self, images: Tensor, maps: Tensor, truth: Tensor, labels: Tensor, rng: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        """The reader's views of the best boxes and of the surest wrong ones, and their labels."""
        boxes, none = proposer.boxes(maps).flatten(1, 2), len(self.data.classes)
        overlap, nearest = ops.box_iou(boxes, truth).max(2)
        scores = maps[..., 0].masked_fill(overlap.view(maps.shape[:3]) > MISS_IOU, -torch.inf)
        peaks = scores.masked_fill(scores < F.max_pool2d(scores, 3, 1, 1), -torch.inf)
        is_legible = proposer.size(boxes[..., 2:] - boxes[..., :2]) > LEGIBLE_SIZE
        merit = overlap + 0.2 * is_legible + 0.15 * uniform(rng, *overlap.shape)
        counts = (merit, self.settings.found), (peaks, self.settings.mined)
        chosen = torch.cat([values.flatten().topk(count).indices for values, count in counts])
        framed = proposer.widened(boxes.flatten(0, 1)[chosen], FILL)
        regions = torch.cat([(chosen // boxes.shape[1])[:, None], framed], 1)
        views = ops.roi_align(images, regions, self.network.side, sampling_ratio=1, aligned=True)
        answers = torch.where(overlap > HIT_IOU, labels.gather(1, nearest), none)
        return views, answers.flatten()[chosen]

    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        rng, network = self.streams("mosaics", step), self.network.proposer
        assert isinstance(network, nn.Module)
        images, truth, labels = self.mosaics(rng)
        with mixed_precision(rng.device):
            maps = network.train()(images)
        objectness, box_loss = proposal_losses(maps, truth)
        mined = self._mine(images, maps.detach(), truth, labels, rng)
        reading, correct = self._reading_loss(self.streams("close", step), mined)
        miss = self._finding_loss(self.streams("loose", step))
        metrics = {"accuracy": correct, "miss": miss, "objectness": objectness, "box": box_loss}
        return reading + miss + objectness + box_loss, metrics
