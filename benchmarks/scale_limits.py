"""Input just past each limit, given to the commands under a cap on memory and on time.

python benchmarks/scale_limits.py [CASE ...]     # Linux; exits with 1 unless every input is refused with a message
"""

import gzip
import lzma
import math
import resource
import sys
import tempfile
import time
import zipfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pyarrow as pa
from click.testing import CliRunner
from PIL import Image
from pyarrow import parquet
from scale_meter import forked, peak_megabytes
from scipy.io import savemat

import fewask.workflows.starting  # noqa: F401 (so that no case pays for the imports)
from fewask.cli.main import main as fewask_command
from fewask.core import limits
from fewask.formats import grid, libsvm, table

CAP_MEGABYTES, CAP_SECONDS = 600, 30
"""On top of what the process holds once its libraries are loaded; and in seconds of the processor."""
TEXTS = "text\nthe parcel is late\nplease send my money back\n"


def written(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def with_labels(lines):
    return f"init p {written('t.csv', TEXTS)} --encoder none --labels {written('labels.txt', chr(10).join(lines))}"


def with_items(name):
    return f"init p {name} --encoder none --labels a,b"


def image():
    Path("images").mkdir()
    Image.new("1", (10_000, limits.IMAGE_PIXELS // 10_000 + 1)).save("images/large.png")
    return with_items("images")


def sparse_file():
    with Path("large.csv").open("wb") as file:
        file.truncate(limits.EXPANDED_BYTES + 1)
    return with_items("large.csv")


def repeated(name, compress, block, size):
    """Packed streams may follow one another, so a large file is quick to make."""
    return with_items(written(name, compress(block) * (size // len(block) + 1)))


def varied_lines():
    """4 MB that pack to about a hundredth, so that only their total size is past a limit."""
    rng = np.random.default_rng(0)
    return b"".join(rng.bytes(8).hex().encode() + b",0" * 2000 + b"\n" for _ in range(1000))


def workbook():
    with zipfile.ZipFile("a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive, archive.open("xl/a.xml", "w") as member:
        for _ in range(limits.HARMLESS_BYTES // 10**6 + 1):
            member.write(bytes(10**6))
    return with_items("a.xlsx")


def constant_parquet():
    column = pa.chunked_array([pa.array(np.zeros(limits.HARMLESS_BYTES // 400 + 1, np.int32))] * 100)
    parquet.write_table(pa.table({"x": column}), "a.parquet", compression="zstd", max_rows_per_page=1 << 20)
    return with_items("a.parquet")


def repeated_text():
    """A few kilobytes that hold 1 GB, of which the file's notes count a megabyte."""
    column = pa.chunked_array([pa.array(["a" * 10**6])] * 1000)
    parquet.write_table(pa.table({"text": column}), "a.parquet", compression="zstd", dictionary_pagesize_limit=1 << 22)
    return with_items("a.parquet")


def matlab():
    rows = limits.HARMLESS_BYTES // 4000 + 1
    savemat("a.mat", {"data": np.zeros((rows, 1000), np.float32), "target": np.zeros((rows, 2))}, do_compression=True)
    return "init p a.mat"


def ragged():
    columns = 10_000
    rows = "".join(f'{{"c{row % columns}": 1}}\n' for row in range(table.CELLS // columns + 1))
    return with_items(written("a.jsonl", rows))


def label_cells():
    rows = "".join(f"{row} 1:1\n" for row in range(math.isqrt(limits.LABEL_CELLS) + 1))
    return f"init p {written('a.svm', rows)}"


CASES = {
    "labels": lambda: with_labels(f"label {number}" for number in range(limits.LABELS + 1)),
    "a label's name": lambda: with_labels(["a" * (limits.LABEL_NAME_CHARACTERS + 1)]),
    "taxonomy depth": lambda: with_labels(f"{' ' * level}l{level}" for level in range(limits.TAXONOMY_DEPTH + 1)),
    "text length": lambda: with_items(written("t.csv", TEXTS + "a" * (limits.TEXT_CHARACTERS + 1))),
    "image pixels": image,
    "line length, CSV": lambda: with_items(written("t.csv", TEXTS + "a" * (limits.LINE_BYTES + 1))),
    "line length, JSON Lines": lambda: with_items(written("t.jsonl", f'"{"a" * (limits.LINE_BYTES - 1)}"')),
    "file size": sparse_file,
    "unpacked size, gzip": lambda: repeated("a.csv.gz", gzip.compress, varied_lines(), limits.EXPANDED_BYTES),
    "expansion, xz": lambda: repeated("a.csv.xz", lzma.compress, b"0\n" * 10**6, limits.HARMLESS_BYTES),
    "expansion, workbook": workbook,
    "expansion, Parquet": constant_parquet,
    "expansion, a repeated text in Parquet": repeated_text,
    "expansion, MATLAB": matlab,
    "columns": lambda: with_items(written("t.csv", "\n".join([",".join(map(str, range(grid.COLUMNS + 1)))] * 2))),
    "cells": ragged,
    "label cells": label_cells,
    "sparse features": lambda: f"init p {written('a.svm', f'0 {libsvm.FEATURES + 1}:1')}",
    "JSON nesting": lambda: with_items(written("t.json", "[" * 100_000)),
}


def refusal(command):
    """The message, the seconds and the megabytes that the command took under the caps."""
    held = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_DATA, (held + CAP_MEGABYTES * 10**6,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (CAP_SECONDS,) * 2)
    before, start = peak_megabytes(reset=True), time.process_time()
    result = CliRunner().invoke(fewask_command, command)
    refused = result.exit_code == 1 and isinstance(result.exception, SystemExit) and not Path("p").exists()
    message = result.stderr.strip() if refused else f"NOT REFUSED: {result.exception!r}"
    return message, time.process_time() - start, peak_megabytes() - before


def main():
    passed = True
    print("| Past the limit on | Seconds | Megabytes | Message |\n| --- | ---: | ---: | --- |")
    for name, make in ((name, CASES[name]) for name in sys.argv[1:] or CASES):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            message, seconds, megabytes = forked(refusal, forked(make))
        passed &= "is past the " in message or "nested too deeply" in message
        print(f"| {name} | {seconds:.2f} | {megabytes:.0f} | {message[:170]} |", flush=True)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
