"""`reshelve` moves the notes in `closed/`, which Claude Code lists as current, to `.closed/`, which it skips."""

import posixpath
from collections.abc import Iterator

from dream.changes.change import Change, Footprint
from dream.proof.context import Context
from dream.proof.git.repository import Repository
from dream.proof.objection import Objection, doubt
from dream.store.layout import DROPPED_LINES, OLD_SHELF, SHELF, is_dropped_lines, off_shelf
from dream.store.markdown.index import index_of
from dream.store.markdown.index_edits import files_that_may_link_to, rebased, redirect_links
from dream.store.markdown.note_edits import marked
from dream.store.store import Store
from dream.util.text import count, newline_of, split_lines

_WOULD_SHOW = f"git ignores {OLD_SHELF} and not {SHELF}, so add that to .gitignore first"


class Reshelve(Change, kw_only=True, tag="reshelve"):
    ORDER = 105
    REVIEW_GROUP = "repair"
    COUNTED_AS = "to the shelf alone"
    IS_WORKED_OUT = True

    def check(self, context: Context) -> Iterator[Objection]:
        if _would_show_to_git(context.store):
            yield doubt("git-ignores", _WOULD_SHOW)

    def apply(self, store: Store, today: str) -> list[str]:
        paths = _in_sight(store)
        places = dict(zip(paths, store.unused_names([SHELF + off_shelf(path) for path in paths]), strict=True))
        meant = _meant_by_links(store, places)
        texts = {
            path: marked(rebased(store, store.text(path), path, place, meant), f"It lay in {OLD_SHELF} until {today}.")
            for path, place in places.items()
            if not is_dropped_lines(path)
        }
        for path in filter(is_dropped_lines, paths):
            later = [line for line in split_lines(store.text(DROPPED_LINES)) if line.startswith("- ")]
            old = marked(store.text(path), "It is only a record.")
            places[path], texts[path] = DROPPED_LINES, old.rstrip("\r\n") + newline_of(old) + "".join(later)
        redirect_links(store, places, files_that_may_link_to(store, paths))
        for path, place in places.items():
            store.move(path, place, texts[path])
        return []

    def footprint(self) -> Footprint:
        return Footprint(mentions=(self.note,))

    def describe(self) -> str:
        return f"move the retired notes from {OLD_SHELF} to {SHELF}"


def reshelving(store: Store) -> list[Change]:
    """Return the move, if the agent can see any retired note. bd never injects one."""
    if store.traits.is_database or not (paths := _in_sight(store)):
        return []
    reason = f"Claude Code can list the {count(len(paths), 'file')} there as current. It skips a hidden folder."
    change = Reshelve(note=OLD_SHELF, reason=reason)
    if _would_show_to_git(store):
        return [change.but(hold="ask", hold_reason=_WOULD_SHOW, hold_codes=["git-ignores"])]
    return [change]


def _in_sight(store: Store) -> list[str]:
    """Return what is to move. A note that the index lists is one that the owner wants seen."""
    index, old = index_of(store), {path for path in store.paths() if path.startswith(OLD_SHELF)} - store.disk.symlinks
    return sorted(path for path in old if not index.entry_of(path) and posixpath.basename(path).lower() != "readme.md")


def _meant_by_links(store: Store, places: dict[str, str]) -> dict[str, str]:
    """Return where links from the old shelf are to lead. Most still read as they did before their note was shelved."""
    meant = {OLD_SHELF + path: path for path in store.paths()}
    for name in map(off_shelf, store.paths()):
        if found := name if name in store else store.place_on_shelf(name):
            meant[name] = meant[OLD_SHELF + name] = found
    meant |= {path: path for path in store.paths()}
    return {written: places.get(path, path) for written, path in meant.items()}


def _would_show_to_git(store: Store) -> bool:
    moves = {path: SHELF + off_shelf(path) for path in _in_sight(store)}
    ignored = Repository(store.root).ignored_among([*moves, *moves.values()])
    return any(path in ignored and place not in ignored for path, place in moves.items())
