"""Shows changes with their evidence: as a list, as a note's history, or one by one for a decision."""

import shutil
from itertools import pairwise

import click

from dream.changes.change import Change
from dream.changes.describe import attribution, describe_reading, worth_showing
from dream.cli.terminal import show, show_diff_line, show_wrapped
from dream.decide.apply import personal_note_warning
from dream.decide.pending import Choice, PendingChanges, decide, editable_text, reworded
from dream.decide.why import NoteHistory
from dream.organize.report import ReviewGroup, by_review_group, preview
from dream.proof.objection import Objection
from dream.schema.evidence import Evidence
from dream.store.diffs import FileDiff
from dream.store.layout import INDEX
from dream.store.markdown.note import is_history_line
from dream.util.dates import to_the_minute
from dream.util.text import common_ends, count, one_line

_MOST_LISTED = 12
_CHOICES: dict[str, Choice] = {"a": "accept", "r": "refuse", "l": "later"}
_DONE = {"accept": ("accepted", "green"), "refuse": ("refused", "red"), "later": ("left for later", "yellow")}
_MOST_QUOTES = 4
_ROWS_AROUND_A_DIFF = 9
_CONTEXT = 60


def show_groups(groups: dict[ReviewGroup, list[Change]], most: int | None = None) -> None:
    for group, changes in groups.items():
        needs_one_yes = group.takes_one_yes and all(change.hold for change in changes)
        state = ", on hold for your yes" if needs_one_yes else ", on hold" if group.name == "ask" else ""
        show(f"{group.title} ({len(changes)}{state})", bold=True)
        for before, change in zip([None, *changes], changes[:most], strict=False):
            if change.question and not (before and before.question == change.question):
                show_wrapped(change.question, "  ")
            remark = "" if needs_one_yes or change.question else _remark_on(change, group)
            show_wrapped(f"{change.id}  {change.describe()}{': ' * bool(remark)}{remark}", "  ", " " * 9)
        if most and len(changes) > most:
            show(f"  … and {len(changes) - most} more", dim=True)
        show()


def show_history(history: NoteHistory) -> None:
    where = f" (now {history.place})" if history.place else " (not in the store)"
    show(history.note + where * (history.place != history.note), bold=True)
    for skipped in history.unproven:
        show_wrapped(f"The last dream could not {skipped.action} it: {skipped.why}.", "  ", fg="yellow")
    if not history.steps and not history.unproven:
        show("No dream has proposed or changed anything in it, so dream has no record of who said it.")
    told = set()
    for step in history.steps:
        change, when = step.change, to_the_minute(step.time) or "now"
        show(f"\n{when:<16}  {step.decision:<8}  {change.id}  {change.describe()}", bold=True)
        if change.id in told:
            continue
        told.add(change.id)
        show_wrapped(change.reason + " The words are your own." * change.owner_wrote, "  ")
        for edit in filter(None, (*change.wording.edits, change.wording.labels.get("hook"))):
            if edit.old:
                show_wrapped(f"- {one_line(edit.old)}", "  ", "  ", fg="red")
            if edit.new and not change.wording.body:
                show_wrapped(f"+ {one_line(edit.new)}", "  ", "  ", fg="green")
        if change.wording.body:
            show_wrapped(f"+ {one_line(change.wording.body)}", "  ", "  ", fg="green")
        if isinstance(change, Change) and change.reading:
            show_wrapped(describe_reading(change), "  ", dim=True)
        for item in change.evidence:
            show_evidence(item, "  ")


def show_evidence(item: Evidence, indent: str) -> None:
    show_wrapped(item.text if item.probe else f"“{item.text}”", indent, " ", fg="cyan")
    show_wrapped(attribution(item), indent + "    ", dim=True)


