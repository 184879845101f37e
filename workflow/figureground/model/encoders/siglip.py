"""SigLIP and SigLIP 2 of a fixed resolution, through transformers. They also embed text."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from figureground.errors import FiguregroundError
from figureground.model.encoders._base import (
    Encoded,
    Encoder,
    Weights,
    early_patches,
    from_transformers,
    open_encoder,
    read_weights,
)
from figureground.specs import backbones
from figureground.specs.backbones import Family
from figureground.support import hub

FAMILY = Family(
    model_types=("siglip", "siglip_vision_model"),
    config_keys=(
        "vision_config",
        "text_config",
        "hidden_size",
        "intermediate_size",
        "num_hidden_layers",
        "num_attention_heads",
        "hidden_act",
        "layer_norm_eps",
        "image_size",
        "patch_size",
        "num_channels",
        "vocab_size",
        "max_position_embeddings",
        "projection_size",
    ),
    pinned={"google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"},
    mean=(0.5, 0.5, 0.5),
    std=(0.5, 0.5, 0.5),
    unused=("text_model.", "logit_"),
)

DEFAULT = next(iter(FAMILY.pinned))
TOKENIZER = ("tokenizer.json", "tokenizer_config.json")
PHRASES_IN_A_BATCH = 64


class Siglip(Encoder):
    """Its first token is the image's embedding, and its attention that of the pooling head."""

    patch: int

    def build(self, config: dict[str, Any], weights: Weights) -> nn.Module:
        vision = config.get("vision_config", config) | {"model_type": "siglip_vision_model"}
        body = from_transformers(vision, weights)
        self.patch = body.config.patch_size
        return body

    def encode(self, pixels: Tensor) -> Encoded:
        output = self.body(pixels, interpolate_pos_encoding=True, output_hidden_states=True)
        patches, head = output.last_hidden_state, self.body.head
        _, attention = head.attention(head.probe.expand(patches.shape[0], -1, -1), patches, patches)
        return Encoded(
            tokens=torch.cat([output.pooler_output[:, None], patches], 1),
            attention=attention[:, 0].float(),
            early_patches=early_patches(output.hidden_states, patches.shape[1]),
        )

    @cached_property
    def _text(self) -> tuple[Any, Any]:
        """The tokenizer and the text tower, which are loaded at their first use."""
        import transformers

        folder = self.folder
        if not folder or not all((folder / name).is_file() for name in TOKENIZER):
            raise FiguregroundError(
                "This encoder has no text tower or no tokenizer. Phrases need the whole published "
                f"model: hf download {DEFAULT} --local-dir FOLDER"
            )
        tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(folder)
        config = self.spec.config.get("text_config", {}) | {"model_type": "siglip_text_model"}
        tower = from_transformers(config, read_weights(folder), kind=transformers.SiglipTextModel)
        return tokenizer, tower

    @torch.no_grad()
    def embed_phrases(self, phrases: Sequence[str]) -> Tensor:
        """As in its training, phrases are in lower case and padded to the full length."""
        tokenizer, tower = self._text
        words = tokenizer(
            [phrase.lower() for phrase in phrases],
            padding="max_length",
            max_length=tower.config.max_position_embeddings,
            truncation=True,
            return_tensors="pt",
        )["input_ids"]
        pooled = [tower(batch).pooler_output for batch in words.split(PHRASES_IN_A_BATCH)]
        return F.normalize(torch.cat(pooled), dim=1).to(self.mean.device)


def image_text_encoder(name: str = DEFAULT) -> Encoder:
    """A whole published SigLIP, by its name or folder, to embed both images and phrases.

    `encoder.embed_images(images) @ encoder.embed_phrases(phrases).T` gives their cosines.
    """
    found = backbones.locate(name)
    if found.folder:
        return open_encoder(found.folder)
    if found.family not in ("siglip", None):
        raise FiguregroundError(f"{name} reads no text. Use {DEFAULT}.")
    repository, commit = found.identity["repository"], found.identity["commit"]
    folder = backbones.download(repository, commit)
    for file in TOKENIZER:
        hub.download(repository, file, commit)
    return open_encoder(folder)
