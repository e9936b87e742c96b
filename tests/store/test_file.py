"""The project file: what it keeps, what it refuses, and what opening it costs."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewask import Cost, FewaskError, Project, Question, Reply
from fewask.store import packing
from fewask.store.database import StoreError
from fewask.store.turn_table import TurnTable

QUICK = {"strategy": "random", "learner": "logistic", "device": "cpu"}


def sql(path, statement, *values):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def test_a_file_of_format_1_keeps_its_answers(tmp_path):
    path = shutil.copy(Path(__file__).parent / "fixtures" / "format-1.fewask", tmp_path)
    with Project.open(path, device="cpu") as project:
        assert project.labels.names == ("billing", "refund", "delay") and project.labels.parents == ((), (0,), ())
        unknown = np.nan
        expected = [[1, unknown, unknown], [0, 0, 1], [1, 1, unknown]] + [[unknown] * 3] * 3
        np.testing.assert_array_equal(project.known(), expected)
        assert project.pool.ids() == ["007", "1e5", "NA", "t4", "", "t6"]
        assert project.pool.items([2, 4]) == ["请退款", ""] and project.pool.columns()["region"][3] == "w"
        assert (project.pool.erased, list(project.pool.set_aside)) == ({4}, [5])
        assert (project.cost, project.audit, dict(project.records)) == (Cost(3, 2), 0.1, {"source": "tickets.csv"})
        first = project.answers.log[0]
        assert (first.by, first.seconds, first.why) == ("ann", 2.5, "Drawn at random.") and first.at > 1.7e9
        assert not project.tell(1, "delay", key="k1")
        assert project.undo("bo") == Question(2, ("refund",))
        assert project.ask(20)


def test_a_closed_project_is_one_file_and_says_that_it_is_closed(path):
    with Project.open(path) as project:
        project.tell(0, "a")
    assert list(path.parent.iterdir()) == [path]
    with pytest.raises(StoreError, match="is closed"):
        project.tell(1, "a")
    project.close()


def test_a_new_project_never_overwrites(path):
    before = path.read_bytes()
    with pytest.raises(StoreError, match="already exists"):
        Project(np.eye(2), ["a"], path=path)
    with pytest.raises(StoreError, match="There is no folder"):
        Project(np.eye(2), ["a"], path=path.parent / "no" / "p")
    assert path.read_bytes() == before


def test_the_log_of_a_deleted_project_is_not_taken_for_a_new_ones(path):
    log = Path(f"{path}-wal")
    with Project.open(path) as project:
        project.tell(0, "a")
        left = log.read_bytes()
    path.unlink()
    log.write_bytes(left)
    with Project(np.eye(2), ["x"], path=path, **QUICK) as project:
        assert project.answers.count == 0


def overwrite(path, at, data):
    with path.open("r+b") as file:
        file.seek(at)
        file.write(data)


def smash_the_log(path):
    ((page,),) = sql(path, "SELECT rootpage FROM sqlite_schema WHERE name = 'turns'")
    overwrite(path, (page - 1) * 4096, b"\xff" * 64)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: sql(path, "PRAGMA user_version = 2"), "format 2, from a newer fewask"),
        (lambda path: sql(path, "PRAGMA application_id = 0"), "no fewask project"),
        (lambda path: path.write_bytes(b""), "no fewask project"),
        (lambda path: path.write_text("id,text\n" * 100), "no fewask project"),
        (lambda path: path.write_bytes(path.read_bytes()[:20_000]), "damaged"),
        (lambda path: sql(path, "DROP TABLE turns"), "damaged"),
        (lambda path: sql(path, "UPDATE label_sets SET labels = '{'"), "damaged"),
        (lambda path: sql(path, "DELETE FROM settings"), "damaged"),
        (smash_the_log, "damaged"),
    ],
)
def test_a_newer_foreign_or_damaged_file_is_refused_and_left_alone(path, spoil, message):
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(StoreError, match=message):
        Project.open(path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_opening_a_missing_file_makes_none(tmp_path):
    with pytest.raises(StoreError, match="There is no project file"):
        Project.open(tmp_path / "p")
    assert not list(tmp_path.iterdir())


def test_a_flipped_bit_in_the_items_is_noticed(path):
    with Project.open(path) as project:
        at = path.read_bytes().index(project.pool.items([1500]).tobytes()[:8])
    overwrite(path, at, bytes([path.read_bytes()[at] ^ 1]))
    with Project.open(path) as project, pytest.raises(StoreError, match=r"damaged \(its items from row 0"):
        project.pool.items([7])


def test_a_damaged_cache_counts_as_absent(path):
    with Project.open(path, device="cpu") as project:
        project.tell_many(Reply(item, {"a": item % 2}) for item in range(2500))
        expected = project.predict_proba()
    sql(path, "UPDATE caches SET data = substr(data, 1, 100)")
    with Project.open(path, device="cpu") as project:
        np.testing.assert_array_equal(project.predict_proba(), expected)


@pytest.mark.parametrize("statement", ["DELETE FROM turns", "UPDATE turns SET yes = ''"])
def test_the_log_is_append_only(path, statement):
    with Project.open(path) as project:
        project.tell(0, "a")
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        sql(path, statement)


def test_reopening_reads_only_the_end_of_a_long_log(path, monkeypatch):
    project = Project.open(path)
    project.tell_many(Reply(item, {"a": item % 2, "b": None}, "ann") for item in range(2500))
    project.tell(0, "c", "bo")
    read, counts = TurnTable.read, []
    monkeypatch.setattr(TurnTable, "read", lambda self, *span: counts.append(span[1] - span[0]) or read(self, *span))
    with project, Project.open(path) as reopened:
        assert sum(counts) < 300
        assert reopened.summary() == project.summary()
        with pytest.raises(FewaskError, match="contradicts"):
            reopened.tell(1000, {"a": True}, "ann")
        assert reopened.undo("ann") == Question(2499, ("a", "b"))
        assert list(reopened.answers.log) == list(project.answers.log)


STATUS = """
import json, sys, fewask
with fewask.Project.open(sys.argv[1]) as project:
    project.tell(99_999, "a")
    project.tell(5, "a")
    project.undo()
    heavy = sorted({"torch", "pandas", "sklearn", "transformers"} & set(sys.modules))
    print(json.dumps([project.summary(), project.pool.items([77_777]).tolist(), heavy]))
