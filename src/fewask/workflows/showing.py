"""What a person sees of an item."""

from typing import Any

import pandas as pd
from scipy import sparse

from fewask.formats.roles import LEARNED_FROM
from fewask.formats.table import as_text
from fewask.project import Project
from fewask.workflows.intake import SOURCE

SHOWN_COLUMNS = 30


def source_of(project: Project) -> dict[str, Any]:
    """How a later file is to be read for this project."""
    return {**project.records.get(SOURCE, {}), "kind": project.pool.kind}


def columns_as(project: Project, *kinds: str) -> list[str]:
    """The columns of the project's file that have one of these roles."""
    return [name for name, kind in project.records.get(SOURCE, {}).get("roles", {}).items() if kind in kinds]


def id_column(project: Project) -> str:
    """The name under which the user knows the ids."""
    return next(iter(columns_as(project, "id")), "item")


def shown_columns(project: Project, rows: Any) -> pd.DataFrame:
    """The user's columns that are learned from, as typed and with texts first. An image is a `Path`.

    Never a column of labels, which would sway the answer.
    """
    own, items = project.pool.columns(rows), project.pool.items(rows)
    names = [*columns_as(project, "text", "image"), *columns_as(project, *LEARNED_FROM[2:])]
    if own is not None and (names := [name for name in names if name in own]):
        paths = {
            name: items if isinstance(items, list) else items[name].tolist() for name in columns_as(project, "image")
        }
        return own.reset_index(drop=True).assign(**paths)[names[:SHOWN_COLUMNS]]
    if isinstance(items, list):
        return pd.DataFrame({"text" if project.pool.kind == "texts" else "image": items})
    if sparse.issparse(items):
        pairs = (zip(row.indices[:SHOWN_COLUMNS], row.data, strict=False) for row in sparse.csr_matrix(items))
        return pd.DataFrame({"features": [" ".join(f"{at}:{value:g}" for at, value in row) for row in pairs]})
    frame = items if isinstance(items, pd.DataFrame) else pd.DataFrame(items.reshape(len(items), -1)).add_prefix("x")
    return frame.iloc[:, :SHOWN_COLUMNS].reset_index(drop=True)


def content_of(project: Project, rows: Any) -> list[dict[str, str]]:
    """For each item its `text`, its `image` or both. A table's row is a text with a line a column."""
    items = project.pool.items(rows)
    if isinstance(items, list):
        return [{"text" if project.pool.kind == "texts" else "image": str(item)} for item in items]
    named = {kind: names[0] for kind in ("text", "image") if (names := columns_as(project, kind))}
    if named:
        cells = items[list(named.values())].itertuples(index=False)
        return [dict(zip(named, map(as_text, row), strict=True)) for row in cells]
    frame = shown_columns(project, rows)
    lines = (
        [f"{name}: {as_text(cell)}" for name, cell in zip(frame, row, strict=True)]
        for row in frame.itertuples(index=False)
    )
    return [{"text": "\n".join(row)} for row in lines]


def beside(own: pd.DataFrame, taken: Any) -> pd.DataFrame:
    """The user's columns, with `_original` after each name that one of ours has `taken`."""
    ours, names = {name.casefold() for name in taken}, {}
    for name in [name for name in own if name.casefold() in ours]:
        names[name] = f"{name}_original"
        while names[name] in own or names[name].casefold() in ours:
            names[name] += "_original"
    return own.rename(columns=names)
