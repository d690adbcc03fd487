"""Defines the failures that a user can act on, and the console through which a stage talks to that user."""

from collections.abc import Iterable
from typing import Protocol


class DreamError(Exception):
    """This error names its cause in the message and the next step in the hint. Any other error is a bug."""

    exit_code = 2
    prefix = "Error: "

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.hint = hint


class AwaitingAnswers(DreamError):
    """The run is sound but cannot go on until someone answers its requests."""

    exit_code = 3
    prefix = ""


class Declined(DreamError):
    """The owner said no, which is no fault."""

    prefix = ""


def with_hint(error: Exception) -> str:
    """Return an error and its next step as one message."""
    return f"{error} {getattr(error, 'hint', '')}".strip()


def suggestion(given: str, known: Iterable[str]) -> str:
    """Return a hint for a slip of the finger, or an empty string if nothing known is close."""
    import difflib

    close = difflib.get_close_matches(given, list(known), 1)
    return f"Did you mean `{close[0]}`?" if close else ""


class Console(Protocol):
    """A console lets a stage talk to whoever runs it, without knowing about terminals."""

    def say(self, message: str) -> None:
        """Report progress or a warning."""

    def show_diff(self, diff: str) -> None: ...

    def offer(self, question: str) -> bool:
        """Ask about something optional. Without a person to ask, the answer is no."""

    def require_yes(self, question: str) -> None:
        """Return on a yes; raise DreamError on anything else."""
