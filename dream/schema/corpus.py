"""Defines what an export leaves in a run: the text of each unit, the manifest, and the units without an answer."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import ClassVar, Literal, cast, get_args

import msgspec

from dream.schema.turns import Passage, Speaker
from dream.util.dates import local_time, weekday
from dream.util.text import one_line

_HEADER = "@@ dream corpus 1\n"
_SPEAKERS = "|".join(get_args(Speaker))
_TURN = re.compile(rf"(\d+) ({_SPEAKERS}) (\S+)( failed)?(?: \$ (.*))?")
_MARKER_LOOKALIKE = re.compile(r"^(?=\\*[ \t]*@@)", re.M)
_ESCAPED = re.compile(r"^\\(?=\\*[ \t]*@@)", re.M)
_PARTICULARS = re.compile(r"“[^“”]*”|(?<!\S)[^\s\d.]*[\d.]\S*(?: turns?)?")
_MOST_NAMED = 3

UnitKind = Literal["session", "owner", "reports", "store"]


def render_unit(passages: Iterable[Passage]) -> str:
    """Return a unit's text. Analyzers read it, and code reads it back to learn who said a quote, and when."""
    pieces = [_HEADER]
    source = branch = day = minute = ""
    for number, passage in enumerate(passages, 1):
        if passage.source != source:
            source, branch = passage.source, ""
            pieces.append(f"@@ source {one_line(source)}\n")
        if passage.branch != branch:
            branch = passage.branch
            pieces.append(f"@@ branch {one_line(branch)}\n")
        if passage.time and passage.time[:16] != minute:
            minute = passage.time[:16]
            if (owners_day := local_time(passage.time)[:10]) != day:
                day = owners_day  # "Tomorrow" counts from this day, which need not be the one in UTC.
                pieces.append(f"@@ day {weekday(day)} {day}\n")
        status = " failed" if passage.failed else ""
        command = f" $ {passage.command}" if passage.command else ""
        pieces.append(f"@@ {passage.number or number} {passage.speaker} {passage.time or '-'}{status}{command}\n")
        if text := passage.text:
            # Only code may write a marker, or a tool's output could pose as the owner.
            pieces += [_MARKER_LOOKALIKE.sub(r"\\", text) if "@@" in text else text, "\n"]
    return "".join(pieces)


def parse_unit(text: str) -> list[Passage]:
    passages = []
    source = branch = ""
    for block in ("\n" + text.removesuffix("\n")).split("\n@@ ")[1:]:
        marker, _, body = block.partition("\n")
        keyword, _, rest = marker.partition(" ")
        if keyword == "source":
            source, branch = rest, ""
        elif keyword == "branch":
            branch = rest
        elif turn := _TURN.fullmatch(marker):
            number, speaker, time, failed, command = turn.groups()
            passages.append(
                Passage(
                    speaker=cast(Speaker, speaker),
                    time="" if time == "-" else time,
                    text=_ESCAPED.sub("", body) if "@@" in body else body,
                    command=command or "",
                    failed=bool(failed),
                    branch=branch,
                    source=source,
                    number=int(number),
                )
            )
    return passages


@dataclass
class SourceAccount:
    """An account splits a source's `bytes`, unpacked but not yet redacted, into delivered, clipped and dropped."""

    key: str
    lane: str
    harness: str
    path: str
    label: str
    bytes: int = 0
    delivered: int = 0
    clipped: int = 0
    dropped: int = 0
    whole: bool = True
    ended: str = ""
    turns: int = 0
    owner_turns: int = 0
    bad_lines: list[int] = field(default_factory=list)
    unknown_records: dict[str, int] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    units: list[str] = field(default_factory=list)
    unread: bool = False
    """Nothing in the source was understood. It gets no read mark, so every dream tries it again."""

    def shortfalls(self) -> list[str]:
        """Return the reasons why the source was not read whole."""
        reasons = list(self.problems)
        if self.bad_lines:
            shown = ", ".join(map(str, self.bad_lines[:10])) + (", …" if len(self.bad_lines) > 10 else "")
            reasons.append(f"{len(self.bad_lines)} unreadable (line {shown})")
        if self.clipped:
            reasons.append(f"{self.clipped:,} bytes clipped")
        return reasons


def describe_problems(accounts: Iterable[SourceAccount]) -> list[str]:
    """Say what kept sources from being read whole. Those with like problems share a line."""
    groups: dict[tuple[object, ...], list[SourceAccount]] = {}
    for account in accounts:
        if account.problems or account.bad_lines:
            kinds = (_PARTICULARS.sub("", problem) for problem in account.problems)
            groups.setdefault((account.unread, bool(account.bad_lines), frozenset(kinds)), []).append(account)
    return list(map(_describe_group, groups.values()))


def _describe_group(group: list[SourceAccount]) -> str:
    first, reasons = group[0], "; ".join(group[0].shortfalls())
    if len(group) == 1:
        return f"{first.path} was {'not read' if first.unread else 'read only in part'}: {reasons}."
    names = ", ".join(account.path for account in group[:_MOST_NAMED])
    if len(group) > _MOST_NAMED:
        names += f" and {len(group) - _MOST_NAMED:,} more, which the run's manifest.json names"
    how = "not read, each for this reason" if first.unread else "read only in part, each much like the first"
    return f"{len(group):,} sources were {how}: {reasons}. They are {names}."


@dataclass
class Unit:
    id: str
    kind: UnitKind
    label: str
    file: str
    sha256: str
    characters: int
    time: str = ""


@dataclass(frozen=True)
class ExportOptions:
    lanes: tuple[str, ...] = ()
    """No lanes means every lane."""
    since: str = ""
    reread: bool = False
    former_paths: tuple[str, ...] = ()
    unit_characters: int = 0
    max_characters: int = 0
    transcripts: tuple[str, ...] = ()


@dataclass(frozen=True)
class SecretTrace:
    """A trace finds in a note a secret that only a transcript showed to be one. It is too little to guess from."""

    note: str
    length: int
    check: str
    kind: str


@dataclass
class Manifest:
    VERSION: ClassVar[int] = 1

    created: str
    project: str
    store: str
    options: ExportOptions
    sources: list[SourceAccount] = field(default_factory=list)
    units: list[Unit] = field(default_factory=list)
    already_read: int = 0
    before_since: int = 0
    redactions: dict[str, int] = field(default_factory=dict)
    secrets_in_store: list[SecretTrace] = field(default_factory=list)
    opened: dict[str, int] = field(default_factory=dict)
    """This counts, for each note, the sessions that opened it."""
    marks: dict[str, str] = field(default_factory=dict)
    """A source's mark says how far this export read it."""
    stamps: dict[str, str] = field(default_factory=dict)
    """A source that is now read to its end has the size and mtime that it had before this export opened it."""


class Omission(msgspec.Struct):
    why: str
    was_declined: bool = msgspec.field(default=False, name="was_refused")
    """The model declined to read the unit, so asking again in a later dream would only cost again."""
    is_accepted: bool = False
    """The owner chose to go on without the unit."""


@dataclass
class Omissions:
    VERSION: ClassVar[int] = 1

    units: dict[str, Omission] = field(default_factory=dict)
