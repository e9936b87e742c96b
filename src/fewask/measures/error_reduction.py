"""Expected error reduction: how much loss an answer should remove."""

import warnings

import numpy as np

from fewask.core.arrays import Array

COUNT_FEATURES = 50


def worst_hinge_loss(f: Array) -> float:
    """The pool's loss if the predictions are right (Li and Guo 2013). Lower is better.

    f: (items, labels) signed scores. An item adds its largest [1 - f]+ among predicted yes and [1 + f]+ among no.
    """
    hinge = np.maximum(1 - np.abs(f), 0)
    return float((hinge * (f > 0)).max(axis=1).sum() + (hinge * (f <= 0)).max(axis=1).sum())


def predicted_counts(proba: Array, answered_proba: Array, answered_counts: Array) -> Array:
    """(items,) label counts, by logistic regression on sorted, normalised probabilities (Yang et al. 2009).

    It is fitted to the answered items' probabilities and true counts, and reads the 50 highest of each item.
    """
    from sklearn.linear_model import LogisticRegression  # slow to load, and no other measure needs it

    if len(np.unique(answered_counts)) < 2:
        return np.full(len(proba), answered_counts.max(initial=0))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # it takes many distinct counts for a mistake
        model = LogisticRegression().fit(_profile(answered_proba), answered_counts)
    return model.predict(_profile(proba))


def loss_reduction(proba: Array, counts: Array) -> Array:
    """(items,) sum of (1 - y f) / 2, with y = +1 for the item's `counts` likeliest labels (Yang et al. 2009).

    f is 2p - 1, so a label adds the probability that y is wrong.
    """
    ordered = -np.sort(-proba, axis=1)
    return np.where(np.arange(proba.shape[1]) < counts[:, None], 1 - ordered, ordered).sum(axis=1)


def _profile(proba: Array) -> Array:
    return -np.sort(-proba, axis=1)[:, :COUNT_FEATURES] / proba.sum(axis=1, keepdims=True).clip(1e-12)
