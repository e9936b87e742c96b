"""The labelling page: how soon the next question shows, many people at once, and what the queue costs in saving.

    python benchmarks/page.py speed      # needs the `test` extra, and Chromium on PATH or in $FEWASK_BROWSER
    python benchmarks/page.py saving --data DIR --jobs 2

`speed` makes a project of 100,000 made-up texts and presses keys in Chromium, ten times a second. Beside
it, the same browser sends the same server a bare request that commits one SQLite row, while nothing else runs. Then
20 simulated people answer at once, and send every fifth answer twice.

`saving` gives the default strategy 2%, 5% and 10% of what a pool costs to label: directly, and through the queue. The
saving is how many times more logistic regression on random items must spend for the same micro and macro AP. Each
seed draws its own four fifths of the training part as the pool: on one pool the strategy asks much the same each time.
"""

import argparse
import itertools
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import fewask
from fewask.experiments import savings
from fewask.web.queue import Queue

LABELS = 20
METRICS = ("micro_ap", "macro_ap")

BARE_REQUESTS = """async ([count, pause]) => {
  const times = [];
  while (times.length < count) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    const began = performance.now();
    await (await fetch("/bare", {method: "POST"})).json();
    times.push(performance.now() - began);
  }
  return times;
}"""
# For each key press: the milliseconds until the next question is laid out, and until the answer shows as saved.
WATCH_KEYS = """() => {
  window.presses = [];
  const ticket = () => document.querySelector(".question")?.dataset.ticket;
  addEventListener("keydown", (event) => presses.push({at: event.timeStamp, ticket: ticket()}), true);
  new MutationObserver(() => {
    const press = presses.at(-1);
    if (!press) return;
    if (!press.next && ticket() && ticket() !== press.ticket && document.body.offsetHeight) {
      press.next = performance.now() - press.at;
    }
    if (!press.saved && document.querySelector(".state.saved")) press.saved = performance.now() - press.at;
    if (press.next && press.saved) window.settled?.();
  }).observe(document.querySelector("main"), {childList: true, subtree: true});
}"""
SETTLED = "() => presses.at(-1).next && presses.at(-1).saved || new Promise((resolve) => window.settled = resolve)"


def made_up_texts(count, seed=0):
    """Texts of 12 words, and which of the labels they were drawn for."""
    rng = np.random.default_rng(seed)
    words = np.array(["".join(rng.choice(list("abcdefghiklmnoprstu"), 6)) for _ in range(50 * LABELS)])
    topics = rng.integers(LABELS, size=(count, 2))
    picks = words[50 * np.repeat(topics, 6, axis=1) + rng.integers(50, size=(count, 12))]
    return [" ".join(row) for row in picks], np.eye(LABELS, dtype=bool)[topics].any(axis=1)


def serve(args):
    """The page, with two more routes that bypass it: the bare request, and which answers came during learning."""
    import uvicorn
    from fastapi import FastAPI

    from fewask.web.app import make_app
    from fewask.web.server import listening

    page, bare, learning = make_app(fewask.Project.open(args.path), keep_cost=True, device=args.device), FastAPI(), []
    rows = sqlite3.connect(args.path.with_name("bare.sqlite"), check_same_thread=False)
    rows.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE IF NOT EXISTS rows (at)")

    @bare.post("/bare")
    def commit_a_row():
        with rows:
            rows.execute("INSERT INTO rows VALUES (?)", [time.time()])

    bare.get("/bare/learning")(lambda: learning)

    async def both(scope, receive, send):
        if scope.get("path") == "/api/answer":
            learning.append(page.state.site.background.refilling)
        await (bare if scope.get("path", "").startswith("/bare") else page)(scope, receive, send)

    listener = listening("127.0.0.1", 0)
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(both, log_level="warning", timeout_keep_alive=75)).run([listener])


