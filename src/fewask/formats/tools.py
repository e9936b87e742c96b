"""Files of other annotation tools: telling which tool wrote one, reading it, and writing one."""

import io
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fewask.core import limits
from fewask.core.errors import FewaskError, unknown_name
from fewask.core.labels import Labels
from fewask.core.suffixes import JSON_SUFFIXES
from fewask.formats import doccano, label_studio, prodigy
from fewask.formats.json_rows import first_record, parse_records, write_json
from fewask.formats.label_cells import LabelFinder
from fewask.formats.tables import check_writable, replacing
from fewask.formats.tasks import Outgoing, Task
from fewask.formats.text import decode, read_bytes, suffix_of

TOOLS = {"label-studio": ".json", "doccano": ".jsonl", "prodigy": ".jsonl"}
"""Each tool, and the suffix of the file that it imports."""


def check_tool(tool: str | None, path: Path | None = None) -> None:
    """Refuse an unknown tool, or a `path` that cannot be written for it."""
    if tool is not None and tool not in TOOLS:
        raise unknown_name("format", tool, TOOLS)
    if path:
        check_writable(path, *([[TOOLS[tool]]] if tool else []))


def read_tasks(
    path: Path, tool: str | None, finder: LabelFinder | None, encoding: str | None = None, surely: bool = False
) -> list[Task] | None:
    """The tasks in a tool's file, or None if the file is no tool's.

    surely: plain JSON Lines that merely have doccano's shape do not count.
    """
    check_tool(tool)
    zipped = suffix_of(path) == ".zip"
    if not tool and not zipped and suffix_of(path) not in JSON_SUFFIXES:
        return None
    tasks = []
    for source, by, content in _members(path) if zipped else [(str(path), None, read_bytes(path))]:
        text = decode(content, source, encoding)[0]
        if text.strip() and not (tool := tool or _tool_of(first_record(text), surely and not zipped)):
            return None
        records, numbers, unit = parse_records(text, source)
        for number, record in zip(numbers, records, strict=True):
            place = f"{source}, {unit} {number}"
            try:
                if tool == "label-studio":
                    tasks.append(label_studio.read_task(record, place, finder))
                else:
                    tasks.append(
                        doccano.read_task(record, place, by) if tool == "doccano" else prodigy.read_task(record, place)
                    )
            except (AttributeError, KeyError, TypeError, ValueError) as error:
                raise FewaskError(f"{place} is not a {tool} classification task: {error}. Export it again.") from None
    return tasks or None


def _tool_of(record: dict[str, Any], surely: bool) -> str | None:
    if label_studio.is_task(record):
        return "label-studio"
    return "prodigy" if prodigy.is_task(record) else "doccano" if doccano.is_task(record, surely) else None


def _members(path: Path) -> list[tuple[str, str | None, bytes]]:
    """doccano zips `all.jsonl`, or a file for each person. Gives each one's place, person and content."""
    try:
        with zipfile.ZipFile(io.BytesIO(read_bytes(path))) as archive:
            members = [member for member in archive.infolist() if not Path(member.filename).name.startswith(".")]
            members = [member for member in members if member.filename.lower().endswith(JSON_SUFFIXES)]
            size = sum(member.file_size for member in members)
            limits.check_expansion(path, path.stat().st_size, size)
            people = [Path(member.filename).stem for member in members]
            return [
                (f"{path}/{member.filename}", None if person == "all" else person, archive.read(member))
                for member, person in zip(members, people, strict=True)
            ]
    except FewaskError:
        raise
    except Exception as error:  # zipfile raises many kinds, by where a file is damaged
        raise FewaskError(f"{path} is not a whole zip file ({error}). Export it again.") from None


def write_tasks(items: Iterable[Outgoing], labels: Labels, path: Path, tool: str, images: bool) -> list[Path]:
    """Write the file that `tool` imports, and for Label Studio its config. Gives the files written."""
    records: Iterable[dict[str, Any]]
    if tool == "prodigy":
        records = (line for item in items for line in prodigy.write_tasks(item, labels.names[0]))
    else:
        records = (
            doccano.write_task(item) if tool == "doccano" else label_studio.write_task(item, labels) for item in items
        )
    config = path.with_suffix(".xml")
    if tool == "label-studio" and config.exists() and not read_bytes(config).startswith(b"<View>"):
        raise FewaskError(
            f"{config} exists and is no labelling config, so it is kept. Choose another name than {path}."
        )
    with replacing(path) as draft:
        write_json(records, draft, lines=tool != "label-studio")
    if tool != "label-studio":
        return [path]
    config.write_text(label_studio.config(labels, images), encoding="utf-8")
    return [path, config]
