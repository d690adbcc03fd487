"""These functions find the workspace and the run that --project, --store and RUN mean."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from dream.cli.terminal import is_attended, show
from dream.util.shell import place_options

if TYPE_CHECKING:
    from dream.workspace.project import Project
    from dream.workspace.run import Run
    from dream.workspace.workspace import Workspace


def typed(command: str) -> str:
    """Return another command, in back-ticks, with the --project and --store that this one was given."""
    given = click.get_current_context().params
    return f"`dream {command}{place_options(given.get('project'), given.get('store'))}`"


def as_arguments(project: Path | None, store: Path | None) -> list[str]:
    """Return --project and --store as words again, for a hook, which parses its own arguments."""
    return [f"--{name}={path}" for name, path in (("project", project), ("store", store)) if path]


def find_workspace(project: Path | None, store: Path | None, *, found: "Project | None" = None) -> "Workspace":
    """Open the workspace, ask which store is meant if several fit, and roll back an interrupted write."""
    from dream.workspace.project import SeveralStores, find_project
    from dream.workspace.workspace import open_workspace

    found = found or find_project(project)
    try:
        workspace = open_workspace(project, store, found=found)
    except SeveralStores as several:
        if not is_attended():
            raise
        workspace = open_workspace(project, _choose_store(several.stores), found=found)
    return _recovered(workspace)


def find_run(folder: Path, project: Path | None, store: Path | None) -> "tuple[Workspace, Run]":
    from dream.util.paths import resolved
    from dream.workspace.run import Run

    run = Run(resolved(folder))
    return _recovered(run.workspace(project, store)), run


def find_optional_run(folder: Path | None, project: Path | None, store: Path | None) -> "tuple[Workspace, Run | None]":
    from dream.util.paths import is_within

    if not folder:
        return find_workspace(project, store), None
    workspace, run = find_run(folder, project, store)
    if not project and not store and not is_within(Path.cwd(), workspace.project.root):
        show(f"This run is a dream of {workspace.store_path}.", err=True)
        click.get_current_context().params["project"] = workspace.project.root  # For the commands that `typed` names.
    return workspace, run


def _choose_store(stores: list[Path]) -> Path:
    show("This project has several memory stores:", err=True)
    for number, path in enumerate(stores, 1):
        show(f"  {number}. {path}", err=True)
    number = click.prompt("Which one (--store saves this question)", type=click.IntRange(1, len(stores)), err=True)
    return stores[number - 1]


def _recovered(workspace: "Workspace") -> "Workspace":
    for notice in filter(None, (workspace.recover(), *workspace.warnings())):
        show(notice, err=True)
    return workspace
