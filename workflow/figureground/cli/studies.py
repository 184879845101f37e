"""The commands that run a study of the user's images: learn, audit and debias.

Each takes the options of the function of its name in `api`.
"""

from collections.abc import Callable, Mapping
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
import yaml
from typer import Argument, Option

from figureground import api
from figureground.cli.terminal import log, reporting
from figureground.errors import FiguregroundError

app = typer.Typer()

#: The exit status of an audit whose verdict is that of --fail-on, or worse.
FOUND = 3


class FailOn(StrEnum):
    YES = "yes"
    INCONCLUSIVE = "inconclusive"


Output = Annotated[
    Path, Option("--output", "-o", help="A new or empty folder, or an earlier output.")
]
Images = Annotated[Path, Argument(help="Class folders, a CSV of path,label, or an archive.")]
Effort = Annotated[str, Option(metavar="quick|standard|long", help="How long to work.")]
Size = Annotated[int | None, Option(help="The side of the network's input, in pixels.")]
Crop = Annotated[
    str, Option(metavar="whole|centre", help="Squeeze each image, or take its centre.")
]
Zoom = Annotated[float, Option(help="The share of each side to keep.")]
Backbone = Annotated[
    str | None,
    Option(
        help="facebook/dinov2-small, facebook/dinov2-base or a folder of one, to run frozen; a "
        "network of timm, as resnet18.a1_in1k; or none. By default, as suits the images."
    ),
]
Reuse = Annotated[
    Path | None,
    Option(metavar="DIR", help="An earlier output, whose pass through the backbone is taken over."),
]
Metadata = Annotated[Path | None, Option(help="A CSV of path and more columns: context, item, ...")]
Attribute = Annotated[str | None, Option(help="For CelebA: the attribute to take as this.")]
Preview = Annotated[bool, Option("--preview", help="Write preview.html and stop before training.")]
Reject = Annotated[bool, Option("--reject", help="Answer 'none of these' when unsure.")]
SkipBroken = Annotated[bool, Option("--skip-broken", help="Go on without unreadable images.")]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any setting of the method.")
]
Seed = Annotated[int, Option(help="The seed of all random choices.")]
Cores = Annotated[int | None, Option(help="How many to use. By default, all.")]
Device = Annotated[str, Option(metavar="auto|cpu|cuda|mps", help="Where to train.")]


@app.command()
def learn(
    templates: Annotated[Path, Argument(help="Drawings as NAME.png or NAME/*, or a font.")],
    output: Output,
    kind: Annotated[
        str | None,
        Option(
            metavar="sign|stroke|product|logo",
            help="Signs, line glyphs, catalogue photos or brand logos. By default, guessed.",
        ),
    ] = None,
    effort: Effort = "standard",
    scenes: Annotated[
        bool, Option("--scenes", help="Also learn to find them in whole photos, for detect.")
    ] = False,
    fresh: Annotated[
        bool, Option("--fresh", help="After adding a class, do not start from the earlier model.")
    ] = False,
    characters: Annotated[str | None, Option(help="Those to learn from a font, as ABC123.")] = None,
    backgrounds: Annotated[
        Path | None, Option(help="Photos of where the objects will be, without any.")
    ] = None,
    photos: Annotated[
        Path | None,
        Option(help="Real photos to score on: in class folders or, with --scenes, with boxes."),
    ] = None,
    train_on_photos: Annotated[
        bool, Option("--train-on-photos", help="For products and logos, also learn from --photos.")
    ] = False,
    backbone: Annotated[
        str | None, Option(help="For products and logos, the encoder by name or folder.")
    ] = None,
    preview: Preview = False,
    reject: Reject = False,
    unknown: Annotated[
        Path | None, Option(help="Photos of other things, which set the threshold of --reject.")
    ] = None,
    size: Size = None,
    rotation: Annotated[float | None, Option(help="The usual tilt, in degrees.")] = None,
    blur: Annotated[float | None, Option(help="From 0 to 3; by default 1.")] = None,
    colour: Annotated[
        float | None, Option(help="How far inks fade: from 0 to the default 1.")
    ] = None,
    skip_broken: SkipBroken = False,
    settings: Settings = None,
    seed: Seed = 0,
    cores: Cores = None,
    device: Device = "auto",
) -> None:
    """Train a classifier, or a detector, from drawings alone."""
    _run(api.learn, locals())


