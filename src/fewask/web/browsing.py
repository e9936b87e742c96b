"""Finding items in the pool, each with what is answered and predicted about it."""

import time
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np

from fewask.core.answers import NO, UNKNOWN, YES, Answers
from fewask.core.arrays import BLOCK_CELLS, Array
from fewask.core.errors import FewaskError
from fewask.core.turns import checked_item
from fewask.project import Project
from fewask.web.cards import cards_of, holding
from fewask.web.queue import Queue

PAGE = 25
LEAST_DOUBT = 0.01
FIRST_BLOCK = 128
SCAN_SECONDS = 0.25
"""A search that has run this long gives what it has, and the page asks for the rest."""
Among = Literal["all", "predicted", "answered", "mine", "yes", "no", "skipped"]


def browse(
    project: Project, queue: Queue, by: str, text: str, among: Among, label: int | None, after: int | None
) -> dict[str, Any]:
    """A page of the item with the id `text`, then those that hold all of its words; and the `after` of the next page.

    With a `label` (its id), `all` is the items that have it, whether by an answer or by prediction.
    """
    place = None if label is None else place_of(project, label)
    with project.frozen() as answers:
        rows = _candidates(answers, by, among, place, after)
    rows = rows[~np.isin(rows, list(project.pool.erased))]

    def wanted(hits: Array) -> list[int]:
        if len(hits) and (among == "predicted" or (among == "all" and place is not None)):
            yes = _guesses(project, queue, hits)[1] | (among == "all" and project.known(hits) == 1)
            hits = hits[yes.any(axis=1) if place is None else yes[:, place]]
        return hits.tolist()

    is_named = np.isin(rows, [item for item in project.pool.positions([text.strip()]) if item is not None])
    found, rows = wanted(rows[is_named]) if after is None else [], rows[~is_named]
    deadline, last = time.monotonic() + (0 if found else SCAN_SECONDS), None
    for block in _growing(rows, BLOCK_CELLS // max(len(project.labels), 256)):
        found += wanted(block[holding(project, block, text.split())])
        if len(found) > PAGE or (time.monotonic() >= deadline and block[-1] != rows[-1]):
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


def _candidates(answers: Answers, by: str, among: Among, place: int | None, after: int | None) -> Array:
    """The pool in its own order; answered items with the newest first. `after` may have been corrected since."""
    if among in ("all", "predicted"):
        return np.arange(answers.size)[0 if after is None else after + 1 :]
    end = None if after is None else int(np.argmax(np.r_[answers.items == after, True]))
    items, signs = answers.items[:end][::-1], answers.values[:end, slice(None) if place is None else [place]][::-1]
    if among == "skipped":
        skips = [
            (item, label) for item, labels in answers.skipped.items() for label in labels if place in (None, label)
        ]
        rows, places = np.array(skips, np.int64).reshape(-1, 2).T
        return items[np.isin(items, rows[answers.signs(rows)[np.arange(len(rows)), places] == UNKNOWN])]
    items = items[{"yes": signs == YES, "no": signs == NO}.get(among, signs != UNKNOWN).any(axis=1)]
    return items[[(by or None) in answers.votes(item) for item in items.tolist()]] if among == "mine" else items


def _growing(rows: Array, most: int) -> Iterator[Array]:
    """Blocks that start small, since the first often fills the page."""
    size = FIRST_BLOCK
    while len(rows):
        yield rows[:size]
        rows, size = rows[size:], min(2 * size, most)


def _guesses(project: Project, queue: Queue, rows: Array) -> tuple[Array, Array]:
    """(rows, labels) probabilities, and the open cells that are shown as predicted yes.

    Nothing is predicted for an item that is set aside, nor for one that is about to be asked: it would sway the answer.
    """
    proba = project.predict_proba(rows=rows)
    hidden = np.isin(rows, [*project.pool.set_aside, *(ticket["item"] for ticket in queue.tickets())])
    return proba, project.decide(proba) & np.isnan(project.known(rows)) & ~hidden[:, None]
