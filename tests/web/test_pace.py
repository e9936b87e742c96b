import numpy as np
import pytest

import fewask
from fewask.web.pace import fit_cost, follow_pace, is_measured, paces

NAMES = list("abcdefgh")


def project_of(**options):
    return fewask.Project(np.random.default_rng(0).normal(size=(200, 2)), NAMES, device="cpu", **options)


def work(project, by, read, decide, items):
    for item in items:
        count = 1 + item % len(NAMES)
        project.tell(item, dict.fromkeys(NAMES[:count], False), by, seconds=read + decide * count)


@pytest.mark.parametrize(("read", "decide"), [(20, 0.5), (1, 1.5), (4, 1)])
def test_the_fit_finds_both_times_despite_noise_and_breaks(read, decide):
    rng = np.random.default_rng(0)
    reads, decisions = rng.random(300) < 0.8, rng.integers(1, 15, 300)
    seconds = (read * reads + decide * decisions) * rng.lognormal(0, 0.3, 300)
    seconds[::20] += 300
    cost = fit_cost(seconds, reads, decisions)
    assert (cost.read, cost.decide) == pytest.approx((read, decide), rel=0.3)


def test_questions_of_one_size_keep_the_default_ratio():
    assert fit_cost(np.full(50, 10.0), np.ones(50), np.ones(50)) == fewask.Cost(8, 2)


def test_the_pace_becomes_the_cost_once_there_is_enough():
    project = project_of()
    work(project, "ann", 12, 0.5, range(10))
    follow_pace(project)
    assert project.cost == fewask.Cost() and not is_measured(project)
    work(project, "ann", 12, 0.5, range(10, 80))
    follow_pace(project)
    assert (project.cost.read, project.cost.decide) == pytest.approx((12, 0.5), rel=0.15)
    assert is_measured(project)


def test_a_cost_that_the_user_set_stays():
    project = project_of()
    work(project, "ann", 12, 0.5, range(40))
    follow_pace(project)
    project.configure(cost=fewask.Cost(0, 1))
    follow_pace(project)
    assert project.cost == fewask.Cost(0, 1) and not is_measured(project)


def test_the_spent_share_of_the_plan_stays():
    project = project_of(planned=1000)
    work(project, None, 12, 0.5, range(40))
    share = project.spent / project.planned
    follow_pace(project)
    assert project.planned > 1000 and project.spent / project.planned == pytest.approx(share)


def test_each_person_has_a_pace_and_skips_and_untimed_answers_have_none():
    project = project_of()
    work(project, "ann", 2, 1, range(60))
    work(project, "bob", 20, 1, range(60, 120))
    for item in range(120, 150):
        project.tell(item, {"a": None}, "skipper", seconds=1)
        project.tell(item, {"b": True}, "sheet")
    found = paces(project.answers)
    assert {by: cost.read for by, cost in found.items()} == pytest.approx({"ann": 2, "bob": 20}, rel=0.15)
