"""The answers that are likeliest to be wrong, and the second opinions that are worth asking."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fewask.core.answers import ANSWERED, Answers, as_signs
from fewask.core.arrays import Array, State, blocks
from fewask.core.reliability import UNIT, chance, logit
from fewask.quality.agreement import slip_rate

if TYPE_CHECKING:
    from fewask.engine.keeper import Bench

KEPT = 2000
MOST_VOTES = 3
SECOND_OPINION = "A second opinion, on a question that is easy to get wrong."


@dataclass(frozen=True)
class Doubt:
    """An answer that stands, and the case against it."""

    item: int
    label: str
    answer: bool
    wrong: float
    """The chance that it is wrong."""
    proba: float | None
    """The model's probability of a yes without this answer. None where no model was asked."""
    votes: dict[str, bool]
    """Who said or implied what. Someone with no name is ""."""


def doubts(bench: Bench, count: int) -> list[Doubt]:
    """The `count` most doubtful answers that have had no ruling, by the present model."""
    answers, note = bench.engine.answers, _suspects(bench, fresh=True, count=count)
    return [_doubt(answers, *found) for found in _ranked(answers, note)[:count]]


def conflicts(answers: Answers) -> list[Doubt]:
    """The cells on which people disagree and nobody has ruled, the closest vote first."""
    found = []
    for item in answers.revisited():
        if len(votes := answers.votes(item)) > 1:
            signs, given = answers.implied(list(votes.values())), as_signs(list(votes.values()), len(answers.labels))
            split = (signs > 0).any(axis=0) & (signs < 0).any(axis=0) & given.any(axis=0)
            if split.any():
                support = np.abs(answers.support(np.array([item]))[0])
                labels = np.flatnonzero(split & ~_ruled(answers, item)).tolist()
                found += [_doubt(answers, item, label, float(chance(-UNIT * support[label])), None) for label in labels]
    return sorted(found, key=lambda doubt: -doubt.wrong)


def second_opinions(bench: Bench, people: Collection[str | None], least: float) -> Iterator[tuple[int, int]]:
    """Cells that are wrong with a chance over `least`, and that one of these people has not seen. Likeliest first."""
    answers = bench.engine.answers
    for item, label, wrong, _ in _ranked(answers, _suspects(bench, fresh=False)):
        if wrong <= least:
            return
        votes = answers.votes(item)
        seen = zip(votes.items(), answers.implied(list(votes.values()))[:, label], strict=True)
        voters = {by for (by, said), sign in seen if sign or label in said}
        if len(voters) < MOST_VOTES and set(people) - voters:
            yield item, label


def _suspects(bench: Bench, fresh: bool, count: int = 0) -> State:
    """The given answers that the model likes least, with its probabilities. They are kept until the log has grown."""
    from fewask.checking.held_out import held_out, is_due

    engine, answers, note = bench.engine, bench.engine.answers, bench.edition.caches.get("doubts")
    if note and (
        note["position"] == answers.position and count <= KEPT if fresh else not is_due(engine, int(note["position"]))
    ):
        return note
    items = np.setdiff1d(answers.training_set()[0], list(bench.unusable)).astype(np.int64)
    row, label = np.nonzero(answers.origins(items) == ANSWERED)
    proba = held_out(engine, items)[row, label].clip(1e-4, 1 - 1e-4)
    slip = slip_rate(np.where(answers.signs(items)[row, label] > 0, proba, 1 - proba))
    note = {"items": items[row], "labels": label, "proba": proba}
    note["unit"] = np.array(-logit(np.array(slip)) if set(answers.weights.values()) <= {1.0} else UNIT)
    kept = np.argsort(-_wrong(answers, note), kind="stable")[: 2 * max(count, KEPT)]
    note |= {name: note[name][kept] for name in ("items", "labels", "proba")} | {"position": np.array(answers.position)}
    bench.edition.caches.put("doubts", note)
    return note


def _wrong(answers: Answers, note: State) -> Array:
    """The model's log odds and those of the votes, added up. 0 for a cell that is no longer known."""
    items, row = np.unique(note["items"], return_inverse=True)
    support = np.zeros(len(row))
    for part in blocks(len(items), len(answers.labels)):
        inside = (row >= part.start) & (row < part.stop)
        support[inside] = answers.support(items[part])[row[inside] - part.start, note["labels"][inside]]
    return chance(-np.sign(support) * logit(note["proba"]) - note["unit"] * np.abs(support)) * (support != 0)


def _ranked(answers: Answers, note: State) -> list[tuple[int, int, float, float]]:
    wrong = _wrong(answers, note)
    order = np.argsort(-wrong, kind="stable")[: np.count_nonzero(wrong)]
    found = zip(
        *(column[order].tolist() for column in (note["items"], note["labels"], wrong, note["proba"])), strict=True
    )
    return [cell for cell in found if not _ruled(answers, cell[0])[cell[1]]]


def _ruled(answers: Answers, item: int) -> Array:
    rulings = [said for _, said in answers.rulings(item)]
    return np.count_nonzero(answers.implied(rulings), axis=0) > 0 if rulings else np.zeros(len(answers.labels), bool)


def _doubt(answers: Answers, item: int, label: int, wrong: float, proba: float | None) -> Doubt:
    votes = answers.votes(item)
    signs = answers.implied(list(votes.values()))[:, label].tolist()
    cast = {by or "": sign > 0 for by, sign in zip(votes, signs, strict=True) if sign}
    stands = bool(answers.signs(np.array([item]))[0, label] > 0)
    return Doubt(item, answers.labels.names[label], stands, wrong, proba, cast)
