"""Every feature through Python, the command line and the page: at a small size, then 10x and 100x along each axis.

    python benchmarks/speed.py [--doors python,cli,page] [--sizes small,items100] [--device cpu]

Each cell is milliseconds, and in brackets the peak resident megabytes of all the processes that did the work. Commands
run in a copy of this process, so the libraries' loading, the same at every size, stands once under the table.
Linux only. The page is driven by HTTP; page.py times it in a browser.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import httpx
import pandas as pd
import psutil
from click.testing import CliRunner
from scale_data import World
from scale_meter import forked, join_threads, measured

import fewask
import fewask.experiments.comparison
import fewask.experiments.training
import fewask.learners.bayesian.learner
import fewask.workflows.predicting
import fewask.workflows.starting
from fewask.cli.main import main as fewask_command

SMALL, WIDTH, ROUNDS = {"items": 2_000, "labels": 20, "answers": 200}, 48, 5
SIZES = {"small": SMALL} | {
    f"{axis}{times}": SMALL | {axis: SMALL[axis] * times} for axis in SMALL for times in (10, 100)
}
BY_ANSWER = fewask.Cost(read=0, decide=1)


class Timings(dict):
    def take(self, name, work, times=1, processes=("self",)):
        """The mean of `times` calls. Gives the last one's result."""
        with measured(processes) as taken:
            results = [work() for _ in range(times)]
        self[name] = taken.seconds / times, taken.peak
        return results[-1]


def python_door(size, device):
    world, timings = World(WIDTH, size["labels"]), Timings()
    items, take = world.items(size["items"]), timings.take
    replies, settings = world.replies(items, size["answers"] + 50), {"cost": BY_ANSWER, "device": device}
    project = take("start", lambda: fewask.Project(items, world.names, path="p.fewask", **settings))
    take("tell all answers at once", lambda: project.tell_many(replies[50:]))
    take("tell one", lambda: project.tell((reply := replies.pop(0)).item, reply.answers), 50)
    take("undo", project.undo, 50)
    take("first questions", lambda: project.ask(20))
    take("a round of 20 answers", lambda: world.round(project, items), ROUNDS)
    take("summary", project.summary)
    take("review doubtful answers", project.review)
    take("predict the pool", project.predict)
    take("save a model", lambda: project.save_model("p.model"))
    take("load it, predict 1,000", lambda: fewask.load_model("p.model", device=device).predict(items[:1000]))
    take("add 100 items", lambda: project.add_items(items[:100]))
    take("merge two labels", lambda: project.merge_labels(world.names[-2:], "merged"))
    take("erase an item", lambda: project.erase(0))
    join_threads()
    project.close()
    take("reopen and summarise", lambda: fewask.Project.open("p.fewask").summary())
    return timings


def text_door(size, device):
    """With no encoder: encoding.py times those."""
    world, timings = World(WIDTH, size["labels"]), Timings()
    items, take = world.items(size["items"]), timings.take
    texts, settings = world.texts(items), {"cost": BY_ANSWER, "device": device, "encoder": "none"}
    project = take("texts: start", lambda: fewask.Project(texts, world.names, **settings))
    project.tell_many(world.replies(items, size["answers"]))
    take("texts: first questions", lambda: project.ask(20))
    take("texts: a round", lambda: world.round(project, items), ROUNDS)
    return timings


def experiment_door(size, device):
    world, timings = World(WIDTH, size["labels"]), Timings()
    pool, test = (
        fewask.Dataset(items, world.truth(items), fewask.Labels(world.names))
        for items in (world.items(size["items"]), world.items(500, part=1))
    )
    timings.take("train on the answers", lambda: fewask.train(pool, test, reveal=size["answers"], device=device))
    timings.take(
        "simulate 60 answers", lambda: fewask.simulate(pool, test, budget=60, points=1, against=(), device=device)
    )
    once = {"budget": 60, "points": 1, "seeds": 1, "reach": 1, "baseline": False, "device": device}
    timings.take("compare three strategies", lambda: fewask.compare((pool, test), ["auto", "entropy"], out="c", **once))
    return timings


def write_files(size):
    world = World(WIDTH, size["labels"])
    items = world.items(size["items"])
    table = pd.DataFrame(items).add_prefix("x").assign(id=[f"k{row}" for row in range(len(items))])
    table.to_parquet("items.parquet")
    table[:1000].assign(id=[f"n{row}" for row in range(1000)]).to_csv("new.csv", index=False)
    Path("labels.txt").write_text("\n".join(world.names))
    said = [
        (f"k{reply.item}", name, "yes" if yes else "no")
        for reply in world.replies(items, size["answers"])
        for name, yes in reply.answers.items()
    ]
    pd.DataFrame(said, columns=["item", "label", "answer"]).to_csv("answers.csv", index=False)


