"""A memory's key, and the file that a key gets. A key never chooses a folder."""

import unicodedata

from dream.base.errors import DreamError
from dream.base.text import digest, nfc, printable
from dream.daily.memories import Memory, plain_key
from dream.store.folder import Store
from dream.store.keys import LONGEST_KEY, type_in
from dream.store.layout import is_fit_for_a_note

_WORDS, _DERIVED_LENGTH = 8, 60
_LONGEST_STEM_BYTES = 200


def derived_key(text: str, kind: str = "") -> str:
    """beads' rule, with the letters and marks of every script."""
    spaced = "".join(letter if _is_letter(letter) else " " for letter in nfc(text).lower())
    words = "-".join(spaced.split()[:_WORDS]) or digest(text, 8)
    return (f"{kind}.{words}" if kind else words)[:_DERIVED_LENGTH].strip("-")


def has_typed_keys(memories: list[Memory]) -> bool:
    """As in Gas Town, which knows a memory's type only from its key."""
    return 2 * sum(bool(type_in(memory.key)) for memory in memories) > len(memories)


def checked_key(given: str) -> str:
    key = plain_key(given)
    if not key or len(key) > LONGEST_KEY or printable(given) != given or "\n" in given:
        raise DreamError(
            f"A key is one line of 1 to {LONGEST_KEY} printable characters. Nothing was written.",
            "Give another key, or none to have one made from the text.",
        )
    return key


def path_for(store: Store, key: str) -> str:
    is_safe = all(_is_letter(letter) or letter in "._-" for letter in key) and _is_letter(key[0])
    is_safe = is_safe and not key.lower().endswith(".md")  # A wiki link to x.md.md would lead to x.md.
    stem = (key if is_safe else derived_key(key)).encode()[:_LONGEST_STEM_BYTES].decode("utf-8", "ignore")
    if not is_fit_for_a_note(stem):
        stem = f"note-{stem}"
    return store.unused_name(f"{stem}.md")


def _is_letter(letter: str) -> bool:
    return letter.isalnum() or (unicodedata.category(letter)[0] == "M" and not "\ufe00" <= letter <= "\ufe0f")
