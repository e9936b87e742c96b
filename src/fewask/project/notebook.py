"""The half of a project that needs no model: its answers, labels, settings and records."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Self

from fewask.core import label_edits
from fewask.core.answers import RULING, Answers
from fewask.core.arrays import Array
from fewask.core.carrying import carried_turns
from fewask.core.errors import FewaskError
from fewask.core.labels import Labels
from fewask.core.questions import Cost, Question
from fewask.core.turns import Reply, answering_turns, checked_rows, undoing_turn
from fewask.store.database import Database
from fewask.store.ledger import Ledger
from fewask.store.pool import Pool
from fewask.store.records import Records


class Notebook:
    """Every call sees what other threads and processes have written, and every change is all or nothing."""

    def __init__(self, database: Database) -> None:
        self._database, self._ledger = database, Ledger(database)
        self.pool = Pool(database)
        """The items, with their ids and the user's own columns."""
        self.records = Records(database, "records")
        """A lasting dict from names to plain JSON, for the caller's own notes."""

    def __len__(self) -> int:
        return self.answers.size

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Leave the project as one file that can be copied. No answer depends on it: each was saved when told."""
        try:
            if not self._database.closed:
                self._ledger.save_snapshot()
        finally:
            self._database.close()

    @property
    def path(self) -> Path | None:
        return self._database.path

    @property
    def answers(self) -> Answers:
        """The log, and what it makes known. Where other threads tell, read it through `frozen`."""
        return self._ledger.sync().answers

    @property
    def labels(self) -> Labels:
        return self._ledger.sync().edition.labels

    @property
    def label_ids(self) -> tuple[int, ...]:
        """A number for each label that lasts as long as its answers do, whatever its name and place."""
        return self._ledger.sync().edition.ids

    @property
    def revision(self) -> int:
        """Moves when the labels or the items are edited. Questions from an older revision may be out of date."""
        return self._ledger.sync().edition.revision

    @property
    def cost(self) -> Cost:
        return Cost(**self._ledger.settings["cost"])

    @property
    def audit(self) -> float:
        return float(self._ledger.settings["audit"])

    @property
    def planned(self) -> float | None:
        return self._ledger.settings["planned"]

    @property
    def spent(self) -> float:
        """What the answers that were not undone cost, at the present `cost`."""
        return self.answers.spent(self.cost)

    def frozen(self) -> AbstractContextManager[Answers]:
        """`with project.frozen() as answers`: the answers so far, unmoved by what is told meanwhile."""
        return self._ledger.frozen()

    def transaction(self, durable: bool = True) -> AbstractContextManager[None]:
        """Make the tells and changes to `records` inside one step, with no other writer in between.

        Keep it short, and do not ask or predict in it. Without `durable`, a power cut may take it back.
        """
        return self._database.transaction(durable)

    def tell(
        self,
        item: int,
        answers: Mapping[str, bool | None] | str,
        by: str | None = None,
        *,
        replace: bool = False,
        seconds: float | None = None,
        why: str = "",
        key: str | None = None,
        extra: Mapping[str, Any] | None = None,
    ) -> bool:
        """Record answers about one item, asked for or not. `None` is a skip, and a bare name a yes to it.

        They are on the disk when this returns. An answer that contradicts an earlier one by the same person
        is refused, unless `replace` is set. A second call with the same `key` records nothing and gives False.
        """
        reply = Reply(item, answers, by, replace=replace, seconds=seconds, why=why, key=key, extra=extra)
        return bool(self._record([reply], repeats=True))

    def rule(self, item: int, answers: Mapping[str, bool], by: str | None = None, *, key: str | None = None) -> bool:
        """Confirm or correct answers after a second look. A ruling outranks all votes, which are kept."""
        return self.tell(item, answers, by, replace=True, why="It was reviewed.", key=key, extra={RULING: True})

    def tell_many(self, replies: Iterable[Reply]) -> int:
        """Record all of the replies or, if one is refused, none. Gives how many were news.

        A yes or no that the same person has already given is left out. A skip counts each time.
        """
        recorded = self._record(list(replies), repeats=False)
        self._ledger.save_snapshot()
        return recorded

    def undo(self, by: str | None = None, *, key: str | None = None) -> Question:
        """Take back this person's latest `tell`, which reopens all that it settled. Gives its question.

        A second call with the same `key` takes back nothing more.
        """
        with self._ledger.writing() as edition:
            answers, done = self._ledger.answers, edition.turns.position(key)
            turn = undoing_turn(answers, by or None, key) if done is None else answers.log[done]
            if turn.undoes is None:
                raise FewaskError(f"The key {key!r} belongs to an answer. Give the undo its own.")
            if done is None:
                edition.turns.append([turn])
            undone = answers.log[turn.undoes]
        return Question(turn.item, tuple(edition.labels.names[label] for label in sorted(undone.values)), undone.why)

    def known(self, rows: Any = None) -> Array:
        """(items, labels) of 1, 0 and NaN: the answers, and all that they imply."""
        with self.frozen() as answers:
            return answers.matrix(checked_rows(rows, answers.size))

    def origins(self, rows: Any = None) -> Array:
        """(items, labels): 2 where a cell was answered, 1 where an answer implies it, and 0 where it is predicted."""
        with self.frozen() as answers:
            return answers.origins(checked_rows(rows, answers.size))

    def add_label(self, name: str, description: str = "", parents: str | Iterable[str] = ()) -> None:
        """Add a label as the last. It starts unknown, but for what its parents' answers imply."""
        self._edit(label_edits.added, name, description, parents)

    def rename_label(self, old: str, new: str) -> None:
        self._edit(label_edits.renamed, old, new)

    def describe_label(self, name: str, description: str) -> None:
        self._edit(label_edits.described, name, description)

    def move_label(self, name: str, parents: str | Iterable[str] | None) -> None:
        """Put a label under other parents, or under none. Answers that then contradict each other are asked again."""
        self._edit(label_edits.moved, name, parents)

    def merge_labels(self, names: str | Iterable[str], into: str, same: bool = False) -> None:
        """Make one label of several. `into` is a new name, or a label that is merged with the others.

        A yes to any is a yes to it. It takes a no to all to make a no, unless they meant the `same`.
        """
        self._edit(label_edits.merged, names, into, same)

    def retire_label(self, name: str) -> None:
        """Take a label out. What its answers implied about other labels stays known."""
        self._edit(label_edits.retired, name)

    def ask_again(self, name: str) -> None:
        """Set aside all answers to a label whose meaning has changed, so that it is asked anew."""
        self._edit(label_edits.asked_again, name)

    def _record(self, replies: list[Reply], repeats: bool) -> int:
        with self._ledger.writing() as edition:
            turns = answering_turns(self._ledger.answers, edition.turns.unseen(replies), edition.erased, repeats)
            edition.turns.append(turns)
        return len(turns)

    def _edit(self, plan: Callable[..., label_edits.Edit], *arguments: Any) -> None:
        with self._ledger.writing() as edition:
            edit, new_id = plan(edition.labels, *arguments), self._ledger.new_label_id()
            ids = tuple(new_id if old is None else edition.ids[old] for old in edit.kept)
            carried = list(carried_turns(self._ledger.answers, edit))
            self._ledger.write_labels(edit.labels, ids, edit.change, carried)
            same_cells = ids == edition.ids and edit.labels.parents == edition.labels.parents
            self._ledger.revise(keep=("featurizer", "answers", "forecast") if same_cells else ("featurizer",))
        self._ledger.save_snapshot()
