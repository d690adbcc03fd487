"""Every copy of the one note that a purge names, and of no other: a purge cannot be taken back."""

from collections.abc import Iterator

from dream.base.encodings import decode
from dream.base.errors import DreamError
from dream.base.text import nfc
from dream.changes.manual import shelved_name
from dream.daily.memories import plain_key
from dream.journal.state import State
from dream.store.folder import Store
from dream.store.layout import DROPPED_LINES, SHELF, is_note
from dream.store.note import Note, note_of, parse_note


def versions_of(key: str, store: Store, state: State) -> list[Note]:
    """Return the note as it stands, on the shelf, and in the snapshots, where alone an undone one is found."""
    copies = list(dict.fromkeys(_all_copies(store, state)))
    named = [note for note in copies if _key_of(note) == key]
    named = named or [note for note in copies if key in (_origin(note), _origin(note)[:-3], note.stem)]
    origins = {_origin(note) for note in named}
    # A second note of one name is shelved as NAME-2.md.
    origins -= {_origin(n) for n in named for other in origins - {_origin(n)} if shelved_name(other).fullmatch(n.path)}
    if len(origins) > 1:
        raise DreamError(
            f"Several notes have gone by “{key}”: {', '.join(sorted(origins))}. Nothing was purged.",
            "Name the one that you mean by its path.",
        )
    return [
        note
        for origin in origins
        for note in copies
        if (note.path == origin or shelved_name(origin).fullmatch(note.path)) and _key_of(note) == _key_of(named[0])
    ]


def _all_copies(store: Store, state: State) -> Iterator[Note]:
    """Yield every copy of every note: live notes first, and then the newest."""
    paths = sorted(store.paths(), key=lambda path: (path.startswith(SHELF), path))
    yield from (note_of(store, path) for path in paths if _holds_a_note(path) and not store.leads_outside(path))
    for file in (file for write in reversed(state.writes()) for file in write.files_in("store")):
        if _holds_a_note(path := nfc(file.path)):
            texts = (decode(data)[0] for name in (file.after, file.before) if (data := state.blob(name)))
            yield from (parse_note(path, text) for text in texts)


def _holds_a_note(path: str) -> bool:
    return is_note(path) or (path.startswith(SHELF) and path != DROPPED_LINES)


def _origin(note: Note) -> str:
    return note.path.removeprefix(SHELF)


def _key_of(note: Note) -> str:
    return plain_key(note.front.get("name") or note.stem)
