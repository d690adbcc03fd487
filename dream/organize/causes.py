"""Groups changes by their cause, riskiest first."""

from collections.abc import Iterable
from dataclasses import dataclass

from dream.changes.change import Change


@dataclass(frozen=True)
class Cause:
    name: str
    title: str
    explanation: str


CAUSES = (
    Cause(
        "ask",
        "Needs your yes",
        "Code or the second reader has a doubt. They are applied only if you accept them one by one.",
    ),
    Cause(
        "unread",
        "Offered, for a yes each",
        "No model has read these against their evidence, so judge them yourself. The likeliest rules come first.",
    ),
    Cause("retire", "No longer true", "Each note moves to closed/, with the date and the reason."),
    Cause("repeated", "You had to say it again", "The store held these, and the agent missed them."),
    Cause("update", "Corrected by later evidence", "The old text stays under the note's History."),
    Cause("said", "New, from your own words", ""),
    Cause("seen", "New, from output and reports", ""),
    Cause("merge", "Merged or split", "Every number, path and identifier is kept."),
    Cause("budget", "To fit the index's budget", ""),
    Cause("hook", "Hooks and headings", ""),
    Cause("moved", "Files that git shows moved", ""),
    Cause("repair", "Index repairs", "Dead, missing and double entries."),
    Cause("wait", "Waiting for a merge", "True only on a branch so far. A later dream looks again."),
)


def by_cause(changes: Iterable[Change]) -> dict[Cause, list[Change]]:
    named: dict[str, list[Change]] = {}
    for change in changes:
        named.setdefault(_cause_of(change), []).append(change)
    return {cause: named[cause.name] for cause in CAUSES if cause.name in named}


def _cause_of(change: Change) -> str:
    if change.hold_codes == ["unread"]:
        return "unread"
    is_repeated = change.repeated and change.review_group() != "retire"
    return change.hold or ("repeated" if is_repeated else change.review_group())
