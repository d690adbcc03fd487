"""A change's wording as the owner edits it in a review."""

import re
from dataclasses import replace

from dream.apply.docket import Docket
from dream.base.text import with_newlines
from dream.data.changes import Change, Edit
from dream.proof.prove import prove
from dream.proof.refusal import Refusal

_FIELD = re.compile(r"^=== (body|text \d+|title|hook|description) ===[ \t]*\n", re.M)


def editable_text(change: Change) -> str:
    """The change's new wording for an editor; empty if it has none."""
    fields = {"body": change.body} if change.body else {}
    fields |= {f"text {number}": edit.new for number, edit in enumerate(change.edits, 1) if change.kind != "split"}
    fields |= {name: edit.new for name, edit in change.labels.items()}
    sections = "".join(f"\n=== {name} ===\n{text}\n" for name, text in fields.items())
    return f"Reword the text under each === line to {change.summary()}. Keep those lines.\n{sections}" if fields else ""


def reworded(docket: Docket, change: Change, text: str) -> Change:
    """The owner's own wording needs no quote, but must still keep the files sound. Raises Refusal."""
    pieces = _FIELD.split(with_newlines(text) + "\n")[1:]
    fields = {name: value.strip() for name, value in zip(pieces[::2], pieces[1::2], strict=True)}
    if list(fields) != _FIELD.findall(editable_text(change)):
        raise Refusal("the === lines were changed")

    def label(name: str) -> Edit | None:
        old = change.labels.get(name)
        return old and Edit(old.old, fields[name])

    edited = replace(
        change,
        body=fields.get("body", ""),
        edits=[Edit(edit.old, fields.get(f"text {number}", "")) for number, edit in enumerate(change.edits, 1)],
        title=label("title"),
        hook=label("hook"),
        description=label("description"),
        owner_wrote=True,
    )
    return prove(edited, docket.context)
