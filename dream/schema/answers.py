"""Defines what a model may answer. Nothing here is trusted until `prove` has checked it."""

from collections.abc import Container
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import msgspec

from dream.redact.redactor import Redactor
from dream.util.records import map_strings, plain
from dream.util.text import one_line

A = TypeVar("A")

VERDICTS = ("supported", "unsure", "contradicted")
SIGNALS = ("reversal", "plan", "done", "correction", "failure", "lead", "unclear")


@dataclass(frozen=True)
class Edit:
    """An edit is exact text and its replacement. An empty `old` adds text."""

    old: str
    new: str

    @property
    def replaces(self) -> bool:
        """Return whether old words go, rather than only gain others."""
        return one_line(self.old) not in one_line(self.new)


@dataclass
class Quote:
    text: str
    turn: int = 0


@dataclass
class Probe:
    path: str
    text: str = ""


@dataclass(frozen=True)
class Lookup:
    """With `text` it searches under `path`. Without, it lists a folder, or shows a file from `line` on."""

    path: str = ""
    text: str = ""
    line: int = 0


@dataclass
class Operation:
    action: str
    note: str
    reason: str = ""
    other: str = ""
    notes: list[str] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    covered: list[Edit] = field(default_factory=list)
    title: str = ""
    hook: str = ""
    description: str = ""
    type: str = ""
    body: str = ""
    heading: str = ""
    repeated: bool = False
    any_branch: bool = False
    question: str = ""
    quotes: list[Quote] = field(default_factory=list)
    probes: list[Probe] = field(default_factory=list)
    evidence: list[str] = field(default_factory=list)
    replaces: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.action, self.type = self.action.strip().lower(), self.type.strip().lower()


@dataclass
class Remark:
    kind: str
    subject: str
    detail: str = ""
    quotes: list[Quote] = field(default_factory=list)
    lookups: list[Lookup] = field(default_factory=list)


@dataclass
class Analysis:
    summary: str
    health: list[str]
    operations: list[Operation]
    thin: list[Remark]

    def says_something(self) -> bool:
        """Return whether this is an answer. An honest "nothing here" has a summary; empty lists alone are none."""
        return any(letter.isalnum() for letter in self.summary) or bool(self.operations or self.thin)


@dataclass
class Drop:
    proposal: str
    reason: str


@dataclass
class Grouping:
    heading: str
    notes: list[str]


@dataclass
class Topic:
    note: str
    title: str
    proposals: list[str]


@dataclass
class Check:
    subject: str
    detail: str
    evidence: list[str]
    lookups: list[Lookup]


@dataclass
class Arrangement:
    summary: str
    drop: list[Drop]
    operations: list[Operation]
    groups: list[Grouping]
    topics: list[Topic] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)


@dataclass
class Moving:
    passages: list[int]
    note: str
    title: str
    hook: str
    heading: str = ""


@dataclass
class Shortening:
    note: str
    title: str
    hook: str


@dataclass
class Trimming:
    moves: list[Moving]
    entries: list[Shortening]
    groups: list[Grouping]


@dataclass
class Mended:
    number: int
    operation: Operation


@dataclass
class Repairs:
    repairs: list[Mended]


@dataclass
class Judgement:
    change: str
    why: str
    verdict: str
    shown: str = ""
    """Of a new fact that the reader is unsure of, this is as much as the evidence does show."""


@dataclass
class Readings:
    readings: list[Judgement]

    def of(self, asked: Container[str]) -> dict[str, Judgement]:
        """Return the valid verdicts on the changes that were asked about, by change. Of two, the harsher stands."""
        given = (
            replace(item, change=item.change.strip(), verdict=item.verdict.strip().lower()) for item in self.readings
        )
        valid = [item for item in given if item.verdict in VERDICTS and item.change in asked]
        return {item.change: item for item in sorted(valid, key=lambda item: VERDICTS.index(item.verdict))}


def scrubbed(answer: object, redactor: Redactor) -> Any:
    """Return an answer as plain data, without secrets or control characters."""
    return map_strings(plain(answer), redactor.clean_printable)


def parse_answer(content: object, kind: type[A]) -> A:
    """Convert an answer to its type, or raise ValueError with the place of the first fault."""
    try:
        return msgspec.convert(content, kind)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from None
