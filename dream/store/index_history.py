"""Tells a note that was taken off the index, and is often outdated, from one that was only never listed."""

import posixpath
import re
from urllib.parse import unquote

from dream.store.layout import INDEX, is_dropped_lines, is_sub_index
from dream.store.markdown.index import index_of
from dream.store.markdown.note import note_of
from dream.store.store import Store
from dream.util.git import ask_git_for_bytes
from dream.util.text import nfc

_PUT_ASIDE = re.compile(r"(?<![a-z])(?:archived?|old|deprecated|superseded|obsolete|retired|drafts?)(?![a-z])", re.I)
_NAME = r"\w+(?:-\w+)*"
_AS_A_FILE = re.compile(r"[(\[/<]([^()\[\]/<>\n]{1,255})\.md\b|([\w.-]{1,255})\.md\b|(?:\[\[|`)([^\[\]`|#\n]{1,255})")


def taken_off(store: Store, paths: list[str]) -> list[str]:
    """Return the unlisted notes that the index has named as files, now or in the past."""
    return sorted({*_named_in(_past(store) if paths else "", store, paths), *still_named(store, paths)})


def still_named(store: Store, paths: list[str]) -> list[str]:
    """Return the unlisted notes that the index's text names in a way that is no link, as in `sprint-3`."""
    return _named_in("".join(line.raw for line in index_of(store).pages[INDEX] if line.visible), store, paths)


def never_listed(store: Store, paths: list[str]) -> set[str]:
    """Return the unlisted notes of which the index's past has no trace at all, and which do not look put aside."""
    past = _past(store)
    words = set(re.findall(_NAME, past))

    def is_new(path: str) -> bool:
        note = note_of(store, path)
        names = [name.casefold() for name in (note.stem, note.front.get("name")) if name]
        is_put_aside = _PUT_ASIDE.search(f"{posixpath.dirname(path)} {note.front.get('status')}")
        return not is_put_aside and not any(name in (words if re.fullmatch(_NAME, name) else past) for name in names)

    return {path for path in paths if not is_sub_index(path) and not store.is_skipped(path) and is_new(path)}


def _named_in(text: str, store: Store, paths: list[str]) -> list[str]:
    named = {"".join(groups).removesuffix(".md") for groups in _AS_A_FILE.findall(text.casefold())}
    return [path for path in paths if not is_sub_index(path) and note_of(store, path).stem.casefold() in named]


def _past(store: Store) -> str:
    options = ("-p", "-U0", "-m", "--text", "--format=", "--no-ext-diff", "--no-textconv")
    log = ask_git_for_bytes(store.root, "log", *options, "--", "*MEMORY*.md", ":(icase)*index*.md") or b""
    dropped = "".join(map(store.text, filter(is_dropped_lines, store.paths())))
    # Without its zeros, a name in UTF-16 reads as it does in UTF-8.
    return nfc(unquote(log.replace(b"\0", b"").decode("utf-8", "replace") + dropped)).casefold()
