"""What sets each recipe apart, on pools where the right questions are plain."""

import gc

import numpy as np
import pytest

from fewask import Cost, Labels, Project, recent_models
from fewask.learners.base import Learner, Model
from fewask.strategies import history


class Scripted(Learner, Model):
    """Gives one table of probabilities after another, the next each time that it learns."""

    def __init__(self, *tables):
        self.tables = [np.array(table, np.float32) for table in tables]

    def fit(self, rows, truth):
        return self.load({"table": self.tables.pop(0) if len(self.tables) > 1 else self.tables[0]})

    def load(self, state):
        model = Scripted(state["table"])
        model.labels = self.labels
        return model

    def raw_proba(self, features, rows, known):
        return self.tables[0][rows]

    def state(self):
        return {"table": self.tables[0]} if not hasattr(self, "features") else {}


def scripted(strategy, *tables, labels=None, told=None, items=None):
    """A project whose first items get these probabilities. The answered ones follow them, and are all no by default."""
    count, width = np.shape(tables[0])
    told = np.zeros((5, width)) if told is None else np.array(told)
    labels = labels or Labels(list("abcdef"[:width]))
    size = count + len(told) + 3
    learner = Scripted(
        *(
            np.pad(table, ((0, size - count), (0, 0))) + labels.single * 1e-9 * (np.arange(width) == 0)
            for table in tables
        )
    )
    items = np.arange(size)[:, None] if items is None else items
    project = Project(items, labels, strategy=strategy, learner=learner, cost=Cost(0, 1), device="cpu")
    for item, row in enumerate(told, start=count):
        project.tell(item, dict(zip(labels.names, row, strict=True)))
    return project


def asked(project, budget):
    return [(question.item, "".join(question.labels)) for question in project.ask(budget)]


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        ("margin", [(0, "a"), (1, "b")]),
        ("binmin", [(0, "ab")]),
        ("entropy", [(1, "ab")]),
        ("least_confidence", [(1, "ab")]),
    ],
)
def test_uncertainty_by_cell_and_by_item(strategy, expected):
    assert asked(scripted(strategy, [[0.5, 0.01], [0.3, 0.4], [0.9, 0.9]]), 2) == expected


@pytest.mark.parametrize(("strategy", "item"), [("margin", 0), ("entropy", 1), ("least_confidence", 2)])
def test_the_three_rules_differ_on_classes(strategy, item):
    table, classes = [[0.5, 0.5, 0, 0], [0.43, 0.19, 0.19, 0.19], [0.4, 0.3, 0.3, 0]], Labels(list("abcd"), single=True)
    assert asked(scripted(strategy, table, labels=classes, told=[[1, 0, 0, 0]] * 5), 1) == [(item, "abcd")]


@pytest.mark.parametrize("distance", ["wasserstein", "kl", "js"])
@pytest.mark.parametrize(("window", "order"), [(2, [1, 2, 3]), (3, [0, 1, 2]), (9, [0, 1, 2])])
def test_instability_looks_back_over_its_window_and_breaks_ties_by_entropy(distance, window, order):
    tables = [[[0.99], [0.9], [0.5], [0.4]], [[0.7], [0.9], [0.5], [0.4]], [[0.7], [0.8], [0.5], [0.4]]]
    project = scripted(f"instability(window={window}, distance={distance}, per=cell)", *tables)
    for item in (9, 10):
        project.ask(1)
        project.tell(item, {"a": False})
    assert [item for item, _ in asked(project, 3)] == order


@pytest.mark.parametrize(
    ("strategy", "learner"),
    [
        ("instability", "logistic"),
        ("instability", "forest(trees=3)"),
        ("instability", "bayesian"),
        ("instability", "network(steps=5, round_steps=5, tol=None)"),
        ("adaactive(beta=[9, 4, 1])", "svm"),
    ],
)
def test_a_reopened_project_asks_what_an_unbroken_one_asks(task, tmp_path, strategy, learner):
    task, settings = task(), {"strategy": strategy, "learner": learner, "cost": Cost(1, 0), "told": 6}
    unbroken = task.project(**settings)
    task.project(path=tmp_path / "p.fewask", **settings).close()
    for _ in range(5):
        with Project.open(tmp_path / "p.fewask", device="cpu") as project:
            questions = project.ask(3)
            assert questions == unbroken.ask(3)
            task.answer(project, questions), task.answer(unbroken, questions)


