"""Finds the project, its checkouts, its store or the place for its first one, and its instruction files."""

import posixpath
import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from dream.bd import MEMORY, Bd
from dream.journal.state import State
from dream.sources import claude_code
from dream.sources.claude_memory import memory_folder
from dream.sources.lines import opening_text
from dream.sources.protocol import Scope
from dream.store.layout import BEADS, INDEX
from dream.store.storage import open_storage
from dream.util.encodings import decode
from dream.util.errors import DreamError
from dream.util.git import ask_git, git_root
from dream.util.markdown import Fences
from dream.util.paths import as_on_disk, is_within, resolved
from dream.util.text import count, nfc, split_lines

_STORES_IN_PROJECT = (".claude/memory", "memory")
_INSTRUCTION_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "GEMINI.md")
_IMPORT = re.compile(r"`[^`]*`|(?<!\S)@(\S+?\.(?:md|mdc|mdx|markdown|txt))(?!\.?\w)", re.I)


@dataclass(frozen=True)
class Project:
    root: Path
    checkouts: tuple[Path, ...]
    """The main checkout comes first, then its worktrees."""
    has_git: bool

    @property
    def main_checkout(self) -> Path:
        return self.checkouts[0]


class SeveralStores(DreamError):
    def __init__(self, stores: list[Path]) -> None:
        listing = "".join(f"\n  {store}" for store in stores)
        super().__init__(f"This project has several memory stores:{listing}", "Choose one with --store DIR.")
        self.stores = stores


def find_project(directory: Path | None = None) -> Project:
    try:
        start = as_on_disk(directory) if directory else resolved(Path.cwd())
    except FileNotFoundError:
        raise DreamError("The working directory no longer exists.", "Change to the project's folder.") from None
    if not start.is_dir():
        raise DreamError(f"The project folder {start} does not exist.", "Check the path given to --project.")
    root = git_root(start)
    if root is None:
        return Project(start, (start,), has_git=False)
    root = resolved(root)
    may_have_worktrees = (root / ".git").is_file() or (root / ".git" / "worktrees").is_dir()
    worktrees = ask_git(root, "worktree", "list", "--porcelain") if may_have_worktrees else ""
    listed = [resolved(line[9:]) for line in (worktrees or "").splitlines() if line.startswith("worktree ")]
    # For a submodule, git lists its folder under .git in place of the checkout.
    checkouts = [path for path in listed if ".git" not in path.parts]
    return Project(root, tuple(dict.fromkeys([*checkouts, root])), has_git=True)


def find_store(project: Project, configured: str, beads: Path | None = None) -> Path:
    """Return the store that dream.toml names, or the one that the project has, or the place for its first."""
    if configured:
        return _configured_store(project, configured, beads)
    claude_store = claude_code_store(project)
    inside = [project.root / folder for folder in _STORES_IN_PROJECT if is_within(project.root / folder, project.root)]
    found = list(dict.fromkeys(resolved(store) for store in (claude_store, *inside) if (store / INDEX).is_file()))
    # To ask bd would slow every command, so beside a Markdown store beads counts once dream has written to it.
    if beads and (State(beads).write_path(1).exists() if found else is_kept_by_bd(beads)):
        found.append(beads)
    found = found or _subagent_stores(project)
    if len(found) > 1:
        raise SeveralStores(found)
    if found:
        return found[0]
    uses_claude_code = claude_store.parent.is_dir() or claude_code.root().is_dir()
    unused = [folder for folder in reversed(inside) if not folder.exists()]
    return resolved(claude_store if uses_claude_code or not unused else unused[0])


def _configured_store(project: Project, configured: str, beads: Path | None) -> Path:
    store, hint = project.root / configured, "That file comes with a clone, so it cannot. Use --store instead."
    if configured.startswith("~") or not is_within(store, project.root) or ".git" in resolved(store).parts:
        raise DreamError(f"dream.toml names a store outside the project's files: {configured}.", hint)
    if not store.exists():
        _require_no_typo(project, configured)
    if not open_storage(store).traits.is_database:
        return resolved(store)
    if not is_within(redirected(store), project.root) and redirected(store) != beads:
        raise DreamError(f"dream.toml names {configured}, which redirects out of the project.", hint)
    return redirected(store)


def _require_no_typo(project: Project, configured: str) -> None:
    """Let a first store start in a missing folder, unless a store of nearly that name is there already."""
    import difflib

    beside = resolved(project.root / configured).parent.glob(f"*/{INDEX}")
    names = [index.parent.relative_to(project.root).as_posix() for index in beside]
    names += [folder for folder in _STORES_IN_PROJECT if (project.root / folder / INDEX).is_file()]
    if close := difflib.get_close_matches(configured, names, 1, 0.8):
        raise DreamError(
            f"dream.toml names the store {configured}, which does not exist.",
            f"Did you mean {close[0]}? To start a second store, create its folder first.",
        )


