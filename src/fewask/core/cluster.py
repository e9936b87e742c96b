"""Long work on a Dask cluster. Without one, the same functions run in a plain loop."""

import ctypes
import os
import platform
import uuid
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.metadata import version
from itertools import islice
from typing import Any, TypeVar

from fewask.core.errors import FewaskError

Task = TypeVar("Task")
Result = TypeVar("Result")

CONNECT_SECONDS = 10
WORKER_SECONDS = 120
"""How long work waits while the cluster has no worker at all."""
AHEAD = 2
"""Tasks handed out for each of the workers' threads. It bounds the memory on both sides."""

_clients: list[Any] = []
_in_task = ContextVar("in_task", default=False)


@contextmanager
def use_cluster(cluster: Any) -> Iterator[None]:
    """Inside this block, encoding, sweeps, prediction, export and `compare` run on Dask's workers, in every thread.

    cluster: a `distributed.Client`, a scheduler's address, or `None` to work locally.
    """
    with ExitStack() as stack:
        if isinstance(cluster, str | os.PathLike):
            cluster = stack.enter_context(_connected(os.fspath(cluster)))
        elif cluster is not None and not hasattr(cluster, "submit"):
            raise FewaskError(f"{cluster!r} is no Dask client. Give a distributed.Client, or a scheduler's address.")
        _clients.append(cluster)
        stack.callback(_clients.pop)
        yield


def in_use() -> bool:
    """Whether `spread` sends its tasks away. A task itself never does."""
    return bool(_clients) and _clients[-1] is not None and not _in_task.get()


def address() -> str | None:
    """That of the scheduler in use, for another process to join."""
    return str(_clients[-1].scheduler.address) if in_use() else None


def spread(function: Callable[[Task], Result], tasks: Iterable[Task], ordered: bool = True) -> Iterator[Result]:
    """`map(function, tasks)`. The function travels once, so it is the place for what all tasks share.

    A task may run twice, if its worker is lost. Without `ordered`, results come as they are finished.
    """
    return _on_workers(_clients[-1], function, iter(tasks), ordered) if in_use() else map(function, tasks)


def spread_runs(function: Callable[[Task], Iterable[Result]], tasks: Iterable[Task]) -> Iterator[Result]:
    """As `spread`, for a function that gives several results. Locally, only one of them is held at a time."""
    for run in spread((lambda task: list(function(task))) if in_use() else function, tasks):
        yield from run


def _connected(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise FewaskError("A scheduler needs Dask. Install it with: pip install 'fewask[cluster]'") from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise FewaskError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`, or check the address."
        ) from None


def _on_workers(client: Any, function: Callable[[Any], Any], tasks: Iterator[Any], ordered: bool) -> Iterator[Any]:
    """Everything goes through the scheduler as a task, never by `scatter`: only a task is made again when lost."""
    import cloudpickle
    from distributed import KilledWorker
    from distributed.client import CancelledError

    def submit(call: Callable[..., Any], *arguments: Any, worker: str | None = None) -> Any:
        place = {"workers": [worker], "allow_other_workers": True} if worker else {}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return client.submit(call, *arguments, key=f"fewask-{uuid.uuid4().hex}", **place)

    shared, ours = None, version("fewask")
    pending: dict[Any, str] = {}
    try:
        while True:
            threads = _threads(client)
            busy = Counter(worker for future, worker in pending.items() if not future.done())
            for task in islice(tasks, max(0, AHEAD * sum(threads.values()) + 1 - len(pending))):
                shared = shared or submit(bytes, cloudpickle.dumps(function))
                # Left to itself, the scheduler sends every task to the one worker that holds the function.
                _, worker = min((busy[worker] / count, worker) for worker, count in threads.items())
                pending[submit(_run, ours, shared, cloudpickle.dumps(task), worker=worker)] = worker
                busy[worker] += 1
            if not pending:
                return
            if (done := _first_done(list(pending)[: 1 if ordered else None])) is not None:
                del pending[done]
                yield done.result()
    except KilledWorker:
        raise FewaskError(
            "One task ended every worker that took it, most likely for lack of memory. Give the workers more."
        ) from None
    except CancelledError:
        raise FewaskError("The scheduler was lost. Start it again, and run this again.") from None
    except ModuleNotFoundError as error:
        raise FewaskError(f"A worker lacks a package ({error}). Install the same packages there as here.") from None


def _threads(client: Any) -> dict[str, int]:
    """How many tasks each worker can run at once. It waits for a first worker."""
    try:
        while not (threads := client.nthreads()):
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError:
        raise FewaskError(
            f"The scheduler has had no worker for {WORKER_SECONDS} s. Start one with `dask worker ADDRESS`."
        ) from None
    except (OSError, RuntimeError):
        raise FewaskError("The scheduler was lost. Start it again, and run this again.") from None
    return threads


def _first_done(futures: list[Any]) -> Any:
    """One that has finished, or `None` after a second, so that the caller notices workers that come and go."""
    from distributed import wait

    try:
        with futures[0].client.as_current():
            return next(iter(wait(futures, timeout=1, return_when="FIRST_COMPLETED").done))
    except TimeoutError:
        return None


@cache
def _keep_freed_memory() -> None:
    """Dask starts its workers with glibc giving back every freed array, which makes prediction half as slow again."""
    if platform.libc_ver()[0] == "glibc":
        mmap_threshold, trim_threshold, libc = -3, -1, ctypes.CDLL(None)
        libc.mallopt(mmap_threshold, 1 << 25)
        libc.mallopt(trim_threshold, 1 << 28)


def _run(wanted: str, function: bytes, task: bytes) -> Any:
    import cloudpickle

    if (found := version("fewask")) != wanted:
        raise FewaskError(f"A worker has fewask {found}, but this is {wanted}. Install the same version everywhere.")
    _keep_freed_memory()
    mark = _in_task.set(True)
    try:
        return cloudpickle.loads(function)(cloudpickle.loads(task))
    finally:
        _in_task.reset(mark)