@app.command()
def audit(
    images: Images,
    output: Output,
    model: Annotated[
        Path | None,
        Option(help="Also test this model: an ONNX file, or a folder of transformers or timm."),
    ] = None,
    predictions: Annotated[
        Path | None, Option(metavar="FILE.csv", help="The same, from rows of path,prediction.")
    ] = None,
    fail_on: Annotated[
        FailOn | None, Option(help="Exit with status 3 if the verdict is this or worse.")
    ] = None,
    namer: Annotated[
        str | None, Option(help="The SigLIP that names the cues, by name or folder, or none.")
    ] = None,
    effort: Effort = "standard",
    metadata: Metadata = None,
    size: Size = None,
    crop: Crop = "whole",
    zoom: Zoom = 1,
    backbone: Backbone = None,
    reuse: Reuse = None,
    label: Attribute = None,
    context: Attribute = None,
    seed: Seed = 0,
    cores: Cores = None,
    device: Device = "auto",
) -> None:
    """Find, show and name the shortcuts that give the class of your images away."""
    options = {key: value for key, value in locals().items() if key != "fail_on"}
    result = _call(api.audit, options)
    typer.echo(f"See {output / 'report.html'}")
    if not (question := result["question"]):
        typer.echo(f"Next: {result['next']}")
    typer.echo(result["finding"])
    if question:
        typer.echo(question["text"])
        for each in question["answers"]:
            typer.echo(f"{each['answer']}\n  {each['command']}")
    if fail_on and result["verdict"] in ("yes", fail_on):
        raise typer.Exit(FOUND)


@app.command()
def debias(
    images: Images,
    output: Output,
    method: Annotated[
        str | None,
        Option(
            help="Any method for real images, such as erm or lff, or your own FILE.py. By default "
            "figure-ground for photographs, and context-swap for glyphs and icons."
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        Option(
            metavar="CUE",
            help="Remove this too: a cue's id such as cue-1, a column of the metadata, or a "
            "phrase such as 'a watermark'. It can be repeated.",
        ),
    ] = None,
    namer: Annotated[
        str | None, Option(help="The SigLIP that names cues and matches phrases, or none.")
    ] = None,
    effort: Effort = "standard",
    metadata: Metadata = None,
    preview: Preview = False,
    reject: Reject = False,
    size: Size = None,
    crop: Crop = "whole",
    zoom: Zoom = 1,
    flip: Annotated[bool, Option("--flip", help="Also train on mirrored images.")] = False,
    backbone: Backbone = None,
    reuse: Reuse = None,
    label: Attribute = None,
    context: Attribute = None,
    repeats: Annotated[int | None, Option(help="How many seeds each method gets.")] = None,
    skip_broken: SkipBroken = False,
    settings: Settings = None,
    seed: Seed = 0,
    cores: Cores = None,
    device: Device = "auto",
) -> None:
    """Train a classifier past its shortcuts, and compare it with ordinary training."""
    _run(api.debias, locals())


def _call(function: Callable[..., dict[str, Any]], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Call `function` with a command's arguments, and print its warnings."""
    options = dict(arguments)
    with reporting():
        if changes := options.pop("settings", None):
            options["settings"] = _nested(changes)
        result = function(**options)
        for warning in result.get("warnings", ()):
            log.warning("%s", warning)
    return result


def _run(function: Callable[..., dict[str, Any]], arguments: Mapping[str, Any]) -> None:
    """Call a function that trains, and print what it found."""
    if not (result := _call(function, arguments)):
        typer.echo(f"See {arguments['output'] / 'preview.html'}")
        return
    typer.echo("\n".join(result[key] for key in ("finding", "explanation") if key in result))
    typer.echo(f"See {arguments['output'] / 'report.html'}")


def _nested(changes: list[str]) -> dict[str, Any]:
    """Turn the values of --set, such as `a.b=1`, into settings: {"a": {"b": 1}}."""
    from figureground.specs.config import merge

    settings: dict[str, Any] = {}
    for change in changes:
        key, _, text = change.partition("=")
        try:
            value = yaml.safe_load(text)
        except yaml.YAMLError:
            text = ""
        if not key or not text:
            raise FiguregroundError(f"--set {change}: write KEY=VALUE, as in updates=500.")
        for name in reversed(key.split(".")):
            value = {name: value}
        settings = merge(settings, value)
    return settings
