"""Precision, recall and F1 of a pool's labels, from what the model expects and what the audit found.

Cells are put in strata by predicted probability. The model says what share of each stratum is yes, and the audit says
how far off that is: a shift of the log odds for each stratum, with a wide prior that ties neighbours together. Without
that prior, a large stratum in which the audit finds no yes could hide more yeses than the whole pool has.
Audit answers are weighted by the inverse of their chance of being drawn, as in a survey's pseudo-likelihood.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from fewask.core.arrays import Array
from fewask.core.reliability import chance, logit

EDGES = np.array([-7, -6, -5, -4, -3, -2.25, -1.5, -0.75, 0, 0.75, 1.5, 2.5, 3.5])
"""The log odds between the model's strata. Two more follow them: a function's noes, and its yeses."""
STRATA = len(EDGES) + 3
LEVEL, SLOPE, LOCAL, REACH = 0.6, 0.3, 0.4, 2.0
"""The prior's deviations: of a common shift, of a tilt about `PIVOT`, and of bumps that are about `REACH` wide."""
PIVOT = -1.0
FUNCTION_SPREAD = 2.0
LEAST_MISSED, LEAST_FALSE = 0.02, 0.005
"""However sure the model is, it is expected to miss this share of the yeses, and this share of its own is false."""
SKIP_ODDS = 10.0
"""An unanswered audit cell is taken to be up to this many times more, or less, likely wrong than the others suggest."""
HEAVIEST = 5.0
"""No answer weighs more than this many typical ones of its stratum."""
DRIFT = 0.18
"""The model has moved since the draws. No audit removes this deviation of its log odds, for noes and yeses."""
MARGIN = 0.7
"""A bound takes only this share of its stated risk, since the prior is a guess."""
SAMPLES, TAILS = 4000, 5
MEASURES = ("f1", "precision", "recall")


@dataclass(frozen=True)
class Census:
    """What the model expects of the pool. The axes are: labels, if any; predicted no and yes; strata."""

    known_yes: Array
    cells: Array
    """How many cells no person has settled."""
    expected: Array
    """The sum of their probabilities."""
    share: float = 1.0
    """The share of the pool's items that were counted."""

    @classmethod
    def of(cls, proba: Array, yes: Array, is_open: Array, by_function: Array, share: float = 1.0) -> Self:
        """From (items, labels) probabilities and decisions."""
        labels, size = proba.shape[1], 2 * STRATA
        place = (np.arange(labels) * size + yes * STRATA + strata(proba, by_function))[is_open]
        cells, expected = (np.bincount(place, part, labels * size) for part in (None, proba[is_open]))
        shape = (labels, 2, STRATA)
        return cls((yes & ~is_open).sum(axis=0), cells.reshape(shape), expected.reshape(shape), share)

    def packed(self) -> Array:
        """A pooled census as one row of numbers."""
        return np.r_[self.known_yes, self.cells.ravel(), self.expected.ravel()]

    @classmethod
    def unpacked(cls, row: Array) -> Self:
        cells, expected = row[1:].reshape(2, 2, STRATA)
        return cls(row[0], cells, expected)

    def pooled(self, labels: int | slice = slice(None)) -> "Census":
        """One label, or several as one."""
        chosen = np.atleast_1d(np.arange(len(self.known_yes))[labels])
        return Census(self.known_yes[chosen].sum(), self.cells[chosen].sum(0), self.expected[chosen].sum(0), self.share)

    @property
    def base_rate(self) -> float:
        return float((self.known_yes.sum() + self.expected.sum() + 1) / (self.known_yes.sum() + self.cells.sum() + 2))

    def rates(self, shifts: Array) -> Array:
        """The share of yeses in each group of cells, if the strata are off by these log odds."""
        return chance(tempered(self.expected / np.maximum(self.cells, 1e-9), self.base_rate) + shifts)

    def scores(self, yeses: Array) -> dict[str, Array]:
        """The measures, if each group of cells holds this many yeses."""
        hits = self.known_yes + yeses[..., 1, :].sum(axis=-1)
        taken, true = self.known_yes + self.cells[..., 1, :].sum(axis=-1), hits + yeses[..., 0, :].sum(axis=-1)
        ratios = ((2 * hits, taken + true), (hits, taken), (hits, true))
        return {name: (a + 1e-9) / (b + 1e-9) for name, (a, b) in zip(MEASURES, ratios, strict=True)}


class Checks(NamedTuple):
    """The audit's cells, one entry each."""

    item: Array
    label: Array
    proba: Array
    """By a model that had not seen this answer."""
    predicted: Array
    by_function: Array
    rate: Array
    """In proportion to the cell's chance of being drawn."""
    answer: Array
    """1, 0, or NaN if nobody gave it."""

    def where(self, mask: Array) -> "Checks":
        return Checks(*(column[mask] for column in self))

    @property
    def answered(self) -> int:
        return int(np.isfinite(self.answer).sum())


@dataclass(frozen=True)
class Estimate:
    """Draws from the posterior of each measure: as answered, and with unanswered cells at their worst and best."""

    middle: dict[str, Array]
    worst: dict[str, Array]
    best: dict[str, Array]
    shifts: Array
    """(strata,): how far off the model's log odds most likely are."""

    def value(self, measure: str) -> float:
        return float(np.median(self.middle[measure]))

    def at_least(self, measure: str, risk: float) -> float:
        """The level that the measure is under with a probability of at most `risk`."""
        return float(np.quantile(self.worst[measure], MARGIN * risk))

    def interval(self, measure: str) -> dict[str, float]:
        """The value, and the ends of its 95% interval."""
        value, high = self.value(measure), float(np.quantile(self.best[measure], 1 - MARGIN * 0.025))
        return {"value": value, "low": min(value, self.at_least(measure, 0.025)), "high": max(value, high)}


