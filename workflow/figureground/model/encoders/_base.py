"""The interface of every frozen pretrained network, and how one is built from its files."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import safetensors.torch
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from figureground.errors import FiguregroundError
from figureground.specs import backbones
from figureground.specs.network import EncoderSpec
from figureground.support import registry

Weights = dict[str, Tensor]


@dataclass(frozen=True)
class Encoded:
    """What one pass gives for N square images, each cut into a grid of P patches, row by row."""

    #: (N, 1 + P, D): a summary of the image, such as a class token, and then its patches.
    tokens: Tensor
    #: (N, P): how much the summary attends to each patch, if the network has such attention.
    attention: Tensor | None = None
    #: (N, P, E): the patches after about a quarter of the blocks, which have seen little else yet.
    early_patches: Tensor | None = None

    @property
    def early(self) -> Tensor | None:
        """(N, E): the mean of those, which holds tone and grain."""
        return None if self.early_patches is None else self.early_patches.mean(1)

    def saliency(self) -> Tensor:
        """(N, P), not negative: how much each patch counts. It is the attention, if there is any.

        Otherwise it is each patch's product with the summary, as a share of all of them. Where the
        summary is the mean patch, that is the activation map of the image's own features.
        """
        if self.attention is not None:
            return self.attention
        tokens = self.tokens.float()
        products = (tokens[:, 1:] * tokens[:, :1]).sum(2).clamp_min(0) + 1e-6
        return products / products.sum(1, keepdim=True)


class Encoder(nn.Module):
    """A frozen pretrained network with its own normalisation.

    It takes square RGB images (N, 3, S, S) in [0, 1], of any side. A family writes `build` and
    `encode`, and may write `pooled` and `embed_phrases`.
    """

    #: Whether a cached pass may run in bfloat16, on hardware that has it.
    mixed_precision: ClassVar[bool] = True
    #: Whether it may run with 8-bit products, on a CPU that is faster so. Check its accuracy first.
    quantises: ClassVar[bool] = False
    #: The side of a vision transformer's patch in pixels. With None, the grid spans the image.
    patch: int | None = None
    #: The folder that it was opened from, unless it is part of a saved model.
    folder: Path | None = None

    def __init__(self, spec: EncoderSpec, weights: Weights) -> None:
        super().__init__()
        self.spec = spec
        self.body: Any = self.build(spec.config, weights)
        mean, std = self.normalisation()
        self.mean = nn.Buffer(torch.tensor(mean, dtype=torch.float32)[:, None, None])
        self.std = nn.Buffer(torch.tensor(std, dtype=torch.float32)[:, None, None])
        self.requires_grad_(False).eval()

    def build(self, config: dict[str, Any], weights: Weights) -> nn.Module:
        """The network with its published weights, which becomes `self.body`."""
        raise NotImplementedError

    def encode(self, pixels: Tensor) -> Encoded:
        """Run `self.body` on images that are already normalised."""
        raise NotImplementedError

    def normalisation(self) -> tuple[Sequence[float], Sequence[float]]:
        """The mean and the standard deviation of each colour channel."""
        if self.spec.mean is None or self.spec.std is None:
            raise FiguregroundError(
                f"The backbone does not say how its images are normalised. Put its "
                f"{backbones.PREPROCESSING} beside its weights."
            )
        return self.spec.mean, self.spec.std

    def normalised(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.std

    def forward(self, images: Tensor) -> Encoded:
        return self.encode(self.normalised(images))

    def pooled(self, images: Tensor) -> Tensor:
        """(N, F): one vector for each image. By default it is the first token."""
        return self(images).tokens[:, 0]

    def cached(self, pooled: Tensor) -> Tensor:
        """Pooled vectors in the type that a store keeps: float16, or uint8 for values in [0, 1]."""
        return pooled.half()

    def embed_phrases(self, phrases: Sequence[str]) -> Tensor:
        """(len(phrases), F) of length 1, in the space of `embed_images`."""
        raise FiguregroundError(f"A {self.spec.family} backbone reads no text. Use a SigLIP.")

    @torch.no_grad()
    def embed_images(self, images: Any) -> Tensor:
        """(N, F) of length 1: the pooled vectors of uint8 images (N, 3, S, S)."""
        batches = (torch.tensor(images[start : start + 8]) for start in range(0, len(images), 8))
        pooled = [self.pooled(batch.to(self.mean.device) / 255) for batch in batches]
        return F.normalize(torch.cat(pooled), dim=1)


@contextmanager
def hiding(encoder: Encoder, hidden: Tensor) -> Iterator[None]:
    """Within the block, no layer of a model of transformers sees the patches `hidden` (N, P).

    Copies of the other patches' embeddings take their place, so that a batch keeps its shape. Those
    keep their own positions, and so add nothing that the image lacks. Some patch must be left.
    """

    def replaced(module: nn.Module, inputs: Any, embeddings: Tensor) -> Tensor:
        embeddings = embeddings.clone()
        for patches, flags in zip(embeddings[:, -hidden.shape[1] :], hidden, strict=True):
            kept = patches[~flags]
            patches[flags] = kept[torch.linspace(0, len(kept) - 1, int(flags.sum())).long()]
        return embeddings

    with encoder.body.embeddings.register_forward_hook(replaced):
        yield


def build_encoder(spec: EncoderSpec, weights: Weights) -> Encoder:
    module = registry.load("encoders", spec.family)
    (kind,) = (each for each in vars(module).values() if _is_encoder_of(each, module.__name__))
    return kind(spec, weights)


def _is_encoder_of(value: Any, module: str) -> bool:
    return isinstance(value, type) and issubclass(value, Encoder) and value.__module__ == module


def read_weights(folder: Path) -> Weights:
    """A published model's weights, from one file or from shards."""
    weights: Weights = {}
    for path in backbones.weight_files(folder):
        try:
            weights |= safetensors.torch.load_file(path)
        except safetensors.SafetensorError as error:
            raise FiguregroundError(f"{path} is damaged ({error}). Download it again.") from None
    return weights


def open_encoder(folder: Path) -> Encoder:
    """The encoder in a folder in the layout of the model hub, such as a `backbone` job's."""
    encoder = build_encoder(EncoderSpec.read(folder), read_weights(folder))
    encoder.folder = folder
    return encoder


def require_all(missing: Iterable[str]) -> None:
    """Refuse weights that left some layers of a network at their random start."""
    if names := sorted(missing):
        raise FiguregroundError(f"The backbone's weights lack {names[0]}. Get them again.")


def from_transformers(
    config: dict[str, Any], weights: Weights, kind: Any = None, **options: Any
) -> Any:
    """The model of transformers that `config` describes, in float32. Nothing is downloaded.

    `kind` is its class, where transformers does not know one for the `model_type`.
    """
    import transformers  # takes seconds

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    described = transformers.AutoConfig.for_model(**config)
    kind = kind or transformers.MODEL_MAPPING[type(described)]
    model, loaded = kind.from_pretrained(
        None,
        config=described,
        state_dict=dict(weights),
        dtype=torch.float32,
        output_loading_info=True,
        **options,
    )
    require_all(loaded["missing_keys"])
    return model


def early_patches(hidden_states: Sequence[Tensor], count: int) -> Tensor:
    """`Encoded.early_patches` of a transformer, from its embeddings and each block's output.

    The patches are the last `count` tokens.
    """
    blocks = len(hidden_states) - 1
    return hidden_states[max(blocks // 4, 1)][:, -count:]
