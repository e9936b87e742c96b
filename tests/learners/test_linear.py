import numpy as np
import pytest
from scipy import optimize, sparse
from scipy.special import logit, logsumexp

from fewask import Labels

LOSSES = {
    "logistic": lambda scores, y: np.nansum(np.logaddexp(0, scores) - y * scores),
    "svm": lambda scores, y: np.nansum(np.maximum(0, 1 - (2 * y - 1) * scores) ** 2),
    "multinomial": lambda scores, y: (logsumexp(scores, axis=1) - (y * scores).sum(axis=1)).sum(),
}


@pytest.mark.parametrize("kind", ["dense", "sparse"])
@pytest.mark.parametrize("name", LOSSES)
def test_the_solver_finds_the_least_of_the_stated_loss(name, kind, started):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 5)) if kind == "dense" else sparse.random_array((40, 12), density=0.15, rng=0)
    single = name == "multinomial"
    y = np.eye(3)[rng.integers(3, size=40)] if single else rng.choice([0, 1, np.nan], (40, 3))
    spec = f"{'svm' if name == 'svm' else 'logistic'}(C=3, tol=0.001)"
    learner, features = started(spec, x, Labels(list("abc"), single=single))
    model = learner.fit(np.arange(40), y.astype(np.float32))
    inputs = np.c_[sparse.csr_array(features.vectors(np.arange(40))).toarray()[:, model.columns], np.ones(40)]

    def objective(flat):
        return 3 * LOSSES[name](inputs @ flat.reshape(-1, 3) + model.offset, y) + flat @ flat / 2

    best = optimize.minimize(objective, np.zeros(model.weights.size)).x.reshape(-1, 3)
    assert np.allclose(model.weights, best, atol=3e-3)
    if not single:
        assert np.allclose(logit(model.proba(features)), inputs @ best + model.offset, atol=1e-2)


def test_a_warm_start_ends_where_a_cold_one_does_though_new_columns_come(started):
    x = sparse.random_array((60, 200), density=0.03, rng=0)
    y = np.random.default_rng(0).integers(2, size=(60, 3)).astype(np.float32)
    learner, features = started("logistic(tol=0.001)", x, 3)
    warm = learner.train(np.arange(60), y, learner.fit(np.arange(20), y[:20]))
    assert np.allclose(warm.proba(features), learner.fit(np.arange(60), y).proba(features), atol=1e-3)
