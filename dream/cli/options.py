"""Defines the options that several commands share, and opens the workspace and the run that they name."""

import functools
import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from dream.cli.terminal import is_attended, short_path, show
from dream.util.errors import DreamError
from dream.util.shell import place_options

if TYPE_CHECKING:
    from dream.workspace.project import Project
    from dream.workspace.run import Run
    from dream.workspace.workspace import Workspace

F = TypeVar("F", bound=Callable[..., Any])
FOLDER = click.Path(path_type=Path)


def together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    return lambda command: functools.reduce(lambda wrapped, option: option(wrapped), reversed(options), command)


def date(_context: click.Context, _parameter: click.Parameter, value: str | None) -> str:
    from dream.util.dates import parse_since

    if value and not parse_since(value):
        raise click.BadParameter(f"{value!r} is not a date. Write it as 2026-03-01, or as 7d for a week ago.")
    return parse_since(value) if value else ""


def _finite(_context: click.Context, _parameter: click.Parameter, value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise click.BadParameter("it must be an amount in US dollars.")
    return value


place = together(
    click.option("--project", type=FOLDER, metavar="DIR", help="The project; by default the git root around here."),
    click.option(
        "--store",
        type=FOLDER,
        metavar="DIR",
        help="The memory store, or a .beads folder; by default the project's own.",
    ),
)
yes = click.option("--yes", "-y", is_flag=True, help="Agree without being asked.")
# Nothing is asked, but scripts pass --yes to every command that writes.
needless_yes = click.option("--yes", "-y", is_flag=True, hidden=True, expose_value=False)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
backend = click.option(
    "--backend",
    envvar="DREAM_BACKEND",
    default="",
    metavar="NAME",
    help="anthropic, claude, codex, local, agent or rules. Unnamed, the first usable of the first three, else rules.",
)
exporting = together(
    click.option("--out", type=FOLDER, metavar="RUN", help="The run directory; by default a new, private one."),
    click.option(
        "--lane",
        "lanes",
        multiple=True,
        type=click.Choice(["runs", "sessions", "issues"]),
        help="Read only run reports, sessions or closed issues.",
    ),
    click.option("--since", metavar="DATE", callback=date, help="Leave out sources that ended before DATE."),
    click.option("--all", "reread", is_flag=True, help="Also read what earlier dreams have read."),
    click.option(
        "--former-path",
        "former_paths",
        multiple=True,
        metavar="DIR",
        help="A path that the project had before.",
    ),
    click.option(
        "--transcripts",
        multiple=True,
        type=click.Path(exists=True, file_okay=False, resolve_path=True),
        metavar="DIR",
        help="Also read this folder of plain-text or Markdown transcripts.",
    ),
    click.option(
        "--max-chars",
        "max_characters",
        type=click.IntRange(min=1),
        metavar="N",
        help="Cap each session at N characters: output goes first, and your own words last.",
    ),
    click.option(
        "--unit-chars",
        "unit_characters",
        type=click.IntRange(min=2_000),
        metavar="N",
        help="Split sources into units of about N characters.",
    ),
)
asking_a_model = together(
    backend,
    click.option("--model", envvar="DREAM_MODEL", default="", metavar="ID", help="The model to ask."),
    click.option("--organizer-model", default="", metavar="ID", help="Another model for the organizer."),
    click.option(
        "--max-cost",
        type=click.FloatRange(min=0),
        callback=_finite,
        metavar="USD",
        help="Stop before the run can cost more.",
    ),
    click.option("--server", envvar="DREAM_SERVER", default="", metavar="URL", help="The local back end's server."),
    click.option(
        "--context-tokens",
        type=click.IntRange(min=1),
        metavar="N",
        help="The model's context size, where dream cannot learn it.",
    ),
    click.option(
        "--provider", type=click.Choice(["bedrock", "vertex"]), help="Reach Anthropic's models through this cloud."
    ),
    click.option("--jobs", type=click.IntRange(min=1), metavar="N", help="How many calls to make at a time."),
    click.option("--partial", is_flag=True, help="Plan without the units that have no answer; the report names them."),
    click.option("--no-cache", is_flag=True, help="Ask again, and pay again, where an answer is cached."),
    yes,
)
analyzing = together(
    click.option(
        "--max-units",
        type=click.IntRange(min=0),
        metavar="N",
        help="Send at most N units, and leave the rest for later dreams; 0 for all.",
    ),
    click.option("--batch", is_flag=True, help="Use Anthropic's batch service, at half price; exits 3 until it ends."),
    click.option("--wait", is_flag=True, help="With --batch, stay until the batch ends."),
)


def suggested(command: str) -> str:
    """Return another command, in back-ticks, with the --project and --store that this one was given."""
    given = click.get_current_context().params
    return f"`dream {command}{place_options(given.get('project'), given.get('store'))}`"


def with_place(text: str) -> str:
    """Return the text with each bare command that it suggests made to reach this project and store."""
    return re.sub(r"`dream ([a-z-]+)`", lambda match: suggested(match[1]), text)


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


@contextmanager
def suggesting_own_store(workspace: "Workspace") -> Iterator[None]:
    """If the folder that was named proves to be no store, let the error suggest the one that the project has."""
    try:
        yield
    except DreamError as error:
        if workspace.named_store and (stores := _stores_meant(workspace)):
            error.hint = f"Did you mean {' or '.join(map(short_path, stores))}?"
        raise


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
        click.get_current_context().params["project"] = workspace.project.root  # For `suggested`.
    return workspace, run


def _stores_meant(workspace: "Workspace") -> list[Path]:
    """Return the project's own stores if the workspace's folder is none, and else nothing."""
    from dream.store.layout import INDEX
    from dream.workspace.project import SeveralStores
    from dream.workspace.workspace import open_workspace

    try:
        own = [open_workspace(found=workspace.project).store_path]
    except SeveralStores as several:
        own = several.stores
    except DreamError:
        return []
    stores = [path for path in (workspace.store_path, *own) if (path / INDEX).exists() or path == workspace.beads]
    return [] if workspace.store_path in stores else stores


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
