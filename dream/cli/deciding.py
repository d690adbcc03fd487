"""These commands ask for a decision, write it, take it back, or explain it."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from dream.cli import options
from dream.cli.terminal import Terminal, is_attended, show, show_json, show_wrapped
from dream.util.errors import DreamError
from dream.util.text import count

if TYPE_CHECKING:
    from dream.decide.apply import Applied
    from dream.decide.promote import Promotion
    from dream.workspace.workspace import Workspace

_ANSWERS = click.Choice(["y", "n", "l", "yes", "no", "later"], case_sensitive=False)


def _ids(_context: click.Context, _parameter: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    ids = tuple(name for value in values for name in value.replace(",", " ").split())
    if values and not ids:
        raise click.BadParameter("it needs the id of a change.")
    return ids


@click.command()
@click.argument("folder", metavar="[RUN]", type=options.FOLDER, required=False)
@click.option("--list", "as_list", is_flag=True, help="Only list the changes that wait, with their ids.")
@options.as_json
@options.place
def review(folder: Path | None, as_list: bool, as_json: bool, project: Path | None, store: Path | None) -> None:
    """Accept, refuse, edit or put off each change, with its evidence.

    Each decision is saved at once, so a review resumes where it stopped. Nothing is written until its last question.
    """
    from dream.changes.registry import with_every_key
    from dream.cli.review import Review, show_groups
    from dream.decide.apply import Selection, apply
    from dream.decide.pending import open_pending
    from dream.organize.report import by_review_group

    pending = open_pending(*options.find_optional_run(folder, project, store))
    for change, why in pending.lapsed:
        show(f"{change.id} ({change.describe()}) no longer holds: {why}.", err=True)
    if as_json:
        show_json({"changes": list(map(with_every_key, pending.changes.values()))})
    elif not pending.changes:
        show("No change is waiting.")
    elif as_list:
        show_groups(by_review_group(pending.changes.values()))
    elif not is_attended():
        listing, choosing = options.suggested("review --list"), options.suggested("apply --only ID")
        raise DreamError(
            "A review needs a terminal.", f"List the changes with {listing}, then use {choosing} or `--skip ID`."
        )
    elif Review(pending).go_through():
        show("\n━━ The accepted changes together ━━", bold=True, fg="magenta")
        applied = apply(open_pending(pending.workspace, pending.run), Selection(), Terminal())
        _show_applied(applied)
        _offer_commit(pending.workspace, applied, Terminal())
    else:
        show(f"Your decisions are saved, and the store is untouched. {options.suggested('review')} goes on from here.")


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

    workspace, run = options.find_optional_run(folder, project, store)
    terminal = Terminal(yes, keeps_stdout_free=as_json)
    applied = apply(open_pending(workspace, run, revived=only), Selection(only, skip, index_only), terminal)
    if as_json:
        listed = {"applied": applied.made, "refused": applied.refused, "waiting": applied.waiting}
        held = [{"id": change.id, "why": why} for change, why in applied.held_back]
        show_json({name: [change.id for change in changes] for name, changes in listed.items()} | {"held_back": held})
    else:
        _show_applied(applied)
    _offer_commit(workspace, applied, terminal, commit)


def _show_applied(applied: "Applied") -> None:
    if applied.made:
        files = count(len(applied.files + applied.instruction_files), "file")
        show(f"Applied {count(len(applied.made), 'change')} to {files}. {options.suggested('undo')} takes that back.")
    else:
        show("Nothing to apply.")
    if applied.refused:
        show(f"Refused {count(len(applied.refused), 'change')}; only newer evidence brings one back.")
    if applied.waiting:
        waiting, review = count(len(applied.waiting), "change"), options.suggested("review")
        if held := sum(bool(change.hold) for change in applied.waiting):
            waiting += ", on hold" if held == len(applied.waiting) else f", {held:,} of them on hold"
        show(f"Still waiting: {waiting}. See {review}.")


def _offer_commit(workspace: "Workspace", applied: "Applied", terminal: Terminal, commit: bool | None = None) -> None:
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
@click.option("--force", is_flag=True, help="Undo even if a file was edited since, is read-only, or lacks the write.")
@options.yes
@options.place
def undo(change_id: str | None, force: bool, yes: bool, project: Path | None, store: Path | None) -> None:
    """Take back the last write, or the one change ID.

    Without ID, the write's changes wait for review again. With ID, that change counts as refused.
    """
    from dream.decide.undo import undo_change, undo_last

    workspace = options.find_workspace(project, store)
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

    if sources := write_off(options.find_workspace(project, store), before, Terminal(yes)):
        undo = options.suggested("undo")
        show(f"Wrote off {count(len(sources), 'source')}. {undo} takes that back; --all still reads them.")
    else:
        show("Nothing to write off.")


@click.command()
@click.argument("note")
@options.as_json
@options.place
def why(note: str, as_json: bool, project: Path | None, store: Path | None) -> None:
    """Tell who said what a note says, and every decision about it."""
    from dream.changes.registry import with_every_key
    from dream.cli.review import show_history
    from dream.decide.why import why
    from dream.util.records import plain

    history = why(options.find_workspace(project, store), note)
    if as_json:
        steps = [plain(step) | {"change": with_every_key(step.change)} for step in history.steps]
        show_json(plain(history) | {"steps": steps})
    else:
        show_history(history)


@click.command()
@click.argument("notes", metavar="[NOTE]...", nargs=-1)
@click.option("--to", type=click.Choice(["AGENTS.md", "CLAUDE.md"]), help="The file; by default one that is loaded.")
@click.option(
    "--times",
    type=click.IntRange(min=1),
    default=2,
    metavar="N",
    help="On how many days you must have said it; 2 by default.",
)
@click.option("--list", "only_list", is_flag=True, help="Show the proposals, and decide nothing.")
@click.option("--refuse", "refusing", is_flag=True, help="Refuse the named notes, until you say the rule again.")
@click.option("--keep-note", is_flag=True, help="Copy the rule, and leave its note in the store.")
@options.yes
@options.as_json
@options.place
def promote(
    notes: tuple[str, ...],
    to: str | None,
    times: int,
    only_list: bool,
    refusing: bool,
    keep_note: bool,
    yes: bool,
    as_json: bool,
    project: Path | None,
    store: Path | None,
) -> None:
    """Move a rule that you keep repeating to AGENTS.md or CLAUDE.md.

    Shows your words and the diff for each rule, and asks. Those files are shared with everyone who has the repository.
    """
    from dream.changes.registry import with_every_key
    from dream.decide.promote import accept, find_candidates, prepare, refuse

    if refusing and (only_list or not notes):
        raise click.UsageError("--refuse needs the name of a note, and does not go with --list.")
    workspace, terminal = options.find_workspace(project, store), Terminal(yes, keeps_stdout_free=as_json)
    found = find_candidates(workspace, notes, to or "", times, terminal)
    if notes and found.passed_over and not only_list:
        reasons = "; ".join(f"{note} is not offered: {why}" for note, why in found.passed_over.items())
        raise DreamError(f"{reasons}.", "Nothing was written. `dream promote --list` shows what is offered.")
    decided: dict[str, list[str]] = {"promoted": [], "refused": []}
    for change in found.offered:
        choice = "no"
        if not refusing:
            promotion = prepare(workspace, change, keep_note)
            _show_promotion(promotion, terminal, as_json=as_json)
            choice = "later" if only_list else _decision(f"Move it to {change.file}?", terminal, yes=yes)
        if choice == "yes":
            accept(workspace, promotion)
            decided["promoted"].append(change.note)
            verb, undo = "Copied" if promotion.keeps_note else "Moved", options.suggested("undo")
            show(f"{verb} {change.note} to {change.file}, uncommitted. {undo} takes that back.", err=as_json)
        elif choice == "no":
            refuse(workspace, change)
            decided["refused"].append(change.note)
            show(f"Refused {change.note}. It is offered again only if you say the rule again.", err=as_json)
    if as_json:
        show_json({"offered": list(map(with_every_key, found.offered)), **decided, "passed_over": found.passed_over})
        return
    if not found.offered:
        show("No rule is ready to promote.")
    for note, why in found.passed_over.items() if only_list or not found.offered else ():
        show_wrapped(f"{note}: {why}", "  ", "  ", dim=True)


def _show_promotion(promotion: "Promotion", terminal: Terminal, *, as_json: bool) -> None:
    from dream.cli.review import show_evidence

    change = promotion.event.change
    if not as_json:
        show(f"{change.id}  {change.describe()}", bold=True)
        show_wrapped(change.reason, "  ")
        for item in change.evidence[-5:]:
            show_evidence(item, "  ")
        show()
    terminal.show_diff(promotion.diff)
    for warning in promotion.warnings:
        terminal.say(warning)


def _decision(question: str, terminal: Terminal, *, yes: bool) -> str:
    if yes or not is_attended():
        terminal.require_yes(question)
        return "yes"
    answer = click.prompt(f"{question} [y]es, [n]o, [l]ater", "l", type=_ANSWERS, show_choices=False, err=True)
    return {"y": "yes", "n": "no", "l": "later"}[answer[0]]
