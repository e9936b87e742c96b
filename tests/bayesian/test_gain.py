"""The gain against its definition, and the choice of a question against brute force."""

import itertools

import numpy as np
import pytest
import torch
from scipy.stats import norm, spearmanr

import fewask
from fewask.learners.bayesian.propagation import probit, propagate
from fewask.measures.gain import information, priority_sample
from fewask.measures.outlook import Candidates
from fewask.selectors.greedy_gain import best_question


@pytest.fixture
def posterior():
    x = np.random.default_rng(0).normal(size=(30, 2))
    project = fewask.Project(x, ["a"], device="cpu")
    for item in range(8):
        project.tell(item, {"a": bool(x[item, 0] > 0)})
    project.predict_proba()
    return project.engine.learner.posterior


def test_the_gain_is_the_variance_that_a_refit_removes(posterior):
    rows, stakes = torch.arange(30), torch.rand(30, generator=torch.Generator().manual_seed(0))
    kernel, prior = posterior.space.covariance(0, rows), posterior.space.mean(0)

    def variance(items, said):
        said = torch.tensor(said)
        found = propagate(kernel[items][:, items], prior[items], said, 0.1 + 0 * said, 0 * said, sweeps=30)
        return kernel.diagonal() - (found.root @ kernel[items]).square().sum(dim=0)

    said, z = posterior.sites[0].evidence.tolist(), posterior.mean[0] / (1 + posterior.variance[0]).sqrt()
    before, removed = variance(list(range(8)), said), []
    for item in range(8, 30):
        yes, no = (variance([*range(8), item], [*said, answer]) for answer in (1.0, -1.0))
        p = norm.cdf(z[item])
        removed.append(float((before - p * yes - (1 - p) * no) @ (stakes * (rows != item))))
    gain = (Candidates(posterior, 0, rows, stakes).leverage() * information(z, probit(z), 1.0, 0.0))[8:].numpy()
    assert spearmanr(gain, removed).statistic > 0.95
    assert np.median(gain / removed) == pytest.approx(1, abs=0.15)


def test_lowering_the_gains_after_picks_equals_working_them_out_again(posterior):
    rows, stakes = torch.tensor([9, 12, 20, 25]), torch.rand(30, generator=torch.Generator().manual_seed(0))
    candidates, covariance = Candidates(posterior, 0, rows, stakes), posterior.covariance(0, torch.arange(30))
    for row in (12, 15, 20):
        candidates.expect(row, torch.tensor(0.6))
        covariance = covariance - 0.6 / (1 + covariance[row, row]) * covariance[row].outer(covariance[row])
    reach = covariance.square().fill_diagonal_(0) @ stakes
    assert candidates.leverage() == pytest.approx((reach / (1 + covariance.diagonal()))[rows], rel=1e-3)


def test_the_reference_sample_is_unbiased():
    generator = torch.Generator().manual_seed(0)
    weights, values = torch.rand(2, 200, generator=generator)
    chosen, kept = priority_sample((weights**4).expand(3000, -1), 1 - torch.rand(3000, 200, generator=generator), 20)
    assert float((kept * values[chosen]).sum(dim=1).mean()) == pytest.approx(float(weights**4 @ values), rel=0.02)


@pytest.mark.parametrize("seed", range(20))
def test_the_best_question_has_the_highest_gain_for_its_cost(seed):
    gains = torch.rand(4, 6, generator=torch.Generator().manual_seed(seed)) ** 3
    read = float(seed % 5)
    subsets = [list(subset) for size in range(1, 5) for subset in itertools.combinations(range(4), size)]
    best = max(float(gains[subset, item].sum()) / (read + len(subset)) for subset in subsets for item in range(6))
    item, labels = best_question(gains, gains, torch.full((6,), read), 1.0, room=4)
    assert float(gains[labels, item].sum()) / (read + len(labels)) == pytest.approx(best, rel=1e-3)
