from itertools import islice

import numpy as np
import pytest

from fewask import Cost
from fewask.core.reliability import chance
from fewask.quality.draws import draw_rates, draws
from fewask.quality.estimate import Census, Checks, estimate


@pytest.mark.parametrize("cost", [Cost(0, 1), Cost(1, 1), Cost(1, 0)])
def test_cells_are_drawn_as_often_as_their_rates_say(cost):
    rng = np.random.default_rng(0)
    proba, is_open = rng.random((4, 5)) ** 3, rng.random((4, 5)) < 0.8
    rates = draw_rates(proba, proba > 0.5, is_open)
    seen, stated = np.zeros((2, 4, 5))
    for done in range(3000):
        draw = next(draws(proba, rates, cost, not cost.decide, 0, done, rng))
        seen[draw.row, draw.labels] += 1 / 3000
        stated[draw.row, draw.labels] = np.array(draw.rates) / rates.sum()
    assert ((seen > 0) == is_open).all()
    assert seen == pytest.approx(stated, abs=0.025)


@pytest.mark.parametrize(("tilt", "shift"), [(1, 0), (0.5, 0), (1.5, 0.5), (1, -1)])
def test_intervals_hold_though_the_model_is_off(tilt, shift):
    rng = np.random.default_rng(1)
    odds = rng.normal(-3, 2, (1000, 8))
    proba, truth = chance(odds), rng.random(odds.shape) < chance(tilt * odds + shift)
    yes, none = proba > 0.4, np.zeros(odds.shape, bool)
    f1 = 2 * (yes & truth).sum() / (yes.sum() + truth.sum())
    census, rates, held = Census.of(proba, yes, ~none, none).pooled(), draw_rates(proba, yes, ~none), 0
    for seed in range(20):
        drawn = islice(draws(proba, rates, Cost(0, 1), False, seed, 0, rng), 200)
        cells = tuple(np.array([(draw.row, *draw.labels) for draw in drawn]).T)
        checks = Checks(*cells, proba[cells], yes[cells], none[cells], rates[cells], truth[cells] * 1.0)
        found = estimate(census, checks).interval("f1")
        held += found["low"] <= f1 <= found["high"] < found["low"] + 0.35
    assert held >= 18
