"""These functions show changes and their evidence in the terminal."""

import shutil

from dream.changes.change import Change
from dream.changes.wording import attribution, describe_reading, worth_showing
from dream.cli.terminal import show, show_diff_line, show_wrapped
from dream.organize.report import ReviewGroup
from dream.schema.evidence import Evidence
from dream.store.diffs import FileDiff
from dream.store.layout import INDEX
from dream.util.text import count, one_line

_MOST_QUOTES = 4
_ROWS_AROUND_A_DIFF = 9


def show_groups(groups: dict[ReviewGroup, list[Change]], most: int | None = None) -> None:
    for group, changes in groups.items():
        needs_one_yes = group.takes_one_yes and all(change.hold for change in changes)
        show(f"{group.title} ({len(changes)}{', on hold for your yes' * needs_one_yes})", bold=True)
        for before, change in zip([None, *changes], changes[:most], strict=False):
            if change.question and not (before and before.question == change.question):
                show_wrapped(change.question, "  ")
            remark = "" if needs_one_yes or change.question else _remark_on(change, group)
            show_wrapped(f"{change.id}  {change.describe()}{': ' * bool(remark)}{remark}", "  ", " " * 9)
        if most and len(changes) > most:
            show(f"  … and {len(changes) - most} more", dim=True)
        show()


def _remark_on(change: Change, group: ReviewGroup) -> str:
    """Return why a change is on hold, or else what tells a new fact from the others of its note."""
    if group.name == "unread":  # The group's title says why.
        return one_line(change.wording.body or change.reason, 200)
    hook = change.wording.labels.get("hook")
    return change.hold_reason or (hook.new if hook and change.footprint().creates else "")


def show_change(change: Change, diffs: list[FileDiff], *, whole: bool) -> bool:
    """Show a change. Return whether its diff and evidence were cut to fit the screen."""
    show_wrapped(change.reason, "  ")
    if change.hold:
        show_wrapped(f"On hold: {change.hold_reason}.", "  ", fg="yellow")
    if change.reading and change.reading.verdict == "supported":
        show_wrapped(describe_reading(change), "  ", dim=True)
    evidence, screen = worth_showing(change.evidence), shutil.get_terminal_size()
    quotes = evidence if whole else evidence[:_MOST_QUOTES]
    width, rows = max(screen.columns, 40) - 2, max(screen.lines - _ROWS_AROUND_A_DIFF - 2 * len(quotes), 12)
    files = diffs if whole else sorted(diffs, key=lambda diff: diff.name != INDEX)[: rows // 4]
    is_cut = len(quotes) < len(evidence) or len(files) < len(diffs)
    for diff in (diff for diff in diffs if diff in files):
        show(f"\n  {diff.name}", bold=True)
        lines = diff.lines if whole else _fitted(diff.lines, rows // len(files) - 2, width)
        is_cut |= lines != diff.lines
        for line in lines:
            show_diff_line(line, "  ")
    show(f"  … and {count(len(diffs) - len(files), 'more file')}\n" if len(files) < len(diffs) else "", dim=True)
    for item in quotes:
        show_evidence(item, "  ")
    return is_cut


def show_evidence(item: Evidence, indent: str) -> None:
    show_wrapped(item.text if item.probe else f"“{item.text}”", indent, " ", fg="cyan")
    show_wrapped(attribution(item), indent + "    ", dim=True)


def _fitted(lines: list[str], rows: int, width: int) -> list[str]:
    """Return as many lines as fit the rows, added ones by preference. A long line takes several rows."""
    shown: dict[int, str] = {}
    for at in sorted(range(len(lines)), key=lambda at: not lines[at].startswith("+")):
        if rows > 0:
            shown[at] = lines[at] if len(lines[at]) <= rows * width else lines[at][: rows * width - 1] + "…"
            rows -= 1 + len(shown[at]) // width
    more = [f" … and {count(len(lines) - len(shown), 'more line')}"] if len(shown) < len(lines) else []
    return [shown[at] for at in sorted(shown)] + more