def strata(proba: Array, by_function: Array) -> Array:
    return np.where(by_function, STRATA - 2 + (proba > 0.5), np.searchsorted(chance(EDGES), proba))


def tempered(proba: Array, base_rate: float) -> Array:
    """Log odds that are never quite certain."""
    floor = LEAST_MISSED * base_rate
    return logit(floor + np.asarray(proba, np.float64).clip(0, 1) * (1 - floor - LEAST_FALSE))


def estimate(census: Census, checks: Checks, spread: float = 1.0) -> Estimate:
    """The measures of a pooled census. `spread` widens the prior."""
    given = np.isfinite(checks.answer)
    stratum, offset = strata(checks.proba, checks.by_function), tempered(checks.proba, census.base_rate)
    precision = np.linalg.inv(_prior() * spread**2)
    weight, answer = _weights(checks.rate, stratum), np.nan_to_num(checks.answer)
    shifts, _ = _mode(stratum, offset, answer, weight * given, precision)
    fitted = chance(offset + shifts[stratum])
    clumping = _clumping(census, checks, shifts, weight * given * (answer - fitted))

    def sampled(lean: float) -> dict[str, Array]:
        rng = np.random.default_rng(0)
        side = lean * np.where(checks.predicted, -1, 1)
        guess = chance(offset + side * (np.log(SKIP_ODDS) + np.maximum(0, side * shifts[stratum])))
        held = weight / clumping * (given | bool(lean))
        drawn = _posterior(stratum, offset, np.where(given, answer, guess), held, precision, rng)
        lots = np.ceil(census.cells / clumping / (2 - census.share)).astype(np.int64)
        rates = census.rates(drawn[:, None, :] + rng.normal(0, DRIFT, (SAMPLES, 2, 1)))
        return census.scores(rng.binomial(lots, rates) * census.cells / np.maximum(lots, 1))

    middle = sampled(0)
    return Estimate(middle, *((middle, middle) if given.all() else (sampled(1), sampled(-1))), shifts)


def _prior() -> Array:
    """(strata, strata): the covariance of the shifts."""
    centres = np.convolve(np.r_[EDGES[0] - 1, EDGES, EDGES[-1] + 1], [0.5, 0.5], "valid")
    tilt, apart = centres - PIVOT, np.abs(centres[:, None] - centres)
    covariance = np.eye(STRATA) * FUNCTION_SPREAD**2
    covariance[:-2, :-2] = LEVEL**2 + SLOPE**2 * np.outer(tilt, tilt) + LOCAL**2 * np.exp(-apart / REACH)
    return covariance


def _weights(rate: Array, stratum: Array) -> Array:
    """Inverse chances, scaled so that each stratum's come to its effective sample size (Kish 1965)."""
    weight = 1 / rate
    for members in (stratum == one for one in np.unique(stratum)):
        part = np.minimum(weight[members], HEAVIEST * np.median(weight[members]))
        weight[members] = part * part.sum() / (part @ part)
    return weight


def _mode(stratum: Array, offset: Array, answer: Array, weight: Array, precision: Array) -> tuple[Array, Array]:
    """The likeliest shifts, by Newton's method, and the curvature there."""
    shifts = np.zeros(STRATA)
    for _ in range(50):
        fitted = chance(offset + shifts[stratum])
        curvature = precision + np.diag(np.bincount(stratum, weight * fitted * (1 - fitted), STRATA))
        step = np.linalg.solve(curvature, np.bincount(stratum, weight * (answer - fitted), STRATA) - precision @ shifts)
        shifts += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-4:
            break
    return shifts, curvature


def _posterior(
    stratum: Array, offset: Array, answer: Array, weight: Array, precision: Array, rng: np.random.Generator
) -> Array:
    """(samples, strata) shifts. The prior is Student's t, so that a model that is far off is soon believed to be.

    By importance resampling, from a t distribution around the mode.
    """
    loose = precision
    for _ in range(4):
        mode, curvature = _mode(stratum, offset, answer, weight, loose)
        loose = (
            precision
            * (TAILS + STRATA)
            / (TAILS + mode @ precision @ mode + np.trace(np.linalg.solve(curvature, precision)))
        )
    steps = rng.normal(size=(SAMPLES, STRATA)) / np.sqrt(rng.chisquare(2 * TAILS, (SAMPLES, 1)) / (2 * TAILS))
    shifts = mode + steps @ np.linalg.inv(np.linalg.cholesky(curvature))
    score = _log_t(((shifts @ precision) * shifts).sum(axis=1), TAILS) - _log_t((steps**2).sum(axis=1), 2 * TAILS)
    grid = np.linspace(-12, 12, 241)
    for one in np.unique(stratum):
        odds = offset[stratum == one] + (mode[one] + grid)[:, None]
        fit = (answer[stratum == one] * odds - np.logaddexp(0, odds)) @ weight[stratum == one]
        score += np.interp(shifts[:, one], mode[one] + grid, fit)
    chances = np.exp(score - score.max())
    return shifts[np.searchsorted(chances.cumsum(), (np.arange(SAMPLES) + 0.5) / SAMPLES * chances.sum())]


def _log_t(distance: Array, freedom: float) -> Array:
    return -(freedom + STRATA) / 2 * np.log1p(distance / freedom)


def _clumping(census: Census, checks: Checks, shifts: Array, residual: Array) -> float:
    """How many times more F1 varies because one item's cells are wrong together. At least 1."""
    f1 = census.scores(census.cells * census.rates(shifts))["f1"]
    pull = residual * np.where(checks.predicted, 2 - f1, -f1)
    together = np.bincount(np.unique(checks.item, return_inverse=True)[1], pull)
    return max(1.0, float(together @ together / (pull @ pull + 1e-12)))
