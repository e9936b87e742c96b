"""Label correlation: what the labels of the answered items say about how labels go together."""

import numpy as np

from fewask.core.arrays import Array, blocks
from fewask.measures.uncertainty import entropy, surprise


def cardinality_gap(predicted: Array, answered: Array) -> Array:
    """(items,) |predicted label count - mean count so far| (Li and Guo 2013). Both are (rows, labels) yes or no."""
    return np.abs(predicted.sum(axis=1) - answered.sum() / max(1, len(answered)))


def vector_inconsistency(predicted: Array, answered: Array) -> Array:
    """(items,) mean entropy distance from the predicted label vector to the answered ones (Reyes et al. 2018).

    The distance is (2 H_ij - H_i - H_j) / H_ij, with H_ij the entropy of the four agreement counts.
    It is 1 for vectors that differ everywhere, and otherwise 0 where H_ij is 0.
    """
    labels = predicted.shape[1]
    h = surprise(np.arange(labels + 1) / labels)
    (ours, _, inverse), (theirs, repeats, _) = _distinct(predicted), _distinct(answered)
    means = np.empty(len(ours))
    for block in blocks(len(ours), 4 * len(theirs)):
        i, j = ours[block].sum(axis=1)[:, None], theirs.sum(axis=1)
        both = (ours[block].astype(np.float32) @ theirs.astype(np.float32).T).astype(int)
        neither = labels - i - j + both
        joint = h[both] + h[i - both] + h[j - both] + h[neither]
        distance = (2 * joint - h[i] - h[labels - i] - h[j] - h[labels - j]) / np.maximum(joint, 1e-12)
        means[block] = np.where(both + neither == 0, 1, distance) @ repeats / max(1, len(answered))
    return means[inverse]


def closest_labels(truth: Array, count: int) -> tuple[Array, Array]:
    """For each label, the `count` others most correlated with it, and those correlations: both (labels, count).

    truth: (items, labels) of 1, 0 and NaN. A pair is measured on the items that have both answers.
    """
    yes, known = (truth == 1).astype(np.float32), (~np.isnan(truth)).astype(np.float32)
    labels = np.arange(truth.shape[1])
    partners, strengths = [], []
    for block in blocks(len(labels), 8 * len(labels)):
        n, a, b = known[:, block].T @ known, yes[:, block].T @ known, known[:, block].T @ yes
        phi = (n * (yes[:, block].T @ yes) - a * b) / np.sqrt(a * (n - a) * b * (n - b)).clip(1)
        strength = np.where(labels[block, None] == labels, -1, np.abs(phi))
        partners.append(np.argsort(-strength, axis=1, kind="stable")[:, : min(count, len(labels) - 1)])
        strengths.append(np.take_along_axis(phi, partners[-1], axis=1))
    return np.vstack(partners), np.vstack(strengths)


def mutual_information(p: Array, q: Array, correlation: Array) -> Array:
    """Bits shared by two yes/no answers with these probabilities, as correlated as the probabilities allow."""
    both = (p * q + correlation * np.sqrt(p * (1 - p) * q * (1 - q))).clip(np.maximum(p + q - 1, 0), np.minimum(p, q))
    joint = surprise(both) + surprise(p - both) + surprise(q - both) + surprise(1 - p - q + both)
    return entropy(p) + entropy(q) - joint


def shared_information(proba: Array, partners: Array, correlations: Array) -> Array:
    """(items, labels) mutual information of each cell with the item's other labels, summed over `closest_labels`.

    A known cell has a probability of 0 or 1, so it shares nothing. Reconstructed from Qi et al. 2008.
    """
    total = np.zeros_like(proba)
    for partner, correlation in zip(partners.T, correlations.T.astype(proba.dtype), strict=True):
        total += mutual_information(proba, proba[:, partner], correlation)
    return total


def rule_confidence(truth: Array, given: tuple[int, ...], label: int, support: int = 3) -> float:
    """The confidence of the association rule "yes to all of `given`, so yes to `label`".

    truth: (items, labels) of 1, 0 and NaN. A rule that fewer than `support` items bear out has no confidence.
    """
    answers = truth[(truth[:, given] == 1).all(axis=1), label]
    yes, no = int((answers == 1).sum()), int((answers == 0).sum())
    return yes / (yes + no) if yes >= support else 0.0


def label_influence(loadings: Array) -> Array:
    """(labels,) mean squared correlation of each label with all labels. loadings: (labels, rank) on shared factors."""
    unit = loadings / np.linalg.norm(loadings, axis=1, keepdims=True).clip(1e-9)
    return ((unit @ (unit.T @ unit)) * unit).sum(axis=1) / len(unit)


def _distinct(vectors: Array) -> tuple[Array, Array, Array]:
    """The distinct rows of a yes/no matrix, how often each occurs, and which of them each row is."""
    packed = np.ascontiguousarray(np.packbits(vectors, axis=1))
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, first, inverse, repeats = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    return vectors[first], repeats, inverse
