"""Defines what an export leaves in a run: the text of each unit, the manifest, and the units without an answer."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import ClassVar, Literal, cast, get_args

from dream.schema.turns import Passage, Speaker
from dream.util.dates import local_time, weekday
from dream.util.text import one_line

_HEADER = "@@ dream corpus 1\n"
_SPEAKERS = "|".join(get_args(Speaker))
_TURN = re.compile(rf"(\d+) ({_SPEAKERS}) (\S+)( failed)?(?: \$ (.*))?")
_MARKER_LOOKALIKE = re.compile(r"^(?=\\*[ \t]*@@)", re.M)
_ESCAPED = re.compile(r"^\\(?=\\*[ \t]*@@)", re.M)

UnitKind = Literal["session", "reports", "store"]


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


def exchanges(passages: Iterable[Passage]) -> list[list[Passage]]:
    """Group passages so that each group opens with the owner speaking, or with a new source."""
    groups: list[list[Passage]] = []
    for passage in passages:
        if not groups or passage.speaker == "owner" or passage.source != groups[-1][-1].source:
            groups.append([])
        groups[-1].append(passage)
    return groups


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

    def shortfalls(self) -> list[str]:
        """Return the reasons why the source was not read whole."""
        reasons = list(self.problems)
        if self.bad_lines:
            shown = ", ".join(map(str, self.bad_lines[:10])) + (", …" if len(self.bad_lines) > 10 else "")
            reasons.append(f"{len(self.bad_lines)} unreadable (line {shown})")
        if self.clipped:
            reasons.append(f"{self.clipped:,} bytes clipped")
        return reasons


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


@dataclass
class Omission:
    why: str
    was_refused: bool = False
    """The model declined to read the unit, so asking again in a later dream would only cost again."""
    is_accepted: bool = False
    """The owner chose to go on without the unit."""


@dataclass
class Omissions:
    VERSION: ClassVar[int] = 1

    units: dict[str, Omission] = field(default_factory=dict)
