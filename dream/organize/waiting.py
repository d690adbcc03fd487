"""Puts a plan into the ledger. Harnesses delete old transcripts, so it must not depend on them or on its run."""

from dream.data.changes import Change
from dream.data.plan import Plan
from dream.data.proposal import Signal
from dream.store.marks import count_as_ended, count_as_read
from dream.store.state import State
from dream.workspace.run import Run

_REMEMBERED_KINDS = ("reversal", "plan", "done", "correction")
_MOST_REMEMBERED_OTHERS = 100


def keep_waiting(state: State, run: Run, plan: Plan, joined: list[Change], writes_seen: int) -> None:
    """`joined` and `writes_seen` are the ledger's waiting changes and its count of writes when planning began."""
    with state.locked():
        ledger, were_waiting = state.ledger(), {change.id: change for change in joined}
        # A model takes minutes, in which the owner may have decided or reworded a change.
        decided = {
            event.change.id for write in state.standing_writes() if write.number > writes_seen for event in write.events
        }
        newer = {change.id: change for change in ledger.waiting if change != were_waiting.get(change.id)}
        planned = {change.id: change for change in plan.changes if change.id not in decided}
        ledger.waiting = list((planned | newer).values())
        ledger.reviewed = {
            name: choice
            for name, choice in ledger.reviewed.items()
            if (name in planned or name in newer) and choice == "accept"
        }
        ledger.signals = _remembered(ledger.signals + plan.signals)
        ledger.last_run = str(run.folder)
        if all(change.hold for change in plan.changes):
            marks = run.marks_read()
            count_as_read(ledger.read, marks, plan.read_by_model)
            count_as_ended(ledger.read, run.manifest, marks)
        state.save_ledger(ledger)


def _remembered(signals: list[Signal]) -> list[Signal]:
    """Every reversal, and the latest of the rest, each once."""
    worthy = (s for s in signals if s.kind in _REMEMBERED_KINDS and any(e.speaker != "agent" for e in s.evidence))
    unique = sorted({(s.kind, *sorted(e.id for e in s.evidence)): s for s in worthy}.values(), key=lambda s: s.time)
    others = [signal for signal in unique if signal.kind != "reversal"]
    return [signal for signal in unique if signal.kind == "reversal"] + others[-_MOST_REMEMBERED_OTHERS:]
