"""Proves the waiting changes again as the store stands, and records the owner's choices about them."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from dream.changes.change import Change, Wording
from dream.changes.prove import prove, with_fresh_probes
from dream.changes.replay import held_for_room
from dream.checks.verify import require_verified
from dream.journal.decisions import Decisions
from dream.journal.ledger import Event, Ledger
from dream.journal.transaction import transaction
from dream.proof.context import Context
from dream.proof.objection import Objection
from dream.schema.answers import Edit
from dream.schema.evidence import Evidence
from dream.util.errors import DreamError
from dream.util.text import with_newlines
from dream.workspace.run import Plan, Run, context_of
from dream.workspace.workspace import Workspace

Choice = Literal["accept", "refuse", "later"]
_FIELD = re.compile(r"^=== (body|text \d+|title|hook|description) ===[ \t]*\n", re.M)


@dataclass
class PendingChanges:
    workspace: Workspace
    run: Run | None
    plan: Plan | None
    context: Context
    ledger: Ledger
    """The ledger is as it stood when these changes were opened."""
    changes: dict[str, Change] = field(default_factory=dict)
    lapsed: list[tuple[Change, str]] = field(default_factory=list)
    """These changes no longer hold, each for the reason given."""
    doubted: set[str] = field(default_factory=set)
    """These changes have gone on hold since they were planned."""


def open_pending(workspace: Workspace, run: Run | None, revived: tuple[str, ...] = ()) -> PendingChanges:
    """Open the run's changes, or else the last run's and all that wait. `revived` names rejected ones to reopen."""
    ledger, decisions = workspace.state.ledger(), Decisions.of(workspace.state)
    last = Run(Path(ledger.last_run)) if ledger.last_run else None
    if not run and not last:
        raise DreamError("No dream has been run for this store yet.", "Start one with `dream run`.")
    is_latest = run is None or run == last
    if run is None and last and last.is_exported and (last.plan_path.exists() or not ledger.waiting):
        run = last
    if run:
        require_verified(run)
    pending = PendingChanges(workspace, run, run.plan() if run else None, context_of(workspace, run), ledger)
    refused = [change for change in decisions.rejected if isinstance(change, Change)]
    waiting = {change.id: change for change in ledger.waiting}
    # Only the ledger can show that the owner reworded a change. A plan's file cannot.
    candidates = {change.id: change.but(owner_wrote=False) for change in (pending.plan.changes if pending.plan else [])}
    candidates |= {name: change for name, change in waiting.items() if change.owner_wrote and name in candidates}
    candidates = {name: change for name, change in candidates.items() if name not in decisions.latest}
    candidates = (waiting if is_latest else {}) | candidates
    candidates |= {change.id: change for change in refused if revived and change.id.startswith(revived)}
    on_record = {item for change in [*ledger.waiting, *refused] for item in change.evidence}
    for change in candidates.values():
        try:
            _require_quotes([item for item in change.evidence if item not in on_record], pending.context)
            pending.changes[change.id] = prove(with_fresh_probes(change, pending.context), pending.context)
        except Objection as objection:
            pending.lapsed.append((change, str(objection)))
    proved = held_for_room(pending.context.store, list(pending.changes.values()), workspace.budget)
    pending.changes = {change.id: change for change in proved}
    pending.doubted = {change.id for change in proved if change.hold and not candidates[change.id].hold}
    return pending


def find_ids(known: list[str], given: tuple[str, ...], hint: str) -> set[str]:
    """Return the ids that were given. One may be shortened as long as it names one change."""
    found = set()
    for prefix in given:
        matches = [name for name in known if name.startswith(prefix)]
        if len(matches) != 1:
            raise DreamError(f"{'Several changes have' if matches else 'No change here has'} the id {prefix}.", hint)
        found.add(matches[0])
    return found


def decide(pending: PendingChanges, changes: list[Change], choice: Choice) -> None:
    """Save the owner's choice at once, so that a review resumes where it stopped."""
    with transaction(pending.workspace.state) as write:
        if choice == "refuse":
            write.settle({change.id for change in changes})
            write.commit("refuse", [Event("refused", change) for change in changes])
        else:
            write.mark_reviewed(changes, choice)
            write.save_ledger()


def editable_text(change: Change) -> str:
    """Return the change's new wording for an editor, or nothing if it has none."""
    wording = change.wording
    fields = {"body": wording.body} if wording.body else {}
    edits = [] if change.footprint().creates else wording.edits  # Text that moves to a new note moves as it is.
    fields |= {f"text {number}": edit.new for number, edit in enumerate(edits, 1)}
    fields |= {name: edit.new for name, edit in wording.labels.items()}
    sections = "".join(f"\n=== {name} ===\n{text}\n" for name, text in fields.items())
    return (
        f"Reword the text under each === line to {change.describe()}. Keep those lines.\n{sections}" if fields else ""
    )


def reworded(pending: PendingChanges, change: Change, text: str) -> Change:
    """Return the change in the owner's wording, or raise Objection. It needs no quote, but must keep files sound."""
    pieces = _FIELD.split(with_newlines(text) + "\n")[1:]
    fields = {name: value.strip() for name, value in zip(pieces[::2], pieces[1::2], strict=True)}
    if list(fields) != _FIELD.findall(editable_text(change)):
        raise Objection("markup", "the === lines were changed")
    edits = [Edit(edit.old, fields.get(f"text {number}", "")) for number, edit in enumerate(change.wording.edits, 1)]
    labels = {name: Edit(edit.old, fields[name]) for name, edit in change.wording.labels.items()}
    return prove(change.reworded(Wording(fields.get("body", ""), edits, labels)).but(owner_wrote=True), pending.context)


def _require_quotes(evidence: list[Evidence], context: Context) -> None:
    for item in evidence:
        if not _stands(item, context):
            raise Objection("quote-not-found", f"its quote “{item.text[:60]}” does not stand in the run's corpus")


def _stands(item: Evidence, context: Context) -> bool:
    if item.probe:
        return item.speaker == "probe"  # Git is asked again anyway.
    place = context.turns.locate(item)
    return place is not None and place[0].confirms(item)
