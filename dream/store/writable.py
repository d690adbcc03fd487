"""Turns a draft into the bytes to save, and tells whether a file's place, encoding and state let it be written."""

import difflib
import posixpath
import re
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from dream.store.layout import IN_PROJECT, SHELF, TOO_LARGE
from dream.store.store import Conflict, Store
from dream.util.encodings import UNREADABLE_BYTES, is_misread
from dream.util.errors import DreamError
from dream.util.files import is_read_only, mode_of
from dream.util.markdown import Fences
from dream.util.paths import is_within, resolved
from dream.util.text import printable, split_lines

MIXED = "part UTF-16 and part UTF-8"
_UTF16_WORD = re.compile(rb"(?:[ -~]\0){4}")
_UTF8_LINE = re.compile(
    rb"(?:^|\0\n?)(?=[^\0\n]*?(?:[a-z] [a-z]|\]\())(?:[\t -~]|[\xc2-\xf4][\x80-\xbf]+){10,}\r?\n(?!\0)"
)
_UNREADABLE = re.compile("\ufffd+")
_SAME_IN_MOST_CODE_PAGES = set("“”‘’—–…")


StorageName = Literal["store", "instruction-file"]


@dataclass(frozen=True)
class FileEdit:
    """An edit holds a file's bytes before and after a write. None means that there is no such file."""

    path: str
    before: bytes | None
    after: bytes | None
    mode: int | None = None
    storage: StorageName = "store"
    new_folders: tuple[str, ...] = ()
    """These folders have to be made for the file, outermost first. `Storage.snapshot` finds them."""


def edits_of(draft: Store) -> list[FileEdit]:
    """Return the edits that save a draft. A moved file takes its mode along."""
    modes = {target: mode_of(draft.disk.location(path)) for target, path in draft.moved_from.items()}
    changed = draft.changed_from(Store(draft.disk))
    return [edit_of(draft, path, bytes_to_save(draft, path), modes.get(path)) for path in changed]


def edit_of(store: Store, path: str, after: bytes | None, mode: int | None) -> FileEdit:
    """Return the edit that writes `after` over the file as the store read it."""
    if path.startswith(IN_PROJECT):
        file = store.disk.location(path)
        return FileEdit(str(file), store.disk.bytes_or_none(path), after, mode or mode_of(file), "instruction-file")
    return FileEdit(store.disk.saved_name(path), store.disk.bytes_or_none(path), after, mode)


def require_writable(store: Store, path: str, *, is_purge: bool) -> None:
    """Raise Conflict if the store's text for `path` cannot be written. A purge waits for no repair."""
    if not (path.startswith(IN_PROJECT) and path in store.disk.locations):
        _require_place_in_store(store, path, is_purge=is_purge)
    if not is_purge and not store.traits.is_database and is_read_only(store.disk.location(path)):
        raise Conflict(f"{path} is read-only; make it writable")
    if path in store.disk.oversized:
        raise Conflict(f"{path} {TOO_LARGE}; shorten it or move it out of the store")
    is_merged_by_git = path in store.disk.locations and not store.traits.is_database
    if is_merged_by_git and not is_purge and merge_conflict_line(store.text(path)):
        raise Conflict(f"{path} holds a merge conflict; resolve it")
    if (origin := store.origin_of(path)) is None:
        return
    text, encoding = store.disk.read(origin)
    if not is_purge and mixes_encodings(store, origin):
        raise Conflict(f"{origin} is {MIXED}; save all of it as UTF-8")
    if not is_purge and path in store and not encoding.is_exact:
        raise Conflict(f"{origin} {UNREADABLE_BYTES}; save it as UTF-8")
    if is_misread(text, encoding):
        added = set(store.text(path)) - set(text) - _SAME_IN_MOST_CODE_PAGES
        if not "".join(added).isascii():
            raise Conflict(f"{origin} is in a code page that dream cannot tell; save it as UTF-8")


