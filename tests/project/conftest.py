import numpy as np
import pytest

import fewask


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FEWASK_CACHE", str(tmp_path / "cache"))


@pytest.fixture(params=["memory", "file"])
def start(request, tmp_path):
    """Starts a small, quick project: in memory, and then in a file."""
    projects = []

    def start(labels=("a", "b", "c"), items=None, **options):
        items = np.random.default_rng(0).normal(size=(12, 3)) if items is None else items
        path = tmp_path / f"{len(projects)}.fewask" if request.param == "file" else None
        options = {"strategy": "random", "learner": "logistic", "device": "cpu", "path": path} | options
        projects.append(fewask.Project(items, labels, **options))
        return projects[-1]

    yield start
    for project in projects:
        project.close()


@pytest.fixture
def row():
    """An item's known cells as text: `y`, `n` or `?` for each label."""
    return lambda project, item: "".join({1: "y", 0: "n"}.get(cell, "?") for cell in project.known([item])[0].tolist())
