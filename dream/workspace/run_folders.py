"""Where a run is made, and who is at work in it."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dream.base.console import Console
from dream.base.dates import now
from dream.base.errors import DreamError
from dream.base.files import PRIVATE_FOLDER, make_private_folder, write_private
from dream.base.locks import exclusively, is_held_elsewhere
from dream.base.paths import as_on_disk, is_within
from dream.base.text import digest
from dream.journal.transaction import transaction
from dream.workspace.run import Run
from dream.workspace.workspace import Workspace

MARKER = ".dream-run"
POINTER_SUFFIX = ".path"
"""Of a file in the state directory that names a run kept elsewhere, so that it too expires."""
LOCK = ".lock"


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
        write_private(workspace.state.runs_folder / (digest(str(run.folder), 12) + POINTER_SUFFIX), str(run.folder))
    return Run(run.folder)


def _is_empty_or_ours(run: Run, workspace: Workspace) -> bool:
    if not run.folder.is_dir():
        return False
    marker = run.folder / MARKER
    is_ours = marker.is_file() and marker.read_bytes() == str(workspace.store_path).encode("utf-8", "replace")
    return is_ours or not any(run.folder.iterdir())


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
