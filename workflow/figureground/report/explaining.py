"""The pictures of `explain`: what a saved model sees, beside where it finds its evidence."""

from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from figureground.data.images.pictures import enough_for
from figureground.data.layouts.entries import Entry
from figureground.errors import FiguregroundError
from figureground.evaluation import cams
from figureground.model import inference, networks
from figureground.model.classifier import Classifier
from figureground.support import outputs

#: The side of a panel and the height of a line of text, in pixels.
SIDE, LINE = 256, 22
#: The most images on one sheet.
SHEET = 50


def explain(model: Classifier, image: Any, output: Path) -> list[str]:
    """Draw one sheet, or a folder of pictures, and return each image's answer in words.

    `image` is a file, a folder, an archive or one image in memory.
    """
    source = Path(image) if inference.is_path(image) else None
    is_sheet = output.suffix.lower() == ".png"
    _check_output(output, source, is_sheet)
    answers, rows = [], []
    broken: inference.Unreadable = {}
    with inference.scratch_folder() as scratch:
        images = inference.list_images([image], scratch)
        if is_sheet and len(images) > SHEET:
            raise FiguregroundError(
                f"{source} has {len(images):,} images, and a sheet takes {SHEET}. Name a folder."
            )
        titles = dict(_title(each, source) for each in images)
        for path in [output] if is_sheet else [output / f"{t}.png" for t in titles.values()]:
            outputs.require_replaceable(path, outputs.is_our_picture)
        for name, photo in inference.decoded(images, broken, enough_for(model.side, *model.crop)):
            answer, row = _row(model, photo, titles[name])
            answers.append(answer)
            if is_sheet:
                rows.append(row)
            else:
                _save([row], output / f"{titles[name]}.png")
    if rows:
        _save(rows, output)
    inference.require_readable(broken)
    return answers


def _check_output(output: Path, source: Path | None, is_sheet: bool) -> None:
    is_folder = output.is_dir() or not (output.suffix or output.exists())
    is_source = source is not None and output.resolve() == source.resolve()
    if is_source or not (is_sheet or is_folder):
        raise FiguregroundError(f"{output}: name a folder, or a .png file other than the image.")
    if source and source.is_dir() and output.resolve().is_relative_to(source.resolve()):
        raise FiguregroundError(f"{output} would lie among the images. Name a place outside them.")


def _title(image: object, source: Path | None) -> tuple[str | None, str]:
    """An image's name as `inference.decoded` gives it, and its shorter path within `source`."""
    if source is None or not isinstance(image, Entry):
        return None, "image"
    folder = source.parent if source == image.file else source
    return image.name, Path(image.name).relative_to(folder).as_posix()


def _row(model: Classifier, photo: NDArray[np.uint8], name: str) -> tuple[str, NDArray[np.uint8]]:
    """The answer in words, and a picture (H, W, 3) of the two panels under it."""
    prepared, size = model.prepare(photo)[None], (SIDE, SIDE)
    (probabilities,) = model.predict(prepared)
    answer = f"{model.answer(probabilities)}, with confidence {probabilities.max():.2f}"

    batch = networks.to_unit(torch.tensor(prepared, device=next(model.parameters()).device))
    network, seen = cams.seen(model, batch)
    grid = cams.token_grid(model)
    maps = cams.token_cam(network, seen, grid)[None] if grid else cams.grad_cam(network, seen)
    seen = networks.resize(seen.detach().cpu(), size).expand(-1, 3, -1, -1)
    heat = cams.overlay(seen, networks.resize(torch.tensor(maps)[:, None], size)[:, 0].numpy())
    panels = np.concatenate([networks.to_bytes(seen).numpy(), heat], 3)[0].transpose(1, 2, 0)
    return answer, np.concatenate([_line({4: name}), _line({4: answer}), panels])


def _line(texts: dict[int, str]) -> NDArray[np.uint8]:
    """A line of text as a picture. `texts` maps each left edge, in pixels, to its words."""
    line = Image.new("RGB", (2 * SIDE, LINE), "white")
    font = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), 13)
    for left, text in texts.items():
        ImageDraw.Draw(line).text((left, LINE // 2), text, "black", font, "lm")
    return np.array(line)


def _save(rows: list[NDArray[np.uint8]], path: Path) -> None:
    """Write the rows above a legend."""
    headings = _line({4: "What the model sees", SIDE + 4: "Evidence for its likeliest class"})
    scale = _line({SIDE + 4: "none", 2 * SIDE - 36: "most"})
    colours = matplotlib.colormaps[cams.COLOURS](np.linspace(0, 1, SIDE - 84), bytes=True)
    scale[5:-5, SIDE + 42 : -42] = colours[:, :3]
    outputs.save_picture(Image.fromarray(np.concatenate([*rows, headings, scale])), path)
