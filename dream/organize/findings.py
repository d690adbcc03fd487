"""Gathers what the organizer works from."""

from dataclasses import dataclass, field

from dream.changes.change import Change, Skipped
from dream.changes.prove import check_change, with_fresh_probes
from dream.journal.decisions import Decisions
from dream.journal.ledger import Ledger
from dream.proof.context import Context
from dream.proof.objection import Objection
from dream.schema.evidence import Signal
from dream.util.text import one_line
from dream.workspace.run import Run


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

    def not_refused(self, decisions: Decisions, changes: list[Change]) -> list[Change]:
        """Return the changes that the owner has not turned down before. The others are noted as declined."""
        refused = {change.id: old for change in changes if (old := decisions.rejection_of(change))}
        for change in changes:
            if old := refused.get(change.id):
                why = f"you turned down {old.id} before, and there is no newer evidence"
                self.declined.append(change.skipped(why))
        return [change for change in changes if change.id not in refused]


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
                if objection.code == "note-changed" and change.evidence and context.store.has_note(change.note):
                    findings.signals.append(_to_make_again(change))
    cited = {item.id for signal in findings.signals for item in signal.evidence}
    findings.remembered = [s for s in ledger.signals if not cited.issuperset(item.id for item in s.evidence)]
    findings.health = list(dict.fromkeys(findings.health))
    return findings


def _to_make_again(change: Change) -> Signal:
    """Return a lapsed correction as a remark. Its session counts as read, so nothing else would bring it up again."""
    detail = f"The note was reworded before a dream could {change.describe()}. Do that now, if it is still needed."
    wanted = " ".join(f"“{edit.old}” was to become “{edit.new}”." for edit in change.wording.edits)
    return Signal("correction", change.note, one_line(f"{detail} {change.reason} {wanted}", 800), change.evidence)
