"""Questions that wait for people, so that people never wait for the model. It knows nothing of HTTP.

The queue is one record in the project file, so it changes in the same commit as an answer, and outlasts a restart.
No question is replaced when the model moves on: strategies and the audit count on getting their answers.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

import numpy as np

from fewask.core.answers import RULING, UNKNOWN, Answers
from fewask.core.errors import FewaskError
from fewask.core.questions import Question
from fewask.core.turns import Reply
from fewask.project import Project

RECORD = "page/queue"
HAND = 2
"""The question on a person's screen, and the next."""
ROUND = 12
"""A round costs at most as much as this many whole items, unless people use up more questions while it runs."""
MOST_SPARE = 500
FIRST_PACE = 2.0
QUICK_SECONDS = 0.5
"""The time of a quick answer."""
LEASE_SECONDS = 15 * 60
"""The questions of a person who has been away for this long go to others."""
PRESENT_SECONDS = 60
DRY_SECONDS = 15
"""With nothing left to ask it still tries this often, since a setting such as the target may have changed."""
MOST_SECOND_OPINIONS = 200
Stage = Literal["asking", "learning", "others", "done"]


class Ticket(TypedDict):
    """A queued question. Its labels are their lasting ids, so it survives a renaming."""

    number: int
    item: int
    labels: list[int]
    why: str
    again: list[int]
    """Those of the labels that are asked although someone has answered them."""
    barred: list[str]
    """The people who cannot give that second opinion."""


class _Hand(TypedDict):
    seen: float
    pace: float
    """The seconds that this person has lately taken for a question."""
    tickets: list[Ticket]


class _State(TypedDict):
    issued: int
    waiting: list[Ticket]
    hands: dict[str, _Hand]
    revision: int
    round_seconds: float
    """How long the slower of the latest rounds of learning took."""
    price: float
    """How many decisions a question of the last round took, on average."""
    dry: list[Any] | None
    """The log's position, the revision and the people for which there was nothing left to ask."""
    refilled: float


@dataclass(frozen=True)
class Deal:
    """A person's questions, in order, with the state of the project that they were checked against."""

    tickets: list[Ticket]
    state: Stage
    """With no tickets: more are coming, the last ones are for other people, or nothing is left."""
    hungry: bool
    """Whether it is time to `refill`."""
    revision: int
    answers: int
    turns: int
    """How many of this person's turns stand."""


class Queue:
    """`by` is a person's name, or "" for someone with none.

    overlap: the share of answered questions that a second person gets too. Above 0, the project may also ask for
    second opinions where they are worth it.
    """

    def __init__(self, project: Project, overlap: float = 0.0, clock: Callable[[], float] = time.time) -> None:
        self.project, self.overlap, self._clock = project, overlap, clock

    def deal(self, by: str = "") -> Deal:
        """This person's questions. They stay theirs until answered, or until the person has long been away."""
        with self._editing(durable=False) as table:
            return table.deal(by)

    def answer(
        self,
        by: str,
        item: int,
        said: Mapping[int, bool | None],
        key: str,
        number: int | None = None,
        seconds: float | None = None,
    ) -> Deal:
        """Store answers, by label id, to the ticket with this `number` or to none. The same `key` counts once."""
        with self._editing() as table:
            names = table.answers.labels.names
            told = {names[table.places[id]]: value for id, value in said.items() if id in table.places}
            if not told:
                raise FewaskError("That label was merged or removed meanwhile, so the answer has no place.")
            if ticket := table.take(number, item):
                why, extra = ticket["why"], {"asked": ticket["labels"]}
                self.project.tell(item, told, by, replace=True, seconds=seconds, why=why, key=key, extra=extra)
                self._share(table, ticket, said, by)
                if seconds is not None:  # a break counts for little
                    hand = table.hand(by)
                    hand["pace"] = 0.6 * hand["pace"] + 0.4 * min(seconds, 3 * hand["pace"] + 0.1)
            else:  # a correction, a retry, or the same question in a second tab: repeats are left out
                reply = Reply(item, told, by, replace=True, seconds=seconds, key=key, extra={"asked": []})
                self.project.tell_many([reply])
            table.answers = self.project.answers
            return table.deal(by)

    def undo(self, by: str, key: str) -> tuple[Question, Deal]:
        """Take back this person's last answer on the page, and give what it was about. If asked, it comes next."""
        with self._editing() as table:
            before = table.answers.position
            about = self.project.undo(by, key=key)
            answers = table.answers = self.project.answers
            if answers.position > before and (undone := answers.log[-1].undoes) is not None:
                turn = answers.log[undone]
                if not (extra := turn.extra or {}).keys() & {"asked", RULING}:
                    raise FewaskError("Your earlier answers were not given on this page. Correct them under Browse.")
                if asked := [id for id in extra.get("asked", ()) if id in table.places]:
                    table.withdraw_copies(turn.item, asked)
                    table.hand(by)["tickets"].insert(0, table.issue(turn.item, asked, turn.why, answers))
            return about, table.deal(by)

    def leave(self, by: str) -> None:
        """Hand this person's questions to whoever comes next, as when they go on under another name."""
        with self._editing(durable=False) as table:
            table.release(by)

    def tickets(self) -> list[Ticket]:
        """All that is queued, whether it waits or is with someone."""
        return list(_Table(self.project, self._clock()).tickets())

    def refill(self) -> list[Ticket]:
        """Learn from the answers so far and queue more questions, if it is time to. This is the slow call."""
        project, table = self.project, _Table(self.project, self._clock())
        if not table.is_hungry():
            return []
        cost, spare = project.cost, table.spare()
        if hurried := spare > ROUND:
            budget = spare * (cost.read + cost.decide * table.state["price"])
        else:  # the strategy says when to stop
            budget = ROUND * cost.of(len(table.ids))
        pending = [table.question(ticket) for ticket in table.tickets()]
        people = [by or None for by in table.present()] if self.overlap else None
        with project.frozen() as before:
            questions = project.ask(budget, pending=pending, fill=hurried, by=people)
            with self._editing(durable=False) as now:
                # After an edit the names may mean other labels, so this round is left for the next to redo.
                return now.add(questions, before, now.now - table.now) if now.revision == table.revision else []

    def _share(self, table: "_Table", ticket: Ticket, said: Mapping[int, bool | None], by: str) -> None:
        """The draw hangs on the ticket's number alone, so what was answered has no say in who sees it."""
        answered = [id for id in ticket["labels"] if said.get(id) is not None]
        drawn = self.overlap and np.random.default_rng(ticket["number"]).random() < self.overlap
        if drawn and answered and not ticket["again"]:
            table.queue([table.issue(ticket["item"], answered, ticket["why"], self.project.answers)])

    @contextmanager
    def _editing(self, durable: bool = True) -> Iterator["_Table"]:
        with self.project.transaction(durable):
            yield (table := _Table(self.project, self._clock()))
            self.project.records[RECORD] = table.state


