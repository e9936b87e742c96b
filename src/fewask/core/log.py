"""The append-only log of what people said."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, overload

PAGE = 4096


@dataclass(frozen=True, slots=True)
class Turn:
    """One entry of the log: a person's answers about one item, or the undoing of an earlier entry."""

    item: int
    values: Mapping[int, bool | None] = field(default_factory=dict)
    by: str | None = None
    withdrawn: tuple[int, ...] = ()
    """The labels whose earlier answers by this person the turn replaces."""
    undoes: int | None = None
    """The position in the log of the turn that this one takes back."""
    at: float = 0.0
    seconds: float | None = None
    why: str = ""
    decisions: int = 0
    """How many decisions it is charged for. With 0, reading the item is free too."""
    carried: bool = False
    """Whether it restates earlier answers after labels were merged or retired, so that nobody said it anew."""
    key: str | None = None
    """The caller's name for the turn. No two turns have the same."""
    extra: Mapping[str, Any] | None = None
    """The caller's own notes, as plain JSON."""


class Log:
    """A list of turns that only grows. The first `stored` stay on disk until `fetch(start, stop)` is needed."""

    def __init__(self, stored: int = 0, fetch: Callable[[int, int], list[Turn]] | None = None) -> None:
        self._turns: list[Any] = [None] * stored
        self._fetch = fetch

    def __len__(self) -> int:
        return len(self._turns)

    def __iter__(self) -> Iterator[Turn]:
        return (turn for start in range(0, len(self), PAGE) for turn in self[start : start + PAGE])

    @overload
    def __getitem__(self, at: int) -> Turn: ...
    @overload
    def __getitem__(self, at: slice) -> list[Turn]: ...
    def __getitem__(self, at: int | slice) -> Turn | list[Turn]:
        wanted = range(len(self))[at] if isinstance(at, slice) else (at % len(self),) if self._turns[at] is None else ()
        if self._fetch and (missing := [position for position in wanted if self._turns[position] is None]):
            start, stop = min(missing), max(missing) + 1
            self._turns[start:stop] = self._fetch(start, stop)
        return self._turns[at]

    def __copy__(self) -> "Log":
        twin = Log(0, self._fetch)
        twin._turns = self._turns.copy()
        return twin

    def append(self, turn: Turn) -> None:
        self._turns.append(turn)
