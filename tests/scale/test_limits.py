import gzip
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy import sparse
from scipy.io import savemat

from fewask import FewaskError, read_dataset, read_split
from fewask.core import limits
from fewask.formats.parquet import measured_groups, read_parquet
from fewask.formats.shards import find_shards
from fewask.formats.text import read_bytes, read_text

ROOT = Path(__file__).parents[2]


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are set and read as on Linux")
def test_input_just_past_each_limit_is_refused_under_caps_on_memory_and_time():
    run = subprocess.run([sys.executable, ROOT / "benchmarks/scale_limits.py"], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert run.stdout.count("past the limit of") >= 17


def test_every_limit_is_in_the_manual():
    manual = (ROOT / "docs/limits.md").read_text()
    assert [name for name, value in vars(limits).items() if name.isupper() and f"{value:,}" not in manual] == []


def test_a_large_packed_file_within_the_limits_is_read_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "HARMLESS_BYTES", 100)
    content = b"".join(b"%d\n" % number for number in range(1000))
    (tmp_path / "a.gz").write_bytes(gzip.compress(content))
    assert read_bytes(tmp_path / "a.gz") == content


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_line_at_the_limit_is_read_and_a_json_document_has_none(tmp_path, monkeypatch, end):
    monkeypatch.setattr(limits, "LINE_BYTES", 10)
    (tmp_path / "a.txt").write_bytes(end.join(["a", "b" * 10, "c" * 10, "d"]).encode())
    assert len(read_text(tmp_path / "a.txt").split("\n")) == 4
    for name in ("a.txt", "a.json"):
        (tmp_path / name).write_bytes(end.join(["a", "b" * 11, "d"]).encode())
    assert read_text(tmp_path / "a.json")
    with pytest.raises(FewaskError, match="past the limit of 10 bytes"):
        read_text(tmp_path / "a.txt")


LONG = "a" * 1000
REPEATS = {
    "texts": ([LONG] * 5000, {}),
    "after empty rows": ([None] * 9000 + [LONG] * 5000, {}),
    "bytes": ([LONG.encode()] * 5000, {}),
    "bytes of one length": (pa.array([LONG.encode()] * 5000, pa.binary(1000)), {}),
    "categories": (pa.array([LONG] * 5000).dictionary_encode(), {}),
    "one list": ([[LONG] * 5000], {}),
    "nested": ([{"n": 1, "inner": [{"text": LONG}]}] * 5000, {}),
    "a map": (pa.array([[("key", LONG)]] * 5000, pa.map_(pa.string(), pa.string())), {}),
    "prefixes": ([LONG] * 5000, {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}),
    "no repeats stored": ([LONG] * 5000, {"use_dictionary": False}),
}


@pytest.mark.parametrize("kind", REPEATS)
def test_a_text_that_parquet_stores_once_counts_in_every_row(tmp_path, monkeypatch, kind):
    cells, encoding = REPEATS[kind]
    parquet.write_table(pa.table({"x": cells}), path := tmp_path / "a.parquet", **encoding)
    assert measured_groups(path, whole=True) == [(len(cells), pytest.approx(5_000_000, rel=0.05))]
    assert len(read_parquet(path)) == len(cells)
    monkeypatch.setattr(limits, "HARMLESS_BYTES", 4_000_000)
    monkeypatch.setattr(limits, "EXPANSION", 2)
    for read in (read_parquet, find_shards):
        with pytest.raises(FewaskError, match="once unpacked"):
            read(path)


def test_distinct_texts_in_parquet_count_once(tmp_path):
    texts = pa.table({"x": [f"{row:0100}" for row in range(60_000)]})
    parquet.write_table(texts, path := tmp_path / "a.parquet", row_group_size=40_000)
    sizes = [size for _, size in measured_groups(path, whole=True)]
    assert sizes == pytest.approx([40_000 * 104, 20_000 * 104], rel=0.05)


@pytest.mark.parametrize(
    "data", [np.zeros((100, 1000)), np.zeros((100, 1000), np.uint8), sparse.csc_array(np.ones((100, 1000)))]
)
def test_compressed_matlab_variables_are_measured(tmp_path, monkeypatch, data):
    savemat(path := tmp_path / "a.mat", {"target": np.ones((100, 2)), "data": data}, do_compression=True)
    assert read_dataset(path).items.shape == (100, 1000)
    monkeypatch.setattr(limits, "HARMLESS_BYTES", 300_000)
    monkeypatch.setattr(limits, "EXPANSION", 2)
    with pytest.raises(FewaskError, match="once unpacked"):
        read_dataset(path)


@pytest.mark.parametrize("name", ["a.csv", "a.svm", "a.arff", "a.mat", "classes.mat", "train.svm"])
def test_label_cells_are_counted_in_every_format(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("x,labels\n0.5,a\n1.5,b\n2.5,c\n")
    Path("a.svm").write_text("0 1:1\n1 1:1\n2 1:1\n")
    Path("train.svm").write_text("0 1:1\n" * 3)
    Path("test.svm").write_text("1,2 1:1\n")
    attributes = "".join(f"@attribute {name} {{0,1}}\n" for name in "abcx")
    Path("a.arff").write_text(f"@relation 'r: -C 3'\n{attributes}@data\n" + "{0 1}\n" * 3)
    savemat("a.mat", {"data": np.ones((3, 2)), "target": sparse.eye_array(3, format="csc")})
    savemat("classes.mat", {"data": np.ones((3, 2)), "target": [[1], [2], [3]]})
    test = "test.svm" if name == "train.svm" else None
    monkeypatch.setattr(limits, "LABEL_CELLS", 9)
    assert read_split(name, test)[0].truth.shape == (3, 3)
    monkeypatch.setattr(limits, "LABEL_CELLS", 8)
    with pytest.raises(FewaskError, match="3 rows times 3 labels"):
        read_split(name, test)
