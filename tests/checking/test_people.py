import numpy as np
import pytest

import fewask
from fewask.checking.review import SECOND_OPINION
from fewask.core.answers import Answers
from fewask.quality.draws import SPOT_CHECK


def tell(project, world, items, by, truth=None):
    truth = world.truth if truth is None else truth
    project.tell_many(fewask.Reply(i, dict(zip(world.names, truth[i].tolist(), strict=True)), by) for i in items)


def flipped(world, count=3):
    """The truth, with a few clear cells of label a turned round."""
    items, said = np.flatnonzero(np.abs(world.x[:100, 0]) > 1.1)[:count], world.truth.copy()
    said[items, 0] ^= True
    return set(items.tolist()), said


def test_the_contrary_one_of_three_counts_least(world, tmp_path):
    with world.project(path=tmp_path / "p") as project:
        for by, truth in (("ann", None), ("bo", None), ("cy", ~world.truth)):
            tell(project, world, range(30), by, truth)
        tell(project, world, [40], "ann")
        tell(project, world, [40], "cy", ~world.truth)
        weights = project.answers.weights
    with fewask.Project.open(tmp_path / "p") as project:
        found = project.summary()["agreement"]
        assert project.answers.weights == weights and weights["cy"] < weights["ann"] / 2
        assert (project.known([*range(30), 40]) == world.truth[[*range(30), 40]]).all()
        assert found["conflicts"] == found["shared_cells"] == 124 and found["kappa"] < 0
        assert project.conflicts(1)[0].votes.keys() == {"ann", "cy"}
        assert "count for less: cy" in project.summary()["advice"][-1]


def test_weights_follow_from_the_log_however_it_is_read(world):
    project, rng = world.project(), np.random.default_rng(0)
    for by, rate in zip("pqrs", (0.05, 0.1, 0.3, 0.5), strict=True):
        tell(project, world, rng.permutation(60)[:40].tolist(), by, world.truth ^ (rng.random((400, 4)) < rate))
    log, answers = list(project.answers.log), Answers(400, project.labels)
    answers.extend(log[:101])
    resumed = Answers(400, project.labels)
    resumed.restore(answers.state(), lambda start, stop: log[start:stop])
    for turn in log[101:]:
        resumed.extend([turn])
    assert resumed.weights == project.answers.weights and resumed.weights["p"] > resumed.weights["s"]
    assert np.array_equal(resumed.matrix(np.arange(400)), project.known(), equal_nan=True)


def test_between_two_people_the_last_word_stands(world):
    project = world.project()
    tell(project, world, range(50), "ann")
    tell(project, world, range(50), "bo", np.zeros_like(world.truth))
    assert not project.known(range(50)).any()


def test_an_empty_name_is_no_name(world):
    project = world.project()
    project.tell(0, {"a": True}, "")
    project.tell(1, {"a": True})
    assert project.summary()["people"] == {"": 2}
    assert [project.undo("").item, project.undo().item] == [1, 0]


@pytest.mark.parametrize("count", [-1, "all"])
def test_a_bad_count_of_conflicts_is_refused(world, count):
    with pytest.raises(fewask.FewaskError, match="The count must be"):
        world.project().conflicts(count)


def test_a_ruling_outranks_the_votes_until_it_is_undone(world):
    project = world.project()
    for by in ("ann", "bo", "cy"):
        project.tell(0, {"a": by != "cy"}, by)
    project.rule(0, {"a": False}, "di")
    assert project.known([0])[0, 0] == 0 and not project.conflicts() and len(project.answers.votes(0)) == 4
    project.undo("di")
    assert project.known([0])[0, 0] == 1 and len(project.conflicts()) == 1


@pytest.mark.parametrize("learner", ["bayesian", "logistic"])
def test_review_finds_flipped_answers_and_lets_go_of_those_ruled_on(world, learner):
    project, (items, said) = world.project(learner=learner), flipped(world)
    assert project.review() == []
    tell(project, world, range(100), None, said)
    first, second, *_ = doubts = project.review(8)
    assert items <= {doubt.item for doubt in doubts if doubt.label == "a"}
    project.rule(first.item, {first.label: first.answer})
    project.rule(second.item, {second.label: not second.answer})
    assert not {(first.item, first.label), (second.item, second.label)} & {(d.item, d.label) for d in project.review()}


def test_second_opinions_go_to_someone_else_and_only_once(world):
    project, (items, said) = world.project(learner="bayesian"), flipped(world)
    tell(project, world, range(100), "ann", said)

    def again(**who):
        return [question for question in project.ask(80, fill=True, **who) if question.why == SECOND_OPINION]

    assert not again() and not again(by="ann")
    questions = again(by="bo")
    assert items <= {question.item for question in questions} and len(questions) <= 20
    project.tell_many(fewask.Reply(question.item, world.said(question), "bo") for question in questions)
    assert (project.known(sorted(items))[:, 0] == world.truth[sorted(items), 0]).all()
    assert not set(again(by="bo")) & set(questions)


def test_a_function_answers_at_its_own_cost_and_may_pass(world):
    project = world.project(cost=fewask.Cost())

    def rule(item, labels):
        return {"a": item[0] > 0} if "a" in labels else None

    given = project.annotate(rule, 5, cost=fewask.Cost(0, 0.05))
    assert 0 < given == project.answers.count and project.spent == pytest.approx(5, abs=0.5)
    assert np.isnan(project.known()[:, 1:]).all() and not project.answers.skipped
    item = int(project.answers.items[0])
    project.tell(item, {"a": not project.known([item])[0, 0]}, "ann")
    project.tell(item, {"b": True}, "rule")
    assert project.known([item])[0, 0] == (world.x[item, 0] <= 0)
    with pytest.raises(fewask.FewaskError, match="another name"):
        project.annotate(rule, 5, by="ann")
    with pytest.raises(fewask.FewaskError, match="must give"):
        project.annotate(lambda item, labels: "yes", 5)


def test_the_audit_checks_a_function_like_a_model(world):
    project = world.project(audit=1)
    project.annotate(lambda item, labels: dict.fromkeys(labels, item[0] > 0), 1e6)
    assert not np.isnan(project.known()).any() and project.quality()["f1"] is None
    assert {question.why for question in world.answer(project, project.spent + 200, by="ann")} == {SPOT_CHECK}
    found = project.quality()["f1"]
    assert found["low"] <= world.f1(project) <= found["high"] < 0.8
