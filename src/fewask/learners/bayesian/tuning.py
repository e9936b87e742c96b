"""Fitting the settings that the answers choose: the kernel's mix, the rates, the link and the share of slips."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from fewask.core.arrays import Array
from fewask.learners.bayesian.posterior import Posterior
from fewask.learners.bayesian.prior import RATE_VARIANCE
from fewask.learners.bayesian.propagation import propagate
from fewask.learners.bayesian.sites import Sites
from fewask.learners.bayesian.workspace import Workspace

MIX_ANSWERS, MIX_WORK = 512, 1.5e9
"""The mix is fitted to at most this many answers a label, and to labels whose counts cubed sum to at most this."""
LEAST_ANSWERS, ANSWERS_A_GROWTH = 24, 100
MIX_PRIOR = 4.0
"""The starting mix counts for as much as this many well-determined directions."""
LEVEL_DOUBT, RATE_PRIOR = 1.0, 5.0
"""The prior deviation of the level, and how many labels the starting variance of the rates counts for."""
LINK, LINK_DOUBT, LINK_BOUNDS = (1.2, 0.0, 0.7), (0.25, 0.3, 0.35), ((0.7, -2.0, 0.0), (2.5, 2.0, 3.0))
SLIPS = (0.0, 0.03, 0.06, 0.1, 0.15, 0.2)
SLIP_PENALTY = 4.0
"""In nats. Slips must explain the answers this much better before any are assumed, since a rare yes looks like one."""


def fitted_mix(space: Workspace, sites: list[Sites], start: Array, steps: int, rng: np.random.Generator) -> Array:
    """The mix after some of MacKay's (1992) fixed-point steps towards the highest marginal likelihood.

    A part grows where the fit leans on it more than its prior allows for. The total never falls below the start's,
    and passes it only as the typical label gains answers: with few, a change of scale mostly shifts the rare labels.
    """
    cases, work = [], 0.0
    for label in rng.permutation(len(sites)).tolist():
        one = sites[label]
        if (
            work < MIX_WORK
            and len(one) >= LEAST_ANSWERS
            and one.evidence.min(initial=0) < 0 < one.evidence.max(initial=0)
        ):
            kept = rng.permutation(len(one))[:MIX_ANSWERS]
            rows = torch.as_tensor(space.find(one.items[kept]), device=space.device)
            evidence, tau, nu = (space.mix.new_tensor(part[kept]) for part in (one.evidence, one.tau, one.nu))
            own = space.own_features(label)[:, rows]
            fixed = (
                space.parts(rows),
                own.T @ own + space.tuning.rate_variance,
                space.mean(label, rows),
                evidence,
            )
            cases.append([*fixed, tau, nu])
            work += max(len(rows), 250) ** 3
    mix, prior = space.mix.clone(), space.mix.new_tensor(start)
    most = float(np.clip(np.median([len(one) for one in sites]) / ANSWERS_A_GROWTH, 1, 12))
    for _ in range(steps if cases else 0):
        used, allowed = MIX_PRIOR * prior / mix, torch.full_like(mix, MIX_PRIOR)
        for case in cases:
            parts, common, mean, evidence, tau, nu = case
            found = propagate(torch.tensordot(mix, parts, 1) + common, mean, evidence, tau, nu, sweeps=2)
            case[-2:] = found.tau, found.nu
            used += mix * (parts @ found.weights @ found.weights)
            allowed += mix * (parts.flatten(1) @ (found.root.T @ found.root).flatten())
        mix *= _step(used, allowed, MIX_PRIOR)
        mix = mix.maximum(prior / 50)
        mix *= mix.sum().clamp(prior.sum(), prior.sum() * most) / mix.sum()
    return mix.cpu().numpy().astype(np.float64)


def fitted_rates(posterior: Posterior, roots: Array) -> tuple[Array, float]:
    """One step for the labels' shared `level`, and for the variance of their own rates around it.

    Neither falls below its start: the first answers are nearly all noes, and would hide the common labels for long.
    """
    tuning, pull, precision = posterior.space.tuning, *posterior.constant.cpu().numpy().copy()
    level, variance = tuning.level.copy(), tuning.rate_variance
    for group in (roots, ~roots):
        step = (pull[group].sum() - level[group] / LEVEL_DOUBT**2) / (precision[group].sum() + LEVEL_DOUBT**-2)
        level[group] += step
        pull[group] -= precision[group] * step
    used = variance * np.square(pull).sum() + RATE_PRIOR * RATE_VARIANCE / variance
    return level.clip(0), float(
        max(RATE_VARIANCE, variance * _step(used, variance * precision.sum() + RATE_PRIOR, RATE_PRIOR))
    )


def fitted_link(left_out: Tensor, excess: Tensor, yes: Tensor, slip: float, start: Array) -> Array:
    """The `link` that best predicts each answer from the others: a logistic regression that is drawn towards `start`.

    All tensors are (answers,). A competition that starts at 0 stays there.
    """
    odds = left_out.logit(1e-6).double()
    terms = torch.stack([odds, torch.ones_like(odds), -excess * bool(start[2])], dim=1)
    centre, precision = terms.new_tensor(start), terms.new_tensor(LINK_DOUBT) ** -2
    link, said = centre, torch.where(yes, 1 - slip, slip)
    for _ in range(6):
        proba = (terms @ link).sigmoid()
        truth = proba * said / (proba * said + (1 - proba) * (1 - said) + 1e-30)
        slope = (truth - proba) @ terms - precision * (link - centre)
        curvature = (terms.T * (proba * (1 - proba))) @ terms + precision.diag()
        link = (link + torch.linalg.solve(curvature, slope)).clamp(*terms.new_tensor(LINK_BOUNDS))
    return link.cpu().numpy()


def fitted_slip(left_out: Tensor, yes: Tensor) -> float:
    """The share of wrong answers that best predicts each answer from the others."""
    right, slips = torch.where(yes, left_out, 1 - left_out), left_out.new_tensor(SLIPS)[:, None]
    fit = (slips + (1 - 2 * slips) * right).clamp(min=1e-6).log().sum(dim=1) - SLIP_PENALTY * (slips[:, 0] > 0)
    return SLIPS[int(fit.argmax())]


def _step(used: Any, allowed: Any, prior: float) -> Any:
    """The factor for a variance. The sites lag behind it, so the answers' share of the pull is taken twice."""
    return ((used / allowed) ** (2 - prior / allowed)).clip(0.4, 4)
