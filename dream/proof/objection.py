"""Defines the one result of every check: what is wrong with a change, and what follows from that."""

from typing import Literal

Hold = Literal[
    "",
    "ask",  # applied only on the owner's yes to this one change
    "wait",  # true only on a branch that is not merged yet
]


class Objection(Exception):
    """A check yields these. A look-up that cannot return its value raises one.

    With no `hold` the change is unproven. The message says how to mend it, for a model or a person.
    """

    def __init__(self, code: str, message: str, hold: Hold = "") -> None:
        super().__init__(message)
        self.code, self.hold = code, hold


def doubt(code: str, message: str) -> Objection:
    """Return an objection that leaves the change to the owner."""
    return Objection(code, message, "ask")
