"""What each cell of the working set is worth asking: kept between rounds, and lowered as a batch fills."""

import numpy as np
import torch
from torch import Tensor
from torch.special import ndtri

from fewask.core.arrays import Array, blocks
from fewask.core.labels import Labels
from fewask.learners.bayesian.posterior import Posterior
from fewask.learners.bayesian.propagation import probit
from fewask.measures.gain import certainty_information, information, priority_sample, reach, stakes

REFERENCES = 150


class Worth:
    """Tables of (labels, working set). `update` works out again only the labels whose posterior has moved."""

    def __init__(self, posterior: Posterior, labels: Labels, threshold: float, seed: int) -> None:
        space = posterior.space
        self.labels, self.threshold = labels, float(ndtri(torch.tensor(threshold)))
        self.z, self.information, self.leverage = torch.empty(3, *posterior.mean.shape, device=space.device)
        """A cell's gain is its `information` times its `leverage`, which is its reach over 1 + its variance."""
        self.references: dict[int, tuple[Tensor, Tensor]] = {}
        self.draws = torch.tensor(1 - np.random.default_rng(seed).random(2 * space.size, np.float32)).to(space.device)
        self._version = np.full(len(labels), -1)
        # An anchor stands for its share of the pool, and an item of the shortlist for itself and a few like it.
        self._mass = torch.ones(space.size, device=space.device)
        self._mass[space.anchors :] = (space.anchors / len(space.features)) ** 0.5

    def update(self, posterior: Posterior) -> None:
        moved, size = posterior.version != self._version, posterior.space.size
        self.z[moved] = posterior.mean[moved] * (1 + posterior.variance[moved]).rsqrt()
        above = None if self.labels.flat else parents_chance(self.labels, probit(self.z))
        stale = np.flatnonzero(self.labels.ancestors @ moved)
        for part in map(stale.__getitem__, blocks(len(stale), size)):
            z, variance = self.z[part], posterior.variance[part]
            mass = self._mass if above is None else self._mass * above[part]
            rate = (probit(z) * mass).sum(dim=1, keepdim=True) / self._mass.sum()
            starts = [(7919 * label + 104729 * len(posterior.sites[label].items)) % size for label in part]
            draws = torch.stack([self.draws[start : start + size] for start in starts])
            chosen, weights = priority_sample(mass * stakes(z, variance, self.threshold, rate), draws, REFERENCES)
            for label, rows, weight in zip(part.tolist(), chosen, weights, strict=True):
                self.references[label] = rows, weight
                self.leverage[label] = reach(posterior.covariance(label, rows), rows, weight)
            self.leverage[part] /= 1 + variance
            self.information[part] = information(z, 1.0 if above is None else above[part])
        self._version = posterior.version.copy()


class Outlook:
    """The gains of some labels' cells, as they will be once the questions picked so far are answered.

    A Gaussian's covariance does not depend on the answers, so this needs no guess at them.
    `chosen` are the labels, with all their ancestors. `signs` and `is_open` are (chosen, working set).
    """

    def __init__(self, posterior: Posterior, worth: Worth, chosen: Array, signs: Tensor, is_open: Tensor) -> None:
        self.chosen, self._posterior, self._references = chosen, posterior, worth.references
        self._leverage, self._information = worth.leverage[chosen], worth.information[chosen]
        self._expected: dict[int, tuple[Tensor, Tensor, Tensor]] = {}
        self._links: list[tuple[Tensor, Tensor, Tensor]] = []
        self.related = np.eye(len(chosen), dtype=bool)
        """(chosen, chosen): whether an answer to one label can settle the other."""
        if not worth.labels.independent:
            self._link(worth.labels, worth.z, signs)
        # A floor keeps worthless open cells above closed ones, and the draws break ties between equal items.
        self._open = is_open * (1 + 1e-3 * worth.draws[: is_open.shape[1]])
        self.own = (self._leverage * self._information + 1e-20) * self._open
        """(chosen, working set): the gain from each cell's own label. 0 for a closed cell."""

    def total(self) -> Tensor:
        """`own`, plus the gain from the cells that a yes would settle."""
        total = self.own
        for link, chance, told in self._links:
            total = total + self._open * chance * (link @ (told * self._leverage))
        return total

    def close(self, row: int, labels: Array | slice) -> None:
        self._open[labels, row] = self.own[labels, row] = 0

    def expect(self, row: int, labels: list[int], settling: bool) -> None:
        """Count on answers about this row. With `settling`, also on what they would settle."""
        told = torch.zeros_like(self._information[:, row])
        for link, chance, by_label in self._links if settling else ():
            told += (chance[labels, row] @ link[labels]) * by_label[:, row]
        told[labels] = self._information[labels, row]
        gains = (told.clamp_(max=2 / np.pi) * self._leverage[:, row]).cpu().numpy()
        for label in np.argsort(-gains)[:24].tolist():
            if gains[label] > 0.05 * gains.max():
                self._condition(label, row, told[label])

    def _condition(self, label: int, row: int, told: Tensor) -> None:
        posterior, actual = self._posterior, int(self.chosen[label])
        rows, weights = self._references[actual]
        if label not in self._expected:
            across = posterior.covariance(actual, rows)
            self._expected[label] = across, across[:0], posterior.variance[actual]
        across, taken, variance = self._expected[label]
        column = posterior.covariance(actual, rows.new_tensor([row]))[0] - taken[:, row] @ taken
        column *= (told / (1 + variance[row])).sqrt()
        variance = (variance - column.square()).clamp_(min=1e-4)
        self._expected[label] = across.addr_(column[rows], column, alpha=-1), torch.cat([taken, column[None]]), variance
        self._leverage[label] = reach(across, rows, weights) / (1 + variance)
        self.own[label] = (self._leverage[label] * self._information[label] + 1e-20) * self._open[label]

    def _link(self, labels: Labels, all_z: Tensor, signs: Tensor) -> None:
        z, chosen, unknown = all_z[self.chosen], self.chosen, signs == 0
        given_parents = torch.where(unknown, probit(z), (signs > 0).float())
        above = parents_chance(labels, given_parents, chosen)
        chance = (above * given_parents).clamp(max=0.98)
        self._information = information(z, above) * unknown
        ancestors = labels.ancestors[chosen][:, chosen].toarray() > self.related
        rivals = np.zeros_like(ancestors)
        for group in labels.groups:
            rivals[np.ix_(*[np.isin(chosen, group)] * 2)] = True
        for link, odds, sign in ((ancestors, chance / (1 - chance), 1), (rivals > self.related, chance, -1)):
            if link.any():
                self._links.append((z.new_tensor(link), odds, certainty_information(sign * z) * unknown))
        self.related |= ancestors | ancestors.T | rivals


def parents_chance(labels: Labels, given_parents: Tensor, chosen: Array | None = None) -> Tensor:
    """The probability that each label's parents apply. Rows are the labels, or the sorted `chosen` ones."""
    above = torch.ones_like(given_parents)
    for members, parents in labels.levels:
        if chosen is not None:
            inside = np.isin(members, chosen)
            members, parents = np.searchsorted(chosen, members[inside]), np.searchsorted(chosen, parents[inside])
        above[members] = (above[parents] * given_parents[parents]).amin(dim=1)
    return above
