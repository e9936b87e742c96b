"""The question with the most gain for its cost, again and again, each time allowing for those already picked."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from fewask.core.arrays import Array
from fewask.measures.outlook import Outlook
from fewask.selectors.batch import Batch


def greedy_gain(
    batch: Batch, items: Array, outlook: Outlook, is_open: Array, most: int, kind: str, why: Callable[[Array], str]
) -> None:
    """Add up to `most` questions about `items`, the working set. `is_open` is (items, all labels).

    kind: `cells`, whole `items`, or `any` set of an item's labels. The first two are what the last comes to when
    reading or deciding is free.
    """
    reading = outlook.own.new_full((len(items),), batch.cost.read)
    for _ in range(most):
        if not batch.room():
            return
        if kind == "items":
            row = int(outlook.own.sum(dim=0).argmax())
            picked = np.flatnonzero(outlook.own[:, row].cpu().numpy())
        else:
            row, picked = best_question(
                outlook.own, outlook.total(), reading, batch.cost.decide, batch.room() if kind == "any" else 1
            )
        if not picked.size:
            return
        asked = np.flatnonzero(is_open[row]) if kind == "items" else outlook.chosen[picked]
        batch.add(items[row], asked, why(asked), apart=not batch.cost.read)
        outlook.expect(row, picked)
        reading[row] *= kind != "any"


def best_question(own: Tensor, total: Tensor, reading: Tensor, decide: float, room: int) -> tuple[int, Array]:
    """The item and at most `room` labels with the highest gain over cost; no labels if every gain is 0.

    own, total: (labels, items). A lone cell counts its `total`. Several count their `own`, since what they would
    settle overlaps. reading: (items,) the cost of reading each.
    """
    alone = total.amax(dim=0) / (reading + decide)
    row = int(alone.argmax())
    rate = float(alone[row])
    picked = total[:, row].argmax()[None][: int(rate > 0)]
    # Dinkelbach's method: a label belongs in a question when it gains more than its deciding costs at the best rate.
    while room > 1 and rate > 0 and reading.any():
        better = int(((own - rate * decide).clamp_(min=0).sum(dim=0) - rate * reading).argmax())
        gains, labels = own[:, better].topk(min(room, len(own)))
        rates = gains.cumsum(0) / (reading[better] + decide * torch.arange(1, len(gains) + 1, device=own.device))
        if rates.max() <= rate * 1.0001:
            break
        row, picked, rate = better, labels[: int(rates.argmax()) + 1], float(rates.max())
    return row, picked.cpu().numpy()
