"""These functions give programs the gates without the command line. Each raises DreamError on bad input."""

import warnings
from os import PathLike
from pathlib import Path

from dream.checks import check_facts as facts_gate
from dream.checks import check_index as index_gate
from dream.checks import verify as coverage_gate
from dream.checks.due import Due, check_due
from dream.checks.findings import Finding
from dream.checks.verify import Gap
from dream.journal.state import State
from dream.store.markdown.index import Faults, find_faults
from dream.store.store import Store
from dream.util.errors import DreamError
from dream.util.paths import resolved
from dream.workspace.run import Run
from dream.workspace.workspace import Workspace, open_workspace

__all__ = ["DreamError", "Due", "Faults", "Finding", "Gap", "check_facts", "check_index", "due", "verify"]
Place = str | PathLike[str]


def check_index(store: Place) -> Faults:
    """Return the store's unindexed notes, dead links and double entries. The result is false if there are none."""
    return find_faults(_open_store(Path(store)))


def check_facts(
    project: Place | None = None, store: Place | None = None, *, all_kinds: bool = False, instructions: bool = False
) -> list[Finding]:
    """Return the paths and recorded facts that git shows to be stale in the project's checkout.

    `all_kinds` adds names, values and commands. `instructions` adds the findings in the project's instruction files.
    """
    workspace = _workspace(project, store)
    opened = _open_store(workspace.store_path)
    checkout = facts_gate.open_checkout(workspace.project, opened)
    files = workspace.instruction_files() if instructions else {}
    return facts_gate.check_facts(opened, checkout, files, paths_only=not all_kinds)


def due(project: Place | None = None, store: Place | None = None) -> Due:
    """Return whether a dream is due, how many sources are new, and a line that says so."""
    return check_due(_workspace(project, store))


def verify(run: Place) -> list[Gap]:
    """Return the run's units and sources that have no answer worth reading."""
    return coverage_gate.verify(Run(resolved(Path(run))))


def _open_store(folder: Path) -> Store:
    """Open the store, and leave any recovery to the next command, since these functions never write."""
    if State(folder).may_be_half_written():
        warnings.warn(f"A write to {folder} has not finished. `dream status` rolls back one that died.", stacklevel=3)
    return index_gate.open_store(folder)


def _workspace(project: Place | None, store: Place | None) -> Workspace:
    return open_workspace(Path(project) if project else None, Path(store) if store else None)
