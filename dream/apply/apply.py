"""Shows the diff, asks, and writes."""

from dataclasses import dataclass

from dream.apply.docket import Docket, find_ids
from dream.apply.store_git import personal_note_warning
from dream.base.console import Console
from dream.base.errors import DreamError
from dream.base.text import count
from dream.changes.change import Change
from dream.changes.replay import Replayed, replay
from dream.journal.ledger import Event, Progress
from dream.journal.marks import count_as_ended, count_as_read, follow_own_edits
from dream.journal.transaction import transaction
from dream.store.diffs import unified_diff
from dream.store.storage.protocol import edits_of


@dataclass(frozen=True)
class Selection:
    only: tuple[str, ...] = ()
    """Accept these, and leave the rest for later."""
    skip: tuple[str, ...] = ()
    """Refuse these."""
    index_only: bool = False


@dataclass(frozen=True)
class Applied:
    made: list[Change]
    refused: list[Change]
    held_back: list[tuple[Change, str]]
    waiting: list[Change]
    files: list[str]


def apply(docket: Docket, selection: Selection, console: Console) -> Applied:
    store = docket.context.store
    chosen, refused = _choose(docket, selection)
    result = replay(store, chosen, selection.index_only)
    undecided = (change for change in docket.changes.values() if change not in chosen and change not in refused)
    doubted = [(change, change.hold_reason) for change in undecided if change.id in docket.doubted]
    held_back = docket.lapsed + doubted + result.held
    for change, why in held_back:
        console.say(f"Held back {change.id} ({change.describe()}): {why}.")
    for change in result.needless:
        console.say(f"No longer needed: {change.id} ({change.describe()}).")
    made = [change for change, _ in result.made]
    if made:
        console.show_diff(unified_diff(store, result.store, docket.context.redactor))
        if warning := personal_note_warning(docket.workspace, made):
            console.say(warning)
        console.require_yes(f"Write {count(len(made), 'change')} to {store.root}?")
    events = [Event("applied", change, patches) for change, patches in result.made]
    events += [Event("refused", change) for change in refused]
    settled, files = {change.id for change in [*made, *refused, *result.needless]}, []
    with transaction(docket.workspace.state) as write:
        decided = write.decided_since(docket.ledger)
        if contested := [change for change in made if change.id in decided]:
            raise DreamError(
                f"Another command decided on {contested[0].id} ({contested[0].describe()}) meanwhile. "
                "Nothing was written.",
                "Run this again to see what is left.",
            )
        # What is held back stays too: the next dream proves it again and reports it if it has lapsed.
        write.add_waiting(change for change in docket.changes.values() if change.id not in decided)
        write.settle(settled)
        _mark_read(write.ledger.read, docket, result)
        if events:
            run = str(docket.run.folder) if docket.run else ""
            files = write.commit("apply" if made else "refuse", events, edits_of(result.store), run=run).files
        else:
            write.save_ledger()
    waiting = [change for change in docket.changes.values() if change.id not in settled | decided]
    return Applied(made, refused, held_back, waiting, [file.path for file in files])


def _choose(docket: Docket, selection: Selection) -> tuple[list[Change], list[Change]]:
    known = {change.id: change for change, _ in docket.lapsed} | docket.changes
    hint = "`dream review --list` shows the changes that wait."
    only, skipped = (find_ids(list(known), given, hint) for given in (selection.only, selection.skip))
    reviewed = docket.ledger.reviewed
    chosen: list[Change] = []
    for name, change in docket.changes.items():
        has_own_yes = name in only or (not only and reviewed.get(name) == "accept")
        goes_with_the_rest = not only and not change.hold and name not in reviewed
        if name not in skipped and (has_own_yes or goes_with_the_rest):
            chosen += filter(None, [change.index_part() if selection.index_only else change])
    return chosen, [known[name] for name in sorted(skipped)]


def _mark_read(progress: Progress, docket: Docket, result: Replayed[Change]) -> None:
    by_model = bool(docket.plan and docket.plan.read_by_model)
    if docket.run:
        # An earlier, partial apply of this run has already followed its own edits of these notes.
        is_again = any(
            write.run == str(docket.run.folder) and write.time >= docket.run.manifest.created
            for write in docket.workspace.state.standing_writes()
        )
        marks = {
            key: mark for key, mark in docket.run.marks_read().items() if not (is_again and key.startswith("note:"))
        }
        count_as_read(progress, marks, by_model)
        count_as_ended(progress, docket.run.manifest, marks)
    follow_own_edits(progress, docket.context.store, result.store, by_model)
