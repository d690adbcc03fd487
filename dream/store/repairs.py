"""The changes that mend the index itself: dead, missing and double entries."""

from dream.base.words import missing_specifics, share_in, specifics, stands_in
from dream.data.changes import Change
from dream.store.conflict import Conflict
from dream.store.faults import find_faults
from dream.store.folder import Store
from dream.store.index import index_of
from dream.store.index_edits import list_note, remove_entry, unlink, write_hook
from dream.store.layout import is_sub_index
from dream.store.note import all_said_by, note_of
from dream.store.relink import redirect_links

# Each returns the index text that it took out, which replay keeps on the shelf.


def relink(store: Store, change: Change) -> list[str]:
    if store.has_file(change.note):
        return []
    if not store.has_note(change.other):
        raise Conflict(f"{change.other} is no longer in the store")
    redirect_links(store, change.note, change.other, list(index_of(store).pages))
    return _list_once(store, change.other)


def list_unindexed(store: Store, change: Change) -> list[str]:
    if change.note not in store or change.note in index_of(store).targets:
        return []
    if not is_sub_index(change.note):
        list_note(store, change.note)
        return []
    # A sub-index that nothing led to brings its own faults with it.
    known = find_faults(store)
    list_note(store, change.note)
    brought = find_faults(store).beyond(known)
    dropped = [text for path in brought.dead for text in _drop_links(store, path)]
    return dropped + [text for path in brought.duplicate for text in _list_once(store, path)]


def unlist(store: Store, change: Change) -> list[str]:
    return [] if store.has_file(change.note) else _drop_links(store, change.note, keeps_words=bool(change.other))


def dedupe(store: Store, change: Change) -> list[str]:
    return _list_once(store, change.note)


def _drop_links(store: Store, path: str, keeps_words: bool = False) -> list[str]:
    dropped = []
    while links := index_of(store).links_to(path):
        if links[0].is_listed and not keeps_words:
            dropped.append(remove_entry(store, links[0]))
        else:
            dropped.append(links[0].line.visible.strip())
            unlink(store, links[0], names_path=keeps_words)
    return dropped


def _list_once(store: Store, path: str) -> list[str]:
    dropped = []
    while len(entries := index_of(store).entries_of(path)) > 1:
        surplus = entries[-1].hook
        dropped.append(remove_entry(store, entries[-1]))
        kept = index_of(store).entry_of(path)
        if kept and _says_more(store, path, surplus):
            write_hook(store, kept, "; ".join(filter(None, (kept.hook, surplus))))
    return dropped


def _says_more(store: Store, path: str, hook: str) -> bool:
    """Whether a second hook holds something that is neither in the note nor known to be outdated."""
    said, history = all_said_by(store, path), note_of(store, path).history
    if any(stands_in(specific, history) and not stands_in(specific, said) for specific in specifics(hook)):
        return False
    return bool(missing_specifics(hook, said)) or share_in(hook, said) < 0.5
