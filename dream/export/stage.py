"""The first pass over one source: read, class, redact and clip its turns into a scratch file.

Sources do not depend on each other here, so this runs on every core.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from dream.base.files import open_private
from dream.base.text import digest
from dream.export.condense import Condensed, Condenser
from dream.export.provenance import Places
from dream.sources import READERS
from dream.sources.protocol import Source, SourceRefused, Tally

_BATCH_CHARACTERS = 2**19
_TURN_OVERHEAD = 200


@dataclass(frozen=True)
class Job:
    source: Source
    scratch: Path
    places: Places
    patterns: tuple[str, ...]
    mark: str
    """The last turn that an earlier dream read."""


@dataclass
class Staged:
    job: Job
    tally: Tally = field(default_factory=Tally)
    turns: int = 0
    read_turns: int = 0
    resume_at: int = 0
    """The first turn to deliver: the opening of the last exchange that was read."""
    exchange_start: int = 0
    characters: int = 0
    first_time: str = ""
    last_time: str = ""
    last_id: str = ""
    batch_sizes: list[int] = field(default_factory=list)
    opened: set[str] = field(default_factory=set)
    secrets: dict[str, str] = field(default_factory=dict)
    redactions: Counter[str] = field(default_factory=Counter)

    def read(self) -> Iterator[Condensed]:
        decoder = msgspec.msgpack.Decoder(list[Condensed])
        if self.turns:
            with self.job.scratch.open("rb") as file:
                for size in self.batch_sizes:
                    yield from decoder.decode(file.read(size))


def stage(job: Job) -> Staged:
    staged, condenser = Staged(job), Condenser(job.places, job.patterns)
    with open_private(job.scratch) as file:
        for batch in _batches(staged, condenser):
            _take_stock(staged, batch)
            staged.batch_sizes.append(file.write(msgspec.msgpack.encode(batch)))
    staged.opened, staged.secrets, staged.redactions = (
        condenser.opened,
        condenser.redactor.known,
        condenser.redactor.counts,
    )
    return staged


def _batches(staged: Staged, condenser: Condenser) -> Iterator[list[Condensed]]:
    """A source that fails delivers nothing, and stays as far read as it was."""
    source = staged.job.source
    try:
        turns = map(condenser.condense, READERS[source.harness].read(source, staged.tally))
        while batch := _next_batch(turns):
            yield batch
    except (SourceRefused, OSError) as error:
        staged.turns, staged.last_id = 0, staged.job.mark
        why = f"cannot be read: {error.strerror}" if isinstance(error, OSError) else f"refused, because {error}"
        staged.tally.problems.append(why)


def _next_batch(turns: Iterator[Condensed]) -> list[Condensed]:
    batch, room = [], _BATCH_CHARACTERS
    for turn in turns:
        batch.append(turn)
        if (room := room - len(turn.text) - _TURN_OVERHEAD) < 0:
            break
    return batch


def _take_stock(staged: Staged, batch: list[Condensed]) -> None:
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
