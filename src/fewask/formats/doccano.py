"""doccano's JSON Lines for text and image classification."""

from collections.abc import Mapping
from typing import Any

from fewask.formats.label_cells import SUMMARY
from fewask.formats.tasks import GIVEN, Ballot, Outgoing, Task

_KEYS = ("label", "labels", "cats")
PREDICTED = "fewask_predicted"


def is_task(record: Mapping[str, Any], surely: bool) -> bool:
    """Whether a record may be one of doccano's, or `surely` is: other JSON Lines often have the same shape."""
    shaped = bool({"text", "filename", "data"} & set(record)) and any(
        isinstance(record.get(key), list) for key in _KEYS
    )
    return shaped and SUMMARY not in record and (not surely or "Comments" in record or GIVEN in record)


def read_task(record: dict[str, Any], place: str, by: str | None) -> Task:
    """An empty list means either untouched or that none applies, so it is marked unsure."""
    listed: Any = next((record[key] for key in _KEYS if record.get(key)), [])
    listed = [listed] if isinstance(listed, str) else listed
    if not all(isinstance(name, str | int) for name in listed):
        raise TypeError("its labels are spans, not classes")
    dropped = {*_KEYS, PREDICTED, "Comments", "entities", *(["id"] if "Comments" in record else [])}
    data = {"text" if key == "data" else key: value for key, value in record.items() if key not in dropped}
    data |= data.pop("meta") if isinstance(data.get("meta"), dict) else {}
    return Task(place, data, [Ballot(by, listed=list(map(str, listed)), unsure=not listed)])


def write_task(item: Outgoing) -> dict[str, Any]:
    """doccano takes every listed label for an answer, so predictions go into a field of their own."""
    fields = {f"{key}_original" if key in (*_KEYS, "id") else key: value for key, value in item.fields().items()}
    chosen = list(item.chosen)
    return fields | ({"label": chosen} if item.complete else {"label": [], PREDICTED: chosen})
