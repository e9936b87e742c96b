import numpy as np
import pyarrow as pa
import pytest
from commands.conftest import desk  # noqa: F401
from items.conftest import photos, text_model  # noqa: F401
from pyarrow import parquet

from fewask.core import limits

WORDS = ["parcel late again", "refund my money", "charged me twice", "broken on arrival"]


@pytest.fixture
def all_is_large(monkeypatch):
    """Every stored pool is read from the disk as it is needed."""
    monkeypatch.setattr(limits, "LARGE_BYTES", 1)


@pytest.fixture
def small_blocks(monkeypatch):
    """Blocks of 64 rows, so that a small pool is many tasks."""
    monkeypatch.setattr("fewask.engine.shelf.LEAST_WIDTH", 1 << 16)


@pytest.fixture
def numbers():
    return np.random.default_rng(0).normal(size=(600, 20)).astype(np.float32)


@pytest.fixture
def write_shards(tmp_path):
    """A function from columns to a folder of three Parquet files, whose names sort as numbers."""

    def write(columns, name="shards"):
        table, folder = pa.table(columns), tmp_path / name
        folder.mkdir()
        for number, rows in zip((1, 2, 10), np.array_split(np.arange(len(table)), 3), strict=True):
            parquet.write_table(table.take(rows), folder / f"part-{number}.parquet", row_group_size=70)
        (folder / "_SUCCESS").touch()
        return folder

    return write


@pytest.fixture
def vector_columns(numbers):
    return {"id": [f"k{row}" for row in range(len(numbers))], "vector": list(numbers)}


@pytest.fixture
def text_columns():
    texts = [f"{WORDS[row % 4]} with order {row} of mine" for row in range(90)]
    texts[50] = ""
    return {"id": [f"t{row}" for row in range(90)], "text": texts}
