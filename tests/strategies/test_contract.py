"""What every registered strategy must do, with every learner that can serve it."""

import itertools
import random

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.naive_bayes import GaussianNB

from fewask import Cost, FewaskError, Project
from fewask.learners.registry import LEARNERS, make_learner
from fewask.strategies.base import catalogue, make_strategy
from fewask.strategies.listing import listing

pytestmark = [pytest.mark.filterwarnings("error::RuntimeWarning"), pytest.mark.parametrize("name", catalogue())]

KINDS = ["flat", "taxonomy", "exclusive", "single"]
COSTS = [Cost(0, 1), Cost(1, 0), Cost(4, 1)]
QUICK = {
    "forest": "forest(trees=3)",
    "lenet": "lenet(steps=1, round_steps=1)",
    "network": "network(steps=2, round_steps=1, tol=None, association=0.5)",
    "resnet": "resnet(steps=1, round_steps=1)",
}
"""The same learners, with so little training that the contract stays quick."""
OWN = {entry["name"]: entry["learner"].partition("(")[0] for entry in listing()}


def own_learner(name):
    return QUICK.get(OWN[name], OWN[name])


def checked_ask(project, budget, **options):
    """Questions, which must be some, distinct, open and affordable."""
    questions, known = project.ask(budget, **options), project.known()
    cells = [(q.item, project.labels.index(label)) for q in questions for label in q.labels]
    assert cells
    assert len(set(cells)) == len(cells)
    assert all(np.isnan(known[cell]) for cell in cells)
    assert sum(project.cost.of(1 if project.labels.single else len(q.labels)) for q in questions) <= budget
    return questions


@pytest.mark.parametrize("kind", KINDS)
def test_from_no_answers_to_a_dry_pool_under_each_cost(name, kind, task):
    task = task(kind, size=14)
    for cost in COSTS:
        project = task.project(strategy=name, learner=own_learner(name), cost=cost)
        while np.isnan(project.known()).any():
            task.answer(project, checked_ask(project, 3.5 * cost.of(1 if kind == "single" else 4)))
        assert project.ask(100) == []


@pytest.mark.parametrize("learner", [*LEARNERS, GaussianNB()], ids=str)
def test_with_each_learner_or_refused_when_built(name, learner, task):
    if lacking := make_strategy(name).needs - make_learner(learner).offers:
        with pytest.raises(FewaskError, match=min(lacking)):
            task().project(strategy=name, learner=learner)
        return
    cases = list(zip(["taxonomy", "single", "flat"], COSTS, strict=True))
    for kind, cost in cases[1:2] if learner == "resnet" else cases:  # it differs from lenet only in its layers
        pool = task(kind, size=24)
        project = pool.project(told=12, strategy=name, learner=QUICK.get(learner, learner), cost=cost)
        for _ in range(2):
            pool.answer(project, checked_ask(project, cost.of(2)))


@pytest.mark.parametrize("answer", [False, True])
def test_answers_all_of_one_kind(name, answer, task):
    project = task(size=12).project(strategy=name, learner=own_learner(name), cost=Cost(0, 1))
    for item in range(6):
        project.tell(item, dict.fromkeys("abcd", answer))
    for _ in range(2):
        for question in checked_ask(project, 6):
            project.tell(question.item, dict.fromkeys(question.labels, answer))


def test_four_open_cells_and_a_budget_of_five(name, task):
    task = task(size=10)
    project = task.project(told=6, strategy=name, learner=own_learner(name), cost=Cost(0, 1))
    for item, three in enumerate(itertools.combinations("abcd", 3), start=6):
        task.tell(project, item, three)
    assert sorted((q.item, *q.labels) for q in checked_ask(project, 5)) == [(6, "d"), (7, "c"), (8, "b"), (9, "a")]


def test_the_same_seed_and_asking_twice_change_nothing(name, task):
    task, runs = task(), []
    for asks in (1, 2):
        random.seed(asks), np.random.seed(asks), torch.manual_seed(asks)
        project = task.project(told=4, strategy=name, learner=own_learner(name), cost=Cost(0, 1), seed=3)
        runs.append([])
        for _ in range(4):
            first, *again = [project.ask(8) for _ in range(asks)]
            assert again in ([], [first])
            task.answer(project, first)
            runs[-1].append(first)
    assert runs[0] == runs[1]


def test_filling_a_budget_around_skipped_and_pending_questions(name, task):
    project = task().project(told=8, strategy=name, learner=own_learner(name), cost=Cost(0, 1))
    skipped, *pending = checked_ask(project, 12, fill=True)
    project.tell(skipped.item, dict.fromkeys(skipped.labels))
    asked = {(q.item, label) for q in checked_ask(project, 60, pending=pending, fill=True) for label in q.labels}
    assert len(asked) == 60
    assert not asked & {(q.item, label) for q in (skipped, *pending) for label in q.labels}
    assert project.ask(0.5) == []


@pytest.mark.parametrize(
    "items", [sparse.random_array((20, 50), density=0.05, rng=0), np.ones((20, 3))], ids=["sparse", "identical"]
)
@pytest.mark.parametrize("labels", ["a", "abc"])
def test_sparse_or_identical_items_and_a_lone_label(name, items, labels):
    project = Project(items, list(labels), strategy=name, learner=own_learner(name), cost=Cost(0, 1), device="cpu")
    for item in range(8):
        project.tell(item, {label: (item + k) % 3 == 0 for k, label in enumerate(labels)})
    for _ in range(2):
        for question in checked_ask(project, 5):
            project.tell(question.item, dict.fromkeys(question.labels, question.item % 2 == 0))
