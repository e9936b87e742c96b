"""Quality, the target and agreement as plain JSON, and what to make of them in plain words. No model is loaded."""

from typing import Any

import numpy as np

from fewask.checking.assessment import needed, noted
from fewask.checking.review import conflicts
from fewask.checking.sample import Sample
from fewask.core.answers import Answers
from fewask.core.questions import Cost
from fewask.quality.agreement import agreement
from fewask.quality.estimate import MEASURES, SKIP_ODDS
from fewask.store.ledger import Edition
from fewask.store.records import Records

GOOD, POOR, FLAT = 0.9, 0.75, 0.02
"""F1 is good from a lower bound of `GOOD`, poor under `POOR`, and flat if 1,000 answers would add under `FLAT`."""
STALE = 1.2
NAMED = 5
WORDS = {"f1": "F1", "precision": "precision"}


def report(settings: Records, edition: Edition, answers: Answers) -> dict[str, Any]:
    """The `quality`, `target`, `goal`, `agreement` and `advice` of a summary."""
    sample, target, people = Sample.read(settings), settings.get("target"), agreement(answers)
    goal = "pool" if str(settings["strategy"]).startswith("finish") else "model"
    quality = None
    if settings["audit"] or target or sample.entries:
        quality = _quality(sample, edition, answers, Cost(**settings["cost"]), goal)
    if people:
        people["conflicts"] = len(conflicts(answers))
    target = target and {name: target[name] for name in ("measure", "value", "met", "looks")}
    if target and quality and not quality["f1"]:  # an edit has voided the verdict
        target["met"] = False
    lines = [*_on_quality(quality, target, goal, settings["audit"]), *_on_people(people)] if answers.count else []
    return {"quality": quality, "target": target, "goal": goal, "agreement": people, "advice": lines}


def _quality(sample: Sample, edition: Edition, answers: Answers, cost: Cost, goal: str) -> dict[str, Any]:
    cells, note = sample.cells(edition, answers), noted(edition.caches) or {}
    given = np.isfinite(cells.answer)
    missing = 0 if "f1" in note else needed(cells.item[given])
    judged: Any = note.get("answers")
    gains = [
        gain | {"f1": gain["checking"] if gain["learning"] is None else gain["learning"]}
        if goal == "model"
        else gain | {"f1": max(gain["checking"], gain["learning"] or 0)}
        for gain in note.get("gains", ())
    ]
    spent = sample.cost(cost, answers.labels.single) * given.mean() if len(given) else 0.0
    return {
        "audit_answers": int(given.sum()),
        "unanswered": int((~given & (cells.position < answers.position)).sum()),
        "needed": missing,
        "cost_share": min(1.0, float(spent) / max(answers.spent(cost), 1e-9)),
        "answers": judged,
        "stale": not missing and ("f1" not in note or not judged / STALE <= answers.count <= judged * STALE),
        **{measure: note.get(measure) for measure in MEASURES},
        "by_label": note.get("by_label", []),
        "weak": note.get("weak", []),
        "gains": gains,
    }


def _on_quality(quality: dict[str, Any] | None, target: dict[str, Any] | None, goal: str, audit: float) -> list[str]:
    if quality is None:
        return ["The quality of the labels is not being measured. Set `audit` above 0 to learn how good they are."]
    aim = [_on_target(target)] if target else []
    if quality["needed"]:
        return [
            f"There is too little evidence to say how good the labels are: {quality['audit_answers']:,} spot checks "
            f"are answered, and it takes about {quality['needed']:,} more.",
            *(aim or _on_audit(audit)),
        ]
    if quality["f1"] is None:
        return ["There are now enough spot checks to judge the labels, which the next model will do.", *aim]
    f1, precision, recall = (_spelled(quality[measure]) for measure in MEASURES)
    lines = [
        f"The pool's labels have an F1 of {f1}, precision {precision} and recall {recall}. These are 95% intervals, "
        f"from {quality['audit_answers']:,} spot checks that took {quality['cost_share']:.0%} of the work."
    ]
    if quality["stale"]:
        lines.append(f"That is for the model of {quality['answers']:,} answers. `fewask status --fresh` renews it.")
    if quality["unanswered"] > 0.05 * quality["audit_answers"]:
        lines.append(
            f"{quality['unanswered']:,} spot checks were skipped or are still out. The intervals allow for their being "
            f"up to {SKIP_ODDS:g} times as likely wrong as the others. Answering them would narrow that."
        )
    if target and target["met"]:
        return lines + aim
    hundred, thousand = (gain["f1"] for gain in quality["gains"])
    lines.append(f"Another 100 answers would likely bring F1 to {hundred:.2f}, and 1,000 to {thousand:.2f}.")
    if weak := quality["weak"]:
        more = f" and {len(weak) - NAMED:,} more" if len(weak) > NAMED else ""
        lines.append(f"The weak labels, with the most mistakes first: {', '.join(weak[:NAMED])}{more}.")
    return lines + (aim or [_verdict(quality, goal)])


def _verdict(quality: dict[str, Any], goal: str) -> str:
    f1, gain = quality["f1"], quality["gains"][-1]
    if f1["low"] >= GOOD:
        return (
            f"The labels are good: F1 is at least {_floor(f1['low'])}. If that is enough for your use, stop and export."
        )
    if gain["f1"] - f1["value"] >= FLAT or gain["learning"] is None:
        return "Keep going: more answers should still raise the quality."
    way = "" if goal == "pool" else " To get this pool right all the same, finish to a target."
    if f1["value"] < POOR:
        return (
            "Progress is slow, at a poor level: the labels are not good enough to rely on. Check that the weak labels "
            f"are clearly defined and can be told from the items, and review the doubtful answers.{way}"
        )
    return f"Progress is slow. Stop only if an F1 as low as {_floor(f1['low'])} would do for your use.{way}"


def _on_audit(share: float) -> list[str]:
    if share >= 0.5:
        return []
    return [f"Spot checks are {share:.0%} of the work. To know sooner, raise that: `fewask configure --audit 0.5`."]


def _on_target(target: dict[str, Any]) -> str:
    aim = f"{WORDS[target['measure']]} {target['value']:g}"
    if target["met"]:
        return f"The target of {aim} is met, at 95% confidence. Export the labels."
    return f"The audit does not yet support the target of {aim}. Keep answering: the questions stop when it does."


def _on_people(people: dict[str, Any] | None) -> list[str]:
    if not people:
        return []
    lines = [f"People agree in {people['agreement']:.0%} of the votes on {people['shared_cells']:,} shared questions."]
    if people["conflicts"]:
        lines[0] += f" Conflicts left to review: {people['conflicts']:,}."
    best = max(person["weight"] for person in people["people"])
    if low := [p["name"] or "unnamed" for p in people["people"] if p["accuracy"] and p["weight"] < best / 2]:
        lines.append(f"These often disagree with the others, and count for less: {', '.join(low[:NAMED])}.")
    return lines


def _spelled(interval: dict[str, float]) -> str:
    return f"{interval['value']:.2f} ({_floor(interval['low'])} to {np.ceil(interval['high'] * 100 - 1e-6) / 100:.2f})"


def _floor(value: float) -> str:
    return f"{np.floor(value * 100 + 1e-6) / 100:.2f}"
