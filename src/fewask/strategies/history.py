"""What strategies remember of earlier rounds. It is all in `Round.memory`, so it is stored with the project.

A new round begins when the known cells have changed, so asking twice with no answer in between moves nothing.
"""

import weakref

import numpy as np

from fewask.learners.base import Model
from fewask.strategies.round import Round

_LOADED: dict[int, Model] = {}
"""Models by the identity of their stamp in a memory. Each goes when its stamp does, and saves only a `load`."""


def round_number(round: Round) -> int:
    """How many earlier rounds have called this, from 0."""
    if not np.array_equal(round.memory.get("round/answers", ()), round.answers.changed):
        round.memory["round/answers"] = round.answers.changed.copy()
        round.memory["round/number"] = np.array(round.memory.get("round/number", -1) + 1)
    return int(round.memory["round/number"])


def recent_models(round: Round, count: int) -> list[Model]:
    """The models of the last `count` rounds, oldest first and ending with the present one; fewer at the start.

    Each is rebuilt from its state, which may round it off, so that a reopened project compares the same models.
    """
    memory, now = round.memory, round_number(round)
    if f"model/{now}" not in memory:
        memory.update({f"model/{now}/{name}": array for name, array in round.model.state().items()})
        memory[f"model/{now}"] = np.array(now)
    for key in [key for key in memory if key.startswith("model/") and int(key.split("/")[1]) <= now - count]:
        del memory[key]
    return [_model(round, f"model/{then}") for then in range(now - count + 1, now + 1) if f"model/{then}" in memory]


def _model(round: Round, key: str) -> Model:
    stamp = round.memory[key]
    if id(stamp) not in _LOADED:
        state = {name[len(key) + 1 :]: array for name, array in round.memory.items() if name.startswith(f"{key}/")}
        _LOADED[id(stamp)] = round.learner.load(state)
        weakref.finalize(stamp, _LOADED.pop, id(stamp))
    return _LOADED[id(stamp)]
