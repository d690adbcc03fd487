"""`dream forget` shelves a memory and leaves a tombstone in the log.

With `--purge` it finds every copy and takes it out of the state directory too. Other writes stay fit to be undone.
"""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import orjson

from dream.changes.change import C
from dream.changes.kinds.manual import ByKey, Forget, Purge
from dream.journal.decisions import fingerprint
from dream.journal.ledger import Event, Ledger, Progress, Write
from dream.journal.state import State
from dream.journal.transaction import Transaction
from dream.memories.lookup import no_such_key
from dream.memories.memories import Response, derived_key, memories_of, named, plain_key
from dream.memories.writing import Author, writing
from dream.redact.redactor import Redactor
from dream.store.layout import INDEX, is_dropped_lines, is_earlier_text, is_note, is_shelved, is_sub_index, off_shelf
from dream.store.markdown.index_edits import link_target
from dream.store.markdown.note import Note, note_of, parse_note
from dream.store.store import Store, StoreTraits
from dream.util import records
from dream.util.dates import now
from dream.util.encodings import decode
from dream.util.errors import DreamError
from dream.util.files import is_held_elsewhere, remove_scratch_files, write_private
from dream.util.git import ask_git, git_root, literal
from dream.util.markdown import sentences
from dream.util.text import count, digest, nfc, one_line, split_lines
from dream.workspace.run_folders import LOCK, MARKER, remove_runs, runs_in
from dream.workspace.workspace import Workspace

_SUSPECT = re.compile(r"(?<![\w+-])(?=[\w+-]*\d)(?=[\w+-]*[A-Za-z]{2})[\w+-]{7,}", re.A)
_SHORTEST_PASSAGE = 12
_GONE = "[REDACTED:purged]"
_NO_PROSE = {"kind", "note", "other", "id", "key", "author", "type", "base", "base_labels", "hold", "proved_at"}
_KEPT = ("ledger.json", "lock", "writes", "blobs", "batches.json", "batches.lock", "runs")


def forget(workspace: Workspace, key: str, author: Author) -> Response:
    with writing(workspace) as write:
        memory = named(memories_of(write.store), key)
        if memory is None:
            return _not_found(write.store, key)
        change = Forget(note=memory.path, reason=f"Forgotten by {author.name}.", key=memory.key, author=author.name)
        change.fingerprint, change.proved_at = fingerprint(memory.text), now()
        write.save("forget", change, write.draft(change))
    return Response(
        {"deleted": "true", "key": memory.key},
        f"Forgot [{memory.key}]. Its text stays on the shelf, and `dream undo` brings it back.",
        [f"Store: {workspace.store_path}", *write.notices],
    )


def purge(workspace: Workspace, key: str, author: Author) -> Response:
    with writing(workspace) as write:
        store, versions = write.store, _versions_of(plain_key(key), write.store, workspace.state)
        if not versions:
            _remove_unused_blobs(workspace.state)  # The last step of an interrupted purge, or what a rollback left.
            workspace.state.purge_marker.unlink(missing_ok=True)
            return _not_found(store, key)
        leak = Leak.of(versions, store, Redactor(workspace.settings.redact))
        # A name that was made from the text may hold the secret too.
        name = off_shelf(versions[0].path)
        name = f"purged-{digest(name, 4)}.md" if leak.is_in_name(name) else name
        change = Purge(note=name, reason=f"Purged by {author.name}.", key=plain_key(key), author=author.name)
        change.files = sorted(path for path in leak.paths if path in store)
        change.fingerprint, change.proved_at = fingerprint(versions[0].live), now()
        draft = write.draft(change).fork()
        others = _sweep(draft, leak)
        write_private(workspace.state.purge_marker, "")
        write.save("purge", change, draft)
        notices = [f"Removed {path}." for path in change.files if not leak.is_in_name(path)]
        notices += _scrub_state(write.transaction, leak, versions)
        workspace.state.purge_marker.unlink()
    notices += store.too_large()
    notices += [f"The secret also stood in {path}, and is redacted there." for path in others]
    notices += [
        f"{path} shares a word with it that may be a secret, and was left alone."
        for path in sorted(draft.paths())
        if not draft.is_skipped(path) and any(word in draft.text(path) for word in leak.suspects)
    ]
    return Response(
        {"deleted": "true", "key": key},
        "Purged the memory from the store and from its state directory. This cannot be undone.",
        [f"Store: {workspace.store_path}", *write.notices, *notices, *_held_elsewhere(workspace, store.traits, leak)],
    )


