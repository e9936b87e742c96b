from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewask import Dataset, FewaskError, Labels
from fewask.experiments.splits import splits


def numbered(truth, groups=None):
    names = [str(label) for label in range(truth.shape[1])]
    return Dataset(np.arange(len(truth))[:, None], truth, Labels(names), groups=groups)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(2, 5), st.booleans())
def test_folds_hold_each_item_once_and_keep_groups_together(seed, folds, grouped):
    rng = np.random.default_rng(seed)
    data = numbered(rng.random((120, 5)) < 0.2, rng.integers(0, 40, 120).astype(str) if grouped else None)
    parts = splits(data, folds=folds, seed=seed)
    assert sorted(np.concatenate([test.items for _, test in parts]).ravel()) == list(range(120))
    for pool, test in parts:
        assert abs(len(test) - 120 / folds) <= (9 if grouped else 1)
        assert not set(pool.items.ravel()) & set(test.items.ravel())
        assert not grouped or not set(pool.groups) & set(test.groups)


@pytest.mark.parametrize("seed", range(5))
def test_a_rare_label_is_in_every_fold(seed):
    truth = np.random.default_rng(seed).random((400, 6)) < 0.3
    truth[:, 4] = np.arange(400) % 80 == 0
    assert [test.truth[:, 4].sum() for _, test in splits(numbered(truth), folds=5, seed=seed)] == [1] * 5


def test_the_seed_decides_the_split(flat):
    first, again, other = (splits(flat, seed=seed)[0][1].items for seed in (1, 1, 2))
    assert len(first) == 30
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_items_with_no_group_stand_alone(flat):
    assert len(splits(replace(flat, groups=np.array([None] * 100)))[0][1]) == 30


def test_what_cannot_be_split_is_refused(flat, classes):
    with pytest.raises(FewaskError, match="too few groups"):
        splits(replace(flat, groups=np.zeros(100)))
    with pytest.raises(FewaskError, match="not both"):
        splits(flat, flat, folds=3)
    with pytest.raises(FewaskError, match="other labels"):
        splits(flat, classes)
    with pytest.raises(FewaskError, match="no known label"):
        splits(replace(flat, truth=flat.truth * np.nan))
