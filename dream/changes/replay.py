"""Puts changes onto the store as it stands. Preview, review and apply all go through here."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Generic

from dream.changes.change import C
from dream.store.diffs import Patch, patches_between
from dream.store.layout import DROPPED_LINES, INDEX
from dream.store.markdown.index import find_faults, index_of
from dream.store.markdown.index_edits import list_note
from dream.store.markdown.note_edits import event_line, marked
from dream.store.store import Conflict, Store
from dream.store.writable import require_writable
from dream.util.dates import now
from dream.util.text import newline_of, with_newlines


@dataclass
class Replayed(Generic[C]):
    store: Store
    made: list[tuple[C, list[Patch]]] = field(default_factory=list)
    held: list[tuple[C, str]] = field(default_factory=list)
    blocked: list[C] = field(default_factory=list)
    """These held changes are sound, and wait only for the owner to mend or unlock a file."""
    needless: list[C] = field(default_factory=list)
    """Changes that found the store already as they would leave it."""


def replay(store: Store, changes: Iterable[C], index_only: bool = False) -> Replayed[C]:
    """Return the store after the changes. One that does not fit is held back and leaves no trace."""
    ordered = sorted(changes, key=lambda change: (change.ORDER, change.time))
    result = _replay(store, ordered, index_only, gate_each=False)
    # Checking the gates after every change is slow, so it is done only to find a culprit.
    if find_faults(result.store).beyond(find_faults(store)):
        return _replay(store, ordered, index_only, gate_each=True)
    return result


def _replay(store: Store, changes: list[C], index_only: bool, gate_each: bool) -> Replayed[C]:
    result, today = Replayed[C](store), now()[:10]
    for change in changes:
        draft = result.store.fork()
        try:
            dropped = change.apply(draft, today)
            _relist_orphans(result.store, draft)
            if dropped and not index_only:
                _keep_on_shelf(draft, dropped, today)
            patches = patches_between(result.store, draft)
            try:
                for patch in patches:
                    require_writable(draft, patch.path, is_purge=change.ERASES)
            except Conflict:
                result.blocked.append(change)
                raise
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


def _relist_orphans(before: Store, after: Store) -> None:
    """A note that was only mentioned in text that went gets a line of its own."""
    for path in sorted(index_of(before).targets - index_of(after).targets):
        if after.has_note(path) and path not in index_of(after).targets:
            list_note(after, path)


def _keep_on_shelf(store: Store, dropped: list[str], today: str) -> None:
    text = store.text(DROPPED_LINES) or with_newlines(
        marked(f"# Lines taken out of {INDEX}\n\n", "It is only a record."), newline_of(store.text(INDEX))
    )
    text += "" if text.endswith(("\n", "\r")) else "\n"
    lines = "".join(event_line(today, line.strip().removeprefix("- ")) + "\n" for line in dropped)
    store.put(DROPPED_LINES, text + with_newlines(lines, newline_of(text)))
