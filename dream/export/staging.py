"""Makes export's first pass, which reads each source and condenses its turns into a scratch file.

Sources do not depend on each other here, so a large export uses every core.
"""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from dream.export.condense import CondensedTurn, Condenser
from dream.sources import read_source
from dream.sources.protocol import Source, Tally, UnreadableSource
from dream.sources.provenance import Places
from dream.util.errors import DreamError
from dream.util.files import open_private
from dream.util.text import digest

_BATCH_CHARACTERS = 2**19
_TURN_OVERHEAD = 200
_WORTH_SEVERAL_PROCESSES = 8 * 2**20
_MOST_WORKERS = 61  # Windows allows no more.


@dataclass(frozen=True)
class StagingJob:
    """A job holds all that a worker process needs to stage one source."""

    source: Source
    scratch: Path
    places: Places
    patterns: tuple[str, ...]
    mark: str
    """The mark is the id of the last turn that an earlier dream read."""


@dataclass
class StagedSource:
    """A staged source has its turns in a scratch file, and here the figures that the second pass needs."""

    job: StagingJob
    tally: Tally = field(default_factory=Tally)
    turns: int = 0
    read_turns: int = 0
    resume_at: int = 0
    """Delivery starts at this turn, which opens the last exchange that was read."""
    exchange_start: int = 0
    characters: int = 0
    first_time: str = ""
    last_time: str = ""
    last_id: str = ""
    batch_sizes: list[int] = field(default_factory=list)
    opened: set[str] = field(default_factory=set)
    secrets: dict[str, str] = field(default_factory=dict)
    redactions: Counter[str] = field(default_factory=Counter)

    def read(self) -> Iterator[CondensedTurn]:
        decoder = msgspec.msgpack.Decoder(list[CondensedTurn])
        if self.turns:
            with self.job.scratch.open("rb") as file:
                for size in self.batch_sizes:
                    yield from decoder.decode(file.read(size))


def stage_all(jobs: list[StagingJob]) -> list[StagedSource]:
    """Stage every source, largest first, in several processes where that pays."""
    sizes = {job: _size(job) for job in jobs}
    jobs, workers = sorted(jobs, key=lambda job: -sizes[job]), min(len(jobs), os.cpu_count() or 1, _MOST_WORKERS)
    if workers < 2 or sum(sizes.values()) <= _WORTH_SEVERAL_PROCESSES:
        return list(map(_stage, jobs))
    try:
        pool = ProcessPoolExecutor(workers, initializer=_start_worker)
    except (OSError, NotImplementedError):  # An agent's sandbox may allow no semaphores.
        return list(map(_stage, jobs))
    try:
        with _ctrl_c_held_back():
            staged = pool.map(_stage, jobs, chunksize=1 + len(jobs) // (20 * workers))
        return list(staged)
    except BrokenProcessPool:
        raise DreamError(
            "A process that reads transcripts was killed, perhaps for lack of memory. The store is untouched.",
            "Run this again, or read less at a time with --since.",
        ) from None
    finally:
        with _ctrl_c_held_back():  # A second one would cut this wait short, and Python would then hang as it exits.
            pool.shutdown(cancel_futures=True)


def _stage(job: StagingJob) -> StagedSource:
    staged, condenser = StagedSource(job), Condenser(job.places, job.patterns, is_child=job.source.is_child)
    with open_private(job.scratch) as file:
        for batch in _batches(staged, condenser):
            _count_batch(staged, batch)
            staged.batch_sizes.append(file.write(msgspec.msgpack.encode(batch)))
    staged.opened = condenser.opened
    staged.secrets, staged.redactions = condenser.redactor.known, condenser.redactor.counts
    return staged


def _batches(staged: StagedSource, condenser: Condenser) -> Iterator[list[CondensedTurn]]:
    """Yield a source's turns in batches. A source that fails delivers nothing, and stays as far read as it was.

    A whole batch is read before any of it is condensed, which suits the processor's caches and saves a tenth.
    """
    batch, characters = [], 0
    try:
        for turn in read_source(staged.job.source, staged.tally):
            batch.append(turn)
            characters += len(turn.text) + len(turn.call.target if turn.call else "") + _TURN_OVERHEAD
            if characters > _BATCH_CHARACTERS:
                yield list(map(condenser.condense, batch))
                batch, characters = [], 0
        if batch:
            yield list(map(condenser.condense, batch))
    except (UnreadableSource, OSError) as error:
        for turn in batch:
            condenser.condense(turn)  # Another source may repeat its secrets.
        staged.turns = 0
        why = f"cannot be read: {error.strerror}" if isinstance(error, OSError) else f"refused, because {error}"
        staged.tally.problems.append(why)


def _count_batch(staged: StagedSource, batch: list[CondensedTurn]) -> None:
    job = staged.job
    for place, turn in enumerate(batch, staged.turns):
        if not turn.id:
            turn.id = digest(f"{job.source.key} {place} {turn.time} {turn.text}", 16)
        if turn.speaker == "owner":
            staged.exchange_start = place
        if turn.id == job.mark:
            staged.read_turns, staged.resume_at = place + 1, staged.exchange_start
    times = [turn.time for turn in batch if turn.time]
    staged.first_time = staged.first_time or next(iter(times), "")
    staged.last_time, staged.last_id = max([staged.last_time, *times]), batch[-1].id
    staged.turns += len(batch)
    staged.characters += sum([len(turn.text) for turn in batch])


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """Block Ctrl-C for a while. Workers inherit the mask, which covers them until they ignore the signal."""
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
    """End this worker with its parent, or it would wait for ever and keep the run's lock."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _size(job: StagingJob) -> int:
    try:
        return job.source.path.stat().st_size
    except OSError:
        return 0
