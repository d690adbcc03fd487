"""Puts a plan into the ledger. Harnesses delete old transcripts, so it must not depend on them or on its run."""

import time

from dream.base.dates import from_epoch, is_before
from dream.base.git import ask_git
from dream.base.paths import is_within
from dream.changes.change import Change
from dream.data.evidence import Signal
from dream.journal.ledger import Ledger
from dream.journal.marks import count_as_ended, count_as_read
from dream.journal.state import State
from dream.journal.transaction import transaction
from dream.proof.context import Context
from dream.store.layout import INDEX, SHELF
from dream.workspace.proposal import Plan
from dream.workspace.run import Run
from dream.workspace.workspace import Workspace

_REMEMBERED_KINDS = ("reversal", "plan", "done", "correction")
_MOST_REMEMBERED_OTHERS = 100
_GRACE = 30 * 86_400


def keep_waiting(state: State, run: Run, plan: Plan, earlier: Ledger, kept: list[Change]) -> None:
    """Let the plan's changes wait. What was decided since `earlier`, the ledger as planning began, stands."""
    with transaction(state) as write:
        ledger = write.ledger
        decided, joined = write.decided_since(earlier), {change.id for change in earlier.waiting}
        planned = {change.id: change for change in plan.changes if change.id not in decided}
        others = {change.id: change for change in ledger.waiting if change.id in decided or change.id not in joined}
        others |= _on_hold([change for change in kept if change in ledger.waiting], decided)
        waiting = planned | {name: change for name, change in others.items() if name not in planned}
        write.replace_waiting(waiting.values(), decided)
        ledger.signals = _remembered(ledger.signals + plan.signals)
        ledger.last_run = str(run.folder)
        if all(change.hold for change in plan.changes):
            marks = run.marks_read()
            count_as_read(ledger.read, marks, plan.read_by_model)
            count_as_ended(ledger.read, run.manifest, marks)
        write.save_ledger()


def out_of_reach(lapsed: list[Change], workspace: Workspace, context: Context) -> list[Change]:
    """Return the lapsed changes that may hold again, once their note is back or the default branch is checked out.

    Their sources count as read, so nothing would propose them anew.
    """
    recent = [change for change in lapsed if is_before(from_epoch(time.time() - _GRACE), change.proved_at)]
    store = context.store
    if recent and is_within(store.root, workspace.project.root) and ask_git(store.root, "ls-files", "--", INDEX):
        checked_out = (ask_git(store.root, "branch", "--show-current") or "").strip()
        if checked_out != context.repository.branch:
            return recent
    missing = (change for change in recent if change.note != change.footprint().creates and change.note not in store)
    return [change for change in missing if SHELF + change.note not in store]


def _on_hold(changes: list[Change], decided: set[str]) -> dict[str, Change]:
    reason = "its note is missing, or differs on this branch"
    return {c.id: c.but(hold="wait", hold_reason=reason) for c in changes if c.id not in decided}


def _remembered(signals: list[Signal]) -> list[Signal]:
    """Return every reversal, and the latest of the other signals, each once."""
    worthy = (s for s in signals if s.kind in _REMEMBERED_KINDS and any(e.speaker != "agent" for e in s.evidence))
    unique = sorted({(s.kind, *sorted(e.id for e in s.evidence)): s for s in worthy}.values(), key=lambda s: s.time)
    others = [signal for signal in unique if signal.kind != "reversal"]
    return [signal for signal in unique if signal.kind == "reversal"] + others[-_MOST_REMEMBERED_OTHERS:]