def claude_code_store(project: Project) -> Path:
    return memory_folder(project.root, project.main_checkout)


def _subagent_stores(project: Project) -> list[Path]:
    """Return the stores that Claude Code keeps in the project for its subagents, one for each."""
    folders = (project.root / ".claude" / name for name in ("agent-memory", "agent-memory-local"))
    stores = (resolved(index.parent) for folder in folders for index in sorted(folder.glob(f"*/{INDEX}")))
    return list(dict.fromkeys(store for store in stores if is_within(store, project.root)))


def other_subagent_stores(project: Project, store: Path) -> str:
    """Return a line that names the subagents' stores, if there are any."""
    if _subagent_stores(project) == [store]:
        return f"The store is a subagent's: {store.relative_to(project.root).as_posix()}."
    names = [other.relative_to(project.root).as_posix() for other in _subagent_stores(project) if other != store]
    return f"Subagents have stores of their own: {', '.join(names)}. To dream one, pass --store DIR." if names else ""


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
            pointer = BEADS if folder.is_symlink() else f"{BEADS}/redirect"
            came_with_clone = not is_inside and ask_git(place, "ls-files", "--", pointer)
            return None if came_with_clone else target
    return None


def beads_scope(store: Path, project: Project, scope: Scope) -> Scope:
    """Narrow the project's sessions to those that belong to this beads store."""
    is_nested = project.root in store.parent.parents and store != find_beads(project)
    root = store.parent if is_nested else scope.root
    return _BeadsScope(root, scope.checkouts, set(), scope.transcript_folders, store, is_nested)


@dataclass
class _BeadsScope(Scope):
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


def redirected(folder: Path) -> Path:
    """Return the beads folder that this one stands for, as its `redirect` file may name another."""
    lines = (line.strip() for line in opening_text(folder / "redirect").splitlines())
    target = next((line for line in lines if line and not line.startswith("#") and "\0" not in line), "")
    return resolved(folder.parent / target if target else folder)


def is_kept_by_bd(folder: Path) -> bool:
    """Return whether bd keeps this folder. beads_rust uses the same name, and a clone may have no bd."""
    if (folder / "dolt").is_dir() or (folder / "embeddeddolt").is_dir():
        return True
    has_only_issues = any((folder / name).exists() for name in ("issues.jsonl", "beads.db", "metadata.json"))
    return ("dolt" in opening_text(folder / "metadata.json") or not has_only_issues) and bool(shutil.which("bd"))


def other_memories(folder: Path | None, store: Path) -> str:
    """Return a line about a beads database beside the store in use, if it holds memories or cannot be read."""
    if not folder or folder == store or not is_kept_by_bd(folder):
        return ""
    try:
        Bd(folder).require_destination()
        number = sum(row.startswith(MEMORY) for row in Bd(folder).rows())
    except DreamError as error:
        return f"beads may hold memories too. {error}"
    held = count(number, "memory", "memories")
    return f"beads holds {held} too; to dream those, pass --store {folder}" if number else ""


def own_instruction_files(root: Path) -> list[Path]:
    found = [*(root / name for name in _INSTRUCTION_FILES), *sorted(root.glob(".claude/rules/**/*.md"))]
    return [path for path in found if path.is_file() and is_within(path, root)]


def read_instructions(root: Path, files: Iterable[Path], store: Path) -> dict[str, str]:
    """Return the text of each file and of its imports, by its real path in the project.

    Only a tracked file is imported, since an untracked one may be private. The store is read as a store.
    """
    tracked = cache(lambda: set(nfc(ask_git(root, "ls-files", "-z") or "").split("\0")))
    root, texts, waiting = resolved(root), dict[str, str](), [resolved(path) for path in files]
    for path in waiting:
        name = nfc(path.relative_to(root).as_posix())
        if name in texts:
            continue
        texts[name] = decode(path.read_bytes())[0]
        for target in _imports(texts[name]):
            real = resolved(root / posixpath.dirname(name) / target)
            if store != root and real.is_relative_to(store):
                continue
            if real.is_relative_to(root) and real.is_file() and nfc(real.relative_to(root).as_posix()) in tracked():
                waiting.append(real)
    return texts


def _imports(text: str) -> Iterator[str]:
    fences = Fences()
    for line in split_lines(text) if "@" in text else ():
        if not fences.holds(line) and "\0" not in line:
            yield from filter(None, _IMPORT.findall(line))
