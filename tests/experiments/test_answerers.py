from dataclasses import replace

import numpy as np
import pytest

from fewask import Question
from fewask.experiments.answerers import Crowd

EVERY = np.arange(100)


def test_each_person_errs_at_their_own_rate_and_always_alike(flat):
    crowd, wrong = Crowd(flat, {"careful": 0.0, "hasty": 0.3, "contrary": 1.0}, votes=3), {}
    for item in range(100):
        for reply in crowd.answer(Question(item, flat.labels.names)):
            wrong.setdefault(reply.by, []).extend(list(reply.answers.values()) != flat.truth[item])
    rates = {name: np.mean(flags) for name, flags in wrong.items()}
    assert rates == {"careful": 0, "hasty": pytest.approx(0.3, abs=0.08), "contrary": 1}
    assert np.array_equal(crowd.rows(EVERY), crowd.rows(EVERY))
    assert not np.array_equal(crowd.rows(EVERY), replace(crowd, seed=1).rows(EVERY))


def test_mistakes_obey_the_rules_between_labels(tree, classes):
    for data in (tree, classes):
        said = Crowd(data, {"hasty": 0.4}).rows(EVERY)
        assert np.array_equal(data.labels.close(said), said)
        assert not np.array_equal(said, data.truth)
    assert (said != classes.truth).any(axis=1).mean() == pytest.approx(0.4, abs=0.12)


def test_a_person_works_from_the_top_down(tree):
    item = int(np.argmin(tree.truth[:, 0]))
    [whole], [lower] = (Crowd(tree, {"exact": 0}).answer(Question(item, tuple(asked))) for asked in ("ABCD", "BC"))
    assert whole.answers == {"A": False}
    assert lower.answers == {"B": False, "C": False}


def test_an_unknown_cell_is_skipped_even_by_a_contrary_person(flat):
    truth = np.tile([1, np.nan, 0], (100, 1))
    [reply] = Crowd(replace(flat, truth=truth), {"contrary": 1}).answer(Question(0, ("a", "b", "c")))
    assert reply.answers == {"a": False, "b": None, "c": True}
