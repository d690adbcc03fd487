"""A change's wording as the owner edits it in a review."""

import re

from dream.apply.docket import Docket
from dream.base.text import with_newlines
from dream.changes.change import Change, Wording
from dream.changes.prove import prove
from dream.data.answers import Edit
from dream.proof.objection import Objection

_FIELD = re.compile(r"^=== (body|text \d+|title|hook|description) ===[ \t]*\n", re.M)


def editable_text(change: Change) -> str:
    """The change's new wording for an editor; empty if it has none."""
    wording = change.wording
    fields = {"body": wording.body} if wording.body else {}
    edits = [] if change.footprint().creates else wording.edits  # Text that moves to a new note moves as it is.
    fields |= {f"text {number}": edit.new for number, edit in enumerate(edits, 1)}
    fields |= {name: edit.new for name, edit in wording.labels.items()}
    sections = "".join(f"\n=== {name} ===\n{text}\n" for name, text in fields.items())
    return (
        f"Reword the text under each === line to {change.describe()}. Keep those lines.\n{sections}" if fields else ""
    )


def reworded(docket: Docket, change: Change, text: str) -> Change:
    """The owner's own wording needs no quote, but must still keep the files sound. Raises Objection."""
    pieces = _FIELD.split(with_newlines(text) + "\n")[1:]
    fields = {name: value.strip() for name, value in zip(pieces[::2], pieces[1::2], strict=True)}
    if list(fields) != _FIELD.findall(editable_text(change)):
        raise Objection("markup", "the === lines were changed")
    edits = [Edit(edit.old, fields.get(f"text {number}", "")) for number, edit in enumerate(change.wording.edits, 1)]
    labels = {name: Edit(edit.old, fields[name]) for name, edit in change.wording.labels.items()}
    return prove(change.reworded(Wording(fields.get("body", ""), edits, labels)).but(owner_wrote=True), docket.context)
