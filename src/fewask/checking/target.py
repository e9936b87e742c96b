"""Keeps the estimate, and the target if there is one, in step with the answers."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from fewask.checking.assessment import assess, noted
from fewask.checking.sample import Sample
from fewask.core.errors import FewaskError
from fewask.quality.estimate import Estimate
from fewask.quality.stopping import Target, looked_at
from fewask.store.records import Records
from fewask.store.settings import checked_number

if TYPE_CHECKING:
    from fewask.engine.keeper import Bench

LEAST_SHARE, PROVING_SHARE = 0.1, 0.5
"""The audit's share on the way to a target, and once the estimate has reached it."""


def checked_target(f1: Any, precision: Any) -> Target | None:
    if f1 is not None and precision is not None:
        raise FewaskError("A target is either an F1 or a precision. Give one of them.")
    if (given := precision if f1 is None else f1) is None:
        return None
    rule = "A target is a number above 0 and under 1, such as 0.9"
    if checked_number(given, rule, most=1) in (0, 1):
        raise FewaskError(f"{rule}, not {given!r}.")
    return Target("precision" if f1 is None else "f1", float(given))


def audit_share(settings: Records) -> float:
    target = settings.get("target")
    return max(settings["audit"], (PROVING_SHARE if target["near"] else LEAST_SHARE) if target else 0)


def keep_up(settings: Records, bench: Bench, fresh: bool = False) -> bool:
    """Judge the labels anew if that is due, or `fresh` and the log has moved. Gives whether a target is met."""
    from fewask.checking.held_out import is_due

    stored, note, position = settings.get("target"), noted(bench.edition.caches), bench.engine.answers.position
    met, unseen = bool(stored and stored["met"]), stored and stored.get("position") is None
    if not note or unseen or (note["position"] != position if fresh or met else is_due(bench.engine, note["position"])):
        found = assess(bench, Sample.read(settings)).overall
        if stored and settings.get("target") == stored:
            last = stored.pop("position", None)
            # Merely viewing the quality often must not use up the looks.
            if last is None or met or not note or is_due(bench.engine, last) or _is_certain(found):
                target = looked_at(Target(**stored), found)
                settings["target"], met = asdict(target) | {"position": position}, target.met
    return met


def _is_certain(found: Estimate | None) -> bool:
    """As it is once every cell is answered."""
    return found is not None and found.at_least("f1", 0) == 1
