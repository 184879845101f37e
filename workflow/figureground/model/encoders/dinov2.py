"""DINOv2, through transformers. Its class token attends to the object without being told of one."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from figureground.model.encoders._base import (
    Encoded,
    Encoder,
    Weights,
    early_patches,
    from_transformers,
)
from figureground.specs.backbones import Family

FAMILY = Family(
    model_types=("dinov2", "dinov2_with_registers"),
    config_keys=(
        "model_type",
        "hidden_size",
        "num_hidden_layers",
        "num_attention_heads",
        "mlp_ratio",
        "hidden_act",
        "layer_norm_eps",
        "image_size",
        "patch_size",
        "num_channels",
        "qkv_bias",
        "use_swiglu_ffn",
        "use_mask_token",
        "num_register_tokens",
    ),
    pinned={
        "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        "facebook/dinov2-base": "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
    },
    mean=(0.485, 0.456, 0.406),
    std=(0.229, 0.224, 0.225),
)


def _attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: None, **options: Any
) -> tuple[Tensor, Tensor]:
    """Fused attention that also returns the class token's weights. All weights cost far more."""
    scale = options["scaling"]
    mixed = F.scaled_dot_product_attention(query, key, value, scale=scale)
    return mixed.transpose(1, 2).contiguous(), (scale * query[:, :, :1] @ key.mT).softmax(-1)


class Dinov2(Encoder):
    quantises = True
    patch: int

    def build(self, config: dict[str, Any], weights: Weights) -> nn.Module:
        import transformers  # takes seconds

        transformers.AttentionInterface.register("class-token", _attention)
        body = from_transformers(config, weights, attn_implementation="class-token")
        self.patch = body.config.patch_size
        return body

    def encode(self, pixels: Tensor) -> Encoded:
        output = self.body(pixels, output_attentions=True, output_hidden_states=True)
        hidden, count = output.last_hidden_state, (pixels.shape[3] // self.patch) ** 2
        return Encoded(
            tokens=torch.cat([hidden[:, :1], hidden[:, -count:]], 1),  # without any registers
            attention=output.attentions[-1][:, :, 0, -count:].float().mean(1),
            early_patches=early_patches(output.hidden_states, count),
        )
