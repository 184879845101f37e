"""How to build a model's networks and prepare their input. It is saved with the weights."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from figureground.errors import FiguregroundError
from figureground.specs import backbones


@dataclass(frozen=True)
class NetworkSpec:
    """The trained network, and how a photograph becomes the model's input."""

    #: A name that `networks.build` takes.
    network: str
    #: The shape of the images that the whole model takes, as (C, H, W).
    shape: tuple[int, ...]
    #: How the model brings other images to that shape, if it does.
    framing: str | None
    #: The kind of crop and its zoom, with which `cropping.fit` makes a square of a photograph.
    crop: tuple[Any, ...] | None
    #: The side of that square, where it does not follow from `shape`.
    side: int | None = None
    #: Whether the network has a last output for "none of these".
    abstains: bool = False

    def document(self) -> dict[str, Any]:
        steps = {"shape": self.shape, "divide_by": 255, "framing": self.framing, "crop": self.crop}
        if self.side:
            steps["side"] = self.side
        return {"network": self.network, "preprocessing": steps, "abstains": self.abstains}

    @classmethod
    def of(cls, document: dict[str, Any]) -> Self:
        steps = document["preprocessing"]
        return cls(
            document["network"],
            tuple(steps["shape"]),
            steps["framing"],
            tuple(steps.get("crop", ())) or None,
            steps.get("side"),
            document.get("abstains", False),
        )


@dataclass(frozen=True)
class EncoderSpec:
    """A frozen pretrained network, as its publisher describes it."""

    #: The name of a module of `model.encoders`.
    family: str
    #: The part of its config.json that the family's `config_keys` name.
    config: dict[str, Any]
    #: The mean and deviation of each channel in [0, 1]. None leaves them to the family's library.
    mean: tuple[float, ...] | None = None
    std: tuple[float, ...] | None = None

    @classmethod
    def of(cls, family: str, config: dict[str, Any], mean: Any = None, std: Any = None) -> Self:
        """Keep only the keys that the family reads, and fill in its usual normalisation."""
        if (declared := backbones.families().get(family)) is None:
            raise FiguregroundError(
                f"This figureground has no encoders of the family '{family}'. Upgrade it, or add "
                "that family's file."
            )
        return cls(
            family,
            _only(config, declared.config_keys),
            tuple(mean) if mean else declared.mean,
            tuple(std) if std else declared.std,
        )

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Read the description from a folder in the layout of the model hub."""
        family, path = backbones.family_of(folder), folder / backbones.PREPROCESSING
        config = backbones.read_json(folder / backbones.CONFIG)
        if path.is_file():
            return cls.of(family, config, *_normalisation(path))
        return cls.of(family, config)


def _only(config: dict[str, Any], keys: Collection[str]) -> dict[str, Any]:
    return {
        key: _only(value, keys) if isinstance(value, dict) else value
        for key, value in config.items()
        if key in keys
    }


def _normalisation(path: Path) -> tuple[list[float] | None, list[float] | None]:
    """The mean and deviation in a preprocessor_config.json, for images in [0, 1]."""
    steps = backbones.read_json(path)
    mean, std = steps.get("image_mean"), steps.get("image_std")
    if steps.get("do_normalize") is False:
        mean, std = 0, 1
    if mean is None or std is None:
        return None, None
    try:
        factor = 1 if steps.get("do_rescale") is False else steps.get("rescale_factor", 1 / 255)
        white = round(255 * factor, 6)  # what the publisher's rescaling makes of 255
        mean, std = (
            [value / white for value in (each if isinstance(each, list) else [each] * 3)]
            for each in (mean, std)
        )
        if len(mean) == len(std) == 3 and min(std) > 0:
            return mean, std
    except (TypeError, ZeroDivisionError):
        pass
    raise FiguregroundError(
        f"backbone: {path} needs three numbers as image_mean, and three positive ones as "
        "image_std. Download it again."
    )
