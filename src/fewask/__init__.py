"""Multi-label active learning: label thousands of items from the fewest yes/no questions."""

import importlib
from typing import Any

# Names load on first use, so that `import fewask` and `fewask --help` do not wait for PyTorch.
_HOMES = {
    "BayesianClassifier": "fewask.learners.bayesian.estimator",
    "ChampLoss": "fewask.learners.losses",
    "ContradictionError": "fewask.core.errors",
    "Cost": "fewask.core.questions",
    "Dataset": "fewask.core.dataset",
    "Doubt": "fewask.checking.review",
    "FewaskError": "fewask.core.errors",
    "Labels": "fewask.core.labels",
    "Project": "fewask.project",
    "Question": "fewask.core.questions",
    "Reply": "fewask.core.turns",
    "compare": "fewask.experiments.comparison",
    "evaluate": "fewask.quality.metrics",
    "simulate": "fewask.experiments.simulation",
    "train": "fewask.experiments.training",
    "export": "fewask.workflows.exporting",
    "predict_file": "fewask.workflows.predicting",
    "add_items": "fewask.workflows.starting",
    "ask_file": "fewask.workflows.asking",
    "tell_file": "fewask.workflows.telling",
    "start_project": "fewask.workflows.starting",
    "use_cluster": "fewask.core.cluster",
    "load_model": "fewask.project.saved_model",
    "read_dataset": "fewask.formats.datasets",
    "read_labels": "fewask.formats.label_lists",
    "read_split": "fewask.formats.datasets",
    "SerialParallelClassifier": "fewask.learners.serial_parallel.estimator",
    "SeverityLoss": "fewask.learners.losses",
    "Round": "fewask.strategies.round",
    "Strategy": "fewask.strategies.strategy",
    "Stream": "fewask.workflows.stream",
    "synthesize": "fewask.workflows.synthesis",
    "by_batches": "fewask.strategies.granularity",
    "by_cells": "fewask.strategies.granularity",
    "by_items": "fewask.strategies.granularity",
    "by_items_then_labels": "fewask.strategies.granularity",
    "recent_models": "fewask.strategies.history",
    "register": "fewask.strategies.base",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("fewask")
    if name not in _HOMES:
        raise AttributeError(f"module 'fewask' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
