import numpy as np
import pandas as pd
import pytest

from fewask.experiments import statistics
from fewask.experiments.savings import area, cost_to_reach, saving

COSTS = np.arange(0, 1001.0, 10)


def test_a_rival_that_learns_three_times_slower_costs_three_times_more():
    assert saving(COSTS[:11], COSTS[:11] * 3, COSTS, COSTS) == (pytest.approx(3), False)
    assert saving(COSTS[:11], COSTS[:11], COSTS[::50], COSTS[::50] * 2) == (pytest.approx(0.5), False)


def test_a_rival_that_never_catches_up_gives_a_lower_bound():
    value, is_bound = saving(COSTS[:11], COSTS[:11], COSTS, COSTS * 0)
    assert (value, is_bound) == (pytest.approx((50 * 20 * 10) ** (1 / 3)), True)


def test_equal_curves_save_nothing_even_where_they_are_flat():
    scores = np.minimum(COSTS, 100)
    assert saving(COSTS, scores, COSTS, scores) == (1, False)


def test_the_first_crossing_counts():
    assert cost_to_reach(np.array([0, 10, 20, 30]), np.array([0, 0.8, 0.2, 0.9]), 0.4) == 5


def test_area_is_the_mean_score():
    assert area(np.array([0, 0.2, 1]), np.array([0, 1, 1])) == pytest.approx(0.9)
    assert area(np.array([0, 0.2, 1]), np.array([np.nan, 0, 1])) == pytest.approx(0.5)


def test_holm_on_a_worked_case():
    np.testing.assert_allclose(statistics.holm(np.array([0.01, 0.04, 0.03, 0.005])), [0.03, 0.06, 0.06, 0.02])


def lines(slopes, sets=("s", "t"), seeds=3):
    """Straight curves, in which `hamming_loss` mirrors `micro_ap`."""
    rows = [
        {"set": name, "strategy": strategy, "learner": "any", "seed": seed, "step": step, "cost": 100 * step}
        | {"answers": 0, "items_read": 0, "seconds": 0, "micro_ap": (score := slope * step * (1 + seed / 10 + n / 100))}
        | {"hamming_loss": 1 - score}
        for n, name in enumerate(sets)
        for strategy, slope in slopes.items()
        for seed in range(seeds)
        for step in ((0, 0.5, 1, 10) if strategy == "random" else (0, 0.5, 1))
    ]
    return pd.DataFrame(rows)


@pytest.mark.parametrize("metric", ["micro_ap", "hamming_loss"])
def test_tables_of_known_curves_whichever_way_the_metric_points(metric):
    curves = lines({"slow": 0.01, "random": 0.02, "fast": 0.08})
    summary = statistics.summarise(curves, metric)
    np.testing.assert_allclose(summary["saving_over_random"], [0.5, np.nan, 4] * 2)
    assert statistics.mean_ranks(summary, metric).to_dict() == {"fast": 1, "random": 2, "slow": 3}
    # Demšar's table has q = 2.343 for three methods.
    assert statistics.friedman(summary) == pytest.approx((np.exp(-2), 2.343), abs=1e-3)
    test = statistics.paired_tests(curves, metric).iloc[0]
    assert test[["better", "worse", "wins", "losses", "p", "p_holm"]].tolist() == [
        "fast",
        "random",
        6,
        0,
        2 / 64,
        6 / 64,
    ]


def test_the_interval_is_students():
    assert statistics.interval(pd.Series([1.0, 2.0, 3.0])) == pytest.approx(4.303 / 3**0.5, abs=1e-3)


def test_the_baseline_takes_the_best_pair_at_each_step_by_its_mean():
    curves = lines({"scikit-learn: early": 0.1, "scikit-learn: late": 0.2}, sets=["s"])
    curves.loc[(curves["strategy"] == "scikit-learn: early") & (curves["step"] == 0.5), "micro_ap"] = [0.9, 0, 0]
    best = statistics.best_of_pairs(curves, "micro_ap").query("seed == 1 and step > 0")
    assert best[["strategy", "learner"]].to_numpy().tolist() == [[statistics.BASELINE, n] for n in ("early", "late")]
