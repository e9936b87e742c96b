"""Expectation propagation for a Gaussian process with a probit link (Rasmussen and Williams 2006, section 3.6).

An answer is a number e from -1 to 1, and its likelihood is 1 - |e| + |e| Phi(sign(e) f). So 1 is a sure yes, -1 a sure
no, and anything between is an answer that may say nothing about f. Each is stood in for by a Gaussian *site* in f,
with precision `tau` and precision times mean `nu`. Here f has its prior mean taken off.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.linalg import cholesky, solve_triangular
from torch.special import log_ndtr

DAMPING = 0.7
LEAST_PRECISION = 1e-4
JITTER = 1e-3
COARSE, FINE_SWEEPS, FINE_DAMPING = 1 / 4, 2, 0.9


class Solution(NamedTuple):
    """Mean k(x, basis) @ weights, and covariance k(x, y) - k(x, basis) @ root.T @ root @ k(basis, y)."""

    tau: Tensor
    nu: Tensor
    weights: Tensor
    root: Tensor
    left_out: Tensor
    """Each answer's probability of a yes from the others."""


def log_density(z: Tensor) -> Tensor:
    """The logarithm of the standard normal density."""
    return z.square().add_(math.log(2 * math.pi)).mul_(-0.5)


def probit(z: Tensor) -> Tensor:
    """Phi(z), with its digits kept far into the lower tail."""
    return (z * -(0.5**0.5)).erfc_().mul_(0.5)


def matched_site(evidence: Tensor, prior: Tensor, mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor]:
    """The site that gives f the mean and variance that the answer itself gives it, from this cavity."""
    strength, scale = evidence.abs(), evidence.sign() * (1 + variance).rsqrt()
    z = (prior + mean) * scale
    ratio = (log_density(z) - torch.logaddexp(log_ndtr(z), (1 / strength - 1).log())).exp()
    curvature = (ratio * (ratio + z) * scale.square()).clamp(min=LEAST_PRECISION)
    tau = curvature / (1 - curvature * variance).clamp(min=1e-3)
    return tau, ratio * scale * (1 + tau * variance) + tau * mean


def propagate(kernel: Tensor, prior: Tensor, evidence: Tensor, tau: Tensor, nu: Tensor, sweeps: int) -> Solution:
    """Damped parallel sweeps from the given sites, for a batch of labels, with every answer in the basis.

    kernel: (labels, answers, answers). The rest: (labels, answers), where evidence 0 is padding.
    """
    eye = torch.eye(kernel.shape[-1], dtype=kernel.dtype, device=kernel.device)
    step = DAMPING + (1 - DAMPING) / (evidence != 0).sum(dim=-1, keepdim=True).clamp(min=1)  # a lone site is exact
    for sweep in range(sweeps + 1):
        scale = tau.sqrt()
        inverse = solve_triangular(cholesky(eye + scale[..., None] * kernel * scale[..., None, :]), eye, upper=False)
        root = inverse * scale[..., None, :]
        weights = _times(root.mT, _times(inverse, nu / scale))
        cavity_variance = ((1 / inverse.square().sum(dim=-2) - 1) / tau).clamp(min=1e-3)
        cavity_mean = _times(kernel, weights) - cavity_variance * weights
        if sweep < sweeps:
            tau, nu = _damped(tau, nu, *matched_site(evidence, prior, cavity_mean, cavity_variance), step)
    return Solution(tau, nu, weights, root, probit((prior + cavity_mean) * (1 + cavity_variance).rsqrt()))


def propagate_projected(
    kernel: Tensor, basis: Tensor, prior: Tensor, evidence: Tensor, tau: Tensor, nu: Tensor, sweeps: int
) -> Solution:
    """The same for one label with many answers, all of which are projected onto a few (Seeger et al. 2003).

    kernel: (basis, answers). basis: the positions of those answers, of which the first `COARSE` share must stand for
    all. The rest: (answers,). Sites that need many sweeps get them on that share, and only the last few on the whole.
    """
    square = kernel[:, basis].double()
    square.diagonal().add_(JITTER * square.diagonal().mean())
    lower = cholesky(square).to(kernel.dtype)
    coordinates = solve_triangular(lower, kernel, upper=False)
    coarse = [(coordinates[: int(COARSE * len(basis))], DAMPING)] * sweeps * (sweeps > FINE_SWEEPS + 1)
    for part, step in [*coarse, *[(coordinates, FINE_DAMPING)] * min(sweeps, FINE_SWEEPS), (coordinates, 0)]:
        precision = (part * tau) @ part.T
        precision.diagonal().add_(1)
        spread = solve_triangular(factor := cholesky(precision), part, upper=False)
        pull, variance = spread @ nu, spread.square().sum(dim=0)
        cavity_variance = variance / (1 - tau * variance).clamp(min=1e-3)
        mean = pull @ spread
        cavity_mean = mean - cavity_variance * (nu - tau * mean)
        if step:
            tau, nu = _damped(tau, nu, *matched_site(evidence, prior, cavity_mean, cavity_variance), step)
    explained = -torch.cholesky_inverse(factor)
    explained.diagonal().add_(1 + JITTER)
    both = torch.cat([solve_triangular(factor.T, pull[:, None], upper=True), cholesky(explained)], dim=1)
    both = solve_triangular(lower.T, both, upper=True).T
    return Solution(tau, nu, both[0], both[1:], probit((prior + cavity_mean) * (1 + cavity_variance).rsqrt()))


def _damped(tau: Tensor, nu: Tensor, new_tau: Tensor, new_nu: Tensor, step: Tensor | float) -> tuple[Tensor, Tensor]:
    return tau.lerp(new_tau, step), nu.lerp(new_nu, step)


def _times(matrix: Tensor, vector: Tensor) -> Tensor:
    return (matrix @ vector[..., None])[..., 0]
