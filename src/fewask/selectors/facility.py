"""Facility location: the items that best stand in for all the others (Wei, Iyer and Bilmes 2015)."""

import numpy as np

from fewask.core.arrays import Array, Matrix, sample_rows
from fewask.measures.geometry import distances_within, squared_distances
from fewask.selectors.top import best_first

MOST_SITES = 11_000
MOST_DISTANCES = MOST_SITES**2
"""About 480 MB. Up to here the selection is exact; beyond, sites and clients are sampled."""
REFRESH_CELLS = 1 << 17
"""Stale gains are refreshed in blocks of this many distances, which stay in the processor's cache."""


def apportion(sizes: Array, seats: int) -> Array:
    """Whole numbers in proportion to `sizes` that sum to `seats`, by largest remainder."""
    quotas, remainders = np.divmod(seats * sizes, sizes.sum())
    quotas[best_first(remainders, seats - quotas.sum())] += 1
    return quotas


def lazy_greedy(distances: Array, farthest: float, groups: Array, quotas: Array) -> Array:
    """Sites that greedily maximise the sum over clients of `farthest` minus the distance to their nearest pick.

    distances: (sites, clients). groups: (sites, groups) yes or no. A pick takes a seat in that one of its groups
    which has most of its quota left; a seat that its group cannot fill goes to any site. Gains only shrink, so an
    old gain is a bound: only sites whose bound reaches the best fresh gain are looked at again (Minoux 1978).
    Ties go to the first site.
    """
    nearest, seats = np.full(distances.shape[1], farthest, distances.dtype), quotas.copy()
    step, picks = max(1, REFRESH_CELLS // distances.shape[1]), []
    bounds, free = np.full(len(distances), np.inf), np.ones(len(distances), bool)
    for _ in range(quotas.sum()):
        seated = free & groups[:, seats > 0].any(axis=1)
        allowed, best = np.flatnonzero(seated if seated.any() else free), -np.inf
        order = allowed[np.argsort(-bounds[allowed])]
        for start in range(0, len(order), step):
            sites = order[start : start + step]
            if bounds[sites[0]] < best:
                break
            saved = distances[sites]
            np.subtract(nearest, np.minimum(saved, nearest, out=saved), out=saved)
            bounds[sites] = np.einsum("ij->i", saved)
            best = max(best, bounds[sites].max())
        picks.append(pick := int(allowed[bounds[allowed].argmax()]))
        np.minimum(nearest, distances[pick], out=nearest)
        free[pick] = False
        seats[(seats * groups[pick]).argmax()] -= 1
    return np.array(picks, int)


def facility_location(points: Matrix, count: int, groups: Array | None = None, seed: int = 0) -> Array:
    """The positions of `count` points that maximise f(S), the sum over items of their likeness to the nearest pick.

    Likeness is the largest squared distance minus the squared distance. With `groups` (points, groups) of yes or
    no, an item is served once in each of its groups, only by picks of that group, and each group's quota follows
    its size. `seed` matters only past `MOST_DISTANCES`.
    """
    rng, size = np.random.default_rng(seed), points.shape[0]
    groups = np.ones((size, 1), bool) if groups is None else groups
    sites, (clients, served_in) = sample_rows(size, max(MOST_SITES, count), rng), np.nonzero(groups)
    kept = sample_rows(len(clients), MOST_DISTANCES // len(sites), rng)
    if isinstance(points, np.ndarray) and np.array_equal(sites, clients[kept]):
        distances = distances_within(points[sites])
    else:
        distances = squared_distances(points[sites], points[clients[kept]])
    farthest = float(distances.max())
    if groups.shape[1] > 1:
        distances[~groups[sites][:, served_in[kept]]] = farthest
    return sites[lazy_greedy(distances, farthest, groups[sites], apportion(groups.sum(axis=0), min(count, size)))]
