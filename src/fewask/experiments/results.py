"""What `simulate` and `train` give back."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from fewask.core.arrays import Array
from fewask.core.dataset import Dataset
from fewask.core.labels import Labels
from fewask.experiments.terminal import describe
from fewask.experiments.trial import Run
from fewask.quality.metrics import evaluate_labels
from fewask.quality.ranking import threshold_curves


@dataclass
class Result:
    """facts: the data's sizes and the settings. runs: by name, one run a fold; the first is the one asked for."""

    labels: Labels
    facts: dict[str, Any]
    runs: dict[str, list[Run]]

    @classmethod
    def of(
        cls,
        data: Dataset,
        parts: list[tuple[Dataset, Dataset]],
        runs: dict[str, list[Run]],
        facts: dict[str, Any],
        **more: Any,
    ) -> Self:
        sizes = {
            "data": data.name,
            "pool_items": len(parts[0][0]),
            "test_items": len(parts[0][1]),
            "unlabelled_items": int(np.isnan(data.truth).all(axis=1).sum()),
            "labels": len(data.labels),
            "folds": len(parts),
        }
        return cls(data.labels, sizes | facts, runs, **more)

    @property
    def metric(self) -> str:
        """The metric of the learning curve."""
        return main_metric(self.labels)

    @property
    def scores(self) -> dict[str, float]:
        """The final metrics, with `answers` and `items_read`. With folds, their means."""
        return self.curve().iloc[-1].drop("step", errors="ignore").to_dict()

    def curve(self, name: str | None = None) -> pd.DataFrame:
        """A learning curve with a row a point, as a mean over the folds."""
        return pd.concat(pd.DataFrame(run.points) for run in self._runs(name)).groupby(level=0).mean()

    def seconds(self, name: str | None = None) -> dict[str, float]:
        """The time of each stage, summed over the folds."""
        return pd.DataFrame(run.seconds for run in self._runs(name)).sum().to_dict()

    def threshold_curves(self, name: str | None = None) -> dict[str, Array]:
        """The final model's F1, ROC and precision-recall curves, over the test cells of all folds."""
        truth, proba, _ = self._predictions(name)
        return threshold_curves(truth, proba)

    def by_label(self, name: str | None = None) -> pd.DataFrame:
        """The final model's scores, with a row a label."""
        return pd.DataFrame(evaluate_labels(*self._predictions(name)), index=self.labels.names)

    def summary(self) -> dict[str, Any]:
        """Everything as plain data for JSON, with `None` for an undefined figure."""
        first, *others = self.runs
        more = {"by_label": self.by_label().to_dict("index"), "against": {name: self._summary(name) for name in others}}
        return _plain(self.facts | self._summary(first) | more)

    def plot(self, path: str | Path) -> None:
        """Save the learning curve, and the F1, ROC and precision-recall curves, as PNG, SVG or PDF."""
        from fewask.experiments.plots import result_figure, save_figure  # matplotlib is slow to load

        save_figure(result_figure(self), path)

    def __str__(self) -> str:
        return describe(self)

    __repr__ = __str__

    def _runs(self, name: str | None) -> list[Run]:
        return self.runs[name or next(iter(self.runs))]

    def _predictions(self, name: str | None) -> tuple[Array, Array, Array]:
        parts = [(run.test.truth, run.proba, run.decided) for run in self._runs(name)]
        truth, proba, decided = map(np.concatenate, zip(*parts, strict=True))
        return truth, proba, decided

    def _summary(self, name: str) -> dict[str, Any]:
        curve = self.curve(name).to_dict("records")
        final = {key: value for key, value in curve[-1].items() if key != "step"}
        return final | {
            "seconds": self.seconds(name),
            "curve": curve,
            "by_fold": [run.points[-1] for run in self.runs[name]],
            "threshold_curves": {key: values.tolist() for key, values in self.threshold_curves(name).items()},
        }


def main_metric(labels: Labels) -> str:
    """Accuracy for one label an item. Otherwise micro average precision, which no threshold can flatter."""
    return "accuracy" if labels.single else "micro_ap"


def _plain(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _plain(part, key) for key, part in value.items()}
    if isinstance(value, list):
        return [_plain(part) for part in value]
    if isinstance(value, float) and key in ("answers", "items_read"):
        return round(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value
