"""One label's answers, and the Gaussians that stand in for them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fewask.core.arrays import Array, State
from fewask.learners.bayesian.propagation import COARSE

MOST_BASIS = 768
"""A label with more answers is projected onto this many of them."""
NEW_PRECISION = 0.1
TELLING_PRECISION, TELLING_PULL, ALWAYS_KEPT = 3e-3, 0.05, 128
_COLUMNS = ("items", "evidence", "tau", "nu")


@dataclass
class Sites:
    """The first `swept` were fitted together. The rest, the *tail*, came later and left those as they were."""

    items: Array
    evidence: Array
    tau: Array
    nu: Array
    swept: int
    fitted: int
    """Any past this many have been appended, and not yet taken in."""

    def __len__(self) -> int:
        return len(self.items)

    @classmethod
    def fresh(cls, items: Array, evidence: Array, earlier: "Sites | None" = None) -> Self:
        """Sites for these answers, which start where `earlier` ones for the same answers ended."""
        evidence = evidence.astype(np.float32)
        sites = cls(
            items, evidence, np.full_like(evidence, NEW_PRECISION), np.zeros_like(evidence), len(items), len(items)
        )
        if earlier:
            _, here, there = np.intersect1d(items, earlier.items, assume_unique=True, return_indices=True)
            same = evidence[here] * earlier.evidence[there] > 0
            sites.tau[here[same]], sites.nu[here[same]] = earlier.tau[there[same]], earlier.nu[there[same]]
        return sites

    def append(self, items: Array, evidence: Array) -> None:
        tail = Sites.fresh(items, evidence)
        for name in _COLUMNS:
            setattr(self, name, np.concatenate([getattr(self, name), getattr(tail, name)]))

    def telling(self) -> Array:
        """The positions of the swept answers, without those that the rest make all but certain, if they are many."""
        swept = slice(self.swept)
        kept = np.flatnonzero((self.tau[swept] > TELLING_PRECISION) | (np.abs(self.nu[swept]) > TELLING_PULL))
        return kept if self.swept > ALWAYS_KEPT and len(kept) < 0.8 * self.swept else np.arange(self.swept)

    def basis(self, among: Array) -> Array:
        """`MOST_BASIS` places in `among`, a list of positions: evenly spread, and up to half of the rarer kind.

        So is the first `COARSE` share of them.
        """
        rarer, other = sorted((np.flatnonzero(sign * self.evidence[among] > 0) for sign in (1, -1)), key=len)
        count = min(len(rarer), MOST_BASIS // 2)
        shares = ((rarer, count), (other, MOST_BASIS - count))
        places = np.concatenate([side[np.arange(n) * len(side) // max(n, 1)] for side, n in shares])
        return places[np.argsort(np.arange(MOST_BASIS) % round(1 / COARSE), kind="stable")]


def packed(sites: list[Sites]) -> State:
    columns = {name: np.concatenate([getattr(one, name) for one in sites]) for name in _COLUMNS}
    return columns | {"counts": np.array([(len(one), one.swept) for one in sites])}


def unpacked(state: State) -> list[Sites]:
    counts, swept = state["counts"].T
    columns = [np.split(state[name].copy(), counts.cumsum()[:-1]) for name in _COLUMNS]
    return [Sites(*one) for one in zip(*columns, swept.tolist(), counts.tolist(), strict=True)]
