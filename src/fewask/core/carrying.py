"""Restating answers about labels that are merged or retired, so that what they made known stays known."""

import time
from collections.abc import Iterator

import numpy as np

from fewask.core.answers import NO, RULING, UNKNOWN, YES, Answers, Votes, as_signs
from fewask.core.arrays import Array, blocks
from fewask.core.label_edits import Edit
from fewask.core.log import Turn


def carried_turns(answers: Answers, edit: Edit) -> Iterator[Turn]:
    """For each person who answered about a label that goes: what that said about the labels that stay."""
    if not edit.carries:
        return
    gone = set(range(len(answers.labels))) - set(edit.kept)
    items = list({turn.item: None for turn in answers.log if not gone.isdisjoint(turn.values)})
    for block in blocks(len(items), len(answers.labels) * len(answers.weights)):
        yield from _turns(answers, edit, gone, [(item, answers.votes(item)) for item in items[block]], None)
        rulings = [ruling for item in items[block] for ruling in _upheld_rulings(answers, item)]
        yield from _turns(answers, edit, gone, rulings, {RULING: True})


def _upheld_rulings(answers: Answers, item: int) -> Iterator[tuple[int, Votes]]:
    """Without what a later ruling has overturned."""
    for by, said in answers.rulings(item):
        (stands,) = answers.signs(np.array([item]))
        yield item, {by: {label: yes for label, yes in said.items() if stands[label] == (YES if yes else NO)}}


def _turns(
    answers: Answers, edit: Edit, gone: set[int], votes: list[tuple[int, Votes]], extra: dict[str, bool] | None
) -> Iterator[Turn]:
    ballots, now = [(item, by, said) for item, cast in votes for by, said in cast.items()], time.time()
    given = as_signs([said for _, _, said in ballots], len(answers.labels))
    carried = _fewest(edit, given, _restated(answers, edit, votes, given))
    for row in np.flatnonzero(given[:, list(gone)].any(axis=1) & carried.any(axis=1)).tolist():
        (item, by, _), signs = ballots[row], carried[row]
        values = {label: bool(signs[label] == YES) for label in np.flatnonzero(signs).tolist()}
        yield Turn(item, values, by, at=now, why=f"Carried over: {edit.change}.", carried=True, extra=extra)


def _restated(answers: Answers, edit: Edit, votes: list[tuple[int, Votes]], given: Array) -> Array:
    """(ballots, new labels) signs of all that each ballot says. `given` has a row for each person in `votes`."""
    yes, no = answers.labels.settle(given == YES, given == NO)
    implied = yes.astype(np.int8) - no
    signs = _kept(edit, implied)
    for label, members in edit.merged.items():
        denies = (given[:, members] == NO).any(axis=1)
        signs[:, label], start = _either(implied[:, members], denies & edit.same), 0
        for item, cast in votes:
            rows = slice(start, start := start + len(cast))
            if len(cast) > 1:
                (stands,) = _either(answers.signs(np.array([item]))[:, members], denies[rows].any() & edit.same)
                _uphold(stands, signs[rows, label], denies[rows], list(answers.says(cast).values()))
    if edit.labels.single:  # an item of a retired class belongs to none of the others, and is asked again
        signs[(signs == NO) & (implied == YES).any(axis=1, keepdims=True)] = UNKNOWN
    return signs


def _either(members: Array, denied: Array) -> Array:
    """(rows,) signs of the merged label, from (rows, members) signs. Where it is `denied`, one no is enough."""
    no = np.where(denied, (members == NO).any(axis=1), (members == NO).all(axis=1))
    return np.where((members == YES).any(axis=1), YES, np.where(no, NO, UNKNOWN))


def _uphold(stands: int, own: Array, denies: Array, says: list[float]) -> None:
    """Make several people's `own` signs for a merged label come to what `stands` by the old labels, in place.

    Its noes may each be another person's, and a yes that was outvoted or overruled may now meet nobody's no.
    """
    if stands == NO and NO not in own:
        own[np.flatnonzero(denies & (own == UNKNOWN))[-1:]] = NO
    if np.sign(own @ says) != stands:
        own[own != stands] = UNKNOWN


def _fewest(edit: Edit, given: Array, signs: Array) -> Array:
    """(ballots, new labels): the fewest of the `signs` that, with the answers that are kept, say all of them."""
    new, stays = edit.labels, _kept(edit, given)
    yes = (signs == YES) & ~new.settle(stays == YES, stays == NO)[0]
    no = (signs == NO) & ~new.settle(yes | (stays == YES), stays == NO)[1]
    return (yes & ~(yes @ new.edges > 0)).astype(np.int8) - (no & ~(no @ new.edges.T > 0))


def _kept(edit: Edit, signs: Array) -> Array:
    """The old labels' columns in their new places, and unknown for a label that is new."""
    return signs[:, [label or 0 for label in edit.kept]] * np.array([label is not None for label in edit.kept])
