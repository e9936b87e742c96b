import numpy as np
import pytest

import fewask
from fewask.quality.draws import SPOT_CHECK


def checks(questions):
    return [question for question in questions if question.why == SPOT_CHECK]


def price(project, questions):
    return sum(project.cost.of(1 if project.labels.single else len(question.labels)) for question in questions)


def holds(interval, truth):
    return interval["low"] <= truth <= interval["high"]


@pytest.mark.parametrize(("prices", "budget"), [((0, 1), 60), ((4, 1), 13), ((4, 1), 60), ((1, 0), 13)])
def test_the_audit_takes_its_share_within_the_budget(world, prices, budget):
    cost = fewask.Cost(*prices)
    project, asked = world.project(audit=0.2, cost=cost), []
    while project.spent < 30 * cost.of(4):
        questions = project.ask(budget)
        assert 0 < price(project, questions) <= budget
        assert all(
            np.isnan(project.known([q.item])[0, [world.names.index(n) for n in q.labels]]).all() for q in questions
        )
        project.tell_many(fewask.Reply(question.item, world.said(question)) for question in questions)
        asked += questions
    assert price(project, checks(asked)) / project.spent == pytest.approx(0.2, abs=0.05)


def test_a_new_share_counts_from_now_on(world):
    project = world.project()
    world.answer(project, 200)
    for share, spent in ((0.5, 240), (1, 280), (0.1, 320)):
        project.configure(audit=share)
        assert price(project, checks(world.answer(project, spent))) == 40 * share


def test_without_an_audit_nothing_is_drawn_or_claimed(world):
    project = world.project()
    assert not checks(world.answer(project, 200))
    assert project.quality() is None
    assert "not being measured" in project.summary()["advice"][0]


def test_too_little_evidence_gives_no_number(world):
    project = world.project(audit=0.1)
    world.answer(project, 200)
    quality = project.quality()
    assert (quality["audit_answers"], quality["needed"], quality["f1"]) == (20, 30, None)
    assert "too little evidence" in project.summary()["advice"][0]
    project.configure(audit=0.1)
    assert "10% of the work" in project.summary()["advice"][1]


@pytest.mark.parametrize("learner", ["logistic", "bayesian", "forest(trees=10)"])
def test_the_estimate_holds_the_truth_though_its_answers_are_learned(world, learner):
    project = world.project(audit=0.5, learner=learner)
    world.answer(project, 500, step=250)
    quality = project.quality()
    assert holds(quality["f1"], world.f1(project))
    assert quality["f1"]["high"] - quality["f1"]["low"] < 0.2
    assert quality["by_label"] and all(row["audit_answers"] >= 40 for row in quality["by_label"])


def test_a_model_that_learns_its_answers_by_heart_is_not_flattered(hopeless):
    project = hopeless.project(audit=0.5, learner="forest(trees=10)")
    hopeless.answer(project, 600, step=300)
    assert holds(project.quality()["f1"], hopeless.f1(project))
    assert project.quality()["f1"]["high"] < 0.7


def test_a_plateau_at_a_poor_level_is_not_good_enough(hopeless):
    hopeless.x, hopeless.truth = np.tile(hopeless.x, (5, 1)), np.tile(hopeless.truth, (5, 1))
    hopeless.x = hopeless.x + np.random.default_rng(1).normal(size=hopeless.x.shape)
    project = hopeless.project(audit=0.3)
    hopeless.answer(project, 1800, step=600)
    advice = " ".join(project.summary(fresh=True)["advice"])
    assert "not good enough" in advice and "weak labels" in advice and "1,000" in advice


def test_draws_outlast_the_process_and_undo_reopens_them(world, tmp_path):
    with world.project(audit=0.5, path=tmp_path / "p") as project:
        questions = project.ask(20)
        assert checks(project.ask(20)) == checks(questions)
        assert not set(project.ask(20, pending=questions)) & set(questions)
    with fewask.Project.open(tmp_path / "p") as project:
        for question in checks(questions):
            project.tell(question.item, world.said(question))
        assert project.summary()["quality"]["audit_answers"] == 10
        undone = project.undo()
        assert project.summary()["quality"]["audit_answers"] == 10 - len(undone.labels)
        assert undone in checks(project.ask(60))


@pytest.mark.parametrize("how", ["skipped", "ignored"])
def test_spot_checks_without_an_answer_widen_the_interval_and_are_named(world, how):
    found = []
    for dodges in (False, True):
        project = world.project(audit=0.5)
        world.answer(project, 200)
        decided = project.predict()
        for question in project.ask(400, fill=True):
            hard = dodges and (decided[question.item] != world.truth[question.item]).any()
            if not hard or how == "skipped":
                project.tell(question.item, dict.fromkeys(question.labels) if hard else world.said(question))
        found.append(project.quality())
    assert holds(found[1]["f1"], world.f1(project))
    assert found[1]["f1"]["low"] < found[0]["f1"]["low"]
    assert f"{found[1]['unanswered']} spot checks were skipped" in " ".join(project.summary()["advice"])


def test_old_draws_say_nothing_about_many_new_items(world):
    project = world.project(audit=0.5)
    world.answer(project, 200)
    project.rename_label("a", "first")
    project.erase(0)
    assert project.quality()["f1"]
    project.add_items(world.x + 3)
    assert project.quality()["f1"] is None


def test_a_fully_answered_pool_is_exact(world):
    project = fewask.Project(world.x[:5], world.names, audit=0.3, learner="logistic", strategy="random")
    world.answer(project, 1000)
    assert project.quality()["f1"] == {"value": 1, "low": 1, "high": 1}


@pytest.mark.parametrize("rules", [{"parents": {"b": "a"}}, {"single": True}])
def test_labels_that_imply_each_other(world, rules):
    if "single" in rules:
        world.truth = world.x.argmax(axis=1)[:, None] == np.arange(4)
    else:
        world.truth[:, 1] &= world.truth[:, 0]
    project = world.project(audit=0.4, learner="bayesian", **rules)
    world.answer(project, 200)
    assert holds(project.quality()["f1"], world.f1(project))
