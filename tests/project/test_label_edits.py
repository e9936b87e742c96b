"""Editing labels in mid-project."""

import itertools

import numpy as np
import pytest

from fewask import FewaskError, Question


def test_old_answers_survive_and_a_new_label_starts_unknown(start, row):
    project = start()
    project.tell(0, {"a": True, "b": False})
    project.tell(1, {"a": False})
    project.predict()
    ids = project.label_ids
    project.rename_label("a", "apple")
    project.describe_label("apple", "A fruit.")
    project.add_label("d", "New.")
    project.add_label("cox", parents="apple")
    assert project.labels.names == ("apple", "b", "c", "d", "cox") and project.label_ids[:3] == ids
    assert project.labels.descriptions[0] == "A fruit." and project.revision == 4
    assert (row(project, 0), row(project, 1)) == ("yn???", "n???n")
    assert project.predict().shape == (12, 5)
    assert project.undo() == Question(1, ("apple",))


def test_children_named_by_their_path_follow_a_new_name(start):
    project = start(["Money", "Money/Refund"], parents={"Money/Refund": "Money"})
    project.rename_label("Money", "Cash")
    assert project.labels.names == ("Cash", "Cash/Refund") and project.labels.parents == ((), (0,))


@pytest.mark.parametrize(("same", "known"), [(False, "yyn??"), (True, "yynn?")])
def test_merging_never_turns_unknown_into_no(start, row, same, known):
    project = start()
    project.tell(0, {"a": True, "c": False})
    project.tell(1, {"a": False, "b": True})
    project.tell(2, {"a": False})
    project.tell(2, {"b": False})
    project.tell(3, {"a": False})
    spent = project.spent
    project.merge_labels(["a", "b"], "ab", same=same)
    assert project.labels.names == ("ab", "c") and project.spent == spent
    assert "".join(row(project, item)[0] for item in range(5)) == known and row(project, 0) == "yn"
    with pytest.raises(FewaskError, match="cannot be undone"):
        project.undo()
    project.tell(0, {"ab": False}, replace=True)
    assert row(project, 0) == "nn"


def test_merging_keeps_each_persons_vote(start):
    project = start()
    project.tell(0, "a", "ann")
    project.tell(0, {"a": False, "b": False}, "bo")
    project.merge_labels("a", into="b")
    assert project.labels.names == ("b", "c")
    assert project.answers.votes(0) == {"ann": {0: True}, "bo": {0: False}}


@pytest.mark.parametrize(
    ("votes", "known"),
    [
        ([("ann", "a", True), ("bo", "a", False), ("cy", "a", False)], "?"),
        ([("ann", "a", False), ("bo", "b", False)], "n"),
        ([("ann", "a", True), ("bo", "a", False), ("cy", "b", False)], "n"),
        ([("ann", "a", True), ("bo", "a", True), ("di", "a", "ruled no"), ("di", "b", False)], "n"),
        ([("ann", "a", False), ("ann", "b", False), ("di", "a", "ruled yes"), ("ann", "c", True)], "y"),
        ([("ann", "b", False), ("ann", "c", True), ("bo", "a", True), ("ann", "a", False)], "n"),
    ],
)
def test_a_merged_label_follows_the_answers_that_stood(start, row, votes, known):
    project = start()
    for by, label, said in votes:
        (project.rule if isinstance(said, str) else project.tell)(0, {label: said in (True, "ruled yes")}, by)
    project.merge_labels(["a", "b"], "ab")
    assert row(project, 0)[0] == known


@pytest.mark.parametrize("edit", [lambda p: p.retire_label("b"), lambda p: p.merge_labels(["b", "c"], "bc")])
def test_a_ruling_still_outranks_the_votes_once_its_label_is_gone(start, row, edit):
    project = start(parents={"b": "a", "c": "a"})
    for item, by in itertools.product((0, 1), ("ann", "bo")):
        project.tell(item, {"a": False}, by)
        project.rule(item, {"b": True}, "di")
    project.rule(1, {"a": False}, "ed")
    edit(project)
    assert (row(project, 0)[0], row(project, 1)) == ("y", "nn") and not project.conflicts()


def test_taking_a_label_out_turns_no_tie_on_another(start, row):
    project = start()
    for by, said in (("ann", {"c": True}), ("bo", {"c": False}), ("ann", {"a": True})):
        project.tell(0, said, by)
    assert row(project, 0) == "y?y"
    project.retire_label("a")
    assert row(project, 0) == "?y"


