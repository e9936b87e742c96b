"""The default learner as a scikit-learn estimator."""

from typing import Any

from fewask.learners.bayesian.learner import BayesianLearner
from fewask.learners.estimator import LearnerClassifier


class BayesianClassifier(LearnerClassifier):
    """One Gaussian process a label. `fit(X, Y)` takes 1, 0 and NaN for unknown; rows with no answer help too.

    labels, parents, exclusive, single: the labels' names and the rules between them, as for `Project`.
    """

    def __init__(
        self,
        *,
        labels: Any = None,
        parents: Any = None,
        exclusive: Any = None,
        single: bool = False,
        random_state: Any = 0,
        device: str = "auto",
    ) -> None:
        self.labels, self.parents, self.exclusive, self.single = labels, parents, exclusive, single
        self.random_state, self.device = random_state, device

    def _learner(self) -> BayesianLearner:
        return BayesianLearner()
