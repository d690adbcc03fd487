"""`dream memories` and `dream recall` look memories up."""

from pathlib import Path

from dream.base.errors import DreamError
from dream.base.text import count, one_line
from dream.daily.memories import Memory, memories_of, named, shelved_memories
from dream.daily.reply import Reply
from dream.store.folder import Store
from dream.store.unfit import MIXED, mixes_encodings
from dream.workspace.workspace import Workspace

_PREVIEW = 120


def require_named_store(workspace: Workspace, given: Path | None) -> Workspace:
    """Raise if --store names nothing, so that a mistyped path does not look like an empty store."""
    if given and not workspace.store_path.exists():
        raise DreamError(f"There is no store at {workspace.store_path}.", "Check the path given to --store.")
    return workspace


def select(workspace: Workspace, query: str) -> tuple[list[Memory], list[str]]:
    """Return the memories that match, and a notice if some notes could not be searched."""
    try:
        memories = memories_of(store := workspace.open_store())
    except DreamError:
        # Readers take no lock, so a note may have been shelved between the listing and the read.
        memories = memories_of(store := workspace.open_store())
    if query.strip():
        from dream.daily.search import search

        memories = search(memories, query)
    garbled = [memory.path for memory in memories if mixes_encodings(store, memory.path)]
    return memories, _unread_links(store) + [f"{path} is {MIXED}. Save all of it as UTF-8." for path in garbled]


def _unread_links(store: Store) -> list[str]:
    paths = sorted(filter(store.leads_outside, store.disk.symlinks & store.disk.notes))
    names = ", ".join(paths[:3]) + (f" and {len(paths) - 3:,} more" if len(paths) > 3 else "")
    return [f"Not read, since a symlink leads out of the store: {names}. Put a copy in its place."] if paths else []


def list_memories(workspace: Workspace, query: str = "") -> Reply:
    found, notices = select(workspace, query)
    matching = f" matching “{one_line(query)}”" if query.strip() else ""
    head = f"{count(len(found), 'memory', 'memories') if found else 'No memories'}{matching} in {workspace.store_path}"
    entries = "".join(f"\n\n  {one_line(memory.key)}\n    {one_line(memory.text, _PREVIEW)}" for memory in found)
    return Reply({memory.key: memory.text for memory in found}, head + (f":{entries}" if found else "."), notices)


def recall(workspace: Workspace, key: str) -> Reply:
    store = workspace.open_store()
    if memory := named(memories_of(store), key):
        return Reply({"found": True, "key": memory.key, "value": memory.text}, memory.text)
    return Reply({"found": False, "key": key, "value": ""}, "", [no_such_key(store, key)], found=False)


def no_such_key(store: Store, key: str) -> str:
    import difflib

    close = difflib.get_close_matches(key, [memory.key for memory in memories_of(store)], 1)
    if shelved := named(shelved_memories(store), key):
        hint = f"It is on the shelf, as {shelved.path}."
    elif store.leads_outside(f"{key}.md"):
        hint = f"{key}.md is a symlink out of the store, which dream does not read."
    else:
        hint = f"Did you mean {close[0]}?" if close else "`dream memories QUERY` searches."
    return f"No memory in {store.root} has the key “{key}”. {hint}"
