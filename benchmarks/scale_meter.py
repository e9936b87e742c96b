"""Time and memory of one piece of work, for the benchmarks of speed and scale. Linux only."""

import multiprocessing
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace


def forked(function, *arguments):
    """The result of a call in a copy of this process, so that it starts with the libraries loaded and nothing else."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=lambda: sender.send(function(*arguments)))
    process.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        process.join()
        raise SystemExit(f"The measured process ended with {process.exitcode}.") from None
    finally:
        process.join()


def megabytes(field, process="self"):
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def peak_megabytes(process="self", reset=False):
    """The most resident memory since the last reset, mapped files included."""
    if reset:
        Path(f"/proc/{process}/clear_refs").write_text("5")
    return megabytes("VmHWM", process)


@contextmanager
def measured(processes=("self",)):
    """Gives `seconds`, `cpu` (this process's seconds) and `peak` (megabytes, summed) once the block has ended."""
    for process in processes:
        peak_megabytes(process, reset=True)
    taken, start, cpu = SimpleNamespace(), time.perf_counter(), time.process_time()
    yield taken
    taken.seconds, taken.cpu = time.perf_counter() - start, time.process_time() - cpu
    taken.peak = sum(map(peak_megabytes, processes))


def join_threads():
    """Wait for what a project still does in the background, such as a sweep of its pool."""
    for thread in threading.enumerate():
        if thread is not threading.current_thread() and not thread.daemon:
            thread.join()
