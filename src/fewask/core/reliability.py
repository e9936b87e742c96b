"""How often each person is right, from the cells that several of them answered (Dawid and Skene 1979)."""

from typing import NamedTuple

import numpy as np

from fewask.core.arrays import Array

PERSON = 0.9
"""The chance of a right answer from a person, until they are measured."""
UNIT = float(np.log(PERSON / (1 - PERSON)))
"""The log odds that a vote of weight 1 adds."""
FUNCTION_WEIGHT = 0.5
PRIOR_VOTES = 20
LEAN = 0.3
"""How much of a label's own log odds counts in a split vote. People's mistakes go together, so all is too much."""
LEAST_WEIGHT, WEIGHT_STEP = 0.05, 0.1
SWEEPS = 30


class Overlap(NamedTuple):
    """The votes on cells that have several, one entry a vote. Cells and people are numbered from 0."""

    cell: Array
    label: Array
    person: Array
    yes: Array


def log_odds(votes: Overlap, prior: Array) -> Array:
    """(people,): what a vote is worth, as the mean of the log odds of being right on a yes and on a no.

    Yeses and noes are judged apart, so that someone who says no to everything does not look good where yeses are rare.
    `prior` is each person's chance of being right before any of these votes.
    """
    cell, label, person, yes = votes
    people, label_of = len(prior), np.zeros(cell.max() + 1, np.int64)
    label_of[cell] = label
    true = np.bincount(cell, yes) / np.bincount(cell)
    for _ in range(SWEEPS):
        on_yes, on_no = (
            (np.bincount(person, share * said, people) + PRIOR_VOTES * prior)
            / (np.bincount(person, share, people) + PRIOR_VOTES)
            for share, said in ((true[cell], yes), (1 - true[cell], ~yes))
        )
        rate = ((np.bincount(label_of, true) + 0.5) / (np.bincount(label_of) + 1))[label_of]
        tells = np.where(yes, (on_yes / (1 - on_no))[person], ((1 - on_yes) / on_no)[person])
        true = chance(logit(rate) + np.bincount(cell, np.log(tells)))
    return (logit(on_yes) + logit(on_no)) / 2


def weights(votes: Overlap, is_function: Array) -> Array:
    """(people,): each one's say, in steps so that it seldom moves. Someone not yet measured has about 1.

    Two people's disagreements cannot show which of them is wrong, so it takes three for their weights to differ.
    """
    odds, voted = UNIT * np.where(is_function, FUNCTION_WEIGHT, 1), np.unique(votes.person)
    prior = chance(odds)
    if len(voted) > 2:
        odds = log_odds(votes, prior)
    elif len(voted) and not is_function[voted].any():
        odds[voted] = log_odds(votes, prior)[voted].mean()
    return np.maximum(np.rint(odds / UNIT / WEIGHT_STEP) * WEIGHT_STEP, LEAST_WEIGHT).round(2)


def leanings(votes: Overlap, labels: int) -> Array:
    """(labels,): the weight that a label's share of yeses adds to a split vote. Of a rare label, a yes takes more."""
    yeses, cast = np.bincount(votes.label, votes.yes, labels), np.bincount(votes.label, minlength=labels)
    return LEAN * logit((yeses + PRIOR_VOTES / 2) / (cast + PRIOR_VOTES)) / UNIT


def logit(proba: Array) -> Array:
    return np.log(proba / (1 - proba))


def chance(odds: Array) -> Array:
    """The probability with these log odds."""
    return 0.5 + 0.5 * np.tanh(odds / 2)
