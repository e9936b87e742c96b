"""A reopened project goes on as an unbroken one does."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from fewask import Cost, Project

RNG = np.random.default_rng(0)
X = RNG.normal(size=(150, 4))
TRUTH = X @ RNG.normal(size=(4, 3)) > 0.5
LABELS = ["a", "b", "c"]


def step(project, round):
    """One round as a person might drive it: with a skip, an undo, and asking twice."""
    questions = project.ask(14)
    if round == 2:
        questions = project.ask(14)
    for number, question in enumerate(questions):
        truth = dict(zip(LABELS, TRUTH[question.item].tolist(), strict=True))
        project.tell(question.item, {k: None if (round, number) == (1, 0) else truth[k] for k in question.labels})
    if round == 3:
        project.undo()
    return questions


@pytest.mark.parametrize(
    ("strategy", "learner"),
    [("auto", "auto"), ("instability", "auto"), ("masp", "auto"), ("margin", "network(steps=20)"), ("margin", "svm")],
)
def test_it_asks_the_same_even_if_it_was_never_closed(tmp_path, strategy, learner):
    options = {"strategy": strategy, "learner": learner, "cost": Cost(1, 1), "planned": 84, "device": "cpu"}
    unbroken, left_open = Project(X, LABELS, **options), [Project(X, LABELS, path=tmp_path / "p", **options)]
    for round in range(6):
        left_open.append(Project.open(tmp_path / "p", device="cpu"))
        if round in (2, 4):  # a look at the predictions, then another restart before any new answer
            np.testing.assert_array_equal(left_open[-1].predict_proba(), unbroken.predict_proba())
            left_open.append(Project.open(tmp_path / "p", device="cpu"))
        assert step(left_open[-1], round) == step(unbroken, round) != []
    for project in left_open:
        project.close()


def test_without_its_caches_it_keeps_every_answer_and_the_quality(tmp_path):
    with Project(X, LABELS, cost=Cost(0, 1), device="cpu", path=tmp_path / "p") as project:
        for round in range(6):
            step(project, round)
        known, log = project.known(), list(project.answers.log)
        quality = average_precision_score(TRUTH, project.predict_proba(X), average="micro")
    with closing(sqlite3.connect(tmp_path / "p")) as connection, connection:
        assert connection.execute("DELETE FROM caches").rowcount >= 3
    with Project.open(tmp_path / "p", device="cpu") as project:
        for _ in range(2):
            np.testing.assert_array_equal(project.known(), known)
            assert list(project.answers.log) == log
            again = average_precision_score(TRUTH, project.predict_proba(X), average="micro")
            assert again == pytest.approx(quality, abs=0.02) and again > 0.8
            project.clear_caches()


def test_after_edits_too(tmp_path):
    texts = [f"{word} number {i}" for i, word in enumerate(["late parcel", "charged twice", "refund"] * 10)]
    options = {"encoder": "none", "device": "cpu"}
    unbroken = Project(texts, ["late", "charged"], **options)
    Project(texts, ["late", "charged"], path=tmp_path / "p", **options).close()
    edits = [
        lambda p: p.add_label("refund"),
        lambda p: p.add_items(["a late refund"]),
        lambda p: p.merge_labels("charged", "refund"),
        lambda p: p.erase(4),
    ]
    for edit in edits:
        with Project.open(tmp_path / "p", device="cpu") as reopened:
            questions = unbroken.ask(15)
            assert reopened.ask(15) == questions
            for project in (unbroken, reopened):
                for question in questions:
                    project.tell(question.item, {k: k in texts[question.item % 30] for k in question.labels})
                edit(project)
