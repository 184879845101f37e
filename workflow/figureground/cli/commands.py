"""The commands for a user's own images. Each is a thin face of a function in `api`."""

import json
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
import yaml
from typer import Argument, Option

from figureground import api
from figureground.errors import FiguregroundError

log = logging.getLogger("figureground")
app = typer.Typer()

Output = Annotated[
    Path, Option("--output", "-o", help="A new or empty folder, or an earlier output.")
]
Images = Annotated[Path, Argument(help="Class folders, a CSV of path,label, or an archive.")]
Model = Annotated[Path, Argument(metavar="DIR", help="The output of learn or debias.")]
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
Changes = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any setting of the method.")
]
Seed = Annotated[int, Option(help="Of all random choices.")]
Cores = Annotated[int | None, Option(help="By default, all.")]
Device = Annotated[str, Option(metavar="auto|cpu|cuda|mps", help="Where to train.")]
Threshold = Annotated[float | None, Option(help="Answer 'none of these' below this confidence.")]


class _Terminal(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.shown: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if record.levelno < logging.WARNING:
            typer.echo(text, err=True)
        elif text not in self.shown:
            self.shown.add(text)
            typer.echo(f"Warning: {text}", err=True)


@contextmanager
def reporting() -> Iterator[None]:
    """Progress and errors go to standard error, without a traceback."""
    terminal = _Terminal()
    log.addHandler(terminal)
    log.setLevel(logging.INFO)
    try:
        yield
    except BrokenPipeError:
        raise
    except (FiguregroundError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from None
    finally:
        log.removeHandler(terminal)


def _nested(changes: list[str]) -> dict[str, Any]:
    """`a.b=1` as {"a": {"b": 1}}."""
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


def study(function: Callable[..., dict[str, Any]], options: dict[str, Any]) -> None:
    with reporting():
        if changes := options.pop("changes", None):
            options["settings"] = _nested(changes)
        result = function(**{key: value for key, value in options.items() if value is not None})
        for warning in result.get("warnings", ()):
            log.warning("%s", warning)
    if result:
        typer.echo("\n".join(result[key] for key in ("finding", "explanation") if key in result))
    typer.echo(f"See {options['output'] / ('report.html' if result else 'preview.html')}")
    if "next" in result:
        typer.echo(f"Next: {result['next']}")


@app.command()
def audit(
    images: Images,
    output: Output,
    model: Annotated[
        Path | None, Option(metavar="FILE.onnx", help="Also check whether this model leans on it.")
    ] = None,
    predictions: Annotated[
        Path | None, Option(metavar="FILE.csv", help="The same, from rows of path,prediction.")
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
    """Find out whether the context of your images gives their class away."""
    study(api.audit, dict(locals()))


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
    changes: Changes = None,
    seed: Seed = 0,
    cores: Cores = None,
    device: Device = "auto",
) -> None:
    """Train a classifier that leans less on the context, and compare it with ordinary training."""
    study(api.debias, dict(locals()))


@app.command()
def predict(
    model: Model,
    images: Annotated[list[Path], Argument(help="Files, folders or archives.")],
    threshold: Threshold = None,
) -> None:
    """Print path,label,confidence for each image."""
    from figureground.data.layouts.spreadsheets import table_text
    from figureground.model import inference

    with reporting():
        rows, broken = inference.predict(api.opened(model, threshold), images)
        cells = ((row["path"], row["label"], f"{row['confidence']:.4f}") for row in rows)
        text = table_text(("path", "label", "confidence"), cells)
        sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
        sys.stdout.flush()
        if broken:
            raise inference.unreadable(broken)


@app.command()
def evaluate(
    model: Model,
    images: Annotated[
        Path,
        Argument(help="Class folders, a CSV or an archive; or photos with COCO or YOLO boxes."),
    ],
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    threshold: Threshold = None,
    metadata: Metadata = None,
    unknown: Annotated[
        Path | None, Option(help="Images of other classes, to count false accepts.")
    ] = None,
    skip_broken: SkipBroken = False,
) -> None:
    """Score a model on labelled images, or on their test or else validation split."""
    with reporting():
        scores = api.evaluate(model, images, threshold, metadata, unknown, skip_broken)
        for each in scores["broken"]:
            log.warning("Skipped %s: %s", each["path"], each["reason"])
    if as_json:
        typer.echo(json.dumps(scores, indent=1))
    elif "map" in scores:
        from figureground.report import detections

        typer.echo("\n".join(table.text() for table in detections.score_tables(scores)), nl=False)
    else:
        from figureground.report.scores import score_tables

        scored = f"images of the {scores['split']} split" if scores["split"] else "images"
        typer.echo("\n".join(table.text() for table in score_tables(scores, scored)), nl=False)


@app.command()
def explain(
    model: Model,
    image: Annotated[Path, Argument(metavar="IMAGES", help="One image, a folder or an archive.")],
    output: Annotated[
        Path,
        Option(
            "--output", "-o", metavar="FILE.png|DIR", help="One sheet, or a folder of pictures."
        ),
    ],
) -> None:
    """Draw where the model finds its evidence in each image."""
    from figureground.report import explaining

    with reporting():
        answers = explaining.explain(api.opened(model), image, output)
    typer.echo(f"{answers[0] if len(answers) == 1 else f'{len(answers):,} images'}. See {output}")


@app.command()
def export(
    model: Model,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE.onnx", help="The file to write.")
    ],
    threshold: Threshold = None,
) -> None:
    """Write one ONNX file that goes from raw photos to class names, or to named boxes."""
    with reporting():
        api.export(model, output, threshold)
    typer.echo(f"Wrote {output}")
