"""The serial-parallel network as a project's learner."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.special import logit

from fewask.core.answers import Answers
from fewask.core.arrays import Array, State, blocks
from fewask.core.labels import Labels
from fewask.core.questions import Cost
from fewask.core.specs import build
from fewask.features.views import Features
from fewask.learners.association import association_term
from fewask.learners.base import Model
from fewask.learners.losses import cell_weights
from fewask.learners.rates import smoothed_rates
from fewask.learners.serial_parallel.network import Network, probability
from fewask.learners.serial_parallel.options import Options
from fewask.learners.serial_parallel.products import as_dense, as_input
from fewask.learners.serial_parallel.scaling import Scaling
from fewask.learners.serial_parallel.training import Moments, row_batches, train
from fewask.learners.settings import whole
from fewask.learners.warm import WarmLearner


class Stages(NamedTuple):
    """Training starts afresh until `cold` has been spent, and runs to a plateau again once `total` has.

    A strategy leaves it in its memory under `stages`.
    """

    read: float = 0
    decide: float = 1
    cold: float = 0
    total: float = math.inf


@dataclass
class NetworkModel(Model):
    labels: Labels
    scaling: Scaling
    network: Network
    counts: Array
    """(labels,): the known cells that it learned from."""
    rates: Array
    """(labels,): the probability that it gives a label with none."""
    steps: int
    """How many its last training took."""
    moments: Moments | None = None

    def raw_proba(self, features: Features, rows: Array, known: Array | None) -> Array:
        code, result = self._code(features, rows), np.empty((len(rows), len(self.labels)), np.float32)
        widest = max(bias.numel() for bias in self.network.biases)
        for block in blocks(len(rows), widest):
            result[block] = probability(self.network.heads(code[block])).T.cpu().numpy()
        return np.where(self.counts > 0, result, self.rates)

    def embed(self, features: Features, rows: Array) -> Array:
        result = np.empty((len(rows), len(self.network.biases[self.network.depth - 1])), np.float32)
        for block in blocks(len(rows)):
            result[block] = self._code(features, rows[block]).cpu().numpy()
        return result

    def state(self) -> State:
        state = {"counts": self.counts, "rates": self.rates, "steps": np.array(self.steps)} | self.scaling.state()
        for layer, (weight, bias) in enumerate(zip(self.network.weights, self.network.biases, strict=True)):
            state |= {f"weight{layer}": weight.cpu().numpy(), f"bias{layer}": bias.cpu().numpy()}
        return state

    def _code(self, features: Features, rows: Array) -> torch.Tensor:
        return self.network.embed(as_input(self.scaling(features, rows), self.network.weights[0].device))


class NetworkLearner(WarmLearner[NetworkModel]):
    """Trains to a plateau at first, and then `round_steps` further steps a round. Other settings are `Options`.

    It trains to a plateau again whenever the known cells have doubled since the last round.
    """

    offers = frozenset({"embedding"})
    _spent = 0.0

    def __init__(self, round_steps: int = 100, **options: Any) -> None:
        self.round_steps, self.options = whole("round_steps", round_steps), build("network", Options, options)

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling.fit(self.features, self.options.scale, self.seed)

    def advance(self, answers: Answers, last: NetworkModel | None) -> NetworkModel:
        (rows, truth), stages = answers.training_set(), Stages(*self.notes.get("stages", ()))
        cost = Cost(stages.read, stages.decide)
        before, self._spent = self._spent, answers.spent(cost)
        if last is None or not last.counts.any() or before < stages.cold:
            return self.fit(rows, truth)
        ends = before + cost.of(1) <= stages.total < self._spent + cost.of(1)
        if ends or np.count_nonzero(~np.isnan(truth)) >= 2 * last.counts.sum():
            return self.train(rows, truth, last)
        return self._trained(rows, truth, last, replace(self.options, steps=self.round_steps, tol=None))

    def train(self, rows: Array, truth: Array, start: NetworkModel | None) -> NetworkModel:
        return self._trained(rows, truth, start, self.options)

    def load(self, state: State) -> NetworkModel:
        activations = self.options.layer_activations()
        weights, biases = (
            [torch.tensor(state[f"{kind}{layer}"], device=self.device) for layer in range(len(activations) + 1)]
            for kind in ("weight", "bias")
        )
        network, scaling = Network(weights, biases, activations), Scaling.from_state(state)
        return NetworkModel(self.labels, scaling, network, state["counts"], state["rates"], int(state["steps"]))

    def state(self) -> State:
        moments = self._last.moments.state() if self._last and self._last.moments else {}
        return super().state() | moments | {"spent": np.array(self._spent)}

    def restore(self, state: State) -> None:
        super().restore(state)
        if self._last and "means0" in state:
            self._last.moments = Moments.from_state(state, len(self._last.network.parameters))
        self._spent = float(state["spent"])

    def _trained(self, rows: Array, truth: Array, start: NetworkModel | None, options: Options) -> NetworkModel:
        counts, rates = (~np.isnan(truth)).sum(axis=0), smoothed_rates(truth, self.labels)
        scaling = self.scaling if start is None else start.scaling
        network = self._fresh(rates) if start is None else start.network.map(lambda part: part.to(self.device))
        if not counts.any():
            return NetworkModel(self.labels, scaling, network, counts, rates, 0)
        rng = np.random.default_rng([self.seed, counts.sum(), 0 if start is None else 1 + start.steps])
        weights = cell_weights(truth, self.labels, options.loss, options.beta)
        batches = row_batches(scaling(self.features, rows), truth, weights, options, rng, self.device)
        association = None
        if options.association:
            association = association_term(
                lambda some: as_dense(scaling(self.features, some), self.device), rows, truth, len(self.features), rng
            )
        moments = start.moments.copy(self.device) if start and start.moments else Moments.zero(network)
        network, steps = train(network, moments, batches, options, rng, association)
        return NetworkModel(self.labels, scaling, network, counts, rates, steps, moments)

    def _fresh(self, rates: Array) -> Network:
        """Random weights, with each label's output near its rate."""
        options = self.options
        shared, head = (len(self.scaling.columns), *options.shared), (*options.head, options.outputs)
        network = Network.fresh(shared, head, len(self.labels), options.layer_activations(), self.seed)
        network.biases[-1][:, :, 0] = torch.as_tensor(logit(rates)[:, None] * np.array([-1, 1])[-options.outputs :])
        return network.map(lambda part: part.to(self.device))
