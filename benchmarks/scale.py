"""Large pools, many labels and many answers, each beside its reference in the same run. Linux only.

    python benchmarks/scale.py pool       5,000,000 x 384 x 100 labels, from init to export (9 GB in --folder)
    python benchmarks/scale.py rounds     a round at 5,000 labels and at 200,000 answers, and reopening
    python benchmarks/scale.py output     predicting and exporting 1,000,000 items, beside the least that it takes
    python benchmarks/scale.py workers    two Dask workers beside one, and with one killed (the extra `cluster`)

A round is: learn, choose 20 questions, and record their answers one by one in the project file.
"""

import argparse
import os
import signal
import statistics
import tempfile
import threading
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import torch
from scale_data import World
from scale_meter import forked, join_threads, measured

import fewask
import fewask.workflows.predicting
import fewask.workflows.starting
from fewask.store.turn_table import TurnTable

BY_ANSWER = fewask.Cost(read=0, decide=1)
WIDTH, LABELS, ANSWERS = 384, 100, 1000


def show(name, taken):
    print(f"  {name:<34}{taken.seconds:>8.2f} s{taken.cpu:>8.1f} s CPU{taken.peak:>8,.0f} MB", flush=True)


def started(world, count, device):
    """A project on a .npy file of `count` items."""
    data = world.save(f"{count}.npy", count)
    with measured() as taken:
        project, _ = fewask.start_project(f"{count}.fewask", data, world.names, cost=BY_ANSWER, audit=0, device=device)
    show("init", taken)
    return project


def round_seconds(world, project, count):
    seconds = []
    for _ in range(count):
        start = time.perf_counter()
        world.round(project)
        seconds.append(time.perf_counter() - start)
    return seconds


