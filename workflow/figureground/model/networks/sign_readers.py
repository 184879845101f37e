"""Networks that find a sign in a crop with any margin, then read it from a close, square view.

The finder and the reader are trained apart: the renderer knows where it put the sign, so the finder
needs no gradient from the reader, and the reader spends nothing on position or size.

A box is (x, y, log half-width, log half-height), in an image that spans ±1.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from figureground.support import mps


class Tone(nn.Module):
    """Takes out exposure, and adds a fourth channel of local contrast for shadows and glare."""

    def forward(self, images: Tensor) -> Tensor:
        with torch.autocast(images.device.type, enabled=False):
            tones = (images + 0.03).log()
            side = tones.shape[-1]
            near, middle = _gaussian(side, side / 12, tones), _gaussian(side, side / 5, tones)
            weights = middle[side // 2, :, None] * middle[side // 2]
            grey = tones.mean(1, keepdim=True)
            tones = tones - (grey * weights).sum((2, 3), keepdim=True)
            variance = (tones.square().mean(1, keepdim=True) * weights).sum((2, 3), keepdim=True)
            detail = grey - near @ grey @ near.T
            local = near @ detail.square() @ near.T + 0.02 * variance + 1e-5
            stacked = torch.cat([tones * (variance + 1e-4).rsqrt(), detail * local.rsqrt()], 1)
        return stacked.contiguous(memory_format=torch.channels_last)


def _gaussian(side: int, spread: float, like: Tensor) -> Tensor:
    """The matrix (side, side) that blurs one axis by a Gaussian."""
    position = torch.arange(side, device=like.device, dtype=like.dtype)
    return (-0.5 * ((position[:, None] - position) / spread).square()).clamp_min(-30).softmax(1)


def block(
    inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1
) -> list[nn.Module]:
    """A convolution, batch norm and ReLU."""
    padding = dilation * (kernel - 1) // 2
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]


HUBER_BETA = 0.03


class Regressor(nn.Sequential):
    """A finder whose last, linear layer gives the box. It only finds what is near the middle."""

    side = 24

    def __init__(self) -> None:
        super().__init__(
            Tone(),
            *block(4, 24, 4, 2),
            *block(24, 48, 4, 2),
            *block(48, 48),
            *block(48, 64, 4, 2),
            nn.Flatten(),
            nn.Linear(64 * (self.side // 8) ** 2, 4),
        )

    def loss(self, images: Tensor, boxes: Tensor) -> Tensor:
        return F.smooth_l1_loss(self(images).float(), boxes, beta=HUBER_BETA)


class Spotter(nn.Module):
    """A finder in which each cell of a grid gives a score and a box, so it finds signs anywhere."""

    side = 32

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            Tone(),
            *block(4, 16, 4, 2),
            *block(16, 32, 4, 2),
            *block(32, 32),
            *block(32, 32, dilation=2),
            *block(32, 32),
        )
        self.head = nn.Linear(32, 5)
        nn.init.zeros_(self.head.weight)
        along = (torch.arange(self.side // 4) + 0.5) * 8 / self.side - 1
        middles = torch.stack(torch.meshgrid(along, along, indexing="xy"), 2).flatten(0, 1)
        self.anchors: Tensor
        self.register_buffer("anchors", F.pad(middles, (0, 2), value=-0.5), persistent=False)

    def _cells(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Each cell's logit (N, cells) and box (N, cells, 4)."""
        maps = self.head(self.body(images).flatten(2).transpose(1, 2)).float()
        return 4 * maps[..., 0], self.anchors + maps[..., 1:]

    def _nearness(self, boxes: Tensor, spread: float) -> Tensor:
        """Logits (N, cells) that fall with a cell's distance from each box's middle."""
        return (self.anchors[:, :2] - boxes[:, None, :2]).square().sum(2) / (-2 * spread**2)

    def forward(self, images: Tensor) -> Tensor:
        """The mean box of the cells near the best. A mean over two objects would show neither."""
        logits, boxes = self._cells(images)
        weights = logits + self._nearness(self.anchors[logits.argmax(1)], 0.3)
        return (weights.softmax(1)[..., None] * boxes).sum(1)

    def loss(self, images: Tensor, boxes: Tensor) -> Tensor:
        logits, found = self._cells(images)
        wanted = self._nearness(boxes, 0.14).softmax(1)
        miss = F.smooth_l1_loss(
            found, boxes[:, None].expand_as(found), reduction="none", beta=HUBER_BETA
        )
        placing = F.kl_div(logits.log_softmax(1), wanted, reduction="batchmean")
        return (wanted * miss.mean(2)).sum(1).mean() + 0.1 * placing


#: The share of a view's side that the sign takes up: in the finder's second look, and the reader's.
LOOK, FILL = 0.74, 0.95
#: The box of a sign in an ordinary crop, and how far a `Regressor`'s box is moved towards it.
USUAL_BOX, MOST_PULL = (0, 0, -0.28, -0.28), 0.15


