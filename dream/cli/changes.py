"""These functions show changes and their evidence in the terminal."""

from dream.changes.change import Change
from dream.changes.wording import attribution, describe_reading, worth_showing
from dream.cli.terminal import show, show_diff_line, show_wrapped
from dream.organize.overview import ReviewGroup
from dream.schema.evidence import Evidence
from dream.store.diffs import FileDiff
from dream.util.text import one_line


def show_groups(groups: dict[ReviewGroup, list[Change]], most: int | None = None) -> None:
    for group, changes in groups.items():
        show(f"{group.title} ({len(changes)})", bold=True)
        for change in changes[:most]:
            # The group's title says that these are unread, so there is room for what they are.
            why = one_line(change.wording.body or change.reason, 200) if group.name == "unread" else change.hold_reason
            show_wrapped(f"{change.id}  {change.describe()}" + (f": {why}" if why else ""), "  ", " " * 9)
        if most and len(changes) > most:
            show(f"  … and {len(changes) - most} more", dim=True)
        show()


def show_change(change: Change, diffs: list[FileDiff]) -> None:
    show_wrapped(change.reason, "  ")
    if change.hold:
        show_wrapped(f"On hold: {change.hold_reason}.", "  ", fg="yellow")
    if change.reading and change.reading.verdict == "supported":
        show_wrapped(describe_reading(change), "  ", dim=True)
    for diff in diffs:
        show(f"\n  {diff.name}", bold=True)
        for line in diff.lines:
            show_diff_line(line, "  ")
    show()
    for item in worth_showing(change.evidence):
        show_evidence(item, "  ")


def show_evidence(item: Evidence, indent: str) -> None:
    show_wrapped(item.text if item.probe else f"“{item.text}”", indent, " ", fg="cyan")
    show_wrapped(attribution(item), indent + "    ", dim=True)
