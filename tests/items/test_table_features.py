"""Tables as people have them: missing values, categories, dates, constant columns and any scales."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import roc_auc_score

import fewask
from fewask.features.tables import TableFeaturizer


def vectors(table, new=None):
    features = TableFeaturizer.fit(table).transform(table if new is None else new)
    return features.vectors(np.arange(len(features)))


def frame(size=240):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "income": np.where(rng.random(size) < 0.1, np.nan, rng.lognormal(20, 4, size)),
            "tiny": 1e9 + 1e-3 * rng.normal(size=size),
            "colour": rng.choice(np.array(["red", "Red ", "blue", None], object), size),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 700, size), unit="D"),
            "waited": pd.to_timedelta(rng.integers(0, 90, size), unit="m"),
            "member": pd.array(rng.choice(np.array([True, False, None], object), size), dtype="boolean"),
            "constant": 7,
            "empty": np.nan,
        }
    )


def test_each_kind_of_column_can_be_learned_from():
    table = frame()
    signals = [table.income > np.exp(20), table.tiny > 1e9, table.colour == "blue", table.day.dt.year == 2025]
    truth = np.column_stack([*signals, table.day.dt.day_of_week >= 5, table.waited > pd.Timedelta("45m")]).astype(float)
    proba = fewask.BayesianClassifier().fit(table[:160], truth[:160]).predict_proba(table[160:])
    assert roc_auc_score(truth[160:], proba, average=None).min() > 0.85


def test_new_rows_may_have_other_categories_and_another_column_order():
    table = frame()
    assert vectors(table, table[table.columns[::-1]]) == pytest.approx(vectors(table))
    assert np.isfinite(vectors(table, table[:1].assign(colour="green"))).all()
    assert vectors(table, table[:1].assign(colour="RED")) == pytest.approx(
        vectors(table, table[:1].assign(colour="red"))
    )


def test_numbers_and_dates_typed_as_text_are_read_as_such():
    table = frame()[["income", "day"]]
    assert vectors(table.astype("string")) == pytest.approx(vectors(table), abs=1e-5)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(0, 99), st.floats(-30, 30), st.floats(-1e3, 1e3))
def test_a_columns_scale_and_origin_do_not_matter(seed, exponent, origin):
    table = np.random.default_rng(seed).gamma(1 + seed, size=(60, 3))
    changed = table.copy()
    changed[:, 0] = (table[:, 0] + origin) * 10**exponent
    assert vectors(changed) == pytest.approx(vectors(table), abs=1e-3)


def test_the_state_gives_the_same_featurizer():
    for table in (frame(), sparse.random_array((50, 80), density=0.1, rng=0)):
        again = TableFeaturizer.from_state(TableFeaturizer.fit(table).state()).transform(table)
        assert abs(again.vectors(np.arange(50)) - vectors(table)[:50]).max() == 0


@pytest.mark.parametrize(
    ("table", "new", "message"),
    [
        (np.array([[1, 2], [3, np.inf]]), None, "Row 1, column 1 is infinite"),
        (sparse.csr_array(np.array([[0, 2], [-np.inf, 0]])), None, "Row 1, column 0 is infinite"),
        (pd.DataFrame({"x": [1, np.inf]}), None, "Row 1, column 'x'"),
        (np.arange(4.0), None, r"shape \(4,\)"),
        (np.zeros((0, 3)), None, "0 rows"),
        (np.array([["a", "b"]]), None, "give a DataFrame"),
        (np.eye(3), np.eye(2), "have 2 features, but the pool has 3"),
        (pd.DataFrame({"x": [1, 2]}), pd.DataFrame({"y": [1]}), "lacks the column 'x'"),
        (pd.DataFrame({"x": [1, 2]}), pd.DataFrame({"x": ["many"]}), "Row 0, column 'x' holds many"),
    ],
)
def test_a_bad_table_is_refused_with_the_place(table, new, message):
    with pytest.raises(fewask.FewaskError, match=message):
        vectors(table, new)
