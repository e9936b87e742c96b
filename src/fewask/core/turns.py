"""From what a caller says to checked entries of the log."""

import json
import math
import operator
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any

import numpy as np

from fewask.core.answers import FEE, Answers, Said, apply_turn
from fewask.core.arrays import Array
from fewask.core.errors import ContradictionError, FewaskError
from fewask.core.labels import Labels
from fewask.core.log import Turn

IMPORTED = "import"
"""Who is said to have given the labels that came with the items."""
_WHOLE, _NUMBER, _TEXT = (int, np.integer), (int, float, np.number, np.bool_), (str, type(None))


@dataclass(frozen=True)
class Reply:
    """One person's answers about one item, not yet checked. The fields are those of `Project.tell`."""

    item: Any
    answers: Mapping[str, Any] | str
    by: str | None = None
    _: KW_ONLY
    replace: bool = False
    seconds: float | None = None
    why: str = ""
    key: str | None = None
    extra: Mapping[str, Any] | None = None
    place: str = ""
    """Where it came from, such as a file's row. An error about it starts with this."""


def checked_item(item: Any, size: int) -> int:
    """An item's position as a plain int."""
    if isinstance(item, bool) or not isinstance(item, _WHOLE) or not 0 <= item < size:
        raise FewaskError(f"Unknown item {item!r}. An item is its row's position, from 0 to {size - 1}.")
    return operator.index(item)


def checked_rows(rows: Any, size: int) -> Array:
    """Positions as an array, from a list, an array, a range or a slice. `None` is all of them."""
    if rows is None or isinstance(rows, slice):
        return np.arange(*(rows or slice(None)).indices(size))
    rows = np.asarray(rows)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise FewaskError("Give the items as a list of their positions, such as [0, 3].")
    for extreme in (rows.min(), rows.max()) if rows.size else ():
        checked_item(int(extreme), size)
    return rows.astype(np.int64, copy=False)


def answering_turns(answers: Answers, replies: Iterable[Reply], erased: set[int], repeats: bool) -> list[Turn]:
    """The turns that record these replies, each checked against the log and against those before it.

    Without `repeats`, a yes or no that the person has already given is left out.
    """
    turns: list[Turn] = []
    standing: dict[tuple[int, str | None], Said] = {}
    for reply in replies:
        try:
            item, by = _checked_reply(reply, answers.size, erased), reply.by or None
            if (item, by) not in standing:
                standing[item, by] = answers.votes(item).get(by, {})
            turn = _answering_turn(answers, item, reply, standing[item, by], repeats)
        except FewaskError as error:
            raise type(error)(f"{reply.place}: {error}" if reply.place else str(error)) from None
        if turn.values:
            apply_turn(standing[item, by], turn)
            turns.append(turn)
    return turns


def imported_turns(truth: Array | None, first: int) -> Iterator[Turn]:
    """Free turns for a checked label matrix, whose row 0 is the item `first`."""
    if truth is None:
        return
    now, is_known = time.time(), ~np.isnan(truth)
    for row in np.flatnonzero(is_known.any(axis=1)).tolist():
        labels = np.flatnonzero(is_known[row])
        values = dict(zip(labels.tolist(), (truth[row, labels] == 1).tolist(), strict=True))
        yield Turn(first + row, values, IMPORTED, at=now, why="It came with the item.")


def undoing_turn(answers: Answers, by: str | None, key: str | None = None) -> Turn:
    """The turn that takes back this person's latest turn that still stands."""
    for position in range(answers.position - 1, -1, -1) if answers.people.get(by) else ():
        turn = answers.log[position]
        if turn.by == by and turn.values and position not in answers.undone:
            if turn.carried:
                raise FewaskError(
                    "Answers from before labels were merged or retired cannot be undone. Replace the answer instead."
                )
            return Turn(turn.item, by=by, undoes=position, at=time.time(), key=key)
    raise FewaskError(f"There is no answer{f' by {by!r}' if by else ''} to undo.")


def _checked_reply(reply: Reply, size: int, erased: set[int]) -> int:
    item = checked_item(reply.item, size)
    if item in erased:
        raise FewaskError(f"Item {item} was erased, and takes no answers. Leave it out.")
    for name, text in (("by", reply.by), ("why", reply.why), ("key", reply.key)):
        if not isinstance(text, _TEXT):
            raise FewaskError(f"`{name}` must be text, not {text!r}.")
    seconds: object = reply.seconds
    if seconds is not None and not (isinstance(seconds, Real) and 0 <= float(seconds) < math.inf):
        raise FewaskError(f"`seconds` is how long the answer took: a number, 0 or more, not {seconds!r}.")
    try:
        if reply.extra is not None:
            json.dumps(dict(reply.extra))
    except (TypeError, ValueError) as error:
        raise FewaskError(f"`extra` must be a mapping of plain JSON: {error}.") from None
    return item


def _answering_turn(answers: Answers, item: int, reply: Reply, earlier: Said, repeats: bool) -> Turn:
    labels = answers.labels
    values = _checked_values(labels, item, {reply.answers: True} if isinstance(reply.answers, str) else reply.answers)
    if labels.single and list(values.values()).count(False) == len(labels):
        raise ContradictionError(f"Item {item}: exactly one class applies, so not all can be no. Choose one, or skip.")
    if not labels.independent and answers.conflict({}, values):
        raise ContradictionError(
            f"Item {item}: the answers {_spell(labels, _culprits(answers, {}, values))} "
            "contradict each other. Change one of them."
        )
    withdrawn = _withdrawn(answers, item, earlier, values, reply.replace)
    if not repeats:
        values = {k: v for k, v in values.items() if v is None or earlier.get(k) != v or withdrawn}
    return Turn(
        item,
        values,
        reply.by or None,
        withdrawn,
        at=time.time(),
        seconds=None if reply.seconds is None else float(reply.seconds),
        why=reply.why or "",
        decisions=0 if FEE in (reply.extra or ()) else 1 if labels.single else len(values),
        key=reply.key,
        extra=reply.extra,
    )


def _withdrawn(answers: Answers, item: int, earlier: Said, values: Said, replace: bool) -> tuple[int, ...]:
    """The person's earlier answers that must go to make room for `values`."""
    if not earlier or not answers.conflict(earlier, values):
        return ()
    # Answers that contradict each other since a label was moved count as unknown, and give way without fuss.
    doubted = answers.clashes(earlier)
    stale = [k for k, v in earlier.items() if doubted[k] and answers.conflict(values, {k: v})]
    sound = {k: v for k, v in earlier.items() if not doubted[k]}
    culprits = _culprits(answers, values, sound) if answers.conflict(sound, values) else {}
    if culprits and not replace:
        raise ContradictionError(
            f"Item {item}: {_spell(answers.labels, _culprits(answers, sound, values))} contradicts the earlier "
            f"answer {_spell(answers.labels, culprits)}. Replace the earlier answer, or undo it first."
        )
    return (*stale, *culprits)


def _checked_values(labels: Labels, item: int, said: object) -> Said:
    if not isinstance(said, Mapping):
        raise FewaskError(f"Item {item}: give the answers as {{label: True, False or None}}, not {said!r}.")
    values: Said = {}
    for name, value in said.items():
        if not (value is None or (isinstance(value, _NUMBER) and value in (0, 1))):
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
