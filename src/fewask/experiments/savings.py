"""What a learning curve is worth. A curve is its costs, rising, and the score at each; higher is better."""

import numpy as np

from fewask.core.arrays import Array

SAVING_STEPS = (0.2, 0.5, 1.0)
"""The shares of the budget at which a saving is taken."""


def cost_to_reach(costs: Array, scores: Array, target: float) -> float | None:
    """The cost at which the curve first reaches the target, along straight lines between points; `None` if never."""
    if not (reached := np.flatnonzero(scores >= target - 1e-12)).size:
        return None
    span = slice(max(0, reached[0] - 1), reached[0] + 1)
    return float(np.interp(target, scores[span], costs[span]))


def saving(costs: Array, scores: Array, rival_costs: Array, rival_scores: Array) -> tuple[float, bool]:
    """How many times more the rival spends for the same score, as a geometric mean over `SAVING_STEPS`.

    A rival that never gets there counts with all that it spent; the flag then says that the saving is a lower bound.
    """
    if not (costs[-1] and rival_costs[-1]) or np.isnan(scores[-1]) or np.isnan(rival_scores).all():
        return np.nan, False
    (costs, scores), (rival_costs, rival_scores) = _defined(costs, scores), _defined(rival_costs, rival_scores)
    targets = np.interp(costs[-1] * np.array(SAVING_STEPS), costs, scores)
    # Both count from where they first have the score, so equal curves give 1 even where they are flat or dip.
    spent = [cost_to_reach(costs, scores, target) or 0 for target in targets]
    needed = [cost_to_reach(rival_costs, rival_scores, target) for target in targets]
    paid = [rival_costs[-1] if cost is None else cost for cost in needed]
    least = costs[-1] / 100  # a score that comes for nothing would make the whole mean 0 or infinite
    return float(np.exp(np.log(np.maximum(paid, least) / np.maximum(spent, least)).mean())), None in needed


def area(steps: Array, scores: Array) -> float:
    """The area under the curve over the budget: its mean score."""
    steps, scores = _defined(steps, scores)
    return float(np.trapezoid(scores, steps) / (steps[-1] - steps[0])) if len(steps) > 1 else np.nan


def _defined(costs: Array, scores: Array) -> tuple[Array, Array]:
    """The points that have a score. Precision, for one, has none until some cell is decided yes."""
    return costs[~np.isnan(scores)], scores[~np.isnan(scores)]
