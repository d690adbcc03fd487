"""`dream due` says whether a dream is due, and `dream hook` has an agent say so as a session ends."""

import re
from pathlib import Path
from typing import Any

import click

from dream.cli import options
from dream.cli.terminal import Terminal, show, show_json

_SECONDS_IN = {"h": 3_600, "d": 86_400, "w": 604_800}
_settings_options = options.together(
    click.argument(
        "names", metavar="[AGENT]...", nargs=-1, type=click.Choice(["claude-code", "claude", "codex", "dsh"])
    ),
    click.option(
        "--scope",
        type=click.Choice(["user", "local", "project"]),
        default="user",
        help="Your own settings (the default), yours for this project, or the project's committed ones.",
    ),
    click.option("--dry-run", is_flag=True, help="Show the change and write nothing."),
    click.option("--project", type=options.FOLDER, metavar="DIR", help="The project, for --scope."),
    click.option("--store", hidden=True, expose_value=False),
    options.needless_yes,
)


def _span(_context: click.Context, _parameter: click.Parameter, value: str | None) -> int | None:
    if value is None:
        return None
    span = re.fullmatch(r"([0-9]{1,4}) ?([hdw]?)", value.strip().lower())
    if not span:
        raise click.BadParameter(f"{value!r} is not a span of time. Write it as 12h, 7d or 2w; 0 ends a snooze.")
    return int(span[1]) * _SECONDS_IN[span[2] or "d"]


@click.command()
@click.option("--snooze", "seconds", metavar="SPAN", callback=_span, help="Keep the hook quiet for 12h, 7d, 2w or 0.")
@options.as_json
@options.place
def due(seconds: int | None, as_json: bool, project: Path | None, store: Path | None) -> None:
    """Say whether a dream is due.

    Exits 0 either way. A snooze quiets the hook; the store stays due.
    """
    from dream.checks.due import check_due, snooze

    workspace = options.find_workspace(project, store)
    if store and not workspace.store_path.exists():
        show(f"There is no store at {workspace.store_path} yet, so every source counts as unread.", err=True)
    if seconds is not None:
        snooze(workspace, seconds)
    found = check_due(workspace)
    if as_json:
        show_json({"due": found.due, "new": found.new, "line": found.line})
    else:
        show(options.with_place(found.line))


@click.group()
def hook() -> None:
    """Have your agent ask, as a session ends, when a dream is due."""


@hook.command(context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
@click.option("--finished", is_flag=True, help="The session is finished; do not look for a sign-off or a push.")
@options.place
@click.pass_context
def stop(context: click.Context, finished: bool, project: Path | None, store: Path | None) -> None:
    """The hook itself; reads the agent's Stop payload.

    Speaks at most once a session, when the store is due and the session is finished. Always exits 0.
    """
    from dream.hooks.stop import stop

    stop([*context.args, *options.as_arguments(project, store), *(["--finished"] if finished else [])])


@hook.command()
@_settings_options
def install(project: Path | None, **given: Any) -> None:
    """Add the reminder and the briefing to your agents' settings.

    AGENT is claude-code, codex or dsh; by default each one that is on this machine.
    """
    from dream.hooks.install import install
    from dream.workspace.project import find_project

    show("\n".join(install(project=find_project(project).root, console=Terminal(), **given)))


@hook.command()
@_settings_options
def uninstall(project: Path | None, **given: Any) -> None:
    """Take the hooks out again, and nothing else.

    AGENT is claude-code, codex or dsh; by default all of them.
    """
    from dream.hooks.install import uninstall
    from dream.workspace.project import find_project

    show("\n".join(uninstall(project=find_project(project).root, console=Terminal(), **given)))
