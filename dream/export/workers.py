"""Spreads the first pass over the machine's cores, where that pays."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager

from dream.base.errors import DreamError
from dream.export.stage import Job, Staged, stage

_WORTH_SEVERAL_PROCESSES = 8 * 2**20
_MOST_WORKERS = 61
"""Windows' limit."""


def stage_all(jobs: list[Job]) -> list[Staged]:
    sizes = {job: _size(job) for job in jobs}
    jobs, workers = sorted(jobs, key=lambda job: -sizes[job]), min(len(jobs), os.cpu_count() or 1, _MOST_WORKERS)
    if workers < 2 or sum(sizes.values()) <= _WORTH_SEVERAL_PROCESSES:
        return list(map(stage, jobs))
    try:
        pool = ProcessPoolExecutor(workers, initializer=_start_worker)
    except (OSError, NotImplementedError):  # An agent's sandbox may allow no semaphores.
        return list(map(stage, jobs))
    try:
        with _ctrl_c_held_back():
            staged = pool.map(stage, jobs, chunksize=1 + len(jobs) // 200)
        return list(staged)
    except BrokenProcessPool:
        raise DreamError(
            "A process that reads transcripts was killed, perhaps for lack of memory. The store is untouched.",
            "Run this again, or read less at a time with --since.",
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """Workers inherit the mask, which covers them until they have started and ignore the signal."""
    if sys.platform == "win32":
        yield
    else:
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker() -> None:
    gc.freeze()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to answer.
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """Otherwise the worker of a killed dream would wait for ever, and keep the run's lock."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _size(job: Job) -> int:
    try:
        return job.source.path.stat().st_size
    except OSError:
        return 0
