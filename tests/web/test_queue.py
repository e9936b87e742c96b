from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fewask
from fewask.quality.draws import SPOT_CHECK
from fewask.web.queue import LEASE_SECONDS, ROUND, Queue

CELLS, ITEMS = fewask.Cost(0, 1), fewask.Cost(1, 0)
NAMES = ["a", "b", "c"]


def in_order(cells):
    """A strategy that asks these (item, label) cells, one a question, and needs no model."""

    def choose(round):
        for item, label in cells:
            if round.is_open(np.array([item]))[0, label]:
                round.batch.add(item, [label], f"cell {item} {label}", apart=True)

    return fewask.Strategy(choose, learner="logistic")


def queue_of(items=40, cells=None, overlap=0.0, **options):
    cells = cells or [(item, label) for item in range(items) for label in range(3)]
    options = {"cost": CELLS, "strategy": in_order(cells), "device": "cpu"} | options
    queue = Queue(fewask.Project(np.random.default_rng(0).normal(size=(items, 3)), NAMES, **options), overlap)
    queue.refill()
    return queue


def dealt(queue, by=""):
    if queue.deal(by).hungry:
        queue.refill()
    return queue.deal(by)


def answer_next(queue, by="", value=False, **more):
    ticket = dealt(queue, by).tickets[0]
    said = dict.fromkeys(ticket["labels"], value)
    queue.answer(by, ticket["item"], said, f"key {ticket['number']}", ticket["number"], **more)
    return ticket


def cells_of(tickets):
    return [(ticket["item"], label) for ticket in tickets for label in ticket["labels"]]


def test_an_answer_is_stored_with_who_why_and_how_long():
    queue = queue_of()
    answer_next(queue, "ann", True, seconds=2.5)
    (turn,) = queue.project.answers.log
    assert (turn.item, turn.values, turn.by, turn.why, turn.seconds) == (0, {0: True}, "ann", "cell 0 0", 2.5)


@pytest.mark.parametrize("value", [True, None])
def test_a_retry_counts_once(value):
    queue = queue_of()
    ticket = answer_next(queue, value=value)
    queue.answer("", ticket["item"], {0: value}, f"key {ticket['number']}", ticket["number"])
    assert queue.project.answers.position == 1


def test_the_same_answer_from_a_second_tab_counts_once_and_another_corrects():
    queue = queue_of()
    ticket = answer_next(queue, value=True)
    queue.answer("", 0, {0: True}, "second tab", ticket["number"])
    assert queue.project.answers.position == 1
    queue.answer("", 0, {0: False}, "third tab", ticket["number"])
    assert queue.project.known([0])[0, 0] == 0


def test_a_refused_answer_keeps_its_question():
    queue = queue_of(parents={"b": "a"})
    first = queue.deal().tickets[0]
    with pytest.raises(fewask.ContradictionError):
        queue.answer("", 0, {0: False, 1: True}, "key", first["number"])
    assert queue.deal().tickets[0] == first
    assert not queue.project.answers.position


def test_questions_come_in_runs_on_one_label():
    queue = queue_of(cells=[(item, item % 3) for item in range(ROUND)])
    assert [answer_next(queue)["labels"][0] for _ in range(ROUND)] == [0] * 4 + [1] * 4 + [2] * 4


def test_a_run_on_one_item_comes_first():
    queue = queue_of(cells=[(0, 0), (1, 0), (0, 1)])
    assert cells_of(answer_next(queue) for _ in range(3)) == [(0, 0), (0, 1), (1, 0)]


def test_what_is_settled_meanwhile_is_not_served():
    queue = queue_of(parents={"b": "a", "c": "b"})
    queue.project.tell(1, {"c": True}, "someone in the terminal")
    assert cells_of([answer_next(queue, value=False), answer_next(queue)]) == [(0, 0), (2, 0)]


