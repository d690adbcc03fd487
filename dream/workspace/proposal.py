"""What a run keeps of each analyzer's answer, and the plan that comes of them all."""

from dataclasses import dataclass, field
from typing import ClassVar

from dream.changes.change import Setback
from dream.changes.registry import AnyChange
from dream.data.answers import Analysis, Operation, Remark
from dream.data.evidence import Signal


@dataclass
class Sections:
    """An analyzer's answer as a proposal keeps it, with its operations sorted by what they do."""

    summary: str
    health: list[str]
    update: list[Operation]
    retire: list[Operation]
    missing: list[Operation]
    thin: list[Remark]

    @classmethod
    def of(cls, answer: Analysis) -> "Sections":
        sections = cls(answer.summary, answer.health, [], [], [], answer.thin)
        by_action = {"retire": sections.retire, "add": sections.missing}
        for operation in answer.operations:
            by_action.get(operation.action.strip().lower(), sections.update).append(operation)
        return sections

    def joined(self) -> Analysis:
        return Analysis(self.summary, self.health, [*self.update, *self.retire, *self.missing], self.thin)


@dataclass
class Proposal:
    VERSION: ClassVar[int] = 1

    unit: str
    unit_sha256: str
    backend: str
    model: str
    answer: Sections
    changes: list[AnyChange] = field(default_factory=list)
    unproven: list[Setback] = field(default_factory=list)
    signals: list[Signal] = field(default_factory=list)
    was_cached: bool = False
    repair_due: bool = False
    """Some operations were refused and have not had their one chance at repair."""


@dataclass
class Plan:
    VERSION: ClassVar[int] = 1

    created: str
    backend: str
    model: str
    summary: str
    branch: str = ""
    commit: str = ""
    """What the probes were put to."""
    read_by_model: bool = False
    changes: list[AnyChange] = field(default_factory=list)
    declined: list[Setback] = field(default_factory=list)
    unproven: list[Setback] = field(default_factory=list)
    signals: list[Signal] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
