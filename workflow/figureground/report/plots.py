"""Plots of a study's accuracies and analyses. Each takes rows and returns a figure."""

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


def tidy(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)


def _legend_entry(label: str, colour: Any = GREY, **style: Any) -> Line2D:
    return Line2D([], [], color=colour, label=label, **style)


def accuracy_by_experiment(means: pd.DataFrame) -> Figure:
    figure = Figure((7.5, 1.1 + 0.32 * len(means)), layout="constrained")
    axes = figure.subplots()
    rows = range(len(means))
    spread = means["spread"].fillna(0)
    axes.errorbar(means["accuracy"], rows, xerr=spread, fmt="o", capsize=3, label="measured here")
    hollow: dict[str, Any] = {"ls": "", "mfc": "none", "ms": 9}
    axes.plot(
        means["oracle_accuracy"], rows, marker="o", label="measured here, oracle", c="C0", **hollow
    )
    if means["published"].notna().any():
        axes.plot(means["published"].astype(float), rows, "x", c=GREY, label="published (oracle)")
    prefix = means["setting"] + ": " if means["episodes"].any() else ""
    axes.set_yticks(rows, prefix + means["experiment"])
    axes.set(xlabel="accuracy (%)", ylim=(len(means) - 0.5, -0.5))
    figure.legend(loc="outside right upper", frameon=False)
    tidy(axes)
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
    keys = [_legend_entry(experiment, colour, lw=3) for experiment, colour in palette.items()]
    if means["published"].notna().any():
        keys += [
            _legend_entry("measured here", marker="o"),
            _legend_entry("published (oracle)", marker="x", ls=":"),
        ]
    figure.legend(handles=keys, loc="outside right upper", frameon=False)
    axes.set(ylabel="accuracy (%)", ylim=(0, 100))
    axes.set_xlabel("training images with the usual context of their class (%)")
    tidy(axes)
    return figure


def accuracy_by_value(points: pd.DataFrame, name: str, form: str) -> Figure:
    """A sweep of the setting `name`, with a line a method and a panel a setting of the study."""
    settings, values = list(dict.fromkeys(points["setting"])), sorted(set(points["value"].dropna()))
    figure = Figure((7.5, 3.2), layout="constrained")
    panels = figure.subplots(1, len(settings), sharey=True, squeeze=False)[0]
    palette = colours(points["method"])
    for axes, setting in zip(panels, settings, strict=True):
        for method, rows in points[points["setting"] == setting].groupby("method"):
            curve = rows.groupby("value")["accuracy"].agg(["mean", "std"]).fillna(0)
            places, colour = [values.index(value) for value in curve.index], palette[str(method)]
            axes.errorbar(places, curve["mean"], curve["std"], fmt="o-", capsize=3, color=colour)
        labels = [f"{value:g}" for value in values]
        axes.set_xticks(range(len(values)), labels, rotation=90, fontsize="x-small")
        axes.set_title(form.format(setting), fontsize="medium")
        tidy(axes)
    keys = [_legend_entry(method, colour, lw=3) for method, colour in palette.items()]
    figure.legend(handles=keys, loc="outside right upper", frameon=False)
    figure.supxlabel(name, fontsize="medium")
    figure.supylabel("accuracy (%)", fontsize="medium")
    return figure


def accuracy_by_domain(means: pd.DataFrame, label: str = "accuracy (%)") -> Figure:
    """One panel for each setting, in lines of four."""
    experiments, domains = (list(dict.fromkeys(means[k])) for k in ("experiment", "setting"))
    columns, lines = min(len(domains), 4), math.ceil(len(domains) / 4)
    figure = Figure((7.5, 0.6 + lines * (0.7 + 0.25 * len(experiments))), layout="constrained")
    panels = figure.subplots(lines, columns, sharey=True, squeeze=False).flatten()
    for spare in panels[len(domains) :]:
        spare.remove()
    for axes, domain in zip(panels, domains, strict=False):
        rows = means[means["setting"] == domain].set_index("experiment").reindex(experiments)
        places = range(len(rows))
        axes.errorbar(rows["accuracy"], places, xerr=rows["spread"].fillna(0), fmt="o", capsize=3)
        axes.plot(rows["published"].astype(float), places, "x", c=GREY)
        axes.set_title(domain, fontsize="medium")
        axes.set_yticks(places, experiments)
        tidy(axes)
    panels[0].set_ylim(len(experiments) - 0.5, -0.5)
    if means["published"].notna().any():
        keys = [
            _legend_entry("measured here", "C0", marker="o", ls=""),
            _legend_entry("published", marker="x", ls=""),
        ]
        figure.legend(handles=keys, loc="outside upper right", frameon=False, ncols=2)
    figure.supxlabel(label, fontsize="medium")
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
        tidy(axes)
    for axes in panels[len(titles) :]:
        axes.set_axis_off()
    keys = [_legend_entry(experiment, colour, lw=3) for experiment, colour in palette.items()]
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
        tidy(axes)
    keys = [_legend_entry(experiment, colour, lw=3) for experiment, colour in palette.items()]
    figure.legend(handles=keys, loc="outside right upper", frameon=False)
    figure.supylabel("accuracy (%)", fontsize="medium")
    return figure


def reader_accuracy(points: pd.DataFrame) -> Figure:
    figure = Figure((7.5, 3.2), layout="constrained")
    axes = figure.subplots()
    palette = colours(points["experiment"])
    for experiment, rows in points.groupby("experiment"):
        curves = rows.groupby("step")[["train", "test"]].mean()
        done, colour = 100 * curves.index / curves.index[-1], palette[str(experiment)]
        axes.plot(done, curves["train"], ".--", done, curves["test"], ".-", c=colour)
    keys = [_legend_entry(experiment, colour, lw=3) for experiment, colour in palette.items()]
    keys += [_legend_entry("training images", ls="--"), _legend_entry("test images")]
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
