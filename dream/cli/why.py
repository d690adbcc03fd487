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
    from dream.base.records import plain
    from dream.changes.change import Change
    from dream.changes.registry import with_every_key
    from dream.changes.wording import describe_reading
    from dream.cli.changes import show_evidence

    account = why(places.find_workspace(project, store), note)
    if as_json:
        steps = [plain(step) | {"change": with_every_key(step.change)} for step in account.steps]
        show_json(plain(account) | {"steps": steps})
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
            f"\n{to_the_minute(step.time) or 'now':<16}  {step.decision:<8}  {change.id}  {change.describe()}",
            bold=True,
        )
        if change.id in told:
            continue
        told.add(change.id)
        show_wrapped(change.reason + (" You reworded it in review." if change.owner_wrote else ""), "  ")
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
