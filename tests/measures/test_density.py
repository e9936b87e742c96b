import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from fewask.measures import density
from fewask.measures.density import density_ranking


def by_definition(x, dc):
    """rho * delta, from all N x N distances."""
    d = cdist(x, x)
    rho = np.exp(-(d**2) / np.quantile(d[d > 0] ** 2, dc)).sum(axis=1)
    delta = np.where(rho > rho[:, None], d, np.inf).min(axis=1)
    delta[rho.argmax()] = d[rho.argmax()].max()
    return rho * delta


def clusters(count, width=5):
    rng = np.random.default_rng(0)
    return rng.normal(size=(count, width)) + 8 * np.eye(width)[np.arange(count) % 4]


@pytest.mark.parametrize("dc", [0.01, 0.12, 0.4])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_ranking_in_tiles_equals_the_definition(dc, form, monkeypatch):
    monkeypatch.setattr(density, "TILE", 64)
    x = clusters(300)
    assert np.array_equal(density_ranking(form(x), dc, np.random.default_rng(0)), np.argsort(-by_definition(x, dc)))


def test_the_scale_and_the_origin_do_not_matter():
    x = clusters(100)
    assert np.array_equal(*(density_ranking(y, 0.12, np.random.default_rng(0)) for y in (x, 1024 * x + 1e6)))


@pytest.mark.parametrize("exact_items", [10_000, 0])
def test_one_peak_of_each_cluster_comes_first(exact_items, monkeypatch):
    monkeypatch.setattr(density, "REFERENCES", 200)
    ranking = density_ranking(clusters(1200), 0.05, np.random.default_rng(0), exact_items)
    assert sorted(ranking[:4] % 4) == [0, 1, 2, 3]
    assert sorted(ranking) == list(range(1200))


def test_copies_of_an_item_come_last_and_a_lone_item_is_ranked():
    x = np.tile(clusters(10), (3, 1))
    assert sorted(density_ranking(x, 0.12, np.random.default_rng(0))[:10] % 10) == list(range(10))
    for count in (1, 5):
        assert density_ranking(np.ones((count, 2)), 0.12, np.random.default_rng(0)).tolist() == list(range(count))
