"""Gathers what `dream status` shows about the project, its store and its sources."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from dream.checks.due import Due, check_due
from dream.hooks.install import Installed, installed_hooks
from dream.hooks.state import last_error
from dream.llm.backends import choose_backend
from dream.sources import find_sources
from dream.store.layout import INDEX
from dream.store.markdown.index import find_faults
from dream.store.markdown.loaded import Budget, Size, measure
from dream.workspace.project import other_memories, other_subagent_stores
from dream.workspace.run import Run
from dream.workspace.workspace import Workspace


@dataclass(frozen=True)
class Status:
    project: str
    has_git: bool
    store: str
    store_exists: bool
    notes: int
    index: Size
    budget: Budget
    faults: int
    sources: dict[str, int]
    """Sources are counted by harness, without subagents' logs."""
    other_directories: list[str]
    backend: str
    backend_reason: str
    waiting: int
    last_run: str
    last_run_finished: bool
    state: str
    orphaned_stores: list[str]
    due: Due
    hooks: list[Installed]
    hook_error: dict[str, str] | None
    """This is the time, directory and message of a hook's last error, in any project."""
    store_kind: str
    other_memories: str
    """This names, a line each, the memories of beads and of subagents that are not this store."""


def status(workspace: Workspace, backend: str = "") -> Status:
    store, scope, ledger = workspace.open_store(), workspace.scope(), workspace.state.ledger()
    found = find_sources(scope)
    sources = Counter({source.session_key: source.harness for source in found if not source.is_child}.values())
    name, reason = choose_backend(backend or workspace.settings.backend)
    last = Run(Path(ledger.last_run)) if ledger.last_run and Run(Path(ledger.last_run)).is_exported else None
    others = (
        other_memories(workspace.beads, workspace.store_path),
        other_subagent_stores(workspace.project, workspace.store_path),
    )
    return Status(
        project=str(workspace.project.root),
        has_git=workspace.project.has_git,
        store=str(workspace.store_path),
        store_exists=INDEX in store,
        notes=len(store.notes()),
        index=measure(store),
        budget=workspace.budget,
        faults=len(find_faults(store)),
        sources=dict(sources),
        other_directories=sorted(scope.near_misses),
        backend=name,
        backend_reason=reason,
        waiting=len(ledger.waiting),
        last_run=str(last.folder) if last else "",
        last_run_finished=bool(last and last.plan_path.exists()),
        state=str(workspace.state.folder),
        orphaned_stores=list(map(str, workspace.orphaned_stores(scope))),
        due=check_due(workspace, found),
        hooks=installed_hooks(workspace.project.root),
        hook_error=last_error(),
        store_kind=store.traits.name,
        other_memories="\n".join(filter(None, others)),
    )
