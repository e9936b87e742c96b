import pytest

import fewask
from fewask.quality.stopping import RISK, risk_of_look


@pytest.mark.parametrize("settings", [{}, {"learner": "auto", "cost": fewask.Cost()}])
def test_questions_stop_when_the_target_is_met(world, settings):
    project = world.project(**settings)
    project.finish(0.92)
    world.answer(project, 1e6, step=20 * project.cost.of(4))
    summary = project.summary()
    assert summary["target"]["met"] and summary["goal"] == "pool" and "is met" in summary["advice"][-1]
    assert world.f1(project) >= 0.92 and summary["quality"]["f1"]["low"] >= 0.92
    assert summary["open_cells"] > 0.3 * world.truth.size
    project.finish(0.995)
    assert project.ask(10)


def test_a_precision_target_and_what_undoes_it(world):
    project = world.project()
    project.finish(precision=0.95)
    world.answer(project, 1e6)
    assert world.truth[project.predict()].mean() >= 0.95 and project.summary()["target"]["met"]
    project.add_items(world.x)
    assert not project.summary()["target"]["met"]
    assert project.ask(10)
    project.configure(goal="model", learner="auto")
    assert (project.summary()["target"], project.summary()["goal"]) == (None, "model")


def test_viewing_the_quality_uses_up_no_looks(world):
    project = world.project(audit=0.5)
    world.answer(project, 300)
    project.finish(project.quality()["f1"]["low"] + 0.005)
    for item in range(3):
        project.tell(item, {"a": bool(world.truth[item, 0])})
        project.quality()
    assert project.summary()["target"]["looks"] == 1


def test_all_looks_together_risk_five_percent():
    assert RISK - 1e-5 < sum(map(risk_of_look, range(1, 10_000))) <= RISK


@pytest.mark.parametrize(
    "bad", [{"f1": 90}, {"f1": 1}, {"precision": 0}, {"f1": "high"}, {"f1": 0.9, "precision": 0.9}]
)
def test_a_bad_target_changes_nothing(world, bad):
    project = world.project()
    with pytest.raises(fewask.FewaskError, match="A target is"):
        project.finish(**bad)
    assert (project.summary()["target"], project.revision) == (None, 0)
