"""`dream memories` and `dream recall` look memories up, by a ranked search or by key."""

from dream.memories.in_the_index import all_memories
from dream.memories.memories import Memory, Reply, in_its_own_file, memories_of, named, shelved_memories
from dream.memories.search import around_the_match, search
from dream.store.layout import TOO_LARGE
from dream.store.store import Store
from dream.store.writable import MIXED, mixes_encodings
from dream.util.errors import DreamError
from dream.util.text import count, one_line
from dream.workspace.workspace import Workspace

_PREVIEW_LENGTH = 120


def list_memories(workspace: Workspace, query: str = "") -> Reply:
    found, notices = select(workspace, query)
    matching = f" matching “{one_line(query)}”" if query.strip() else ""
    head = f"{count(len(found), 'memory', 'memories') if found else 'No memories'}{matching} in {workspace.store_path}"
    entries = "".join(f"\n\n  {one_line(memory.key)}\n    {_preview(memory, query)}" for memory in found)
    return Reply({memory.key: memory.text for memory in found}, head + (f":{entries}" if found else "."), notices)


def recall(workspace: Workspace, key: str) -> Reply:
    store = workspace.open_store(only_to_look_up=True)
    if memory := in_its_own_file(store, key) or named(memories_of(store), key) or _section(store, key):
        return Reply({"found": True, "key": memory.key, "value": memory.text}, memory.text)
    return Reply({"found": False, "key": key, "value": ""}, "", [no_such_key(store, key)], found=False)


def select(workspace: Workspace, query: str) -> tuple[list[Memory], list[str]]:
    """Return the memories that match, and a notice if some notes could not be searched."""
    try:
        memories = all_memories(store := workspace.open_store(only_to_look_up=True))
    except DreamError:
        # Readers take no lock, so a note may have been shelved between the listing and the read.
        memories = all_memories(store := workspace.open_store(only_to_look_up=True))
    if query.strip():
        memories = search(memories, query)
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
