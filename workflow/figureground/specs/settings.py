"""The base of every settings model. Imports no torch."""

import re
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from figureground.specs.artwork import Request, without_none

Share = Annotated[float, Field(ge=0, le=1)]

_SCIENTIFIC = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+")

#: The environment variables by which jobs learn `jobs_per_gpu` and `precision`.
SHARING, PRECISION = "FIGUREGROUND_JOBS_PER_GPU", "FIGUREGROUND_PRECISION"

#: Ordinary training, which other methods are compared with.
CONTROL = "erm"
#: The experiment of `debias` that does without some classes, to test "none of these".
FEWER_CLASSES = "fewer-classes"
#: The method that replaces the planned one where removing cues does better.
REMOVAL = "cue-removal"
#: The form of the ids that `audit` gives to cues.
CUE_ID = r"cue-\d+"
#: What `debias` trains with a frozen encoder, and without.
DEFAULT_METHODS = {True: "figure-ground", False: "context-swap"}
#: The needs that are trainings themselves, as stage -> method.
PREPARING = {
    "scores": {"score": "sampling-scores"},
    "context": {"score": "sampling-scores", "context": "context-encoder"},
}


class Section(BaseModel):
    """A frozen group of settings that refuses unknown keys."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @field_validator("*", mode="before")
    @classmethod
    def _read_as_meant(cls, value: Any, info: ValidationInfo) -> Any:
        """Undo YAML's surprises before validation.

        It reads `1e3` and a nested `--config` null as text, and `yes` as true, which passes for 1.
        """
        expected = cls.model_fields[info.field_name or ""].annotation
        if isinstance(value, bool) and expected not in (bool, bool | None):
            raise ValueError("expected a value other than true or false")
        if isinstance(value, str) and expected is not str:
            if value == "null":
                return None
            if expected in (int, int | None) and _SCIENTIFIC.fullmatch(value):
                return float(value)
        return value


class MethodSettings(Section):
    """What the plan needs to know of any method."""

    #: Raise it with any change that moves its results, which makes the published records stale.
    revision: ClassVar[int] = 1
    #: The kind of study it trains in, "template" or "bias"; None if it is only a stage.
    study: ClassVar[str | None] = "bias"
    #: In a template study, the kinds of artwork that it takes.
    artwork: ClassVar[tuple[str, ...]] = ("stroke", "sign")
    #: In a template study, whether it trains on the real images instead, for comparison.
    real: ClassVar[bool] = False
    #: The method that runs its `score` or `context` stage, in place of that in `PREPARING`.
    stages: ClassVar[dict[str, str]] = {}
    #: Those of its earlier stages that share the study's `training` settings, except the length.
    alike: ClassVar[tuple[str, ...]] = ()
    #: What is computed for it beforehand, cached and shared. docs/extending.md lists the choices.
    needs: ClassVar[tuple[str, ...]] = ()
    #: Changes to its defaults on an encoder's features, and on the pixels of a user's images.
    on_features: ClassVar[dict[str, Any]] = {}
    on_pixels: ClassVar[dict[str, Any]] = {}
    #: Further changes, on the features of an encoder that embeds no text.
    without_text: ClassVar[dict[str, Any]] = {}
    #: Changes to its defaults for logos, and further ones if it is to search whole photos for them.
    for_logos: ClassVar[dict[str, Any]] = {}
    for_logos_in_scenes: ClassVar[dict[str, Any]] = {}
    #: For `learn`: the keys of its learning rates, if it can continue from an earlier model.
    rates: ClassVar[tuple[str, ...]] = ()
    #: For the need `fallback`: ever milder changes to its settings, down to ordinary training.
    fallbacks: ClassVar[dict[str, dict[str, Any]]] = {}
    #: The same as the need `probe`.
    probed: ClassVar[bool] = False
    #: The labels that it needs besides the class, "contexts" or "domains". Any one of them serves.
    labels: ClassVar[tuple[str, ...]] = ()
    #: Whether it fits on held-out images whose contexts are balanced and labelled.
    balanced_set: ClassVar[bool] = False
    #: Whether it is a `Reweighting`, whose weights and context reader can be diagnosed.
    reweights: ClassVar[bool] = False
    #: What else it is given beyond class labels. Tables print this beside its rows.
    given: ClassVar[str] = ""

    #: A module of `figureground.model.networks`.
    network: str = "mlp"

    @classmethod
    def for_learn(cls, request: Request) -> dict[str, Any]:
        """The changes to its defaults with which `learn` trains it."""
        return without_none(size=request.size)

    @classmethod
    def earlier(cls) -> dict[str, str]:
        """The trainings that it builds on, in order, as stage -> method."""
        return {k: v for need in cls.needs for k, v in PREPARING.get(need, {}).items()} | cls.stages
