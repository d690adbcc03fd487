"""Whether a dream is due, and until when the hook keeps quiet about it."""

import time
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar, Literal

from dream.base import records
from dream.base.dates import from_epoch, parse_moment, to_epoch, to_the_minute
from dream.base.text import count
from dream.gates.unread import Unread, find_unread
from dream.sources import days_kept, find_sources
from dream.sources.protocol import Source
from dream.workspace.workspace import Workspace

DAY = 86_400


@dataclass(frozen=True)
class Due:
    due: bool
    new: int
    line: str
    action: Literal["dream", "review", ""]
    last_dream: str
    quiet_until: str
    """Empty unless a recent dream or a snooze keeps the hook quiet now."""


@dataclass(frozen=True)
class Snooze:
    VERSION: ClassVar[int] = 1

    until: datetime


def check_due(workspace: Workspace, sources: list[Source] | None = None) -> Due:
    ledger, settings, now = workspace.state.ledger(), workspace.settings, time.time()
    unread = list(find_unread(find_sources(workspace.scope()) if sources is None else sources, ledger.read))
    last_dream = max(map(parse_moment, ledger.read.dreams.values()), default="")
    ended = to_epoch(last_dream) if last_dream else 0
    reasons = [*filter(None, (_overdue(workspace, unread, ended, now), _expiring(workspace, unread, now)))]
    is_due = len(unread) >= settings.due_sources or bool(reasons)
    quiet_end = max(ended and ended + settings.quiet_days * DAY, _snoozed_until(workspace))
    quiet_until = from_epoch(quiet_end) if quiet_end > now else ""
    # What is on hold or was put off joins the next plan, so it is no reason to hold that plan up.
    waiting = sum(not change.hold and ledger.reviewed.get(change.id) != "later" for change in ledger.waiting)

    facts = "; ".join([_describe(unread), *reasons])
    if not is_due:
        line = f"No dream is due: {facts}."
    elif waiting:
        line = f"A review is due: a plan of {count(waiting, 'change')} is waiting. See `dream review`."
    else:
        line = f"A dream is due: {facts}. Start one with `dream run`."
    if quiet_until:
        line += f" The hook keeps quiet until {to_the_minute(quiet_until)} UTC."
    return Due(
        is_due, len(unread), line, "" if not is_due else "review" if waiting else "dream", last_dream, quiet_until
    )


def snooze(workspace: Workspace, seconds: float) -> None:
    records.save(workspace.state.snooze_path, Snooze(datetime.fromtimestamp(int(time.time() + seconds)).astimezone()))


def _snoozed_until(workspace: Workspace) -> float:
    path = workspace.state.snooze_path
    hint = "Delete it, or set it anew with `dream due --snooze 7d`."
    return records.load(path, Snooze, hint).until.timestamp() if path.exists() else 0


def _describe(unread: list[Unread]) -> str:
    if not unread:
        return "nothing is unread"
    reports, size = sum(item.is_report for item in unread), sum(item.bytes for item in unread)
    kinds = ((len(unread) - reports, "session"), (reports, "run report"))
    amount = f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{max(1, round(size / 1e3))} KB"
    return f"{' and '.join(count(number, noun) for number, noun in kinds if number)} unread ({amount})"


def _overdue(workspace: Workspace, unread: list[Unread], ended: float, now: float) -> str:
    """Before the first dream, the days count from the oldest source."""
    if not unread:
        return ""
    days = max(0, int((now - (ended or min(item.modified for item in unread))) // DAY))
    if days < workspace.settings.due_days:
        return ""
    return f"the last dream was {count(days, 'day')} ago" if ended else f"the oldest is {count(days, 'day')} old"


def _expiring(workspace: Workspace, unread: list[Unread], now: float) -> str:
    kept = {harness: days_kept(harness, workspace.project.root) for harness in {item.harness for item in unread}}
    ends = [(days - (now - item.modified) / DAY, item.harness) for item in unread if (days := kept[item.harness])]
    if not ends or not workspace.settings.due_expiry_days or min(ends)[0] > workspace.settings.due_expiry_days:
        return ""
    days_left, harness = min(ends)
    when = f"in about {count(round(days_left), 'day')}" if days_left >= 1 else "any time now"
    return f"{harness} deletes an unread transcript {when}"
