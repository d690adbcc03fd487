"""These commands write a decision, take one back, or explain one."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from dream.cli import options, places
from dream.cli.terminal import Terminal, show, show_json, show_wrapped
from dream.util.dates import to_the_minute
from dream.util.text import count, one_line

if TYPE_CHECKING:
    from dream.decide.apply import Applied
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
    from dream.decide.apply import Selection, apply
    from dream.decide.pending import open_pending

    workspace, run = places.find_optional_run(folder, project, store)
    terminal = Terminal(yes, keeps_stdout_free=as_json)
    applied = apply(open_pending(workspace, run, revived=only), Selection(only, skip, index_only), terminal)
    if as_json:
        listed = {"applied": applied.made, "refused": applied.refused, "waiting": applied.waiting}
        held = [{"id": change.id, "why": why} for change, why in applied.held_back]
        show_json({name: [change.id for change in changes] for name, changes in listed.items()} | {"held_back": held})
    else:
        show_applied(applied)
    offer_commit(workspace, applied, terminal, commit)


def show_applied(applied: "Applied") -> None:
    if applied.made:
        changes, files = (
            count(len(applied.made), "change"),
            count(len(applied.files + applied.instruction_files), "file"),
        )
        show(f"Applied {changes} to {files}. {places.typed('undo')} takes that back.")
    else:
        show("Nothing to apply.")
    if applied.refused:
        show(f"Refused {count(len(applied.refused), 'change')}; only newer evidence brings one back.")
    if applied.waiting:
        show(f"Still waiting: {count(len(applied.waiting), 'change')}. See {places.typed('review')}.")


def offer_commit(workspace: "Workspace", applied: "Applied", terminal: Terminal, commit: bool | None = None) -> None:
    from dream.decide.apply import commit_files, ignored_shelf_warning, is_own_repository

    if warning := ignored_shelf_warning(workspace.store_path, applied.files):
        terminal.say(warning)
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
@click.option("--force", is_flag=True, help="Go on over later edits, read-only files, or a write that is gone.")
@options.yes
@options.place
def undo(change_id: str | None, force: bool, yes: bool, project: Path | None, store: Path | None) -> None:
    """Take back the last write, or the one change ID.

    A whole write's changes wait again. A change taken back singly is not proposed again without newer evidence.
    """
    from dream.decide.undo import undo_change, undo_last

    workspace = places.find_workspace(project, store)
    if change_id is not None:
        change = undo_change(workspace, change_id, Terminal(yes), force)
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
    from dream.decide.write_off import write_off

    if sources := write_off(places.find_workspace(project, store), before, Terminal(yes)):
        undo = places.typed("undo")
        show(f"Wrote off {count(len(sources), 'source')}. {undo} takes that back; --all still reads them.")
    else:
        show("Nothing to write off.")


@click.command()
@click.argument("note")
@options.as_json
@options.place
def why(note: str, as_json: bool, project: Path | None, store: Path | None) -> None:
    """Tell who said what a note says, and every decision about it."""
    from dream.changes.change import Change
    from dream.changes.registry import with_every_key
    from dream.changes.wording import describe_reading
    from dream.cli.changes import show_evidence
    from dream.decide.why import why
    from dream.util.records import plain

    account = why(places.find_workspace(project, store), note)
    if as_json:
        steps = [plain(step) | {"change": with_every_key(step.change)} for step in account.steps]
        show_json(plain(account) | {"steps": steps})
        return
    where = (
        "" if account.place == account.note else f" (now {account.place})" if account.place else " (not in the store)"
    )
    show(account.note + where, bold=True)
    for skipped in account.unproven:
        show_wrapped(f"The last dream could not {skipped.action} it: {skipped.why}.", "  ", fg="yellow")
    if not account.steps and not account.unproven:
        show("No dream has proposed or changed anything in it, so dream has no record of who said it.")
    told = set()
    for step in account.steps:
        change = step.change
        show(
            f"\n{to_the_minute(step.time) or 'now':<16}  {step.decision:<8}  {change.id}  {change.describe()}",
            bold=True,
        )
        if change.id in told:
            continue
        told.add(change.id)
        show_wrapped(change.reason + " The words are your own." * change.owner_wrote, "  ")
        for edit in filter(None, (*change.wording.edits, change.wording.labels.get("hook"))):
            if edit.old:
                show_wrapped(f"- {one_line(edit.old)}", "  ", "  ", fg="red")
            if edit.new and not change.wording.body:
                show_wrapped(f"+ {one_line(edit.new)}", "  ", "  ", fg="green")
        if change.wording.body:
            show_wrapped(f"+ {one_line(change.wording.body)}", "  ", "  ", fg="green")
        if isinstance(change, Change) and change.reading:
            show_wrapped(describe_reading(change), "  ", dim=True)
        for item in change.evidence:
            show_evidence(item, "  ")