def pool(arguments):
    def run(count, whole):
        print(f"{count:,} items")
        world = World(WIDTH, LABELS)
        with started(world, count, arguments.device) as project:
            with measured() as taken:
                seconds = round_seconds(world, project, ANSWERS // 20)
            show(f"{project.answers.count:,} answers in {len(seconds)} rounds", taken)
            join_threads()
            if whole:
                with measured() as taken:
                    fewask.predict_file(project, f"{count}.npy", "new.parquet")
                show("predict as new items, to Parquet", taken)
                assert pq.read_metadata("new.parquet").num_rows == count
                with measured() as taken:
                    fewask.export(project, "pool.parquet")
                show("export to Parquet", taken)
                assert pq.read_metadata("pool.parquet").num_rows == count
        return seconds

    usual, large = forked(run, 100_000, False), forked(run, arguments.items or 5_000_000, not arguments.rounds_only)
    for name, middle in (("Median", statistics.median), ("Mean", statistics.mean), ("Slowest", max)):
        print(
            f"{name} round: {middle(large):.3f} s against {middle(usual):.3f} s, {middle(large) / middle(usual):.2f}x"
        )


def rounds(arguments):
    def run(count, labels, answers):
        print(f"{count:,} items, {labels:,} labels, {answers:,} answers")
        world, path = World(WIDTH, labels), f"{count}-{labels}-{answers}.fewask"
        items = world.items(count)
        with fewask.Project(items, world.names, cost=BY_ANSWER, path=path, device=arguments.device) as project:
            rows = range(answers // labels)  # whole items, or for very many labels single cells
            whole = [
                fewask.Reply(row, dict(zip(world.names, world.truth(items[row]).tolist(), strict=True))) for row in rows
            ]
            project.tell_many(whole if len(rows) >= 100 else world.replies(items, answers))
            with measured() as taken:
                world.round(project)
            show("first round", taken)
            with measured() as taken:
                seconds = round_seconds(world, project, 10)
            show("10 more rounds", taken)
            join_threads()
        turns, read = [], TurnTable.read
        TurnTable.read = lambda table, start, stop: turns.append(stop - start) or read(table, start, stop)
        with measured() as taken:
            project = fewask.Project.open(path, device=arguments.device)
            project.summary()
        show("reopen and summarise", taken)
        with measured() as taken:
            project.ask(20)
        show("first questions after that", taken)
        print(f"  reopening read {sum(turns):,} of the log's {project.answers.position:,} turns", flush=True)
        return statistics.mean(seconds)

    usual = forked(run, 100_000, 50, 25_000)
    for size in ((20_000, 5_000, 25_000), (100_000, 50, 200_000)):
        mean = forked(run, *size)
        print(f"  a round takes {mean:.3f} s against the usual {usual:.3f} s, {mean / usual:.1f}x")


def taught(count, device):
    world = World(WIDTH, LABELS)
    project = started(world, count, device)
    project.tell_many(world.replies(project.pool.items(range(20_000)), ANSWERS // 2))
    round_seconds(world, project, 1)
    project.tell_many(world.answered(project, project.ask(ANSWERS - project.answers.count, fill=True)))
    project.predict(rows=[0])
    join_threads()
    return project


def output(arguments):
    """The products are those of each item with the model's anchors and basis; the writing is of the same table."""
    count = arguments.items or 1_000_000
    with taught(count, arguments.device) as project:
        with measured() as exporting:
            fewask.export(project, "pool.parquet")
        model = project.engine.model()
    items, columns = np.load(f"{count}.npy", mmap_mode="r"), len(model.kernel.anchors) + len(model._basis[0])
    others, product = torch.randn(columns, WIDTH), torch.empty(2048, columns)
    with measured() as products:
        for start in range(0, count - 2047, 2048):
            torch.mm(torch.tensor(items[start : start + 2048]), others.T, out=product)
    written, writing = pq.ParquetFile("pool.parquet"), 0.0
    with pq.ParquetWriter("again.parquet", written.schema_arrow) as writer:
        for table in map(written.read_row_group, range(written.num_row_groups)):
            with measured() as taken:
                writer.write_table(table)
            writing += taken.seconds
    show("predict and export", exporting)
    show(f"products with {columns:,} items", products)
    print(f"  {'writing the table':<34}{writing:>8.2f} s")
    print(f"{exporting.seconds / (products.seconds + writing):.2f}x the products and the writing")


def workers(arguments):
    from distributed import Client, LocalCluster

    def exported(name, client):
        with fewask.use_cluster(client), measured() as taken:
            fewask.export(project, f"{name}/")
        same = name == "local" or all(
            file.read_bytes() == Path(name, file.name).read_bytes() for file in Path("local").glob("part-*")
        )
        print(f"  {name:<34}{taken.seconds:>8.2f} s  {'the same bytes' if same else 'DIFFERENT'}", flush=True)
        return taken.seconds

    def kill_midway(pid, shards):
        while len(list(Path("one killed").glob("part-*"))) < shards // 3:
            time.sleep(0.05)
        time.sleep(0.2)
        os.kill(pid, signal.SIGKILL)

    def load_libraries():
        import fewask.learners.bayesian.learner
        import fewask.workflows.exporting  # noqa: F401

    torch.set_num_threads(1)
    project, seconds = taught(arguments.items or 786_432, "cpu"), {}
    exported("local", None)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    os.environ["OMP_NUM_THREADS"] = "1"
    with LocalCluster(n_workers=1, threads_per_worker=1, **loopback) as cluster, Client(cluster) as client:
        for count, name in enumerate(("one worker", "two workers"), 1):
            cluster.scale(count)
            client.wait_for_workers(count)
            client.run(load_libraries)
            seconds[count] = exported(name, client)
        victim, shards = min(client.run(os.getpid).values()), len(list(Path("local").glob("part-*")))
        threading.Thread(target=kill_midway, args=(victim, shards)).start()
        exported("one killed", client)
        assert victim not in client.run(os.getpid).values()
    print(
        f"Two workers are {seconds[1] / seconds[2]:.2f}x as fast as one, on {len(project):,} items in {shards} shards."
    )


def main():
    parts = {part.__name__: part for part in (pool, rounds, output, workers)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--items", type=int, help="another size for the large pool")
    parser.add_argument("--rounds-only", action="store_true", help="in `pool`, leave out predicting and exporting")
    parser.add_argument("--folder", help="where the files go while it runs")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder, chdir(folder):
        parts[arguments.part](arguments)


if __name__ == "__main__":
    main()
