"""Finds the run directories and cached answers of a store, and removes them in time: they hold transcript text."""

import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from dream.journal.state import ANSWERS, RUNS
from dream.util.files import (
    is_held_elsewhere,
    remove_scratch_files,
)
from dream.util.paths import state_home

MARKER = ".dream-run"
POINTER_SUFFIX = ".path"
"""A file with this suffix in the state directory names a run kept elsewhere, so that it too expires."""
LOCK = ".lock"
_DAY = 86_400
_ANSWER_DAYS = 90
_UNREACHABLE_DAYS = 365
_OWN_FOLDERS = ("corpus", "proposals", "requests", "answers", ".scratch")
_OWN_FILES = (
    *("manifest.json", "omissions.json", "cost.json", "broken-off.json", "backend", "plan.json"),
    *("MEMORY.new.md", "report.md", "report.html", LOCK, MARKER),
)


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


def _runs(state: Path) -> Iterator[tuple[Path, Path]]:
    for entry in sorted((state / RUNS).glob("*")):
        yield entry, Path(entry.read_text("utf-8", "replace")) if entry.suffix == POINTER_SUFFIX else entry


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