"""


def test_the_status_of_100_000_items_loads_no_model(tmp_path):
    items = np.arange(100_000.0)[:, None]
    with Project(items, ["a"], path=tmp_path / "p", **QUICK) as project:
        project.summary(fresh=True)
    output = subprocess.run([sys.executable, "-c", STATUS, tmp_path / "p"], capture_output=True, check=True).stdout
    summary, shown, heavy = json.loads(output)
    assert (summary["items"], summary["answers"], summary["model_answers"]) == (100_000, 1, 0)
    assert (shown, heavy) == ([[77_777]], [])


def first_item(round):
    return -round.items.astype(float)


def test_own_code_is_not_kept_or_run_and_can_be_given_again(tmp_path):
    path = tmp_path / "p"
    Project(np.eye(3), ["a"], strategy=first_item, learner="logistic", device="cpu", path=path).close()
    for stored in (None, "this:s"):
        sql(path, "UPDATE settings SET value = ? WHERE name = 'strategy'", json.dumps(stored))
        with Project.open(path) as project, pytest.raises(FewaskError, match="strategy is your own code"):
            project.ask(5)
    assert "this" not in sys.modules
    with Project.open(path, strategy=first_item, device="cpu") as project:
        assert project.ask(5) == [Question(0, ("a",))]


def test_nothing_is_pickled():
    with pytest.raises(ValueError, match="allow_pickle"):
        packing.pack({"x": np.array([object()])})


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.none() | st.text(st.characters(exclude_categories=()))), st.booleans())
def test_any_text_survives_packing(texts, compress):
    state = packing.unpack(packing.pack({"a/b": packing.json_array(texts)}, compress))
    assert packing.array_json(state["a/b"]) == texts
