"""Finds the project's store, or the place for its first one."""

from pathlib import Path

from dream.base.errors import DreamError
from dream.base.git import ask_git
from dream.base.paths import is_within, resolved
from dream.journal.state import State
from dream.sources import claude_code
from dream.sources.claude_code import CLAUDE_PROJECT_FILES
from dream.sources.jsonl import settings_in
from dream.store.layout import INDEX
from dream.store.storage import open_storage
from dream.workspace.beads import is_kept_by_bd, redirected
from dream.workspace.project import Project

_INSIDE = (".claude/memory", "memory")


class SeveralStores(DreamError):
    def __init__(self, stores: list[Path]) -> None:
        listing = "".join(f"\n  {store}" for store in stores)
        super().__init__(f"This project has several memory stores:{listing}", "Choose one with --store DIR.")
        self.stores = stores


def find_store(project: Project, configured: str, beads: Path | None = None) -> Path:
    if configured:
        store = project.root / configured
        if configured.startswith("~") or not is_within(store, project.root) or ".git" in resolved(store).parts:
            raise DreamError(
                f"dream.toml names a store outside the project's files: {configured}.",
                "That file comes with a clone, so it cannot. Use --store instead.",
            )
        if not store.exists():
            _require_no_typo(project, configured)
        if not open_storage(store).traits.is_database:
            return resolved(store)
        if not is_within(redirected(store), project.root) and redirected(store) != beads:
            raise DreamError(
                f"dream.toml names {configured}, which redirects out of the project.",
                "That file comes with a clone, so it cannot. Use --store instead.",
            )
        return redirected(store)
    claudes = claude_code_store(project)
    inside = [project.root / folder for folder in _INSIDE if is_within(project.root / folder, project.root)]
    found = list(dict.fromkeys(resolved(store) for store in (claudes, *inside) if (store / INDEX).is_file()))
    # To ask bd would slow every command, so beside a Markdown store beads counts once dream has written to it.
    if beads and (State(beads).write_path(1).exists() if found else is_kept_by_bd(beads)):
        found.append(beads)
    if len(found) > 1:
        raise SeveralStores(found)
    if found:
        return found[0]
    uses_claude_code = claudes.parent.is_dir() or claude_code.root().is_dir()
    unused = [folder for folder in reversed(inside) if not folder.exists()]
    return resolved(claudes if uses_claude_code or not unused else unused[0])


def _require_no_typo(project: Project, configured: str) -> None:
    """Let a first store start in a missing folder, unless a store of nearly that name is there already."""
    import difflib

    beside = resolved(project.root / configured).parent.glob(f"*/{INDEX}")
    names = [index.parent.relative_to(project.root).as_posix() for index in beside]
    names += [folder for folder in _INSIDE if (project.root / folder / INDEX).is_file()]
    if close := difflib.get_close_matches(configured, names, 1, 0.8):
        raise DreamError(
            f"dream.toml names the store {configured}, which does not exist.",
            f"Did you mean {close[0]}? To start a second store, create its folder first.",
        )


def claude_code_store(project: Project) -> Path:
    """Return Claude Code's store for the project. It follows the main checkout, unless a setting moves it."""
    for name in CLAUDE_PROJECT_FILES:
        moved = _memory_setting(project.root / name, project.root)
        # Either file may have come with a clone.
        if moved and (is_within(moved, project.root) or _is_untracked(project, name)):
            return moved
    moved = _memory_setting(claude_code.root() / "settings.json", project.root)
    return moved or claude_code.project_folder(project.main_checkout) / "memory"


def _is_untracked(project: Project, path: str) -> bool:
    return ask_git(project.root, "ls-files", "--", path) == ""


def _memory_setting(settings: Path, project_root: Path) -> Path | None:
    folder = settings_in(settings).get("autoMemoryDirectory")
    return project_root / Path(folder).expanduser() if isinstance(folder, str) and folder else None
