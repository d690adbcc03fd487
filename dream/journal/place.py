"""Records where a state directory's store and project are, so that they can be known again after a move.

A move keeps the size and mtime of each file. A clone, or another project from the same template, has mtimes of its own.
"""

import os
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import ClassVar

from dream.util import records
from dream.util.errors import DreamError
from dream.util.system import stamp

PLACE = "place.json"
_GIT_FILES = ("description", "config", "HEAD", "packed-refs")
_MOST_STAMPS = 30


@dataclass
class Place:
    VERSION: ClassVar[int] = 1

    store: str
    project: str
    store_stamps: dict[str, str] = field(default_factory=dict)
    project_stamps: dict[str, str] = field(default_factory=dict)
    former_projects: list[str] = field(default_factory=list)
    left_behind: str = ""
    """This store did not move with its project, as Claude Code's does not."""

    def has_store_moved_to(self, store: Path) -> bool:
        return not os.path.lexists(self.store) and _mostly_match(self.store_stamps, store)

    def has_project_moved_to(self, project: Path) -> bool:
        if os.path.lexists(self.project):
            return False
        # Everyday work rewrites some of git's files, so one that has stayed is enough.
        gits = {name: found for name, found in self.project_stamps.items() if name.startswith(".git/")}
        if gits:
            return any(stamp(project / name) == found for name, found in gits.items())
        return _mostly_match(self.project_stamps, project)

    def at(self, store: Path, project: Path) -> "Place":
        in_git = {f".git/{name}": found for name in _GIT_FILES if (found := stamp(project / ".git" / name))}
        stamps = _stamps(store), in_git or _stamps(project)
        return Place(str(store), str(project), *stamps, self.former_projects, self.left_behind)


def load_place(state_folder: Path) -> Place | None:
    try:
        return records.load(state_folder / PLACE, Place, "")
    except (DreamError, OSError):
        return None


def note_place(state_folder: Path, store: Path, project: Path) -> None:
    """Bring the record up to date. Projects that share a store do not share their former paths."""
    known = load_place(state_folder) or Place("", "")
    place = (known if known.project == str(project) else replace(known, former_projects=[])).at(store, project)
    if place != known:
        records.save(state_folder / PLACE, place, durable=False)


def _stamps(folder: Path) -> dict[str, str]:
    files = filter(os.path.isfile, sorted(folder.glob("[!.]*")))
    return {path.name: stamp(path) for path in islice(files, _MOST_STAMPS)}


def _mostly_match(stamps: dict[str, str], folder: Path) -> bool:
    return bool(stamps) and 2 * sum(stamp(folder / name) == found for name, found in stamps.items()) >= len(stamps)
