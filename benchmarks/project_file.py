"""What the project file costs, each time beside the least that the job needs, measured in the same run.

python benchmarks/project_file.py [--items 100000] [--answers 200000]
"""

import argparse
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from fewask import Project, Reply

LABELS = [f"label {number}" for number in range(50)]


def seconds(job, times=1):
    """The median over `times` calls of `job(number)`."""
    taken = []
    for number in range(times):
        start = time.perf_counter()
        job(number)
        taken.append(time.perf_counter() - start)
    return statistics.median(taken)


def report(name, ours, floor_name, floor):
    print(f"{name:<38}{ours * 1e3:>10.2f} ms  {ours / floor:>7.2f}x  {floor_name} ({floor * 1e3:.2f} ms)")


def read_all_rows(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("SELECT * FROM turns").fetchall()


def status(path):
    with Project.open(path) as project:
        project.summary()


def replay(path):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("DELETE FROM caches")
    status(path)


def rounds(items, path):
    """The median round of the default method, on 2,000 answered cells: in the file, and in memory."""
    truth = items[:, : len(LABELS)] > 1
    projects, taken = [Project(items, LABELS, device="cpu", path=place) for place in (path, None)], [[], []]
    for project in projects:
        project.tell_many(Reply(item, dict(zip(LABELS, truth[item].tolist(), strict=True))) for item in range(40))
    for _ in range(6):
        for project, times in zip(projects, taken, strict=True):
            start = time.perf_counter()
            for question in project.ask(100):
                project.tell(question.item, {k: truth[question.item, LABELS.index(k)] for k in question.labels})
            times.append(time.perf_counter() - start)
    projects[0].close()
    return [statistics.median(times[1:]) for times in taken]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--answers", type=int, default=200_000)
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    items = rng.normal(size=(arguments.items, 100)).astype(np.float32)
    cells = rng.choice(len(items) * len(LABELS), arguments.answers + 900, replace=False).tolist()
    replies = [Reply(cell // len(LABELS), {LABELS[cell % len(LABELS)]: cell % 7 == 0}) for cell in cells]
    options = {"strategy": "random", "learner": "logistic", "device": "cpu"}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "p.fewask"
        Project(items[:10], LABELS, **options)  # the imports
        in_memory = seconds(lambda _: Project(items, LABELS, **options), 3)
        report("start", seconds(lambda _: Project(items, LABELS, path=path, **options).close()), "in memory", in_memory)
        with (
            Project.open(path) as project,
            closing(sqlite3.connect(Path(folder) / "bare", isolation_level=None)) as bare,
        ):
            bare.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE t (a, b)")
            rows = [(reply.item, str(reply.answers)) for reply in replies]
            bulk = seconds(
                lambda _: (bare.execute("BEGIN"), bare.executemany("INSERT INTO t VALUES (?, ?)", rows), bare.commit())
            )
            report(
                f"tell_many, {arguments.answers:,} rows",
                seconds(lambda _: project.tell_many(replies[900:])),
                "bare insert",
                bulk,
            )
            commit = seconds(lambda n: bare.execute("INSERT INTO t VALUES (?, ?)", rows[n]), 900)
            told = seconds(lambda n: project.tell(replies[n].item, replies[n].answers), 900)
            report("tell", told, "bare durable commit", commit)
            whole = seconds(lambda _: project.pool.items())
            report("read one item", seconds(lambda n: project.pool.items([replies[n].item]), 100), "read all", whole)
        stored, unstored = rounds(items, Path(folder) / "rounds.fewask")
        report("a round of ask and tell", stored, "in memory", unstored)
        reading = seconds(lambda _: read_all_rows(path), 3)
        report("open and summary", seconds(lambda _: status(path), 3), "fetch the log's rows", reading)
        report("open and summary, caches deleted", seconds(lambda _: replay(path)), "fetch the log's rows", reading)


if __name__ == "__main__":
    main()
