"""The featurizer that suits some items."""

from typing import Any

from fewask.core.labels import Labels
from fewask.features.tables import TableFeaturizer
from fewask.features.views import Features, Featurizer


def featurize(items: Any, labels: Labels, *, seed: int = 0, device: str = "auto") -> tuple[Featurizer, Features]:
    """Fit a featurizer to the pool, and give the pool's features with it."""
    featurizer = TableFeaturizer.fit(items, seed)
    return featurizer, featurizer.transform(items)
