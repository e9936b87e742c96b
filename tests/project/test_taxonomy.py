"""What an answer settles in a taxonomy, an exclusive group or a single-label task."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fewask
from fewask import ContradictionError, Cost, FewaskError, Labels
from fewask.core.answers import Answers
from fewask.core.turns import Reply, answering_turns, undoing_turn

CHAIN = {"labels": ["A", "B", "C"], "parents": {"B": "A", "C": "B"}}


@pytest.mark.parametrize(("answer", "known"), [({"C": True}, "yyy"), ({"A": False}, "nnn")])
def test_settled_cells_are_not_asked_and_undo_reopens_them(start, row, answer, known):
    project = start(**CHAIN, items=np.eye(2))
    project.tell(0, answer)
    assert row(project, 0) == known and sorted(project.origins([0])[0]) == [1, 1, 2]
    assert {question.item for question in project.ask(100, fill=True)} == {1}
    project.undo()
    assert row(project, 0) == "???"
    assert {question.item for question in project.ask(100, fill=True)} == {0, 1}


def test_a_contradiction_names_the_earlier_answer_and_replace_withdraws_only_that(start, row):
    project = start(["A", "B", "C", "D"], parents={"B": "A", "C": "B"})
    project.tell(0, {"A": True, "C": True, "D": False})
    with pytest.raises(ContradictionError, match="no to 'B' contradicts the earlier answer yes to 'C'"):
        project.tell(0, {"B": False})
    project.tell(0, {"B": False}, replace=True)
    assert row(project, 0) == "ynnn"
    with pytest.raises(ContradictionError, match="no to 'A' and yes to 'C' contradict each other"):
        project.tell(1, {"A": False, "C": True})


def test_several_parents_and_paths(start, row):
    project = start(["Money", "Parcel", "Refund"], parents={"Refund": ["Money", "Parcel"]})
    project.tell(0, "Money/Refund")
    project.tell(1, {"Parcel": False})
    assert (row(project, 0), row(project, 1)) == ("yyy", "?nn")


def test_a_yes_settles_the_rest_of_an_exclusive_group(start, row):
    project = start(["low", "high", "very", "other"], parents={"very": "high"}, exclusive=[["low", "high"]])
    project.tell(0, "low")
    project.tell(1, "very")
    assert (row(project, 0), row(project, 1)) == ("ynn?", "nyy?")
    with pytest.raises(ContradictionError, match="yes to 'very' contradicts the earlier answer yes to 'low'"):
        project.tell(0, "very")


def test_exactly_one_class_applies_in_a_single_label_task(start, row):
    project = start(single=True, cost=Cost(2, 1))
    project.tell(0, "b")
    project.tell(1, {"a": False, "b": False})
    assert (row(project, 0), row(project, 1), project.spent) == ("nyn", "nny", 6)
    assert (project.predict().sum(axis=1) == 1).all()
    with pytest.raises(ContradictionError, match="exactly one class applies"):
        project.tell(2, dict.fromkeys("abc", False))
    project.tell(0, "c", replace=True)
    assert row(project, 0) == "nny"


def test_a_parent_is_predicted_alone_and_no_child_is_likelier():
    centres = np.repeat([0, 1, 2, 3], 20)
    x = 4 * np.eye(4)[centres] + np.random.default_rng(0).normal(0, 0.3, (80, 4))
    project = fewask.Project(x, ["A", "B", "C"], parents={"B": "A", "C": "A"}, device="cpu")
    for item in range(0, 80, 2):
        project.tell(item, {"A": centres[item] > 0, "B": centres[item] == 2, "C": centres[item] == 3})
    proba = project.predict_proba(4 * np.eye(4))
    assert (proba[:, 1:] <= proba[:, :1]).all()
    assert project.decide(proba).astype(int).tolist() == [[0, 0, 0], [1, 0, 0], [1, 1, 0], [1, 0, 1]]


@pytest.mark.parametrize(
    ("parents", "message"), [({"a": "b", "b": "a"}, "cycle"), ({"a": "z"}, "unknown parent 'z'"), ({"z": "a"}, "'z'")]
)
def test_a_bad_taxonomy_is_refused(start, parents, message):
    with pytest.raises(FewaskError, match=message):
        start(parents=parents)


RULES = Labels(list("abcde"), {"b": "a", "c": "a", "d": ["b", "e"]}, [["b", "c"]])
WORLDS = np.array(
    [(a, b, c, d, e) for a, b, c, d, e in itertools.product([0, 1], repeat=5) if b + c <= a and d <= min(b, e)]
)
STEPS = st.tuples(
    st.integers(0, 1),
    st.none() | st.dictionaries(st.sampled_from("abcde"), st.none() | st.booleans(), min_size=1, max_size=3),
    st.booleans(),
)


def possible(said):
    return WORLDS[[all(v is None or world[k] == v for k, v in said.items()) for world in WORLDS]]


@settings(derandomize=True, max_examples=120, deadline=None)
@given(st.lists(STEPS, max_size=10))
def test_known_cells_are_those_on_which_all_possible_worlds_agree(steps):
    answers = Answers(2, RULES)
    for item, said, replace in steps:
        try:
            reply = Reply(item, said, replace=replace)
            answers.extend(answering_turns(answers, [reply], set(), True) if said else [undoing_turn(answers, None)])
        except FewaskError:
            continue
        for item in (0, 1):
            worlds = possible(answers.votes(item).get(None, {}))
            assert len(worlds)
            expected = np.where(worlds.min(axis=0) == worlds.max(axis=0), worlds[0], np.nan)
            np.testing.assert_array_equal(answers.matrix(np.array([item]))[0], expected)
    at_once, restored = Answers(2, RULES), Answers(2, RULES)
    at_once.extend(answers.log)
    restored.restore(answers.state(), lambda start, stop: answers.log[start:stop])
    for other in (at_once, restored):
        np.testing.assert_equal(other.state() | {"skipped": 0}, answers.state() | {"skipped": 0})
        assert other.skipped == answers.skipped and other.votes(0) == answers.votes(0)