class Review:
    """A review goes through the waiting changes group by group, riskiest first, with one key a decision."""

    def __init__(self, pending: PendingChanges) -> None:
        self._pending = pending
        reviewed = pending.ledger.reviewed
        undecided = [change for change in pending.changes.values() if change.id not in reviewed]
        self._open = undecided or [change for change in pending.changes.values() if reviewed[change.id] == "later"]
        self._diffs = preview(pending.context.store, list(pending.changes.values()), pending.context)[1]
        self._shown = 0

    def go_through(self) -> bool:
        """Ask about each open change. Return False if the owner quit before the end."""
        groups = by_review_group(self._open)
        earlier = len(self._pending.changes) - len(self._open)
        show(f"{count(len(self._open), 'change')} to review" + (f"; {earlier} decided earlier." if earlier else "."))
        return all(self._go_through_group(group, changes) for group, changes in groups.items())

    def _go_through_group(self, group: ReviewGroup, changes: list[Change]) -> bool:
        show(f"\n━━ {group.title} ({len(changes)}) ━━", bold=True, fg="magenta")
        if group.explanation:
            show_wrapped(group.explanation, dim=True)
        if group.name == "question":
            questions = dict.fromkeys(change.question for change in changes)
            return all(
                self._ask_question([change for change in changes if change.question == text]) for text in questions
            )
        for change in changes[:_MOST_LISTED] if len(changes) > 1 else ():
            show_wrapped(f"· {change.describe()}", "  ", "  ", dim=True)
        if len(changes) > _MOST_LISTED:
            show(f"  … and {len(changes) - _MOST_LISTED} more", dim=True)
        while changes:
            is_cut = self._show(changes[0])
            # A change in doubt needs a yes of its own, so no key accepts a group of them.
            group_keys = "" if len(changes) == 1 else "RL" if changes[0].hold and not group.takes_one_yes else "ARL"
            own_keys = "arl" + "e" * bool(editable_text(changes[0])) + "w" * is_cut
            while (key := _read_key(own_keys + group_keys + "q", len(changes))) == "w":
                self._show(changes[0], whole=True)
            if key == "q":
                return False
            if key == "e":
                changes[0] = self._edit(changes[0])
                continue
            decided, choice = changes[:] if key.isupper() else changes[:1], _CHOICES[key.lower()]
            decide(self._pending, decided, choice)
            show(f"  {count(len(decided), 'change')} {_DONE[choice][0]}", fg=_DONE[choice][1])
            self._shown += len(decided)
            del changes[: len(decided)]
        return True

    def _ask_question(self, sides: list[Change]) -> bool:
        """Ask a question, with what each answer would change and what speaks for it."""
        show_wrapped(f"\n{sides[0].question}", bold=True)
        by_key = {str(number): side for number, side in enumerate(sides[:9], 1)}
        for key, side in by_key.items():
            show(f"\n[{key}] {side.describe()}  ({side.id})", bold=True)
            _show_change(side.but(hold=""), self._diffs.get(side.id, []), whole=False)
        if (key := _read_key("".join(by_key) + "nlq", 0)) == "q":
            return False
        if key in by_key:
            decide(self._pending, [by_key[key]], "accept")
        if others := [side for side in sides if side is not by_key.get(key)]:
            decide(self._pending, others, "later" if key == "l" else "refuse")
        self._shown += len(sides)
        return True

    def _show(self, change: Change, *, whole: bool = False) -> bool:
        """Show the change on one screen. Return whether some of it was left out for that."""
        show(f"\n[{self._shown + 1}/{len(self._open)}] {change.describe()}  ({change.id})", bold=True)
        is_cut = _show_change(change, self._diffs.get(change.id, []), whole=whole)
        if warning := personal_note_warning(self._pending.workspace, [change]):
            show_wrapped(warning, "  ", fg="yellow")
        return is_cut

    def _edit(self, change: Change) -> Change:
        try:
            text = click.edit(editable_text(change), extension=".md", require_save=False)
            if not text or text == editable_text(change):
                return change
            edited = reworded(self._pending, change, text)
        except (Objection, click.ClickException) as problem:
            show_wrapped(f"Your edit was not taken: {problem}.", "  ", fg="red")
            return change
        self._diffs |= preview(self._pending.context.store, [edited], self._pending.context)[1]
        return edited


def _read_key(keys: str, left_in_group: int) -> str:
    names = {"a": "accept", "r": "refuse", "l": "later", "e": "edit", "w": "show whole", "n": "none", "q": "quit"}
    menu = [f"[{key}] {names.get(key, 'this answer')}" for key in keys if not key.isupper()]
    if group_keys := "/".join(key for key in keys if key.isupper()):
        menu.insert(-1, f"[{group_keys}] same for all {left_in_group} here")
    show("\n  " + "  ".join(menu), fg="blue", bold=True)
    while True:
        try:
            key = click.getchar()[:1]
        except (EOFError, KeyboardInterrupt):
            return "q"
        if not key or key in keys:
            return key or "q"


