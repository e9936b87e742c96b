import numpy as np
import pytest

import fewask


class World:
    """A pool whose labels follow its features, but for some noise."""

    def __init__(self, items=400, noise=0.4, seed=0):
        rng = np.random.default_rng(seed)
        self.x = rng.normal(size=(items, 4))
        self.truth = self.x + noise * rng.normal(size=self.x.shape) > [0, 0.5, 1, 1]
        self.names = list("abcd")

    def project(self, **settings):
        defaults = {"cost": fewask.Cost(0, 1), "device": "cpu", "strategy": "random", "learner": "logistic"}
        return fewask.Project(self.x, self.names, **defaults | settings)

    def said(self, question):
        return {name: bool(self.truth[question.item, self.names.index(name)]) for name in question.labels}

    def answer(self, project, budget, step=100, by=None):
        asked = []
        while budget > project.spent and (questions := project.ask(min(step, budget - project.spent), fill=True)):
            project.tell_many(fewask.Reply(question.item, self.said(question), by) for question in questions)
            asked += questions
        return asked

    def f1(self, project):
        decided = project.predict()
        return 2 * (decided & self.truth).sum() / (decided.sum() + self.truth.sum())


@pytest.fixture
def world():
    return World()


@pytest.fixture
def hopeless():
    return World(items=6000, noise=30)
