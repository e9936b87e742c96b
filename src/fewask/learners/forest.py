"""One forest for all labels, which learns from partly labelled items."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import sparse
from sklearn.tree import ExtraTreeRegressor

from fewask.core.arrays import Array, Matrix
from fewask.learners.rates import smoothed_rates
from fewask.learners.refit import RefitLearner
from fewask.learners.settings import number, whole

DENSE_CELLS = 50_000_000
"""Trees grow faster on a dense table, so a sparse one of up to this size is made dense."""
PRIOR_ITEMS = 0.02
"""A label's rate counts as this many answered items beside those that share an item's leaves."""


@dataclass
class Forest:
    """A label's probability is its share of yeses among the answered items that share an item's leaves."""

    trees: list[ExtraTreeRegressor]
    columns: Array
    members: sparse.csr_array
    """(nodes of all trees, training items): each leaf's items, weighted to sum to 1 / trees."""
    truth: Array
    rates: Array

    def __call__(self, x: Matrix) -> Array:
        if not self.trees:
            return np.tile(self.rates, (x.shape[0], 1))
        near = leaves(self.trees, _for_trees(x[:, self.columns])) @ self.members
        yes, known = (self.truth == 1).astype(np.float32), (~np.isnan(self.truth)).astype(np.float32)
        prior = PRIOR_ITEMS * known.mean(axis=0) + 1e-9
        return (near @ yes + prior * self.rates) / (near @ known + prior)


class ForestLearner(RefitLearner):
    """Extremely randomised trees that split on all labels at once. An unknown cell counts as its label's rate.

    trees: how many. leaf: the fewest items in a leaf.
    features: the share of the features that a split tries; `None` is three times their square root.
    outputs: each tree sees at most this many random mixtures of the labels, so its cost does not grow with them.
    """

    def __init__(self, trees: int = 100, leaf: int = 1, features: float | None = None, outputs: int = 16) -> None:
        self.trees, self.leaf, self.outputs = whole("trees", trees), whole("leaf", leaf), whole("outputs", outputs)
        self.share = None if features is None else number("features", features, most=1)

    def predictor(self, rows: Array, x: Any, truth: Array) -> Callable[[Any], Array]:
        rates, rng = smoothed_rates(truth, self.labels), np.random.default_rng(self.seed)
        columns = np.unique(x.indices) if sparse.issparse(x) else np.arange(x.shape[1])
        if not len(rows) or not len(columns):
            return Forest([], columns, sparse.csr_array((0, 0)), truth, rates)
        x, surprise = _for_trees(x[:, columns]), np.nan_to_num(truth - rates)
        by_column = x.tocsc() if isinstance(x, sparse.csr_array) else np.asfortranarray(x)
        share = self.share or min(1.0, 3 / np.sqrt(len(columns)))

        def grow(seed: int) -> ExtraTreeRegressor:
            targets = surprise
            if len(self.labels) > self.outputs:
                targets = surprise @ np.random.default_rng(seed).standard_normal((len(rates), self.outputs), np.float32)
            tree = ExtraTreeRegressor(min_samples_leaf=self.leaf, max_features=share, random_state=seed)
            return tree.fit(by_column, targets)

        with ThreadPoolExecutor(torch.get_num_threads()) as threads:
            trees = list(threads.map(grow, rng.integers(2**31, size=self.trees).tolist()))
        members = leaves(trees, x).T.tocsr()
        sizes = np.diff(members.indptr)
        members.data /= np.repeat(sizes, sizes) * len(trees)
        return Forest(trees, columns, members, truth, rates)


def leaves(trees: list[ExtraTreeRegressor], x: Matrix) -> sparse.csr_array:
    """(items, nodes of all trees): 1 at the leaf where each tree puts the item."""
    starts = np.cumsum([0, *(tree.tree_.node_count for tree in trees)])
    nodes = np.stack([tree.apply(x, check_input=False) for tree in trees], axis=1) + starts[:-1]
    ends = np.arange(len(nodes) + 1) * len(trees)
    return sparse.csr_array((np.ones(nodes.size, np.float32), nodes.ravel(), ends), (len(nodes), starts[-1]))


def _for_trees(x: Matrix) -> Matrix:
    if isinstance(x, sparse.csr_array) and x.shape[0] * x.shape[1] <= DENSE_CELLS:
        x = x.toarray()
    return x.astype(np.float32, copy=False)
