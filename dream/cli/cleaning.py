"""`dream clean`."""

from pathlib import Path

import click

from dream.base.text import count
from dream.cli import options, places
from dream.cli.terminal import show


@click.command()
@click.option("--answers", is_flag=True, help="Also the cached answers, so that asking again is paid for again.")
@click.option("--everywhere", is_flag=True, help="For every store on this machine.")
@options.yes
@options.place
def clean(answers: bool, everywhere: bool, yes: bool, project: Path | None, store: Path | None) -> None:
    """Remove the run directories, which hold transcript text.

    Waiting changes, undo and the record of decisions stay, so it does not ask.
    """
    from dream.base.user_folders import state_home
    from dream.workspace.expiry import remove_answers, remove_runs, runs_in

    states = list(state_home().glob("*/")) if everywhere else [places.find_workspace(project, store).state.folder]
    removed = [count(sum(len(remove_runs(state)) for state in states), "run directory", "run directories")]
    if answers:
        removed.append(count(sum(map(remove_answers, states)), "cached answer"))
    show(f"Removed {' and '.join(removed)}.")
    for run in (run for state in states for run in runs_in(state)):
        show(f"Left {run}, since another dream command is working in it.", err=True)
