"""`forget`: the note goes to the shelf, and the log keeps a tombstone."""

from dream.base.dates import now
from dream.changes.manual import Forget
from dream.daily.authors import Author
from dream.daily.lookup import no_such_key
from dream.daily.memories import memories_of, named
from dream.daily.reply import Reply
from dream.daily.writing import writing
from dream.journal.decisions import fingerprint
from dream.store.folder import Store
from dream.workspace.workspace import Workspace


def forget(workspace: Workspace, key: str, author: Author) -> Reply:
    with writing(workspace) as write:
        memory = named(memories_of(write.store), key)
        if memory is None:
            return not_found(write.store, key)
        change = Forget(note=memory.path, reason=f"Forgotten by {author.name}.", key=memory.key, author=author.name)
        change.fingerprint, change.proved_at = fingerprint(memory.text), now()
        write.save("forget", change, write.draft(change))
    return Reply(
        {"deleted": "true", "key": memory.key},
        f"Forgot [{memory.key}]. Its text stays on the shelf, and `dream undo` brings it back.",
        [f"Store: {workspace.store_path}", *write.notices],
    )


def not_found(store: Store, key: str) -> Reply:
    return Reply({"found": "false", "key": key}, "", [no_such_key(store, key)], found=False)
