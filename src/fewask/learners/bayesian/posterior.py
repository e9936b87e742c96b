"""Every label's posterior over the working set, kept up to date one label at a time."""

import math
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from fewask.core.arrays import Array, blocks
from fewask.learners.bayesian.propagation import LEAST_PRECISION, Solution, propagate, propagate_projected
from fewask.learners.bayesian.sites import MOST_BASIS, Sites
from fewask.learners.bayesian.workspace import Workspace

FACTOR_BYTES = 600_000_000
SPARE_ROWS = 32

Solved = Iterator[tuple[int, Tensor, Solution]]
"""Labels, each with the rows of its basis and its solution."""


class Posterior:
    """`mean` and `variance` are (labels, working set), on the latent scale and given the label's parents.

    A label's *factor* is [V | R], with R from `Solution.root` and V = R @ k(basis, working set). Its covariance is
    the prior's less V.T @ V, and one more answer is one more row. Factors are large, so only recent ones are held.
    """

    def __init__(self, space: Workspace, sites: list[Sites]) -> None:
        self.space, self.sites = space, sites
        tables = torch.empty(4, len(sites), space.size, device=space.device)
        self.mean, self.variance, self.swept_mean, self.swept_variance = tables
        """The last two leave out the tail of the label's sites."""
        self.basis = [tables.new_zeros(0, dtype=torch.int64)] * len(sites)
        self.weights = [tables.new_zeros(0)] * len(sites)
        self.left_out = list(self.weights)
        """For each label, `Solution.left_out` of its swept sites."""
        self.constant = tables.new_zeros(2, len(sites))
        """For each label, the slope and the curvature of its log evidence along a shift of its prior mean."""
        self.moves, self.sweeps = np.zeros((2, len(sites)), np.int64)
        """For each label, how often its posterior has moved, and how often by a sweep."""
        self._factors: OrderedDict[int, Tensor] = OrderedDict()
        self._bytes = 0

    def refit(self, labels: list[int], sweeps: int) -> None:
        """Sweep these labels' sites, and work their posteriors out anew."""
        self._rebuild(labels, sweeps)
        self.moves[labels] += 1
        self.sweeps[labels] += 1

    def extend(self, labels: list[int]) -> None:
        """Take in these labels' newly appended sites, which must lie in the working set."""
        self._extend({label: np.arange(self.sites[label].fitted, len(self.sites[label])) for label in labels}, sweeps=2)
        self.moves[labels] += 1

    def solve(self, labels: list[int], sweeps: int) -> Solved:
        """Sweep these labels' sites, without their tails. The solutions rest on the telling sites only."""
        for run in self.space.in_runs({label: self.sites[label].items for label in labels}):
            yield from self._solve(run, sweeps)

    def release(self) -> None:
        """Drop the factors, which are the largest thing held."""
        self._factors, self._bytes = OrderedDict(), 0

    def covariance(self, label: int, rows: Tensor, swept: bool = False) -> Tensor:
        """(rows, working set): the label's posterior covariance; with `swept`, without its tail."""
        if not self.sites[label]:
            return self.space.covariance(label, rows)
        factor = self._factor(label)
        count = len(self.basis[label]) - swept * (self.sites[label].fitted - self.sites[label].swept)
        explained = factor[:count, : self.space.size]
        return self.space.covariance(label, rows).addmm_(explained[:, rows].T, explained, alpha=-1)

    def _solve(self, labels: list[int], sweeps: int) -> Solved:
        telling = {} if sweeps else {label: self.sites[label].telling() for label in labels}
        swept = {label: np.arange(self.sites[label].swept) for label in labels if sweeps}
        for label, rows, solution in self._from_prior(swept, sweeps):
            self.left_out[label] = solution.left_out.clone()
            if len(kept := self.sites[label].telling()) < len(swept[label]):
                telling[label] = kept
            else:
                yield label, rows, solution
        yield from self._from_prior(telling, sweeps=0)

    def _from_prior(self, spans: dict[int, Array], sweeps: int) -> Solved:
        space = self.space

        def prior(label: int, rows: Tensor) -> tuple[Tensor, Tensor]:
            return space.covariance(label, rows, rows), torch.zeros_like(rows, dtype=torch.float32)

        for label, span in spans.items():
            if len(span) > MOST_BASIS:
                rows, mean, evidence, tau, nu = self._given(label, span)
                basis = torch.as_tensor(self.sites[label].basis(span), device=space.device)
                parts = [space.covariance(label, rows[basis], rows[part]) for part in blocks(len(rows), len(basis))]
                solution = propagate_projected(torch.cat(parts, dim=1), basis, mean, evidence, tau, nu, sweeps)
                self._keep(label, span, solution.tau, solution.nu)
                yield label, rows[basis], solution
        yield from self._propagate({k: span for k, span in spans.items() if len(span) <= MOST_BASIS}, prior, sweeps)

    def _rebuild(self, labels: list[int], sweeps: int) -> None:
        space, blank = self.space, [label for label in labels if not self.sites[label]]
        for part in map(blank.__getitem__, blocks(len(blank), space.size)):
            self.mean[part], self.variance[part] = self.swept_mean[part], self.swept_variance[part] = space.blank(part)
        self.constant[:, blank] = 0
        for label in blank:
            self.basis[label], self.weights[label] = self.basis[label][:0], self.weights[label][:0]
        for label, rows, solution in self.solve([label for label in labels if self.sites[label]], sweeps):
            across = space.covariance(label, rows)
            explained = solution.root @ across
            self._hold(label, explained, solution.root)
            self.basis[label], self.weights[label] = rows, solution.weights.clone()
            self.constant[:, label] = torch.stack([solution.weights.sum(), solution.root.sum(dim=1).square().sum()])
            self.mean[label] = self.swept_mean[label] = space.mean(label) + solution.weights @ across
            variance = (space.variance(label) - explained.square_().sum(dim=0)).clamp_(min=1e-4)
            self.variance[label] = self.swept_variance[label] = variance
            if (sites := self.sites[label]).swept < sites.fitted:
                self._extend({label: np.arange(sites.swept, sites.fitted)}, sweeps=0)

    def _extend(self, spans: dict[int, Array], sweeps: int) -> None:
        size, columns = self.space.size, {}

        def current(label: int, rows: Tensor) -> tuple[Tensor, Tensor]:
            count, factor = len(self.basis[label]), self._factor(label)
            columns[label] = (-factor[:count, rows].T) @ factor[:count, : size + count]
            columns[label][:, :size] += self.space.covariance(label, rows)
            return columns[label][:, rows], self.mean[label, rows] - self.space.mean(label, rows)

        for label, rows, solution in self._propagate(spans, current, sweeps):
            count, factor, column = len(self.basis[label]), self._factor(label), columns.pop(label)
            end = count + len(rows)
            if end > len(factor):
                factor = self._hold(label, factor[:count, :size], factor[:count, size : size + count], len(rows))
            factor[count:end] = 0
            factor[count:end, : size + count] = solution.root @ column
            factor[count:end, size + count : size + end] = solution.root
            step = solution.weights @ column
            self.mean[label] += step[:size]
            self.variance[label].sub_(factor[count:end, :size].square().sum(dim=0)).clamp_(min=1e-4)
            self.basis[label] = torch.cat([self.basis[label], rows])
            self.weights[label] = torch.cat([self.weights[label] + step[size:], solution.weights])
            self.sites[label].fitted = int(spans[label][-1]) + 1

    def _propagate(
        self, spans: dict[int, Array], start: Callable[[int, Tensor], tuple[Tensor, Tensor]], sweeps: int
    ) -> Solved:
        """Sweep a span of each label's sites, those of like length in one batch.

        `start` gives the covariance between a label's rows, and how far its mean there already is from the prior's.
        """
        by_size = defaultdict(list)
        for label, span in spans.items():
            by_size[math.ceil(3 * math.log2(max(len(span), 16)))].append(label)
        for size, labels in by_size.items():
            for group in map(labels.__getitem__, blocks(len(labels), int(2 ** (2 * size / 3)))):
                rows, *given = zip(*(self._given(label, spans[label]) for label in group), strict=True)
                squares, shifts = zip(*map(start, group, rows), strict=True)
                prior, evidence, tau, nu, shift = (pad_sequence(list(p), batch_first=True) for p in (*given, shifts))
                kernel = tau.new_zeros(*tau.shape, tau.shape[1])
                for padded, square in zip(kernel, squares, strict=True):
                    padded[: len(square), : len(square)] = square
                found = propagate(
                    kernel, prior + shift, evidence, tau.clamp(min=LEAST_PRECISION), nu - tau * shift, sweeps
                )
                tau, nu = found.tau, found.nu + found.tau * shift
                for i, (label, n) in enumerate(zip(group, map(len, rows), strict=True)):
                    if sweeps:
                        self._keep(label, spans[label], tau[i, :n], nu[i, :n])
                    yield (
                        label,
                        rows[i],
                        Solution(
                            tau[i, :n], nu[i, :n], found.weights[i, :n], found.root[i, :n, :n], found.left_out[i, :n]
                        ),
                    )

    def _given(self, label: int, span: Array) -> tuple[Tensor, ...]:
        sites, device = self.sites[label], self.space.device
        rows = torch.as_tensor(self.space.find(sites.items[span]), device=device)
        evidence, tau, nu = (
            torch.as_tensor(part[span], device=device) for part in (sites.evidence, sites.tau, sites.nu)
        )
        return rows, self.space.mean(label, rows), evidence, tau, nu

    def _keep(self, label: int, span: Array, tau: Tensor, nu: Tensor) -> None:
        self.sites[label].tau[span], self.sites[label].nu[span] = tau.cpu().numpy(), nu.cpu().numpy()

    def _factor(self, label: int) -> Tensor:
        if label not in self._factors:
            self._rebuild([label], sweeps=0)
        self._factors.move_to_end(label)
        return self._factors[label]

    def _hold(self, label: int, explained: Tensor, root: Tensor, more: int = 0) -> Tensor:
        count, size = explained.shape
        rows = count + more + (SPARE_ROWS if count > SPARE_ROWS else 0)
        factor = explained.new_empty(rows, size + rows)
        factor[:count, :size], factor[:count, size : size + count], factor[:count, size + count :] = explained, root, 0
        self._bytes += factor.nbytes - self._factors.pop(label, factor[:0]).nbytes
        self._factors[label] = factor
        while self._bytes > FACTOR_BYTES and len(self._factors) > 1:
            self._bytes -= self._factors.popitem(last=False)[1].nbytes
        return factor