def test_a_question_is_narrowed_to_its_open_labels():
    queue = queue_of(cost=ITEMS, strategy="random")
    item = queue.deal().tickets[0]["item"]
    queue.project.tell(item, {"b": True})
    assert queue.deal().tickets[0]["labels"] == [0, 2]


def test_undo_brings_the_question_back_once():
    queue = queue_of()
    first, second = answer_next(queue, "ann"), answer_next(queue, "ann")
    answer_next(queue, "bob")
    for _ in range(2):
        assert cells_of(queue.undo("ann", "undo")[1].tickets)[0] == cells_of([second])[0]
    assert queue.project.answers.people == {"ann": 1, "bob": 1}
    assert cells_of(queue.undo("ann", "another")[1].tickets) == cells_of([first, second])
    assert queue.deal("ann").tickets[0]["why"] == first["why"]


def test_undo_stops_at_answers_that_came_from_elsewhere():
    queue = queue_of()
    queue.project.tell(0, {queue.project.labels.names[0]: True}, "ann")
    queue.answer("ann", 1, {0: True}, "correction")
    queue.undo("ann", "first")
    with pytest.raises(fewask.FewaskError, match="not given on this page"):
        queue.undo("ann", "second")
    assert queue.project.answers.people == {"ann": 1} and queue.project.known([0])[0, 0] == 1


def test_each_person_resumes_after_a_restart(tmp_path):
    queue = queue_of(path=tmp_path / "p.fewask", strategy="random")
    for by in ("ann", "bob", "ann"):
        answer_next(queue, by)
    before = {by: queue.deal(by).tickets for by in ("ann", "bob")}
    queue.project.close()
    with fewask.Project.open(tmp_path / "p.fewask") as project:
        assert {by: Queue(project).deal(by).tickets for by in ("bob", "ann")} == before


def test_the_questions_of_someone_long_away_go_to_others():
    now = [0.0]
    queue = Queue(queue_of(cells=[(0, 0), (1, 0)]).project, clock=lambda: now[0])
    held = queue.deal("ann").tickets
    assert dealt(queue, "bob").state == "others"
    now[0] += LEASE_SECONDS + 1
    assert queue.deal("bob").tickets == held
    queue.answer("ann", 0, {0: True}, "late", held[0]["number"])
    assert queue.deal("bob").tickets == held[1:]


def test_questions_follow_someone_who_changes_their_name():
    queue = queue_of()
    held = queue.deal().tickets
    queue.leave("")
    assert queue.deal("ann").tickets == held


def test_every_cell_is_asked_once_and_then_nothing_is_left():
    queue, asked = queue_of(items=9, strategy="auto", cost=fewask.Cost()), []
    while dealt(queue).tickets:
        asked.append(answer_next(queue))
    assert sorted(cells_of(asked)) == [(item, label) for item in range(9) for label in range(3)]
    assert (queue.deal().state, queue.deal().hungry) == ("done", False)
    queue.project.add_label("d")
    assert dealt(queue).tickets[0]["labels"] == [3]


def test_a_skip_rests_and_comes_back_once_at_the_end():
    queue, asked = queue_of(items=6), []
    while deal := dealt(queue).tickets:
        asked.append(answer_next(queue, value=None if cells_of(deal)[0] == (0, 0) else False))
    assert cells_of(asked).count((0, 0)) == 2
    assert (0, 0) not in cells_of(asked)[1:ROUND]


@pytest.mark.parametrize(("overlap", "least", "most"), [(0, 0, 0), (0.3, 8, 28), (1, 60, 60)])
def test_only_the_overlap_goes_to_two_people(overlap, least, most):
    queue, asked = queue_of(items=20, overlap=overlap), {"ann": [], "bob": []}
    while turns := [by for by in asked if dealt(queue, by).tickets]:
        asked[turns[0]].append(answer_next(queue, turns[0]))
        asked = dict(reversed(asked.items()))
    ann, bob = (cells_of(asked[by]) for by in ("ann", "bob"))
    assert len(set(ann)) == len(ann) and len(set(bob)) == len(bob) and len({*ann, *bob}) == 60
    assert least <= len(set(ann) & set(bob)) <= most


