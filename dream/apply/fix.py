"""Writes a gate's safe repairs the way a plan is written, so that `why` and `undo` know of them."""

from dataclasses import replace

from dream.base.console import Console
from dream.base.dates import now
from dream.base.secrets import Redactor
from dream.base.text import count, digest
from dream.data.changes import Change
from dream.data.ledger import Event, Write
from dream.store.decisions import Decisions
from dream.store.diffs import unified_diff
from dream.store.folder import Store
from dream.store.marks import follow_own_edits, moved_by
from dream.store.replay import replay
from dream.store.writer import commit, edits_of
from dream.workspace.workspace import Workspace


def fix(workspace: Workspace, store: Store, repairs: list[Change], console: Console) -> list[Change]:
    """Returns the repairs that were made."""
    state = workspace.state
    decisions, wanted = Decisions.of(state), []
    for change in repairs:
        if decisions.rejection_of(change):
            console.say(f"Left alone, since you refused it before: {change.summary()}.")
        else:
            # An id of its own, or a later dream's repair of the same fault would count as decided.
            wanted.append(replace(change, id=digest(f"fix {change.id}", 7)))
    result = replay(store, wanted)
    for change, why in result.held:
        console.say(f"Held back ({change.summary()}): {why}.")
    made = [change for change, _ in result.made]
    if not made:
        return []
    console.show_diff(unified_diff(store, result.store, Redactor(workspace.settings.redact)))
    console.require_yes(f"Write {count(len(made), 'repair')} to {store.root}?")
    write = Write(0, now(), "fix", [Event("applied", change, patches) for change, patches in result.made])
    with state.locked():
        ledger, settled = state.ledger(), {change.id for change in made}
        ledger.waiting = [change for change in ledger.waiting if change.id not in settled]
        with moved_by(write, ledger.read):
            follow_own_edits(ledger.read, store, result.store, by_model=False)
        commit(state, ledger, write, store.disk, *edits_of(result.store))
    return made
