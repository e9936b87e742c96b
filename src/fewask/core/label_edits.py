"""Edits to a set of labels. Each says which answers outlast it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fewask.core.errors import FewaskError
from fewask.core.labels import Labels


@dataclass(frozen=True)
class Edit:
    """New labels made from old ones.

    kept: for each new label, the old one whose answers are its own, or `None` if it starts without any.
    carries: whether what the other old labels' answers said about the new labels is carried over.
    merged: a new label, and the old ones of which any makes it apply.
    same: the merged labels meant the same, so a no to one is a no to all.
    """

    change: str
    labels: Labels
    kept: Sequence[int | None]
    carries: bool = False
    merged: Mapping[int, list[int]] = field(default_factory=dict)
    same: bool = False


def added(labels: Labels, name: str, description: str, parents: str | Iterable[str]) -> Edit:
    _check_free(labels, name)
    data = labels.to_json()
    data["names"][name], data["parents"][name] = description, _names(labels, parents)
    return Edit(f"add {name}", Labels(**data), [*range(len(labels)), None])


def renamed(labels: Labels, old: str, new: str) -> Edit:
    """Labels under it that are named by their path, such as `Money/Refund`, follow."""
    (old,) = _names(labels, [old])
    _check_free(labels, new, but=[old])
    under = [labels.names[label] for label in labels.descendants[[labels.index(old)]].indices]
    names = {name: new + name.removeprefix(old) for name in under if name == old or name.startswith(f"{old}/")}
    for name in names.values():
        _check_free(labels, name, but=list(names))
    return Edit(f"rename {old} to {new}", Labels(**_replaced(labels, names)), range(len(labels)))


def described(labels: Labels, name: str, description: str) -> Edit:
    (name,), data = _names(labels, [name]), labels.to_json()
    data["names"][name] = description
    return Edit(f"describe {name}", Labels(**data), range(len(labels)))


def moved(labels: Labels, name: str, parents: str | Iterable[str] | None) -> Edit:
    (name,), data = _names(labels, [name]), labels.to_json()
    data["parents"][name] = _names(labels, parents)
    return Edit(f"move {name}", Labels(**data), range(len(labels)))


def asked_again(labels: Labels, name: str) -> Edit:
    label = labels.index(name)
    return Edit(f"ask {labels.names[label]} again", labels, [None if i == label else i for i in range(len(labels))])


def retired(labels: Labels, name: str) -> Edit:
    """Its children move up to its parents."""
    (name,), data = _names(labels, [name]), labels.to_json()
    del data["names"][name]
    above = data["parents"].pop(name, [])
    data["parents"] = {
        child: [new for parent in parents for new in (above if parent == name else [parent])]
        for child, parents in data["parents"].items()
    }
    data["exclusive"] = _groups([member for member in group if member != name] for group in data["exclusive"])
    return Edit(f"retire {name}", Labels(**data), [labels.index(other) for other in data["names"]], carries=True)


def merged(labels: Labels, names: str | Iterable[str], into: str, same: bool) -> Edit:
    """One label that applies where any of them does. It gets all of their children.

    If `into` is a label already, it is one of them, and the result stands in its place. Otherwise the result
    stands under what they all lie under. It stays in an exclusive group only if all of them were in it.
    """
    sources = _names(labels, names)
    if exists := into in labels.names or into in map(labels.path, range(len(labels))):
        sources = _names(labels, [into, *sources])
        into = sources[0]
    else:
        _check_free(labels, into)
    if len(sources) < 2:
        raise FewaskError("Merging takes two or more different labels. To give one a new name, rename it.")
    members = [labels.index(name) for name in sources]
    data = _replaced(labels, dict.fromkeys(sources, into))
    data["names"][into] = " ".join(filter(None, dict.fromkeys(labels.descriptions[label] for label in members)))
    data["parents"][into] = [
        labels.names[label] for label in _above(labels, members[:1] if exists else members, members)
    ]
    within = labels.ancestors[members].toarray() > 0
    data["exclusive"] = _groups(
        [name for name in dict.fromkeys(group) if name != into or same or within[:, list(old)].any(axis=1).all()]
        for group, old in zip(data["exclusive"], labels.groups, strict=False)
    )
    new = Labels(**data)
    kept = [None if name == into else labels.index(name) for name in new.names]
    return Edit(f"merge {', '.join(sources)} into {into}", new, kept, True, {new.index(into): members}, same)


def _above(labels: Labels, below: list[int], members: list[int]) -> list[int]:
    """The lowest labels that lie over all of `below`, and under none of `members`."""
    over = labels.ancestors[below].toarray().all(axis=0) & ~labels.descendants[members].toarray().any(axis=0)
    return np.flatnonzero(over & ~(over @ labels.edges > 0)).tolist()


def _replaced(labels: Labels, new: Mapping[str, str]) -> dict[str, Any]:
    """The labels as plain data, with some names replaced everywhere."""
    data = labels.to_json()

    def swap(names: Iterable[str]) -> list[str]:
        return [new.get(name, name) for name in names]

    return data | {
        "names": dict(zip(swap(data["names"]), data["names"].values(), strict=True)),
        "parents": dict(zip(swap(data["parents"]), map(swap, data["parents"].values()), strict=True)),
        "exclusive": list(map(swap, data["exclusive"])),
    }


def _names(labels: Labels, given: str | Iterable[str] | None) -> list[str]:
    """The labels' own names, each once, from names or paths."""
    listed = [given] if isinstance(given, str) else given or ()
    return list(dict.fromkeys(labels.names[labels.index(name)] for name in listed))


def _groups(groups: Iterable[list[str]]) -> list[list[str]]:
    return [group for group in groups if len(group) > 1]


def _check_free(labels: Labels, name: object, but: Sequence[str] = ()) -> None:
    if not isinstance(name, str) or not name.strip():
        raise FewaskError(f"{name!r} is no name for a label. Give it as text.")
    if taken := [other for other in labels.names if other.casefold() == name.casefold() and other not in but]:
        raise FewaskError(f"There already is a label {taken[0]!r}. Choose another name, or merge the two.")