def command_timing(name, command):
    timings = Timings()
    result = timings.take(name, lambda: CliRunner().invoke(fewask_command, command, catch_exceptions=False))
    assert result.exit_code == 0, result.output
    return timings


def cli_door(size, device):
    forked(write_files, size)
    commands = {
        "init": f"init c.fewask items.parquet --labels labels.txt --cost answers --device {device}",
        "tell": "tell c.fewask answers.csv",
        "ask, first": f"ask c.fewask --budget 20 --out first.csv --device {device}",
        "ask, again": f"ask c.fewask --budget 20 --out again.xlsx --device {device}",
        "status": "status c.fewask",
        "export to Parquet": f"export c.fewask out.parquet --device {device}",
        "predict 1,000 to CSV": f"predict c.fewask new.csv out.csv --device {device}",
        "add 1,000": f"add c.fewask new.csv --device {device}",
    }
    return {name: cell for entry in commands.items() for name, cell in forked(command_timing, *entry).items()}


def page_door(size, device):
    if not Path("c.fewask").exists():
        cli_door(size, device)
    command = [sys.executable, "-m", "fewask", "label", "c.fewask", "--no-browser", "--port", "0", "--device", device]
    start, timings, keys = time.perf_counter(), Timings(), itertools.count()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            http = httpx.Client(base_url=f"{server.stdout.readline().split()[-1]}api/", timeout=600, trust_env=False)

            def post(route, **body):
                return http.post(route, json=body).raise_for_status()

            def question():
                while not (dealt := post("questions").json())["questions"]:
                    assert not dealt["problem"], dealt["problem"]
                    time.sleep(0.02)
                return dealt["questions"][0]

            def answer():
                asked = question()
                said = [[label, False] for label in asked["labels"]]
                post("answer", item=asked["card"]["item"], ticket=asked["ticket"], said=said, key=str(next(keys)))

            def take(name, work, times=1):
                return timings.take(name, work, times, both)

            question()
            both = [server.pid, *(child.pid for child in psutil.Process(server.pid).children())]
            take("start to first question", question)
            timings["start to first question"] = time.perf_counter() - start, timings["start to first question"][1]
            take("labels", lambda: http.get("project").raise_for_status())
            take("answer, and next question", answer, 8)
            take("undo", lambda: post("undo", key=str(next(keys))), 4)
            take("progress", lambda: http.get("progress").raise_for_status())
            take("browse a label's items", lambda: post("browse", label=0))
            take("search by id", lambda: post("browse", text="k1999"))
            take("edit a label", lambda: post("labels", label=0, name="renamed"))
        finally:
            server.terminate()
    return timings


DOORS = {"python": python_door, "texts": text_door, "experiments": experiment_door, "cli": cli_door, "page": page_door}


def loading_seconds(code):
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", code], check=True)
    return time.perf_counter() - start


def cell(seconds, megabytes):
    return f"{seconds * 1e3:,.{int(seconds < 0.01)}f} ({megabytes:,.0f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--doors", default=",".join(DOORS))
    parser.add_argument("--sizes", default=",".join(SIZES))
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    sizes, rows = arguments.sizes.split(","), {}
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            for door in arguments.doors.split(","):
                for name, taken in forked(DOORS[door], SIZES[size], arguments.device).items():
                    rows.setdefault((door, name), []).append(cell(*taken))
                    print(f"{size}, {door}, {name}: {cell(*taken)}", file=sys.stderr)
    titles = [
        next((f"{count:,} {axis}" for axis, count in SIZES[size].items() if count != SMALL[axis]), size)
        for size in sizes
    ]
    print(f"| Door | Feature | {' | '.join(titles)} |\n| --- | --- |{' ---: |' * len(sizes)}")
    for (door, name), cells in rows.items():
        print(f"| {door} | {name} | {' | '.join(cells)} |")
    light, heavy = map(
        loading_seconds, ("import fewask.cli.status, fewask.project", "import fewask.workflows.predicting")
    )
    print(f"\nLoading the libraries adds {light:.1f} s to `status`, and {heavy:.1f} s to a command that learns.")


if __name__ == "__main__":
    main()
