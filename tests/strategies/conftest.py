import numpy as np
import pytest

from fewask import Labels, Project


class Task:
    """A small pool with known labels, and a person who answers from them."""

    def __init__(self, kind="flat", size=40, width=16):
        rng = np.random.default_rng(0)
        self.items = rng.normal(size=(size, width))
        names, parents = ["a", "b", "c", "d"], {"b": "a", "c": "b"} if kind == "taxonomy" else None
        self.labels = Labels(names, parents, [["a", "b"]] if kind == "exclusive" else None, kind == "single")
        self.truth = self.labels.decide(self.labels.cohere(1 / (1 + np.exp(-self.items[:, :4] - 0.3))), 0.5)

    def project(self, told=0, **settings):
        project = Project(self.items, self.labels, device="cpu", **settings)
        for item in range(told):
            self.tell(project, item, self.labels.names)
        return project

    def tell(self, project, item, names):
        project.tell(item, {name: bool(self.truth[item, self.labels.index(name)]) for name in names})

    def answer(self, project, questions):
        for question in questions:
            self.tell(project, question.item, question.labels)


@pytest.fixture(name="task")
def task_maker():
    return Task
