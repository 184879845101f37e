"""Plots of a study's results. Each takes that study's rows and returns a figure."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

GREY = "#555555"


def colours(experiments: Iterable[str]) -> dict[str, Any]:
    pairs = matplotlib.color_sequences["tab20"]
    palette = pairs[::2] + pairs[1::2]  # the strong tones first
    return {name: palette[n % len(palette)] for n, name in enumerate(dict.fromkeys(experiments))}


def _tidy(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)


def _key(label: str, colour: Any = GREY, **style: Any) -> Line2D:
    return Line2D([], [], color=colour, label=label, **style)


def accuracy_by_experiment(means: pd.DataFrame) -> Figure:
    figure = Figure((7.5, 1.1 + 0.32 * len(means)), layout="constrained")
    axes = figure.subplots()
    rows = range(len(means))
    spread = means["spread"].fillna(0)
    axes.errorbar(means["accuracy"], rows, xerr=spread, fmt="o", capsize=3, label="ours")
    hollow: dict[str, Any] = {"ls": "", "mfc": "none", "ms": 9}
    axes.plot(means["oracle_accuracy"], rows, marker="o", label="ours, oracle", c="C0", **hollow)
    if means["published"].notna().any():
        axes.plot(means["published"].astype(float), rows, "x", c=GREY, label="published (oracle)")
    prefix = means["setting"] + ": " if means["episodes"].any() else ""
    axes.set_yticks(rows, prefix + means["experiment"])
    axes.set(xlabel="accuracy (%)", ylim=(len(means) - 0.5, -0.5))
    figure.legend(loc="outside right upper", frameon=False)
    _tidy(axes)
    return figure


def accuracy_by_ratio(means: pd.DataFrame) -> Figure:
    figure = Figure((7.5, 4), layout="constrained")
    axes = figure.subplots()
    ratios = sorted(set(means["setting"]), key=float)
    palette = colours(means["experiment"])
    for experiment, colour in palette.items():
        rows = means[means["experiment"] == experiment].set_index("setting").reindex(ratios)
        spread = rows["spread"].fillna(0)
        axes.errorbar(ratios, rows["accuracy"], spread, fmt="o-", capsize=3, color=colour)
        axes.plot(ratios, rows["published"].astype(float), "x:", color=colour)
    keys = [_key(experiment, colour, lw=3) for experiment, colour in palette.items()]
    keys += [_key("ours", marker="o"), _key("published (oracle)", marker="x", ls=":")]
    figure.legend(handles=keys, loc="outside right upper", frameon=False)
    axes.set(ylabel="accuracy (%)", ylim=(0, 100))
    axes.set_xlabel("training images with the usual context of their class (%)")
    _tidy(axes)
    return figure


def learning_curves(snapshots: pd.DataFrame, titles: Mapping[str, str]) -> Figure:
    """Accuracy at each snapshot, averaged over seeds, with one panel a setting."""
    columns = len(titles) if len(titles) <= 3 else math.ceil(len(titles) / 2)
    lines = math.ceil(len(titles) / columns)
    figure = Figure((7.5, 1 + 2.2 * lines), layout="constrained")
    panels = figure.subplots(lines, columns, sharex=True, sharey=True, squeeze=False).flatten()
    palette = colours(snapshots["experiment"])
    for axes, (setting, title) in zip(panels, titles.items(), strict=False):
        for experiment, rows in snapshots[snapshots["setting"] == setting].groupby("experiment"):
            curve = rows.groupby("step")["accuracy"].mean()
            axes.plot(100 * curve.index / curve.index[-1], curve, ".-", c=palette[str(experiment)])
        axes.set_title(title, fontsize="medium")
        _tidy(axes)
    for axes in panels[len(titles) :]:
        axes.set_axis_off()
    keys = [_key(experiment, colour, lw=3) for experiment, colour in palette.items()]
    figure.legend(handles=keys, loc="outside right upper", frameon=False)
    figure.supxlabel("training done (%)", fontsize="medium")
    figure.supylabel("accuracy (%)", fontsize="medium")
    return figure


def accuracy_by_budget(points: pd.DataFrame) -> Figure:
    """The background attack, averaged over seeds, with one panel a start."""
    titles = {"random": "from a random background", "previous": "from the previous image"}
    figure = Figure((7.5, 3.2), layout="constrained")
    palette = colours(points["experiment"])
    for axes, (start, title) in zip(
        figure.subplots(1, 2, sharey=True), titles.items(), strict=True
    ):
        for experiment, rows in points[points["start"] == start].groupby("experiment"):
            curve = rows.groupby("budget")["accuracy"].mean()
            axes.plot(curve.index.astype(str), curve, ".-", c=palette[str(experiment)])
        axes.set(ylim=(-2, 102), xlabel="budget (of 255)")
        axes.tick_params(labelsize="x-small")
        axes.set_title(title, fontsize="medium")
        _tidy(axes)
    keys = [_key(experiment, colour, lw=3) for experiment, colour in palette.items()]
    figure.legend(handles=keys, loc="outside right upper", frameon=False)
    figure.supylabel("accuracy (%)", fontsize="medium")
    return figure
