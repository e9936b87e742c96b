"""Label Studio's JSON and JSON_MIN tasks, and the labelling config that goes with them."""

from collections.abc import Mapping
from typing import Any
from xml.etree import ElementTree

from fewask.core.labels import Labels
from fewask.formats.label_cells import LabelFinder
from fewask.formats.tasks import Ballot, Outgoing, Task

_CONTROL, _OBJECT = "labels", "item"
_OWN = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time")


def is_task(record: Mapping[str, Any]) -> bool:
    """Whether a record is one of Label Studio's."""
    if isinstance(record.get("data"), dict):
        return bool({"annotations", "predictions", "completions"} & set(record)) or set(record) <= {"id", "data"}
    return "annotation_id" in record


def read_task(record: dict[str, Any], place: str, finder: LabelFinder | None) -> Task:
    """Annotations are answers. Predictions and drafts never are."""
    if not isinstance(record.get("data"), dict):
        return _minimal(record, place, finder)
    ballots = []
    for annotation in record.get("annotations") or record.get("completions") or ():
        control = {
            name: str(result.get("from_name"))
            for result in annotation.get("result") or ()
            for name in _chosen(result.get("value")) or ()
        }
        skipped = bool(annotation.get("was_cancelled") or annotation.get("skipped"))
        by, seconds = _person(annotation.get("completed_by")), annotation.get("lead_time")
        other_work = bool(annotation.get("result")) and not control and not skipped  # such as spans or boxes
        ballots.append(Ballot(by, {}, None if skipped else list(control), skipped, seconds, control, other_work))
    return Task(place, record["data"], ballots)


def _minimal(record: dict[str, Any], place: str, finder: LabelFinder | None) -> Task:
    """JSON_MIN puts the data and the choices side by side, and does not tell a skip from an empty choice."""
    data = {}
    control: dict[str, str] = {}
    for key, value in record.items():
        lone = isinstance(value, str) and (
            key == _CONTROL
            or (key not in ("text", "item_id") and finder is not None and finder.find(value) is not None)
        )
        if (names := [value] if lone else _chosen(value)) is not None:
            control |= dict.fromkeys(names, key)
        elif key not in _OWN:
            data[key] = value
    by, seconds = _person(record.get("annotator")), record.get("lead_time")
    return Task(place, data, [Ballot(by, {}, list(control), False, seconds, control, unsure=not control)])


def _chosen(value: Any) -> list[str] | None:
    if isinstance(value, list) and value and all(isinstance(part, dict) and "taxonomy" in part for part in value):
        return [name for part in value for name in _chosen(part) or ()]
    if not isinstance(value, dict) or not {"choices", "taxonomy"} & set(value):
        return None
    chosen = value.get("choices") or value.get("taxonomy") or []
    return ["/".join(map(str, path)) if isinstance(path, list) else str(path) for path in chosen]


def _person(person: Any) -> str | None:
    if isinstance(person, dict):
        person = person.get("email") or person.get("id")
    return None if person in (None, "") else f"label-studio {person}" if isinstance(person, int) else str(person)


def write_task(item: Outgoing, labels: Labels) -> dict[str, Any]:
    """A list of choices cannot say unknown, so only a fully known item is an annotation."""
    chosen = [labels.index(name) for name in item.chosen]
    inner = {parent for label in chosen for parent in labels.parents[label][:1]}
    paths = [_path(labels, label) for label in chosen if label not in inner]
    kind, value = ("choices", list(item.chosen)) if labels.flat else ("taxonomy", paths)
    result = [{"from_name": _CONTROL, "to_name": _OBJECT, "type": kind, "value": {kind: value}}] if value else []
    task: dict[str, Any] = {"data": item.fields()}
    if item.complete:
        task["annotations"] = [{"result": result}]
    elif result:
        task["predictions"] = [{"model_version": "fewask", "score": min(item.chosen.values()), "result": result}]
    return task


def _path(labels: Labels, label: int) -> list[str]:
    if not labels.parents[label]:
        return [labels.names[label]]
    parent = labels.parents[label][0]
    return [*_path(labels, parent), labels.names[label].removeprefix(f"{labels.path(parent)}/")]


def config(labels: Labels, images: bool) -> str:
    """The labelling config that the written tasks need. A label with several parents stands under its first."""
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Image" if images else "Text", name=_OBJECT, value="$image" if images else "$text")
    settings = {"choice": "single" if labels.single else "multiple"} if labels.flat else {}
    root = ElementTree.SubElement(
        view, "Choices" if labels.flat else "Taxonomy", settings, name=_CONTROL, toName=_OBJECT
    )
    elements: dict[int, ElementTree.Element] = {}
    for label in labels.depth.argsort(kind="stable").tolist():
        above = elements[labels.parents[label][0]] if labels.parents[label] else root
        hint = {"hint": labels.descriptions[label]} if labels.descriptions[label] else {}
        elements[label] = ElementTree.SubElement(above, "Choice", {"value": _path(labels, label)[-1], **hint})
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode") + "\n"