@dataclass(frozen=True)
class Leak:
    """A leak is all that could give a purged note away: its paths, its secrets and its sentences."""

    paths: frozenset[str]
    former_paths: frozenset[str]
    """Another memory has got these file names since."""
    secrets: list[str]
    """Secrets are known by their form, so they are redacted in other notes too."""
    suspects: list[str]
    """A suspect has letters and digits. It may be a secret of unknown form, or only a commit or a version."""
    passages: list[str]

    @classmethod
    def of(cls, versions: list[Note], store: Store, redactor: Redactor) -> "Leak":
        versions = list(dict.fromkeys(versions))
        secrets = {note.text[found.start : found.end] for note in versions for found in redactor.notice(note.text)}
        secrets = {secret for secret in secrets if len(secret) >= 6 and not secret.isalpha()} | set(redactor.known)
        texts = [
            text for note in versions for text in (note.live, note.description, *re.findall("“(.*)”", note.history))
        ]
        passages = {part for text in texts for sentence in sentences(text) for part in (sentence, one_line(sentence))}
        passages = {passage.rstrip(".…") for passage in passages if len(passage) >= _SHORTEST_PASSAGE}
        suspects = {word for text in texts for word in _SUSPECT.findall(text)} - secrets
        paths = {path for note in versions for path in (note.path, off_shelf(note.path))}
        former = frozenset(path for path in paths if path in store and note_of(store, path) not in versions)
        longest_first = (sorted(found, key=len, reverse=True) for found in (secrets, suspects, passages))
        return cls(frozenset(paths - former), former, *longest_first)

    def is_in(self, text: str) -> bool:
        return self.scrub(text) != text

    def is_in_name(self, path: str) -> bool:
        stem = derived_key(posixpath.basename(path)[:-3])
        is_derived = any(derived_key(passage).startswith(stem) for passage in self.passages) and stem.count("-") > 1
        return is_derived or any(derived_key(word)[:12] in path.lower() for word in self.secrets + self.suspects)

    def redact(self, text: str) -> str:
        return _replaced(text, self.secrets)

    def scrub(self, text: str) -> str:
        """Take every trace out of text that is only a record, where taking too much loses no memory."""
        names = [off_shelf(path)[:-3] for path in self.paths if self.is_in_name(path)]
        return _replaced(text, [*self.passages, *self.secrets, *self.suspects, *names])

    def without(self, path: str, text: str) -> str:
        """Clean an earlier state of another file: an index loses the note's lines, and a note only the secrets."""
        if self.paths and (path == INDEX or is_dropped_lines(path) or is_sub_index(path)):
            names = {name for own in self.paths for name in (own, link_target(path, own), f"[[{own[:-3]}]]")}
            link = re.compile(rf"(?<![\w./-])(?:\./)?(?:{'|'.join(map(re.escape, names))})")
            lines = []
            for line in split_lines(text):
                if not link.search(line):
                    lines.append(line)
                elif len(set(re.findall(r"[^\s(\[`]+\.md", line))) > 1:
                    lines.append(self.scrub(line))  # Other notes are listed on it too.
            text = "".join(lines)
        return self.redact(text)


def _not_found(store: Store, key: str) -> Response:
    return Response({"found": "false", "key": key}, "", [no_such_key(store, key)], found=False)


def _sweep(draft: Store, leak: Leak) -> list[str]:
    """Redact the secret throughout the draft, and return the other files that held it."""
    held = []
    for path in sorted(path for path in draft.paths() if path not in draft.disk.symlinks):
        text = draft.text(path)
        held += [path] if leak.redact(text) != text and not is_dropped_lines(path) else []
        if (clean := leak.without(path, text) if is_dropped_lines(path) else leak.redact(text)) != text:
            draft.put(path, clean)
    return held


def _held_elsewhere(workspace: Workspace, traits: StoreTraits, leak: Leak) -> Iterator[str]:
    store = workspace.store_path
    for name, text in workspace.instruction_files().items():
        if leak.is_in(text):
            yield f"{name} holds some of it too, and was left alone."
    for folder in _other_holders(workspace.state, workspace.project.checkouts, leak):
        yield f"{folder} holds it too, for another place of this project. Purge it there, or delete that folder."
    if traits.is_database:
        yield f"{traits.name}' database history, its remotes and its exports may still hold it."
    elif root := git_root(store):
        every_path = map(literal, leak.paths | leak.former_paths)
        commits = (ask_git(store, "log", "--all", "--reflog", "--format=%h", "--", *every_path) or "").split()
        if commits:
            listed = ", ".join(commits[:10]) + (", …" if len(commits) > 10 else "")
            yield (
                f"git still holds it: {count(len(commits), 'commit')} in {root} ({listed}), and any clone or remote. "
                "`git filter-repo` can rewrite that history."
            )
        if leak.paths and ask_git(store, "ls-files", "--", *map(literal, leak.paths)):
            yield "git's staging area holds it until you stage this removal."
        elif not commits:
            yield f"git holds no copy of the note in {root}."
    else:
        yield "The store is in no git repository."
    yield "Transcripts and backups may hold it too. If it was a secret, revoke it."


