"""Contact sheets: blocks of images with one column a class."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from figureground.data.store import Store
from figureground.report.page import on_checks

GAP = 2  # pixels


def mosaic(store: Store, rows: int) -> NDArray[np.uint8]:
    """Up to `rows` images of each class, as one RGB picture. A missing image is left white."""
    _, _, height, width = store.images.shape
    members = [np.flatnonzero(store.labels == k)[:rows] for k in range(len(store.classes))]
    rows = max(1, *map(len, members))
    cells = np.full((rows, height + GAP, len(members), width + GAP, 3), 255, np.uint8)
    for column, found in enumerate(members):
        images = on_checks(store.images[found])
        cells[: len(found), :height, column, :width] = images.transpose(0, 2, 3, 1)
    return cells.reshape(rows * (height + GAP), -1, 3)


def sheet(blocks: Mapping[str, Store], rows: int = 3) -> Figure:
    """The titled blocks, two to a line."""
    pictures = {title: mosaic(store, rows) for title, store in blocks.items()}
    columns = min(2, len(pictures))
    each = [7.5 / columns * picture.shape[0] / picture.shape[1] for picture in pictures.values()]
    heights = [max(each[start : start + columns]) for start in range(0, len(each), columns)]
    figure = Figure((7.5, sum(heights) + 0.3 * len(heights)), layout="constrained")
    spacing = {"height_ratios": heights, "wspace": 0.06}
    panels = figure.subplots(len(heights), columns, squeeze=False, gridspec_kw=spacing).flatten()
    for axes in panels:
        axes.set_axis_off()
    for axes, (title, picture) in zip(panels, pictures.items(), strict=False):
        axes.imshow(picture, interpolation="nearest")
        axes.set_anchor("N")
        axes.set_title(title, loc="left", fontsize="small", pad=3)
    return figure


def headed(blocks: Mapping[str, Store]) -> Figure:
    """Whole stores, one under another, with their classes as the columns' headings."""
    pictures = [mosaic(store, len(store)) for store in blocks.values()]
    heights = [6 * picture.shape[0] / picture.shape[1] + 0.4 for picture in pictures]
    figure = Figure((7.5, sum(heights)), layout="constrained")
    panels = figure.subplots(len(blocks), squeeze=False, height_ratios=heights)[:, 0]
    for axes, picture, (title, store) in zip(panels, pictures, blocks.items(), strict=True):
        axes.imshow(picture, interpolation="nearest")
        pitch = picture.shape[1] / len(store.classes)
        axes.set_xticks(pitch * (np.arange(len(store.classes)) + 0.5), store.classes)
        axes.tick_params(length=0, labeltop=True, labelbottom=False, labelsize="small")
        axes.set(yticks=[], frame_on=False, ylabel=title)
    return figure


def strips(lines: Mapping[str, Store]) -> Figure:
    """One line of images for each name, every image over its class."""
    columns = max(1, *map(len, lines.values()))
    figure = Figure((7.5, 0.2 + 0.8 * len(lines)), layout="constrained")
    grid = figure.subplots(
        len(lines), columns, squeeze=False, subplot_kw={"xticks": [], "yticks": []}
    )
    for panels, (name, store) in zip(grid, lines.items(), strict=True):
        panels[0].set_ylabel(name, rotation=0, ha="right", va="center", fontsize="small")
        for axes in panels:
            axes.set_frame_on(False)
        for axes, image, label in zip(panels, store.images, store.labels, strict=False):
            axes.imshow(image.transpose(1, 2, 0), cmap="gray", vmin=0, vmax=255)
            words = store.classes[label].split("/")
            axes.set_xlabel("\n".join(word[:12] for word in words), fontsize="x-small", labelpad=1)
    return figure
