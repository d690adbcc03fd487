"""A store that git tracks: its own repository, or part of the project's."""

from pathlib import Path

from dream.base.errors import DreamError
from dream.base.git import ask_git, git_root, literal, run_git
from dream.base.paths import is_within, resolved
from dream.base.text import count, one_line
from dream.changes.add import Add
from dream.changes.change import Change
from dream.store.layout import INDEX
from dream.store.note import RULE_TYPES
from dream.workspace.workspace import Workspace


def is_own_repository(workspace: Workspace) -> bool:
    root = git_root(workspace.store_path)
    return root is not None and resolved(root) == workspace.store_path != workspace.project.root


def commit_files(store: Path, files: list[str], changes: list[Change]) -> None:
    """Commits just these files. Whatever else is staged or edited stays so."""
    tracked = set((ask_git(store, "ls-files", "-z") or "").split("\0"))
    paths = [literal(path) for path in files if path in tracked or (store / path).exists()]
    message = f"Apply a dream: {count(len(changes), 'change')}\n\n" + "\n".join(
        f"- {change.describe()}" for change in changes
    )
    for arguments in (("add", "--all"), ("commit", "--quiet", "--only", "--file=-")):
        result = run_git(store, *arguments, "--", *paths, stdin=message.encode("utf-8", "replace"))
        if result.returncode:
            said = one_line((result.stderr or result.stdout).decode("utf-8", "replace"), 300)
            raise DreamError(
                f"The changes are written, but git did not commit them: {said}", f"Commit them in {store}."
            )


def personal_note_warning(workspace: Workspace, changes: list[Change]) -> str:
    personal = [change.note for change in changes if isinstance(change, Add) and change.type in RULE_TYPES]
    store, project = workspace.store_path, workspace.project
    if not personal or not project.has_git or not is_within(store, project.root) or is_own_repository(workspace):
        return ""
    if ask_git(project.root, "check-ignore", "-q", "--", str(store / INDEX)) is not None:
        return ""
    return f"The project's git holds this store, so its clones will have these personal notes: {', '.join(personal)}."
