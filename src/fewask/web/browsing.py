"""Finding items in the pool, each with what is answered and predicted about it."""

import time
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from fewask.core.answers import NO, UNKNOWN, YES, Answers
from fewask.core.arrays import Array, blocks
from fewask.core.errors import FewaskError
from fewask.core.turns import checked_item
from fewask.project import Project
from fewask.web.cards import cards_of, searched_texts
from fewask.web.queue import Queue

PAGE = 25
LEAST_DOUBT = 0.01
SCAN_SECONDS = 2.0
"""A search that has run this long gives what it has, and the page asks for the rest."""
Among = Literal["all", "predicted", "answered", "mine", "yes", "no", "skipped"]


def browse(
    project: Project, queue: Queue, by: str, text: str, among: Among, label: int | None, after: int | None
) -> dict[str, Any]:
    """A page of the items that hold every word of `text`, or have it as their id; and the `after` of the next page.

    With a `label` (its id), `all` is the items that have it, whether by an answer or by prediction.
    """
    place = None if label is None else place_of(project, label)
    with project.frozen() as answers:
        rows = _candidates(answers, by, among, place)
    rows = rows[~np.isin(rows, list(project.pool.erased))]
    if after is not None:
        rows = rows[1 + np.argmax(rows == after) :] if after in rows else rows[:0]
    found: list[int] = []
    deadline, last = time.monotonic() + SCAN_SECONDS, None
    for block in map(rows.__getitem__, blocks(len(rows), max(len(project.labels), 1024))):
        hits = _matching(project, block, text)
        if len(hits) and (among == "predicted" or (among == "all" and place is not None)):
            yes = _guesses(project, queue, hits)[1] | (among == "all" and project.known(hits) == 1)
            hits = hits[yes.any(axis=1) if place is None else yes[:, place]]
        found += hits.tolist()
        if len(found) > PAGE or (time.monotonic() > deadline and block[-1] != rows[-1]):
            last = found[PAGE - 1] if len(found) > PAGE else int(block[-1])
            break
    return {"items": entries(project, queue, found[:PAGE]), "after": last}


def entries(project: Project, queue: Queue, rows: Sequence[int]) -> list[dict[str, Any]]:
    """Each item's card, with its `standing` and the labels that it is predicted to have."""
    if not rows:
        return []
    ids, aside, (proba, yes) = project.label_ids, project.pool.set_aside, _guesses(project, queue, np.array(rows))
    return [
        {
            "card": card,
            "set_aside": card["item"] in aside,
            "guesses": [[ids[place], round(float(chances[place]), 3)] for place in np.flatnonzero(applies)],
        }
        | standing(project, card["item"])
        for card, chances, applies in zip(cards_of(project, rows), proba, yes, strict=True)
    ]


def standing(project: Project, item: int) -> dict[str, Any]:
    """What is known of an item, and who said what, by label id. It needs no model."""
    ids = project.label_ids
    with project.frozen() as answers:
        signs, votes = answers.signs(np.array([checked_item(item, answers.size)]))[0], answers.votes(item)
    return {
        "known": [[ids[place], bool(signs[place] == YES)] for place in np.flatnonzero(signs)],
        "votes": [[ids[place], by or "", value] for by, said in votes.items() for place, value in said.items()],
    }


def doubts(project: Project) -> list[dict[str, Any]]:
    """The cells on which people disagree, then the answers most likely to be wrong, each with its item's card."""
    found = {(doubt.item, doubt.label): doubt for doubt in project.conflicts(PAGE)}
    conflicts = set(found)
    found |= {(doubt.item, doubt.label): doubt for doubt in project.review(PAGE) if doubt.wrong >= LEAST_DOUBT}
    ids = dict(zip(project.labels.names, project.label_ids, strict=True))
    return [
        {
            "card": card,
            "label": ids[doubt.label],
            "answer": doubt.answer,
            "wrong": doubt.wrong,
            "conflict": cell in conflicts,
            "votes": [[by or "", value] for by, value in doubt.votes.items()],
        }
        for (cell, doubt), card in zip(found.items(), cards_of(project, [item for item, _ in found]), strict=True)
    ]


def place_of(project: Project, id: int) -> int:
    """The position of the label with this id."""
    if id not in (ids := project.label_ids):
        raise FewaskError("That label was merged or removed meanwhile. Choose another.")
    return ids.index(id)


def _candidates(answers: Answers, by: str, among: Among, place: int | None) -> Array:
    """The pool in its own order; answered items with the newest first."""
    if among in ("all", "predicted"):
        return np.arange(answers.size)
    items, signs = answers.items[::-1], answers.values[::-1, slice(None) if place is None else [place]]
    if among == "skipped":
        skips = [
            (item, label) for item, labels in answers.skipped.items() for label in labels if place in (None, label)
        ]
        rows, places = np.array(skips[::-1], np.int64).reshape(-1, 2).T
        return np.array([*dict.fromkeys(rows[answers.signs(rows)[np.arange(len(rows)), places] == UNKNOWN])], np.int64)
    items = items[{"yes": signs == YES, "no": signs == NO}.get(among, signs != UNKNOWN).any(axis=1)]
    return items[[(by or None) in answers.votes(item) for item in items.tolist()]] if among == "mine" else items


def _matching(project: Project, rows: Array, text: str) -> Array:
    if not (words := text.casefold().split()):
        return rows
    lines = map(str.casefold, searched_texts(project, rows))
    holds = np.array([all(word in line for word in words) for line in lines])
    return rows[holds | (rows == project.pool.positions([text.strip()])[0])]


def _guesses(project: Project, queue: Queue, rows: Array) -> tuple[Array, Array]:
    """(rows, labels) probabilities, and the open cells that are shown as predicted yes.

    Nothing is predicted for an item that is set aside, nor for one that is about to be asked: it would sway the answer.
    """
    proba = project.predict_proba(rows=rows)
    hidden = np.isin(rows, [*project.pool.set_aside, *(ticket["item"] for ticket in queue.tickets())])
    return proba, project.decide(proba) & np.isnan(project.known(rows)) & ~hidden[:, None]
