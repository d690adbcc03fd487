"""Shows the diff of the chosen changes, asks, writes them, and can commit them where git tracks the store."""

from dataclasses import dataclass
from pathlib import Path

from dream.changes.change import Change
from dream.changes.kinds.add import Add
from dream.changes.kinds.condense import Condense
from dream.changes.replay import NO_ROOM, Replayed, replay_within_limits
from dream.decide.pending import PendingChanges, find_ids
from dream.journal.decisions import Decisions
from dream.journal.ledger import Event, Progress, count_as_ended, count_as_read, follow_own_edits, note_key
from dream.journal.transaction import transaction
from dream.proof.git.repository import Repository
from dream.store.diffs import unified_diff
from dream.store.layout import IN_PROJECT, INDEX, SHELF
from dream.store.markdown.loaded import describe_loading
from dream.store.markdown.note import RULE_TYPES
from dream.store.writable import edits_of
from dream.util.errors import Console, DreamError
from dream.util.git import ask_git, git_root, literal, run_git
from dream.util.paths import is_within, resolved
from dream.util.text import count, one_line
from dream.workspace.workspace import Workspace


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
    """These files of the store were written."""
    instruction_files: list[str]


def apply(pending: PendingChanges, selection: Selection, console: Console) -> Applied:
    store = pending.context.store
    chosen, refused = _choose(pending, selection)
    result = replay_within_limits(store, chosen, pending.workspace.budget, selection.index_only)
    undecided = (change for change in pending.changes.values() if change not in chosen and change not in refused)
    doubted = [(change, change.hold_reason) for change in undecided if change.id in pending.doubted]
    held_back = pending.lapsed + doubted + result.held
    if result.made:
        console.say(" ".join(describe_loading(store, result.store)))
    for change, why in held_back:
        console.say(f"Held back {change.id} ({change.describe()}): {why}.")
    for change in result.needless:
        console.say(f"No longer needed: {change.id} ({change.describe()}).")
    made = [change for change, _ in result.made]
    if made:
        console.show_diff(unified_diff(store, result.store, pending.context.redactor))
        if warning := personal_note_warning(pending.workspace, made):
            console.say(warning)
        shared = sorted({change.note for change in made if change.note.startswith(IN_PROJECT)})
        places = [str(store.root)] * any(change.note not in shared for change in made) + shared
        console.require_yes(f"Write {count(len(made), 'change')} to {' and '.join(places)}?")
    events = [Event("applied", change, patches) for change, patches in result.made]
    events += [Event("refused", change) for change in refused]
    settled, files = {change.id for change in [*made, *refused, *result.needless]}, []
    with transaction(pending.workspace.state) as write:
        decided = write.decided_since(pending.ledger)
        if contested := [change for change in made if change.id in decided]:
            raise DreamError(
                f"Another command decided on {contested[0].id} ({contested[0].describe()}) meanwhile. "
                "Nothing was written.",
                "Run this again to see what is left.",
            )
        # What is held back stays too: the next dream proves it again and reports it if it has lapsed.
        write.add_waiting(change for change in pending.changes.values() if change.id not in decided)
        write.settle(settled)
        _mark_read(write.ledger.read, pending, result, settled)
        if events:
            run = str(pending.run.folder) if pending.run else ""
            files = write.commit("apply" if made else "refuse", events, edits_of(result.store), run=run).files
        else:
            write.save_ledger()
    lapsed = {change.id for change, why in result.held if why != NO_ROOM and change not in result.blocked}
    waiting = [change for change in pending.changes.values() if change.id not in settled | decided | lapsed]
    own, others = ([file.path for file in files if (file.storage == "store") == is_own] for is_own in (True, False))
    return Applied(made, refused, held_back, waiting, own, others)


def is_own_repository(workspace: Workspace) -> bool:
    root = git_root(workspace.store_path)
    return root is not None and resolved(root) == workspace.store_path != workspace.project.root


def commit_files(store: Path, files: list[str], changes: list[Change]) -> None:
    """Commit just these files, less any that git ignores. Whatever else is staged or edited stays so."""
    tracked = set((ask_git(store, "ls-files", "-z") or "").split("\0"))
    new = {path for path in files if (store / path).exists()} - Repository(store).ignored_among(files)
    paths = [literal(path) for path in files if path in tracked or path in new]
    message = f"Apply a dream: {count(len(changes), 'change')}\n\n" + "\n".join(
        f"- {change.describe()}" for change in changes
    )
    for arguments in (("add", "--all"), ("commit", "--quiet", "--only", "--file=-")):
        result = run_git(store, *arguments, "--", *paths, stdin=message.encode("utf-8", "replace"))
        if result.returncode:
            said = one_line((result.stderr or result.stdout).decode("utf-8", "replace"), 300)
            raise DreamError(
                f"The changes are written, but git did not commit them: {said}", f"Commit them in {store}."
            )


