"""Finds the project and its checkouts."""

from dataclasses import dataclass
from pathlib import Path

from dream.base.errors import DreamError
from dream.base.git import ask_git, git_root
from dream.base.paths import as_on_disk, resolved


@dataclass(frozen=True)
class Project:
    root: Path
    checkouts: tuple[Path, ...]
    """The main checkout first, then its worktrees."""
    has_git: bool

    @property
    def main_checkout(self) -> Path:
        return self.checkouts[0]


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
    worktrees = ask_git(root, "worktree", "list", "--porcelain") if _may_have_worktrees(root) else ""
    listed = [resolved(line[9:]) for line in (worktrees or "").splitlines() if line.startswith("worktree ")]
    # For a submodule, git lists its folder under .git in place of the checkout.
    checkouts = [path for path in listed if ".git" not in path.parts]
    return Project(root, tuple(dict.fromkeys([*checkouts, root])), has_git=True)


def _may_have_worktrees(root: Path) -> bool:
    return (root / ".git").is_file() or (root / ".git" / "worktrees").is_dir()
