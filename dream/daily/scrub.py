"""Takes a purged note out of the state directory, and leaves the writes to other notes fit to be undone."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
import orjson

from dream.base import records
from dream.base.encodings import decode
from dream.base.errors import DreamError
from dream.base.files import remove_scratch_files
from dream.base.locks import is_held_elsewhere
from dream.base.text import count, nfc, split_lines
from dream.changes.change import C
from dream.changes.manual import ByKey, Purge
from dream.daily.leak import Leak
from dream.journal.ledger import Event, Ledger, Write
from dream.journal.state import State
from dream.journal.transaction import Transaction
from dream.workspace.expiry import remove_runs, runs_in
from dream.workspace.run_folders import LOCK, MARKER

_NO_PROSE = {"kind", "note", "other", "id", "key", "author", "type", "base", "base_labels", "hold", "proved_at"}
_KEPT = ("ledger.json", "lock", "writes", "blobs", "batches.json", "batches.lock")


def scrub_state(transaction: Transaction, leak: Leak) -> list[str]:
    """Take the leak out of the state directory, and return what to tell the user."""
    state, ledger = transaction.state, transaction.ledger
    writes = state.writes()
    notices = _remove_runs(state, [ledger.last_run, *(write.run for write in writes)], leak)
    state.vectors_path.unlink(missing_ok=True)  # Much of a short text can be read from its embedding.
    for item in (item for item in state.folder.iterdir() if item.name not in (*_KEPT, "runs")):
        for file in _files(item):
            if _holds(file, leak):
                file.unlink()
    dropped = [change for change in ledger.waiting if leak.is_in(_strings_in(records.plain(change)))]
    transaction.settle({change.id for change in dropped})
    ledger.signals = [signal for signal in ledger.signals if not leak.is_in(_strings_in(records.plain(signal)))]
    for marks in (ledger.read.by_model, ledger.read.by_rules):
        _drop_marks(marks, leak)
    transaction.save_ledger()
    # The purge's own record goes last: until then a second purge can still find what to look for.
    for write in writes:
        before = records.to_json(write)
        _scrub_write(state, write, leak)
        if records.to_json(write) != before:
            state.save_write(write)
    remove_unused_blobs(state)
    return notices + ([f"Dropped {count(len(dropped), 'waiting change')} that held it."] if dropped else [])


def other_holders(state: State, checkouts: tuple[Path, ...], leak: Leak) -> Iterator[Path]:
    """Yield the state directories that hold the leak, of the project's other checkouts and of moved stores."""
    for path in sorted(state.folder.parent.glob(f"*/{state.ledger_path.name}")):
        with suppress(DreamError, OSError):
            store = Path(records.load(path, Ledger, "").store)
            is_kin = not store.exists() or any(map(store.is_relative_to, checkouts))
            if path != state.ledger_path and is_kin and _holds(path.parent, leak):
                yield path.parent


def remove_unused_blobs(state: State) -> None:
    """Remove scratch files, and the snapshots that no write names. The caller holds the lock."""
    remove_scratch_files(state.folder)
    remove_scratch_files(state.write_path(1).parent)
    needed = {name for write in state.writes() for file in write.files for name in (file.before, file.after)}
    for blob in state.folder.glob("blobs/*"):
        if blob.name not in needed:
            blob.unlink()


def _remove_runs(state: State, logged: list[str], leak: Leak) -> list[str]:
    """Remove every run if one holds the leak, since another may hold it in other words."""
    places = {*runs_in(state.folder), *map(Path, filter(None, logged))}
    holders = sorted(run for run in places if (run / MARKER).is_file() and _holds(run, leak))
    removed = remove_runs(state.folder) if holders else []
    notices = [f"Removed {count(len(removed), 'run')}; their other changes still wait."] if removed else []
    for run in (run for run in holders if _holds(run, leak)):
        is_busy = is_held_elsewhere(run / LOCK)
        remedy = (
            "A dream is working in it; run `dream clean --answers` when that ends" if is_busy else "Delete that folder"
        )
        notices.append(f"{run} holds it too. {remedy}.")
    return notices


def _scrub_write(state: State, write: Write, leak: Leak) -> None:
    def is_about_it(event: Event) -> bool:
        return event.change.note in leak.paths or isinstance(event.change, Purge)

    if all(map(is_about_it, write.events)) and write.events:
        write.files = []
    write.files = [file for file in write.files if nfc(file.path) not in leak.paths]
    for file in write.files:
        file.before, file.after = (
            _scrubbed_blob(state, name, nfc(file.path), leak) for name in (file.before, file.after)
        )
    write.events = [
        event
        for event in write.events
        if isinstance(event.change, Purge) or not is_about_it(event) or event.decision == "refused"
    ]
    for event in write.events:
        if isinstance(event.change, Purge):
            event.patches, event.change.files = [], []
            event.change.key = "" if leak.is_in_name(f"{event.change.key}.md") else event.change.key
            continue
        if not isinstance(event.change, ByKey) or leak.is_in(event.change.wording.body):
            event.change = _scrubbed_change(event.change, leak)
        event.patches = [patch for patch in event.patches if patch.path not in leak.paths]
        for patch in event.patches:
            for hunk in patch.hunks:
                hunk.old, hunk.new = (
                    split_lines(leak.without(patch.path, "".join(side))) for side in (hunk.old, hunk.new)
                )
                hunk.above, hunk.below = (leak.without(patch.path, line) for line in (hunk.above, hunk.below))
    for marks in (write.marks_before.by_model, write.marks_before.by_rules):
        _drop_marks(marks, leak)


def _scrubbed_change(change: C, leak: Leak) -> C:
    fields = records.plain(change)
    for name in fields.keys() - _NO_PROSE:
        fields[name] = records.map_strings(fields[name], leak.scrub)
    if change.note in leak.paths:
        fields["note"] = leak.scrub(change.note)
    return msgspec.convert(fields, type(change))


def _scrubbed_blob(state: State, name: str, path: str, leak: Leak) -> str:
    text, encoding = decode(state.blob(name) or b"")
    clean = leak.without(path, text)
    return name if clean == text else state.keep_blob(encoding.encode(clean))


def _drop_marks(marks: dict[str, str], leak: Leak) -> None:
    for key in [key for key in marks if leak.paths.intersection(key.split(":")[1:2])]:
        del marks[key]


def _files(place: Path) -> list[Path]:
    return [path for path in (place, *place.rglob("*")) if path.is_file()] if place.is_dir() else [place]


def _holds(place: Path, leak: Leak) -> bool:
    return place.exists() and any(leak.is_in(_text_of(file)) for file in _files(place))


def _text_of(file: Path) -> str:
    """Return the file's text. JSON escapes quotes and line ends, so its strings are returned as they read."""
    text = decode(file.read_bytes())[0]
    try:
        return _strings_in(orjson.loads(text))
    except orjson.JSONDecodeError:
        return text


def _strings_in(value: object) -> str:
    if isinstance(value, dict | list | tuple):
        return "\n".join(map(_strings_in, value.items() if isinstance(value, dict) else value))
    return value if isinstance(value, str) else ""
