"""From scores to a batch of questions under a budget."""

from fewask.selectors.facility import facility_location
from fewask.selectors.program import best_subset
from fewask.selectors.spread import best_trade_off, cluster_leaders, farthest_first, greedy_spread
from fewask.selectors.top import best_first

__all__ = [
    "best_first",
    "best_subset",
    "best_trade_off",
    "cluster_leaders",
    "facility_location",
    "farthest_first",
    "greedy_spread",
]
