"""Gathers what the organizer works from, and lists it in slices by time where one call cannot hold it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from dream.analyze.workload import slice_length
from dream.changes.change import Change, Skipped
from dream.changes.describe import describe_change, describe_signal
from dream.changes.kinds.add import Add
from dream.changes.prove import check_change, with_fresh_probes
from dream.journal.decisions import Decisions
from dream.journal.ledger import Ledger
from dream.proof.context import Context
from dream.proof.objection import Objection
from dream.proof.stale.find import removed_paths
from dream.schema.evidence import Signal, weightiest
from dream.store.markdown.note import note_of
from dream.util.paths import resolved
from dream.util.text import one_line
from dream.util.words import terms
from dream.workspace.run import Run

_LOOK_UPS_A_REMARK, _FOUND_A_REMARK = 3, 1_200
_QUOTES_A_PROPOSAL = 2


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
    waited: set[str] = field(default_factory=set)
    """These are the ids of the facts that were left waiting. The owner saw them beside whatever they refused."""
    notices: list[str] = field(default_factory=list)
    read_by_model: bool = True

    def not_refused(self, decisions: Decisions, changes: list[Change]) -> list[Change]:
        """Return the changes that the owner has not turned down before. The others are noted as declined."""
        kept = []
        for change in changes:
            old = decisions.rejection_of(change)
            if old is None or (isinstance(old, Add) and change.id in self.waited - {old.id}):
                kept.append(change)
            else:
                why = f"you turned down {old.id} before, and there is no newer evidence"
                self.declined.append(change.skipped(why))
        return kept


def gather(run: Run, ledger: Ledger, decisions: Decisions, context: Context) -> Findings:
    findings, proposed, waiting = Findings(), [], ledger.waiting
    for unit in run.answered_units():
        proposal = run.proposal(unit)
        proposed += [(unit.label, change.but(owner_wrote=False, reading=None)) for change in proposal.changes]
        findings.signals += proposal.signals
        findings.health += proposal.answer.health
        findings.unproven += proposal.unproven
        findings.read_by_model &= proposal.backend != "rules"
    # Until a plan is applied its sources are read again, and bring the same facts once more.
    known = {_origin_of(change) for change in waiting if isinstance(change, Add)}
    proposed = [(origin, c) for origin, c in proposed if not (isinstance(c, Add) and _origin_of(c) in known)]
    findings.waited = {change.id for change in waiting if isinstance(change, Add)}
    # Code works out repairs and the budget afresh each time.
    proposed += [("an earlier dream", change) for change in waiting if not change.is_made_afresh()]
    for origin, change in proposed:
        is_away = _is_away(change.note, context)
        try:
            placed = change.refiled(context.store) if isinstance(change, Add) and not is_away else change
            findings.changes[change.id] = check_change(with_fresh_probes(placed, context), context)
        except Objection as objection:
            if change.id not in decisions.latest:
                findings.unproven.append(change.skipped(objection, origin))
                findings.lapsed += [change] if change in waiting else []
                has_moved_on = objection.code in ("note-changed", "no-such-note") and not is_away
                if has_moved_on and change.evidence and not _has_ended(change.note, context):
                    findings.signals.append(_to_make_again(change))
    # One answer alone is no question, and the edit that ended the other may have settled the matter.
    broken = {change.question for change in findings.lapsed} - {""}
    findings.lapsed += [change for change in waiting if change.question in broken and change not in findings.lapsed]
    findings.changes = {name: change for name, change in findings.changes.items() if change.question not in broken}
    cited = {item.id for signal in findings.signals for item in signal.evidence}
    findings.remembered = [s for s in ledger.signals if not cited.issuperset(item.id for item in s.evidence)]
    findings.health = list(dict.fromkeys(findings.health))
    return findings


def _is_away(note: str, context: Context) -> bool:
    """Return whether the note is missing only because another branch than the default one is checked out."""
    path, root = resolved(context.store.root) / note, resolved(context.repository.root)
    is_missing = note not in context.store and path.is_relative_to(root)
    return is_missing and context.repository.has(path.relative_to(root).as_posix())


def _has_ended(note: str, context: Context) -> bool:
    """A merged note is on the shelf too, but its sentences live on in another."""
    shelved = note not in context.store and context.store.place_on_shelf(note)
    return ": merged. " not in note_of(context.store, shelved).history if shelved else False


def _origin_of(fact: Change) -> object:
    """Return what stays of a proposal when it is filed by topic, shortened or reworded by the owner."""
    return fact.reason, frozenset(item.id for item in fact.evidence)


def _to_make_again(change: Change) -> Signal:
    """Return a lapsed correction as a remark. Its session counts as read, so nothing else would bring it up again."""
    detail = f"The note changed before a dream could {change.describe()}. Do that now, if it is still needed."
    detail += f" It was only one answer to the question: {change.question}" * bool(change.question)
    wanted = " ".join(f"“{edit.old}” was to become “{edit.new}”." for edit in change.wording.edits)
    return Signal("correction", change.note, one_line(f"{detail} {change.reason} {wanted}", 800), change.evidence)


@dataclass(frozen=True)
class Item:
    """An item is a proposal or a remark, with the text that the organizer is shown."""

    finding: Change | Signal
    text: str

    @classmethod
    def of(cls, finding: Change | Signal, context: Context, room: int = _FOUND_A_REMARK) -> "Item":
        """`room` is for what a remark's look-ups find."""
        if isinstance(finding, Change):
            gone = (f"git: {path.describe()}" for path in removed_paths(finding.wording.text, context.repository))
            # Code has checked the evidence, and the second reader will see all of it.
            in_brief = finding.but(evidence=weightiest(finding.evidence, _QUOTES_A_PROPOSAL))
            lines = [f"PROPOSAL {finding.id}", *describe_change(in_brief, with_ids=True), *gone]
        else:
            lookups = finding.lookups[:_LOOK_UPS_A_REMARK] if context.shows_source else []
            found = (context.source_files.look_up(lookup, room // len(lookups)) for lookup in lookups)
            lines = ["REMARK", *describe_signal(finding, with_ids=True), *"\n".join(found).splitlines()]
        return cls(finding, "\n  ".join(lines))

    @classmethod
    def earlier(cls, finding: Change | Signal) -> "Item":
        """Return an item for what an earlier call kept or left open. A kept change is shown without its evidence."""
        if isinstance(finding, Change):
            lines = [f"PROPOSAL {finding.id} (kept so far)", *describe_change(finding.but(evidence=[], reason=""))]
        else:
            lines = ["REMARK from an earlier dream or stretch", *describe_signal(finding, with_ids=True)]
        return cls(finding, "\n  ".join(lines))


def listing(items: Iterable[Item]) -> str:
    return "\n\n".join(item.text for item in sorted(items, key=lambda item: item.finding.time)) or "Nothing."


def length_of(items: Iterable[Item]) -> int:
    return sum(len(item.text) + 2 for item in items)


def by_time(items: list[Item], room: int) -> Iterator[list[Item]]:
    room = slice_length(length_of(items), room)
    part, size = list[Item](), 0
    for item in sorted(items, key=lambda item: item.finding.time):
        if part and size + length_of([item]) > room:
            yield part
            part, size = [], 0
        part.append(item)
        size += length_of([item])
    yield part


def closest(items: Iterable[Item], text: str, room: int) -> list[Item]:
    """Return as many items as fit, those first whose words the text shares most."""
    words, chosen = terms(text), []
    for item in sorted(items, key=lambda item: -len(terms(item.text) & words) / (len(terms(item.text)) + 1)):
        if length_of([item]) <= room:
            chosen.append(item)
            room -= length_of([item])
    return chosen
