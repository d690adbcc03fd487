"""Takes back the last write, or one change from any write, without discarding later edits in silence."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path

from dream.changes.change import Change, Logged
from dream.changes.kinds.add import Add
from dream.changes.kinds.index_repair import ListNote
from dream.changes.kinds.manual import Purge
from dream.decide.instruction_file import edits_to_undo, with_amended_files_in
from dream.decide.pending import find_ids
from dream.journal.decisions import Decisions
from dream.journal.ledger import Event, Write, follow_own_edits
from dream.journal.state import State
from dream.journal.transaction import transaction
from dream.redact.redactor import PLACEHOLDER, Redactor
from dream.store.diffs import patches_between, unified_diff
from dream.store.layout import IN_PROJECT, INDEX, is_earlier_text, is_shelved, off_shelf
from dream.store.markdown.index import find_faults
from dream.store.revert import keep_sub_indexes_listed, recall_history, revert, text_before
from dream.store.store import Conflict, Store
from dream.store.writable import FileEdit, edit_of, edits_of
from dream.util.dates import to_the_minute
from dream.util.encodings import decode
from dream.util.errors import Console, DreamError
from dream.util.files import is_read_only, remove_empty_folders
from dream.util.shell import quoted
from dream.util.text import count, digest, nfc
from dream.workspace.workspace import Workspace


@dataclass(frozen=True)
class Undone:
    write: Write
    restored: int
    """This many files changed."""
    waiting: int
    """This many changes can be applied again."""


def undo_last(workspace: Workspace, console: Console, force: bool = False) -> Undone:
    """Take back the last write. A file that is as the write left it comes back byte for byte."""
    state = workspace.state
    writes = state.standing_writes()
    last = next((write for write in reversed(writes) if write.files or write.action == "write-off"), None)
    if writes and writes[-1].action == "purge":
        console.say("The last write was a purge, which cannot be taken back.")
    if last is None:
        raise DreamError(
            f"There is nothing to undo: dream has no standing write to {workspace.store_path}.",
            "`dream status` shows which store this is.",
        )
    store = workspace.open_store()
    last = with_amended_files_in(store, last, workspace.project.root)
    draft, contents = _as_before(workspace, store, last, console, force=force)
    instruction_edits = edits_to_undo(workspace, last, console, force=force)
    in_store = [name for name, data in contents.items() if data != store.encoded(nfc(name))]
    if not force:
        _require_write_is_here(store, last, list(contents), in_store, instruction_edits)
    if restored := len(instruction_edits) + len(in_store):
        _name_what_is_gone(store, last.events, console)
    purged = [event.change for event in last.events if PLACEHOLDER.search(event.change.wording.whole)]
    for change in purged if last.action == "apply" else ():
        console.say(f"{change.id} ({change.describe()}) cannot be applied again, since a purge took some of its text.")
    console.show_diff(unified_diff(store, draft, Redactor(workspace.settings.redact)))
    console.require_yes(f"Take back the {last.action} of {to_the_minute(last.time)} UTC ({_extent(last)})?")
    events = [Event("applied" if event.decision == "undone" else "returned", event.change) for event in last.events]
    modes = {name: file.mode for file in last.files for name in (file.path, nfc(file.path))}
    edits = [edit_of(store, name, data, modes.get(name)) for name, data in contents.items()]
    with transaction(state) as write:
        if all(standing.number != last.number for standing in state.standing_writes()):
            raise DreamError("Another dream command undid that write meanwhile.", "Nothing was written.")
        if last.action != "fix":  # Its repairs come from no plan, so they do not wait for review.
            returned = (event.change for event in events if event.decision == "returned")
            write.return_to_waiting(change for change in returned if isinstance(change, Change))
        write.commit("undo", events, instruction_edits + edits, undoes=last)
        remove_empty_folders(last.new_folders)
    return Undone(last, restored, len(last.events) - len(purged) if last.action == "apply" else 0)


def undo_change(workspace: Workspace, given_id: str, console: Console, force: bool = False) -> Logged:
    """Take back one change. It is then not proposed again without newer evidence."""
    state = workspace.state
    applied = {name: event for name, event in Decisions.of(state).latest.items() if event.decision == "applied"}
    event = applied[find_ids(list(applied), (given_id,), "`dream why NOTE` lists the changes applied to a note.").pop()]
    store, change = workspace.open_store(), event.change
    if isinstance(change, Purge):
        raise DreamError(f"{change.id} was a purge, which cannot be taken back.", "dream kept no copy of that note.")
    origin = next(write for write in reversed(state.standing_writes()) if event in write.events)
    origin = with_amended_files_in(store, origin, workspace.project.root)
    try:
        draft = _without_change(store, event, origin, state)
        worse = find_faults(draft).beyond(find_faults(store))
        # To take back a repair is to want its fault back.
        expected = {change.note, *change.footprint().files} - {change.footprint().creates}
        if not isinstance(change, ListNote) and {*worse.unindexed, *worse.dead, *worse.duplicate} - expected:
            raise Conflict(f"that would leave {worse.describe()}")
    except Conflict as conflict:
        raise DreamError(
            f"Cannot take back {change.id} ({change.describe()}) alone: {conflict}. Nothing was written.",
            f"Undo the later change first (`dream why {quoted(change.note)}` lists them), or edit the file yourself.",
        ) from None
    draft.moved_from = _moves_back(event, store, draft)
    _name_what_is_gone(store, [event], console)
    instruction_edits = edits_to_undo(workspace, origin, console)
    if not force:
        written = [patch.path for patch in event.patches]
        _require_write_is_here(store, origin, written, draft.changed_from(store), instruction_edits)
    console.show_diff(unified_diff(store, draft, Redactor(workspace.settings.redact)))
    console.require_yes(f"Take back {change.id} ({change.describe()})?")
    undone = Event("undone", change, patches_between(store, draft))
    with transaction(state) as write:
        follow_own_edits(write.ledger.read, store, draft, by_model=True)
        write.commit("undo-one", [undone], instruction_edits + edits_of(draft))
    return change


def _without_change(store: Store, event: Event, origin: Write, state: State) -> Store:
    change, as_written = event.change, partial(_as_written, state, origin, by=event)
    # The facts of one note share its blurb and description, so one's patches do not fit once others come or go.
    if isinstance(change, Add) and store.text(change.note) != as_written(change.note):
        undone = (old.change for old in Decisions.of(state).latest.values() if old.decision == "undone")
        has_lost_its_first = any(isinstance(old, Add) and not old.joins and old.note == change.note for old in undone)
        with suppress(Conflict):
            change.take_out(draft := store.fork(), written={patch.path for patch in event.patches})
            if change.note in draft or has_lost_its_first:
                return draft
    draft = store.fork()
    revert(draft, recall_history(draft, event.patches, as_written), as_written)
    keep_sub_indexes_listed(draft, event.patches)
    return draft


def _require_write_is_here(
    store: Store, write: Write, written: list[str], changing: list[str], instruction_edits: list[FileEdit]
) -> None:
    """Raise if the files here lack the write, which would use the undo up and leave the write standing elsewhere."""

    def places(names: list[str]) -> set[Path]:
        return {store.disk.location(name) if name.startswith(IN_PROJECT) else store.root for name in names}

    lacking = sorted(places(written) - places(changing))
    lacking += [] if instruction_edits else [Path(file.path) for file in write.files_in("instruction-file")]
    if lacking:
        raise DreamError(
            f"{lacking[0]} does not hold the {write.action} of {to_the_minute(write.time)} UTC. Nothing was written.",
            "If that is on another git branch or in a stash, go there and undo it. "
            "If you took it out yourself, `--force` records it as undone.",
        )
    for path in [*(store.disk.location(nfc(name)) for name in changing), *(Path(e.path) for e in instruction_edits)]:
        if is_read_only(path):
            raise DreamError(f"{path} is read-only. Nothing was written.", "Make it writable, or pass `--force`.")


def _extent(write: Write) -> str:
    if write.action == "write-off":
        return count(len(write.marks_before.by_model), "source")
    return count(len(write.events), "change")


def _as_before(
    workspace: Workspace, store: Store, write: Write, console: Console, *, force: bool
) -> tuple[Store, dict[str, bytes | None]]:
    """Return the store as it was before the write, with later edits kept, and the bytes of each file to restore."""
    draft, contents, conflicts, discarded = store.fork(), dict[str, bytes | None](), [], []
    is_edited = False
    for file in write.files_in("store"):
        path = nfc(file.path)
        before, after = workspace.state.blob(file.before), workspace.state.blob(file.after)
        name = path if path in store else file.path
        if store.encoded(path) not in (before, after):
            is_edited = True
            try:
                patches = [patch for event in reversed(write.events) for patch in event.patches if patch.path == path]
                revert(draft, patches, partial(_as_written, workspace.state, write))
                contents[name] = draft.encoded(path)
                if path in draft:
                    console.say(f"{path} was edited after that write; those edits are kept.")
                continue
            except (Conflict, DreamError) as conflict:
                conflicts.append(str(conflict).rstrip("."))
                discarded.append(path)
        contents[name] = before
        draft.put(path, None if before is None else decode(before)[0])
    if conflicts and not force:
        raise DreamError(
            f"Undoing would discard later edits: {'; '.join(conflicts)}. Nothing was written.",
            "`dream undo ID` takes back single changes. `dream undo --force` restores the files anyway, "
            "and keeps a copy of them in the state directory.",
        )
    if conflicts:
        console.say(f"Discarding later edits: {'; '.join(conflicts)}.")
    for path in discarded:
        if data := store.encoded(path):
            console.say(f"A copy of {path} as it is now stays in {workspace.state.blob_path(digest(data))}.")
    if is_edited:
        with suppress(Conflict):
            if keep_sub_indexes_listed(draft, (patch for event in write.events for patch in event.patches)):
                contents[INDEX] = draft.encoded(INDEX)
        worse = find_faults(draft).beyond(find_faults(store))
        for path in worse.dead:
            console.say(f"The index will still link to {path}. `dream check-index --fix` drops a dead link.")
        for path in worse.unindexed:
            console.say(f"No index will lead to {path}. `dream run --backend rules` proposes a line for it.")
        for path in worse.duplicate:
            console.say(f"The index will list {path} twice. `dream check-index --fix` keeps one entry.")
    for event in write.events:
        draft.moved_from |= _moves_back(event, store, draft)
    return draft, contents


def _as_written(state: State, write: Write, path: str, by: Event | None = None) -> str:
    """Return the file as the whole write left it, or as it was just after one of its changes."""
    text = next((decode(state.blob(file.after) or b"")[0] for file in write.files if nfc(file.path) == path), "")
    later = write.events[write.events.index(by) + 1 :] if by else []
    patches = (patch for event in reversed(later) for patch in event.patches if patch.path == path)
    return reduce(text_before, patches, text)


def _name_what_is_gone(store: Store, events: list[Event], console: Console) -> None:
    for path in (patch.path for event in events for patch in event.patches if patch.created):
        if path not in store and not is_shelved(path):
            console.say(f"{path} is gone already. If it was renamed, it stays under its new name.")


def _moves_back(event: Event, store: Store, draft: Store) -> dict[str, str]:
    """Return where each note comes off the shelf from, so that it keeps its encoding and mode, and shows as a move."""
    made = (patch.path for patch in event.patches if patch.created and not is_earlier_text(patch.path))
    leaving = {path for path in made if path in store and path not in draft}
    by_name = {re.sub(r"-\d+(?=\.\w+$)", "", off_shelf(path)): path for path in leaving}
    by_name |= {off_shelf(path): path for path in leaving}
    returning = (patch.path for patch in event.patches if patch.removed and patch.path in draft)
    return {path: by_name[off_shelf(path)] for path in returning if off_shelf(path) in by_name}