def ignored_shelf_warning(store: Path, files: list[str]) -> str:
    """A rule against hidden folders, such as `.*`, catches the shelf without anybody meaning it to."""
    shelved = [path for path in files if path.startswith(SHELF)]
    ignored = (
        Repository(store).ignored_among([INDEX, ".any/note.md", *shelved]) if shelved and git_root(store) else set()
    )
    if INDEX in ignored or ".any/note.md" not in ignored or ignored.isdisjoint(shelved):
        return ""
    return f"git ignores hidden folders here, so clones will lack the retired notes. Add `!{SHELF}` to .gitignore."


def personal_note_warning(workspace: Workspace, changes: list[Change]) -> str:
    personal = sorted({change.note for change in changes if isinstance(change, Add) and change.type in RULE_TYPES})
    store, project = workspace.store_path, workspace.project
    if not personal or not project.has_git or not is_within(store, project.root) or is_own_repository(workspace):
        return ""
    if ask_git(project.root, "check-ignore", "-q", "--", str(store / INDEX)) is not None:
        return ""
    return f"The project's git holds this store, so its clones will have these personal notes: {', '.join(personal)}."


def _choose(pending: PendingChanges, selection: Selection) -> tuple[list[Change], list[Change]]:
    known = {change.id: change for change, _ in pending.lapsed} | pending.changes
    hint = "`dream review --list` shows the changes that wait."
    only, skipped = (find_ids(list(known), given, hint) for given in (selection.only, selection.skip))
    reviewed = pending.ledger.reviewed
    chosen: list[Change] = []
    for name, change in pending.changes.items():
        has_own_yes = name in only or (not only and reviewed.get(name) == "accept")
        goes_with_the_rest = not only and not change.hold and name not in reviewed
        if name not in skipped and (has_own_yes or goes_with_the_rest):
            chosen += filter(None, [change.index_part() if selection.index_only else change])
    _require_one_answer(chosen, pending)
    answered = {change.question for change in chosen} - {""}
    skipped |= {
        name for name, change in pending.changes.items() if change.question in answered and change not in chosen
    }
    return chosen, [known[name] for name in sorted(skipped)]


def _require_one_answer(chosen: list[Change], pending: PendingChanges) -> None:
    """The sides of a question contradict each other, so none is written beside another, now or later."""
    sides = [change for change in chosen if change.question]
    latest = Decisions.of(pending.workspace.state).latest if sides else {}
    made = [event.change for event in latest.values() if event.decision == "applied"]
    for side in sides:
        for other in [*sides, *made] if side.id in latest else sides:
            if isinstance(other, Change) and other is not side and other.question == side.question:
                raise DreamError(
                    f"{side.id} and {other.id} are opposite answers to “{side.question}” Nothing was written.",
                    "Name one with `--only`." if other in sides else f"Run `dream undo {other.id}` first.",
                )


def _mark_read(progress: Progress, pending: PendingChanges, result: Replayed[Change], settled: set[str]) -> None:
    by_model = bool(pending.plan and pending.plan.read_by_model)
    if pending.run:
        # An earlier, partial apply of this run has already followed its own edits of these notes.
        is_again = any(
            write.run == str(pending.run.folder) and write.time >= pending.run.manifest.created
            for write in pending.workspace.state.standing_writes()
        )
        marks = {
            key: mark for key, mark in pending.run.marks_read().items() if not (is_again and key.startswith("note:"))
        }
        count_as_read(progress, marks, by_model)
        count_as_ended(progress, pending.run.manifest, marks)
    before, after = pending.context.store, result.store
    follow_own_edits(progress, before, after, by_model)
    # A condensing lapses once one of its notes is corrected. They count as unread, so that it is proposed afresh.
    for change in (change for change in pending.changes.values() if change.id not in settled):
        if isinstance(change, Condense) and any(before.text(path) != after.text(path) for path in change.originals):
            for path in change.originals:
                progress.by_model.pop(note_key(path), None)
