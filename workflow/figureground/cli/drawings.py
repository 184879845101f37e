"""The commands that go from drawings to a model, and from that to boxes in whole photos."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from figureground import api
from figureground.cli import commands as shared
from figureground.support.allocator import keep_freed_memory

app = typer.Typer()


@app.command()
def learn(
    templates: Annotated[Path, Argument(help="Drawings as NAME.png or NAME/*, or a font.")],
    output: shared.Output,
    kind: Annotated[
        str | None,
        Option(
            metavar="sign|stroke|product",
            help="Coloured artwork, line glyphs or catalogue photos. By default, guessed.",
        ),
    ] = None,
    effort: shared.Effort = "standard",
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
        Path | None, Option(help="Real photos in class folders, to score on.")
    ] = None,
    train_on_photos: Annotated[
        bool, Option("--train-on-photos", help="For products, also learn from --photos.")
    ] = False,
    backbone: Annotated[
        str | None, Option(help="For products, a DINOv2 by name or folder.")
    ] = None,
    preview: shared.Preview = False,
    reject: shared.Reject = False,
    unknown: Annotated[
        Path | None, Option(help="Photos of other things, which set the threshold of --reject.")
    ] = None,
    size: shared.Size = None,
    rotation: Annotated[float | None, Option(help="The usual tilt, in degrees.")] = None,
    blur: Annotated[float | None, Option(help="From 0 to 3; by default 1.")] = None,
    colour: Annotated[
        float | None, Option(help="How far inks fade: from 0 to the default 1.")
    ] = None,
    skip_broken: shared.SkipBroken = False,
    changes: shared.Changes = None,
    seed: shared.Seed = 0,
    cores: shared.Cores = None,
    device: shared.Device = "auto",
) -> None:
    """Train a classifier, or a detector, from drawings alone."""
    shared.study(api.learn, dict(locals()))


@app.command()
def detect(
    model: Annotated[Path, Argument(metavar="DIR", help="The output of learn --scenes.")],
    images: Annotated[list[Path], Argument(help="Files, folders or archives.")],
    threshold: Annotated[
        float | None, Option(help="The least confidence of a box; by default 0.5.")
    ] = None,
    coco: Annotated[
        Path | None, Option(metavar="FILE.json", help="Also write the boxes as COCO JSON.")
    ] = None,
    draw: Annotated[
        Path | None, Option(metavar="DIR", help="Also write each photo with its boxes drawn.")
    ] = None,
) -> None:
    """Print path,label,confidence,x1,y1,x2,y2 for each object in whole photos."""
    from figureground.data.layouts.spreadsheets import table_text
    from figureground.model import detector, inference
    from figureground.report import detections

    keep_freed_memory()
    with shared.reporting():
        finder = detector.Detector(api.opened(model, threshold), threshold)
        rows, broken = detections.detect(finder, images, coco, draw)
        cells = ([*(row | {"confidence": f"{row['confidence']:.4f}"}).values()] for row in rows)
        text = table_text(detector.COLUMNS, cells)
        sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
        sys.stdout.flush()
        if broken:
            raise inference.unreadable(broken)
