"""The index repairs that code works out for every back end."""

import posixpath
import re

from dream.data.changes import Change
from dream.proof.repository import Repository
from dream.store.faults import find_faults
from dream.store.folder import Store
from dream.store.index import Index
from dream.store.layout import SHELF, is_sub_index


def index_repairs(store: Store, after: Store, repository: Repository) -> list[Change]:
    """Repairs for the store's faults that are still there `after` the other changes."""
    before, left = find_faults(store), find_faults(after)
    unindexed = sorted(set(before.unindexed) & set(left.unindexed))
    behind_a_sub_index = _reached_through(store, list(filter(is_sub_index, unindexed)))
    by_name: dict[str, list[str]] = {}
    for path in store.notes():
        by_name.setdefault(_loosely(path), []).append(path)
    changes = []
    for path in sorted(set(before.dead) & set(left.dead)):
        with_slashes = posixpath.normpath(path.replace("\\", "/"))
        meant = [with_slashes] if store.has_note(with_slashes) else by_name.get(_loosely(path), [])
        if repository.has(path):
            reason = "The file is the project's, not the store's, so the line keeps its words and names it as text."
            changes.append(Change("unlist", path, reason, other=path))
        elif len(meant) == 1 and meant[0] in after and SHELF + path not in store:
            changes.append(Change("relink", path, f"There is no such file, but there is {meant[0]}.", meant[0]))
        else:
            changes.append(
                Change(
                    "unlist",
                    path,
                    "The note was retired." if SHELF + path in store else "There is no such file.",
                )
            )
    relinked = {change.other for change in changes}
    changes += [
        Change("list", path, "No index leads to it, so no session finds it. Check that it is still true.")
        for path in unindexed
        if path not in relinked and path not in behind_a_sub_index
    ]
    duplicates = sorted(set(before.duplicate) & set(left.duplicate))
    return changes + [Change("dedupe", path, "It has more than one entry.") for path in duplicates]


def _reached_through(store: Store, sub_indexes: list[str]) -> set[str]:
    """What linking the unread sub-indexes will bring back, so that it is not listed twice."""
    reached: set[str] = set()
    for path in sorted(sub_indexes, key=lambda path: path.count("/")):
        if path not in reached:
            reached |= Index(store, start=path).targets - {path}
    return reached


def _loosely(path: str) -> str:
    """The same for a file that moved to another folder, or whose name differs in case or separators."""
    return re.sub(r"[-_ ]", "", posixpath.basename(path.replace("\\", "/")).casefold())