def test_overlap_never_stops_someone_who_works_alone():
    queue = queue_of(items=10, overlap=1)
    assert len({*cells_of(answer_next(queue, "ann") for _ in range(30))}) == 30
    assert dealt(queue, "ann").state == "others"
    assert dealt(queue, "bob").state == "asking"


def test_the_audit_gets_every_question_that_it_drew_answered():
    queue, drawn = queue_of(items=300, strategy="auto", audit=0.3), []
    drawn += queue.tickets()
    for step in range(150):
        by = ("ann", "bob")[step % 2]
        drawn += queue.refill()
        ticket = queue.deal(by).tickets[0]
        positive = queue.project.pool.items([ticket["item"]])[0] > 0
        queue.answer(
            by, ticket["item"], {at: bool(positive[at]) for at in ticket["labels"]}, str(step), ticket["number"]
        )
    checks = [ticket for ticket in drawn if ticket["why"] == SPOT_CHECK]
    still = [ticket for ticket in queue.tickets() if ticket["why"] == SPOT_CHECK]
    answered = [(t.item, label) for t in queue.project.answers.log if t.why == SPOT_CHECK for label in t.values]
    assert sorted(answered + cells_of(still)) == sorted(cells_of(checks))
    assert 30 <= len(answered) <= 60 and queue.project.quality()["audit_answers"] == len(answered)


def test_queued_questions_follow_edits():
    queue = queue_of()
    queue.deal()
    queue.project.rename_label("b", "renamed")
    queue.project.retire_label("a")
    queue.project.erase([1])
    assert answer_next(queue, value=True)["labels"] == [1]
    assert queue.project.known([0])[0, queue.project.labels.index("renamed")] == 1
    assert all(item != 1 and label != 0 for item, label in cells_of(queue.tickets()))
    with pytest.raises(fewask.FewaskError, match="merged or removed"):
        queue.answer("", 0, {0: True}, "about a label that is gone")


def test_more_questions_wait_where_learning_is_slow_for_the_pace():
    def waiting(round_seconds):
        now, project = [0.0], queue_of(items=200).project
        ask, queue = project.ask, Queue(project, clock=lambda: now[0])

        def slow_ask(*arguments, **options):
            now[0] += round_seconds
            return ask(*arguments, **options)

        project.ask, fewest = slow_ask, []
        for _ in range(100):
            answer_next(queue, seconds=1)
            fewest.append(len(queue.tickets()))
        return min(fewest[50:])

    assert waiting(0.1) < 5
    assert waiting(10) > 15


def test_twenty_people_at_once(tmp_path):
    queue = queue_of(items=300, path=tmp_path / "p.fewask")

    def work(by):
        tickets = []
        while len(tickets) < 8:
            if dealt(queue, by).tickets:
                tickets.append(answer_next(queue, by))
        return tickets

    with ThreadPoolExecutor(20) as threads:
        asked = [cell for tickets in threads.map(work, map(str, range(20))) for cell in cells_of(tickets)]
    assert len(set(asked)) == len(asked) == 160
    assert sorted(asked) == sorted((turn.item, *turn.values) for turn in queue.project.answers.log)


STEPS = st.lists(st.tuples(st.sampled_from("xyz"), st.sampled_from([True, False, None, "undo"])), max_size=25)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(STEPS)
def test_no_cell_is_ever_queued_twice_or_served_once_known(steps):
    queue = queue_of(items=4, parents={"b": "a"})
    for number, (by, step) in enumerate(steps):
        if step == "undo" and queue.deal(by).turns:
            queue.undo(by, f"undo {number}")
        elif step != "undo" and (tickets := dealt(queue, by).tickets):
            known = queue.project.known()
            assert all(np.isnan(known[cell]) for cell in cells_of(t for t in tickets if not t["again"]))
            answer_next(queue, by, step)
        assert set(Counter(cells_of(queue.tickets())).values()) <= {1}
