"""`dream review` goes through the waiting changes group by group, riskiest first, with one key a decision."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from dream.cli import options
from dream.cli.terminal import Terminal, is_attended, show, show_json, show_wrapped
from dream.util.errors import DreamError
from dream.util.text import count

if TYPE_CHECKING:
    from dream.changes.change import Change
    from dream.decide.pending import Choice, PendingChanges
    from dream.organize.report import ReviewGroup

_MOST_LISTED = 12
_CHOICES: "dict[str, Choice]" = {"a": "accept", "r": "refuse", "l": "later"}
_DONE = {"accept": ("accepted", "green"), "refuse": ("refused", "red"), "later": ("left for later", "yellow")}


@click.command()
@click.argument("folder", metavar="[RUN]", type=options.FOLDER, required=False)
@click.option("--list", "as_list", is_flag=True, help="Only list the changes that wait, with their ids.")
@options.as_json
@options.place
def review(folder: Path | None, as_list: bool, as_json: bool, project: Path | None, store: Path | None) -> None:
    """Accept, refuse, edit or put off each change, with its evidence.

    Each decision is saved at once, so a review resumes where it stopped. Nothing is written until its last question.
    """
    from dream.changes.registry import with_every_key
    from dream.cli.changes import show_groups
    from dream.decide.pending import open_pending
    from dream.organize.report import by_review_group

    terminal = Terminal()
    pending = open_pending(*options.find_optional_run(folder, project, store))
    for change, why in pending.lapsed:
        terminal.say(f"{change.id} ({change.describe()}) no longer holds: {why}.")
    if as_json:
        show_json({"changes": list(map(with_every_key, pending.changes.values()))})
    elif not pending.changes:
        show("No change is waiting.")
    elif as_list:
        show_groups(by_review_group(pending.changes.values()))
    elif not is_attended():
        raise DreamError(
            "A review needs a terminal.",
            "List the changes with `dream review --list`, then use `dream apply --only ID` or `--skip ID`.",
        )
    elif _Review(pending).go_through():
        _apply_accepted(pending, terminal)
    else:
        show(f"Your decisions are saved, and the store is untouched. {options.typed('review')} goes on from here.")


class _Review:
    def __init__(self, pending: "PendingChanges") -> None:
        from dream.organize.report import preview

        self._pending = pending
        reviewed = pending.ledger.reviewed
        undecided = [change for change in pending.changes.values() if change.id not in reviewed]
        self._open = undecided or [change for change in pending.changes.values() if reviewed[change.id] == "later"]
        self._diffs = preview(pending.context.store, list(pending.changes.values()), pending.context)[1]
        self._shown = 0

    def go_through(self) -> bool:
        """Ask about each open change. Return False if the owner quit before the end."""
        from dream.organize.report import by_review_group

        groups = by_review_group(self._open)
        earlier = len(self._pending.changes) - len(self._open)
        show(f"{count(len(self._open), 'change')} to review" + (f"; {earlier} decided earlier." if earlier else "."))
        return all(self._go_through_group(group, changes) for group, changes in groups.items())

    def _go_through_group(self, group: "ReviewGroup", changes: "list[Change]") -> bool:
        from dream.decide.pending import decide, editable_text

        show(f"\n━━ {group.title} ({len(changes)}) ━━", bold=True, fg="magenta")
        if group.explanation:
            show_wrapped(group.explanation, dim=True)
        if group.name == "question":
            questions = dict.fromkeys(change.question for change in changes)
            return all(self._put([change for change in changes if change.question == text]) for text in questions)
        for change in changes[:_MOST_LISTED] if len(changes) > 1 else ():
            show_wrapped(change.describe(), "  · ", dim=True)
        if len(changes) > _MOST_LISTED:
            show(f"  … and {len(changes) - _MOST_LISTED} more", dim=True)
        while changes:
            is_cut = self._show(changes[0])
            # A change in doubt needs a yes of its own, so no key accepts a group of them.
            group_keys = "" if len(changes) == 1 else "RL" if changes[0].hold and not group.takes_one_yes else "ARL"
            own_keys = "arl" + "e" * bool(editable_text(changes[0])) + "w" * is_cut
            while (key := _ask(own_keys + group_keys + "q", len(changes))) == "w":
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

    def _put(self, sides: "list[Change]") -> bool:
        """Ask a question, with what each answer would change and what speaks for it."""
        from dream.cli.changes import show_change
        from dream.decide.pending import decide

        show_wrapped(f"\n{sides[0].question}", bold=True)
        by_key = {str(number): side for number, side in enumerate(sides[:9], 1)}
        for key, side in by_key.items():
            show(f"\n[{key}] {side.describe()}  ({side.id})", bold=True)
            show_change(side.but(hold=""), self._diffs.get(side.id, []), whole=False)
        if (key := _ask("".join(by_key) + "nlq", 0)) == "q":
            return False
        if key in by_key:
            decide(self._pending, [by_key[key]], "accept")
        if others := [side for side in sides if side is not by_key.get(key)]:
            decide(self._pending, others, "later" if key == "l" else "refuse")
        self._shown += len(sides)
        return True

    def _show(self, change: "Change", *, whole: bool = False) -> bool:
        """Show the change on one screen. Return whether some of it was left out for that."""
        from dream.cli.changes import show_change
        from dream.decide.apply import personal_note_warning

        show(f"\n[{self._shown + 1}/{len(self._open)}] {change.describe()}  ({change.id})", bold=True)
        is_cut = show_change(change, self._diffs.get(change.id, []), whole=whole)
        if warning := personal_note_warning(self._pending.workspace, [change]):
            show_wrapped(warning, "  ", fg="yellow")
        return is_cut

    def _edit(self, change: "Change") -> "Change":
        from dream.decide.pending import editable_text, reworded
        from dream.organize.report import preview
        from dream.proof.objection import Objection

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


def _ask(keys: str, left_in_group: int) -> str:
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


def _apply_accepted(reviewed: "PendingChanges", terminal: Terminal) -> None:
    from dream.cli.deciding import offer_commit, show_applied
    from dream.decide.apply import Selection, apply
    from dream.decide.pending import open_pending

    show("\n━━ The accepted changes together ━━", bold=True, fg="magenta")
    applied = apply(open_pending(reviewed.workspace, reviewed.run), Selection(), terminal)
    show_applied(applied)
    offer_commit(reviewed.workspace, applied, terminal)
