"""`dream forget` shelves a memory and leaves a tombstone in the log. With `--purge` it keeps no copy."""

from collections.abc import Iterator
from dataclasses import replace

from dream.changes.manual import Forget, Purge
from dream.journal.decisions import fingerprint
from dream.memories.lookup import no_such_key
from dream.memories.memories import Reply, memories_of, named, plain_key
from dream.memories.scrub import Leak, other_holders, remove_unused_blobs, scrub_state, versions_of
from dream.memories.writing import Author, writing
from dream.redact.redactor import Redactor
from dream.store.layout import is_dropped_lines, off_shelf
from dream.store.markdown.note import note_of
from dream.store.store import Store, Traits
from dream.util.dates import now
from dream.util.files import write_private
from dream.util.git import ask_git, git_root, literal
from dream.util.text import count, digest
from dream.workspace.workspace import Workspace


def forget(workspace: Workspace, key: str, author: Author) -> Reply:
    with writing(workspace) as write:
        memory = named(memories_of(write.store), key)
        if memory is None:
            return _not_found(write.store, key)
        change = Forget(note=memory.path, reason=f"Forgotten by {author.name}.", key=memory.key, author=author.name)
        change.fingerprint, change.proved_at = fingerprint(memory.text), now()
        write.save("forget", change, write.draft(change))
    return Reply(
        {"deleted": "true", "key": memory.key},
        f"Forgot [{memory.key}]. Its text stays on the shelf, and `dream undo` brings it back.",
        [f"Store: {workspace.store_path}", *write.notices],
    )


def purge(workspace: Workspace, key: str, author: Author) -> Reply:
    with writing(workspace) as write:
        store, versions = write.store, versions_of(plain_key(key), write.store, workspace.state)
        if not versions:
            remove_unused_blobs(workspace.state)  # The last step of an interrupted purge, or what a rollback left.
            workspace.state.purge_marker.unlink(missing_ok=True)
            return _not_found(store, key)
        leak = Leak.of(versions, Redactor(workspace.settings.redact))
        # Another memory may have got one of the file names since.
        reused = {path for path in leak.paths if path in store and note_of(store, path) not in versions}
        leak = replace(leak, paths=leak.paths - reused)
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
        notices += scrub_state(write.transaction, leak)
        workspace.state.purge_marker.unlink()
    notices += store.too_large()
    notices += [f"The secret also stood in {path}, and is redacted there." for path in others]
    notices += [
        f"{path} shares a word with it that may be a secret, and was left alone."
        for path in sorted(draft.paths())
        if not draft.is_skipped(path) and any(word in draft.text(path) for word in leak.suspects)
    ]
    return Reply(
        {"deleted": "true", "key": key},
        "Purged the memory from the store and from its state directory. This cannot be undone.",
        [f"Store: {workspace.store_path}", *write.notices, *notices, *_held_elsewhere(workspace, store.traits, leak)],
    )


def _not_found(store: Store, key: str) -> Reply:
    return Reply({"found": "false", "key": key}, "", [no_such_key(store, key)], found=False)


def _sweep(draft: Store, leak: Leak) -> list[str]:
    """Redact the secret throughout the draft, and return the other files that held it."""
    held = []
    for path in sorted(path for path in draft.paths() if path not in draft.disk.symlinks):
        text = draft.text(path)
        held += [path] if leak.redact(text) != text and not is_dropped_lines(path) else []
        if (clean := leak.without(path, text) if is_dropped_lines(path) else leak.redact(text)) != text:
            draft.put(path, clean)
    return held


def _held_elsewhere(workspace: Workspace, traits: Traits, leak: Leak) -> Iterator[str]:
    store, paths = workspace.store_path, [literal(path) for path in sorted(leak.paths)]
    for name, text in workspace.instruction_files().items():
        if leak.is_in(text):
            yield f"{name} holds some of it too, and was left alone."
    for folder in other_holders(workspace.state, workspace.project.checkouts, leak):
        yield f"{folder} holds it too, for another place of this project. Purge it there, or delete that folder."
    if traits.is_database:
        yield f"{traits.name}' database history, its remotes and its exports may still hold it."
    elif root := git_root(store):
        commits = (ask_git(store, "log", "--all", "--reflog", "--format=%h", "--", *paths) or "").split()
        if commits:
            listed = ", ".join(commits[:10]) + (", …" if len(commits) > 10 else "")
            yield (
                f"git still holds it: {count(len(commits), 'commit')} in {root} ({listed}), and any clone or remote. "
                "`git filter-repo` can rewrite that history."
            )
        if ask_git(store, "ls-files", "--", *paths):
            yield "git's staging area holds it until you stage this removal."
        elif not commits:
            yield f"git holds no copy of the note in {root}."
    else:
        yield "The store is in no git repository."
    yield "Transcripts and backups may hold it too. If it was a secret, revoke it."
