"""Ask, tell, undo and predict."""

import threading

import numpy as np
import pytest

import fewask
from fewask import ContradictionError, Cost, FewaskError, Question, Reply
from fewask.learners.linear import LogisticLearner

ANSWERS = Cost(read=0, decide=1)


def cells(questions):
    return [(question.item, label) for question in questions for label in question.labels]


@pytest.mark.parametrize("answer", [None, False, True])
def test_the_default_works_with_no_answers_or_with_one_kind_only(answer):
    project = fewask.Project(np.random.default_rng(0).normal(size=(6, 2)), ["a", "b", "c"], device="cpu")
    for item in () if answer is None else (0, 1):
        project.tell(item, dict.fromkeys("abc", answer))
    assert project.ask(10)
    proba = project.predict_proba()
    assert proba.shape == (6, 3) and np.isfinite(proba).all()


def test_answers_that_were_not_asked_for_stand_as_given(start, row):
    project = start()
    assert project.tell(7, {"a": True, "c": np.False_})
    assert row(project, 7) == "y?n"
    assert project.predict_proba()[7, [0, 2]].tolist() == [1, 0]
    assert project.predict(rows=[7])[0, [0, 2]].tolist() == [True, False]
    assert project.origins([7]).tolist() == [[2, 0, 2]]


def test_four_open_cells_and_a_budget_of_five_give_four_questions(start):
    project = start(["a", "b"], np.eye(3), cost=ANSWERS)
    project.tell(1, {"a": True, "b": False})
    asked = cells(project.ask(5, fill=True))
    assert sorted(asked) == [(0, "a"), (0, "b"), (2, "a"), (2, "b")]
    for item, label in asked:
        project.tell(item, {label: False})
    assert project.ask(5) == [] and project.summary()["open_cells"] == 0


@pytest.mark.parametrize("cost", [Cost(), ANSWERS, Cost(read=1, decide=0), Cost(read=0.3, decide=0.1)])
@pytest.mark.parametrize("budget", [0, 0.9, 5, 17])
def test_questions_keep_to_the_budget_and_spent_follows_undo(start, cost, budget):
    project = start(cost=cost)
    questions = project.ask(budget, fill=True)
    price = sum(cost.of(len(question.labels)) for question in questions)
    assert price <= budget + 1e-9 and bool(questions) == (budget >= cost.of(1))
    for question in questions:
        project.tell(question.item, dict.fromkeys(question.labels, False))
    assert project.spent == pytest.approx(price)
    assert [project.undo() for _ in questions] == questions[::-1]
    assert project.spent == 0 and np.isnan(project.known()).all()


def test_pending_questions_are_not_asked_again(start):
    project = start(cost=ANSWERS)
    first = project.ask(20, fill=True)
    assert len(set(cells(first) + cells(project.ask(100, pending=first, fill=True)))) == 36


def test_a_skip_is_not_a_no_is_not_asked_at_once_and_is_not_lost(start, row):
    project = start(["a"], np.eye(3), cost=ANSWERS)
    project.tell(0, {"a": None})
    assert row(project, 0) == "?" and project.summary()["skipped"] == 1
    assert sorted(cells(project.ask(9))) == [(1, "a"), (2, "a")]
    project.tell_many([Reply(1, "a"), Reply(2, "a")])
    assert project.ask(9) == [Question(0, ("a",))]
    project.tell(0, {"a": None})
    assert project.ask(9) == []


def test_a_skip_never_hides_an_answer(start, row):
    project = start()
    project.tell(0, "a")
    project.tell(0, {"a": None})
    assert row(project, 0) == "y??"


def test_a_change_of_mind_needs_replace_and_undo_brings_the_old_answer_back(start, row):
    project = start()
    project.tell(0, "a")
    with pytest.raises(ContradictionError, match="no to 'a' contradicts the earlier answer yes to 'a'"):
        project.tell(0, {"a": False})
    project.tell(0, {"a": False}, replace=True)
    assert row(project, 0) == "n??" and project.answers.count == 1
    project.undo()
    assert row(project, 0) == "y??"


