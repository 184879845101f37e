"""The commands that use a trained model: predict, detect, evaluate, explain and export."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from figureground import api
from figureground.cli.studies import Metadata, SkipBroken
from figureground.cli.terminal import log, print_answers, reporting
from figureground.support.allocator import keep_freed_memory

app = typer.Typer()

Model = Annotated[Path, Argument(metavar="DIR", help="The output of learn or debias.")]
Images = Annotated[list[Path], Argument(help="Image files, folders, archives or video files.")]
Every = Annotated[int, Option(metavar="N", help="Read only every Nth frame of a video.")]
Threshold = Annotated[float | None, Option(help="Answer 'none of these' below this confidence.")]

#: The most images that `export --int8` names among those whose answer changes.
CHANGES_SHOWN = 10


@app.command()
def predict(model: Model, images: Images, threshold: Threshold = None, every: Every = 1) -> None:
    """Print path,label,confidence for each image. A video's rows also have frame,time."""
    from figureground.model import inference

    with reporting():
        rows, broken = inference.predict(api.open_model(model, threshold), images, every)
        print_answers(inference.columns_for(inference.COLUMNS, images), rows)
        inference.require_readable(broken)


@app.command()
def detect(
    model: Annotated[Path, Argument(metavar="DIR", help="The output of learn --scenes.")],
    images: Images,
    threshold: Annotated[
        float | None,
        Option(help="The least confidence of a box, in place of 0.5 and the model's threshold."),
    ] = None,
    coco: Annotated[
        Path | None, Option(metavar="FILE.json", help="Also write the boxes as COCO JSON.")
    ] = None,
    draw: Annotated[
        Path | None, Option(metavar="DIR", help="Also write each photo with its boxes drawn.")
    ] = None,
    every: Every = 1,
) -> None:
    """Print path,label,confidence,x1,y1,x2,y2 for each object in whole photos.

    A video's rows also have frame,time.
    """
    from figureground.model import detector, inference
    from figureground.report import detections

    keep_freed_memory()
    with reporting():
        finder = detector.Detector(api.open_model(model, threshold), threshold)
        rows, broken = detections.detect(finder, images, coco, draw, every)
        print_answers(inference.columns_for(detector.COLUMNS, images), rows)
        inference.require_readable(broken)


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
    """Score a model on labelled images, or on their test or else validation split.

    Images that the model was trained on are left out.
    """
    with reporting():
        scores = api.evaluate(model, images, threshold, metadata, unknown, skip_broken)
        for each in scores["broken"]:
            log.warning("Skipped %s: %s", each["path"], each["reason"])
    if as_json:
        typer.echo(json.dumps(scores, indent=1))
        return
    if "map" in scores:
        from figureground.report import detections

        tables = detections.score_tables(scores)
    else:
        from figureground.report.scores import score_tables

        scored = f"images of the {scores['split']} split" if scores["split"] else "images"
        if scores["trained_on"]:
            scored += f", leaving out {scores['trained_on']:,} that the model was trained on"
        tables = score_tables(scores, scored)
    typer.echo("\n".join(table.text() for table in tables), nl=False)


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
        answers = explaining.explain(api.open_model(model), image, output)
    summary = answers[0] if len(answers) == 1 else f"{len(answers):,} images"
    typer.echo(f"{summary}. See {output}")


@app.command()
def export(
    model: Model,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE.onnx", help="The file to write.")
    ],
    threshold: Threshold = None,
    int8: Annotated[
        bool, Option("--int8", help="Store the weights in 8 bits, which may change some answers.")
    ] = False,
    images: Annotated[
        list[Path] | None,
        Option(help="With --int8: a file, folder or archive on which to count changed answers."),
    ] = None,
) -> None:
    """Write one ONNX file that goes from raw photos to class names, or to named boxes."""
    with reporting():
        result = api.export(model, output, threshold, int8=int8, images=images or None)
    if not int8:
        typer.echo(f"Wrote {output}")
        return
    after, before = (result[key] / 1e6 for key in ("bytes", "float_bytes"))
    typer.echo(f"Wrote {output}: {after:.1f} MB, against {before:.1f} MB without --int8.")
    if count := result["images"]:
        changed = result["changed"]
        typer.echo(f"{len(changed):,} of {count:,} answers change ({len(changed) / count:.1%}).")
        for each in changed[:CHANGES_SHOWN]:
            typer.echo(f"  {each['path']}: {each['before']} -> {each['after']}")
