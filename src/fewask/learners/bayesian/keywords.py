"""Single words, or other columns of counts, that a label hangs on. A kernel over all columns drowns them."""

from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from fewask.core.arrays import Array
from fewask.features.views import Features

KEYWORDS, TRIED = 16, 192
"""How many columns a label keeps, of those that get an exact score."""
VARIANCE = 16.0
"""Of the weight of a column that surely is the label's keyword."""
LEAST_USERS, MOST_SHARE = 4, 0.6


def presence(features: Features, rows: Array) -> sparse.csr_array | None:
    """(rows, columns): 1 where the item has the column, over all views of counts. `None` if there is no such view."""
    parts = [view.vectors(rows) for view in features.views if view.kind == "counts"]
    return abs(sparse.hstack(parts, format="csr").sign()) if parts else None


def columns_of(present: Any, keywords: Array, device: torch.device) -> tuple[Tensor, Tensor]:
    """The distinct keywords' columns as (distinct, rows) of bool, and each keyword's place among them."""
    distinct, places = np.unique(keywords, return_inverse=True)
    table = torch.as_tensor(present[:, distinct].astype(bool).T.toarray(order="C"), device=device)
    return table, torch.as_tensor(places.reshape(keywords.shape), device=device)


def eligible(anchors: sparse.csr_array) -> Array:
    """(columns,): those neither too rare nor too common among the anchors to tell items apart."""
    users = np.bincount(anchors.indices, minlength=anchors.shape[1])
    return (users >= LEAST_USERS) & (users < MOST_SHARE * anchors.shape[0])


def fitted_keywords(present: sparse.csr_array, allowed: Array, weights: Tensor, root: Tensor) -> tuple[Array, Array]:
    """A label's `KEYWORDS` columns and the variance of each one's weight, from its fit without any.

    Suppose that exactly one column matters. Each column's share of `VARIANCE` is its posterior chance of being that
    one, by the Bayes factor of adding it to the fit (Tipping and Faul 2003). present: (the label's basis, columns).
    """
    columns, variance = np.zeros(KEYWORDS, np.int64), np.zeros(KEYWORDS, np.float32)
    pull = weights.cpu().numpy() @ present
    rough = pull**2 / (root.square().sum(dim=0).cpu().numpy() @ present + 1 / VARIANCE) * allowed
    tried = np.flatnonzero(rough)
    tried = np.sort(tried[np.argsort(-rough[tried], kind="stable")[:TRIED]])
    shrink = 1 + VARIANCE * (root @ root.new_tensor(present[:, tried].toarray())).square().sum(dim=0)
    log_factor = (VARIANCE * root.new_tensor(pull[tried]).square() / shrink - shrink.log()) / 2
    untried = root.new_tensor([allowed.sum() - len(tried)]).log()
    chance, best = torch.cat([log_factor, untried]).softmax(dim=0)[:-1].cpu().sort(descending=True, stable=True)
    count = int((chance[:KEYWORDS] > 0.002).sum())
    columns[:count], variance[:count] = tried[best[:count].numpy()], VARIANCE * chance[:count].numpy()
    return columns, variance
