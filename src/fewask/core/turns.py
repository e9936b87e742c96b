"""From what a caller says to a checked entry of the log."""

import operator
import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from fewask.core.answers import Answers, Turn
from fewask.core.errors import ContradictionError, FewaskError
from fewask.core.labels import Labels

Said = dict[int, bool | None]


def checked_item(item: Any, size: int) -> int:
    """An item's position as a plain int."""
    if isinstance(item, bool) or not isinstance(item, int | np.integer) or not 0 <= item < size:
        raise FewaskError(f"Unknown item {item!r}. An item is its row's position, from 0 to {size - 1}.")
    return operator.index(item)


def answering_turn(
    answers: Answers,
    item: Any,
    said: Mapping[str, Any] | str,
    by: str | None,
    replace: bool = False,
    seconds: float | None = None,
    why: str = "",
) -> Turn:
    """The turn that records these answers. It is refused if it contradicts the same person's earlier ones."""
    labels, item = answers.labels, checked_item(item, answers.size)
    if not isinstance(by, str | None):
        raise FewaskError(f"`by` is the name of who answered, as text, not {by!r}.")
    values = _checked_values(labels, item, {said: True} if isinstance(said, str) else said)
    earlier = answers.votes(item).get(by, {})
    if not labels.independent and answers.conflict({}, values):
        raise ContradictionError(
            f"Item {item}: the answers {_spell(labels, _culprits(answers, {}, values))} "
            "contradict each other. Change one of them."
        )
    withdrawn: Said = {}
    if earlier and answers.conflict(earlier, values):
        withdrawn = _culprits(answers, values, earlier)
        if not replace:
            new = _culprits(answers, earlier, values)
            raise ContradictionError(
                f"Item {item}: {_spell(labels, new)} contradicts the earlier answer "
                f"{_spell(labels, withdrawn)}. Replace the earlier answer, or undo it first."
            )
    return Turn(item, values, by, tuple(withdrawn), at=time.time(), seconds=seconds, why=why)


def undoing_turn(answers: Answers, by: str | None) -> Turn:
    """The turn that takes back this person's latest turn that still stands."""
    for position in range(answers.position - 1, -1, -1):
        turn = answers.log[position]
        if turn.by == by and turn.undoes is None and position not in answers.undone:
            return Turn(turn.item, by=by, undoes=position, at=time.time())
    raise FewaskError(f"There is no answer{f' by {by!r}' if by else ''} to undo.")


def _checked_values(labels: Labels, item: int, said: object) -> Said:
    if not isinstance(said, Mapping):
        raise FewaskError(f"Item {item}: give the answers as {{label: True, False or None}}, not {said!r}.")
    values: Said = {}
    for name, value in said.items():
        if not (value is None or (isinstance(value, int | float | np.number | np.bool_) and value in (0, 1))):
            raise FewaskError(
                f"Item {item}, label {name!r}: {value!r} is no answer. Give True, False, or None to skip."
            )
        value = None if value is None else bool(value)
        if values.setdefault(labels.index(name), value) != value:
            raise ContradictionError(f"Item {item}: the label {name!r} has two different answers. Give one.")
    return values


def _culprits(answers: Answers, fixed: Said, others: Said) -> Said:
    """The answers among `others` that must go for the rest to agree with `fixed`."""
    kept, culprits = dict(fixed), {}
    for label, value in others.items():
        if answers.conflict(kept, {label: value}):
            culprits[label] = value
            if not fixed:  # among themselves: name the other side too
                return _culprits(answers, culprits, kept) | culprits
        elif value is not None:
            kept[label] = value
    return culprits


def _spell(labels: Labels, values: Said) -> str:
    return " and ".join(f"{'yes' if v else 'no'} to {labels.names[k]!r}" for k, v in list(values.items())[:5])
