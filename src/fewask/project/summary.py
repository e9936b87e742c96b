"""How far a project has come, from its answers and from a small note of what its last model predicted."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from fewask.core.answers import NO, UNKNOWN, YES, Answers
from fewask.core.arrays import Array, State, sample_rows
from fewask.store.records import Caches

if TYPE_CHECKING:
    from fewask.engine.keeper import Bench

SAMPLE_ITEMS = 2000
SAMPLE_CELLS = 500_000
HISTORY = 200


def note_forecast(bench: Bench) -> None:
    """Keep what the model predicts for a fixed sample of the pool, and how that differs from the last time."""
    engine, caches = bench.engine, bench.edition.caches
    answers, last = engine.answers, caches.get("forecast")
    if last and last["position"] >= answers.position:
        return
    most = min(SAMPLE_ITEMS, max(200, SAMPLE_CELLS // len(answers.labels)))
    rows = np.setdiff1d(sample_rows(answers.size, most, np.random.default_rng(engine.seed)), list(bench.unusable))
    model = engine.model()
    yes = answers.labels.decide(model.proba(engine.features, rows, answers), model.threshold)
    settling = np.empty((0, 2))
    if last and np.array_equal(last["rows"], rows):
        changed = (yes != last["yes"]).sum() / max(1, (yes | last["yes"]).sum())
        settling = np.vstack([last["settling"], [answers.count, changed]])[-HISTORY:]
    totals = {"position": np.array(answers.position), "answers": np.array(answers.count)}
    caches.put("forecast", {"rows": rows, "yes": yes, "settling": settling, **totals}, compress=True)


def summarise(answers: Answers, caches: Caches, unusable: set[int]) -> dict[str, Any]:
    """Counts as plain JSON. `unusable` items have no open cell, and nothing is predicted for them."""
    yes, no = (np.count_nonzero(answers.values == sign, axis=0) for sign in (YES, NO))
    closed = np.count_nonzero(answers.signs(np.array(list(unusable), np.int64)) == UNKNOWN, axis=0)
    is_open = answers.size - yes - no - closed
    forecast = caches.get("forecast")
    predicted = _predicted(answers, forecast, yes, is_open).tolist() if forecast else [None] * len(yes)
    by_label = zip(answers.labels.names, yes.tolist(), no.tolist(), predicted, strict=True)
    return {
        "labels": len(answers.labels),
        "answers": answers.count,
        "items_read": int(answers.values.any(axis=1).sum()),
        "skipped": sum(
            int((answers.signs(np.array([item]))[0, list(labels)] == UNKNOWN).sum())
            for item, labels in answers.skipped.items()
        ),
        "open_cells": int(is_open.sum()),
        "people": {by or "": turns for by, turns in answers.people.items() if turns},
        "by_label": [dict(zip(("name", "yes", "no", "predicted"), row, strict=True)) for row in by_label],
        "settling": [{"answers": int(n), "changed": float(c)} for n, c in (forecast["settling"] if forecast else ())],
        "model_answers": int(forecast["answers"]) if forecast else None,
    }


def _predicted(answers: Answers, forecast: State, yes: Array, is_open: Array) -> Array:
    """For each label: its known yeses, and the same share of its open cells as is predicted yes in the sample."""
    sampled = answers.signs(forecast["rows"]) == UNKNOWN
    share = (forecast["yes"] & sampled).sum(axis=0) / sampled.sum(axis=0).clip(1)
    return yes + np.rint(share * is_open).astype(np.int64)
