"""Gathers what the organizer works from, and cuts it into slices where one context cannot hold it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TypeVar

from dream.changes.change import Change, Skipped
from dream.changes.prove import check_change, with_fresh_probes
from dream.changes.wording import describe_change, describe_signal
from dream.journal.decisions import Decisions
from dream.journal.ledger import Ledger
from dream.proof.context import Context
from dream.proof.objection import Objection
from dream.schema.evidence import Evidence, Signal
from dream.util.words import terms
from dream.workspace.run import Run

_Item = TypeVar("_Item", Change, Signal)


@dataclass
class Findings:
    """The findings are this run's proposals and what earlier dreams left waiting."""

    changes: dict[str, Change] = field(default_factory=dict)
    signals: list[Signal] = field(default_factory=list)
    remembered: list[Signal] = field(default_factory=list)
    health: list[str] = field(default_factory=list)
    unproven: list[Skipped] = field(default_factory=list)
    declined: list[Skipped] = field(default_factory=list)
    lapsed: list[Change] = field(default_factory=list)
    """These are the waiting changes that no longer hold."""
    replaced: dict[str, list[Change]] = field(default_factory=dict)
    """The id of each of the organizer's changes maps to the proposals that it stands in for."""
    notices: list[str] = field(default_factory=list)
    read_by_model: bool = True

    @property
    def evidence(self) -> dict[str, Evidence]:
        holders: list[Change | Signal] = [*self.remembered, *self.signals, *self.changes.values()]
        return {item.id: item for holder in holders for item in holder.evidence}

    def not_refused(self, decisions: Decisions, changes: list[Change]) -> list[Change]:
        """Return the changes that the owner has not turned down before. The others are noted as declined."""
        refused = {change.id: old for change in changes if (old := decisions.rejection_of(change))}
        for change in changes:
            if old := refused.get(change.id):
                why = f"you turned down {old.id} before, and there is no newer evidence"
                self.declined.append(change.skipped(why))
        return [change for change in changes if change.id not in refused]


@dataclass
class Slice:
    changes: dict[str, Change] = field(default_factory=dict)
    signals: list[Signal] = field(default_factory=list)
    remembered: list[Signal] = field(default_factory=list)
    is_last: bool = True
    spare: int = 0
    """This many characters are kept for the changes that come of the earlier slices."""

    def listing(self) -> str:
        items = [(change.time, _block(change)) for change in self.changes.values()]
        items += [(signal.time, _block(signal)) for signal in self.signals]
        items += [(signal.time, _block(signal, " from an earlier dream")) for signal in self.remembered]
        return "\n\n".join(block for _, block in sorted(items, key=lambda item: item[0])) or "Nothing."

    def after(self, reduced: list[Change]) -> "Slice":
        """Return this slice with as many of the earlier slices' changes as fit, the most closely related first."""
        carried = _closest(reduced, self, self.spare)
        return replace(self, changes={change.id: change for change in carried} | self.changes)


def gather(run: Run, ledger: Ledger, decisions: Decisions, context: Context) -> Findings:
    findings, proposed, waiting = Findings(), [], ledger.waiting
    for unit in run.answered_units():
        proposal = run.proposal(unit)
        proposed += [(unit.label, change.but(owner_wrote=False, reading=None)) for change in proposal.changes]
        findings.signals += proposal.signals
        findings.health += proposal.answer.health
        findings.unproven += proposal.unproven
        findings.read_by_model &= proposal.backend != "rules"
    # Code works out repairs and the budget afresh each time.
    proposed += [("an earlier dream", change) for change in waiting if not change.is_made_afresh()]
    for origin, change in proposed:
        try:
            findings.changes[change.id] = check_change(with_fresh_probes(change, context), context)
        except Objection as objection:
            if change.id not in decisions.latest:
                findings.unproven.append(change.skipped(objection, origin))
                findings.lapsed += [change] if change in waiting else []
    cited = {item.id for signal in findings.signals for item in signal.evidence}
    findings.remembered = [s for s in ledger.signals if not cited.issuperset(item.id for item in s.evidence)]
    findings.health = list(dict.fromkeys(findings.health))
    return findings


def slices_of(findings: Findings, room: int | None) -> list[Slice]:
    whole = Slice(dict(findings.changes), findings.signals, findings.remembered)
    if room is None or len(whole.listing()) <= room:
        return [whole]
    # Half of each slice is its own; the rest is for later reversals, and in the last for earlier changes.
    items: list[Change | Signal] = [*findings.changes.values(), *findings.signals]
    slices, left = [Slice(is_last=False)], room // 2
    for item in sorted(items, key=lambda item: item.time):
        if len(_block(item)) > left and left < room // 2:
            slices.append(Slice(is_last=False))
            left = room // 2
        left -= len(_block(item))
        if isinstance(item, Change):
            slices[-1].changes[item.id] = item
        else:
            slices[-1].signals.append(item)
    slices[-1].is_last, slices[-1].spare = True, room // 4
    reversals = [[signal for signal in part.signals if signal.kind in ("reversal", "correction")] for part in slices]
    for number, part in enumerate(slices):
        later = [signal for signals in reversals[number + 1 :] for signal in signals]
        extra = _closest([*later, *findings.remembered], part, room // (4 if part.is_last else 2))
        from_earlier_dreams = set(map(id, findings.remembered))
        part.remembered = [signal for signal in extra if id(signal) in from_earlier_dreams]
        part.signals = part.signals + [signal for signal in extra if id(signal) not in from_earlier_dreams]
    return slices


def _closest(candidates: Iterable[_Item], part: Slice, room: int) -> list[_Item]:
    words = terms(part.listing())

    def closeness(item: Change | Signal) -> float:
        own = terms(item.wording.whole if isinstance(item, Change) else item.subject)
        return len(own & words) / (len(own) + 1)

    chosen = []
    for item in sorted(candidates, key=closeness, reverse=True):
        if (room := room - len(_block(item)) - 30) < 0:
            break
        chosen.append(item)
    return chosen


def _block(item: Change | Signal, origin: str = "") -> str:
    if isinstance(item, Change):
        return "\n  ".join([f"PROPOSAL {item.id}", *describe_change(item, with_ids=True)])
    return "\n  ".join([f"REMARK{origin}", *describe_signal(item, with_ids=True)])
