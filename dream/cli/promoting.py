"""`dream promote` shows each rule that could move to an instruction file, and asks the owner."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from dream.cli import options, places
from dream.cli.terminal import Terminal, is_attended, show, show_json, show_wrapped
from dream.util.errors import DreamError

if TYPE_CHECKING:
    from dream.decide.promote import Promotion

_ANSWERS = click.Choice(["y", "n", "l", "yes", "no", "later"], case_sensitive=False)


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
    workspace, terminal = places.find_workspace(project, store), Terminal(yes, keeps_stdout_free=as_json)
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
            verb, undo = "Copied" if promotion.keeps_note else "Moved", places.typed("undo")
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
    from dream.cli.changes import show_evidence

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
