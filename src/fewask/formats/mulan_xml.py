"""Mulan's XML list of labels. Nested elements give a taxonomy."""

from pathlib import Path
from xml.etree import ElementTree

from fewask.core.errors import FewaskError
from fewask.core.labels import Labels
from fewask.formats.text import read_bytes


def read_mulan_xml(path: Path) -> Labels:
    """The labels in the file's order."""
    try:
        root = ElementTree.fromstring(read_bytes(path).lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise FewaskError(f"{path} is not well-formed XML: {error}. Correct it.") from None
    elements = [element for element in root.iter() if element.tag.rpartition("}")[2] == "label"]
    if not elements or not all(element.get("name") for element in elements):
        raise FewaskError(f'{path} is not a Mulan label file, which has a <label name="..."> a label.')
    parents = {
        child.attrib["name"]: element.attrib["name"] for element in elements for child in element.iterfind("{*}label")
    }
    return Labels([element.attrib["name"] for element in elements], parents)