@pytest.mark.parametrize(("gone", "into"), [("B", "A"), ("A", "B")])
def test_merging_a_child_and_its_parent(start, row, gone, into):
    project = start(["R", "A", "B", "C"], parents={"A": "R", "B": "A", "C": "B"})
    for item, said in enumerate([{"B": True}, {"A": False}, {"B": False}]):
        project.tell(item, said)
    project.merge_labels(gone, into)
    assert project.labels.path(2) == f"R/{into}/C"
    assert [row(project, item) for item in range(3)] == ["yy?", "?nn", "??n"]


def test_merging_across_branches_and_groups(start, row):
    project = start(
        ["R", "P", "Q", "p", "q", "z"], parents={"P": "R", "Q": "R", "p": "P", "q": "Q"}, exclusive=[["p", "z"]]
    )
    project.tell(0, "p")
    project.merge_labels(["p", "q"], "both")
    assert project.labels.path(3) == "R/both" and not project.labels.groups
    assert row(project, 0) == "yy?yn"


def test_merging_and_retiring_classes(start, row):
    project = start(list("abcd"), single=True)
    for item, name in enumerate("abcd"):
        project.tell(item, name)
    project.merge_labels(["a", "b"], "ab")
    project.retire_label("d")
    assert [row(project, item) for item in range(4)] == ["yn", "yn", "ny", "??"]


def test_what_a_retired_label_implied_stays_known(start, row):
    project = start(["A", "B", "C"], parents={"B": "A", "C": "B"})
    project.tell(0, {"B": True})
    project.tell(1, {"B": False})
    project.retire_label("B")
    assert project.labels.path(1) == "A/C" and (row(project, 0), row(project, 1)) == ("y?", "?n")
    project.add_label("B")
    assert row(project, 0) == "y??" and len(set(project.label_ids) & {1}) == 0


def test_a_label_is_asked_again(start, row):
    project = start(items=np.eye(2))
    for item in (0, 1):
        project.tell(item, {"a": True, "b": True, "c": False})
    project.ask_again("b")
    assert sorted((question.item, question.labels) for question in project.ask(50)) == [(0, ("b",)), (1, ("b",))]
    project.tell(0, {"b": False})
    assert (row(project, 0), row(project, 1)) == ("ynn", "y?n")


@pytest.mark.parametrize(("said", "known"), [({"a": True}, "yyn"), ({"b": False}, "nnn")])
def test_answers_that_a_move_sets_against_each_other_are_asked_again(start, row, said, known):
    project = start()
    project.tell(0, {"a": False, "b": True, "c": False})
    project.tell(1, {"b": True})
    project.move_label("b", "a")
    assert (row(project, 0), row(project, 1)) == ("??n", "yy?")
    project.move_label("b", None)
    assert row(project, 0) == "nyn"
    project.move_label("b", ["a"])
    project.tell(0, said)
    assert row(project, 0) == known


def test_a_prior_follows_its_label(start):
    project = start(prior={"b": np.linspace(0, 1, 12)})
    project.retire_label("a")
    project.rename_label("b", "bee")
    project.add_label("d")
    np.testing.assert_array_equal(project.engine.features.prior(np.array([11])), [[1, np.nan, np.nan]])


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda p: p.add_label("a"), "already is a label 'a'"),
        (lambda p: p.add_label("A"), "already is a label 'a'"),
        (lambda p: p.add_label(" "), "no name"),
        (lambda p: p.add_label("d", parents="z"), "Unknown label 'z'"),
        (lambda p: p.rename_label("a", "b"), "already is a label 'b'"),
        (lambda p: p.rename_label(None, "d"), "Unknown label None"),
        (lambda p: p.move_label("a", "b"), "cycle"),
        (lambda p: p.merge_labels(["a"], "a"), "two or more"),
        (lambda p: p.merge_labels(["a", "z"], "d"), "Unknown label 'z'"),
        (lambda p: p.retire_label("z"), "Unknown label 'z'"),
    ],
)
def test_a_bad_edit_changes_nothing(start, edit, message):
    project = start(parents={"b": "a"})
    with pytest.raises(FewaskError, match=message):
        edit(project)
    assert project.revision == 0 and project.labels.names == ("a", "b", "c")
