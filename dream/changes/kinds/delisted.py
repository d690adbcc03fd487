"""`shelve` retires the notes that the owner took off the index, which are often outdated.

Git tells them from notes that were only never listed.
"""

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

from dream.changes.change import Change, Footprint, Logged
from dream.changes.shelf import shelve
from dream.proof.context import Context
from dream.proof.objection import Objection, doubt
from dream.proof.old_text import digest_of_text
from dream.store.layout import INDEX, is_dropped_lines, is_sub_index
from dream.store.markdown.index import index_of
from dream.store.markdown.note import note_of
from dream.store.store import Store
from dream.util.git import ask_git_for_bytes
from dream.util.text import count, nfc

_PUT_ASIDE = re.compile(r"(?<![a-z])(?:archived?|old|deprecated|superseded|obsolete|retired|drafts?)(?![a-z])", re.I)
_NAME = r"\w+(?:-\w+)*"
_AS_A_FILE = re.compile(r"[(\[/<]([^()\[\]/<>\n]{1,255})\.md\b|([\w.-]{1,255})\.md\b|(?:\[\[|`)([^\[\]`|#\n]{1,255})")


_UNNAMED = "No entry leads to them any more, so no session is told of them. They are not put back."
_STILL_NAMED = (
    "They have no entry, but the index's text still names them, and an agent would no longer find them. "
    "To keep them, refuse this and make the names links."
)


class ShelveDelisted(Change, kw_only=True, tag="shelve"):
    """The notes that the owner took off the index are retired as one decision."""

    ORDER = 105
    REVIEW_GROUP = "shelve"
    COUNTED_AS = "shelved"
    IS_WORKED_OUT = True

    entries: list[str] = []
    text_digests: list[str] = []

    def check(self, context: Context) -> Iterator[Objection]:
        yield doubt("needs-yes", "only you can tell whether they are finished with")

    def apply(self, store: Store, today: str) -> list[str]:
        """A note that has been listed or edited since is in use, and stays."""
        listed = index_of(store).targets
        paths = [
            path
            for path, text_digest in zip(self.entries, self.text_digests, strict=False)
            if store.has_note(path) and path not in listed and digest_of_text(note_of(store, path)) == text_digest
        ]
        shelve(store, paths, today, "retired. It had been taken off the index")
        return []

    def footprint(self) -> Footprint:
        return Footprint(mentions=tuple(self.entries), index_lines=tuple(self.entries))

    def describe(self) -> str:
        return f"shelve {count(len(self.entries), 'note')} that the index once listed"

    def details(self) -> list[str]:
        return [", ".join(self.entries)]


def shelving(store: Store, delisted: list[str], rejected: list[Logged]) -> list[Change]:
    """Return the changes that shelve these notes, less any that the owner has chosen to keep."""
    kept = {path for change in rejected if isinstance(change, ShelveDelisted) for path in change.entries}
    paths = [path for path in delisted if path not in kept and not store.is_skipped(path)]
    named = _still_named(store, paths)
    by_reason = {_UNNAMED: sorted(set(paths) - set(named)), _STILL_NAMED: named}
    return [
        ShelveDelisted(
            note=INDEX,
            reason=reason,
            entries=group,
            text_digests=[digest_of_text(note_of(store, path)) for path in group],
        )
        for reason, group in by_reason.items()
        if group
    ]


def taken_off(store: Store, paths: list[str]) -> list[str]:
    """Return the unlisted notes that the index has named as files, now or in the past."""
    return sorted({*_named_in(_past(store) if paths else "", store, paths), *_still_named(store, paths)})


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


def _still_named(store: Store, paths: list[str]) -> list[str]:
    """Return the unlisted notes that the index's text names in a way that is no link, as in `sprint-3`."""
    return _named_in("".join(line.raw for line in index_of(store).pages[INDEX] if line.visible), store, paths)


def _named_in(text: str, store: Store, paths: list[str]) -> list[str]:
    named = {"".join(groups).removesuffix(".md") for groups in _AS_A_FILE.findall(text.casefold())}
    return [path for path in paths if not is_sub_index(path) and note_of(store, path).stem.casefold() in named]


def _past(store: Store) -> str:
    options = ("-p", "-U0", "-m", "--text", "--format=", "--no-ext-diff", "--no-textconv")
    log = ask_git_for_bytes(store.root, "log", *options, "--", "*MEMORY*.md", ":(icase)*index*.md") or b""
    dropped = "".join(map(store.text, filter(is_dropped_lines, store.paths())))
    # Without its zeros, a name in UTF-16 reads as it does in UTF-8.
    return nfc(unquote(log.replace(b"\0", b"").decode("utf-8", "replace") + dropped)).casefold()
