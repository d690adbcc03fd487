"""Lists every decision about a note, from the log that the write path keeps."""

import difflib
import posixpath
from dataclasses import dataclass
from pathlib import Path

from dream.changes.change import Logged, Skipped
from dream.changes.kinds.manual import ByKey
from dream.store.layout import off_shelf
from dream.util.errors import DreamError
from dream.util.paths import is_within, resolved
from dream.util.text import nfc
from dream.workspace.run import Run
from dream.workspace.workspace import Workspace


@dataclass(frozen=True)
class Step:
    time: str
    decision: str
    change: Logged


@dataclass(frozen=True)
class NoteHistory:
    note: str
    place: str
    """The note lies here now. The place is empty if the note is gone."""
    steps: list[Step]
    unproven: list[Skipped]
    """The last dream wanted these changes, and could not prove them or had them contradicted."""


def why(workspace: Workspace, name: str) -> NoteHistory:
    state, store = workspace.state, workspace.open_store()
    steps = [Step(write.time, event.decision, event.change) for write in state.writes() for event in write.events]
    ledger = state.ledger()
    steps += [Step("", "waiting", change) for change in ledger.waiting]
    last = Run(Path(ledger.last_run))
    unproven = last.plan().unproven if ledger.last_run and last.plan_path.exists() else []
    known = {off_shelf(path) for path in store.paths()}
    known |= {path for step in steps for path in _notes(step.change)} | {skipped.note for skipped in unproven}
    by_key = {step.change.key: step.change.note for step in steps if isinstance(step.change, ByKey)}
    note = by_key.get(nfc(name)) or _note_named(name, workspace, known)
    place = note if note in store else store.place_on_shelf(note)
    return NoteHistory(
        note, place, [step for step in steps if note in _notes(step.change)], [s for s in unproven if s.note == note]
    )


def _notes(change: Logged) -> set[str]:
    return {change.note, *change.footprint().files, *change.footprint().index_lines}


def _note_named(name: str, workspace: Workspace, known: set[str]) -> str:
    location = resolved(name)
    if location.is_file() and is_within(location, workspace.store_path):
        name = location.relative_to(workspace.store_path).as_posix()
    name = off_shelf(nfc(name).removeprefix("./"))
    by_stem = sorted(path for path in known if posixpath.basename(path) in (name, f"{name}.md"))
    if found := next((path for path in (name, f"{name}.md", *by_stem) if path in known), None):
        return found
    close = difflib.get_close_matches(name, known, 1)
    hint = f"Did you mean {close[0]}?" if close else "Give the note's file name, as the index links to it."
    raise DreamError(f"Neither the store nor dream's log has a note {name}.", hint)
