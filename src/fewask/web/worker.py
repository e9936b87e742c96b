"""The process behind the page that learns, searches and exports, on its own connection to the project file.

It reads calls from standard input, and ends when that closes, so it never outlasts the server.
"""

import json
import os
import shutil
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TextIO

from fewask.core.cluster import use_cluster
from fewask.core.errors import FewaskError
from fewask.project import Project
from fewask.web import browsing, pace
from fewask.web.cards import Card, cards_of
from fewask.web.queue import Queue
from fewask.workflows.exporting import export

THREADS = 6


class Worker:
    """Each method is a call that the server can make. All that goes in and comes out is plain JSON."""

    def __init__(self, path: str, device: str, overlap: float, keep_cost: bool, objects: dict[str, str]) -> None:
        self._project = Project.open(path, device=device, **objects)
        self._queue, self._keep_cost = Queue(self._project, overlap), keep_cost

    def refill(self) -> list[Card]:
        """One round of learning, if the queue is short. Gives the cards of the items that it queued."""
        self._project.engine  # noqa: B018 (built now, while the stored questions still last)
        if not self._keep_cost:
            pace.follow_pace(self._project)
        return cards_of(self._project, sorted({ticket["item"] for ticket in self._queue.refill()}))

    def progress(self, fresh: bool) -> dict[str, Any]:
        project = self._project
        with project.frozen() as answers:
            paces = {by or "": vars(cost) for by, cost in pace.paces(answers).items()}
        costs = {"cost": vars(project.cost), "measured": pace.is_measured(project), "planned": project.planned}
        return project.summary(fresh) | costs | {"paces": paces}

    def browse(self, **search: Any) -> dict[str, Any]:
        return browsing.browse(self._project, self._queue, **search)

    def review(self) -> list[dict[str, Any]]:
        return browsing.doubts(self._project)

    def export(self, folder: str, name: str, format: str | None) -> str:
        """Write into an empty folder. Gives the file, or an archive if the format takes several."""
        (inner := Path(folder, "files")).mkdir()
        first, *others = export(self._project, inner / name, format)
        return shutil.make_archive(str(Path(folder, first.stem)), "zip", inner) if others else str(first)


def main() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # whatever a library or a user's strategy prints
    import fewask.engine.engine  # noqa: F401 (before there are threads, which could each start importing PyTorch)

    settings, lock, threads = json.loads(sys.argv[1]), threading.Lock(), ThreadPoolExecutor(THREADS)
    with use_cluster(settings.pop("scheduler")):
        worker = Worker(**settings)
        for line in sys.stdin:
            threads.submit(_answer, worker, replies, lock, *json.loads(line))
        os._exit(0)  # without waiting for a round that nobody wants


def _answer(worker: Worker, replies: TextIO, lock: threading.Lock, number: int, method: str, arguments: Any) -> None:
    try:
        reply = json.dumps([number, getattr(worker, method)(**arguments), None], allow_nan=False)
    except (FewaskError, OSError) as error:
        reply = json.dumps([number, None, str(error)])
    except Exception as error:  # the page must hear of it, or it would wait for ever
        traceback.print_exc()
        reply = json.dumps([number, None, f"Something failed ({type(error).__name__}). The terminal has the details."])
    with lock:
        print(reply, file=replies, flush=True)


if __name__ == "__main__":
    main()
