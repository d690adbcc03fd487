"""Puts changes onto the store as it stands. Preview, review and apply all go through here."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import get_args

from dream.base.dates import now
from dream.base.text import newline_of, with_newlines
from dream.data.changes import Change, Kind
from dream.data.ledger import Patch
from dream.store import day_changes, note_changes, regroup, repairs
from dream.store.conflict import Conflict
from dream.store.faults import find_faults
from dream.store.folder import Store
from dream.store.history import event_line
from dream.store.index import index_of
from dream.store.index_edits import list_note
from dream.store.layout import DROPPED_LINES, INDEX
from dream.store.patches import patches_between
from dream.store.unfit import require_writable

_ORDER = {kind: place for place, kind in enumerate(get_args(Kind))}
_ON_NOTES = {
    "add": note_changes.add,
    "update": note_changes.update,
    "rehook": note_changes.rehook,
    "split": note_changes.split,
    "merge": note_changes.merge,
    "retire": note_changes.retire,
    "remember": day_changes.remember,
    "forget": day_changes.forget,
    "purge": day_changes.purge,
}
_ON_INDEX = {
    "relink": repairs.relink,
    "list": repairs.list_unindexed,
    "unlist": repairs.unlist,
    "dedupe": repairs.dedupe,
    "group": regroup.group,
    "spill": regroup.spill,
}


@dataclass
class Replayed:
    store: Store
    made: list[tuple[Change, list[Patch]]] = field(default_factory=list)
    held: list[tuple[Change, str]] = field(default_factory=list)
    needless: list[Change] = field(default_factory=list)
    """Changes that found the store already as they would leave it."""


def replay(store: Store, changes: Iterable[Change], index_only: bool = False) -> Replayed:
    """The store after the changes. One that does not fit is held back and leaves no trace."""
    ordered = sorted(changes, key=lambda change: (_ORDER[change.kind], change.time))
    result = _replay(store, ordered, index_only, gate_each=False)
    # Checking the gates after every change is slow, so it is done only to find a culprit.
    if find_faults(result.store).beyond(find_faults(store)):
        return _replay(store, ordered, index_only, gate_each=True)
    return result


def _replay(store: Store, changes: list[Change], index_only: bool, gate_each: bool) -> Replayed:
    result, today = Replayed(store), now()[:10]
    for change in changes:
        draft = result.store.fork()
        try:
            dropped = _make(draft, change, today)
            _relist_orphans(result.store, draft)
            if dropped and not index_only:
                _keep_on_shelf(draft, dropped, today)
            patches = patches_between(result.store, draft)
            for patch in patches:
                require_writable(draft, patch.path, is_purge=change.kind == "purge")
            if gate_each and (worse := find_faults(draft).beyond(find_faults(store))):
                raise Conflict(f"it would leave {worse.describe()}")
        except Conflict as conflict:
            result.held.append((change, str(conflict)))
            continue
        if patches:
            result.store = draft
            result.made.append((change, patches))
        else:
            result.needless.append(change)
    return result


def _make(store: Store, change: Change, today: str) -> list[str]:
    """Returns the index text that went and that no note records."""
    if change.kind in _ON_INDEX:
        return _ON_INDEX[change.kind](store, change)
    if change.kind == "fold":
        regroup.fold(store, change)
        return []
    old_entry = index_of(store).entry_of(change.note) if change.kind == "rehook" else None
    _ON_NOTES[change.kind](store, change, today)
    if old_entry and old_entry.hook and old_entry.hook != index_of(store).hook_of(change.note):
        return [f"[{old_entry.title}]({change.note}) — {old_entry.hook}"]
    return []


def _relist_orphans(before: Store, after: Store) -> None:
    """A note that was only mentioned in text that went gets a line of its own."""
    for path in sorted(index_of(before).targets - index_of(after).targets):
        if after.has_note(path) and path not in index_of(after).targets:
            list_note(after, path)


def _keep_on_shelf(store: Store, dropped: list[str], today: str) -> None:
    text = store.text(DROPPED_LINES) or with_newlines(
        f"# Lines taken out of {INDEX}\n\n", newline_of(store.text(INDEX))
    )
    text += "" if text.endswith(("\n", "\r")) else "\n"
    lines = "".join(event_line(today, line.strip().removeprefix("- ")) + "\n" for line in dropped)
    store.put(DROPPED_LINES, text + with_newlines(lines, newline_of(text)))
