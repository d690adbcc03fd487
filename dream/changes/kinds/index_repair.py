"""These kinds repair the index's dead, missing and double entries. Code works them out for every back end."""

import posixpath
import re
from collections.abc import Iterator

import msgspec

from dream.changes.change import Change, Footprint
from dream.changes.kinds.reshelve import reshelving
from dream.proof.context import Context
from dream.proof.git.repository import Repository
from dream.proof.objection import Objection
from dream.store.layout import is_sub_index
from dream.store.markdown.index import Index, find_faults, index_of
from dream.store.markdown.index_edits import list_note, redirect_links, remove_entry, unlink, write_blurb
from dream.store.markdown.note import all_said_by, existing_note, note_of
from dream.store.store import Store
from dream.util.words import missing_specifics, share_in, specifics, stands_in


class IndexRepair(Change, kw_only=True):
    """This is the base of the repairs. Each names a fault, and does nothing if the store does not have it."""

    REVIEW_GROUP = "repair"
    COUNTED_AS = "to the index alone"
    IS_WORKED_OUT = True

    def check(self, context: Context) -> Iterator[Objection]:
        yield from ()

    def footprint(self) -> Footprint:
        return Footprint(mentions=(self.note,))

    def index_part(self) -> Change:
        return self


class Relink(IndexRepair, kw_only=True, tag="relink"):
    """Point a dead link at the file that it meant."""

    ORDER = 10

    target: str = msgspec.field(name="other")

    def apply(self, store: Store, today: str) -> list[str]:
        if store.has_file(self.note):
            return []
        existing_note(store, self.target)
        redirect_links(store, {self.note: self.target}, list(index_of(store).pages))
        return _list_once(store, self.target)

    def footprint(self) -> Footprint:
        return Footprint(mentions=(self.note, self.target))

    def describe(self) -> str:
        return f"point the link to {self.note} at {self.target}"


class ListNote(IndexRepair, kw_only=True, tag="list"):
    """Give an unindexed note or sub-index its line."""

    ORDER = 60
    ONLY_TIDIES = True

    def apply(self, store: Store, today: str) -> list[str]:
        if self.note not in store or self.note in index_of(store).targets:
            return []
        if not is_sub_index(self.note):
            list_note(store, self.note)
            return []
        # A sub-index that nothing led to brings its own faults with it.
        known = find_faults(store)
        list_note(store, self.note)
        brought = find_faults(store).beyond(known)
        dropped = [text for path in brought.dead for text in _drop_links(store, path)]
        return dropped + [text for path in brought.duplicate for text in _list_once(store, path)]

    def describe(self) -> str:
        return f"list {self.note} in the index"


class Unlist(IndexRepair, kw_only=True, tag="unlist"):
    """Drop the links to a file that is gone."""

    ORDER = 70

    project_file: str = msgspec.field(default="", name="other")
    """This is set where the link meant a file of the project. The line then keeps its words."""

    def apply(self, store: Store, today: str) -> list[str]:
        return [] if store.has_file(self.note) else _drop_links(store, self.note, keeps_words=bool(self.project_file))

    def describe(self) -> str:
        return f"drop the dead link to {self.note}"


class Dedupe(IndexRepair, kw_only=True, tag="dedupe"):
    ORDER = 80

    def apply(self, store: Store, today: str) -> list[str]:
        return _list_once(store, self.note)

    def describe(self) -> str:
        return f"list {self.note} only once"


def index_repairs(store: Store, after: Store, repository: Repository) -> list[Change]:
    """Return repairs for the store's faults that are still there `after` the other changes."""
    before, left = find_faults(store), find_faults(after)
    unindexed = sorted(set(before.unindexed) & set(left.unindexed))
    behind_a_sub_index = _reached_through(store, list(filter(is_sub_index, unindexed)))
    by_name: dict[str, list[str]] = {}
    for path in store.notes():
        by_name.setdefault(_loosely(path), []).append(path)
    changes: list[Change] = []
    for path in sorted(set(before.dead) & set(left.dead)):
        with_slashes = posixpath.normpath(path.replace("\\", "/"))
        meant = [with_slashes] if store.has_note(with_slashes) else by_name.get(_loosely(path), [])
        if repository.has(path):
            reason = "The file is the project's, not the store's, so the line keeps its words and names it as text."
            changes.append(Unlist(note=path, reason=reason, project_file=path))
        elif len(meant) == 1 and meant[0] in after and not store.place_on_shelf(path):
            changes.append(
                Relink(note=path, reason=f"There is no such file, but there is {meant[0]}.", target=meant[0])
            )
        else:
            reason = "The note was retired." if store.place_on_shelf(path) else "There is no such file."
            changes.append(Unlist(note=path, reason=reason))
    reached = behind_a_sub_index.union(*(change.footprint().files for change in changes))
    reason = "No index leads to it, so no session finds it. Check that it is still true."
    changes += [ListNote(note=path, reason=reason) for path in unindexed if path not in reached]
    duplicates = sorted(set(before.duplicate) & set(left.duplicate))
    return (
        changes + [Dedupe(note=path, reason="It has more than one entry.") for path in duplicates] + reshelving(store)
    )


def _reached_through(store: Store, sub_indexes: list[str]) -> set[str]:
    """Return what linking the unread sub-indexes will bring back, so that it is not listed twice."""
    reached: set[str] = set()
    for path in sorted(sub_indexes, key=lambda path: path.count("/")):
        if path not in reached:
            reached |= Index(store, start=path).targets - {path}
    return reached


def _loosely(path: str) -> str:
    """Return a name that stays the same when a file changes its folder, its case or its separators."""
    return re.sub(r"[-_ ]", "", posixpath.basename(path.replace("\\", "/")).casefold())


def _drop_links(store: Store, path: str, keeps_words: bool = False) -> list[str]:
    dropped = []
    while links := index_of(store).links_to(path):
        if links[0].is_listed and not keeps_words:
            dropped.append(remove_entry(store, links[0]))
        else:
            dropped.append(links[0].line.visible.strip())
            unlink(store, links[0], names_path=keeps_words)
    return dropped


def _list_once(store: Store, path: str) -> list[str]:
    dropped = []
    while len(entries := index_of(store).entries_of(path)) > 1:
        surplus = entries[-1].blurb
        dropped.append(remove_entry(store, entries[-1]))
        kept = index_of(store).entry_of(path)
        if kept and _says_more(store, path, surplus):
            write_blurb(store, kept, "; ".join(filter(None, (kept.blurb, surplus))))
    return dropped


def _says_more(store: Store, path: str, blurb: str) -> bool:
    """Return whether a second blurb holds something that is neither in the note nor known to be outdated."""
    said, history = all_said_by(store, path), note_of(store, path).whole_history
    if any(stands_in(specific, history) and not stands_in(specific, said) for specific in specifics(blurb)):
        return False
    return bool(missing_specifics(blurb, said)) or share_in(blurb, said) < 0.5
