"""From what other tools list to yes, no and unknown for each label."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewask.core.arrays import Array
from fewask.core.errors import FewaskError
from fewask.core.labels import Labels
from fewask.formats.label_cells import LabelFinder
from fewask.formats.layout import Options
from fewask.formats.tasks import GIVEN, NEWEST_LABEL, Ballot, Task

Cells = dict[int, bool | None]


@dataclass(frozen=True)
class Said:
    """Answers about one item, by label, as a file holds them.

    echo: fewask itself wrote them into the file, so they only fill cells that the project does not know.
    """

    item: int
    cells: Cells
    place: str
    by: str | None = None
    seconds: float | None = None
    why: str = ""
    echo: bool = False


def task_answers(
    tasks: Sequence[tuple[int, Task]], labels: Labels, label_ids: Sequence[int], options: Options
) -> tuple[list[Said], list[str]]:
    """What these tasks say, each about the item beside it; and notes for the user."""
    finder = LabelFinder(labels)
    ballots = [ballot for _, task in tasks for ballot in task.ballots]
    ours = {field for ballot in ballots for name, field in ballot.control.items() if finder.find(name) is not None}
    others = {field for ballot in ballots for field in ballot.control.values()} - ours if ours else set()
    said, unsure = [], 0
    for item, task in tasks:
        try:
            given, newest = task.data.get(GIVEN), task.data.get(NEWEST_LABEL)
            # A label that was added, or asked again, after the file went out was not on offer in it.
            offered = np.less_equal(label_ids, newest if isinstance(newest, int) else np.inf)
            sent: Cells = {
                label: bool(yes)
                for name, yes in (given.items() if isinstance(given, dict) else ())
                if (label := finder.find(name)) is not None and offered[label]
            }
            said += [Said(item, sent, task.place, echo=True)] if sent else []
            settled = _settled(sent, labels)
            for ballot in task.ballots:
                if ballot.unsure and options.empty != "no":
                    unsure += bool(np.isnan(settled[offered]).any())
                    continue
                cells = _cells(ballot, finder, others, offered, options.partial)
                if ballot.listed is None or not sent or any(settled[label] != yes for label, yes in cells.items()):
                    seconds = ballot.seconds if isinstance(ballot.seconds, int | float) else None
                    said.append(Said(item, cells, task.place, ballot.by and str(ballot.by), seconds))
        except FewaskError as error:
            raise FewaskError(f"{task.place}: {error}") from None
    notes = [f"The field {field!r} holds none of the labels, and is left out." for field in sorted(others)]
    if unsure:
        notes.append(f"Items that list no label stay unknown: {unsure:,} (--empty no says that none applies).")
    return said, notes


def _settled(cells: Cells, labels: Labels) -> Array:
    truth = np.full((1, len(labels)), np.nan)
    truth[0, list(cells)] = list(cells.values())
    yes, no = labels.settle(truth == 1, truth == 0)
    return np.where(yes == no, np.nan, yes)[0]


def _cells(ballot: Ballot, finder: LabelFinder, others: set[str], offered: Array, partial: bool) -> Cells:
    labels = finder.labels
    if ballot.skipped:
        return dict.fromkeys(np.flatnonzero(offered).tolist())
    if ballot.listed is None:
        return {finder.position(name): value for name, value in ballot.cells.items()}
    chosen = [finder.position(name) for name in ballot.listed if ballot.control.get(name) not in others]
    yes = dict.fromkeys(chosen, True)
    if labels.single or (partial and chosen):
        return dict(yes)
    implied = _settled(dict(yes), labels) == 1
    return {**dict.fromkeys(np.flatnonzero(offered & ~implied).tolist(), False), **yes}