def key_presses(address, truth, presses, pause):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = os.environ.get("FEWASK_BROWSER") or shutil.which("chromium")
        page = playwright.chromium.launch(executable_path=browser).new_page()
        page.goto(address)
        page.request.get(f"{address}/api/progress", timeout=0)
        page.request.post(f"{address}/api/browse", data={}, timeout=0)  # returns once the model is loaded
        page.wait_for_selector(".question")
        bare = page.evaluate(BARE_REQUESTS, [presses // 2, 1000 * pause])
        page.evaluate(WATCH_KEYS)
        for _ in range(presses):
            item, label = page.evaluate(
                "['.item', '.name'].map(s => document.querySelector(s)).map(e => e.dataset.item ?? e.textContent)"
            )
            time.sleep(pause)
            page.keyboard.press("y" if truth[int(item), int(label.split()[-1])] else "n")
            page.evaluate(SETTLED)
        timed, learning = page.evaluate("presses"), np.array(page.request.get(f"{address}/bare/learning").json())
    print(f"{'milliseconds':44}{'count':>6}{'median':>8}{'95th':>8}{'longest':>9}{'95th / bare':>13}")
    rows = {"bare request, with nothing else running": bare}
    for name, part in (("next question", "next"), ("answer saved", "saved")):
        times = np.array([press[part] for press in timed])
        rows |= {f"key to {name}, while learning": times[learning], f"key to {name}, otherwise": times[~learning]}
    for name, times in rows.items():
        if len(times):
            median, high, most = np.percentile(times, [50, 95, 100])
            print(f"{name:44}{len(times):6}{median:8.1f}{high:8.1f}{most:9.1f}{high / np.percentile(bare, 95):13.2f}")


def crowd(address, path, truth, people, each):
    import httpx

    def work(by):
        sent = []
        with httpx.Client(base_url=f"{address}/api", timeout=60, trust_env=False) as client:
            deal = {"questions": []}
            while len(sent) < each:
                if not deal["questions"]:
                    time.sleep(0.1)
                    deal = client.post("/questions", json={"by": by}).json()
                    continue
                question = deal["questions"][0]
                item = question["card"]["item"]
                said = [[label, bool(truth[item, label])] for label in question["labels"]]
                body = {
                    "by": by,
                    "key": f"{run}/{by}/{len(sent)}",
                    "ticket": question["ticket"],
                    "item": item,
                    "said": said,
                    "seconds": 0.1,
                }
                for _ in range(1 + (len(sent) % 5 == 0)):
                    deal = client.post("/answer", json=body).raise_for_status().json()
                sent.append((body["key"], by, item, tuple(map(tuple, said))))
        return sent

    run, began = time.time_ns(), time.perf_counter()
    with ThreadPoolExecutor(people) as threads:
        sent = list(itertools.chain(*threads.map(work, [f"person {n}" for n in range(people)])))
    seconds = time.perf_counter() - began
    with fewask.Project.open(path) as project:
        turns = [turn for turn in project.answers.log if turn.key.startswith(f"{run}/")]
    stored = Counter((turn.key, turn.by, turn.item, tuple(sorted(turn.values.items()))) for turn in turns)
    cells = Counter((turn.item, label) for turn in turns for label in turn.values)
    print(
        f"{people} people sent {len(sent):,} answers in {seconds:.1f} s. Stored once: "
        f"{sum(stored[each] == 1 for each in sent):,}. Stored in all: {len(turns):,}. "
        f"Cells that two people got: {sum(count > 1 for count in cells.values())}."
    )


def speed(args):
    texts, truth = made_up_texts(args.items)
    with tempfile.TemporaryDirectory() as folder:
        path, names = Path(folder, "speed.fewask"), [f"topic {n}" for n in range(LABELS)]
        fewask.Project(texts, names, encoder="none", cost=fewask.Cost(0, 1), device=args.device, path=path).close()
        command = [sys.executable, __file__, "--device", args.device, "serve", str(path)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                address = f"http://127.0.0.1:{int(server.stdout.readline())}"
                key_presses(address, truth, args.presses, args.pause)
                crowd(address, path, truth, args.people, args.each)
            finally:
                server.terminate()


def curve(folder, name, cost, way, seed, device):
    """Rows of the cost and both scores. `way` is "rival", "direct", or how many people take turns at the queue."""
    from fewask.experiments.baseline import run_baseline
    from fewask.experiments.protocol import Protocol
    from fewask.experiments.trial import Trial

    pool, test = fewask.read_split(*(folder / "mulan" / name / f"{name}-{part}.arff" for part in ("train", "test")))
    pool = pool.take(np.random.default_rng(seed).permutation(len(pool))[: len(pool) * 4 // 5])
    trial = Trial(pool, test, Protocol(cost=cost), seed, reach=10)
    if way == "rival":
        points = run_baseline(trial, "logistic", "random items").points
        return [[point[key] for key in ("cost", *METRICS)] for point in points]
    project = fewask.Project(pool.items, pool.labels, cost=trial.protocol.price, seed=seed, device=device)
    answers, rows = directly(project, pool.truth) if way == "direct" else by_queue(project, pool.truth, way), []
    for step in savings.SAVING_STEPS:
        while project.spent < step * trial.plan.budget:
            next(answers)
        scores = fewask.evaluate(test.truth, project.predict_proba(test.items))
        rows.append([project.spent, *(scores[key] for key in METRICS)])
    return rows


def directly(project, truth):
    """Answers one question at each step. The strategy decides when to learn."""
    while True:
        for question in project.ask(1e9):
            row = truth[question.item]
            yield project.tell(question.item, {name: row[project.labels.index(name)] for name in question.labels})


def by_queue(project, truth, people):
    """A unit of cost counts as a second, so the queue holds as many questions as people of that pace would need."""
    queue = Queue(project, clock=time.process_time)
    for turn, by in enumerate(itertools.cycle(map(str, range(people)))):
        while (deal := queue.deal(by)).hungry:
            queue.refill()
        ticket = deal.tickets[0]
        said = {label: bool(truth[ticket["item"], label]) for label in ticket["labels"]}
        yield queue.answer(by, ticket["item"], said, str(turn), ticket["number"], project.cost.of(len(said)))


def saving_of(curves, rival):
    """The geometric mean over the steps and the metrics, from mean curves. The rival spends at most the whole pool."""
    mean = curves.mean(axis=0)
    return np.sqrt(np.prod([savings.saving(mean[:, 0], mean[:, at], rival[:, 0], rival[:, at])[0] for at in (1, 2)]))


def saving(args):
    from joblib import Parallel, delayed

    ways, seeds, rng = ["direct", 1, 5], range(args.seeds), np.random.default_rng(0)
    draws = rng.integers(args.seeds, size=(500, args.seeds))
    print(f"{'set':10}{'cost':9}{'direct':>8}{'queue':>8}{'ratio':>7}{'5 people':>10}{'ratio':>7}")
    for cost in args.costs:
        ratios = []
        for name in args.sets:
            jobs = (
                delayed(curve)(args.data, name, cost, way, seed, args.device)
                for way in ["rival", *ways]
                for seed in seeds
            )
            found = Parallel(args.jobs)(jobs)
            rival, *runs = (np.array(found[at : at + args.seeds]) for at in range(0, len(found), args.seeds))
            table = np.array([[saving_of(run[draw], rival.mean(axis=0)) for run in runs] for draw in [seeds, *draws]])
            ratios.append(table[:, 1:] / table[:, :1])
            (direct, one, five), ratio = table[0], ratios[-1][0]
            print(f"{name:10}{cost:9}{direct:8.2f}{one:8.2f}{ratio[0]:7.2f}{five:10.2f}{ratio[1]:7.2f}", flush=True)
        mean = np.exp(np.log(ratios).mean(axis=0))
        for column, who in enumerate(["one person", "five people"]):
            low, high = np.percentile(mean[1:, column], [2.5, 97.5])
            print(f"  {who}: {mean[0, column]:.2f} of the direct saving (95% over seeds: {low:.2f} to {high:.2f})")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", default="cpu")
    commands = parser.add_subparsers(required=True)
    parts = {run: commands.add_parser(run.__name__) for run in (speed, saving, serve)}
    for run, part in parts.items():
        part.set_defaults(run=run)
    parts[speed].add_argument("--items", type=int, default=100_000)
    parts[speed].add_argument("--presses", type=int, default=200)
    parts[speed].add_argument("--pause", type=float, default=0.1, help="seconds between two key presses")
    parts[speed].add_argument("--people", type=int, default=20)
    parts[speed].add_argument("--each", type=int, default=50, help="answers by each of those people")
    parts[saving].add_argument("--data", type=Path, default=os.environ.get("FEWASK_DATA"))
    parts[saving].add_argument("--sets", nargs="+", default=["emotions", "medical", "yeast"])
    parts[saving].add_argument("--costs", nargs="+", default=["4,1", "answers"])
    parts[saving].add_argument("--seeds", type=int, default=12)
    parts[saving].add_argument("--jobs", type=int, default=1)
    parts[serve].add_argument("path", type=Path)
    args = parser.parse_args()
    args.run(args)


if __name__ == "__main__":
    main()
