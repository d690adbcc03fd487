"""`dream why`."""

from pathlib import Path

import click

from dream.base.dates import to_the_minute
from dream.base.text import one_line
from dream.cli import options, places
from dream.cli.terminal import show, show_json, show_wrapped


@click.command()
@click.argument("note")
@options.as_json
@options.place
def why(note: str, as_json: bool, project: Path | None, store: Path | None) -> None:
    """Tell who said what a note says, and every decision about it."""
    from dream.apply.why import why
    from dream.cli.changes import show_evidence
    from dream.data.wording import describe_reading

    account = why(places.find_workspace(project, store), note)
    if as_json:
        show_json(account)
        return
    where = (
        "" if account.place == account.note else f" (now {account.place})" if account.place else " (not in the store)"
    )
    show(account.note + where, bold=True)
    for setback in account.unproven:
        show_wrapped(f"The last dream could not {setback.action} it: {setback.why}.", "  ", fg="yellow")
    if not account.steps and not account.unproven:
        show("No dream has proposed or changed anything in it, so dream has no record of who said it.")
    told = set()
    for step in account.steps:
        change = step.change
        show(
            f"\n{to_the_minute(step.time) or 'now':<16}  {step.decision:<8}  {change.id}  {change.summary()}",
            bold=True,
        )
        if change.id in told:
            continue
        told.add(change.id)
        show_wrapped(change.reason + (" You reworded it in review." if change.owner_wrote else ""), "  ")
        for edit in filter(None, (*change.edits, change.hook)):
            if edit.old:
                show_wrapped(f"- {one_line(edit.old)}", "  ", "  ", fg="red")
            if edit.new and not change.body:
                show_wrapped(f"+ {one_line(edit.new)}", "  ", "  ", fg="green")
        if change.body:
            show_wrapped(f"+ {one_line(change.body)}", "  ", "  ", fg="green")
        if change.reading:
            show_wrapped(describe_reading(change), "  ", dim=True)
        for item in change.evidence:
            show_evidence(item, "  ")
