"""The commands that write a decision, or take one back."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from dream.base.text import count
from dream.cli import options, places
from dream.cli.terminal import Terminal, show, show_json

if TYPE_CHECKING:
    from dream.apply.apply import Applied
    from dream.workspace.workspace import Workspace


def _ids(_context: click.Context, _parameter: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    ids = tuple(name for value in values for name in value.replace(",", " ").split())
    if values and not ids:
        raise click.BadParameter("it needs the id of a change.")
    return ids


@click.command()
@click.argument("folder", metavar="[RUN]", type=options.FOLDER, required=False)
@click.option(
    "--only",
    multiple=True,
    metavar="ID",
    callback=_ids,
    help="Accept these changes, even ones on hold; the rest wait.",
)
@click.option("--skip", multiple=True, metavar="ID", callback=_ids, help="Refuse these changes, and apply the rest.")
@click.option("--index-only", is_flag=True, help="Touch no note; changes to notes wait.")
@click.option(
    "--commit/--no-commit",
    default=None,
    help="Commit the files, if the store is a git repository of its own.",
)
@options.yes
@options.as_json
@options.place
def apply(
    folder: Path | None,
    only: tuple[str, ...],
    skip: tuple[str, ...],
    index_only: bool,
    commit: bool | None,
    yes: bool,
    as_json: bool,
    project: Path | None,
    store: Path | None,
) -> None:
    """Show a plan's diff, ask, and write it to the store.

    Without RUN, takes the last run and whatever else is waiting.
    """
    from dream.apply.apply import Selection, apply
    from dream.apply.docket import open_docket

    workspace, run = places.find_optional_run(folder, project, store)
    terminal = Terminal(yes, keeps_stdout_free=as_json)
    applied = apply(open_docket(workspace, run, revived=only), Selection(only, skip, index_only), terminal)
    if as_json:
        listed = {"applied": applied.made, "refused": applied.refused, "waiting": applied.waiting}
        held = [{"id": change.id, "why": why} for change, why in applied.held_back]
        show_json({name: [change.id for change in changes] for name, changes in listed.items()} | {"held_back": held})
    else:
        show_applied(applied)
    offer_commit(workspace, applied, terminal, commit)


def show_applied(applied: "Applied") -> None:
    if applied.made:
        changes, files = count(len(applied.made), "change"), count(len(applied.files), "file")
        show(f"Applied {changes} to {files}. {places.typed('undo')} takes that back.")
    else:
        show("Nothing to apply.")
    if applied.refused:
        show(f"Refused {count(len(applied.refused), 'change')}; only newer evidence brings one back.")
    if applied.waiting:
        show(f"Still waiting: {count(len(applied.waiting), 'change')}. See {places.typed('review')}.")


def offer_commit(workspace: "Workspace", applied: "Applied", terminal: Terminal, commit: bool | None = None) -> None:
    from dream.apply.store_git import commit_files, is_own_repository

    if not applied.files or commit is False:
        return
    if not is_own_repository(workspace):
        if commit:
            terminal.say("Nothing was committed: the store is not a git repository of its own.")
    elif commit or terminal.offer("The store is a git repository. Commit just these files?"):
        commit_files(workspace.store_path, applied.files, applied.made)
        terminal.say(f"Committed {count(len(applied.files), 'file')}.")
    else:
        terminal.say("The store is a git repository. These files are not committed; --commit would do that.")


@click.command()
@click.argument("change_id", metavar="[ID]", required=False)
@click.option("--force", is_flag=True, help="Restore the files even over later edits in the same place.")
@options.yes
@options.place
def undo(change_id: str | None, force: bool, yes: bool, project: Path | None, store: Path | None) -> None:
    """Take back the last write, or the one change ID.

    A whole write's changes wait again. A change taken back singly is not proposed again without newer evidence.
    """
    from dream.apply.undo import undo_change, undo_last

    workspace = places.find_workspace(project, store)
    if change_id is not None:
        change = undo_change(workspace, change_id, Terminal(yes))
        show(f"Took back {change.id} ({change.describe()}).")
    else:
        undone = undo_last(workspace, Terminal(yes), force)
        waiting = f" Its {count(undone.waiting, 'change')} can be applied again." if undone.waiting else ""
        restored = f"Restored {count(undone.restored, 'file')}.{waiting}"
        show(restored if undone.write.files else "Those sources are unread again.")


@click.command("write-off")
@click.option("--before", metavar="DATE", callback=options.date, help="Only the sources that ended before DATE.")
@options.yes
@options.place
def write_off(before: str, yes: bool, project: Path | None, store: Path | None) -> None:
    """Give up the unread backlog, so that it stops counting as due."""
    from dream.apply.write_off import write_off

    if sources := write_off(places.find_workspace(project, store), before, Terminal(yes)):
        undo = places.typed("undo")
        show(f"Wrote off {count(len(sources), 'source')}. {undo} takes that back; --all still reads them.")
    else:
        show("Nothing to write off.")
