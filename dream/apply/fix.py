"""Writes a gate's safe repairs the way a plan is written, so that `why` and `undo` know of them."""

from dream.base.console import Console
from dream.base.secrets import Redactor
from dream.base.text import count, digest
from dream.changes.change import Change
from dream.changes.replay import replay
from dream.journal.decisions import Decisions
from dream.journal.ledger import Event
from dream.journal.marks import follow_own_edits
from dream.journal.transaction import transaction
from dream.store.diffs import unified_diff
from dream.store.folder import Store
from dream.store.storage.protocol import edits_of
from dream.workspace.workspace import Workspace


def fix(workspace: Workspace, store: Store, repairs: list[Change], console: Console) -> list[Change]:
    """Ask, write the repairs, and return those that were made."""
    state = workspace.state
    decisions, wanted = Decisions.of(state), []
    for change in repairs:
        if decisions.rejection_of(change):
            console.say(f"Left alone, since you refused it before: {change.describe()}.")
        else:
            # An id of its own, or a later dream's repair of the same fault would count as decided.
            wanted.append(change.but(id=digest(f"fix {change.id}", 7)))
    result = replay(store, wanted)
    for change, why in result.held:
        console.say(f"Held back ({change.describe()}): {why}.")
    made = [change for change, _ in result.made]
    if not made:
        return []
    console.show_diff(unified_diff(store, result.store, Redactor(workspace.settings.redact)))
    console.require_yes(f"Write {count(len(made), 'repair')} to {store.root}?")
    events = [Event("applied", change, patches) for change, patches in result.made]
    with transaction(state) as write:
        write.settle({change.id for change in made})
        follow_own_edits(write.ledger.read, store, result.store, by_model=False)
        write.commit("fix", events, edits_of(result.store))
    return made
