"""Makes run directories, locks them, and removes them in time, since they hold transcript text."""

import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dream.journal.state import ANSWERS, RUNS
from dream.journal.transaction import transaction
from dream.util.dates import now
from dream.util.errors import Console, DreamError
from dream.util.files import (
    PRIVATE_FOLDER,
    exclusively,
    is_held_elsewhere,
    make_private_folder,
    remove_scratch_files,
    write_private,
)
from dream.util.paths import as_on_disk, is_within, state_home
from dream.util.text import digest
from dream.workspace.run import Run
from dream.workspace.workspace import Workspace

MARKER = ".dream-run"
_POINTER_SUFFIX = ".path"
"""A file with this suffix in the state directory names a run kept elsewhere, so that it too expires."""
LOCK = ".lock"
_DAY = 86_400
_ANSWER_DAYS = 90
_UNREACHABLE_DAYS = 365
_OWN_FOLDERS = ("corpus", "proposals", "requests", "answers", ".scratch")
_OWN_FILES = (
    *("manifest.json", "omissions.json", "cost.json", "backend", "plan.json"),
    *("MEMORY.new.md", "report.md", "report.html", LOCK, MARKER),
)


def prepare_run(workspace: Workspace, out: Path | None) -> Run:
    """Make a private folder for a new run, or take the one that `out` names if it is this store's already."""
    name = f"{now().replace(':', '').replace('T', '-').rstrip('Z')}-{secrets.token_hex(2)}"
    run = Run(as_on_disk(out) if out else workspace.state.runs_folder / name)
    shared = [("store", workspace.store_path), *(("project", path) for path in workspace.project.checkouts)]
    for kind, place in shared:
        if is_within(run.folder, place):
            raise DreamError(
                f"{run.folder} lies inside the {kind}, and a run holds private transcript text.",
                f"Give --out a folder outside {place}." + ("" if out else " Or set XDG_STATE_HOME."),
            )
    if os.path.lexists(run.folder) and not _is_empty_or_ours(run, workspace):
        raise DreamError(
            f"{run.folder} already holds something that is not a run of this store.",
            "Give --out a new or empty folder.",
        )
    make_private_folder(run.folder)
    run.folder.chmod(PRIVATE_FOLDER)
    write_private(run.folder / MARKER, str(workspace.store_path))
    if out:
        write_private(workspace.state.runs_folder / (digest(str(run.folder), 12) + _POINTER_SUFFIX), str(run.folder))
    return run


def remember_run(workspace: Workspace, run: Run) -> None:
    """Make this the run that commands mean when none is named."""
    with transaction(workspace.state) as write:
        write.ledger.last_run = str(run.folder)
        write.save_ledger()


@contextmanager
def working_in(run: Run, console: Console) -> Iterator[None]:
    """Lock the run. Two commands in it would pay for each unit twice, and overwrite each other's accounts."""
    lock, busy = run.folder / LOCK, f"Another dream command is working in {run.folder}"
    if is_held_elsewhere(lock):
        console.say(f"{busy}; waiting up to a minute for it.")
    with exclusively(lock, f"{busy}."):
        yield


def expire(keep_days: float) -> None:
    """Remove old runs and answers of every store, since nobody runs dream again in a project that they have left."""
    for state in state_home().glob("*/"):
        with suppress(OSError):
            remove_runs(state, keep_days)
            remove_answers(state, _ANSWER_DAYS)


def remove_runs(state: Path, older_than_days: float = 0) -> list[Path]:
    """Remove a store's runs and return them. One that another command is working in stays."""
    removed = []
    for entry, run in _runs(state):
        if (run / MARKER).is_file():
            if _age_in_days(run) < older_than_days or is_held_elsewhere(run / LOCK):
                continue
            _remove_run(run)
            removed.append(run)
        # A missing parent may be a drive that is not mounted now.
        if entry != run and (run.parent.exists() or _age_in_days(entry) > _UNREACHABLE_DAYS):
            entry.unlink(missing_ok=True)
    return removed


def runs_in(state: Path) -> list[Path]:
    return [run for _, run in _runs(state) if (run / MARKER).is_file()]


def remove_answers(state: Path, older_than_days: float = 0) -> int:
    old = [path for path in (state / ANSWERS).glob("*.json") if _age_in_days(path) >= older_than_days]
    for path in old:
        path.unlink()
    return len(old)


def _is_empty_or_ours(run: Run, workspace: Workspace) -> bool:
    if not run.folder.is_dir():
        return False
    marker = run.folder / MARKER
    is_ours = marker.is_file() and marker.read_bytes() == str(workspace.store_path).encode("utf-8", "replace")
    return is_ours or not any(run.folder.iterdir())


def _runs(state: Path) -> Iterator[tuple[Path, Path]]:
    for entry in sorted((state / RUNS).glob("*")):
        yield entry, Path(entry.read_text("utf-8", "replace")) if entry.suffix == _POINTER_SUFFIX else entry


def _remove_run(run: Path) -> None:
    """Remove only what dream put there: the user chose this folder, and may have kept things in it."""
    for name in _OWN_FOLDERS:
        shutil.rmtree(run / name, ignore_errors=True)
    remove_scratch_files(run)
    for name in _OWN_FILES:
        (run / name).unlink(missing_ok=True)
    with suppress(OSError):
        run.rmdir()


def _age_in_days(path: Path) -> float:
    return max(0.0, time.time() - path.stat().st_mtime) / _DAY
