"""Plots of what a method took for the context."""

import pandas as pd
from matplotlib.figure import Figure

from figureground.report.plots import colours, key, tidy


def reader_accuracy(points: pd.DataFrame) -> Figure:
    figure = Figure((7.5, 3.2), layout="constrained")
    axes = figure.subplots()
    palette = colours(points["experiment"])
    for experiment, rows in points.groupby("experiment"):
        curves = rows.groupby("step")[["train", "test"]].mean()
        done, colour = 100 * curves.index / curves.index[-1], palette[str(experiment)]
        axes.plot(done, curves["train"], ".--", done, curves["test"], ".-", c=colour)
    keys = [key(experiment, colour, lw=3) for experiment, colour in palette.items()]
    keys += [key("training images", ls="--"), key("test images")]
    figure.legend(handles=keys, loc="outside right upper", frameon=False)
    axes.set(xlabel="epochs done (%)", ylabel="accuracy (%)", ylim=(0, 102))
    tidy(axes)
    return figure


def embedding(places: pd.DataFrame) -> Figure:
    """The same points, coloured by context where that is known, and by class."""
    columns = [name for name in ("context", "class") if name in places]
    figure = Figure((7.5, 3.2), layout="constrained")
    for axes, column in zip(
        figure.subplots(1, len(columns), squeeze=False)[0], columns, strict=True
    ):
        names = places[column].astype(str)
        for name, colour in colours(sorted(names)).items():
            axes.scatter("x", "y", data=places[names == name], s=7, color=colour, label=name)
        axes.set_title(f"by {column}", fontsize="medium")
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="x-small")
        axes.set(xticks=[], yticks=[], box_aspect=1)
    return figure
