"""Logistic regression and the linear SVM, with all labels fitted at once by one batched solver."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from scipy.special import logit, softmax

from fewask.core.arrays import Array, Matrix, State
from fewask.core.labels import Labels
from fewask.features.views import Features
from fewask.learners.base import Model
from fewask.learners.rates import prior_rate
from fewask.learners.settings import number
from fewask.learners.warm import WarmLearner

MOST_STEPS = 500
AXES = 16
"""The solver is preconditioned along so many main axes of the answered items."""
SLACK = 0.1
"""A step is long enough once the slope along it has fallen to this share."""
Loss = Callable[[Array], tuple[Array, Array]]
"""From scores (rows, labels) to the loss's slope and its curvature in each."""


@dataclass
class LinearModel(Model):
    """The probability is the sigmoid of the signed score, or the softmax of the classes' scores."""

    labels: Labels
    columns: Array
    """The features that have a weight: those that are not zero in every answered item."""
    weights: Array
    """(columns + 1, labels). The last row is the intercept."""
    offset: float
    joint: bool

    def raw_proba(self, features: Features, rows: Array, known: Array | None) -> Array:
        scores = _only(features.vectors(rows), self.columns) @ self.weights[:-1]
        scores += self.weights[-1] + self.offset
        return softmax(scores, axis=1) if self.joint else _sigmoid(scores)

    def state(self) -> State:
        return {"columns": self.columns, "weights": self.weights}


class LogisticLearner(WarmLearner[LinearModel]):
    """L2-regularised logistic regression: one a label on that label's answers, or multinomial for classes.

    C: the weight of the answers against the penalty, on features of about unit length.
    tol: the solver stops once a label's gradient is about this short. Probabilities are then within about 0.01.
    """

    def __init__(self, C: float = 10.0, tol: float = 0.2) -> None:
        self.C, self.tol = number("C", C), number("tol", tol)

    def train(self, rows: Array, truth: Array, start: LinearModel | None) -> LinearModel:
        x = self.features.vectors(rows)
        columns = np.unique(x.indices) if isinstance(x, sparse.csr_array) else np.arange(x.shape[1])
        model = self.load({"columns": columns, "weights": np.zeros((len(columns) + 1, len(self.labels)), np.float32)})
        if start is not None:
            _, here, there = np.intersect1d(columns, start.columns, assume_unique=True, return_indices=True)
            model.weights[here], model.weights[-1] = start.weights[there], start.weights[-1]
        if len(rows):
            x, ones = _only(x, columns), np.ones((len(rows), 1), np.float32)
            x = sparse.hstack([x, sparse.csr_array(ones)], format="csr") if sparse.issparse(x) else np.hstack([x, ones])
            minimise(x, model.weights, model.offset, self._loss(truth), self.tol, model.joint)
        return model

    def load(self, state: State) -> LinearModel:
        offset = float(logit(prior_rate(self.labels)))
        return LinearModel(self.labels, state["columns"], state["weights"], offset, self.labels.single)

    def _loss(self, truth: Array) -> Loss:
        yes = (truth == 1).astype(np.float32)
        weight = np.float32(self.C) * (yes.sum(axis=1, keepdims=True) if self.labels.single else ~np.isnan(truth))

        def cross_entropy(scores: Array) -> tuple[Array, Array]:
            p = softmax(scores, axis=1) if self.labels.single else _sigmoid(scores)
            return weight * (p - yes), weight * p * (1 - p)

        return cross_entropy


class SvmLearner(LogisticLearner):
    """A linear SVM a label, with the squared hinge loss. The logit of its probability is its signed score."""

    def __init__(self, C: float = 1.0, tol: float = 0.05) -> None:
        super().__init__(C, tol)

    def load(self, state: State) -> LinearModel:
        return LinearModel(self.labels, state["columns"], state["weights"], 2 * prior_rate(self.labels) - 1, False)

    def _loss(self, truth: Array) -> Loss:
        signs = np.nan_to_num(2 * truth - 1)

        def squared_hinge(scores: Array) -> tuple[Array, Array]:
            weight = np.float32(2 * self.C) * (signs * scores < np.abs(signs))
            return weight * (scores - signs), weight

        return squared_hinge


def minimise(x: Matrix, weights: Array, offset: float, loss: Loss, tol: float, joint: bool) -> None:
    """Move `weights` (features, labels) to the least of loss(x w + offset) + |w|^2 / 2, by conjugate gradients.

    Each label takes steps of its own length, unless the loss is `joint`. All share two matrix products a step.
    """

    def dot(a: Array, b: Array) -> Array:
        each = np.einsum("ij,ij->j", a, b)
        return each.sum(keepdims=True) if joint else each

    back = x.T.tocsr() if isinstance(x, sparse.csr_array) else x.T
    scores = x @ weights + offset
    slope, curve = loss(scores)
    gradient = back @ slope + weights
    flatten = _preconditioner(x, back, curve.mean(axis=None if joint else 0))
    flat = flatten(gradient)
    direction, size = -flat, dot(gradient, flat)
    for _ in range(MOST_STEPS):
        if not (active := size > tol**2).any():
            break
        # Along the direction the loss is convex: Newton's steps, kept inside a bracket, find its least.
        change, length, pull = x @ direction, dot(direction, direction) + 1e-30, dot(weights, direction)
        first = rise = dot(gradient, direction) * active
        step, low, high = np.zeros_like(size), np.full_like(size, -np.inf), np.full_like(size, np.inf)
        for _ in range(20):
            if not (far := active & (np.abs(rise) > SLACK * np.abs(first))).any():
                break
            low, high = np.where(rise < 0, step, low), np.where(rise < 0, high, step)
            newton = step - rise / (dot(curve * change, change) + length)
            step = np.where(far, np.where((low <= newton) & (newton <= high), newton, (low + high) / 2), step)
            slope, curve = loss(scores + step * change)
            rise = dot(slope, change) + pull + step * length
        weights += step * direction
        scores += step * change
        last, gradient = gradient, back @ slope + weights
        flat = flatten(gradient)
        size, last_size = dot(gradient, flat), size
        direction *= active * np.maximum(0, size - dot(flat, last)) / np.maximum(last_size, 1e-30)
        direction -= flat


def _preconditioner(x: Matrix, back: Matrix, curvature: Array) -> Callable[[Array], Array]:
    """Undoes the Hessian, taken as I + curvature x'x, along the main axes of x. That saves most of the steps."""
    probe = np.random.default_rng(0).standard_normal((x.shape[0], min(AXES, *x.shape)), np.float32)
    axes = linalg.qr(back @ (x @ (back @ probe)), mode="economic", check_finite=False)[0]
    image = x @ axes
    spread, turn = linalg.eigh(image.T @ image, check_finite=False)
    axes, steepness = axes @ turn, 1 + spread.clip(0)[:, None] * curvature
    shrink = steepness[0] / steepness - 1
    return lambda gradient: gradient + axes @ (shrink * (axes.T @ gradient))


def _sigmoid(scores: Array) -> Array:
    """`expit`, by way of NumPy's vectorised exponential, which is several times faster."""
    return 1 / (1 + np.exp(np.minimum(-scores, 80)))


def _only(x: Matrix, columns: Array) -> Matrix:
    return x if len(columns) == x.shape[1] else x[:, columns]
