"""Learners by name."""

import copy
import pkgutil
from typing import Any

from torch import nn

from fewask.core.errors import FewaskError, unknown_name
from fewask.core.specs import build, parse_spec
from fewask.learners.base import Learner

LEARNERS = {
    "bayesian": "fewask.learners.bayesian.learner:BayesianLearner",
    "forest": "fewask.learners.forest:ForestLearner",
    "lenet": "fewask.learners.vision:lenet",
    "logistic": "fewask.learners.linear:LogisticLearner",
    "network": "fewask.learners.serial_parallel.learner:NetworkLearner",
    "resnet": "fewask.learners.vision:resnet",
    "svm": "fewask.learners.linear:SvmLearner",
}


def make_learner(spec: Any) -> Learner:
    """A fresh learner from a name with settings, such as `network(rate=0.003)`, or from an object."""
    if isinstance(spec, Learner):
        return copy.deepcopy(spec)
    if isinstance(spec, nn.Module):
        from fewask.learners.modules import ModuleLearner

        return ModuleLearner(copy.deepcopy(spec))
    if hasattr(spec, "fit"):
        from fewask.learners.scikit import ScikitLearner  # scikit-learn is slow to import

        return ScikitLearner(copy.deepcopy(spec))
    if not isinstance(spec, str):
        raise FewaskError(f"{spec!r} is no learner. Give a name, a scikit-learn classifier or a PyTorch module.")
    name, settings = parse_spec(spec)
    if name not in LEARNERS:
        raise unknown_name("learner", name, LEARNERS)
    return build(name, pkgutil.resolve_name(LEARNERS[name]), settings)


def learner_name(learner: Any) -> str:
    """A learner as the user named it; for an object, its registered name or else its class."""
    return registered_name(learner) or type(learner).__name__


def registered_name(learner: Any) -> str | None:
    """A name from which `make_learner` gives a learner of this kind, if there is one."""
    home = f"{type(learner).__module__}:{type(learner).__name__}"
    return learner if isinstance(learner, str) else next((name for name in LEARNERS if LEARNERS[name] == home), None)
