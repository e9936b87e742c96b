"""Several threads and processes, kills, and a full disk."""

import importlib
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from fewask import ContradictionError, FewaskError, Project, Question, Reply
from fewask.store import database
from fewask.store.database import StoreError

SOUND = {"lost": 0, "torn": 0, "twice": 0, "integrity": "ok"}


@pytest.fixture
def durability(monkeypatch):
    pytest.importorskip("resource", reason="needs Linux or macOS")
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("durability")


def test_kills_lose_no_confirmed_answer(path, durability):
    result = durability.kills(path, 6, together=2)
    assert result.items() >= SOUND.items() and result["confirmed"] >= 6


def test_two_processes_write_at_once(path, durability):
    assert durability.two_writers(path, 40).items() >= (SOUND | {"writes": 80}).items()


def test_a_file_that_cannot_grow_loses_nothing_and_the_writer_goes_on_afterwards(path, durability):
    result = durability.full_disk(path)
    assert result.items() >= SOUND.items() and result["confirmed"] and "full" in result["message"]


def test_on_a_full_disk_a_refused_write_leaves_no_trace_and_asking_still_works(path):
    with Project.open(path, device="cpu") as project:
        project.tell(0, "a")
        project._database.run("PRAGMA max_page_count = 1")  # SQLite raises it to the present size
        with pytest.raises(StoreError, match="the disk is full"):
            project.tell_many(Reply(item, "b") for item in range(3000))
        with pytest.raises(StoreError, match="the disk is full"):
            project.add_items(np.ones((5000, 2)))
        assert (project.answers.count, len(project)) == (1, 3000)
        assert project.summary(fresh=True) and project.ask(10)


def test_each_sees_the_others_answers_edits_and_records(path):
    with Project.open(path, device="cpu") as ann, Project.open(path, device="cpu") as bo:
        bo.predict()
        ann.tell(0, "a", "ann")
        with pytest.raises(ContradictionError):
            bo.tell(0, {"a": False}, "ann")
        ann.rename_label("a", "apple")
        ann.add_label("d")
        ann.add_items([[0, 0]])
        ann.records["queue"] = [1, 2]
        with pytest.raises(FewaskError, match="Unknown label 'a'"):
            bo.tell(1, "a", "bo")
        bo.tell(3000, "d", "bo")
        assert bo.predict().shape == (3001, 4) and bo.records["queue"] == [1, 2] and ann.known([3000])[0, 3] == 1
    with Project.open(path) as restarted:
        assert (restarted.undo("ann"), restarted.undo("bo")) == (Question(0, ("apple",)), Question(3000, ("d",)))


def test_threads_share_one_project(path):
    def work(worker):
        for item in range(40):
            with project.transaction():
                if project.tell(item, {"a": item % 2}, f"p{worker // 2}", key=f"{worker // 2}/{item}"):
                    project.records["told"] = project.records.get("told", 0) + 1
            if item % 20 == 0:
                assert project.predict_proba(rows=[item])[0, 0] == item % 2

    with Project.open(path, device="cpu") as project, ThreadPoolExecutor(6) as threads:
        list(threads.map(work, range(6)))
        assert project.answers.count == project.answers.position == project.records["told"] == 120


def test_a_slow_learner_cannot_put_back_what_was_erased(path):
    with Project.open(path) as slow, Project.open(path) as other:
        caches = slow._ledger.edition.caches
        other.erase(0)
        caches.put("learner/0", {"x": np.ones(2)})
        assert caches.names("") == []


def test_an_erasure_that_was_cut_short_is_finished_on_opening(path, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.05)
    with Project.open(path) as project, closing(sqlite3.connect(path)) as reader:
        secret = project.pool.items([9]).tobytes()[:8]
        reader.executescript("BEGIN; SELECT count(*) FROM turns;")
        with pytest.raises(StoreError, match="another program keeps it locked"):
            project.erase(9)
        reader.rollback()
        with Project.open(path):
            assert not any(secret in file.read_bytes() for file in path.parent.iterdir())
