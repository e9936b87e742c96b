"""What the page may send. Labels are named by their lasting ids."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

from fewask.core import limits
from fewask.core.turns import IMPORTED
from fewask.web.browsing import Among


def _person(name: str) -> str:
    if name == IMPORTED:
        raise ValueError(f"{IMPORTED!r} stands for the labels that came with the items. Choose another name")
    return name


Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=100), AfterValidator(_person)]
Key = Annotated[str, StringConstraints(min_length=1, max_length=100)]
Number = Annotated[int, Field(ge=0, lt=2**62, strict=True)]


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Person(Message):
    by: Name = ""


class Undo(Person):
    key: Key


class Answer(Undo):
    item: Number
    ticket: Number | None = None
    said: list[tuple[Number, bool | None]] = Field(min_length=1, max_length=limits.LABELS)
    seconds: float | None = Field(None, ge=0)


class Ruling(Undo):
    item: Number
    label: Number
    value: bool


class Search(Person):
    text: str = Field("", max_length=1000)
    among: Among = "all"
    label: Number | None = None
    after: Number | None = None


class LabelEdit(Message):
    """Without a `label` it adds one."""

    label: Number | None = None
    name: Annotated[str, StringConstraints(strip_whitespace=True, max_length=limits.LABEL_NAME_CHARACTERS)]
    description: Annotated[str, StringConstraints(strip_whitespace=True, max_length=20_000)] = ""
    parents: list[Number] = []
    ask_again: bool = False


class Export(Message):
    format: Literal["csv", "xlsx", "tsv", "parquet", "jsonl", "label-studio", "doccano", "prodigy"]