def test_only_the_window_of_models_is_held_and_only_while_the_project_lives(task):
    def newest_first(round):
        counts.append(len(recent_models(round, 3)))
        return round.items

    gc.collect()
    task, counts, before = task(), [], len(history._LOADED)
    project = task.project(strategy=newest_first, learner="logistic", cost=Cost(1, 0))
    for _ in range(5):
        task.answer(project, project.ask(1))
    assert (counts, len(history._LOADED) - before) == ([1, 2, 3, 3, 3], 3)
    del project
    gc.collect()
    assert len(history._LOADED) == before


def test_audi_asks_an_item_with_an_odd_count_about_its_closest_label():
    project = scripted("audi", [[0.9, 0.6, 0.8], [0.9, 0.49, 0.1]], told=[[1, 0, 0]] * 5)
    assert asked(project, 1) == [(0, "b")]


def test_cvirs_prefers_a_label_set_that_it_has_not_seen():
    assert asked(scripted("cvirs", [[0.55, 0.45], [0.4, 0.6]], told=[[1, 0]] * 5), 2) == [(1, "ab")]


def test_mmc_asks_where_the_likeliest_labels_disagree_with_the_usual_count():
    table = [[0.9, 0.9, 0.9], [0.9, 0.6, 0.4]]
    assert asked(scripted("mmc", table, told=[[0, 1, 0]] * 5), 3) == [(0, "abc")]


def test_halc_asks_the_cell_that_settles_most_for_its_cost():
    chain, table = Labels(list("abc"), {"b": "a", "c": "b"}), [[0.9, 0.8, 0.7]]
    assert asked(scripted("halc", table, labels=chain), 1) == [(0, "c")]
    assert asked(scripted("halc(level_cost=3)", table, labels=chain), 1) == [(0, "a")]


TWINS = [[1, 1, 0], [1, 1, 1], [0, 0, 0], [0, 0, 1]] * 2


def test_two_dimensional_prefers_a_label_that_tells_about_another():
    assert asked(scripted("two_dimensional", [[0.4, 0.3, 0.5]], told=TWINS), 1) == [(0, "a")]


def test_high_order_leaves_out_a_cell_that_another_predicts():
    assert asked(scripted("high_order", [[0.5, 0.55, 0.3]], told=TWINS), 2) == [(0, "ac")]


@pytest.mark.parametrize("strategy", ["coreset", "quire", "entropy_diversity", "kernel_kmeans", "multi_objective"])
def test_a_batch_spreads_over_clusters(strategy):
    items = np.repeat([[0.0, 9], [9, 0], [0, 0]], [4, 4, 8], axis=0)
    project = scripted(strategy, [[0.5]] * 4 + [[0.45]] * 4, items=items)
    assert sorted(item // 4 for item, _ in asked(project, 2)) == [0, 1]


def test_adaactive_fills_each_predicted_class_in_proportion():
    table, classes = [[0.8, 0.2]] * 3 + [[0.2, 0.8]] * 6, Labels(["a", "b"], single=True)
    project = scripted("adaactive", table, labels=classes, told=[[1, 0], [0, 1]] * 3)
    assert sorted(3 <= item < 9 for item, _ in asked(project, 4)) == [False, False, True, True]


def test_adaptive_asks_the_batch_whose_refit_leaves_least_loss():
    now = [[0.55, 0.45], [0.99, 0.99]]  # the first is the least sure, and the second has the oddest count
    sure, unsure, told = [[0.99, 0.01]] * 2, [[0.5, 0.5]] * 2, [[1, 0]] * 4 + [[0, 0]]
    assert asked(scripted("adaptive", now, sure, unsure, told=told), 2) == [(1, "ab")]
    assert asked(scripted("adaptive", now, unsure, sure, told=told), 2) == [(0, "ab")]
