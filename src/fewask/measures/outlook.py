"""Exact gains for the most promising cells, lowered as a batch fills."""

import numpy as np
import torch
from torch import Tensor
from torch.special import ndtri

from fewask.core.arrays import Array
from fewask.learners.bayesian.competition import crowding, family_totals, linked
from fewask.learners.bayesian.posterior import Posterior
from fewask.measures.gain import certainty_information, information
from fewask.measures.worth import Worth, parents_chance

MOST_TOLD = 24
"""A question lowers the gains of at most this many labels: those that it tells the most."""
FLOOR = 1e-20
"""Keeps a worthless open cell above a closed one."""


class Candidates:
    """One label's exact reach at a few rows, as it will be once some answers are in.

    A Gaussian's covariance does not depend on the answers, so this needs no guess at them.
    """

    def __init__(self, posterior: Posterior, label: int, rows: Tensor, stakes: Tensor) -> None:
        self.rows, self._posterior, self._label, self._stakes = rows, posterior, label, stakes
        self._across = posterior.covariance(label, rows)
        self._position = {row: at for at, row in enumerate(rows.tolist())}
        self._taken = self._across[:0]
        self._reach = self._across.square() @ stakes
        self._variance = posterior.variance[label]

    def leverage(self) -> Tensor:
        variance = self._variance[self.rows]
        return (self._reach - self._stakes[self.rows] * variance.square()).clamp_(min=0) / (1 + variance)

    def expect(self, row: int, told: Tensor) -> None:
        """Count on an answer about this row that carries the information `told`."""
        if row in self._position:
            column = self._across[self._position[row]]
        else:
            column = self._posterior.covariance(self._label, self.rows.new_tensor([row]))[0]
        column = (column - self._taken[:, row] @ self._taken) * (told / (1 + self._variance[row])).sqrt()
        weighted, here = self._stakes * column, column[self.rows]
        overlap = self._across @ weighted - (self._taken @ weighted) @ self._taken[:, self.rows]
        self._reach += here * (here * (weighted @ column) - 2 * overlap)
        self._taken = torch.cat([self._taken, column[None]])
        self._variance = (self._variance - column.square()).clamp_(min=1e-4)


class Outlook:
    """The gains of the `chosen` labels over the working set. `signs` and `is_open` are (working set, all labels)."""

    def __init__(self, posterior: Posterior, worth: Worth, chosen: Array, signs: Array, is_open: Array) -> None:
        labels, space = worth.labels, posterior.space
        self.chosen, self._posterior = chosen, posterior
        totals, family = family_totals(worth.proba, labels.families)
        rows, columns = np.divmod(np.flatnonzero(signs != 0), len(labels))
        at = (torch.as_tensor(family[columns], device=space.device), torch.as_tensor(rows, device=space.device))
        totals.index_put_(at, totals.new_tensor(signs[rows, columns] > 0) - worth.proba[columns, rows], accumulate=True)
        said, askable = (torch.as_tensor(mask.T[chosen].copy(), device=space.device) for mask in (signs, is_open))
        unknown = said == 0
        crowd = crowding(torch.where(unknown, worth.proba[chosen], said > 0), totals, family[chosen])
        excess = crowd.sub_(crowd.mean(dim=1, keepdim=True))
        proba = torch.where(unknown, linked(worth.proba[chosen], excess, space.tuning.rivalry), said > 0)
        above = 1.0 if labels.flat else parents_chance(labels, proba, chosen)
        proba = proba.clamp_(1e-7, 1 - 1e-7)
        z = ndtri(proba)
        self._information = information(z, proba, above, space.tuning.slip) * unknown
        self._leverage = worth.leverage[chosen]
        self._stakes = worth.stakes(posterior.mean[chosen], posterior.variance[chosen], above)
        self._open = askable * (1 + 1e-3 * worth.draws[: space.size])  # the draws break ties
        self.own = (self._leverage * self._information + FLOOR) * self._open
        """(chosen, working set): the gain from each cell's own label. 0 for a cell that is not to be asked."""
        self.related = np.eye(len(chosen), dtype=bool)
        """(chosen, chosen): whether an answer to one label can settle the other."""
        self._links: list[tuple[Tensor, Tensor, Tensor]] = []
        if not labels.independent:
            chance = (above * proba).clamp(max=0.98)
            ancestors = labels.ancestors[chosen][:, chosen].toarray() > self.related
            rivals = np.zeros_like(ancestors)
            for group in labels.groups:
                rivals[np.ix_(*[np.isin(chosen, group)] * 2)] = True
            for link, odds, side in (
                (ancestors, chance / (1 - chance), proba),
                (rivals > self.related, chance, 1 - proba),
            ):
                if link.any():
                    self._links.append((z.new_tensor(link), odds, certainty_information(z, side) * unknown))
            self.related |= ancestors | ancestors.T | rivals
        self._candidates: list[Candidates] = []

    def total(self) -> Tensor:
        """`own`, plus the gain from the cells that the answer may settle."""
        total = self.own
        for link, odds, told in self._links:
            total = total + self._open * odds * (link @ (told * self._leverage))
        return total

    def narrow(self, rows: Tensor) -> None:
        """Keep only these rows (chosen, few) open, and make their gains exact."""
        self._open = torch.zeros_like(self._open).scatter_(1, rows, self._open.gather(1, rows))
        self.own.zero_()
        for at, label in enumerate(self.chosen.tolist()):
            self._candidates.append(Candidates(self._posterior, label, rows[at], self._stakes[at]))
            self._rescore(at)

    def expect(self, row: int, labels: Array) -> None:
        """Count on answers about this row, and close the cells that they may settle. `labels` index `chosen`."""
        told = torch.zeros_like(self._information[:, row])
        for link, odds, by_label in self._links if len(labels) == 1 else ():
            told += odds[labels[0], row] * link[labels[0]] * by_label[:, row]
        told[labels] = self._information[labels, row]
        gains = (told.clamp_(max=2 / np.pi) * self._leverage[:, row]).cpu().numpy()
        closed = np.flatnonzero(self.related[labels].any(axis=0))
        self._open[closed, row] = self.own[closed, row] = 0
        most = np.argsort(-gains)[:MOST_TOLD]
        for at in most[gains[most] > 0.05 * gains.max()].tolist():
            self._candidates[at].expect(row, told[at])
            self._rescore(at)

    def _rescore(self, at: int) -> None:
        candidates = self._candidates[at]
        self._leverage[at].index_copy_(0, candidates.rows, candidates.leverage())
        self.own[at] = (self._leverage[at] * self._information[at] + FLOOR) * self._open[at]
