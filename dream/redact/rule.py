"""Defines what a rule of redaction takes and gives."""

from collections.abc import Callable, Iterable
from typing import NamedTuple


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


Rule = Callable[[str, int, int], Iterable[Secret]]
"""A rule takes a text and the start and end of its trigger word. It is listed after its trigger words, which have
commas between them, and is tried only where one of them stands, in either case.
"""
