"""Sets the audit's answers against the present model, and keeps the verdict for readers that load no model."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fewask.checking.sample import Drawn, Sample
from fewask.core.answers import UNKNOWN, Answers, as_truth
from fewask.core.arrays import Array, sample_rows
from fewask.quality.estimate import MEASURES, Census, Checks, Estimate, estimate
from fewask.quality.forecast import forecast, weak_labels
from fewask.store.records import Caches

if TYPE_CHECKING:
    from fewask.engine.keeper import Bench

CENSUS_CELLS, CENSUS_ITEMS = 4_000_000, (2000, 20_000)
"""A larger pool is judged on a sample of its items, and the interval allows for that."""
LEAST_ANSWERS, LEAST_ITEMS, ALWAYS_ENOUGH = 50, 20, 200
LABEL_ANSWERS, LABEL_SPREAD = 40, 1.5
"""One label takes this many audit answers of its own. It can be further off than all, so its prior is wider."""
YOUNG, MOST_YOUNG = 0.2, 0.4
"""A model with under this share of today's turns is young, and may stand behind this share of the draws."""
FUNCTION_YES, FUNCTION_MISSES = 0.8, 0.3
"""Until the audit knows better: how often a function's yes is right, and the share of yeses among which it says no."""


@dataclass(frozen=True)
class Frame:
    """Some usable items, as they would be exported now. All but `rows` are (rows, labels)."""

    rows: Array
    proba: Array
    yes: Array
    is_open: Array
    """Whether no person has settled the cell."""
    by_function: Array
    function_rates: Array
    """The chance of a yes where a function says no, and where it says yes."""

    @classmethod
    def of(cls, bench: Bench, most: int, rng: np.random.Generator) -> Self:
        engine, answers = bench.engine, bench.engine.answers
        rows = np.setdiff1d(sample_rows(answers.size, most, rng), list(bench.unusable)).astype(np.int64)
        proba, by_function = engine.proba(rows), answers.unchecked(rows)
        yes = answers.labels.decide(proba, engine.model().threshold)
        rates = np.array([FUNCTION_MISSES * (proba.sum() + 1) / (proba.size + 2), FUNCTION_YES])
        proba[by_function] = rates[yes[by_function].astype(int)]
        return cls(rows, proba, yes, (answers.signs(rows) == UNKNOWN) | by_function, by_function, rates)


@dataclass(frozen=True)
class Assessment:
    census: Census
    checks: Checks
    overall: Estimate | None
    """None while there is too little evidence."""


def needed(items: Array) -> int:
    """How many more audit answers it takes to give a number, where those so far are about these items."""
    distinct = len(np.unique(items))
    wanted = max(LEAST_ANSWERS, -(-LEAST_ITEMS * len(items) // max(1, distinct)))
    return max(0, min(wanted, ALWAYS_ENOUGH) - len(items))


def assess(bench: Bench, sample: Sample) -> Assessment:
    """Judge the labels that the pool would get now, and note the result."""
    engine, answers = bench.engine, bench.engine.answers
    cells = sample.cells(bench.edition, answers, type(engine.learner).__name__)
    given = np.isfinite(cells.answer)
    cells = Drawn(*(column[given | (cells.position < answers.position)] for column in cells))  # not those just drawn
    enough = not needed(cells.item[np.isfinite(cells.answer)])
    most = int(np.clip(CENSUS_CELLS // len(answers.labels), *CENSUS_ITEMS))
    if not enough and answers.size > most:  # only the learning curve reads it yet
        most = CENSUS_ITEMS[0]
    frame = Frame.of(bench, most, np.random.default_rng([engine.seed, 9]))
    census = Census.of(frame.proba, frame.yes, frame.is_open, frame.by_function, min(1.0, most / answers.size))
    proba, by_function = _unseen_proba(bench, cells) if enough else cells.proba, cells.said != 0
    proba = np.where(by_function, frame.function_rates[(cells.said > 0).astype(int)], proba)
    yes = np.where(by_function, cells.said > 0, proba >= (0.5 if answers.labels.single else engine.model().threshold))
    checks = Checks(cells.item, cells.label, proba, yes, by_function, cells.rate, cells.answer)
    is_whole = census.share == 1 and not census.cells.any()
    found = Assessment(census, checks, estimate(census.pooled(), checks) if enough or is_whole else None)
    _note(bench.edition.caches, answers, found)
    return found


def noted(caches: Caches) -> dict[str, Any] | None:
    """The last verdict, with the `position` of the log that it is about."""
    note = caches.get("quality")
    return json.loads(str(note["verdict"])) if note else None


def _unseen_proba(bench: Bench, cells: Drawn) -> Array:
    """Each audit cell's probability by a model like the present one that has not seen its answer.

    That is the model that drew it. Leaving the answer out of the present model would flatter it: after a surprise
    the strategy asks about similar items, and their answers give it away. So that is done only where the drawing
    model was of another kind, or where most draws were made on few answers, as for one large sheet.
    """
    from fewask.checking.held_out import held_out

    engine, answers, proba = bench.engine, bench.engine.answers, cells.proba.copy()
    young = cells.position < YOUNG * answers.position
    redo = ~cells.same_learner | (young & (young.mean() > MOST_YOUNG))
    if redo.any():
        items, row = np.unique(cells.item[redo], return_inverse=True)
        known = _known_when_drawn(answers, items, row, cells.position[redo])
        present = np.where(answers.signs(items) == UNKNOWN, engine.proba(items), held_out(engine, items, known))
        proba[redo] = present[row, cells.label[redo]]
    return proba


def _known_when_drawn(answers: Answers, items: Array, row: Array, position: Array) -> Array | None:
    """(items, labels) of 1, 0 and NaN. Later answers may have been asked because of the audit's, and give it away."""
    if answers.labels.independent:
        return None
    first = np.full(len(items), answers.position)
    np.minimum.at(first, row, position)
    ballots = [
        {label: yes for at in answers.turns(item) if at < drawn for label, yes in answers.log[at].values.items()}
        for item, drawn in zip(items.tolist(), first.tolist(), strict=True)
    ]
    return as_truth(answers.implied(ballots))


def _note(caches: Caches, answers: Answers, found: Assessment) -> None:
    census, checks, overall, names = found.census, found.checks, found.overall, answers.labels.names
    whole, last = census.pooled(), caches.get("quality")
    now = np.r_[answers.count, whole.packed()]
    history = np.vstack([last["history"][last["history"][:, 0] < 0.98 * answers.count], now]) if last else now[None]
    verdict: dict[str, Any] = {"position": answers.position, "answers": answers.count, "judged": checks.answered}
    if overall:
        counts = np.bincount(checks.label[np.isfinite(checks.answer)], minlength=len(names))
        by_label = [
            {"name": names[label], "audit_answers": int(counts[label])}
            | _intervals(estimate(census.pooled(label), checks.where(checks.label == label), LABEL_SPREAD))
            for label in np.flatnonzero(counts >= LABEL_ANSWERS).tolist()
        ]
        verdict |= _intervals(overall) | forecast(whole, overall, history)
        verdict |= {"by_label": by_label, "weak": [names[label] for label in weak_labels(census, overall.shifts)]}
    caches.put("quality", {"verdict": np.array(json.dumps(verdict)), "history": history[-40:]})


def _intervals(found: Estimate) -> dict[str, Any]:
    return {measure: found.interval(measure) for measure in MEASURES}