def _show_change(change: Change, diffs: list[FileDiff], *, whole: bool) -> bool:
    """Show a change. Return whether it was cut to fit the screen, which new words and their evidence never are."""
    show_wrapped(change.reason, "  ")
    if change.hold:
        show_wrapped(f"On hold: {change.hold_reason}.", "  ", fg="yellow")
    if change.reading and change.reading.verdict == "supported":
        show_wrapped(describe_reading(change), "  ", dim=True)
    evidence, screen = worth_showing(change.evidence), shutil.get_terminal_size()
    words = set(map(str.strip, change.wording.whole.splitlines())) - {""}
    quotes = evidence if whole or words else evidence[:_MOST_QUOTES]
    width, rows = max(screen.columns, 40) - 2, max(screen.lines - _ROWS_AROUND_A_DIFF - 2 * len(quotes), 12)
    files = diffs if whole else sorted(diffs, key=lambda diff: diff.name != INDEX)[: rows // 4]
    if len(files) < len(diffs) and (details := change.details()):
        # The names of all its notes tell more than a few lines from some of them.
        files, rows = [diff for diff in diffs if diff.name == INDEX or diff.name.endswith(" (new)")][:2], rows // 2
        for detail in details:
            show_wrapped(one_line(detail, rows * width // len(details)), "  ")
    files = [diff for diff in diffs if diff in files or any(_brings(line, words) for line in diff.lines)]
    is_cut = len(quotes) < len(evidence) or len(files) < len(diffs)
    for diff in files:
        show(f"\n  {diff.name}", bold=True)
        lines = diff.lines if whole else _fitted(diff.lines, words, rows // len(files) - 2, width)
        is_cut |= lines != diff.lines
        for line in lines:
            show_diff_line(line, "  ")
    show(f"  … and {count(len(diffs) - len(files), 'more file')}\n" if len(files) < len(diffs) else "", dim=True)
    for item in quotes:
        show_evidence(item, "  ")
    return is_cut


def _brings(line: str, words: set[str]) -> bool:
    return line.startswith("+") and not is_history_line(line[1:]) and any(new in line for new in words)


def _fitted(lines: list[str], words: set[str], rows: int, width: int) -> list[str]:
    """Return each line that brings new words, and as many others as fit the rows. A long line takes several rows."""
    lines, own = list(lines), [at for at, line in enumerate(lines) if _brings(line, words)]
    for at, (old, new) in enumerate(pairwise(list(lines))):
        if (old[0], new[0]) == ("-", "+") and len(new) > 2 * width:
            lines[at : at + 2] = _around_their_difference(old, new)
    shown = {at: lines[at] for at in own}
    rows -= sum(1 + len(line) // width for line in shown.values())
    preferred = "-" if own else "+"  # Beside new words, what they replace matters most.
    front_matter = lines.index("+---", 1) + 1 if lines[:1] == ["+---"] and "+---" in lines[1:] else 0
    says_little = {at for at, line in enumerate(lines) if at < front_matter or not line[1:].strip()}
    for at in sorted(range(len(lines)), key=lambda at: (at in says_little, not lines[at].startswith(preferred))):
        if rows > 0 and at not in own:
            shown[at] = lines[at] if len(lines[at]) <= rows * width else lines[at][: rows * width - 1] + "…"
            rows -= 1 + len(shown[at]) // width
    more = [f" … and {count(len(lines) - len(shown), 'more line')}"] if len(shown) < len(lines) else []
    return [shown[at] for at in sorted(shown)] + more


def _around_their_difference(old: str, new: str) -> list[str]:
    """Return two diff lines without most of what they share at either end, so that the edit is on the screen."""
    head, tail = (max(0, shared - _CONTEXT) for shared in common_ends(old[1:], new[1:]))
    return [line[0] + "…" * bool(head) + line[1 + head : len(line) - tail] + "…" * bool(tail) for line in (old, new)]


def _remark_on(change: Change, group: ReviewGroup) -> str:
    """Return why a change is on hold, why a note changes, or what tells a new fact from the others of its note."""
    if group.name == "unread":  # The group's title says why.
        return one_line(change.wording.body or change.reason, 200)
    if change.hold_codes == ["needs-yes"] and change.wording.edits:  # Several may name one file, for one reason.
        return f"“{one_line(change.wording.edits[0].old, 60)}”; {change.hold_reason}"
    if group.name in ("retire", "update", "moved"):
        return one_line(change.reason, 200)
    hook = change.wording.labels.get("hook")
    return change.hold_reason or (hook.new if hook and change.footprint().creates else "")
