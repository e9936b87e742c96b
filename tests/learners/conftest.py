import numpy as np
import pytest
import torch

from fewask import Labels
from fewask.features.tables import TableFeaturizer
from fewask.learners.registry import make_learner


@pytest.fixture
def started():
    """A learner that is bound to a table, and the table's features."""

    def start(spec, x, labels, seed=0):
        learner, features = make_learner(spec), TableFeaturizer.fit(x).transform(x)
        labels = Labels(list("abcdefgh"[:labels])) if isinstance(labels, int) else labels
        learner.start(features, labels, seed, torch.device("cpu"))
        return learner, features

    return start


@pytest.fixture
def separable():
    """200 items, and three labels that are the signs of their first features."""
    x = np.random.default_rng(0).normal(size=(200, 6)).astype(np.float32)
    return x, (x[:, :3] > 0).astype(np.float32)
