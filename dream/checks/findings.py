"""Describes what a check found, and the baseline of faults that a team has agreed to live with."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal

from dream.redact.redactor import redact
from dream.schema.evidence import ProbeResult
from dream.util import records
from dream.util.files import mode_of, replace_file
from dream.util.text import printable

BASELINE = ".dream-baseline.json"
GateName = Literal["index", "facts"]


@dataclass(frozen=True)
class Finding:
    """Text, JSON, annotations and the baseline are all made from this one record."""

    code: str
    path: str
    """The finding is about this path: a file of the store, or for a stale fact a file of the project.
    A stale name, value or command stands here itself."""
    file: str
    """The finding stands in this file, relative to the store, or to the project if it is an instruction file."""
    line: int
    problem: str
    remedy: str
    is_warning: bool = False
    detail: str = ""
    """The detail tells apart the findings of one code and path, wherever their lines move."""
    amount: int = 1
    """The amount says how bad it is, so that a baseline notices it getting worse."""
    cause: str = ""
    """Findings that one event explains share a cause."""
    probe: ProbeResult | None = None
    in_instructions: bool = False

    @property
    def key(self) -> str:
        return " ".join(filter(None, (self.code, self.path, self.detail)))


@dataclass(frozen=True)
class Compared:
    new: list[Finding]
    known: int
    mended: int
    """This many of the baseline's faults no longer occur."""


@dataclass
class Baseline:
    """A baseline says how much of each finding is accepted. It has no line numbers, so edits do not disturb it."""

    VERSION: ClassVar[int] = 1

    index: dict[str, int] = field(default_factory=dict)
    facts: dict[str, int] = field(default_factory=dict)

    @classmethod
    def load(cls, path: Path) -> "Baseline":
        return records.load(path, cls, "`--write-baseline` makes a new one where there is no such file.")

    def save(self, path: Path) -> None:
        replace_file(path, records.encoded(self), mode_of(path))

    def accept(self, findings: list[Finding], gate: GateName) -> None:
        """Accept just these findings for one gate. The other gate's part stays."""
        amounts = Counter[str]()
        for finding in findings:
            amounts[_key(finding)] += finding.amount
        setattr(self, gate, dict(sorted(amounts.items())))

    def compare(self, findings: list[Finding], gate: GateName) -> Compared:
        accepted = self.index if gate == "index" else self.facts
        if not accepted:
            return Compared(findings, 0, 0)
        seen, new = Counter[str](), []
        for finding in findings:
            key = _key(finding)
            seen[key] += finding.amount
            if seen[key] > accepted.get(key, 0):
                new.append(finding)
        return Compared(new, len(findings) - len(new), len(accepted.keys() - seen.keys()))


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: (finding.is_warning, finding.file, finding.line, finding.path))


def _key(finding: Finding) -> str:
    return printable(redact(finding.key))
