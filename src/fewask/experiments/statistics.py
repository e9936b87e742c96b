"""From the curves of a comparison to its tables.

`curves` has a row for each set, strategy, seed and step. Runs with the same set and seed are paired.
"""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from fewask.core.arrays import Array
from fewask.experiments.savings import area, saving
from fewask.quality.metrics import LOSSES

RANDOM = "random"
BASELINE = "tuned scikit-learn"
PAIR = "scikit-learn: "
"""How the name of each of the baseline's pairs begins."""
REFERENCES = {"random": RANDOM, "baseline": BASELINE}


def sign(metric: str) -> int:
    """The factor that makes higher better."""
    return -1 if metric in LOSSES else 1


def best_of_pairs(curves: pd.DataFrame, metric: str) -> pd.DataFrame:
    """The curves with the baseline's pairs made one: at each step, the pair with the best mean over the seeds."""
    is_pair = curves["strategy"].str.startswith(PAIR)
    if not is_pair.any():
        return curves
    means = curves[is_pair].groupby(["set", "step", "strategy"], as_index=False)[metric].mean()
    winners = means.sort_values(metric, ascending=metric in LOSSES, kind="stable").drop_duplicates(["set", "step"])
    best = curves.merge(winners.drop(columns=metric))
    best = best.assign(learner=best["strategy"].str.removeprefix(PAIR), strategy=BASELINE)
    return pd.concat([curves[~is_pair], best.sort_values(["seed", "step"], kind="stable")], ignore_index=True)


def per_run(curves: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Each run at the end of the budget, with the `area` under its curve."""
    runs = curves[curves["step"] <= 1].groupby(["set", "strategy", "seed"], sort=False)
    ends = [run.iloc[-1].to_dict() | {"area": area(run["step"].to_numpy(), run[metric].to_numpy())} for _, run in runs]
    return pd.DataFrame(ends)


def summarise(curves: pd.DataFrame, metric: str) -> pd.DataFrame:
    """A row for each set and strategy: means over the seeds, 95% intervals, the rank by area, and the savings."""
    runs = per_run(curves, metric).groupby(["set", "strategy"], sort=False)
    table = runs.agg(
        learner=("learner", "first"),
        seeds=("seed", "size"),
        area=("area", "mean"),
        area_interval=("area", interval),
        final=(metric, "mean"),
        final_interval=(metric, interval),
        answers=("answers", "mean"),
        items_read=("items_read", "mean"),
        seconds=("seconds", "mean"),
    )
    table["rank"] = table.groupby("set")["area"].rank(ascending=metric in LOSSES)
    means = curves.groupby(["set", "strategy", "step"])[["cost", metric]].mean() * [1, sign(metric)]
    for key, reference in REFERENCES.items():
        found = [
            saving(*means.loc[name, strategy].loc[:1].to_numpy().T, *means.loc[name, reference].to_numpy().T)
            if (name, reference) in table.index and strategy != reference
            else (np.nan, False)
            for name, strategy in table.index
        ]
        table[f"saving_over_{key}"], table[f"saving_over_{key}_is_lower_bound"] = zip(*found, strict=True)
    return table.reset_index()


def interval(values: pd.Series) -> float:
    """Half the width of the 95% interval of the mean (Student's t); NaN for a single value."""
    return float(stats.t.ppf(0.975, values.count() - 1) * values.sem())


def complete_areas(summary: pd.DataFrame) -> pd.DataFrame:
    """(sets, strategies) mean areas, of the strategies that ran on every set."""
    return summary.pivot(index="set", columns="strategy", values="area").dropna(how="all").dropna(axis=1)


def mean_ranks(summary: pd.DataFrame, metric: str) -> pd.Series:
    """Each strategy's rank by area, averaged over the sets, best first."""
    return complete_areas(summary).rank(axis=1, ascending=metric in LOSSES).mean().sort_values(kind="stable")


def friedman(summary: pd.DataFrame) -> tuple[float, float] | None:
    """The p-value that all rank alike, and Nemenyi's critical difference of mean ranks at 5% (Demšar 2006)."""
    areas = complete_areas(summary)
    sets, strategies = areas.shape
    if sets < 2 or strategies < 3 or (areas.nunique(axis=1) == 1).all():
        return None
    quantile = stats.studentized_range.ppf(0.95, strategies, np.inf) / np.sqrt(2)
    difference = quantile * np.sqrt(strategies * (strategies + 1) / (6 * sets))
    return float(stats.friedmanchisquare(*areas.to_numpy().T).pvalue), float(difference)


def paired_tests(curves: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Every two strategies over their paired runs, the better by mean area first, with Wilcoxon's signed-rank test."""
    areas = per_run(curves, metric).pivot(index=["set", "seed"], columns="strategy", values="area") * sign(metric)
    rows = []
    for first, second in combinations(areas.mean().sort_values(ascending=False, kind="stable").index, 2):
        gaps = (areas[first] - areas[second]).dropna().to_numpy()
        if gaps.sum() < 0:  # possible where one of them failed on some set
            first, second, gaps = second, first, -gaps
        if len(gaps):
            p = stats.wilcoxon(gaps[gaps != 0]).pvalue if gaps.any() else 1.0
            rows.append((first, second, gaps.mean(), (gaps > 0).sum(), (gaps == 0).sum(), (gaps < 0).sum(), p))
    table = pd.DataFrame(rows, columns=["better", "worse", "area_gap", "wins", "ties", "losses", "p"])
    return table.assign(p_holm=holm(table["p"].to_numpy(float)))


def holm(p: Array) -> Array:
    """P-values adjusted for their number, so that the chance of any false finding stays within the level."""
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted
