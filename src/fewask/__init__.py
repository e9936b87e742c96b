"""Multi-label active learning: label thousands of items from the fewest yes/no questions."""

import importlib
from typing import Any

# Names load on first use, so that `import fewask` and `fewask --help` do not wait for PyTorch.
_HOMES = {
    "BayesianClassifier": "fewask.learners.bayesian.estimator",
    "ContradictionError": "fewask.core.errors",
    "Cost": "fewask.core.questions",
    "Dataset": "fewask.core.dataset",
    "FewaskError": "fewask.core.errors",
    "Labels": "fewask.core.labels",
    "Project": "fewask.project",
    "Question": "fewask.core.questions",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fewask' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
