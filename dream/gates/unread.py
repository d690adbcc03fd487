"""Finds the sessions and reports that hold something no dream has read."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from dream.base.stamps import stamp
from dream.base.text import printable
from dream.data.turns import REQUEST_MARK, Turn
from dream.journal.ledger import Progress
from dream.sources import READERS
from dream.sources.protocol import Source, Tally, UnreadableSource


@dataclass(frozen=True)
class Unread:
    harness: str
    is_report: bool
    bytes: int
    modified: float


def find_unread(sources: Iterable[Source], read: Progress) -> Iterator[Unread]:
    """Yield each session or report with unread work once, however many files it has."""
    counted = set()
    for source in sources:
        key = printable(source.key)
        marks = {table[key] for table in (read.by_model, read.by_rules) if key in table}
        if source.is_child or (marks and read.stamps.get(key) == stamp(source.path)):
            continue
        reader = READERS[source.harness]
        try:
            is_new = _is_work(list(islice(reader.read(source, Tally()), 2)))
            if is_new and any(marks):
                is_new = _has_grown(reader.read(source, Tally()), marks)
            found = source.path.stat()
        except (OSError, UnreadableSource):
            continue  # No dream could read it either.
        if is_new and source.session_key not in counted:
            counted.add(source.session_key)
            yield Unread(source.harness, reader.LANE == "runs", found.st_size, found.st_mtime)


def _is_work(opening: list[Turn]) -> bool:
    """Return whether a source is real work: not an empty log, dream's own call, or a report about a dream."""
    is_own_call = any(not turn.call and turn.text.lstrip().startswith(REQUEST_MARK) for turn in opening)
    return bool(opening) and not is_own_call and opening[0].speaker != "outside"


def _has_grown(turns: Iterable[Turn], marks: set[str]) -> bool:
    """Return whether a prompt or a report's text follows the last turn read. The end of a reply is not new work."""
    has_grown = False
    for turn in turns:
        if not turn.id or turn.id in marks:
            has_grown = False
        elif turn.speaker in ("owner", "script", "report"):
            has_grown = True
    return has_grown
