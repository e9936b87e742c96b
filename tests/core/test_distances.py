import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import floyd_warshall

from fewask.core.distances import Distances
from fewask.core.labels import Labels

EDGES = [(0, 1), (0, 7), (1, 2), (1, 3), (1, 4), (3, 5), (3, 6), (7, 8), (7, 9), (9, 10), (9, 11)]


def worked_case():
    labels = Labels([str(i) for i in range(12)], {str(child): str(parent) for parent, child in EDGES})
    return Distances(labels), np.isin(np.arange(12), [0, 1, 2, 3, 6, 7, 9])[None]


def test_champs_worked_case():
    distances, yes = worked_case()
    assert np.flatnonzero(distances.most_specific(yes)).tolist() == [2, 6, 9]
    assert distances.rows(np.array([2, 6, 9]))[:, 8].tolist() == [4, 5, 2]
    assert distances.diameter == 6
    assert distances.severity(yes)[0, 8] == pytest.approx(1 / 3)
    assert distances.severity(yes, soft=True)[0, 8] == pytest.approx(10 / 19)


@pytest.mark.parametrize("soft", [False, True])
def test_an_item_with_no_yes_has_no_severity(soft):
    distances, yes = worked_case()
    assert not distances.severity(np.zeros_like(yes), soft).any()


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(1, 25), st.integers(0, 10_000))
def test_distances_equal_all_pairs_shortest_paths_in_any_graph(count, seed):
    rng = np.random.default_rng(seed)
    parents = {child: rng.permutation(child)[: rng.choice([0, 1, 1, 1, 2])] for child in range(count)}
    links = np.zeros((count + 1, count + 1))
    for child, above in parents.items():
        links[child, above if len(above) else count] = 1
    expected = floyd_warshall(links, directed=False)[:count, :count]
    distances = Distances(Labels(list(map(str, parents)), {str(k): list(map(str, v)) for k, v in parents.items()}))
    assert np.array_equal(distances.rows(np.arange(count)), expected)
    assert distances.diameter == expected.max()


def test_the_diameter_of_many_labels_takes_few_searches(monkeypatch):
    distances = Distances(Labels([str(i) for i in range(5000)], {str(i): str(i // 7) for i in range(7, 5000)}))
    searches, search = [], distances._search
    monkeypatch.setattr(distances, "_search", lambda sources: searches.append(sources) or search(sources))
    assert distances.diameter == 10
    assert len(searches) < 10
