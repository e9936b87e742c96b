import gzip
import subprocess
import sys
from pathlib import Path

import pytest

from fewask import FewaskError
from fewask.core import limits
from fewask.formats.text import read_bytes, read_text

ROOT = Path(__file__).parents[2]


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are set and read as on Linux")
def test_input_just_past_each_limit_is_refused_under_caps_on_memory_and_time():
    run = subprocess.run([sys.executable, ROOT / "benchmarks/scale_limits.py"], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert run.stdout.count("past the limit of") >= 15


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
