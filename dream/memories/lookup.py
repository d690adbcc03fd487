"""`dream memories` and `dream recall` look memories up, by a ranked search or by key."""

import re
import unicodedata

from dream.memories.memories import Memory, Reply, in_its_own_file, memories_of, named, shelved_memories
from dream.store.store import Store
from dream.store.writable import MIXED, mixes_encodings
from dream.util.errors import DreamError
from dream.util.fulltext import MOST_QUERY_WORDS, UNSPACED, indexed
from dream.util.text import count, one_line
from dream.util.words import terms
from dream.workspace.workspace import Workspace

_RANKED = "select rowid from texts where texts match ? order by bm25(texts, 3, 2, 1), rowid"
_PREVIEW_LENGTH = 120


def list_memories(workspace: Workspace, query: str = "") -> Reply:
    found, notices = select(workspace, query)
    matching = f" matching “{one_line(query)}”" if query.strip() else ""
    head = f"{count(len(found), 'memory', 'memories') if found else 'No memories'}{matching} in {workspace.store_path}"
    entries = "".join(f"\n\n  {one_line(memory.key)}\n    {one_line(memory.text, _PREVIEW_LENGTH)}" for memory in found)
    return Reply({memory.key: memory.text for memory in found}, head + (f":{entries}" if found else "."), notices)


def recall(workspace: Workspace, key: str) -> Reply:
    store = workspace.open_store()
    if memory := in_its_own_file(store, key) or named(memories_of(store), key):
        return Reply({"found": True, "key": memory.key, "value": memory.text}, memory.text)
    return Reply({"found": False, "key": key, "value": ""}, "", [no_such_key(store, key)], found=False)


def select(workspace: Workspace, query: str) -> tuple[list[Memory], list[str]]:
    """Return the memories that match, and a notice if some notes could not be searched."""
    try:
        memories = memories_of(store := workspace.open_store())
    except DreamError:
        # Readers take no lock, so a note may have been shelved between the listing and the read.
        memories = memories_of(store := workspace.open_store())
    if query.strip():
        memories = _search(memories, query)
    garbled = [memory.path for memory in memories if mixes_encodings(store, memory.path)]
    return memories, _unread_links(store) + [f"{path} is {MIXED}. Save all of it as UTF-8." for path in garbled]


def no_such_key(store: Store, key: str) -> str:
    """Return the message for a missing key, with the likeliest reason."""
    import difflib

    close = difflib.get_close_matches(key, [memory.key for memory in memories_of(store)], 1)
    if shelved := named(shelved_memories(store), key):
        hint = f"It is on the shelf, as {shelved.path}."
    elif store.leads_outside(f"{key}.md"):
        hint = f"{key}.md is a symlink out of the store, which dream does not read."
    else:
        hint = f"Did you mean {close[0]}?" if close else "`dream memories QUERY` searches."
    return f"No memory in {store.root} has the key “{key}”. {hint}"


def _unread_links(store: Store) -> list[str]:
    paths = sorted(filter(store.leads_outside, store.disk.symlinks & store.disk.notes))
    names = ", ".join(paths[:3]) + (f" and {len(paths) - 3:,} more" if len(paths) > 3 else "")
    return [f"Not read, since a symlink leads out of the store: {names}. Put a copy in its place."] if paths else []


def _search(memories: list[Memory], query: str) -> list[Memory]:
    """Return the memories with every word, then with some, then with the query inside a word, as beads finds them."""
    query = one_line(_folded(query))
    if not query:
        return memories
    rows = [(_folded(memory.key), _folded(memory.description), _folded(memory.text)) for memory in memories]
    exact = [number for number, (key, _, _) in enumerate(rows) if key == query]
    inside = [number for number, (key, _, text) in enumerate(rows) if query in key or query in text]
    return [memories[number] for number in dict.fromkeys([*exact, *_ranked(rows, query), *inside])]


def _ranked(rows: list[tuple[str, str, str]], query: str) -> list[int]:
    words = list(dict.fromkeys(query.split()))[:MOST_QUERY_WORDS]
    words = [word for word in words if terms(word)] or words
    with indexed(([*map(_spaced, row)] for row in rows), ("key", "summary", "text")) as database:

        def having(pieces: list[str], joint: str) -> list[int]:
            return [number for (number,) in database.execute(_RANKED, [joint.join(map(_phrase, pieces))])]

        found = having(words, " AND ") + (having(words, " OR ") if len(words) > 1 else [])
        return found or having([piece for word in words for piece in _pieces(word)], " OR ")


def _pieces(word: str) -> list[str]:
    """Split a word into pairs of characters, since a question without spaces seldom stands whole in a note."""
    if word.isascii():
        return [word]
    runs = re.findall(f"{UNSPACED}+", word)
    pairs = [run[at : at + 2] for run in runs for at in range(len(run) - 1)]
    return [*pairs, *re.sub(UNSPACED, " ", word).split()] or [word]


def _phrase(word: str) -> str:
    """Quote a word, so that nothing in a query is FTS5's syntax. A number or a short word is no prefix."""
    is_prefix = len(word) > 2 and word[-1].isalpha()
    return '"' + _spaced(word).replace('"', '""') + '"' + "*" * is_prefix


def _spaced(text: str) -> str:
    """Put spaces into a script that has none, so that each character is a token and a word is a phrase."""
    return text if text.isascii() else re.sub(f"{UNSPACED}+", lambda run: f" {' '.join(run[0])} ", text)


def _folded(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.encode("utf-8", "replace").decode())
    return text.casefold().replace("\0", " ")