def bytes_to_save(draft: Store, path: str) -> bytes | None:
    """Return the file's new bytes. Those that dream cannot read stay in place, so that a purge need not wait."""
    origin = draft.origin_of(path)
    if origin is None or path not in draft or draft.disk.read(origin)[1].is_exact:
        return draft.encoded(path)
    text, encoding = draft.disk.read(origin)
    readable = (re.escape(piece.encode(encoding.codec)) for piece in _UNREADABLE.split(text))
    found = re.fullmatch(re.escape(encoding.mark) + b"(.+?)".join(readable), draft.disk.read_bytes(origin), re.S)
    strays = iter(found.groups() if found else ())
    unused = [(line, own) for line in split_lines(text) if (own := list(islice(strays, _count_unreadable(line))))]
    kept: list[bytes] = []
    for line in filter(_UNREADABLE.search, split_lines(draft.text(path))):
        olds = [old for old, own in unused if len(own) == _count_unreadable(line)]
        if not olds:
            raise DreamError(
                f"{origin} still holds the text that was to go. It also {UNREADABLE_BYTES}. Nothing was written.",
                "Save it as UTF-8, then try again.",
            )
        was = line if line in olds else difflib.get_close_matches(line, olds, 1, 0)[0]
        kept += unused.pop([old for old, _ in unused].index(was))[1]
    pieces = (piece.encode(encoding.codec) for piece in _UNREADABLE.split(draft.text(path)))
    return encoding.mark + b"".join(piece + stray for piece, stray in zip(pieces, [*kept, b""], strict=True))


def encoding_fault(store: Store, path: str) -> str:
    """Return what the file's encoding is, if its words are misread."""
    if mixes_encodings(store, path):
        return MIXED
    text, encoding = store.disk.read(path)
    return "neither Unicode nor Windows-1252" if is_misread(text, encoding) or not encoding.is_exact else ""


def mixes_encodings(store: Store, path: str) -> bool:
    """Return whether two shells appended to the file. It may still encode back, yet an edit would garble it."""
    data = store.disk.read_bytes(path)
    if b"\0" not in data or not _UTF16_WORD.search(data):
        return False
    return not store.disk.read(path)[1].is_wide or _UTF8_LINE.search(data) is not None


def merge_conflict_line(text: str) -> int:
    """Return where git's first unresolved conflict begins, counted from 1, or 0 if there is none."""
    if "<<<<<<<" not in text or not re.search(r"(?m)^>{7}(?!\S)", text):
        return 0
    fences, lines = Fences(), enumerate(split_lines(text), 1)
    return next((at for at, line in lines if not fences.holds(line) and re.match(r"<{7}(?!\S)", line)), 0)


def recoding_notice(store: Store, path: str) -> str:
    if path not in store.disk.locations or store.disk.read(path)[1].can_hold(store.text(path)):
        return ""
    return f"{printable(path)} becomes UTF-8, since Windows-1252 cannot hold the new text.\n"


def _require_place_in_store(store: Store, path: str, *, is_purge: bool) -> None:
    hidden_or_climbing = any(part.startswith(".") or not part for part in path.removeprefix(SHELF).split("/"))
    if hidden_or_climbing or posixpath.isabs(path) or "\\" in path or not path.lower().endswith(".md"):
        raise Conflict(f"{path} is not a place for a note")
    location = store.disk.location(path)
    on_the_way = [location, *location.parents][: len(path.split("/"))]
    if any(step.is_symlink() for step in on_the_way) or not is_within(location, store.root):
        raise Conflict(f"{path} is reached through a symlink, and dream does not write through those")
    for alias in () if path in store or is_purge else sorted(store.disk.symlinks):
        if resolved(store.disk.location(alias)) == resolved(location):
            raise Conflict(f"{alias} is a symlink to {path}; remove that link first")
    if path not in store.disk.locations and (twin := store.disk.other_spelling(path)):
        raise Conflict(f"this file system takes {twin} for {path[: len(twin)]}; rename it")


def _count_unreadable(line: str) -> int:
    return len(_UNREADABLE.findall(line))
