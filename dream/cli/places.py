"""These functions find the workspace and the run that --project, --store and RUN mean."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from dream.cli.terminal import is_attended, show

if TYPE_CHECKING:
    from dream.workspace.run import Run
    from dream.workspace.workspace import Workspace


def typed(command: str) -> str:
    """Return another command, in back-ticks, with the --project and --store that this one was given."""
    from dream.util.shell import place_options

    given = click.get_current_context().params
    return f"`dream {command}{place_options(given.get('project'), given.get('store'))}`"


def find_workspace(project: Path | None, store: Path | None) -> "Workspace":
    return recovered(_choose_workspace(project, store))


def recovered(workspace: "Workspace") -> "Workspace":
    from dream.journal.transaction import finish_recovery

    if outcome := finish_recovery(workspace.store_path):
        show(outcome, err=True)
    return workspace


def _choose_workspace(project: Path | None, store: Path | None) -> "Workspace":
    """Open the workspace, and ask which store is meant if several fit."""
    from dream.workspace.project import SeveralStores
    from dream.workspace.workspace import open_workspace

    try:
        return open_workspace(project, store)
    except SeveralStores as several:
        if not is_attended():
            raise
        show("This project has several memory stores:", err=True)
        for number, path in enumerate(several.stores, 1):
            show(f"  {number}. {path}", err=True)
        number = click.prompt(
            "Which one (--store saves this question)", type=click.IntRange(1, len(several.stores)), err=True
        )
        return open_workspace(project, several.stores[number - 1])


def find_run(folder: Path, project: Path | None, store: Path | None) -> "tuple[Workspace, Run]":
    from dream.util.paths import resolved
    from dream.workspace.run import Run

    run = Run(resolved(folder))
    return recovered(run.workspace(project, store)), run


def find_optional_run(folder: Path | None, project: Path | None, store: Path | None) -> "tuple[Workspace, Run | None]":
    from dream.util.paths import is_within

    if not folder:
        return find_workspace(project, store), None
    workspace, run = find_run(folder, project, store)
    if not project and not store and not is_within(Path.cwd(), workspace.project.root):
        show(f"This run is a dream of {workspace.store_path}.", err=True)
        click.get_current_context().params["project"] = workspace.project.root  # For the commands that `typed` names.
    return workspace, run