class _Table:
    """The queue at one moment, with the answers and labels that it is checked against."""

    def __init__(self, project: Project, now: float) -> None:
        self.now, self.revision, self.ids = now, project.revision, project.label_ids
        self.answers, self.places = project.answers, {id: place for place, id in enumerate(self.ids)}
        empty = _State(
            issued=0, waiting=[], hands={}, revision=self.revision, round_seconds=0, price=1, dry=None, refilled=0
        )
        self.state: _State = project.records.get(RECORD, empty)
        if self.state["revision"] != self.revision:
            self._follow_edit(project.pool.erased | project.pool.set_aside.keys())

    def tickets(self) -> Iterator[Ticket]:
        yield from self.state["waiting"]
        for hand in self.state["hands"].values():
            yield from hand["tickets"]

    def question(self, ticket: Ticket) -> Question:
        return Question(ticket["item"], tuple(self.answers.labels.names[self.places[id]] for id in ticket["labels"]))

    def hand(self, by: str) -> _Hand:
        return self.state["hands"].setdefault(by, _Hand(seen=self.now, pace=FIRST_PACE, tickets=[]))

    def deal(self, by: str) -> Deal:
        hand = self.hand(by)
        hand["seen"] = self.now
        for away in [name for name, other in self.state["hands"].items() if self.now - other["seen"] > LEASE_SECONDS]:
            self.release(away)
        held = hand["tickets"] = [ticket for ticket in hand["tickets"] if self._check(ticket, by)]
        while len(held) < HAND and (ticket := self._nearest(by, held[-1] if held else None)):
            if self._check(ticket, by):
                held.append(ticket)
            elif ticket["barred"] and ticket["labels"]:
                continue
            self.state["waiting"].remove(ticket)
        dry: Stage = "others" if any(self.tickets()) else "done"
        stage: Stage = "asking" if held else dry if self._is_dry() else "learning"
        turns = self.answers.people.get(by or None, 0)
        return Deal(held[:HAND], stage, self.is_hungry(), self.revision, self.answers.count, turns)

    def release(self, by: str) -> None:
        self.state["waiting"][:0] = self.hand(by)["tickets"]
        del self.state["hands"][by]

    def take(self, number: int | None, item: int) -> Ticket | None:
        """Remove a ticket from wherever it is: it may have gone to someone else while its person was away."""
        for place in (*(hand["tickets"] for hand in self.state["hands"].values()), self.state["waiting"]):
            for at, ticket in enumerate(place):
                if ticket["number"] == number and ticket["item"] == item:
                    return place.pop(at)
        return None

    def issue(self, item: int, ids: list[int], why: str, answers: Answers) -> Ticket:
        """A new ticket. Cells that `answers` know are asked for a second opinion."""
        signs = answers.signs(np.array([item]))[0]
        again = [id for id in ids if signs[self.places[id]] != UNKNOWN]
        self.state["issued"] += 1
        ticket = Ticket(number=self.state["issued"], item=item, labels=ids, why=why, again=again, barred=[])
        if again:
            ticket["barred"] = [by or "" for by in answers.votes(item) if not self._open(ticket, by or "", answers)]
        return ticket

    def queue(self, tickets: Iterable[Ticket]) -> None:
        """Second opinions wait for someone who may never come, so only the newest are kept."""
        waiting = [*self.state["waiting"], *tickets]
        stale = {ticket["number"] for ticket in [t for t in waiting if t["barred"]][:-MOST_SECOND_OPINIONS]}
        self.state["waiting"] = [ticket for ticket in waiting if ticket["number"] not in stale]

    def withdraw_copies(self, item: int, ids: list[int]) -> None:
        """Once its first answer is undone, a question needs no second person yet."""
        waiting = self.state["waiting"]
        waiting[:] = [t for t in waiting if not (t["item"] == item and t["again"] and set(t["labels"]) <= set(ids))]

    def add(self, questions: list[Question], before: Answers, seconds: float) -> list[Ticket]:
        """Queue a round's questions, but for cells that an undo has brought back since it began."""
        labels, queued = before.labels, {(ticket["item"], id) for ticket in self.tickets() for id in ticket["labels"]}
        new = []
        for question in questions:
            ids = [self.ids[labels.index(name)] for name in question.labels]
            if ids := [id for id in ids if (question.item, id) not in queued]:
                new.append(self.issue(question.item, ids, question.why, before))
        self.queue(new)
        useful = any(by not in ticket["barred"] for ticket in new for by in self.present())
        self.state["dry"] = None if useful else [before.position, self.revision, self.present()]
        self.state["refilled"] = self.now
        self.state["round_seconds"] = max(seconds, 0.9 * self.state["round_seconds"])
        if new and not labels.single:
            self.state["price"] = sum(len(ticket["labels"]) for ticket in new) / len(new)
        return new

    def spare(self) -> int:
        """How many questions, beside those on the screens, must be left when a round begins, so that nobody waits.

        Each one is chosen without the answers before it, which costs. So where learning is quick there is none.
        """
        seconds = self.state["round_seconds"]
        paces = [self.state["hands"][by]["pace"] if by in self.state["hands"] else FIRST_PACE for by in self.present()]
        steady = 2 * seconds * sum(1 / max(pace, 0.01) for pace in paces)
        return min(MOST_SPARE, int(steady + min(2, seconds / QUICK_SECONDS)))

    def is_hungry(self) -> bool:
        def stock(by: str) -> int:
            held = self.state["hands"][by]["tickets"] if by in self.state["hands"] else []
            return len(held[1:]) + sum(by not in ticket["barred"] for ticket in self.state["waiting"])

        resting = self._is_dry() and self.now - self.state["refilled"] < DRY_SECONDS
        return not resting and min(map(stock, self.present())) <= self.spare()

    def present(self) -> list[str]:
        return [by for by, hand in self.state["hands"].items() if self.now - hand["seen"] < PRESENT_SECONDS] or [""]

    def _is_dry(self) -> bool:
        return self.state["dry"] == [self.answers.position, self.revision, self.present()]

    def _nearest(self, by: str, last: Ticket | None) -> Ticket | None:
        """The question that takes the least switching after `last`: on its item, on its labels, or else the oldest."""
        mine = [ticket for ticket in self.state["waiting"] if by not in ticket["barred"]]
        if last is None:
            return next(iter(mine), None)
        return max(mine, key=lambda t: (t["item"] == last["item"], t["labels"] == last["labels"]), default=None)

    def _check(self, ticket: Ticket, by: str) -> bool:
        """Narrow a ticket to what is still worth asking. Whether anything is left of it for this person."""
        if is_open := self._open(ticket, by, self.answers):
            ticket["labels"] = is_open
        elif ticket["again"]:
            ticket["barred"].append(by)
        else:
            ticket["labels"] = []
        return bool(is_open)

    def _open(self, ticket: Ticket, by: str, answers: Answers) -> list[int]:
        signs = answers.signs(np.array([ticket["item"]]))[0].tolist()
        mine = answers.votes(ticket["item"]).get(by or None, {}) if ticket["again"] else {}
        again = {id for id in ticket["again"] if self.places[id] not in mine}
        return [id for id in ticket["labels"] if signs[self.places[id]] == UNKNOWN or id in again]

    def _follow_edit(self, unusable: set[int]) -> None:
        """Keep what still has its item and its labels, so that nobody waits after an edit."""
        for place in (self.state["waiting"], *(hand["tickets"] for hand in self.state["hands"].values())):
            for ticket in place:
                ticket["labels"] = [id for id in ticket["labels"] if id in self.places]
                ticket["again"] = [id for id in ticket["again"] if id in self.places]
            place[:] = [ticket for ticket in place if ticket["labels"] and ticket["item"] not in unusable]
        self.state["revision"] = self.revision
