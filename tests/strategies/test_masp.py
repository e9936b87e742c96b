from collections import Counter

import numpy as np
import pytest

from fewask import Cost, FewaskError
from fewask.measures.density import density_ranking
from fewask.strategies.base import make_strategy


def masp(task, settings="", **options):
    return task.project(strategy=f"masp(steps=5, round_steps=3, {settings})", **{"cost": Cost(0, 1)} | options)


def ranking(task, dc=0.001):
    x = (task.items - task.items.min(axis=0)) / np.ptp(task.items, axis=0)
    return density_ranking(x, dc, np.random.default_rng(0)).tolist()


def test_the_cold_start_goes_down_the_ranking_with_the_least_asked_labels(task):
    task = task()
    project, asked = masp(task, "label_batch=2, cold_share=0.25, dc=0.4", planned=80), []
    for budget in (6, 100):
        asked += (questions := project.ask(budget))
        task.answer(project, questions)
    assert [question.item for question in asked] == ranking(task, 0.4)[:10]
    assert all(len(question.labels) == 2 for question in asked)
    assert Counter(label for question in asked for label in question.labels) == dict.fromkeys("abcd", 5)


def test_a_ranking_that_runs_out_starts_again_and_then_the_rest_follow(task):
    task = task()
    project, top = masp(task, "label_batch=1, keep=0.1, cold_share=1, budget=1"), ranking(task)[:4]
    asked = []
    for _ in range(17):
        task.answer(project, questions := project.ask(1))
        asked.append(questions[0].item)
    assert asked[:16] == top * 4
    assert asked[16] not in top


@pytest.mark.parametrize("keep", [1, 0.5])
def test_then_come_the_most_uncertain_cells(keep, task):
    task = task()
    project = masp(task, f"batch=3, label_batch=2, budget=0.25, cold_share=0.5, keep={keep}")
    task.answer(project, project.ask(100))
    assert project.answers.count == 20
    doubt = 1 - np.abs(2 * project.predict_proba() - 1)
    doubt[ranking(task)[round(40 * keep) :]] = 0
    expected = {(cell // 4, "abcd"[cell % 4]) for cell in np.argsort(-doubt.ravel())[:3].tolist()}
    assert {(question.item, label) for question in project.ask(100) for label in question.labels} == expected


def test_training_is_to_a_plateau_after_the_cold_start_and_at_the_end(task):
    task = task()
    for look in (False, True):
        project, steps = masp(task, "batch=10, cold_share=0.4", planned=50), []
        if look:
            task.answer(project, project.ask(16))
            project.predict_proba()
        while project.spent < 50:
            task.answer(project, project.ask(50 - project.spent))
            steps.append(project.engine.model().steps)
        assert [count > 100 for count in steps] == [True, False, False, True]
        assert steps[1:3] == [3, 3]


def test_with_no_total_the_cold_start_is_a_small_share(task):
    assert sum(len(question.labels) for question in masp(task(size=300)).ask(1000)) == 48


def test_items_are_asked_whole_where_labels_are_free(task):
    assert [len(question.labels) for question in masp(task(), cost=Cost(1, 0), planned=9).ask(9)] == [4, 4, 4]


@pytest.mark.parametrize(
    ("settings", "message"),
    [("dc=0", "dc is 0"), ("keep=2", "at most 1"), ("cold_shar=1", "'cold_share'"), ("loss=hinge", "Unknown loss")],
)
def test_bad_settings_are_refused_when_it_is_built(settings, message):
    with pytest.raises(FewaskError, match=message):
        make_strategy(f"masp({settings})")
