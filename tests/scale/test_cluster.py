"""A real scheduler and real workers, started as docs/scale.md says, on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

import fewask
from fewask import Dataset, FewaskError, Labels, Project, use_cluster
from fewask.core import cluster
from fewask.features.encoders import Encoder
from fewask.web.app import make_app

distributed = pytest.importorskip("distributed", reason="install the extra `cluster`")
LABELS = ["a", "b"]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """Of two workers, of which one test kills one. They have their own cache and working folder."""
    home = tmp_path_factory.mktemp("dask")
    environment = os.environ | {"FEWASK_CACHE": str(home / "cache"), "OMP_NUM_THREADS": "1"}
    local = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        "at.json",
    ]
    worker = ["worker", "--nthreads", "1", "--no-nanny"]
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *role, *local], cwd=home, env=environment)
        for role in (["scheduler", "--port", "0"], worker, worker)
    ]
    try:
        with distributed.Client(scheduler_file=home / "at.json", set_as_default=False, timeout=300) as client:
            client.wait_for_workers(2, timeout=300)
            yield client
    finally:
        for process in processes:
            process.kill()
            process.wait()


def tasks_done(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def taught(project):
    for item in range(40):
        project.tell(item, {"a": item % 4 == 0, "b": item % 4 == 1})
    return project


def test_results_come_in_order_and_errors_as_they_are(client):
    def refuse(_):
        raise FewaskError("Row 3 is bad.")

    with use_cluster(client):
        assert list(cluster.spread(lambda n: (time.sleep(n % 3 / 50), n)[1], range(12))) == list(range(12))
        assert os.getpid() not in cluster.spread(lambda _: os.getpid(), range(3))
        with pytest.raises(FewaskError, match="Row 3 is bad"):
            list(cluster.spread(refuse, [1]))
    assert list(cluster.spread(lambda _: os.getpid(), [1])) == [os.getpid()]


def test_a_scheduler_that_is_not_there(desk, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert "No Dask scheduler answers" in desk.refused(
            f"export p o.csv --scheduler 127.0.0.1:{deaf.getsockname()[1]}"
        )


@pytest.mark.parametrize("learner", ["auto", "logistic"])
def test_predictions_for_a_pool_in_memory(client, numbers, small_blocks, learner):
    project = taught(Project(numbers, LABELS, strategy="random" if learner != "auto" else "auto", learner=learner))
    rows = np.random.default_rng(0).integers(0, 600, 300)
    local, before = project.engine.proba(rows), tasks_done(client)
    with use_cluster(client):
        np.testing.assert_allclose(project.engine.proba(rows), local, atol=1e-6)
    assert tasks_done(client) >= before + 5


def test_the_sweep_finds_the_same_questions(client):
    items = np.random.default_rng(0).normal(size=(21_000, 40)).astype(np.float32)

    def questions():
        project, asked = Project(items, ["rare"], cost=fewask.Cost(0, 1)), []
        project.tell(0, {"rare": True})
        for _ in range(3):
            for question in project.ask(12):
                asked.append(question.item)
                project.tell(question.item, {"rare": False})
        return asked

    local, before = questions(), tasks_done(client)
    with use_cluster(client):
        assert questions() == local
    assert tasks_done(client) > before


def test_the_page_searches_the_pool_on_the_workers(client, tmp_path):
    items = np.random.default_rng(0).normal(size=(21_000, 40)).astype(np.float32)
    with Project(items, ["rare"], path=tmp_path / "p.fewask") as project, use_cluster(client):
        for item in range(20):
            project.tell(item, {"rare": item == 0})
        before, deadline = tasks_done(client), time.monotonic() + 200
        with TestClient(make_app(project)):
            while tasks_done(client) == before and time.monotonic() < deadline:
                time.sleep(0.2)
        assert tasks_done(client) > before


def test_texts_and_images_are_encoded_by_the_workers(client, text_model, text_columns, photos, tmp_path, monkeypatch):
    def encoded(cache):
        monkeypatch.setenv("FEWASK_CACHE", str(tmp_path / cache))
        return Encoder(str(text_model)).texts(text_columns["text"]), Encoder("none").images(photos)[0]

    local, before = encoded("local"), tasks_done(client)
    with use_cluster(client):
        for ours, theirs in zip(local, encoded("spread"), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-3)
    assert tasks_done(client) >= before + 2


def test_commands_on_shards_give_the_local_output(client, desk, write_shards, text_columns, text_model, small_blocks):
    write_shards(text_columns)
    desk.write("told.csv", "item,label,answer\nt0,a,yes\nt1,a,no\nt80,b,yes\n")
    for name, where in (("here", ""), ("there", f"--scheduler {client.scheduler.address}")):
        before = tasks_done(client)
        desk.run(f"init {name} shards --labels a,b --encoder {text_model} {where}")
        desk.run(f"tell {name} told.csv")
        desk.run(f"export {name} {name}.csv {where}")
        desk.run(f"predict {name} shards {name}-new/ {where}")
        assert (tasks_done(client) - before >= 11) == bool(where)
    pd.testing.assert_frame_equal(pd.read_csv("there.csv"), pd.read_csv("here.csv"), atol=2e-3)
    pd.testing.assert_frame_equal(pd.read_parquet("there-new"), pd.read_parquet("here-new"), atol=2e-3)


def test_compare_gives_the_local_runs_and_keeps_them(client, numbers, tmp_path):
    data = Dataset(numbers[:100], numbers[:100, :2] > 0, Labels(LABELS))
    settings = {"seeds": 2, "baseline": False, "reach": 1, "learner": "logistic", "points": 2}
    local = fewask.compare([data], ["entropy"], **settings).runs
    with use_cluster(client):
        spread = fewask.compare([data], ["entropy"], out=tmp_path, **settings).runs
    np.testing.assert_allclose(spread["micro_ap"], local["micro_ap"], atol=1e-5)
    assert len(list((tmp_path / "runs").iterdir())) == 4


def test_a_worker_killed_in_the_middle_loses_no_work(client, numbers, tmp_path, small_blocks):
    def die_while_writing():
        from fewask.workflows import shard_folder

        shard_folder.write_parquet = lambda _, file: (file.write(b"half"), os.kill(os.getpid(), signal.SIGKILL))

    project = taught(Project(numbers, LABELS))
    fewask.export(project, tmp_path / "local.parquet")
    client.run(die_while_writing, workers=[min(client.nthreads())])
    with use_cluster(client):
        fewask.export(project, f"{tmp_path}/out/")
    assert len(client.nthreads()) == 1
    assert len(list((tmp_path / "out").iterdir())) == 10 + 2
    spread, local = (pd.read_parquet(tmp_path / name) for name in ("out", "local.parquet"))
    pd.testing.assert_frame_equal(spread, local, atol=2e-4)
