"""Finds a sign in a crop with any margin, then reads it from a close, square view.

Both parts are trained on their own: the renderer knows where it put the sign, so the finder needs
no gradient from the reader, and the reader spends nothing on position or size.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from figureground.networks._blocks import Tone, block
from figureground.networks._finders import Regressor, Spotter
from figureground.support import mps

#: The share of a view's side that the sign takes up: in the finder's second look, and the reader's.
LOOK, FILL = 0.74, 0.95
#: The box of a sign in an ordinary crop, and how far a regressor's third view moves towards it.
USUAL_BOX, PULL = (0, 0, -0.28, -0.28), 0.15


def view(images: Tensor, boxes: Tensor, fill: float, side: int) -> Tensor:
    """Square views (N, C, side, side) in which each box takes up `fill` of the side.

    A box is (x, y, log half-width, log half-height), in an image that spans ±1.
    """
    along = (torch.arange(2 * side, device=images.device) + 0.5) / side - 1
    x, y = (boxes[:, :2, None] + boxes[:, 2:, None].exp() / fill * along).unbind(1)
    grid = torch.stack(torch.broadcast_tensors(x[:, None], y[..., None]), 3)
    return F.avg_pool2d(mps.grid_sample(images, grid, "border"), 2)


class SignReader(nn.Module):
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
        """Where the finder puts each sign, when it is shown `boxes`."""
        found = self.finder(view(images, boxes, fill, self.finder.side))
        extent = boxes[:, 2:].exp() / fill
        centres = (boxes[:, :2] + extent * found[:, :2]).clamp(-1, 1)
        return torch.cat([centres, (extent.log() + found[:, 2:]).clamp(-2.0, 0.3)], 1)

    def views(self, images: Tensor) -> list[Tensor]:
        """What the reader is shown: the boxes of the finder's looks, closely and loosely."""
        first = self.look(images, torch.zeros_like(images[:, 0, 0, :4]), 1)
        second = self.look(images, first, LOOK)
        if isinstance(self.finder, Spotter):
            more = [(second, 1.1 * FILL), (self.look(images, second, LOOK), 0.85 * FILL)]
        else:  # whose third look would drift inwards, to the symbol on the sign
            more = [(first + (first.new_tensor(USUAL_BOX) - first).clamp(-PULL, PULL), FILL)]
        fills = [(second, 0.92 * FILL), (first, FILL), *more]
        return [view(images, boxes, fill, self.side) for boxes, fill in fills]

    def forward(self, images: Tensor) -> Tensor:
        """The logarithm of each answer's highest probability, or with a regressor of their sum.

        A real symbol is seldom as large as it was drawn, so only some views fit it.
        """
        answers = torch.stack([self.reader(each).log_softmax(1) for each in self.views(images)])
        return answers.amax(0) if isinstance(self.finder, Spotter) else answers.logsumexp(0)


def build(shape: tuple[int, ...], outputs: int) -> nn.Module:
    return SignReader(
        outputs, side=shape[1] * 5 // 64 * 8, widths=(32, 64, 128), finder=Regressor()
    )
