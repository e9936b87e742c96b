"""A model in one file, which predicts for new items without its project."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fewask.core.arrays import Array, State
from fewask.core.device import resolve_device
from fewask.core.errors import FewaskError
from fewask.core.labels import Labels
from fewask.engine.keeper import Bench
from fewask.features.featurize import ItemFeaturizer, load_featurizer
from fewask.learners.base import Model
from fewask.learners.registry import make_learner, registered_name
from fewask.store.outside import write_whole
from fewask.store.packing import UNREADABLE, array_json, json_array, pack, unpack
from fewask.store.settings import is_built_in

FORMAT = 1


@dataclass(frozen=True)
class SavedModel:
    """kind: what its items are, as in `Project.pool.kind`. notes: what was given to `save_model`."""

    labels: Labels
    kind: str
    notes: Any
    featurizer: ItemFeaturizer
    model: Model

    def predict_proba(self, new: Any, *, embeddings: Any = None, prior: Any = None) -> Array:
        """(items, labels) probabilities."""
        return self.model.proba(self.featurizer.transform(new, embeddings=embeddings, prior=prior))

    def predict(self, new: Any, *, embeddings: Any = None, prior: Any = None) -> Array:
        """(items, labels) yes or no."""
        return self.decide(self.predict_proba(new, embeddings=embeddings, prior=prior))

    def decide(self, proba: Array) -> Array:
        """Yes or no from the result of `predict_proba`."""
        return self.labels.decide(proba, self.model.threshold)


def save_model(path: Path, bench: Bench, learner: Any, kind: str, notes: Any) -> None:
    """Write the model of all answers so far. It replaces an earlier saved model, and no other file."""
    if os.path.lexists(path):
        try:
            _read(path)
        except FewaskError:
            raise FewaskError(f"{path} exists and is no saved model, so it is kept. Choose another name.") from None
    try:
        json_array(notes)
    except (TypeError, ValueError) as error:
        raise FewaskError(f"`notes` must be plain JSON: {error}.") from None
    engine = bench.engine
    model = engine.model()
    about = {
        "format": FORMAT,
        "labels": model.labels.to_json(),
        "learner": registered_name(engine.strategy.learner if learner == "auto" else learner),
        "threshold": float(model.threshold),
        "seed": engine.seed,
        "kind": kind,
        "notes": notes,
    }
    parts = {"featurizer": bench.featurizer.state(), "model": model.state()}
    state = {f"{part}/{name}": array for part, arrays in parts.items() for name, array in arrays.items()}
    data = pack({"fewask-model": json_array(about), **state}, compress=True)
    write_whole(path, lambda file: file.write(data))


def load_model(path: str | Path, *, device: str = "auto", learner: Any = None) -> SavedModel:
    """The model that `Project.save_model` wrote. Loading it runs no code from the file.

    learner: needed only if the project's was an object of your own, such as a PyTorch module. Give a like one.
    """
    about, state = _read(Path(path))
    if about["format"] > FORMAT:
        raise FewaskError(f"{path} has format {about['format']}, from a newer fewask. Upgrade fewask.")
    if learner is None and not is_built_in(about["learner"]):
        raise FewaskError(f"{path} was learned by a Python object. Give a like one: load_model(path, learner=...).")
    labels, loader = Labels(**about["labels"]), make_learner(about["learner"] if learner is None else learner)
    loader.start(None, labels, about["seed"], resolve_device(device))
    model = loader.load(_part(state, "model/"))
    model.threshold = about["threshold"]
    featurizer = load_featurizer(_part(state, "featurizer/"), labels, device=device)
    return SavedModel(labels, about["kind"], about["notes"], featurizer, model)


def _read(path: Path) -> tuple[dict[str, Any], State]:
    if not path.is_file():
        raise FewaskError(f"There is no saved model at {path}. Check the name.")
    try:
        state = unpack(path)
        return array_json(state["fewask-model"]), state
    except UNREADABLE:
        raise FewaskError(f"{path} is no saved fewask model, or it is damaged. Save the model again.") from None


def _part(state: State, prefix: str) -> State:
    return {name.removeprefix(prefix): np.asarray(array) for name, array in state.items() if name.startswith(prefix)}
