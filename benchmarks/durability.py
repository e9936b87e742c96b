"""Kill writers at random moments, run two at once, and fill the disk. Count the confirmed answers that are lost.

    python benchmarks/durability.py [--kills 200]

Needs Linux or macOS. A kill tests the program's part; what a power cut keeps is up to the disk.
"""

import argparse
import itertools
import json
import multiprocessing
import os
import random
import resource
import signal
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from fewask import Project, Reply
from fewask.store.database import StoreError

ITEMS = 3000
SHEET = 20
"""Every fifth write is a `tell_many` of this many rows, which must be there whole or not at all."""
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["fewask.project"])


def write(path, who, confirm, count=None, file_limit=None):
    """Tell until killed, done or refused, and report each write once it has returned."""
    if file_limit:
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, resource.RLIM_INFINITY))
    with Project.open(path) as project:
        for number in itertools.islice(itertools.count(), count):
            try:
                _write_one(project, who, number)
            except StoreError as error:
                confirm.send(str(error))
                resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
                _write_one(project, who, number)  # with room again, the same program goes on
                confirm.send(number)
                return
            confirm.send(number)


def _write_one(project, who, number):
    by = f"{who}, pass {number * SHEET // ITEMS}"  # `tell_many` leaves out what the same person has said before
    replies = [Reply(item, answers, by, key=key) for key, item, answers in _expected(who, number)]
    if len(replies) > 1:
        project.tell_many(replies)
    else:
        project.tell(replies[0].item, replies[0].answers, by, key=replies[0].key)


def _expected(who, number):
    items = [(number * SHEET + row) % ITEMS for row in range(SHEET if number % 5 == 4 else 1)]
    label = "abc"[number * SHEET // ITEMS % 3]
    return [(f"{who}/{number}/{item}", item, {label: item % 2 == 0}) for item in items]


class Writer:
    def __init__(self, path, who, **options):
        self.who, (self.pipe, theirs) = who, PROCESSES.Pipe(duplex=False)
        self.process = PROCESSES.Process(target=write, args=(path, who, theirs), kwargs=options)
        self.process.start()
        theirs.close()

    def reports(self):
        reports = []
        try:
            while True:
                reports.append(self.pipe.recv())
        except EOFError:
            self.process.join()
            return reports


def audit(path, confirmed):
    """confirmed: for each writer, how many of its writes returned. The next may be there too, but only whole."""
    with Project.open(path) as project:
        names, log = project.labels.names, list(project.answers.log)
    stored = {turn.key: (turn.item, {names[k]: v for k, v in turn.values.items()}) for turn in log}
    result = {"confirmed": 0, "lost": 0, "torn": 0, "twice": len(log) - len(stored)}
    for who, count in confirmed.items():
        for number in range(count + 1):
            found = [stored.get(key) == (item, answers) for key, item, answers in _expected(who, number)]
            result["confirmed"] += len(found) * (number < count)
            result["lost"] += found.count(False) * (number < count)
            result["torn"] += any(found) and not all(found)
    with closing(sqlite3.connect(path)) as connection:
        return result | {"integrity": connection.execute("PRAGMA integrity_check").fetchone()[0]}


def kills(path, times, together=1, seed=0):
    """Each writer must open what the last kills left. One that is alone does nothing but write until it is killed."""
    rng, confirmed = random.Random(seed), {}
    for first in range(0, times, together):
        writers = [Writer(path, f"killed {number}") for number in range(first, min(times, first + together))]
        for writer in writers:
            writer.pipe.poll(None)
            time.sleep(rng.uniform(0, 0.02))
            os.kill(writer.process.pid, signal.SIGKILL)
            confirmed[writer.who] = len(writer.reports())
            if writer.process.exitcode != -signal.SIGKILL or not confirmed[writer.who]:
                raise RuntimeError(f"{writer.who} ended before it was killed")
    return {"kills": times} | audit(path, confirmed)


def two_writers(path, writes):
    writers = [Writer(path, who, count=writes) for who in ("ann", "bo")]
    confirmed = {writer.who: len(writer.reports()) for writer in writers}
    return {"writes": sum(confirmed.values())} | audit(path, confirmed)


def full_disk(path):
    """The system refuses to let any file grow past a limit, as a full disk does."""
    reports = Writer(path, "cramped", file_limit=path.stat().st_size + 100_000).reports()
    messages = [report for report in reports if isinstance(report, str)]
    return {"message": messages[0].split(": ")[-1]} | audit(path, {"cramped": len(reports) - len(messages)})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=200)
    times = parser.parse_args().kills
    trials = {
        "kills": lambda path: kills(path, times),
        "kills beside another writer": lambda path: kills(path, times // 2, together=2),
        "two writers": lambda path: two_writers(path, 600),
        "full disk": full_disk,
    }
    items = np.random.default_rng(0).normal(size=(ITEMS, 2))
    with tempfile.TemporaryDirectory() as folder:
        for name, trial in trials.items():
            path = Path(folder) / f"{name}.fewask"
            Project(items, list("abc"), device="cpu", path=path).close()
            print(f"{name}: {json.dumps(trial(path))}")


if __name__ == "__main__":
    main()
