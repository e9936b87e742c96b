"""Figures. They are drawn without pyplot, so no window opens and the caller's own plots are left alone."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, ParamSpec, TypeVar

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from fewask.experiments.statistics import BASELINE, RANDOM
from fewask.quality.metrics import METRICS

if TYPE_CHECKING:
    from fewask.experiments.results import Result

P = ParamSpec("P")
T = TypeVar("T")

_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#6A3D9A", "#8C510A")
"""The first six are Okabe and Ito's, which stay apart for colour-blind readers. Markers part them in print."""
_REFERENCES = {
    RANDOM: {"color": "#8A8A8A", "linestyle": "--", "zorder": 19.5},
    BASELINE: {"color": "#111111", "linestyle": ":", "zorder": 19.5},
}
_FAINT = {"color": "#C4C4C4", "linewidth": 0.8, "zorder": 1}
_STYLE = {
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10.5,
    "axes.axisbelow": True,
    "font.size": 9.5,
    "grid.color": "#E8E8E8",
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,
    "svg.hashsalt": "fewask",
    "text.parse_math": False,  # a name with a dollar sign stays a name
}
AXES = {"cost": "Cost", "answers": "Answers", "items_read": "Items read"}


def _styled(draw: Callable[P, T]) -> Callable[P, T]:
    @wraps(draw)
    def styled(*args: P.args, **kwargs: P.kwargs) -> T:
        with matplotlib.rc_context(_STYLE):
            return draw(*args, **kwargs)

    return styled


@_styled
def save_figure(figure: Figure, target: str | Path | IO[bytes], format: str | None = None) -> None:
    figure.savefig(target, format=format, dpi=180)


@_styled
def result_figure(result: Result) -> Figure:
    """The learning curve, where there is one, and the final model's curves over all thresholds."""
    styles, learning = _styles(result.runs), "budget" in result.facts
    figure = Figure((8, 6.4) if learning else (10, 3.4), layout="constrained")
    *first, by_cut, roc, precision = figure.subplots(*((2, 2) if learning else (1, 3))).ravel()
    for name, style in styles.items():
        curves, line = result.threshold_curves(name), style | {"marker": ""}
        by_cut.plot(curves["threshold"], curves["f1"], **line)
        roc.plot(np.r_[0, curves["false_positive_rate"]], np.r_[0, curves["recall"]], **line)
        precision.plot(curves["recall"], curves["precision"], **line)
        for axes in first:
            if "cost" in (curve := result.curve(name)):
                axes.plot(curve["cost"], curve[result.metric], **style)
            elif curve["answers"][0] > result.scores["answers"]:
                axes.axhline(curve[result.metric][0], **line)
            else:
                axes.plot(result.scores["cost"], curve[result.metric][0], **style | {"markersize": 7})
    for axes in first:
        axes.set(title="Learning curve", xlabel=result.facts["unit"].capitalize(), ylabel=METRICS[result.metric])
    unit = {"xlim": (0, 1), "ylim": (0, 1.02)}
    by_cut.set(title="F1 by threshold", xlabel="Threshold", ylabel="Micro F1", **unit)
    roc.set(title="ROC", xlabel="False positive rate", ylabel="Recall", **unit)
    precision.set(title="Precision and recall", xlabel="Recall", ylabel="Precision", **unit)
    _legend(figure, styles)
    return figure


@_styled
def curves_figure(curves: pd.DataFrame, order: Iterable[str], metric: str, axis: str) -> Figure:
    """A panel a set: each strategy's mean over the seeds against one of `AXES`, ± its standard error.

    Where there are more strategies than colours, the last in `order` are drawn faintly.
    """
    styles, sets = _styles(order), curves.groupby("set", sort=False)
    columns = min(sets.ngroups, 2 if sets.ngroups == 4 else 3)
    rows, width = math.ceil(sets.ngroups / columns), (7, 9, 10.5)[columns - 1]
    height = rows * (3.8, 3, 2.8)[columns - 1] + 0.25 * min(3, math.ceil(len(styles) / 4))
    figure = Figure((width, height), layout=ConstrainedLayoutEngine(hspace=0.07, wspace=0.04))
    for number, (name, runs) in enumerate(sets):
        axes = figure.add_subplot(rows, columns, number + 1)
        means = runs.groupby(["strategy", "step"]).agg(x=(axis, "mean"), y=(metric, "mean"), half=(metric, "sem"))
        for strategy, line in means.groupby("strategy"):
            axes.plot(line["x"], line["y"], **styles[strategy])
            if styles[strategy] is not _FAINT:
                band = {"color": styles[strategy]["color"], "alpha": 0.12, "linewidth": 0}
                axes.fill_between(line["x"], line["y"] - line["half"], line["y"] + line["half"], **band)
        axes.set(title=name, xlabel=AXES[axis], ylabel=METRICS[metric] if number % columns == 0 else "")
        _frame(axes, means)
    _legend(figure, styles)
    return figure


@_styled
def ranks_figure(ranks: pd.Series, difference: float | None) -> Figure:
    """Mean ranks, best first. Two whose bars do not overlap differ by more than the critical difference."""
    styles = _styles(ranks.index)
    figure = Figure((7, 0.8 + 0.27 * len(ranks)), layout="constrained")
    axes = figure.subplots()
    for row, (name, rank) in enumerate(ranks.items()):
        axes.errorbar(rank, row, xerr=difference and difference / 2, fmt="o", ms=6, color=styles[name]["color"])
    axes.set_yticks(range(len(ranks)), ranks.index)
    axes.set(xlabel="Mean rank (1 is best)", xlim=(0.7, len(ranks) + 0.3), ylim=(len(ranks) - 0.4, -0.6))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def _frame(axes: Any, means: pd.DataFrame) -> None:
    """Show the budget's range. The scores before any answer would squash the rest, so they may fall outside."""
    right = means["x"][means.index.get_level_values("step") <= 1].max()
    shown = means[means["x"].between(0, right, inclusive="right") & means["y"].notna()]
    if len(shown):
        low, high = shown["y"].min(), (shown["y"] + shown["half"].fillna(0)).max()
        margin = 0.05 * max(0.01, high - low)
        axes.set(xlim=(0, right * 1.02), ylim=(low - margin, high + margin))
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10], integer=True))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))


def _styles(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    looks = (
        {"color": colour, "marker": marker, "zorder": 20 - number}
        for number, (colour, marker) in enumerate(zip(_COLOURS, "os^DvPX<", strict=True))
    )
    return {name: _REFERENCES.get(name) or next(looks, _FAINT) for name in names}


def _legend(figure: Figure, styles: dict[str, dict[str, Any]]) -> None:
    if len(faint := [name for name, style in styles.items() if style is _FAINT]) > 1:
        styles = {name: style for name, style in styles.items() if name not in faint} | {f"{len(faint)} others": _FAINT}
    columns = max(1, int(figure.get_figwidth() / (0.7 + 0.075 * max(map(len, styles)))))
    lines = [Line2D([], [], **style) for style in styles.values()]
    figure.legend(lines, list(styles), loc="outside lower center", ncols=min(columns, len(styles)), handlelength=2.6)
