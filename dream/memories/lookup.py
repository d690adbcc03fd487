"""`dream memories` and `dream recall` look memories up, by a ranked search or by key."""

import re
import unicodedata

from dream.memories.memories import (
    Memory,
    Response,
    all_memories,
    in_its_own_file,
    memories_of,
    named,
    shelved_memories,
)
from dream.store.layout import TOO_LARGE
from dream.store.store import Store
from dream.store.writable import MIXED, mixes_encodings
from dream.util.errors import DreamError
from dream.util.fulltext import MOST_QUERY_WORDS, UNSPACED, indexed
from dream.util.text import count, one_line
from dream.util.words import terms
from dream.workspace.workspace import Workspace

_PREVIEW_LENGTH = 120
_BEFORE_THE_MATCH = 40
_RANKED = "select rowid from texts where texts match ? order by bm25(texts, 3, 2, 1), rowid"


def list_memories(workspace: Workspace, query: str) -> Response:
    found, notices = select(workspace, query)
    matching = f" matching “{one_line(query)}”" if query.strip() else ""
    head = f"{count(len(found), 'memory', 'memories') if found else 'No memories'}{matching} in {workspace.store_path}"
    entries = "".join(f"\n\n  {one_line(memory.key)}\n    {_preview(memory, query)}" for memory in found)
    return Response({memory.key: memory.text for memory in found}, head + (f":{entries}" if found else "."), notices)


def recall(workspace: Workspace, key: str) -> Response:
    store = workspace.open_store(only_to_look_up=True)
    if memory := in_its_own_file(store, key) or named(memories_of(store), key) or _section(store, key):
        return Response({"found": True, "key": memory.key, "value": memory.text}, memory.text)
    return Response({"found": False, "key": key, "value": ""}, "", [no_such_key(store, key)], found=False)


def select(workspace: Workspace, query: str) -> tuple[list[Memory], list[str]]:
    """Return the memories that match, and a notice if some notes could not be searched."""
    try:
        memories = all_memories(store := workspace.open_store(only_to_look_up=True))
    except DreamError:
        # Readers take no lock, so a note may have been shelved between the listing and the read.
        memories = all_memories(store := workspace.open_store(only_to_look_up=True))
    memories = _search(memories, query)
    garbled = dict.fromkeys(memory.path for memory in memories if mixes_encodings(store, memory.path))
    skipped = _unread_links(store) + store.too_large()
    return memories, skipped + [f"{path} is {MIXED}. Save all of it as UTF-8." for path in garbled]


def no_such_key(store: Store, key: str) -> str:
    """Return the message for a missing key, with the likeliest reason."""
    import difflib

    if section := _section(store, key):
        return f"“{key}” is text in {store.root / section.path} itself, and no note. Edit that file to change it."
    close = difflib.get_close_matches(key, [memory.key for memory in all_memories(store)], 1)
    if shelved := named(shelved_memories(store), key):
        hint = f"It is on the shelf, as {shelved.path}."
    elif store.leads_outside(f"{key}.md"):
        hint = f"{key}.md is a symlink out of the store, which dream does not read."
    elif f"{key}.md" in store.disk.oversized:
        hint = f"{key}.md {TOO_LARGE}, so dream does not read it."
    else:
        hint = f"Did you mean {close[0]}?" if close else "`dream memories QUERY` searches."
    return f"No memory in {store.root} has the key “{key}”. {hint}"


def around_the_match(line: str, query: str, length: int) -> str:
    """Return as much of the line as fits, with the first match in sight."""
    line, query = one_line(line), one_line(_folded(query))
    if len(line) <= length:
        return line
    words, folded = _words(query), _folded(line)
    # A word may have matched by its stem, so its beginning is looked for next.
    needles = [query, *words, *(piece[:4] for word in words for piece in _pieces(word))]
    at = next((folded.find(needle) for needle in needles if needle in folded), 0)
    start = max(0, min(at - _BEFORE_THE_MATCH, len(line) - length + 1))
    if start and " " in line[start:at]:
        start = line.index(" ", start) + 1
    shown = "…" * bool(start) + line[start:]
    return shown if len(shown) <= length else re.sub(r" \S{0,15}$", "", shown[: length - 1]) + "…"


def _preview(memory: Memory, query: str) -> str:
    if memory.match:
        return around_the_match(memory.match, query, _PREVIEW_LENGTH)
    return one_line(memory.text, _PREVIEW_LENGTH)


def _section(store: Store, key: str) -> Memory | None:
    return next((memory for memory in all_memories(store) if memory.type == "index" and memory.key == key), None)


def _unread_links(store: Store) -> list[str]:
    paths = sorted(filter(store.leads_outside, store.disk.symlinks & store.disk.notes))
    names = ", ".join(paths[:3]) + (f" and {len(paths) - 3:,} more" if len(paths) > 3 else "")
    return [f"Not read, since a symlink leads out of the store: {names}. Put a copy in its place."] if paths else []


def _search(memories: list[Memory], query: str) -> list[Memory]:
    """Return the memories with every word, then with some, then with the query inside a word, as beads finds them."""
    query = one_line(_folded(query))
    if not query:
        return memories
    rows = [(_folded(m.key), _folded(f"{m.description}\n{m.entry}"), _folded(m.text)) for m in memories]
    exact = [number for number, (key, _, _) in enumerate(rows) if key == query]
    found = [memories[number] for number in dict.fromkeys([*exact, *_matching(rows, query)])]
    lines = [
        (number, line)
        for number, memory in enumerate(found)
        for line in [*memory.text.split("\n"), memory.description, memory.entry]
        if line
    ]
    matches: dict[int, list[str]] = {}
    for at in _matching([("", "", _folded(line)) for _, line in lines], query):
        matches.setdefault(lines[at][0], []).append(lines[at][1])
    return [_found_by(memory, matches.get(number, []), query) for number, memory in enumerate(found)]


def _found_by(memory: Memory, lines: list[str], query: str) -> Memory:
    """Return the memory with the best of its matching lines. Its entry counts only for what the note does not say."""
    own = [line for line in lines if line != memory.entry or line in memory.text]
    if lines and lines[0] == memory.entry:
        said, entry = _folded(f"{memory.key} {memory.description} {memory.text}"), _folded(memory.entry)
        is_alone = not own and not any(word in said for word in _words(query))
        if is_alone or any(word in entry and word not in said for word in _words(query)):
            return memory.with_its_entry()._replace(match=lines[0])
    return memory._replace(match=own[0]) if own else memory


def _matching(rows: list[tuple[str, str, str]], query: str) -> list[int]:
    words = _words(query)
    with indexed(([*map(_spaced, row)] for row in rows), ("key", "summary", "text")) as database:

        def having(pieces: list[str], joint: str) -> list[int]:
            return [number for (number,) in database.execute(_RANKED, [joint.join(map(_phrase, pieces))])]

        found = having(words, " AND ") + (having(words, " OR ") if len(words) > 1 else [])
        found = found or having([piece for word in words for piece in _pieces(word)], " OR ")
    return found + [number for number, (key, _, text) in enumerate(rows) if query in key or query in text]


def _words(query: str) -> list[str]:
    words = list(dict.fromkeys(query.split()))[:MOST_QUERY_WORDS]
    return [word for word in words if terms(word)] or words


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
