"""Every label's posterior over the working set, kept up to date one label at a time."""

from collections import OrderedDict, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from fewask.core.arrays import Array, blocks
from fewask.learners.bayesian.propagation import (
    LEAST_PRECISION,
    Solution,
    matched_site,
    propagate,
    propagate_projected,
)
from fewask.learners.bayesian.workspace import Workspace

MOST_BASIS = 768
"""A label with more answers is projected onto this many of them."""
FACTOR_BYTES = 600_000_000
SPARE_ROWS = 32
NEW_PRECISION = 0.1


@dataclass
class Sites:
    """One label's answers, and the Gaussians that stand in for them."""

    items: Array
    evidence: Array
    tau: Array
    nu: Array
    swept: int = 0
    """How many of them, from the start, have been through the sweeps together."""

    @classmethod
    def fresh(cls, items: Array, evidence: Array, earlier: "Sites | None" = None) -> "Sites":
        """Sites for these answers, which start where `earlier` ones for the same items ended."""
        evidence = evidence.astype(np.float32)
        sites = cls(items, evidence, np.full_like(evidence, NEW_PRECISION), np.zeros_like(evidence), len(items))
        if earlier is not None:
            _, here, there = np.intersect1d(items, earlier.items, assume_unique=True, return_indices=True)
            same = evidence[here] * earlier.evidence[there] > 0
            sites.tau[here[same]], sites.nu[here[same]] = earlier.tau[there[same]], earlier.nu[there[same]]
        return sites

    def basis(self) -> Array:
        """The positions of the answers that span the posterior: as many yeses as noes, spread evenly."""
        if self.swept <= MOST_BASIS:
            return np.arange(len(self.items))
        rarer, other = sorted((np.flatnonzero(sign * self.evidence[: self.swept] > 0) for sign in (1, -1)), key=len)
        count = min(len(rarer), MOST_BASIS // 2)
        chosen = [
            side[np.arange(n) * len(side) // max(n, 1)] for side, n in ((rarer, count), (other, MOST_BASIS - count))
        ]
        return np.concatenate([*chosen, np.arange(self.swept, len(self.items))])


class Posterior:
    """`mean` and `variance` are (labels, working set), on the latent scale and given the label's parents.

    A label's *factor* is [V | R], with R from `Solution.root` and V = R @ k(basis, working set). Its covariance is
    the prior's less V.T @ V, and one more answer is one more row. Factors are large, so only recent ones are held.
    """

    def __init__(self, space: Workspace, sites: list[Sites]) -> None:
        self.space, self.sites = space, sites
        self.mean = torch.empty(len(sites), space.size, device=space.device)
        self.variance = torch.empty_like(self.mean)
        self.basis = [space.base.new_zeros(0, dtype=torch.int64)] * len(sites)
        self.weights = [space.base.new_zeros(0)] * len(sites)
        self.version = np.zeros(len(sites), np.int64)
        """For each label, a number that moves when its posterior does."""
        self._factors: OrderedDict[int, Tensor] = OrderedDict()
        self._bytes = 0

    def refit(self, labels: Iterable[int], sweeps: int) -> None:
        """Sweep these labels' sites, and work their posteriors out anew."""
        for label, rows, solution in self.solve(labels, sweeps):
            space, working = self.space, slice(0, self.space.size)
            across = space.covariance(label, rows)
            factor = self._hold(label, solution.root @ across, solution.root)
            self.basis[label], self.weights[label] = rows, solution.weights
            self.mean[label] = space.mean(label, working) + solution.weights @ across
            explained = factor[: len(rows), working].square().sum(dim=0)
            self.variance[label] = (space.variance(label) - explained).clamp(min=1e-4)
            self.version[label] += 1

    def solve(self, labels: Iterable[int], sweeps: int) -> Iterable[tuple[int, Tensor, Solution]]:
        """Sweep these labels' sites, those with about as many answers in one batch. Gives each with its basis rows."""
        by_size = defaultdict(list)
        for label in labels:
            sites = self.sites[label]
            if sites.swept > MOST_BASIS:
                yield label, *self._solve_projected(label, sweeps)
            else:
                by_size[int(np.ceil(3 * np.log2(max(len(sites.items), 16))))].append(label)
        for size, group in by_size.items():
            for part in blocks(len(group), int(2 ** (2 * size / 3))):
                yield from self._solve_batch(group[part], sweeps)

    def absorb(self, label: int, row: int, evidence: float) -> None:
        """Take in one more answer about an item of the working set, leaving the other sites as they are."""
        space, sites, count = self.space, self.sites[label], len(self.basis[label])
        factor = self._factor(label)
        if count == len(factor):
            factor = self._hold(label, factor[:, : space.size], factor[:, space.size :])
        at = torch.tensor([row], device=space.device)
        prior, variance = space.mean(label, at), self.variance[label, at]
        mean = self.mean[label, at] - prior
        tau, nu = matched_site(torch.full_like(mean, evidence), prior, mean, variance)
        column = -(factor[:count, row] @ factor[:count])
        column[: space.size] += space.covariance(label, at)[0]
        column[space.size + count] = 1
        step = column * ((nu - tau * mean) / (1 + tau * variance))
        factor[count] = column * (tau / (1 + tau * variance)).sqrt()
        self.mean[label] += step[: space.size]
        self.variance[label].sub_(factor[count, : space.size].square()).clamp_(min=1e-4)
        self.basis[label] = torch.cat([self.basis[label], at])
        self.weights[label] = step[space.size : space.size + count + 1].index_add(
            0, torch.arange(count, device=space.device), self.weights[label]
        )
        self.version[label] += 1
        sites.items = np.append(sites.items, space.items[row])
        sites.evidence, sites.tau, sites.nu = (
            np.append(old, np.float32(new))
            for old, new in ((sites.evidence, evidence), (sites.tau, tau.item()), (sites.nu, nu.item()))
        )

    def covariance(self, label: int, rows: Tensor) -> Tensor:
        """(rows, working set): the label's posterior covariance."""
        explained = self._factor(label)[: len(self.basis[label]), : self.space.size]
        return self.space.covariance(label, rows).addmm_(explained[:, rows].T, explained, alpha=-1)

    def _solve_batch(self, labels: list[int], sweeps: int) -> Iterable[tuple[int, Tensor, Solution]]:
        given = [self._given(label) for label in labels]
        most = max(len(rows) for rows, *_ in given)
        kernel = self.mean.new_zeros(len(labels), most, most)
        for square, label, (rows, *_) in zip(kernel, labels, given, strict=True):
            square[: len(rows), : len(rows)] = self.space.covariance(label, rows, rows)
        prior, evidence, tau, nu = (pad_sequence(part, batch_first=True) for part in list(zip(*given, strict=True))[1:])
        batch = propagate(kernel, prior, evidence, tau.clamp(min=LEAST_PRECISION), nu, sweeps)
        for i, (label, (rows, *_)) in enumerate(zip(labels, given, strict=True)):
            n = len(rows)
            solution = Solution(*(part[i, :n, :n] if part.ndim == 3 else part[i, :n] for part in batch))
            yield label, rows, self._keep_sites(label, solution)

    def _solve_projected(self, label: int, sweeps: int) -> tuple[Tensor, Solution]:
        rows, *given = self._given(label)
        basis = torch.as_tensor(self.sites[label].basis(), device=rows.device)
        parts = [self.space.covariance(label, rows[basis], rows[part]) for part in blocks(len(rows), len(basis))]
        return rows[basis], self._keep_sites(label, propagate_projected(torch.cat(parts, dim=1), basis, *given, sweeps))

    def _given(self, label: int) -> tuple[Tensor, ...]:
        sites, device = self.sites[label], self.space.device
        rows = torch.as_tensor(self.space.rows(sites.items), device=device)
        given = (torch.as_tensor(part, device=device) for part in (sites.evidence, sites.tau, sites.nu))
        return rows, self.space.mean(label, rows), *given

    def _keep_sites(self, label: int, solution: Solution) -> Solution:
        self.sites[label].tau, self.sites[label].nu = solution.tau.cpu().numpy(), solution.nu.cpu().numpy()
        return solution

    def _factor(self, label: int) -> Tensor:
        if label not in self._factors:
            [(_, rows, solution)] = self.solve([label], sweeps=0)
            self._hold(label, solution.root @ self.space.covariance(label, rows), solution.root)
        self._factors.move_to_end(label)
        return self._factors[label]

    def _hold(self, label: int, explained: Tensor, root: Tensor) -> Tensor:
        count, size = explained.shape
        spare = SPARE_ROWS if count > SPARE_ROWS else 0
        factor = explained.new_empty(count + spare, size + count + spare)
        factor[:count, :size], factor[:count, size : size + count], factor[:count, size + count :] = explained, root, 0
        self._bytes += factor.nbytes - self._factors.pop(label, factor[:0]).nbytes
        self._factors[label] = factor
        while self._bytes > FACTOR_BYTES and len(self._factors) > 1:
            self._bytes -= self._factors.popitem(last=False)[1].nbytes
        return factor
