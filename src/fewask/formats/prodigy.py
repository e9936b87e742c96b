"""Prodigy's JSON Lines: a line for each item and label, or a line of options."""

from collections.abc import Iterator, Mapping
from typing import Any

from fewask.formats.tasks import GIVEN, ITEM_ID, Ballot, Outgoing, Task

_ANSWERS = {"accept": True, "reject": False, "ignore": None}
_OWN = ("label", "answer", "accept", "options", "meta", "config", "score", "priority", "spans", "tokens")
_SOURCE = "fewask_source"


def is_task(record: Mapping[str, Any]) -> bool:
    """Whether a record is one of Prodigy's."""
    marked = "_input_hash" in record or (isinstance(record.get("meta"), dict) and ITEM_ID in record["meta"])
    return (marked or str(record.get("answer")) in _ANSWERS) and bool({"label", "options", "accept"} & set(record))


def read_task(record: dict[str, Any], place: str) -> Task:
    """Accept, reject and ignore are yes, no and skip. A line with no answer says nothing."""
    data = {key: value for key, value in record.items() if key not in _OWN and not key.startswith("_")}
    data |= record.get("meta") or {}
    source, word = data.pop(_SOURCE, None), record.get("answer")
    data.pop("score", None)
    by = record.get("_annotator_id") or record.get("_session_id")
    if not word or (source == "predicted" and word == "ignore"):
        return Task(place, data, [])
    if word not in _ANSWERS:
        raise TypeError(f"its answer is {word!r}, not accept, reject or ignore")
    answer = _ANSWERS[word]
    if "label" in record and "options" not in record:
        cells = {str(record["label"]): answer}
        if source == "answered" and "_task_hash" not in record:  # as we wrote it: nobody has answered anew
            return Task(place, data | {GIVEN: cells}, [])
        return Task(place, data, [Ballot(by, cells)])
    chosen = list(map(str, record.get("accept") or ()))
    offered = [str(option["id"]) for option in record.get("options") or ()]
    if answer is False:  # a rejected choice says that it is wrong, but not what is right
        return Task(place, data, [])
    if not offered:
        return Task(place, data, [Ballot(by, listed=chosen if answer else None, skipped=not answer)])
    return Task(place, data, [Ballot(by, {name: answer and name in chosen for name in offered})])


def write_tasks(item: Outgoing, first_label: str) -> Iterator[dict[str, Any]]:
    """The questions; or else the answers, and the predicted yeses as `ignore`.

    They carry an answer so that no importer can fill in `accept`, which would make a prediction an answer.
    """
    shown = {key: item.data[key] for key in ("text", "image") if key in item.data}
    meta = {key: value for key, value in item.data.items() if key not in shown} | {ITEM_ID: item.id}
    if item.asked:
        yield from (shown | {"label": label, "meta": meta} for label in item.asked)
        return
    for label, yes in item.given.items():
        yield shown | {"label": label, "answer": "accept" if yes else "reject", "meta": meta | {_SOURCE: "answered"}}
    guesses = {label: score for label, score in item.chosen.items() if label not in item.given}
    for label in guesses or ([] if item.given else [first_label]):  # every item has a line
        score = {"score": guesses[label]} if guesses else {}
        yield shown | {"label": label, "answer": "ignore", "meta": meta | score | {_SOURCE: "predicted"}}
