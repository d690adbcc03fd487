"""Keeps track of what counts as read. A source's mark is its last turn, and a note's is a digest of what it says."""

from collections.abc import Container, Mapping

from dream.journal.ledger import Progress
from dream.schema.corpus import Manifest
from dream.store.markdown.note import all_said_by
from dream.store.store import Store
from dream.util.dates import now
from dream.util.text import digest, one_line


def note_key(path: str) -> str:
    return f"note:{path}"


def note_mark(store: Store, path: str) -> str:
    return digest(one_line(all_said_by(store, path)), 16)


def count_as_read(progress: Progress, marks: Mapping[str, str], by_model: bool) -> None:
    """Count the sources as read up to their marks. What only `rules` has seen is still unread for a model."""
    (progress.by_model if by_model else progress.by_rules).update(marks)


def count_as_ended(progress: Progress, manifest: Manifest, read: Container[str]) -> None:
    """Record that a dream has ended. `read` holds the keys of the sources that it did not leave out."""
    unread = {key for key in manifest.marks if key not in read}
    progress.stamps.update({key: value for key, value in manifest.stamps.items() if key not in unread})
    progress.dreams.setdefault(manifest.created, now())


def follow_own_edits(progress: Progress, before: Store, after: Store, by_model: bool) -> None:
    """Keep a note read through dream's own edit of it, or no dream would ever be the last."""
    for path in after.own_notes():
        was_read = progress.by_model.get(note_key(path)) == note_mark(before, path) if path in before else by_model
        if was_read:
            progress.by_model[note_key(path)] = note_mark(after, path)


def copy_of(progress: Progress) -> Progress:
    return Progress(*map(dict, _tables(progress)))


def moved_since(earlier: Progress, later: Progress) -> Progress:
    """Return the earlier value of each mark that has moved, so that undo can put it back."""

    def moved(old: dict[str, str], new: dict[str, str]) -> dict[str, str]:
        return {key: old.get(key, "") for key, mark in new.items() if old.get(key) != mark}

    return Progress(*map(moved, _tables(earlier), _tables(later)))


def restore(progress: Progress, earlier: Progress) -> None:
    for marks, old in zip(_tables(progress), _tables(earlier), strict=True):
        marks.update(old)
        for key in [key for key, mark in old.items() if not mark]:
            del marks[key]


def _tables(progress: Progress) -> tuple[dict[str, str], ...]:
    return progress.by_model, progress.by_rules, progress.stamps, progress.dreams
