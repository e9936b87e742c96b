"""How well people agree with each other, and with the model."""

from typing import Any

import numpy as np

from fewask.core.answers import Answers
from fewask.core.arrays import Array
from fewask.core.reliability import UNIT, chance

LEAST_SHARED = 10
SLIPS = np.geomspace(0.01, 0.3, 30)


def agreement(answers: Answers) -> dict[str, Any] | None:
    """Plain JSON about the cells that several people answered, or None if there are none.

    `agreement` is the share of pairs of votes that are alike. `kappa` takes out what would be alike by chance, at
    each label's own share of yeses (Fleiss 1971).
    """
    if len(answers.weights) < 2:
        return None
    (cell, label, person, yes), _ = answers.overlap(answers.revisited())
    if not len(cell):
        return None
    votes, yeses = np.bincount(cell)[cell], np.bincount(cell, yes)[cell]
    alike = (np.where(yes, yeses, votes - yeses) - 1) / (votes - 1)
    rate = (np.bincount(label, yes) / np.maximum(np.bincount(label), 1))[label]
    by_chance = float((rate**2 + (1 - rate) ** 2).mean())
    shared = np.bincount(person, minlength=len(answers.weights))
    people = [
        {
            "name": by or "",
            "shared": int(count),
            "agreement": float(alike[person == number].mean()),
            "accuracy": float(chance(np.array(UNIT * weight))) if count >= LEAST_SHARED else None,
            "weight": weight,
            "function": by in answers.fees,
        }
        for number, (count, (by, weight)) in enumerate(zip(shared, answers.weights.items(), strict=True))
        if count
    ]
    kappa = float((alike.mean() - by_chance) / (1 - by_chance)) if by_chance < 1 else None
    return {"shared_cells": int(cell.max()) + 1, "agreement": float(alike.mean()), "kappa": kappa, "people": people}


def slip_rate(fit: Array) -> float:
    """The likeliest share of wrong answers, from the probability that the model, without it, gives each answer."""
    return float(max(SLIPS, key=lambda slip: np.log(fit * (1 - slip) + (1 - fit) * slip).sum()))
