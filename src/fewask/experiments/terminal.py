"""Results as plain text."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fewask.core.arrays import Array
from fewask.experiments.savings import cost_to_reach, saving
from fewask.experiments.trial import STAGES
from fewask.quality.metrics import METRICS

if TYPE_CHECKING:
    from fewask.experiments.results import Result

_SHOWN = ("micro_f1", "peak_f1", "macro_f1", "micro_ap", "macro_ap", "micro_auc", "accuracy", "hamming_loss")
_IN_TAXONOMY = ("hierarchical_f1", "precision_at_3", "f1_at_3", "severity")
_COUNTS = {"answers": "Answers", "items_read": "Items read"}


def describe(result: Result) -> str:
    """The setting, the learning curve, the final scores, and what they come to."""
    curves = {name: result.curve(name) for name in result.runs}
    lines = {name: (c["cost"].to_numpy(), c[result.metric].to_numpy()) for name, c in curves.items() if len(c) > 1}
    parts = ["\n".join(_setting(result))]
    if lines and np.isfinite(result.scores[result.metric]) and result.scores["cost"]:
        parts.append(chart(lines, f"{METRICS[result.metric]} on the test items", result.facts["unit"]))
    final = pd.DataFrame({name: curve.iloc[-1] for name, curve in curves.items()})
    shown = [*_SHOWN, *(() if result.labels.flat else _IN_TAXONOMY)]
    scores = final.loc[shown].map(lambda value: "-" if np.isnan(value) else f"{value:.3f}")
    seconds = pd.DataFrame({name: result.seconds(name) for name in curves}).reindex(STAGES).dropna(how="all")
    times = seconds.fillna(0).map("{:.1f}".format).rename(index="Seconds {}".format)
    table = pd.concat([scores, final.loc[list(_COUNTS)].map("{:,.0f}".format), times])
    table = table.rename(index=METRICS | _COUNTS, columns="  {}".format)
    return "\n\n".join([*parts, table.to_string(), *_verdict(result, lines)])


def chart(lines: Mapping[str, tuple[Array, Array]], title: str, unit: str, width: int = 64, height: int = 13) -> str:
    """Curves of (x, y) as ASCII art. The first is drawn over the others."""
    right = max(x[-1] for x, _ in lines.values())
    # The score before any answer would squash the part of the curves that matters.
    low = min(y[x > 0].min(initial=y[-1]) for x, y in lines.values())
    high = max(low + 0.01, *(y.max() for _, y in lines.values()))
    grid, marks = np.full((height, width), " "), dict(zip(lines, "*.+x", strict=False))
    for name, (x, y) in reversed(list(lines.items())):
        at = np.linspace(0, right, 4 * width)
        at = at[at <= x[-1]]
        rows = np.rint((high - np.interp(at, x, y)) / (high - low) * (height - 1)).astype(int)
        columns = np.rint(at / right * (width - 1)).astype(int)
        grid[rows[rows < height], columns[rows < height]] = marks[name]
    ticks = [f"{value:5.3f}" if row % 3 == 0 else "" for row, value in enumerate(np.linspace(high, low, height))]
    return "\n".join(
        [
            f"{title}:  " + "   ".join(f"{mark} {name}" for name, mark in marks.items()),
            *(f"{tick:>6} |{''.join(row)}".rstrip() for tick, row in zip(ticks, grid, strict=True)),
            f"{'':6} +{'-' * width}",
            f"{'':7}0{f'{right:,.0f} {unit}':>{width}}",
        ]
    )


def _setting(result: Result) -> Iterator[str]:
    facts = result.facts
    folds = f" in the first of {facts['folds']} folds; scores are means" if facts["folds"] > 1 else ""
    yield (
        f"{facts['data'] or 'Data'}: {facts['labels']:,} labels, {facts['pool_items']:,} items to learn from "
        f"and {facts['test_items']:,} to test on{folds}."
    )
    if facts["unlabelled_items"]:
        yield f"{facts['unlabelled_items']:,} items with no known label are left out."
    if "budget" not in facts:
        yield f"Learner {facts['learner']}."
        return
    start = f", after {facts['start_items']:,} random items" if facts["start_items"] else ""
    yield (
        f"Strategy {facts['strategy']}, learner {facts['learner']}. Budget {facts['budget']:,.10g} {facts['unit']} "
        f"({facts['budget'] / facts['full_cost'] * 100:.3g}% of labelling the pool){start}."
    )
    if any(facts["noise"].values()):
        yield "Wrong answers: " + ", ".join(f"{name} {rate * 100:g}%" for name, rate in facts["noise"].items()) + "."


def _verdict(result: Result, lines: Mapping[str, tuple[Array, Array]]) -> Iterator[str]:
    if result.facts.get("ran_dry"):
        yield "The pool ran dry before the budget was spent: nothing was left to ask."
    if len(lines) > 1 and (sentences := list(race(lines, METRICS[result.metric], result.facts["unit"]))):
        yield "\n".join(sentences)


def race(lines: Mapping[str, tuple[Array, Array]], metric: str, unit: str) -> Iterator[str]:
    """Which of two curves first had the lower of their final scores; and the first's saving over the second."""
    target = min(scores[-1] for _, scores in lines.values())
    (first, ahead), (second, behind) = sorted((cost_to_reach(*line, target) or 0, name) for name, line in lines.items())
    if first:
        yield (
            f"In this run, {ahead} reached {metric} {target:.3f} with about {first:,.0f} {unit}; "
            f"{behind} needed {second:,.0f}, or {second / first:.1f} times as many."
        )
    (name, curve), (rival, rivals_curve) = lines.items()
    value, is_bound = saving(*curve, *rivals_curve)
    if np.isfinite(value):
        yield f"Along the curve, the saving of {name} over {rival} is {'at least ' * is_bound}{value:.1f}x."
