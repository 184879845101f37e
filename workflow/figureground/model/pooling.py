"""How an encoder's tokens become the features that a head is trained on.

The pooling "figure" learns what the objects' patches look like, from the encoder's attention and no
label, and so tells the figure from the ground. The pooling "product" joins the first token, the
attended patches and their colours: encoders are trained to ignore colour, which is often all that
tells two products apart. The pooling "embedding" does without the patches.
"""

from pathlib import Path
from typing import Self

import numpy as np
import safetensors.torch
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from figureground.data.subsets import spread
from figureground.data.tokens import Arrays, Tokens

FILE = "pooling.safetensors"
#: The powers to which a patch's probability of being figure, or of being ground, is raised.
FIGURE_POWER, GROUND_POWER = 12, 4
#: The side of the background crop as a share of the image's, and how much it favours corners.
CROP, OUTWARD = 0.3, 0.2


def from_centre(grid: int, device: torch.device) -> Tensor:
    """(grid, grid): the squared distance from the middle, as a share of a corner's."""
    along = torch.linspace(-1, 1, grid, device=device).square() / 2
    return along[:, None] + along


def least_attended(attention: Tensor) -> Tensor:
    """(N, 3): the top, left and side, in patches, of each image's least attended square.

    Ranks count and not values, as a few tokens of plain background draw enormous attention.
    """
    grid = round(attention.shape[1] ** 0.5)
    side = max(round(CROP * grid), 1)
    ranks = attention.argsort(dim=1, stable=True).argsort(1) / max(attention.shape[1] - 1, 1)
    cost = ranks.view(-1, 1, grid, grid) ** 3 - OUTWARD * from_centre(grid, attention.device)
    best, places = F.avg_pool2d(cost, side, 1).flatten(1).argmin(1), grid - side + 1
    return torch.stack([best // places, best % places, torch.full_like(best, side)], 1)


class FigurePooling(nn.Module):
    """A learned mask of the object, and the features of what lies inside and outside it.

    It reads tokens (N, 1 + G * G, D), as `Encoded.tokens` has them.
    """

    #: Of the linear probe that tells figure from ground.
    weight: Tensor
    bias: Tensor
    #: (2, D) and (2, 1): the training images' mean of `views`, and their distance from it.
    centre: Tensor
    spread: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("weight", torch.zeros(width))
        self.register_buffer("bias", torch.zeros(()))
        self.register_buffer("centre", torch.zeros(2, width))
        self.register_buffer("spread", torch.ones(2, 1))

    @classmethod
    def of(cls, weights: dict[str, Tensor]) -> Self:
        pooling = cls(len(weights["weight"]))
        pooling.load_state_dict(weights)
        return pooling

    @classmethod
    def open(cls, folder: Path) -> Self:
        return cls.of(safetensors.torch.load_file(folder / FILE))

    def _logits(self, tokens: Tensor) -> Tensor:
        return tokens[:, 1:] @ self.weight + self.bias

    def masks(self, tokens: Tensor) -> Tensor:
        """(N, G, G): the probability that each patch is figure."""
        grid = round((tokens.shape[1] - 1) ** 0.5)
        return self._logits(tokens).sigmoid().unflatten(1, (grid, grid))

    def views(self, tokens: Tensor) -> Tensor:
        """(N, 2, D) of length 1: the first token, and the figure.

        Half of the figure's weight is on all its sure patches, and half on its very surest, which
        have taken in the least of the surround.
        """
        logits = self._logits(tokens)
        weights = (FIGURE_POWER * logits.sigmoid().clamp_min(1e-30).log()).softmax(1)
        figure = (weights + logits.softmax(1))[:, None] @ tokens[:, 1:]
        return F.normalize(torch.cat([tokens[:, :1], figure], 1), dim=2)

    def fit_scale(self, views: Tensor) -> None:
        """Learn `centre` and `spread` from the training images' views."""
        self.centre.copy_(views.mean(0))
        self.spread.copy_(views.var(0, correction=0).sum(1, keepdim=True).sqrt() + 1e-6)

    def standardised(self, views: Tensor) -> Tensor:
        """(N, 2 D, 1, 1): the views centred and scaled, as heads read them."""
        return ((views - self.centre) / self.spread).flatten(1)[..., None, None]

    def forward(self, tokens: Tensor) -> Tensor:
        return self.standardised(self.views(tokens))

    def ground(self, tokens: Tensor) -> Tensor:
        """(N, D) of length 1: the patches that are clear of the figure, the outer ones most."""
        masks = self.masks(tokens)
        clear = (1 - F.max_pool2d(masks, 3, 1, 1)) ** GROUND_POWER + 1e-6
        weights = clear * from_centre(masks.shape[1], masks.device).square()
        return F.normalize((weights.flatten(1)[:, None] @ tokens[:, 1:])[:, 0], dim=1)


#: The images that the probe is fitted on, and the share of each that is taken as figure.
IMAGES, FIGURE = 300, 0.1
PENALTY = 5e-3


def fit_pooling(tokens: Tokens, rows: NDArray[np.int64]) -> FigurePooling:
    """Learn the mask as one linear probe for all images, which is far cleaner than attention."""
    from sklearn.linear_model import LogisticRegression  # takes a second

    rng, shown = torch.Generator().manual_seed(0), rows[spread(len(rows), IMAGES)]
    examples = [_examples(batch, rng) for batch in tokens.batches(shown)]
    figure, ground = (torch.cat(each).numpy() for each in zip(*examples, strict=True))
    patches = np.concatenate([figure, ground])
    probe = LogisticRegression(C=1 / (PENALTY * len(patches)), class_weight="balanced", tol=1e-3)
    probe.fit(patches, np.arange(len(patches)) < len(figure))
    pooling = FigurePooling(patches.shape[1])
    pooling.weight.copy_(torch.tensor(probe.coef_[0]))
    pooling.bias.fill_(float(probe.intercept_[0]))
    return pooling


def _examples(batch: Arrays, rng: torch.Generator) -> tuple[Tensor, Tensor]:
    """Examples of figure and of ground, from a batch of images.

    They are each image's most attended patches, and twice as many from its less attended half.
    Attention is ranked and smoothed first, or the lone background tokens in which the network
    keeps its summary of the scene would count as figure.
    """
    patches, attention = torch.tensor(batch["tokens"][:, 1:]), torch.tensor(batch["attention"])
    count, grid = patches.shape[1], round(patches.shape[1] ** 0.5)
    ranks = attention.float().argsort(dim=1, stable=True).argsort(1).float()
    smooth = F.avg_pool2d(ranks.view(-1, 1, grid, grid), 3, 1, 1).flatten(1)
    order, taken = smooth.argsort(dim=1, descending=True, stable=True), max(int(FIGURE * count), 1)
    lower = order[:, count // 2 :]
    lower = lower.gather(1, torch.rand(lower.shape, generator=rng).argsort(1)[:, : 2 * taken])
    images = torch.arange(len(patches))[:, None]
    figure, ground = (patches[images, some].flatten(0, 1) for some in (order[:, :taken], lower))
    return figure.float(), ground.float()


def overlap(masks: Tensor, boxes: Tensor) -> Tensor:
    """(N,): the highest value of each mask (N, G, G) in its box of top, left and side."""
    places = torch.arange(masks.shape[1])
    starts, sides = boxes[:, :2, None], boxes[:, 2:, None]
    within = (starts <= places) & (places < starts + sides)
    return (masks * within[:, 0, :, None] * within[:, 1, None]).amax((1, 2))


#: The colour histogram's bins, from green to red and from blue to yellow, and their width.
REDS, YELLOWS, WIDTH = (-0.5, 0.8, 12), (-0.6, 0.5, 10), 0.07
BINS = REDS[2] * YELLOWS[2]
#: How fast a patch's weight falls away from the middle.
CENTRAL = 4
#: The side of the grid of those weights, where there are no patches.
CENTRAL_GRID = 14


def _histogram(images: Tensor, weights: Tensor) -> Tensor:
    """(N, BINS): a histogram of chromaticity, which ignores shade. `weights` are (N, 1, G, G)."""
    small = F.avg_pool2d(images, 4)
    red, green, blue = (small / (small.sum(1, keepdim=True) + 0.05)).flatten(2).unbind(1)
    reds, yellows = (
        (-(((values[..., None] - torch.linspace(*bins, device=images.device)) / WIDTH) ** 2) / 2)
        for values, bins in ((red - green, REDS), ((red + green) / 2 - blue, YELLOWS))
    )
    weights = F.interpolate(weights, small.shape[2:]).flatten(2)
    return ((weights * reds.softmax(2).transpose(1, 2)) @ yellows.softmax(2)).flatten(1)


def product_features(images: Tensor, tokens: Tensor, attention: Tensor) -> Tensor:
    """(N, 2 D + BINS, 1, 1): the first token, the attended patches and their colours.

    Each of the three parts has length 1.
    """
    grid = round(attention.shape[1] ** 0.5)
    central = (-CENTRAL * from_centre(grid, images.device)).exp()
    weights = attention.clamp_min(1e-8).sqrt().view(-1, 1, grid, grid) * central
    patches = (weights.flatten(2) @ tokens[:, 1:])[:, 0]
    parts = tokens[:, 0], patches, _histogram(images, weights).clamp_min(1e-12).sqrt()
    return torch.cat([F.normalize(part, dim=1) for part in parts], 1)[..., None, None]


def embedding_features(images: Tensor, pooled: Tensor) -> Tensor:
    """(N, F + BINS, 1, 1): the encoder's own vector, and the colours of the image's middle.

    Both parts have length 1.
    """
    central = (-CENTRAL * from_centre(CENTRAL_GRID, images.device)).exp()[None, None]
    parts = pooled, _histogram(images, central).clamp_min(1e-12).sqrt()
    return torch.cat([F.normalize(part, dim=1) for part in parts], 1)[..., None, None]
