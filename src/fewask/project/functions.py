"""A Python function, such as a rule or a language model, as one more annotator."""

from collections.abc import Callable, Mapping
from typing import Any

from fewask.core.answers import FEE
from fewask.core.errors import FewaskError
from fewask.core.questions import Cost, Question
from fewask.core.turns import Reply
from fewask.project.notebook import Notebook

Annotator = Callable[[Any, tuple[str, ...]], Mapping[str, bool | None] | None]


def annotate(
    project: Notebook,
    ask: Callable[[float, list[Question]], list[Question]],
    function: Annotator,
    budget: float,
    by: str,
    cost: Cost,
) -> int:
    """Put the questions of `ask(budget, pending)` to the function. Gives how many yeses and noes it gave.

    What it passes on is not recorded, since a skip would keep the cell from people too.
    """
    if project.answers.people.get(by) and by not in project.answers.fees:
        raise FewaskError(f"A person has answered as {by!r}. Give the function another name with `by`.")
    passed, before = list[Question](), project.answers.count
    while questions := ask(budget, passed):
        items, single = project.pool.items([question.item for question in questions]), project.labels.single
        for row, question in enumerate(questions):
            said = function(items.iloc[row] if hasattr(items, "iloc") else items[row], question.labels)
            if not isinstance(said, Mapping | None):
                raise FewaskError(f"{by} must give {{label: True, False or None}}, or None, and not {said!r}.")
            given = {label: yes for label, yes in (said or {}).items() if yes is not None}
            fee = float(cost.of(1 if single else len(question.labels)))
            project.tell_many([Reply(question.item, given, by, why=question.why, extra={FEE: fee}, place=by)])
            if left := tuple(label for label in question.labels if label not in given):
                passed.append(Question(question.item, left))
            budget = max(0.0, budget - fee)
    return project.answers.count - before
