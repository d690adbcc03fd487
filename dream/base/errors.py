"""Failures that a user can act on. Anything else that escapes is a bug."""

from collections.abc import Iterable


class DreamError(Exception):
    """Names the cause in its message and the next step in its hint."""

    exit_code = 2

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.hint = hint


class AwaitingAnswers(DreamError):
    """The run is sound but cannot go on until someone answers its requests."""

    exit_code = 3


def suggestion(given: str, known: Iterable[str]) -> str:
    """A hint for a slip of the finger; empty if nothing known is close."""
    import difflib

    close = difflib.get_close_matches(given, list(known), 1)
    return f"Did you mean `{close[0]}`?" if close else ""
