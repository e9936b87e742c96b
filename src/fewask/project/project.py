"""Ask, tell, undo and predict: the one loop behind every interface."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fewask.checking.advice import report
from fewask.checking.auditing import Auditor
from fewask.checking.review import Doubt, conflicts, doubts
from fewask.checking.sample import SETTING
from fewask.checking.target import audit_share, checked_target, keep_up
from fewask.core.answers import Answers
from fewask.core.arrays import Array
from fewask.core.errors import FewaskError, unknown_name
from fewask.core.labels import Labels, Names, Parents
from fewask.core.questions import Cost, Question
from fewask.core.turns import checked_rows, imported_turns
from fewask.engine.keeper import Bench, Keeper
from fewask.project.asking import Asking, People
from fewask.project.functions import Annotator, annotate
from fewask.project.notebook import Notebook
from fewask.project.summary import note_forecast, summarise
from fewask.store.database import Database, StoreError, check_free, creating
from fewask.store.settings import PARTS, check_changeable, checked_number, is_built_in, own_objects, plain_settings

if TYPE_CHECKING:
    from fewask.engine.engine import Engine

GOALS = {"model": "auto", "pool": "finish"}
"""A good model for new items, or right labels for this pool; and the strategy for each."""


class Project(Notebook):
    """A pool of items, its labels, and the answers so far: in memory, or in a new file at `path`.

    items: a 2-D array, a sparse matrix, a DataFrame, a list of texts or a list of image paths.
    labels: names, or a mapping from name to description.
    parents: child to parent, or to a list of parents.
    exclusive: groups of labels of which at most one applies.
    single: exactly one label applies to each item.
    cost: what a question costs. It decides between questions on one label, on several and on whole items.
    audit: the share of the cost to spend on estimating quality.
    planned: the total that you mean to spend, for strategies that work in stages.
    ids, columns: your own id for each item, and a DataFrame of other columns. Neither is a feature.
    known: (items, labels) of 1, 0 and NaN, the labels that you have already.
    text, encoder: which columns of a DataFrame are free text, and the model that reads texts or images.
    embeddings, prior: your own vectors for the items, and your own (items, labels) probabilities.
    notes: the first `records`.
    """

    def __init__(
        self,
        items: Any,
        labels: Names | Labels,
        *,
        parents: Parents | None = None,
        exclusive: Iterable[Iterable[str]] | None = None,
        single: bool = False,
        cost: Cost | None = None,
        strategy: Any = "auto",
        learner: Any = "auto",
        audit: float = 0.0,
        planned: float | None = None,
        seed: int = 0,
        device: str = "auto",
        path: str | Path | None = None,
        ids: Iterable[str | int] | None = None,
        columns: Any = None,
        known: Any = None,
        text: str | list[str] | None = None,
        encoder: Any = "auto",
        embeddings: Any = None,
        prior: Any = None,
        notes: Mapping[str, Any] | None = None,
    ) -> None:
        from fewask.core.device import resolve_device
        from fewask.engine.engine import Engine, matched
        from fewask.features.featurize import featurize
        from fewask.features.roles import plan_roles
        from fewask.store.arrivals import arrival

        if isinstance(labels, Labels) and (parents or exclusive or single):
            raise FewaskError("These `Labels` have their own rules. Give `parents`, `exclusive` and `single` to them.")
        labels = labels if isinstance(labels, Labels) else Labels(labels, parents, exclusive, single)
        parts, cost = {"strategy": strategy, "learner": learner}, Cost() if cost is None else cost
        settings = plain_settings(**parts, cost=cost, audit=audit, planned=planned, seed=seed, encoder=encoder)
        seed, encoder = settings["seed"], settings["encoder"]
        if path is not None:
            check_free(path := Path(path))
        matched(strategy, learner)
        resolve_device(device)
        items, label_ids = _listed(items), range(len(labels))
        new = arrival(items, plan_roles(items, text), labels, label_ids, ids, columns, known, embeddings, prior)
        featurizer, features = featurize(
            new.items, labels, seed=seed, device=device, text=text, encoder=encoder, **new.beside()
        )
        engine = Engine(features, Answers(len(new), labels), strategy, learner, seed, device)

        with nullcontext(Database(None)) if path is None else creating(path) as database:
            super().__init__(database)
            self._ledger.settings.update(settings, roles=asdict(featurizer.roles), revision=0, pool_revision=0)
            self._ledger.write_labels(labels, label_ids, "start", imported_turns(new.known, 0))
            self.records.update(notes or {})
            self.pool.append(new)
        if path is not None:
            super().__init__(Database.open(path))
        self._keeper = Keeper(self._ledger, self.pool, device, own_objects(parts))
        self._keeper.adopt(self._ledger.sync().edition, featurizer, engine)
        self._ledger.save_snapshot()

    @classmethod
    def open(cls, path: str | Path, *, device: str = "auto", **objects: Any) -> Self:
        """Go on with a stored project. No model is loaded until one is needed.

        objects: the `strategy` or `learner` again, if it is your own code and not a built-in name.
        """
        project, database = cls.__new__(cls), Database.open(Path(path))
        Notebook.__init__(project, database)
        project._keeper = Keeper(project._ledger, project.pool, device, objects)
        try:
            for name in objects:
                if name not in PARTS or is_built_in(project._ledger.settings[name]):
                    raise FewaskError(f"{path} needs no `{name}` to open. To change a setting, use `configure`.")
            project._ledger.save_snapshot()
            if "unscrubbed" in project._ledger.settings:  # an erasure was cut short
                with suppress(StoreError):
                    project._scrub()
        except BaseException:
            database.close()
            raise
        return project

    @property
    def engine(self) -> Engine:
        """The features, learner and strategy, on the answers so far."""
        with self._keeper.working() as bench:
            return bench.engine

    def configure(self, **changes: Any) -> None:
        """Change the `cost`, `audit`, `planned`, `strategy` or `learner`, for everyone who uses the project.

        `goal` chooses the strategy by what it is for: "model" for new items, or "pool". Another strategy ends a target.
        """
        if (goal := changes.pop("goal", None)) is not None:
            if goal not in GOALS:
                raise unknown_name("goal", goal, GOALS)
            if "strategy" in changes:
                raise FewaskError("A `goal` chooses the strategy. Give only one of the two.")
            changes["strategy"] = GOALS[goal]
        check_changeable(changes)
        plain = plain_settings(**changes)
        if restarts := bool(changes.keys() & {"strategy", "learner"}):
            from fewask.engine.engine import matched

            matched(*(changes[name] if name in changes else self._keeper.part(name) for name in PARTS))
        with self._ledger.writing():
            self._ledger.settings.update(plain)
            if not str(plain.get("strategy", "finish")).startswith("finish"):
                self._ledger.settings.pop("target", None)
            if restarts:
                self._ledger.revise(keep=("answers", "featurizer"))
            self._keeper.objects.update(own_objects(changes))

    def finish(self, f1: float | None = None, *, precision: float | None = None) -> None:
        """Work towards this F1, or this precision, for the pool's labels; or with neither, drop the target.

        `ask` then gives the cells that are likeliest to be wrong, and nothing once the audit supports the target.
        """
        target, settings = checked_target(f1, precision), self._ledger.settings
        strategy = target and ("finish" if target.measure == "f1" else "finish(measure=precision)")
        with self.transaction():
            old = settings.get("target") or {}
            if target is None:
                settings.pop("target", None)
            elif (old.get("measure"), old.get("value")) != (target.measure, target.value):  # or its looks would be free
                settings["target"] = asdict(target)
            if strategy and strategy != settings["strategy"]:
                settings["strategy"] = strategy
                self._ledger.revise(keep=("answers", "featurizer", "quality"))

    def ask(
        self, budget: float, *, pending: Iterable[Question] = (), fill: bool = False, by: People = ()
    ) -> list[Question]:
        """Questions that cost at most `budget` together; none only if nothing affordable is left, or a target is met.

        It may stop short where answers would help to choose the rest, unless `fill` is set.
        `pending` are questions that are already with someone, and are not asked again.
        `by` is who will answer, one name or several. With it, others' doubtful answers come up for a second opinion.
        """
        return self._ask(budget, pending, fill, by, self.cost, audited=True)

    def annotate(self, function: Annotator, budget: float, *, by: str | None = None, cost: Cost | None = None) -> int:
        """Let `function(item, labels)` answer questions that come to at most `budget` at its own `cost`.

        It gives {label: True or False}, and leaves out what it cannot say. It is weighed like a person, and the
        audit checks its answers as it does predictions. Gives how many answers it gave.
        """
        by = by or getattr(function, "__name__", "function")
        cost = Cost(read=0, decide=1) if cost is None else Cost(**plain_settings(cost=cost)["cost"])
        return annotate(
            self, lambda left, out: self._ask(left, out, False, by, cost, False), function, budget, by, cost
        )

    def review(self, count: int = 20) -> list[Doubt]:
        """The answers that are likeliest to be wrong, by the model that leaves each out. `rule` takes one off."""
        count = _checked_count(count)
        with self._keeper.working() as bench:
            return doubts(bench, count)

    def conflicts(self, count: int = 100) -> list[Doubt]:
        """The cells on which people disagree, the closest vote first. No model is loaded."""
        with self.frozen() as answers:
            return conflicts(answers)[: _checked_count(count)]

    def quality(self) -> dict[str, Any] | None:
        """The audit's estimate for the labels that `predict()` gives now. None if there is no audit."""
        return self.summary(fresh=True)["quality"]

    def working(self) -> AbstractContextManager[Bench]:
        """`with project.working() as bench`: one engine on one state of the answers, for several steps."""
        return self._keeper.working()

    def predict_proba(self, new: Any = None, *, rows: Any = None, embeddings: Any = None, prior: Any = None) -> Array:
        """(items, labels) probabilities for new items, or for `rows` of the pool, where answers stand as given."""
        with self._keeper.working() as bench:
            return _proba(bench, new, rows, embeddings, prior)

    def predict(self, new: Any = None, *, rows: Any = None, embeddings: Any = None, prior: Any = None) -> Array:
        """(items, labels) yes or no, for new items or for the pool."""
        with self._keeper.working() as bench:
            if new is None and embeddings is None and prior is None:
                return bench.engine.proba(checked_rows(rows, bench.engine.answers.size), decided=True)
            proba = _proba(bench, new, rows, embeddings, prior)
            return bench.edition.labels.decide(proba, bench.engine.model().threshold)

    def decide(self, proba: Array) -> Array:
        """Yes or no from the result of `predict_proba`, obeying the rules between the labels."""
        with self._keeper.working() as bench:
            return bench.edition.labels.decide(proba, bench.engine.model().threshold)

    def summary(self, fresh: bool = False) -> dict[str, Any]:
        """Progress as plain JSON. Predictions in it are the last model's, unless `fresh` asks for a new one."""
        if fresh:
            with self._keeper.working() as bench:
                note_forecast(bench)
                if audit_share(self._ledger.settings) or SETTING in self._ledger.settings:
                    keep_up(self._ledger.settings, bench, fresh=True)
        aside = self.pool.set_aside
        with self._ledger.lend() as (edition, answers):
            return (
                {
                    "items": answers.size - len(edition.erased),
                    "set_aside": len(aside),
                    "erased": len(edition.erased),
                    "spent": answers.spent(self.cost),
                }
                | summarise(answers, edition.caches, edition.erased | aside.keys())
                | report(self._ledger.settings, edition, answers)
            )

    def save_model(self, path: str | Path, notes: Any = None) -> None:
        """Write the model to one file, for `fewask.load_model`. `notes` is any plain JSON to keep with it."""
        from fewask.project.saved_model import save_model

        with self._keeper.working() as bench:
            save_model(Path(path), bench, self._keeper.part("learner"), self.pool.kind, notes)

    def add_items(
        self,
        items: Any,
        *,
        ids: Iterable[str | int] | None = None,
        columns: Any = None,
        known: Any = None,
        embeddings: Any = None,
        prior: Any = None,
    ) -> range:
        """Add items like those of the pool, at its end. Gives their positions."""
        from fewask.store.arrivals import arrival

        self._database.check_no_transaction("add items")
        before = self._ledger.sync().edition
        new = arrival(
            _listed(items), self._keeper.roles(), before.labels, before.ids, ids, columns, known, embeddings, prior
        )
        self.pool.check_fits(new)
        unusable = self._keeper.featurizer().transform(new.items, **new.beside()).set_aside
        with self._ledger.writing():
            rows = self.pool.append(new)
            self.pool.note_set_aside(unusable, rows)
            before.turns.append(imported_turns(new.known, rows.start))
            self._ledger.revise(keep=("answers",))
        return rows

    def erase(self, items: int | Iterable[int]) -> None:
        """Remove items for good, with their ids, columns and answers, and all that was learned from them.

        Each leaves a blank row, so no position changes. The whole file is rewritten, so erase many at once.
        """
        self._database.check_no_transaction("erase items")
        rows = np.unique(checked_rows(list(items) if isinstance(items, Iterable) else [items], len(self)))
        if not len(rows):
            return
        self._keeper.forget(rows)
        with self._ledger.writing() as edition:
            self.pool.blank(rows)
            edition.turns.blank_erased()
            self._ledger.settings["unscrubbed"] = True
            self._ledger.revise()
        try:
            self._scrub()
        except StoreError as error:
            raise StoreError(
                f"{error} The items are erased, but traces stay until the project is next opened."
            ) from None

    def clear_caches(self) -> None:
        """Delete all that can be rebuilt from the items and the answers, and shrink the file."""
        self._database.check_no_transaction("clear its caches")
        with self._ledger.writing():
            self._ledger.revise()
        self._scrub()

    def _scrub(self) -> None:
        self._database.scrub()
        self._ledger.settings.pop("unscrubbed", None)

    def _ask(
        self, budget: float, pending: Iterable[Question], fill: bool, by: People, cost: Cost, audited: bool
    ) -> list[Question]:
        budget, settings = checked_number(budget, "The budget must be a number, 0 or more"), self._ledger.settings
        with self._keeper.working() as bench:
            asking, share = Asking(bench, cost, self.planned, pending, fill, by), audit_share(settings)
            if not share:
                questions = asking.batch(budget, {}).questions()
            elif keep_up(settings, bench):
                questions = []
            else:
                auditor = Auditor(self._ledger, bench, cost, share, asking.away, finishing="target" in settings)
                if audited:
                    questions = auditor.questions(budget, asking.batch)
                else:
                    questions = asking.batch(budget, auditor.waiting).questions()
                if not questions:  # the pool may have run dry since the last look
                    keep_up(settings, bench, fresh=True)
            if self.path and bench.engine.position == bench.engine.answers.position:
                note_forecast(bench)
        self._ledger.save_snapshot()
        return questions


def _checked_count(count: Any) -> int:
    return int(checked_number(count, "The count must be a number, 0 or more"))


def _listed(items: Any) -> Any:
    return list(items) if isinstance(items, Iterator) else items


def _proba(bench: Bench, new: Any, rows: Any, embeddings: Any, prior: Any) -> Array:
    engine = bench.engine
    if new is None:
        if embeddings is not None or prior is not None:
            raise FewaskError("`embeddings` and `prior` go with new items. Give those items too.")
        rows = checked_rows(rows, engine.answers.size)
        return engine.proba(rows)
    if rows is not None:
        raise FewaskError("`rows` picks items of the pool. Give either new items or `rows`.")
    features = bench.featurizer.transform(_listed(new), embeddings=embeddings, prior=prior)
    return engine.model().proba(features)
