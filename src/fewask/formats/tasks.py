"""What annotation tools exchange: items going out, and people's answers coming back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

ITEM_ID, GIVEN, NEWEST_LABEL = "item_id", "fewask_answers", "fewask_newest_label"
"""The fields that travel with an item: its id, the answers that it had, and the newest label that there was."""


@dataclass(frozen=True)
class Outgoing:
    """An item for another tool.

    data: what to show, and the user's columns. given: the answers so far. chosen: the labels that apply,
    with how likely each is. complete: whether every label is known, so that `chosen` is no prediction.
    asked: the labels to ask about, in a file of questions.
    """

    id: str
    data: Mapping[str, Any]
    given: Mapping[str, bool]
    chosen: Mapping[str, float]
    complete: bool
    newest_label: int
    asked: Sequence[str] = ()

    def fields(self) -> dict[str, Any]:
        """`data`, with the fields that travel with it."""
        return {**self.data, ITEM_ID: self.id, GIVEN: dict(self.given), NEWEST_LABEL: self.newest_label}


@dataclass(frozen=True)
class Ballot:
    """One person's word about an item.

    cells: yes, no or skip by label. listed: the labels that they chose, so that all others are no.
    skipped: they passed over the whole item. control: the tool's field that each listed label came from.
    unsure: the list is empty, which may mean that none applies or that nobody looked.
    """

    by: str | None = None
    cells: Mapping[str, bool | None] = field(default_factory=dict)
    listed: Sequence[str] | None = None
    skipped: bool = False
    seconds: float | None = None
    control: Mapping[str, str] = field(default_factory=dict)
    unsure: bool = False


@dataclass(frozen=True)
class Task:
    """An item from another tool. place: where it is in the file."""

    place: str
    data: dict[str, Any]
    ballots: list[Ballot]
