import numpy as np
import pytest

import fewask


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("FEWASK_CACHE", str(tmp_path_factory.getbasetemp() / "store-cache"))


@pytest.fixture
def path(tmp_path):
    """A closed project of 3,000 items and the labels a, b and c, with no answers."""
    items = np.random.default_rng(0).normal(size=(3000, 2))
    options = {"strategy": "random", "learner": "logistic", "device": "cpu", "path": tmp_path / "p.fewask"}
    fewask.Project(items, ["a", "b", "c"], **options).close()
    return options["path"]
