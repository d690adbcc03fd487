"""Whether a note that is to leave the index is still the one that the dream judged."""

from dream.base.text import digest
from dream.base.words import terms
from dream.data.changes import Change
from dream.proof.refusal import Refusal
from dream.store.folder import Store
from dream.store.index import index_of
from dream.store.note import Note


def require_text_as_read(note: Note, change: Change) -> None:
    """Replay checks this too, but by then the change would have outranked a fresh one."""
    if note.live_digest != change.base:
        raise Refusal(f"{note.path} has changed since the dream read it")


def require_labels_as_read(store: Store, note: Note, change: Change) -> None:
    """A hook that only repeats the note, as one from `check-index --fix` does, is no news."""
    labels = _labels(store, note) if change.base_labels else {}
    known = {name: text for name, text in labels.items() if digest(text, 8) in change.base_labels}
    said = terms("\n\n".join([note.live, *known.values()]))
    for name, text in labels.items():
        if name not in known and text and (name == "pin" or terms(text) - said):
            raise Refusal(f"the {name} of {note.path} has changed since the dream read it")


def label_digests(store: Store, note: Note) -> list[str]:
    return [digest(text, 8) for text in _labels(store, note).values()]


def _labels(store: Store, note: Note) -> dict[str, str]:
    return {
        "hook": index_of(store).hook_of(note.path),
        "description": note.description,
        "pin": note.front.get("pinned"),
    }
