"""Runs a user's own classifier from a folder of transformers or timm.

Only the library's own code is run: the network is built from known keys of its description, and
filled from safetensors.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from figureground.data.model_folders import ModelFolder, unusable
from figureground.errors import FiguregroundError
from figureground.model.encoders._base import read_weights
from figureground.specs import backbones
from figureground.support import extras

#: From an RGB image to the score of each class.
Scorer = Callable[[Image.Image], Tensor]
#: The arguments of a timm network that are taken from its description.
TIMM_ARGUMENTS = ("img_size", "patch_size", "global_pool", "in_chans", "dynamic_img_size")


class PublishedClassifier:
    """A classifier in the layout of the model hub, with its own preprocessing."""

    def __init__(self, path: Path, classes: Sequence[str]) -> None:
        folder = ModelFolder.open(path, classes)
        self.classes, self.is_named = folder.classes, folder.is_named
        build = _from_timm if "architecture" in folder.config else _from_transformers
        try:
            with torch.no_grad():
                self.score = build(folder)
                outputs = len(self.score(Image.new("RGB", (224, 224))))
        except FiguregroundError:
            raise
        except Exception as error:  # neither library has errors of its own
            reason = " ".join(str(error).split())[:200]
            raise unusable(path, f"it is no image classifier that loads ({reason})") from None
        if outputs != len(self.classes):
            raise unusable(path, f"it gives {outputs} scores, for {len(self.classes)} classes")

    @torch.no_grad()
    def answer(self, photo: NDArray[np.uint8]) -> str:
        """The likeliest class of one image (3, H, W)."""
        return self.classes[int(self.score(Image.fromarray(photo.transpose(1, 2, 0))).argmax())]


def _from_timm(folder: ModelFolder) -> Scorer:
    extras.require("pretrained")
    import timm

    config = folder.config
    # timm would take other names for an address, or for a folder of pickles.
    if (name := config["architecture"]) not in timm.list_models():
        raise unusable(folder.path, f"timm has no network '{name}'")
    given = config.get("model_args") or {}
    arguments = {key: given[key] for key in TIMM_ARGUMENTS if key in given}
    outputs = config.get("num_classes") or len(folder.classes)
    network: Any = timm.create_model(name, num_classes=outputs, **arguments).eval()
    weights = read_weights(folder.path)
    network.load_state_dict({key.removeprefix("timm_model."): w for key, w in weights.items()})
    described = network.pretrained_cfg | config.get("pretrained_cfg", {})
    data: Any = timm.data
    prepare = data.create_transform(**data.resolve_data_config(pretrained_cfg=described))
    mode = "L" if arguments.get("in_chans") == 1 else "RGB"
    return lambda image: network(prepare(image.convert(mode))[None])[0]


def _from_transformers(folder: ModelFolder) -> Scorer:
    import transformers  # takes seconds

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    if not (folder.path / backbones.PREPROCESSING).is_file():
        raise unusable(
            folder.path, f"it has no {backbones.PREPROCESSING}. Save its processor there"
        )
    kinds, kind = transformers.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING, folder.config["model_type"]
    if kind not in transformers.CONFIG_MAPPING or transformers.CONFIG_MAPPING[kind] not in kinds:
        raise unusable(folder.path, f"transformers has no image classifier of the type '{kind}'")
    defaults = transformers.CONFIG_MAPPING[kind]()
    config = type(defaults)(**_known(folder.config, defaults.to_dict()))
    config.num_labels = len(folder.config.get("id2label") or folder.classes)
    network: Any = kinds[type(config)]
    if isinstance(network, tuple):  # such as DeiT, with and without a teacher's head
        named = [
            each for each in network if each.__name__ in folder.config.get("architectures", ())
        ]
        network = (named or network)[0]
    network, loaded = network.from_pretrained(
        None,
        config=config,
        state_dict=read_weights(folder.path),
        dtype=torch.float32,
        output_loading_info=True,
    )
    if missing := sorted(loaded["missing_keys"]):
        raise unusable(folder.path, f"its weights lack {missing[0]}")
    processors: Any = transformers.AutoImageProcessor
    prepare = processors.from_pretrained(
        folder.path, local_files_only=True, trust_remote_code=False
    )
    network.eval()
    return lambda image: network(prepare(image, return_tensors="pt")["pixel_values"]).logits[0]


def _known(config: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """The keys that the model's own configuration has. Others could have code fetched and run."""
    known = {}
    for key, value in config.items():
        if key in defaults and not key.startswith("_") and key not in ("id2label", "label2id"):
            is_nested = isinstance(value, dict) and isinstance(defaults[key], dict)
            known[key] = _known(value, defaults[key]) if is_nested else value
    return known
