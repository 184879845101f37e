"""A frozen DINOv2, by transformers, and what is kept of one pass through it.

Cached tokens are named after this file's code, so an edit here computes them all anew.
"""

from pathlib import Path
from typing import Any, Self

import safetensors.torch
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from figureground.errors import FiguregroundError
from figureground.specs import backbones

MEAN, SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's, as in its pretraining
#: The side of the background crop as a share of the image's, and how much it favours corners.
CROP, OUTWARD = 0.3, 0.2


def _attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: None, **options: Any
) -> tuple[Tensor, Tensor]:
    """The fused kernel, and the weights of the class token alone. All of them cost far more."""
    scale = options["scaling"]
    mixed = F.scaled_dot_product_attention(query, key, value, scale=scale)
    return mixed.transpose(1, 2).contiguous(), (scale * query[:, :, :1] @ key.mT).softmax(-1)


class Transformer(nn.Module):
    mean: Tensor
    spread: Tensor

    def __init__(self, config: dict[str, Any], weights: dict[str, Tensor]) -> None:
        super().__init__()
        import transformers  # takes seconds

        #: As published. Models are saved with these, since transformers renames its own layers.
        self.config, self.published = config, weights
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        transformers.AttentionInterface.register("class-token", _attention)
        described = transformers.AutoConfig.for_model(**config)
        self.body, loaded = transformers.MODEL_MAPPING[type(described)].from_pretrained(  # type: ignore[attr-defined]
            None,
            config=described,
            state_dict=dict(weights),
            attn_implementation="class-token",
            dtype=torch.float32,
            output_loading_info=True,
        )
        if missing := sorted(loaded["missing_keys"]):
            raise FiguregroundError(f"The backbone's weights lack {missing[0]}. Get them again.")
        self.body.requires_grad_(False).eval()
        self.patch: int = described.patch_size
        self.register_buffer("mean", torch.tensor(MEAN)[:, None, None])
        self.register_buffer("spread", torch.tensor(SPREAD)[:, None, None])

    @classmethod
    def open(cls, folder: Path) -> Self:
        weights = safetensors.torch.load_file(folder / backbones.WEIGHTS)
        return cls(backbones.read_config(folder), weights)

    def _run(self, images: Tensor, attends: bool = False) -> tuple[Tensor, Any]:
        output = self.body((images - self.mean) / self.spread, output_attentions=attends)
        hidden, count = output.last_hidden_state, (images.shape[3] // self.patch) ** 2
        return torch.cat([hidden[:, :1], hidden[:, -count:]], 1), output  # without any registers

    def forward(self, images: Tensor) -> Tensor:
        """Square images in [0, 1] to (N, 1 + patches, D), the class token first."""
        return self._run(images)[0]

    def describe(self, images: Tensor) -> dict[str, Tensor]:
        """All that is cached of each image.

        Every token has attended to the object, and gives it away. So the least attended square is
        cut out and passed again alone: `crop` (N, 2, D) is its class token and its mean patch, and
        `box` (N, 3) its top, left and side, in patches.
        """
        tokens, output = self._run(images, attends=True)
        attention = output.attentions[-1][:, :, 0, 1 - tokens.shape[1] :].float().mean(1)
        box = least_attended(attention)
        corners = (self.patch * box).tolist()
        cut = [
            image[:, y : y + s, x : x + s] for image, (y, x, s) in zip(images, corners, strict=True)
        ]
        alone = self(torch.stack(cut))
        crop = torch.stack([alone[:, 0], alone[:, 1:].mean(1)], 1)
        floats = {"tokens": tokens, "attention": attention, "crop": crop}
        return {name: values.half() for name, values in floats.items()} | {"box": box}


def from_centre(grid: int, device: torch.device) -> Tensor:
    """(grid, grid): the squared distance from the middle, as a share of a corner's."""
    along = torch.linspace(-1, 1, grid, device=device).square() / 2
    return along[:, None] + along


def least_attended(attention: Tensor) -> Tensor:
    """Boxes (N, 3). Ranks count, as a few tokens of plain background draw enormous attention."""
    grid = round(attention.shape[1] ** 0.5)
    side = max(round(CROP * grid), 1)
    ranks = attention.argsort(dim=1, stable=True).argsort(1) / max(attention.shape[1] - 1, 1)
    cost = ranks.view(-1, 1, grid, grid) ** 3 - OUTWARD * from_centre(grid, attention.device)
    best, places = F.avg_pool2d(cost, side, 1).flatten(1).argmin(1), grid - side + 1
    return torch.stack([best // places, best % places, torch.full_like(best, side)], 1)
