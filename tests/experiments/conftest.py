import numpy as np
import pandas as pd
import pytest

from fewask import Dataset, Labels


@pytest.fixture(scope="session")
def flat():
    """Three labels, each the sign of one feature."""
    x = np.random.default_rng(0).normal(size=(100, 4))
    return Dataset(x, x[:, :3] > 0.3, Labels(["a", "b", "c"]), "signs")


@pytest.fixture(scope="session")
def tree(flat):
    """A > {B, C}, and D under both B and C."""
    a, b, c, d = (flat.items > [0, -0.5, -0.5, 0]).T
    truth = np.c_[a, a & b, a & c, a & b & c & d]
    return Dataset(flat.items, truth, Labels(list("ABCD"), {"B": "A", "C": "A", "D": ["B", "C"]}), "tree")


@pytest.fixture(scope="session")
def classes(flat):
    return Dataset(flat.items, np.eye(3)[flat.items[:, :3].argmax(axis=1)], Labels(list("xyz"), single=True), "classes")


@pytest.fixture
def table(flat, tmp_path):
    path = tmp_path / "signs.csv"
    labels = pd.DataFrame(flat.truth.astype(int), columns=flat.labels.names)
    pd.DataFrame(flat.items).add_prefix("x").join(labels).to_csv(path, index=False)
    return path
