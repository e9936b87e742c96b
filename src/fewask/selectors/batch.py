"""A batch of questions that never costs more than its budget."""

from collections.abc import Iterable

from fewask.core.labels import Labels
from fewask.core.questions import Cost, Question


class Batch:
    """Cells of one item join in one question, so the item is read once.

    In a single-label task, a question is one decision however many classes it offers.
    """

    def __init__(self, labels: Labels, cost: Cost, budget: float) -> None:
        self.labels, self.cost, self.left = labels, cost, budget
        self.cells: dict[int, list[int]] = {}
        self.whole_items = labels.single or not cost.decide
        """Whether a question on all of an item's labels costs no more than one on a single label."""
        self._why: dict[int, str] = {}
        self._apart: set[int] = set()

    def __len__(self) -> int:
        return len(self.cells)

    def room(self, item: int | None = None) -> int:
        """How many more labels are affordable for this item, or for one that is not in the batch yet."""
        decisions = self.cost.decisions_within(self.left + (self.cost.read if item in self.cells else 0))
        if self.labels.single:
            return len(self.labels) if decisions or item in self.cells else 0
        return decisions

    def add(self, item: int, labels: Iterable[int], why: str = "", apart: bool = False) -> int:
        """Add as many of the labels as are affordable, in their order. Returns how many were added.

        With `apart`, which suits only free reading, each of the item's labels is a question of its own.
        """
        item = int(item)
        held = self.cells.get(item, [])
        seen = set(held)
        new = [label for label in map(int, labels) if label not in seen][: self.room(item)]
        if new:
            decisions = int(not held) if self.labels.single else len(new)
            self.left -= self.cost.of(decisions) - (self.cost.read if held else 0)
            self.cells[item] = held + new
            self._why.setdefault(item, why)
            if apart and not self.labels.single:
                self._apart.add(item)
        return len(new)

    def questions(self) -> list[Question]:
        names = self.labels.names
        return [
            Question(item, tuple(names[label] for label in sorted(part)), self._why[item])
            for item, labels in self.cells.items()
            for part in ([[label] for label in labels] if item in self._apart else [labels])
        ]
