"""`dream due`."""

import re
from pathlib import Path

import click

from dream.cli import options, places
from dream.cli.terminal import show, show_json

_SECONDS_IN = {"h": 3_600, "d": 86_400, "w": 604_800}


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
    from dream.gates.due import check_due, snooze

    workspace = places.find_workspace(project, store)
    if store and not workspace.store_path.exists():
        show(f"There is no store at {workspace.store_path} yet, so every source counts as unread.", err=True)
    if seconds is not None:
        snooze(workspace, seconds)
    found = check_due(workspace)
    if as_json:
        show_json({"due": found.due, "new": found.new, "line": found.line})
    else:
        show(found.line)
