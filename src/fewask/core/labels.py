"""The labels of a task, and the rules between them: a taxonomy and exclusive groups."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from fewask.core import limits
from fewask.core.arrays import Array
from fewask.core.errors import ContradictionError, FewaskError, unknown_name

Names: TypeAlias = Iterable[str] | Mapping[str, str | None]
Parents: TypeAlias = Mapping[str, str | Sequence[str] | None]


class Labels:
    """An ordered, unchanging set of labels. Methods take and give labels by position.

    names: the names, or a mapping from name to description.
    parents: child to parent, or to several. A yes to a child is a yes to all of its parents.
    exclusive: groups of labels of which at most one applies to an item.
    single: exactly one label applies to each item (a multi-class task).
    """

    def __init__(
        self,
        names: Names,
        parents: Parents | None = None,
        exclusive: Iterable[Iterable[str]] | None = None,
        single: bool = False,
    ) -> None:
        self.names = _checked_names(names)
        described = names if isinstance(names, Mapping) else {}
        self.descriptions = tuple(str(described.get(name) or "") for name in self.names)
        self._position = {name: position for position, name in enumerate(self.names)}
        self.parents = self._link(parents or {})
        self.depth = self._depths()
        self.flat = not self.depth.any()
        self.single = single
        if single and (not self.flat or exclusive or len(self) < 2):
            raise FewaskError("A single-label task takes two or more classes, with no parents or groups.")
        groups = [self.names] if single else list(exclusive or ())
        if any(isinstance(group, str) for group in groups):
            raise FewaskError("`exclusive` is a list of groups, such as [['low', 'high']].")
        self.groups = tuple(tuple(dict.fromkeys(map(self.index, group))) for group in groups)
        self.independent = self.flat and not self.groups
        """Whether no answer settles another."""
        if self.groups and (never := np.flatnonzero((self.ancestors @ self._members > 1).sum(axis=1))).size:
            raise FewaskError(
                f"The label {self.names[never[0]]!r} could never apply: it implies two labels "
                "of one exclusive group. Take one of them out of the group."
            )

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"Labels({list(self.names)})"

    def index(self, name: str) -> int:
        """The position of a label given by its name, or by its path such as `Money/Refund`."""
        if name in self._position:
            return self._position[name]
        if isinstance(name, str):
            for cut in (i for i, character in enumerate(name) if character == "/"):
                child = self._position.get(name[cut + 1 :])
                if child is not None and name == self.path(child):
                    return child
        raise unknown_name("label", name, self.names)

    def path(self, label: int) -> str:
        """The label's names from the root down, by first parents, joined with `/`."""
        name = self.names[label]
        if not self.parents[label]:
            return name
        above = self.path(self.parents[label][0])
        return name if name.startswith(f"{above}/") else f"{above}/{name}"

    def to_json(self) -> dict[str, Any]:
        """Plain data from which `Labels(**data)` builds the same labels."""
        names = self.names
        return {
            "names": dict(zip(names, self.descriptions, strict=True)),
            "parents": {names[i]: [names[p] for p in above] for i, above in enumerate(self.parents) if above},
            "exclusive": [] if self.single else [[names[i] for i in group] for group in self.groups],
            "single": self.single,
        }

    @cached_property
    def edges(self) -> sparse.csr_array:
        """(labels, labels): 1 where the column is a parent of the row."""
        return _indicator(self.parents, len(self))

    @cached_property
    def ancestors(self) -> sparse.csr_array:
        """(labels, labels): 1 where the column is the row's label or one of its ancestors."""
        above: list[set[int]] = [set() for _ in self.names]
        for label in np.argsort(self.depth, kind="stable").tolist():
            above[label] = {label}.union(*(above[parent] for parent in self.parents[label]))
        return _indicator([sorted(row) for row in above], len(self))

    @cached_property
    def descendants(self) -> sparse.csr_array:
        """(labels, labels): 1 where the column is the row's label or lies under it."""
        return self.ancestors.T.tocsr()

    @cached_property
    def levels(self) -> list[tuple[Array, Array]]:
        """For each depth under the roots: its labels, and their parents padded to (labels, most parents)."""
        levels = []
        for depth in range(1, self.depth.max() + 1):
            members = np.flatnonzero(self.depth == depth)
            most = max(len(self.parents[label]) for label in members)
            levels.append((members, np.array([(self.parents[label] * most)[:most] for label in members])))
        return levels

    @cached_property
    def families(self) -> Array:
        """For each label, a number that it shares with its siblings: 0 for the roots, else 1 + its first parent."""
        return np.array([above[0] + 1 if above else 0 for above in self.parents])

    @cached_property
    def _members(self) -> sparse.csr_array:
        return _indicator(self.groups, len(self)).T.tocsr()

    def settle(self, yes: Array, no: Array) -> tuple[Array, Array]:
        """All that these answers imply. Masks of (items, labels); a cell in both results is a contradiction."""
        if self.independent:
            return yes, no
        if not self.flat:
            yes = (self.descendants @ yes.T).T > 0
        if self.groups:
            taken = self._members.T @ yes.T
            no = no | (yes * self._members.sum(axis=1) < (self._members @ taken).T)
        if self.single:
            yes = yes | (~no & ((~no).sum(axis=1, keepdims=True) <= 1))
            yes = yes | no.all(axis=1, keepdims=True)
        return yes, no if self.flat else (self.ancestors @ no.T).T > 0

    def close(self, truth: Array) -> Array:
        """A matrix of 1, 0 and NaN with every implied cell filled in."""
        yes, no = self.settle(truth == 1, truth == 0)
        if (clash := np.argwhere(yes & no)).size:
            row, label = clash[0]
            raise ContradictionError(
                f"Row {row} makes {self.names[label]!r} both yes and no, through the taxonomy "
                "or an exclusive group. Correct that row."
            )
        return np.where(yes, np.float32(1), np.where(no, np.float32(0), np.float32(np.nan)))

    def chain(self, given_parents: Array) -> Array:
        """Probabilities (items, labels) from each label's probability given its parents. Works in place."""
        for members, parents in self.levels:
            given_parents[:, members] *= given_parents[:, parents].min(axis=2)
        return given_parents

    def cohere(self, proba: Array) -> Array:
        """Make probabilities (items, labels) obey the rules, in place.

        An exclusive group sums to at most 1 (the classes of a single-label task to exactly 1),
        and no child is likelier than a parent.
        """
        for group in map(list, self.groups):
            part = proba[:, group] + np.float32(1e-12)
            total = part.sum(axis=1, keepdims=True)
            proba[:, group] = part / total if self.single else proba[:, group] / np.maximum(total, 1)
        for members, parents in self.levels:
            proba[:, members] = np.minimum(proba[:, members], proba[:, parents].min(axis=2))
        return proba

    def decide(self, proba: Array, threshold: float) -> Array:
        """Yes or no (items, labels) from coherent probabilities, so that no rule is broken."""
        yes = (proba >= threshold) | self.single
        for group in map(list, self.groups):
            yes[:, group] &= proba[:, group].argmax(axis=1)[:, None] == np.arange(len(group))
        for members, parents in self.levels:
            yes[:, members] &= yes[:, parents].all(axis=2)
        return yes

    def _link(self, parents: Parents) -> tuple[tuple[int, ...], ...]:
        if not hasattr(parents, "items"):
            raise FewaskError("`parents` maps each child to its parent, such as {'refund': 'money'}.")
        linked: list[tuple[int, ...]] = [() for _ in self.names]
        for given, above in parents.items():
            child, *named = map(self._last_step, [given, *([above] if isinstance(above, str) else above or ())])
            if child not in self._position:
                raise unknown_name("label in `parents`:", child, self.names)
            if missing := [parent for parent in named if parent not in self._position]:
                raise FewaskError(f"The label {child!r} has the unknown parent {missing[0]!r}. Add that to the labels.")
            linked[self._position[child]] = tuple(dict.fromkeys(self._position[parent] for parent in named))
        return tuple(linked)

    def _last_step(self, name: str) -> str:
        """The label at the end of a path of labels, such as `Money/Refund`. Any other name stays as it is."""
        steps = str(name).split("/")
        return steps[-1] if name not in self._position and all(step in self._position for step in steps) else name

    def _depths(self) -> Array:
        depth = [0] * len(self)
        try:
            for label in TopologicalSorter(dict(enumerate(self.parents))).static_order():
                depth[label] = max((depth[parent] + 1 for parent in self.parents[label]), default=0)
        except CycleError as error:
            cycle = " > ".join(self.names[label] for label in error.args[1])
            raise FewaskError(f"The taxonomy has a cycle: {cycle}. Remove one of these links.") from None
        limits.check_limit("Levels in the taxonomy", max(depth) + 1, limits.TAXONOMY_DEPTH)
        return np.array(depth)


def _checked_names(names: Names) -> tuple[str, ...]:
    if isinstance(names, str | set) or not isinstance(names, Iterable):
        raise FewaskError(f"The labels must be a list of names, such as ['billing', 'delay'], not {names!r}.")
    listed: list[object] = list(names)
    if not listed:
        raise FewaskError("There are no labels. Name at least one.")
    limits.check_limit("Labels", len(listed), limits.LABELS)
    for position, name in enumerate(listed):
        if not isinstance(name, str) or not name.strip():
            raise FewaskError(f"Label {position} is {name!r}. Give each label a name as text.")
        limits.check_limit(f"Characters in label {position}", len(name), limits.LABEL_NAME_CHARACTERS)
    name, count = Counter(listed).most_common(1)[0]
    if count > 1:
        raise FewaskError(f"The label {name!r} is listed {count} times. Give each label its own name.")
    return tuple(map(str, listed))


def _indicator(rows: Sequence[Sequence[int]], width: int) -> sparse.csr_array:
    columns = np.array([column for row in rows for column in row], dtype=np.int32)
    starts = np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), shape=(len(rows), width))
