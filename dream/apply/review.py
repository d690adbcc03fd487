"""The owner's choices in a review. Each is saved at once, so a review resumes where it stopped."""

from typing import Literal

from dream.apply.docket import Docket
from dream.changes.change import Change
from dream.journal.ledger import Event
from dream.journal.transaction import transaction

Choice = Literal["accept", "refuse", "later"]


def decide(docket: Docket, changes: list[Change], choice: Choice) -> None:
    with transaction(docket.workspace.state) as write:
        if choice == "refuse":
            write.settle({change.id for change in changes})
            write.commit("refuse", [Event("refused", change) for change in changes])
        else:
            write.mark_reviewed(changes, choice)
            write.save_ledger()
