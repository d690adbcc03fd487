"""Reads what git prints about its history."""

from collections.abc import Iterable, Iterator

from dream.base.dates import from_epoch
from dream.base.text import nfc

LOG_FORMAT = "--format=%x01%H %at"


def log_entries(log: str) -> Iterator[tuple[str, str, list[str]]]:
    """From `git log -z` in LOG_FORMAT: each commit, its time, and the fields that follow it."""
    for entry in nfc(log).split("\x01")[1:]:
        head, *fields = entry.split("\0")
        commit, _, seconds = head.partition(" ")
        if seconds.isdigit() and (time := from_epoch(int(seconds))):
            yield commit, time, fields


def name_changes(fields: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Old and new names from `--name-status -z`. An added file has no old name, a deleted one no new name."""
    rest = iter(fields)
    for status in map(str.strip, rest):
        if name := next(rest, ""):
            yield ("", name) if status == "A" else (name, next(rest, "") if status.startswith("R") else "")
