"""The server's end of the process that learns. Slow work happens there, so that no answer waits for it."""

import itertools
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from fewask.core.errors import FewaskError

RETRY_SECONDS = 5.0
NICENESS = 5


class Background:
    """Starts `fewask.web.worker`, again if it has died, and passes it calls as lines of JSON.

    settings: the arguments of its `Worker`, and a `scheduler`. on_cards: is given the cards of newly queued items.
    """

    def __init__(self, settings: Mapping[str, Any], on_cards: Callable[[list[Any]], None]) -> None:
        self._settings, self._on_cards = settings, on_cards
        self._lock, self._numbers = threading.RLock(), itertools.count()
        self._process: subprocess.Popen[str] | None = None
        self._calls: dict[int, Future[Any]] = {}
        self.refilling = self._closed = False
        self._retry_at = 0.0
        self.problem: str | None = None
        """Why the last round of learning failed, if it did."""

    def call(self, method: str, **arguments: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()
        with self._lock:
            if self._closed:
                raise FewaskError("The server is stopping.")
            if self._process is None:
                self._process = self._start()
            self._calls[number := next(self._numbers)] = future
            assert self._process.stdin
            with suppress(OSError):  # it has died, and `_listen` fails the call
                print(json.dumps([number, method, arguments]), file=self._process.stdin, flush=True)
        return future

    def refill(self) -> None:
        """Have a round of learning run, unless one is under way or has just failed. Returns at once."""
        with self._lock:
            if not (self.refilling or self._closed) and time.monotonic() >= self._retry_at:
                self.refilling = True
                self.call("refill").add_done_callback(self._refilled)

    def close(self) -> None:
        """All that it writes is a transaction, so it can be ended at any moment."""
        with self._lock:
            self._closed, process = True, self._process
        if process:
            process.kill()
            process.wait()

    def _refilled(self, future: Future[Any]) -> None:
        error = future.exception()
        self.problem = str(error) if error else None
        with self._lock:
            self.refilling, self._retry_at = False, time.monotonic() + RETRY_SECONDS * bool(error)
        if not error and (cards := future.result()):
            self._on_cards(cards)
            self.refill()  # people may have used up the round while it ran

    def _start(self) -> subprocess.Popen[str]:
        """In a group of its own, so that Ctrl+C reaches only the server. It leaves a core to the answers."""
        threads = {"OMP_NUM_THREADS": str(max(1, min(8, (os.cpu_count() or 1) - 1)))}
        command = [sys.executable, "-P", "-m", "fewask.web.worker", json.dumps(self._settings)]
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, text=True, env=threads | os.environ, process_group=0
        )
        with suppress(AttributeError, OSError):  # not every system has priorities
            os.setpriority(os.PRIO_PROCESS, process.pid, os.getpriority(os.PRIO_PROCESS, 0) + NICENESS)
        threading.Thread(target=self._listen, args=(process,), daemon=True).start()
        return process

    def _listen(self, process: subprocess.Popen[str]) -> None:
        assert process.stdout
        with process.stdout, suppress(ValueError):  # a death can cut a line short
            for number, result, error in map(json.loads, process.stdout):
                future = self._calls.pop(number)
                future.set_exception(FewaskError(error)) if error else future.set_result(result)
        with self._lock, suppress(OSError), process:  # closes the other pipe, which may be broken
            self._process, unanswered, self._calls = None, self._calls, {}
        for future in unanswered.values():
            future.set_exception(FewaskError("Learning stopped, perhaps for lack of memory. It starts again shortly."))
