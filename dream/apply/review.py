"""The owner's choices in a review. Each is saved at once, so a review resumes where it stopped."""

from typing import Literal

from dream.apply.docket import Docket
from dream.base.dates import now
from dream.data.changes import Change
from dream.data.ledger import Event, Write
from dream.store.writer import commit

Choice = Literal["accept", "refuse", "later"]


def decide(docket: Docket, changes: list[Change], choice: Choice) -> None:
    state, names = docket.workspace.state, {change.id for change in changes}
    with state.locked():
        ledger = state.ledger()
        ledger.waiting = [change for change in ledger.waiting if change.id not in names]
        if choice == "refuse":
            ledger.reviewed = {name: made for name, made in ledger.reviewed.items() if name not in names}
            write = Write(0, now(), "refuse", [Event("refused", change) for change in changes])
            commit(state, ledger, write, docket.context.store.disk, {})
        else:
            ledger.waiting += changes
            ledger.reviewed |= dict.fromkeys(names, choice)
            state.save_ledger(ledger)
