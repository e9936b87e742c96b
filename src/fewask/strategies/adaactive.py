"""AdaActive: adaptive active semi-supervised learning."""

import math
from collections.abc import Sequence

from fewask import measures
from fewask.core.arrays import Array
from fewask.core.errors import FewaskError
from fewask.learners.settings import number
from fewask.measures.geometry import cosine
from fewask.measures.representativeness import label_groups
from fewask.selectors import best_first, facility_location
from fewask.strategies.base import register
from fewask.strategies.granularity import by_batches
from fewask.strategies.history import round_number
from fewask.strategies.round import Round
from fewask.strategies.strategy import Strategy


@register
def adaactive(beta: float | Sequence[float] = 5, temperature: float = 0.1, association: float = 0.1) -> Strategy:
    """Unsure and typical items, thinned to a batch that covers each predicted class in proportion.

    Li, Xiao, Chen and Li 2020. The best `beta` times the batch are kept (a list gives a multiple a round, and its last
    stays), and facility location picks from them under class quotas. The score is reconstructed from the abstract:
    walks go by the softmax of cosine / `temperature` in the learner's space, and the more round trips return to their
    class, the more uncertainty counts against representativeness.
    `association` weighs the semi-supervised loss on those walks in the default learner; 0 leaves it out.
    """
    multiples = [number("beta", each) for each in (beta if isinstance(beta, list | tuple) else [beta])]
    if min(multiples, default=0) < 1:
        raise FewaskError(f"The setting beta is {beta!r}. Give a multiple of the batch, 1 or more, or a list of them.")
    number("temperature", temperature)
    learner = f"network(head=(), loss=cross_entropy, association={number('association', association, zero=True)})"

    def select(round: Round, count: int) -> Array:
        points = round.points(round.items)
        similarity = cosine(round.points(round.answered), points) / temperature
        typical, unsure, returned = measures.round_trips(similarity, label_groups(round.answered_labels))
        multiple = multiples[min(round_number(round), len(multiples) - 1)]
        kept = best_first(measures.rank_sum([unsure, typical], [returned, 1 - returned]), math.ceil(multiple * count))
        return kept[facility_location(points[kept], count, label_groups(round.predicted[kept]))]

    why = "Unsure or typical, and it stands for others of its class."
    return by_batches(select, why, learner=learner, candidates=5000)