def _versions_of(key: str, store: Store, state: State) -> list[Note]:
    """Return the note as it stands, on the shelf, and in the snapshots, where alone an undone one is found."""
    copies = list(dict.fromkeys(_all_copies(store, state)))
    earlier = [note for note in copies if is_earlier_text(note.path)]
    copies = [note for note in copies if not is_earlier_text(note.path)]
    named = [note for note in copies if _key_of(note) == key]
    named = named or [note for note in copies if key in (_origin(note), _origin(note)[:-3], note.stem)]
    origins = {_origin(note) for note in named}
    origins -= {_origin(n) for n in named for other in origins - {_origin(n)} if _may_come_from(other, n)}
    if len(origins) > 1:
        raise DreamError(
            f"Several notes have gone by “{key}”: {', '.join(sorted(origins))}. Nothing was purged.",
            "Name the one that you mean by its path.",
        )
    own = [n for origin in origins for n in copies if _may_come_from(origin, n) and _key_of(n) == _key_of(named[0])]
    return own + [note for note in earlier if _origin(note) in origins]


def _scrub_state(transaction: Transaction, leak: Leak, versions: list[Note]) -> list[str]:
    """Take the leak out of the state directory, and return what to tell the user."""
    state, ledger = transaction.state, transaction.ledger
    writes = state.writes()
    notices = _remove_runs(state, [ledger.last_run, *(write.run for write in writes)], leak)
    state.vectors_path.unlink(missing_ok=True)  # Much of a short text can be read from its embedding.
    for item in (item for item in state.folder.iterdir() if item.name not in _KEPT):
        for file in _files(item):
            if _holds(file, leak):
                file.unlink()
    dropped = [change for change in ledger.waiting if leak.is_in(_strings_in(records.plain(change)))]
    transaction.settle({change.id for change in dropped})
    ledger.signals = [signal for signal in ledger.signals if not leak.is_in(_strings_in(records.plain(signal)))]
    _drop_marks(ledger.read, leak)
    transaction.save_ledger()
    # Up to the last write that holds the note under a name that it has lost since, that name was still its own.
    former = {note for note in versions if note.path in leak.former_paths}
    holding = (write.number for write in writes if former and not former.isdisjoint(_copies_in(write, state)))
    last, earlier_leak = max(holding, default=0), replace(leak, paths=leak.paths | leak.former_paths)
    # The purge's own record goes last: until then a second purge can still find what to look for.
    for write in writes:
        before = records.to_json(write)
        _scrub_write(state, write, earlier_leak if write.number <= last else leak)
        if records.to_json(write) != before:
            state.save_write(write)
    _remove_unused_blobs(state)
    return notices + ([f"Dropped {count(len(dropped), 'waiting change')} that held it."] if dropped else [])


def _other_holders(state: State, checkouts: tuple[Path, ...], leak: Leak) -> Iterator[Path]:
    """Yield the state directories that hold the leak, of the project's other checkouts and of moved stores."""
    for path in sorted(state.folder.parent.glob(f"*/{state.ledger_path.name}")):
        with suppress(DreamError, OSError):
            store = Path(records.load(path, Ledger, "").store)
            is_kin = not store.exists() or any(map(store.is_relative_to, checkouts))
            if path != state.ledger_path and is_kin and _holds(path.parent, leak):
                yield path.parent


def _remove_unused_blobs(state: State) -> None:
    """Remove scratch files, and the snapshots that no write names. The caller holds the lock."""
    remove_scratch_files(state.folder)
    remove_scratch_files(state.write_path(1).parent)
    needed = {name for write in state.writes() for file in write.files for name in (file.before, file.after)}
    for blob in state.folder.glob("blobs/*"):
        if blob.name not in needed:
            blob.unlink()


def _all_copies(store: Store, state: State) -> Iterator[Note]:
    """Yield every copy of every note: live notes first, and then the newest."""
    paths = sorted(store.paths(), key=lambda path: (is_shelved(path), path))
    yield from (note_of(store, path) for path in paths if _holds_a_note(path) and not store.is_skipped(path))
    for write in reversed(state.writes()):
        yield from _copies_in(write, state)


def _copies_in(write: Write, state: State) -> Iterator[Note]:
    for file in write.files_in("store"):
        if _holds_a_note(path := nfc(file.path)):
            texts = (decode(data)[0] for name in (file.after, file.before) if (data := state.blob(name)))
            yield from (parse_note(path, text) for text in texts)


def _holds_a_note(path: str) -> bool:
    return is_note(path) or (is_shelved(path) and not is_dropped_lines(path))


def _origin(note: Note) -> str:
    return off_shelf(note.path)


def _key_of(note: Note) -> str:
    return plain_key(note.key)


def _may_come_from(path: str, note: Note) -> bool:
    """A second note of one name is shelved as NAME-2.md."""
    numbered = re.escape(path[:-3]) + r"(?:-\d+)*" + re.escape(path[-3:])
    return note.path == path or (is_shelved(note.path) and bool(re.fullmatch(numbered, _origin(note))))


def _replaced(text: str, needles: list[str]) -> str:
    for needle in needles:
        text = text.replace(needle, _GONE)
    return text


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
    _drop_marks(write.marks_before, leak)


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


def _drop_marks(progress: Progress, leak: Leak) -> None:
    for marks in (progress.by_model, progress.by_rules):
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
