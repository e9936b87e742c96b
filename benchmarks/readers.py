"""Time fewask's readers and writers against the usual ones, on the same files in one run.

    python benchmarks/readers.py [--data DIR] [--rows N]

Each time is the best of three. liac-arff is compared where it is installed.
"""

import argparse
import importlib.util
import os
import tempfile
import timeit
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import arff as scipy_arff
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from fewask import read_dataset
from fewask.formats.tables import write_table


def liac(path, sparse):
    import arff

    with path.open() as file:
        return arff.load(file, encode_nominal=True, return_type=arff.COO if sparse else arff.DENSE)


def public_cases(data):
    """(what, ours, {rival: theirs}) on published files."""
    dense, sparse = data / "mulan/yeast/yeast-train.arff", data / "mulan/bibtex/bibtex-train.arff"
    has_liac = importlib.util.find_spec("arff") is not None
    rivals = {"scipy.io.arff": lambda: scipy_arff.loadarff(dense)}
    yield (
        "ARFF, dense (yeast)",
        lambda: read_dataset(dense),
        rivals | ({"liac-arff": lambda: liac(dense, False)} if has_liac else {}),
    )
    if has_liac:
        yield "ARFF, sparse (bibtex)", lambda: read_dataset(sparse), {"liac-arff": lambda: liac(sparse, True)}
    svm = data / "formats/libsvm/yeast_train.txt"
    yield (
        "LIBSVM (yeast)",
        lambda: read_dataset(svm),
        {"scikit-learn": lambda: load_svmlight_file(str(svm), multilabel=True)},
    )


def made_cases(folder, rows):
    """The same on files of `rows` rows. pandas only parses; fewask also works out the columns and labels."""
    rng = np.random.default_rng(0)
    numbers = pd.DataFrame(rng.normal(size=(rows, 50)).round(5)).add_prefix("x")
    labels = pd.DataFrame((rng.random((rows, 10)) < 0.2).astype(int)).add_prefix("y")
    words = np.array([f"word{number}," if number % 9 else f"word{number}" for number in range(5000)])
    texts = pd.DataFrame({"id": range(rows), "text": list(map(" ".join, rng.choice(words, (rows, 20))))}).join(labels)
    table = numbers.join(labels)

    svm = folder / "made.svm"
    dump_svmlight_file(numbers.to_numpy(), labels.to_numpy(), str(svm), multilabel=True)
    yield (
        f"LIBSVM, {rows:,} x 50",
        lambda: read_dataset(svm),
        {"scikit-learn": lambda: load_svmlight_file(str(svm), multilabel=True)},
    )
    readers = {".csv": pd.read_csv, ".jsonl": lambda path: pd.read_json(path, lines=True), ".xlsx": pd.read_excel}
    for kind, frame, suffix in [
        ("numbers", table, ".csv"),
        ("texts", texts, ".csv"),
        ("texts", texts, ".jsonl"),
        ("texts", texts[: rows // 20], ".xlsx"),
    ]:
        write_table(frame, path := folder / f"{kind}{suffix}")
        what = f"{suffix[1:]} of {kind}, {len(frame):,} rows"
        yield what, lambda path=path: read_dataset(path), {"pandas": lambda path=path: readers[path.suffix](path)}
    german, style = folder / "german.csv", {"sep": ";", "decimal": ","}
    numbers.mask(rng.random(numbers.shape) < 0.05).join(labels).to_csv(german, index=False, na_rep="NA", **style)
    yield (
        f"csv with decimal commas and NA, {rows:,} rows",
        lambda: read_dataset(german),
        {"pandas": lambda: pd.read_csv(german, **style)},
    )
    out = folder / "out.csv"
    yield (
        f"Writing csv, {rows:,} x 60",
        lambda: write_table(table, out),
        {"pandas": lambda: table.to_csv(out, index=False)},
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("FEWASK_DATA"))
    parser.add_argument("--rows", type=int, default=40_000)
    arguments = parser.parse_args()
    print("| File | fewask | Against | Its time | Times as fast |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        cases = [public_cases(arguments.data) if arguments.data else (), made_cases(Path(folder), arguments.rows)]
        for what, ours, rivals in (case for group in cases for case in group):
            own = min(timeit.repeat(ours, number=1, repeat=3))
            for rival, theirs in rivals.items():
                other = min(timeit.repeat(theirs, number=1, repeat=3))
                print(f"| {what} | {own * 1000:.0f} ms | {rival} | {other * 1000:.0f} ms | {other / own:.1f} |")


if __name__ == "__main__":
    main()
