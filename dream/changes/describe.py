"""Puts changes and evidence into words, the same for the organizer, the reports and the terminal."""

import re

from dream.changes.change import Change
from dream.schema.answers import Edit
from dream.schema.evidence import Evidence, Signal
from dream.util.dates import local_time, to_the_minute, weekday
from dream.util.text import one_line

_UUID_TAIL = re.compile(r"(?<= [0-9a-f]{8})(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$")
_WHO = {
    "owner": "the owner",
    "output": "output",
    "report": "a run report",
    "issue": "the issue tracker",
    "script": "an unattended prompt",
    "agent": "the agent",
    "call": "a command",
    "note": "a note",
}


def attribution(item: Evidence) -> str:
    """Return who said it, when and where."""
    if item.probe:
        return "git"
    who = "text that the owner pasted" if item.pasted else _WHO.get(item.speaker, item.speaker)
    if item.speaker == "output" and item.command:
        who += f" of {one_line(item.command, 80)}"
    time = local_time(item.time)
    when = f"{weekday(time)[:3]} {to_the_minute(time)}".strip()
    branch = side_branch(item.branch) and f"on {item.branch}"
    return ", ".join(filter(None, (who + " (failed)" * item.failed, when, short_source(item.source), branch)))


def short_source(label: str) -> str:
    return _UUID_TAIL.sub("", label)


def side_branch(name: str) -> str:
    """Return a branch's name, or nothing for the one that goes without saying."""
    return "" if name in ("main", "master", "HEAD") else name


def distinct_labels(change: Change) -> dict[str, Edit]:
    """Return the change's labels, less a description that only repeats the blurb."""
    labels = change.wording.labels
    return {name: edit for name, edit in labels.items() if name != "description" or edit != labels.get("hook")}


def worth_showing(evidence: list[Evidence]) -> list[Evidence]:
    """Leave out each command that is named beside its output already."""
    commands = {item.command for item in evidence if item.speaker == "output"}
    return [item for item in evidence if item.speaker != "call" or item.command not in commands]


def describe_evidence(item: Evidence, with_id: bool = False) -> str:
    said = item.text if item.probe else f"“{item.text}”"
    return f"[{item.id}] " * with_id + f"{said} ({attribution(item)})"


def describe_reading(change: Change) -> str:
    """Return the second reader's verdict, or nothing if there is none."""
    return f"Second reader: {change.reading.verdict}. {change.reading.why}".strip() if change.reading else ""


def describe_change(change: Change, with_ids: bool = False) -> list[str]:
    lines = [f"{change.describe()}: {change.reason}" if change.reason else change.describe()]
    lines += change.details()
    for name, edit in [*(("text", edit) for edit in change.wording.edits), *distinct_labels(change).items()]:
        if edit.old:
            lines.append(
                f"{name}: “{one_line(edit.old)}” → " + (f"“{one_line(edit.new)}”" if edit.new else "(removed)")
            )
        else:
            lines.append(f"{'text added' if name == 'text' else name}: “{one_line(edit.new)}”")
    if change.repeated:
        lines.append("The owner had to repeat this, although the store held it.")
    if change.question:
        lines.append(f"One answer to the question: {change.question}")
    if change.hold:
        lines.append(f"ON HOLD: {change.hold_reason}")
    return lines + [describe_evidence(item, with_ids) for item in change.evidence]


def describe_signal(signal: Signal, with_ids: bool = False) -> list[str]:
    return [
        f"{signal.kind}: {signal.subject}. {signal.detail}".strip(),
        *(describe_evidence(item, with_ids) for item in signal.evidence),
    ]
