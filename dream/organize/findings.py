"""What the organizer works from: this run's proposals, and what earlier dreams left waiting."""

from dataclasses import dataclass, field

from dream.changes.change import Change, Setback
from dream.changes.prove import check_change, with_fresh_probes
from dream.data.evidence import Evidence, Signal
from dream.journal.decisions import Decisions
from dream.journal.ledger import Ledger
from dream.proof.context import Context
from dream.proof.objection import Objection
from dream.workspace.run import Run


@dataclass
class Findings:
    changes: dict[str, Change] = field(default_factory=dict)
    signals: list[Signal] = field(default_factory=list)
    remembered: list[Signal] = field(default_factory=list)
    health: list[str] = field(default_factory=list)
    unproven: list[Setback] = field(default_factory=list)
    declined: list[Setback] = field(default_factory=list)
    lapsed: list[Change] = field(default_factory=list)
    """The waiting changes among the unproven."""
    replaced: dict[str, list[Change]] = field(default_factory=dict)
    """By the id of an operation of the organizer's, the proposals that it stands in for."""
    notices: list[str] = field(default_factory=list)
    read_by_model: bool = True

    @property
    def evidence(self) -> dict[str, Evidence]:
        holders: list[Change | Signal] = [*self.remembered, *self.signals, *self.changes.values()]
        return {item.id: item for holder in holders for item in holder.evidence}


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
    proposed += [("an earlier dream", change) for change in waiting if not change.IS_WORKED_OUT]
    for origin, change in proposed:
        try:
            findings.changes[change.id] = check_change(with_fresh_probes(change, context), context)
        except Objection as objection:
            if change.id not in decisions.latest:
                findings.unproven.append(change.set_back(objection, origin))
                findings.lapsed += [change] if change in waiting else []
    cited = {item.id for signal in findings.signals for item in signal.evidence}
    findings.remembered = [s for s in ledger.signals if not cited.issuperset(item.id for item in s.evidence)]
    findings.health = list(dict.fromkeys(findings.health))
    return findings
