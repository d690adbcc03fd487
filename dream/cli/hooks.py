"""`dream hook`: the finish gate, and its installation."""

from pathlib import Path
from typing import Any

import click

from dream.cli import options
from dream.cli.terminal import Terminal, show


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
    from dream.gates.hook.stop import stop

    place = [f"--{name}={path}" for name, path in (("project", project), ("store", store)) if path]
    stop([*context.args, *place, *(["--finished"] if finished else [])])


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


@hook.command()
@_settings_options
def install(project: Path | None, **given: Any) -> None:
    """Add the finish gate and the briefing to your agents' settings.

    AGENT is claude-code, codex or dsh; by default each one that is on this machine.
    """
    from dream.gates.hook.install import install
    from dream.workspace.project import find_project

    show("\n".join(install(project=find_project(project).root, console=Terminal(), **given)))


@hook.command()
@_settings_options
def uninstall(project: Path | None, **given: Any) -> None:
    """Take the hooks out again, and nothing else.

    AGENT is claude-code, codex or dsh; by default all of them.
    """
    from dream.gates.hook.install import uninstall
    from dream.workspace.project import find_project

    show("\n".join(uninstall(project=find_project(project).root, console=Terminal(), **given)))