def test_each_person_undoes_only_their_own(start, row):
    project = start()
    project.tell(0, "a", "ann")
    project.tell(1, "b", "bo")
    assert project.undo("ann") == Question(0, ("a",))
    assert (row(project, 0), row(project, 1)) == ("???", "?y?")
    with pytest.raises(FewaskError, match="no answer by 'ann' to undo"):
        project.undo("ann")


def test_all_votes_are_kept_the_majority_stands_and_a_tie_goes_to_the_correction(start, row):
    project = start()
    project.tell(0, {"a": True}, "ann")
    project.tell(0, {"a": False}, "bo")
    assert row(project, 0) == "n??"
    project.tell(0, {"a": True}, "cy")
    project.tell(0, {"b": True}, "bo")
    assert row(project, 0) == "yy?"
    assert project.answers.votes(0) == {"ann": {0: True}, "bo": {0: False, 1: True}, "cy": {0: True}}


def test_a_retried_tell_or_undo_counts_once(start):
    project = start()
    project.tell(1, "b")
    assert [project.tell(0, "a", key="k", seconds=1.5, why="w", extra={"n": 1}) for _ in range(2)] == [True, False]
    turn = project.answers.log[1]
    assert (project.answers.position, turn.seconds, turn.why, turn.extra) == (2, 1.5, "w", {"n": 1})
    assert project.undo(key="u") == project.undo(key="u") == Question(0, ("a",))
    assert not project.tell(0, "a", key="k")
    assert project.answers.count == 1


def test_many_replies_are_refused_whole_with_the_place_named(start):
    project = start()
    good = [Reply(0, {"a": True}, place="row 2"), Reply(1, {"a": False}, place="row 3")]
    with pytest.raises(ContradictionError, match=r"^row 4: Item 0: no to 'a' contradicts"):
        project.tell_many([*good, Reply(0, {"a": False}, place="row 4")])
    assert project.answers.position == 0
    assert [project.tell_many(good), project.tell_many(good)] == [2, 0]
    assert project.spent == 10


def test_labels_that_came_with_the_items_are_free_answers(start, row):
    project = start(items=np.eye(3), known=[[1, np.nan, 0], [np.nan] * 3, [0, 0, 0]])
    assert [row(project, item) for item in range(3)] == ["y?n", "???", "nnn"]
    assert (project.spent, project.summary()["people"]) == (0, {"import": 2})


def test_a_transaction_is_all_or_nothing(start, row):
    project = start()
    with pytest.raises(FewaskError, match="Unknown label"), project.transaction():
        project.records["queue"] = [1]
        project.tell(0, "a")
        assert row(project, 0) == "y??"
        project.tell(1, "zebra")
    project.tell(2, "b")
    assert (dict(project.records), row(project, 0), row(project, 2)) == ({}, "???", "?y?")
    with pytest.raises(FewaskError, match="cannot ask or predict inside"), project.transaction():
        project.ask(5)


def test_a_refused_tell_in_a_transaction_keeps_the_engine(start):
    project = start()
    engine = project.engine
    with pytest.raises(FewaskError), project.transaction():
        project.records["lease"] = 1
        project.tell(99, "a")
    assert project.engine is engine


def test_answers_are_saved_while_the_learner_works(start, row):
    working, told = threading.Event(), threading.Event()
    seen = []

    class Slow(LogisticLearner):
        def learn(self, answers):
            working.set()
            assert told.wait(60)
            seen.append(answers.count)
            return super().learn(answers)

    project = start(learner=Slow())
    thread = threading.Thread(target=project.predict)
    thread.start()
    assert working.wait(60)
    for item in range(3):
        project.tell(item, "a")
    assert row(project, 2) == "y??" and project.summary()["answers"] == 3
    told.set()
    thread.join()
    project.predict()
    assert seen == [0, 3]


