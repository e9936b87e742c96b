"""The posterior against calculations that share no code with it."""

import numpy as np
import pytest
import torch
from scipy.stats import norm

import fewask
from fewask.core.labels import Labels
from fewask.learners.bayesian import posterior as posterior_module
from fewask.learners.bayesian.evidence import SURE, evidence
from fewask.learners.bayesian.propagation import propagate, propagate_projected

KERNEL = np.array([[4.0, 2.5, 1.0], [2.5, 4.0, 2.0], [1.0, 2.0, 4.0]])


def quadrature(prior, said):
    """Mean and variance of f under N(0, KERNEL) and the answers, on a Gauss-Hermite grid."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    f = np.stack(np.meshgrid(nodes, nodes, nodes, indexing="ij"), -1).reshape(-1, 3) @ np.linalg.cholesky(KERNEL).T
    mass = np.einsum("i,j,k->ijk", weights, weights, weights).ravel()
    mass = mass * (1 - np.abs(said) + np.abs(said) * norm.cdf(np.sign(said) * (prior + f))).prod(axis=1)
    mean = mass @ f / mass.sum()
    return mean, mass @ (f - mean) ** 2 / mass.sum()


def start(*arrays):
    tensors = [torch.tensor(array, dtype=torch.float32) for array in arrays]
    return *tensors, torch.full_like(tensors[-1], 0.1), torch.zeros_like(tensors[-1])


@pytest.mark.parametrize("said", [(1, 1, -1), (1, -1, 1), (-1, -1, -1), (1, -0.6, -1)])
def test_mean_and_variance_agree_with_quadrature(said):
    prior, said = np.full(3, -0.8), np.array(said, float)
    found = propagate(*start(KERNEL, prior, said), sweeps=30)
    mean, variance = quadrature(prior, said)
    assert KERNEL @ found.weights.numpy() == pytest.approx(mean, abs=0.03)
    assert np.diag(KERNEL) - ((found.root.numpy() @ KERNEL) ** 2).sum(axis=0) == pytest.approx(variance, rel=0.08)


def test_projecting_onto_every_answer_changes_nothing():
    kernel, *given = start(KERNEL, np.full(3, -0.8), np.array([1.0, -1, 1]))
    exact = propagate(kernel, *given, sweeps=20)
    for _ in range(5):
        projected = propagate_projected(kernel, torch.arange(3), *given, sweeps=2)
        given = (*given[:2], projected.tau, projected.nu)
    assert projected.weights == pytest.approx(exact.weights, abs=0.01)
    assert projected.left_out == pytest.approx(exact.left_out, abs=0.01)
    assert torch.allclose(projected.root.T @ projected.root, exact.root.T @ exact.root, atol=0.01)


def answered(count, size=400, labels=2, **options):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(size, 4))
    truth = x[:, :labels] + 0.4 * rng.normal(size=(size, labels)) > 0.3
    project = fewask.Project(x, list("abcd")[:labels], cost=fewask.Cost(0, 1), **options)
    tell(project, truth, range(count))
    return project, x, truth


def tell(project, truth, items):
    for item in items:
        project.tell(item, dict(zip(project.labels.names, truth[item].tolist(), strict=True)))
    return project.predict_proba()


def test_a_projects_posterior_agrees_with_sampling():
    project, _, truth = answered(6, size=12, labels=1)
    posterior = project.engine.learner.posterior
    space, rng = posterior.space, np.random.default_rng(1)
    covariance = space.covariance(0, torch.arange(12, device=space.device)).double().cpu().numpy()
    f = rng.multivariate_normal(space.mean(0).cpu().numpy(), covariance, 400_000, check_valid="ignore")
    weights = norm.cdf(np.where(truth[:6, 0], 1, -1) * f[:, :6]).prod(axis=1)
    proba = norm.cdf((posterior.mean / (1 + posterior.variance).sqrt()).cpu().numpy())
    assert proba[0, 6:] == pytest.approx(weights @ norm.cdf(f[:, 6:]) / weights.sum(), abs=0.02)


def test_a_round_updates_only_the_answered_label_and_agrees_with_a_refit():
    project, _, truth = answered(200)
    posterior = project.engine.learner.posterior
    moves, sweeps, other = posterior.moves.copy(), posterior.sweeps.copy(), posterior.mean[1].clone()
    for item in range(200, 212):
        project.tell(item, {"a": bool(truth[item, 0])})
        if item % 3 == 1:
            project.predict_proba()
    assert posterior.moves[0] > moves[0] and posterior.moves[1] == moves[1] and (posterior.sweeps == sweeps).all()
    assert torch.equal(posterior.mean[1], other)
    mean, variance = posterior.mean[0].clone(), posterior.variance[0].clone()
    posterior.sites[0].swept = len(posterior.sites[0])
    posterior.refit([0], sweeps=20)
    assert (posterior.mean[0] - mean).abs().mean() < 0.08
    assert (posterior.variance[0] / variance).median().item() == pytest.approx(1, abs=0.05)


def test_dropped_factors_are_rebuilt_alike(monkeypatch):
    def run():
        project, _, truth = answered(150, labels=3)
        asked = []
        for _ in range(3):
            for question in project.ask(6):
                asked.append(question)
                project.tell(question.item, {k: bool(truth[question.item, "abc".index(k)]) for k in question.labels})
        return asked, project.predict_proba()

    questions, proba = run()
    monkeypatch.setattr(posterior_module, "FACTOR_BYTES", 0)
    again, proba_again = run()
    assert again == questions
    assert proba_again == pytest.approx(proba, abs=2e-3)


def test_new_items_get_the_pools_mean_and_nearly_its_variance():
    project, x, _ = answered(60)
    assert np.abs(project.predict_proba(x)[60:] - project.predict_proba()[60:]).mean() < 0.02


def test_left_out_probabilities_agree_with_leaving_each_out():
    project, _, truth = answered(14, size=40, labels=1, learner="bayesian(tune=False)")
    learner = project.engine.learner
    items, _, proba = learner.left_out(project.answers)
    for item, expected in zip(items, proba, strict=True):
        others = items[items != item]
        model = learner.fit(others, truth[others].astype(np.float32))
        assert model.proba(learner.features, np.array([item]))[0, 0] == pytest.approx(expected, abs=0.03)


def test_a_no_under_an_unknown_parent_is_shared_along_its_path():
    labels = Labels(["parent", "child"], {"child": "parent"})
    signs = np.array([[0, -1], [1, -1], [-1, -1], [1, 1]], np.int8)
    found = evidence(labels, signs, np.tile(np.float32([0.8, 0.25]), (4, 1))) / SURE
    assert found == pytest.approx(np.array([[-0.25, -0.8], [1, -1], [-1, 0], [1, 1]]), abs=0.01)
