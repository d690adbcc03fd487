"""Finds a project's beads database from its files alone, since a call of `bd` is slow."""

from dataclasses import dataclass
from pathlib import Path

from dream.base.errors import DreamError
from dream.base.git import ask_git
from dream.base.paths import is_within, resolved
from dream.base.text import count
from dream.sources.lines import opening_text
from dream.sources.protocol import Scope
from dream.store.layout import BEADS
from dream.workspace.project import Project


@dataclass
class BeadsScope(Scope):
    """Where one project holds several databases, as a town holds its rigs, a session belongs to the nearest."""

    store: Path | None = None
    is_nested: bool = False

    def _holds(self, directory: Path) -> bool:
        if not super()._holds(directory):
            return False
        for folder in (directory, *directory.parents):
            if folder in self.checkouts:
                break
            if (folder / BEADS).is_dir() and is_kept_by_bd(nearest := redirected(folder / BEADS)):
                return nearest == self.store
        return not self.is_nested


def scope_of(store: Path, project: Project, scope: Scope) -> Scope:
    is_nested = project.root in store.parent.parents and store != find_beads(project)
    root = store.parent if is_nested else scope.root
    return BeadsScope(root, scope.checkouts, set(), scope.transcript_folders, store, is_nested)


def find_beads(project: Project, start: Path | None = None) -> Path | None:
    """Return the nearest database at or above `start` in the project. A Gas Town rig has its own."""
    nested = [folder for folder in (start, *start.parents) if project.root in folder.parents] if start else []
    # A worktree has a copy of the tracked files, and bd uses the main checkout's database.
    for place in (*nested, project.main_checkout, project.root):
        folder = place / BEADS
        if folder.is_dir():
            target = redirected(folder)
            is_inside = any(is_within(target, checkout) for checkout in project.checkouts)
            # What came with a clone may not lead to another project's database.
            came_with_clone = not is_inside and ask_git(place, "ls-files", "--", *_leads(folder))
            return None if came_with_clone else target
    return None


def redirected(folder: Path) -> Path:
    lines = (line.strip() for line in opening_text(folder / "redirect").splitlines())
    target = next((line for line in lines if line and not line.startswith("#") and "\0" not in line), "")
    return resolved(folder.parent / target if target else folder)


def is_kept_by_bd(folder: Path) -> bool:
    """Return whether bd keeps this folder. beads_rust uses the same name, and a clone may have no bd."""
    import shutil

    if (folder / "dolt").is_dir() or (folder / "embeddeddolt").is_dir():
        return True
    has_only_issues = any((folder / name).exists() for name in ("issues.jsonl", "beads.db", "metadata.json"))
    return ("dolt" in opening_text(folder / "metadata.json") or not has_only_issues) and bool(shutil.which("bd"))


def other_memories(folder: Path | None, store: Path) -> str:
    """Return a line about a beads database beside the store in use, if it holds memories or cannot be read."""
    from dream.base.bd import MEMORY, Bd

    if not folder or folder == store or not is_kept_by_bd(folder):
        return ""
    try:
        Bd(folder).require_destination()
        number = sum(row.startswith(MEMORY) for row in Bd(folder).rows())
    except DreamError as error:
        return f"beads may hold memories too. {error}"
    held = count(number, "memory", "memories")
    return f"beads holds {held} too; to dream those, pass --store {folder}" if number else ""


def _leads(folder: Path) -> list[str]:
    return [BEADS] if folder.is_symlink() else [f"{BEADS}/redirect"]