def test_the_summary_counts_and_shows_how_predictions_settle(start):
    x = np.random.default_rng(0).normal(size=(200, 2))
    project = start(["a", "never"], x)
    assert project.summary()["by_label"][0]["predicted"] is None
    for first in range(0, 90, 30):
        project.tell_many(Reply(i, {"a": x[i, 0] > 0, "never": False}) for i in range(first, first + 30))
        summary = project.summary(fresh=True)
    assert [label["predicted"] for label in summary["by_label"]] == project.predict().sum(axis=0).tolist()
    assert summary["by_label"][1] == {"name": "never", "yes": 0, "no": 90, "predicted": 0}
    assert [step["answers"] for step in summary["settling"]] == [120, 180]
    assert 0 <= summary["settling"][-1]["changed"] < 0.2
    assert (summary["answers"], summary["items_read"], summary["open_cells"]) == (180, 90, 220)


def test_settings_can_be_changed(start):
    project = start(audit=0.1)
    project.tell(0, "a")
    project.configure(cost=Cost(2, 0.5), planned=40, learner="forest(trees=3)")
    assert (project.spent, project.audit, project.planned) == (2.5, 0.1, 40)
    assert type(project.engine.learner).__name__ == "ForestLearner"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: p.tell(12, "a"), "Unknown item 12"),
        (lambda p: p.tell(-1, "a"), "Unknown item -1"),
        (lambda p: p.tell("3", "a"), "Unknown item '3'"),
        (lambda p: p.tell(0, {"a": True, "A": True}), "Unknown label 'A'. Did you mean 'a'"),
        (lambda p: p.tell(0, {"a": "yes"}), "Item 0, label 'a': 'yes' is no answer"),
        (lambda p: p.tell(0, {"a": -1}), "-1 is no answer"),
        (lambda p: p.tell(0, {"a": float("nan")}), "nan is no answer"),
        (lambda p: p.tell(0, ["a"]), "give the answers as"),
        (lambda p: p.tell(0, "a", by=3), "`by` must be text"),
        (lambda p: p.tell(0, "a", by="\udc80"), "not valid Unicode"),
        (lambda p: p.tell(0, "a", seconds=-1), "`seconds`"),
        (lambda p: p.tell(0, "a", extra={"x": object()}), "plain JSON"),
        (lambda p: p.undo(), "no answer to undo"),
        (lambda p: p.ask(-1), "budget"),
        (lambda p: p.ask("10%"), "budget"),
        (lambda p: p.predict(np.ones((2, 5))), "5 features, but the pool has 3"),
        (lambda p: p.predict(rows=[12]), "Unknown item 12"),
        (lambda p: p.known([0.5]), "list of their positions"),
        (lambda p: p.configure(audit=2), "from 0 to 1"),
        (lambda p: p.configure(seed=2), "Unknown setting"),
        (lambda p: p.configure(strategy="radnom"), "Did you mean 'random'"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(start, call, message):
    project = start()
    with pytest.raises(FewaskError, match=message):
        call(project)
    assert (project.answers.position, project.revision, project.audit) == (0, 0, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"items": np.ones(4)}, "shape"),
        ({"items": []}, "no items"),
        ({"items": np.array([[1, 2], [3, np.inf]])}, "Row 1, column 1 is infinite"),
        ({"items": [[1, 2], [3]]}, "no table of numbers"),
        ({"labels": ["a", "a"]}, "listed 2 times"),
        ({"labels": "abc"}, "list of names"),
        ({"cost": 3}, "fewask.Cost"),
        ({"seed": -1}, "seed"),
        ({"device": "tpu"}, "Unknown device"),
        ({"learner": "nope"}, "Unknown learner"),
        ({"ids": ["x"] * 12}, "Items 0 and 1 have the same id 'x'"),
        ({"ids": ["x"]}, "1 ids for 12 items"),
        ({"ids": [None] * 12}, "Item 0 has the id None"),
        ({"columns": {"note": [1]}}, "1 rows in `columns`"),
        ({"known": np.full((12, 3), 2)}, "holds 2 at row 0, column 0"),
        ({"known": np.ones((12, 2))}, "shape"),
        ({"prior": np.full((12, 3), 2)}, "from 0 to 1"),
        ({"notes": {"x": object()}}, "plain JSON"),
    ],
)
def test_a_bad_start_is_named_and_leaves_no_file(start, tmp_path, options, message):
    with pytest.raises(FewaskError, match=message):
        start(**options)
    assert not list(tmp_path.iterdir())
