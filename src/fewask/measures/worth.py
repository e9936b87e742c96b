"""A rough gain for every cell of the working set, kept between rounds. It decides which cells get an exact one."""

import numpy as np
import torch
from torch import Tensor
from torch.special import ndtri

from fewask.core.arrays import Array, blocks
from fewask.core.labels import Labels
from fewask.learners.bayesian.posterior import Posterior
from fewask.learners.bayesian.prior import HINT_VARIANCE
from fewask.learners.bayesian.propagation import probit
from fewask.measures.gain import information, prior_reach, priority_sample, reach, stakes

REFERENCES = 256


class Worth:
    """Tables of (labels, working set). `update` works out again only the labels whose posterior has moved.

    Reach is estimated from a sample of references when a label is swept, and follows the variance in between.
    """

    def __init__(self, posterior: Posterior, labels: Labels, threshold: float, seed: int) -> None:
        space = posterior.space
        self.labels, self._threshold = labels, float(ndtri(torch.tensor(threshold)))
        tables = torch.empty(4, *posterior.mean.shape, device=space.device)
        self.proba, self.leverage, self._swept_proba, self._swept_reach = tables
        """`proba` is given the label's parents. `leverage` is reach over 1 + variance: gain without information."""
        self.best = np.zeros(len(labels), np.float32)
        """Each label's highest gain among the cells that it has no answer for."""
        self.draws = tables.new_tensor(1 - np.random.default_rng(seed).random(2 * space.size))
        self._moves, self._sweeps = np.full((2, len(labels)), -1)
        # An anchor stands for its share of the pool, and an item of the shortlist for itself and a few like it.
        # A lead counts as an anchor, since its rare label has nothing else.
        self._mass = tables.new_ones(space.size)
        self._mass[space.anchors + len(space.leads) :] = (space.anchors / len(space.features)) ** 0.5

    def update(self, posterior: Posterior) -> None:
        space, swept = posterior.space, posterior.sweeps != self._sweeps
        for part in _in_blocks(swept, space.size):
            self._swept_proba[part] = probit(posterior.swept_mean[part] * (1 + posterior.swept_variance[part]).rsqrt())
        above = None if self.labels.flat else parents_chance(self.labels, self._swept_proba)
        swept, blank = self.labels.ancestors @ swept > 0, np.array([not sites for sites in posterior.sites])
        for part in _in_blocks(swept & blank, space.size) + _in_blocks(swept & ~blank, space.size):
            mean, variance = posterior.swept_mean[part], posterior.swept_variance[part]
            weights = self.stakes(mean, variance, 1.0 if above is None else above[part])
            if blank[part[0]]:
                self._swept_reach[part] = prior_reach(
                    space.gram, HINT_VARIANCE**0.5 * space.working_hints(part), weights
                )
                continue
            starts = [(7919 * label + 104729 * posterior.sites[label].swept) % space.size for label in part]
            draws = torch.stack([self.draws[start : start + space.size] for start in starts])
            for label, rows, weight in zip(part.tolist(), *priority_sample(weights, draws, REFERENCES), strict=True):
                self._swept_reach[label] = reach(posterior.covariance(label, rows, swept=True), rows, weight)
        for part in _in_blocks(swept | (posterior.moves != self._moves), space.size):
            variance = posterior.variance[part]
            self.proba[part] = proba = probit(z := posterior.mean[part] * (1 + variance).rsqrt())
            leverage = self._swept_reach[part] * (variance / posterior.swept_variance[part]).square() / (1 + variance)
            self.leverage[part] = leverage
            gain = leverage * information(z, proba, 1.0 if above is None else above[part], space.tuning.slip)
            found = [space.find(posterior.sites[label].items) for label in part]
            owners, rows = np.repeat(np.arange(len(part)), list(map(len, found))), np.concatenate(found)
            gain[owners[rows < space.size], rows[rows < space.size]] = 0
            self.best[part] = gain.amax(dim=1).cpu().numpy()
        self._moves, self._sweeps = posterior.moves.copy(), posterior.sweeps.copy()

    def stakes(self, mean: Tensor, variance: Tensor, above: Tensor | float) -> Tensor:
        """(labels, working set): how much the pool's error hangs on each cell's variance."""
        z, mass = mean * (1 + variance).rsqrt(), self._mass * above
        rate = (probit(z) * mass).sum(dim=1, keepdim=True) / self._mass.sum()
        return mass * stakes(z, variance, self._threshold, rate)


def parents_chance(labels: Labels, given_parents: Tensor, chosen: Array | None = None) -> Tensor:
    """The probability that each label's parents apply. Rows are all labels, or sorted ones with their ancestors."""
    above = torch.ones_like(given_parents)
    for members, parents in labels.levels:
        if chosen is not None:
            inside = np.isin(members, chosen)
            members, parents = np.searchsorted(chosen, members[inside]), np.searchsorted(chosen, parents[inside])
        above[members] = (above[parents] * given_parents[parents]).amin(dim=1)
    return above


def _in_blocks(mask: Array, width: int) -> list[Array]:
    labels = np.flatnonzero(mask)
    return [labels[part] for part in blocks(len(labels), width)]
