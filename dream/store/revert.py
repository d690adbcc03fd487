"""Takes a change out of files that may have been edited since."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress

from dream.base.text import newline_of, split_lines, with_newlines
from dream.store.conflict import Conflict
from dream.store.edited_file import EditedFile, key_of
from dream.store.folder import Store
from dream.store.index import index_of
from dream.store.index_edits import list_note
from dream.store.layout import DROPPED_LINES, INDEX, is_sub_index
from dream.store.patches import Patch, hunks_between


def revert(store: Store, patches: Iterable[Patch], as_written: Callable[[str], str]) -> None:
    """Take the patches out of the store, keeping what was written since. Raises Conflict where both cannot be.

    `as_written` gives a file's text as their write left it, which tells an edited line from one that only resembles it.
    """
    written: dict[str, str] = {}
    for patch in patches:
        if patch.removed:
            if patch.path in store:
                raise Conflict(f"{patch.path} exists again")
            store.put(patch.path, "".join(patch.hunks[0].old) if patch.hunks else "")
        elif patch.path not in store:
            if not patch.created:
                raise Conflict(f"{patch.path} is gone")
        elif patch.created:
            store.put(patch.path, _without_created(store, patch))
        else:
            text = written[patch.path] if patch.path in written else as_written(patch.path)
            store.put(patch.path, _reverted(store.text(patch.path), patch, text))
            written[patch.path] = text_before(text, patch)


def keep_sub_indexes_listed(store: Store, reverted: Iterable[Patch]) -> bool:
    """List again each sub-index that outlives its change because others added to it. Return whether any did."""
    made = (patch.path for patch in reverted if patch.created and is_sub_index(patch.path))
    orphans = [path for path in made if path in store and path not in index_of(store).pages]
    for path in orphans:
        list_note(store, path)
    return bool(orphans)


def text_before(text: str, patch: Patch) -> str:
    """Return the text before the patch, given the text just as the patch left it."""
    with suppress(Conflict):
        return _reverted(text, patch, text)
    return text


def without_change(text: str, before: str, after: str) -> str:
    """Take the change from `before` to `after` out of `text`, where that can be done and is not done already."""

    def distance(other: str) -> int:
        ours, theirs = (Counter(map(key_of, split_lines(side))) for side in (text, other))
        return (ours - theirs).total() + (theirs - ours).total()

    with suppress(Conflict):
        if distance(after) < distance(before):
            return _reverted(text, Patch("", hunks_between(before, after)), after)
    return text


def _reverted(text: str, patch: Patch, written: str) -> str:
    newline = newline_of(text)
    reverted = EditedFile(patch.path, text, written).without(patch.hunks)
    kept = "".join(hunk.above + "".join(hunk.new) + hunk.below for hunk in patch.hunks)
    was_converted = text == with_newlines(text, newline) and kept != with_newlines(kept, newline)
    return with_newlines(reverted, newline) if was_converted else reverted


def _without_created(store: Store, patch: Patch) -> str | None:
    """Return None for a file that the change made, or what others have added if it is a list."""
    written = patch.hunks[0].new if patch.hunks else []
    lines = split_lines(store.text(patch.path))
    if list(map(key_of, lines)) == list(map(key_of, written)):
        return None
    if not (patch.path in (INDEX, DROPPED_LINES) or is_sub_index(patch.path)):
        raise Conflict(f"{patch.path} has been edited since")
    items = {key_of(line) for line in written if line.strip() and not line.startswith("#")}
    return "".join(line for line in lines if key_of(line) not in items)
