"""A pretrained detector of any object, OWL-ViT, which proposes the boxes that a classifier reads.

The phrases that it looks for are embedded once, so a saved model holds no text tower.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import safetensors.torch
import torch
from torch import Tensor, nn

from figureground.model.encoders._base import Weights, from_transformers, read_weights
from figureground.specs import backbones

#: The side at which a photo is searched. It was trained at 768, which takes over twice as long.
SIDE = 512
MEAN, STD = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
#: The sizes of OWL-ViT's image encoder, which a saved model stores in order to rebuild it.
SIZES = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads")
#: The files of a job's folder.
DESCRIPTION, WEIGHTS = "proposer.json", "proposer.safetensors"
POSITIONS = "owlvit.vision_model.embeddings.position_embedding.weight"


class BoxProposer(nn.Module):
    """Maps images (1, 3, SIDE, SIDE) in [0, 1] to boxes (P, 4) and their objectness (P,).

    There is a box for each patch. It is x1, y1, x2, y2, as shares of the image.
    """

    #: The text embedding of each phrase that it looks for, such as "a photo of a logo".
    queries: Tensor
    #: The mean and deviation of each colour channel, by which images are normalised.
    mean: Tensor
    std: Tensor

    def __init__(self, description: dict[str, Any], weights: Weights | None = None) -> None:
        """`description` has its `source` and sizes. Without `weights`, it holds no tensors yet."""
        import transformers  # takes seconds

        super().__init__()
        self.description, width = description, description["query_width"]
        self.side: int = description["side"]
        vision = {key: description[key] for key in (*SIZES, "patch_size")}
        config = transformers.OwlViTConfig(
            vision_config=vision | {"image_size": self.side},
            text_config={"hidden_size": width, "num_hidden_layers": 0},
        )
        kind: Any = transformers.OwlViTForObjectDetection
        with torch.device("meta"):  # random weights would take seconds to draw
            body = kind(config)
        whole = body.owlvit
        del whole.text_model, whole.text_projection, whole.visual_projection, whole.logit_scale
        grid = self.side // description["patch_size"]
        whole.vision_model.embeddings.position_ids = torch.arange(grid**2 + 1)[None]
        body.box_bias = body.compute_box_bias(grid, grid)
        self.body: Any = body
        #: A box's middle starts at its patch's far corner, which a coarser grid moves by this much.
        self.drift = (1 / grid - description["patch_size"] / description["trained_side"]) / 2
        self.register_buffer("queries", torch.zeros(description["phrases"], width))
        self.register_buffer("mean", torch.tensor(MEAN)[:, None, None], persistent=False)
        self.register_buffer("std", torch.tensor(STD)[:, None, None], persistent=False)
        if weights is not None:
            self.load_state_dict(weights, assign=True)
        self.requires_grad_(False).eval()

    @classmethod
    @torch.no_grad()
    def from_published(cls, folder: Path, source: str, phrases: Sequence[str]) -> Self:
        """From the folder of a whole OWL-ViT, in the layout of the model hub."""
        import transformers

        config = backbones.read_json(folder / backbones.CONFIG)
        kind = transformers.OwlViTForObjectDetection
        whole = from_transformers(config, read_weights(folder), kind)
        tokenizer = transformers.CLIPTokenizer.from_pretrained(folder)
        words = tokenizer(list(phrases), padding=True, return_tensors="pt")
        queries = whole.owlvit.text_projection(whole.owlvit.text_model(**words).pooler_output)
        vision = whole.config.vision_config
        description = {key: getattr(vision, key) for key in (*SIZES, "patch_size")}
        description |= {"phrases": len(queries), "query_width": queries.shape[1]}
        description |= {"side": SIDE, "trained_side": vision.image_size}
        proposer = cls({"source": source, **description})

        weights, count = whole.state_dict(), (SIDE // vision.patch_size) ** 2 + 1
        blank = torch.zeros(1, count, vision.hidden_size)
        embeddings = whole.owlvit.vision_model.embeddings
        weights[POSITIONS] = embeddings.interpolate_pos_encoding(blank, SIDE, SIDE)[0]
        kept = {name: weights[name] for name in proposer.body.state_dict()}
        proposer.body.load_state_dict(kept, assign=True)
        proposer.queries.copy_(queries)
        return proposer

    @classmethod
    def open(cls, folder: Path) -> Self:
        """From the folder of a `proposer` job."""
        description = json.loads((folder / DESCRIPTION).read_bytes())
        return cls(description, safetensors.torch.load_file(folder / WEIGHTS))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        grid = self.body.image_embedder((images - self.mean) / self.std)[0]
        patches = grid.flatten(1, 2)
        middles, extents = self.body.box_predictor(patches, grid)[0].split(2, 1)
        boxes = torch.cat([middles - extents / 2, middles + extents / 2], 1) - self.drift
        logits = self.body.class_predictor(patches, self.queries[None])[0][0]
        return boxes.clamp(0, 1), logits.amax(1).sigmoid()
