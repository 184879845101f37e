"""Pictures of where a saved model finds its evidence, with a legend."""

import tempfile
from pathlib import Path

import matplotlib
import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from figureground.data.images.pictures import Broken, enough_for
from figureground.data.layouts.entries import Entry
from figureground.errors import FiguregroundError
from figureground.evaluation import cams
from figureground.model import inference, networks
from figureground.model.classifier import Classifier
from figureground.support import files
from figureground.support.messages import Progress

#: The side of a panel and the height of a line of text, in pixels.
SIDE, LINE = 256, 22
#: The most images on one sheet.
SHEET = 50


def explain(model: Classifier, source: Path, output: Path) -> list[str]:
    """Returns each image's answer, in words."""
    is_sheet = output.suffix.lower() == ".png"
    if output.resolve() == source.resolve() or (
        not is_sheet and (output.suffix and not output.is_dir())
    ):
        raise FiguregroundError(f"{output}: name a folder, or a .png file other than the image.")
    if source.is_dir() and output.resolve().is_relative_to(source.resolve()):
        raise FiguregroundError(f"{output} would lie among the images. Name a place outside them.")
    answers, rows, broken = [], [], {}
    with tempfile.TemporaryDirectory() as scratch:
        entries = inference.unlabelled([source], Path(scratch))
        if is_sheet and len(entries) > SHEET:
            raise FiguregroundError(
                f"{source} has {len(entries):,} images, and a sheet takes {SHEET}. Name a folder."
            )
        progress = Progress(len(entries), interval=10, unit="image")
        for done, entry in enumerate(entries, 1):
            name = Path(entry.name).relative_to(source.parent if source == entry.file else source)
            try:
                answer, row = _row(model, entry, name.as_posix())
            except Broken as reason:
                broken[entry.name] = str(reason)
                continue
            answers.append(answer)
            if is_sheet:
                rows.append(row)
            else:
                _save([row], output / f"{name}.png")
            progress.update(done)
    if rows:
        _save(rows, output)
    if broken:
        raise inference.unreadable(broken)
    return answers


def _row(model: Classifier, entry: Entry, name: str) -> tuple[str, NDArray[np.uint8]]:
    photo = entry.pixels(enough_for(model.side, *model.crop))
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
    """White, with each text from that column on."""
    line = Image.new("RGB", (2 * SIDE, LINE), "white")
    font = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), 13)
    for left, text in texts.items():
        ImageDraw.Draw(line).text((left, LINE // 2), text, "black", font, "lm")
    return np.array(line)


def _save(rows: list[NDArray[np.uint8]], path: Path) -> None:
    headings = _line({4: "What the model sees", SIDE + 4: "Evidence for its likeliest class"})
    scale = _line({SIDE + 4: "none", 2 * SIDE - 36: "most"})
    colours = matplotlib.colormaps[cams.COLOURS](np.linspace(0, 1, SIDE - 84), bytes=True)
    scale[5:-5, SIDE + 42 : -42] = colours[:, :3]
    with files.atomic(path) as scratch:
        Image.fromarray(np.concatenate([*rows, headings, scale])).save(scratch, "PNG")
