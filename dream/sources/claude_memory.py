"""Knows which folder Claude Code loads its memory from, and the marks that it leaves there."""

import os
import sys
import time
from pathlib import Path

from dream.sources.claude_code import machine_settings, project_folder, records_of_projects, settings_files, slug
from dream.sources.jsonl import mapping, settings_in
from dream.sources.lines import opening_text
from dream.util.errors import DreamError
from dream.util.git import ask_git
from dream.util.paths import is_within

_LOCK = ".consolidate-lock"
_LOCK_SECONDS = 3_600
"""The lock file outlasts a consolidation. Claude Code counts it as free after this long, or once its holder ends."""


def memory_folder(project: Path, main_checkout: Path) -> Path:
    """Return Claude Code's store for a project. It follows the main checkout, unless a setting moves it."""
    if forced := _full_path(os.environ.get("CLAUDE_COWORK_MEMORY_PATH_OVERRIDE")):
        return forced
    for file in settings_files(project):
        if (value := settings_in(file).get("autoMemoryDirectory")) is None:
            continue
        if not (folder := _full_path(value)):
            break  # A value that it cannot use still hides those of the other files.
        if _may_move_memory(file, folder, (project, main_checkout)):
            return folder
    if remote := _variable("CLAUDE_CODE_REMOTE_MEMORY_DIR"):
        return project / remote / "projects" / slug(main_checkout) / "memory"
    return project_folder(main_checkout) / "memory"


def moved_to_account(store: Path) -> str:
    """Return a warning if Claude Code's marks show that it keeps this folder's memories in the user's account now."""
    places = (store, store.parent) if store.parent.parent.name == "projects" else (store,)
    backups = next(filter(os.path.exists, (place / ".cloud-memory-backups" for place in places)), None)
    if not backups or any(os.path.exists(place / ".keep-local") for place in places):
        return ""
    return (
        f"Claude Code seems to have moved this project's memory to your Claude account (see {backups}), "
        f"and then no longer loads {store}. Choose local files with /memory there, "
        "or have `dream hook install` brief each session from this folder."
    )


def require_no_consolidation(store: Path) -> None:
    """Raise while Claude Code's own consolidation may be rewriting the store, from what it read earlier."""
    lock = store / _LOCK
    left = lock.stat().st_mtime + _LOCK_SECONDS - time.time() if lock.is_file() else 0
    if 0 < left <= 2 * _LOCK_SECONDS and _may_be_running(opening_text(lock).strip()):
        raise DreamError(
            f"Claude Code's own memory consolidation holds {lock}. Nothing was written.",
            f"Try again when that session has ended, or in {left / 60 + 1:.0f} minutes.",
        )


def _may_be_running(process: str) -> bool:
    if sys.platform == "win32" or not process.isdecimal():  # On Windows, to signal a process is to interrupt it.
        return True
    try:
        os.kill(int(process), 0)
    except PermissionError:
        return True
    except (OSError, OverflowError, ValueError):
        return False
    return True


def _full_path(value: object) -> Path | None:
    """Return the folder that a value names. Claude Code ignores a relative path, a root, and the home itself."""
    if not isinstance(value, str) or "\0" in value:
        return None
    if value.startswith(("~/", "~\\")):
        folder = Path(os.path.normpath(Path.home() / value[2:]))
        return folder if Path.home() in folder.parents else None
    folder = Path(os.path.normpath(value))
    return folder if folder.is_absolute() and folder != folder.parent else None


def _may_move_memory(file: Path, folder: Path, checkouts: tuple[Path, Path]) -> bool:
    """A file that came with a clone leads out of the project only once the user has trusted that in Claude Code."""
    checkout = file.parent.parent
    if file in machine_settings() or is_within(folder, checkout):
        return True
    known = records_of_projects()
    is_trusted = any(mapping(known.get(path.as_posix())).get("hasTrustDialogAccepted") is True for path in checkouts)
    return is_trusted or ask_git(checkout, "ls-files", "--", file.relative_to(checkout).as_posix()) == ""


def _variable(name: str) -> str:
    """Return a variable as Claude Code sees it. A project's settings cannot set those that move memory."""
    values = (*(mapping(settings_in(file).get("env")).get(name) for file in machine_settings()), os.environ.get(name))
    return next((value for value in values if isinstance(value, str) and "\0" not in value), "")
