"""Finds what no dream has read, and so whether one is due and until when the hook keeps quiet."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, islice
from typing import ClassVar, Literal

from dream.journal.ledger import Progress
from dream.schema.turns import REQUEST_MARK, Turn
from dream.sources import READERS, find_sources, read_source
from dream.sources.protocol import Source, Tally, UnreadableSource
from dream.util import records
from dream.util.dates import from_epoch, parse_moment, to_epoch, to_the_minute
from dream.util.system import stamp
from dream.util.text import count, printable
from dream.workspace.workspace import Workspace

_DAY = 86_400


@dataclass(frozen=True)
class Due:
    due: bool
    new: int
    line: str
    action: Literal["dream", "review", ""]
    last_dream: str
    quiet_until: str
    """This is empty unless a recent dream or a snooze keeps the hook quiet now."""


@dataclass(frozen=True)
class _Unread:
    is_report: bool
    bytes: int
    modified: float


@dataclass(frozen=True)
class _Snooze:
    VERSION: ClassVar[int] = 1

    until: datetime


def check_due(workspace: Workspace, sources: list[Source] | None = None) -> Due:
    ledger, settings, now = workspace.state.ledger(), workspace.settings, time.time()
    sources = find_sources(workspace.scope()) if sources is None else sources
    found = list(_find_unread(sources, ledger.read))
    # What is not understood makes no dream due, because a dream would leave it as it is.
    unread = [item for item in found if item]
    last_dream = max(map(parse_moment, ledger.read.dreams.values()), default="")
    ended = to_epoch(last_dream) if last_dream else 0
    deletion = expiring(workspace, sources)
    reasons = [*filter(None, (_overdue(workspace, unread, ended, now), deletion))]
    is_due = len(unread) >= settings.due_sources or bool(reasons)
    # A transcript may be gone before the quiet days are over, so only the owner's own snooze silences that warning.
    rest_end = ended + settings.quiet_days * _DAY if ended and not deletion else 0
    quiet_end = max(rest_end, _snoozed_until(workspace))
    quiet_until = from_epoch(quiet_end) if quiet_end > now else ""
    # What is on hold or was put off joins the next plan, so it is no reason to hold that plan up.
    waiting = sum(not change.hold and ledger.reviewed.get(change.id) != "later" for change in ledger.waiting)

    facts = "; ".join([_describe(unread, len(found) - len(unread)), *reasons])
    if not is_due:
        line = f"No dream is due: {facts}."
    elif waiting:
        line = f"A review is due: a plan of {count(waiting, 'change')} is waiting. See `dream review`."
    elif not unread:
        line = f"A dream is due: {'; '.join(reasons)}. Start one with a model, or give it up with `dream write-off`."
    else:
        line = f"A dream is due: {facts}. Start one with `dream run`."
    if quiet_until:
        line += f" The hook keeps quiet until {to_the_minute(quiet_until)} UTC."
    return Due(
        is_due, len(found), line, "" if not is_due else "review" if waiting else "dream", last_dream, quiet_until
    )


def snooze(workspace: Workspace, seconds: float) -> None:
    records.save(workspace.state.snooze_path, _Snooze(datetime.fromtimestamp(int(time.time() + seconds)).astimezone()))


def expiring(workspace: Workspace, sources: list[Source]) -> str:
    """Say when a harness is about to delete a session that no model has read. What `rules` saw is lost as well."""
    kept = {name: READERS[name].days_kept(workspace.project.root) for name in {source.harness for source in sources}}
    read, ends = workspace.state.ledger().read, []
    for source in sources:
        with suppress(OSError):
            if days := kept[source.harness]:
                ends.append((days - (time.time() - source.path.stat().st_mtime) / _DAY, source))
    # A stamp is of the last reading, which was not a model's if `rules` got further.
    stamps = {
        key: read.stamps.get(key, "") for key, mark in read.by_model.items() if read.by_rules.get(key, mark) == mark
    }
    by_model, notice = Progress(by_model=read.by_model, stamps=stamps), workspace.settings.due_expiry_days
    for days_left, source in sorted(ends, key=lambda end: end[0]):
        if notice and days_left <= notice and any(_find_unread([source], by_model)):
            when = f"in about {count(round(days_left), 'day')}" if days_left >= 1 else "any time now"
            rules_saw_it = printable(source.key) in read.by_rules
            what = "a transcript that no model has read" if rules_saw_it else "an unread transcript"
            return f"{source.harness} deletes {what} {when}"
    return ""


def _find_unread(sources: Iterable[Source], read: Progress) -> Iterator[_Unread | None]:
    """Yield each session or report with unread work once, however many files it has, and None if not understood."""
    counted = set()
    for source in sources:
        key = printable(source.key)
        marks = {table[key] for table in (read.by_model, read.by_rules) if key in table}
        if source.is_child or (marks and read.stamps.get(key) == stamp(source.path)):
            continue
        reader = READERS[source.harness]
        try:
            turns = read_source(source, Tally())
            opening = list(islice(turns, 2))
            # A source with no prompt is read to its end, where it may prove not to be understood.
            any(turn.speaker in ("owner", "script") for turn in chain(opening, turns))
            is_new = _is_work(opening)
            if is_new and any(marks):
                is_new = _has_grown(reader.read(source, Tally()), marks)
            found = source.path.stat()
        except (OSError, UnreadableSource):
            yield None
            continue
        if is_new and source.session_key not in counted:
            counted.add(source.session_key)
            yield _Unread(reader.LANE == "runs", found.st_size, found.st_mtime)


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


def _snoozed_until(workspace: Workspace) -> float:
    path = workspace.state.snooze_path
    hint = "Delete it, or set it anew with `dream due --snooze 7d`."
    return records.load(path, _Snooze, hint).until.timestamp() if path.exists() else 0


def _describe(unread: list[_Unread], not_understood: int) -> str:
    if not_understood:
        rest = f"{count(not_understood, 'source')} unread that dream does not understand, as `dream export` explains"
        return f"{_describe(unread, 0)}; {rest}" if unread else rest
    if not unread:
        return "no session or report is new"
    reports, size = sum(item.is_report for item in unread), sum(item.bytes for item in unread)
    kinds = ((len(unread) - reports, "session"), (reports, "run report"))
    amount = f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{max(1, round(size / 1e3))} KB"
    return f"{' and '.join(count(number, noun) for number, noun in kinds if number)} unread ({amount})"


def _overdue(workspace: Workspace, unread: list[_Unread], ended: float, now: float) -> str:
    """Before the first dream, the days count from the oldest source."""
    if not unread:
        return ""
    days = max(0, int((now - (ended or min(item.modified for item in unread))) // _DAY))
    if days < workspace.settings.due_days:
        return ""
    return f"the last dream was {count(days, 'day')} ago" if ended else f"the oldest is {count(days, 'day')} old"
