"""The store as a source: the notes that are new, edited, or overtaken by git since a model last read them."""

from collections.abc import Iterator

from dream.base.secrets import Redactor
from dream.base.text import printable
from dream.data.manifest import Manifest, SourceAccount
from dream.data.turns import Passage
from dream.export.clip import size
from dream.proof.repository import Repository
from dream.proof.stale import find_stale_paths
from dream.store.folder import Store
from dream.store.marks import note_key, note_mark
from dream.store.note import note_of
from dream.store.view import show_note
from dream.workspace.workspace import Workspace


def unread_notes(workspace: Workspace, store: Store, read: dict[str, str]) -> dict[str, dict[str, str]]:
    """For each note to read, the marks that reading it will set."""
    marks = {path: {note_key(path): note_mark(store, path)} for path in store.own_notes()}
    for stale in find_stale_paths(store, Repository(workspace.project.root)):
        marks[stale.note][f"git:{stale.note}:{stale.result.path}"] = stale.result.commit
    return {path: own for path, own in marks.items() if not own.items() <= read.items()}


def note_passages(
    store: Store, notes: dict[str, dict[str, str]], manifest: Manifest, redactor: Redactor
) -> Iterator[Passage]:
    """Also enters each note in the manifest. A note's History is dropped: it is not live."""
    for path, marks in notes.items():
        total = len(store.disk.read_bytes(path))
        history = min(total, size(note_of(store, path).history))
        label = printable(path)
        location = printable(str(store.disk.location(path)))
        manifest.sources.append(
            SourceAccount(
                note_key(label),
                "store",
                "store",
                location,
                label,
                total,
                total - history,
                0,
                history,
                turns=1,
            )
        )
        manifest.marks |= marks
        yield Passage("note", "", redactor.clean_printable(show_note(store, path)), source=label)