def view(images: Tensor, boxes: Tensor, fill: float, side: int) -> Tensor:
    """Square views (N, C, side, side) in which each box takes up `fill` of the side."""
    along = (torch.arange(2 * side, device=images.device) + 0.5) / side - 1
    x, y = (boxes[:, :2, None] + boxes[:, 2:, None].exp() / fill * along).unbind(1)
    grid = torch.stack(torch.broadcast_tensors(x[:, None], y[..., None]), 3)
    return F.avg_pool2d(mps.grid_sample(images, grid, "border"), 2)


class SignReader(nn.Module):
    """A finder and a reader. The reader sees views of `side` pixels around what was found."""

    def __init__(
        self, outputs: int, side: int, widths: tuple[int, int, int], finder: Regressor | Spotter
    ) -> None:
        super().__init__()
        self.side = side
        self.finder = finder
        narrow, middle, wide = widths
        #: The channels of the reader's last map, and its side.
        self.features = wide, side // 8
        self.reader = nn.Sequential(
            Tone(),
            *block(4, narrow, 4, 2),
            *block(narrow, middle, 3, 2),
            *block(middle, middle),
            *block(middle, wide, 3, 2),
            *block(wide, wide),
            nn.Flatten(),
            nn.Linear(wide * (side // 8) ** 2, outputs),
        )
        self.to(memory_format=torch.channels_last)

    def read(self, views: Tensor) -> tuple[Tensor, Tensor]:
        """The reader's last map, and its logits."""
        features = self.reader[:-2](views)
        return features, self.reader[-2:](features)

    def look(self, images: Tensor, boxes: Tensor, fill: float) -> Tensor:
        """Show the finder a view of `boxes`, and return the boxes that it finds in `images`."""
        found = self.finder(view(images, boxes, fill, self.finder.side))
        extent = boxes[:, 2:].exp() / fill
        centres = (boxes[:, :2] + extent * found[:, :2]).clamp(-1, 1)
        return torch.cat([centres, (extent.log() + found[:, 2:]).clamp(-2.0, 0.3)], 1)

    def views(self, images: Tensor) -> list[Tensor]:
        """The views that the reader is shown: close and loose ones of the finder's boxes."""
        first = self.look(images, torch.zeros_like(images[:, 0, 0, :4]), 1)
        second = self.look(images, first, LOOK)
        if isinstance(self.finder, Spotter):
            more = [(second, 1.1 * FILL), (self.look(images, second, LOOK), 0.85 * FILL)]
        else:  # a regressor's third look would drift inwards, to the symbol on the sign
            more = [
                (first + (first.new_tensor(USUAL_BOX) - first).clamp(-MOST_PULL, MOST_PULL), FILL)
            ]
        fills = [(second, 0.92 * FILL), (first, FILL), *more]
        return [view(images, boxes, fill, self.side) for boxes, fill in fills]

    def forward(self, images: Tensor) -> Tensor:
        return self.with_features(images)[0]

    def with_features(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The logarithm of each answer's highest probability among the views, and their features.

        A real symbol is seldom as large as it was drawn, so only some views fit it. With a
        `Regressor` the probabilities are summed instead.
        """
        maps, logits = zip(*map(self.read, self.views(images)), strict=True)
        answers = torch.stack([each.log_softmax(1) for each in logits])
        best = answers.amax(0) if isinstance(self.finder, Spotter) else answers.logsumexp(0)
        return best, torch.stack([each.flatten(1) for each in maps], 1)


def build_sign_reader(shape: tuple[int, ...], outputs: int) -> nn.Module:
    """A sign reader whose finder regresses one box, for artwork near the middle of a crop."""
    return SignReader(
        outputs, side=shape[1] * 5 // 64 * 8, widths=(32, 64, 128), finder=Regressor()
    )


def build_wide_sign_reader(shape: tuple[int, ...], outputs: int) -> nn.Module:
    """The sign reader with more pixels and channels, for long trainings."""
    return SignReader(
        outputs, side=shape[1] * 6 // 64 * 8, widths=(40, 80, 160), finder=Regressor()
    )


def build_sign_spotter(shape: tuple[int, ...], outputs: int) -> nn.Module:
    """The sign reader, with a finder for artwork anywhere in a crop."""
    return SignReader(outputs, side=shape[1] * 5 // 64 * 8, widths=(32, 64, 128), finder=Spotter())


def build_wide_sign_spotter(shape: tuple[int, ...], outputs: int) -> nn.Module:
    """The sign spotter with more pixels and channels, for long trainings."""
    return SignReader(outputs, side=shape[1] * 6 // 64 * 8, widths=(40, 80, 160), finder=Spotter())
