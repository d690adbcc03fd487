"""`add`: a new note, with its line in the index."""

import re
from collections.abc import Iterator

from dream.changes.change import Change, Footprint, Wording
from dream.changes.relabel import Labelled
from dream.proof.backing import backing_for, check_owner_said
from dream.proof.context import Context
from dream.proof.new_text import check_instructions, check_new_text
from dream.proof.objection import Objection
from dream.proof.quotes import sentences_as_said
from dream.proof.structure import check_label
from dream.schema.answers import Edit, Operation
from dream.store.layout import INDEX, is_note, is_shelved
from dream.store.markdown.index import index_of
from dream.store.markdown.index_edits import list_note, plain_label, write_blurb
from dream.store.markdown.new_note import NoteFields, compose, known_types, name_for
from dream.store.markdown.note import RULE_TYPES, note_of, parse_note
from dream.store.markdown.note_edits import check_lines, with_history
from dream.store.store import Conflict, Store
from dream.util.text import one_line, with_newlines


class Creating(Labelled, kw_only=True):
    """This is the base of the kinds that make a note."""

    type: str = ""
    heading: str = ""
    """The index's heading under which it is listed."""

    def name_and_label(self, name: str, body: str, operation: Operation, store: Store) -> str:
        """Take the labels for a new note, and return its path. A name from a model never chooses a folder."""
        name = name.strip()
        if re.search(r"\.\.|\\|^[/~.]|^\w:", name) or is_shelved(name) or name == INDEX:
            raise Objection("bad-name", f"“{one_line(name, 60)}” is not a name for a note; give a plain file name")
        path = store.unused_name(name_for(store, name.rpartition("/")[2] or operation.title, self.type))
        written = parse_note(path, body)
        blurb = operation.hook.strip() or operation.description.strip() or plain_label(written.opening)
        self.heading = operation.heading.strip("# ")
        self.title = Edit("", operation.title.strip() or plain_label(written.title, 60))
        self.blurb, self.description = Edit("", blurb), Edit("", operation.description.strip() or blurb)
        return path

    def check_heading(self, context: Context) -> Iterator[Objection]:
        yield from check_label("heading", self.heading, context.redactor) if self.heading else ()

    def create(self, store: Store, path: str, body: str, today: str) -> None:
        if store.unused_name(path) != path:
            raise Conflict(f"{path} exists by now")
        title, blurb, description = (edit.new if edit else "" for edit in (self.title, self.blurb, self.description))
        fields = NoteFields(self.type, title, description or blurb or title, self.time[:10] or today)
        note = parse_note(path, compose(store, path, fields, body))
        store.put(path, with_history(note, check_lines(self.evidence, note)))
        if entry := index_of(store).entry_of(path):
            write_blurb(store, entry, blurb)
        else:
            list_note(store, path, title, blurb, self.heading)


class Add(Creating, kw_only=True, tag="add"):
    ORDER = 40
    COUNTED_AS = "added"

    body: str = ""

    @classmethod
    def draft(cls, operation: Operation, context: Context) -> Change:
        change = cls(
            note="", type=operation.type.strip().lower() or "project", body=with_newlines(operation.body).strip()
        )
        if change.type not in (types := context.store.derived(known_types)):
            raise Objection("bad-type", f"the type must be one of {', '.join(types)}")
        change.note = change.name_and_label(operation.note, change.body, operation, context.store)
        return change

    def check(self, context: Context) -> Iterator[Objection]:
        yield from self.check_heading(context)
        if not is_note(self.note) or not self.body.strip():
            yield Objection("bad-name", "a new note needs a name of its own and a body")
        if self.owner_wrote:
            return
        backing = backing_for(self.body, self.evidence)
        if not backing.quotes:
            yield Objection("no-quote", "the repository already says this; a new note needs a quote")
        if holder := _already_said(self.body, context):
            yield Objection("already-said", f"{holder} already says this")
        if self.type in RULE_TYPES:
            yield from check_owner_said(self.body, backing)
        else:
            yield from context.branches.check(backing.quotes, gained=self.wording.whole, lost="")
        yield from check_new_text(self.body, "", backing, context)
        yield from check_instructions(self.wording.whole, "", backing, context)
        yield from self.check_labels(f"{self.body}\n\n{backing.grounds}")

    def apply(self, store: Store, today: str) -> list[str]:
        self.create(store, self.note, self.body, today)
        return []

    def footprint(self) -> Footprint:
        return Footprint(creates=self.note, states_facts=True)

    @property
    def wording(self) -> Wording:
        return Wording(body=self.body, labels=self.labels)

    def details(self) -> list[str]:
        return [f"{self.type} note: {one_line(self.body)}"]

    def before_and_after(self, store: Store, limit: int) -> Iterator[str]:
        yield f"type: {self.type}\ntext:\n{self.body}"
        yield from [f"under the heading: {self.heading}"] if self.heading else ()

    def review_group(self) -> str:
        return "said" if any(item.speaker == "owner" for item in self.evidence) else "seen"

    def with_new_note_named(self, name: str) -> "Add":
        return self.but(note=name)


def _already_said(body: str, context: Context) -> str:
    """Return the file that has every sentence of the body word for word."""
    holders = context.store.derived(_sentences_by_file) | {
        name: sentences_as_said(text) for name, text in context.instructions.items()
    }
    facts = sentences_as_said(body)
    return next((name for name, said in holders.items() if facts <= said), "")


def _sentences_by_file(store: Store) -> dict[str, set[str]]:
    texts = {path: note_of(store, path).live for path in store.own_notes()} | {"the index": store.text(INDEX)}
    return {name: sentences_as_said(text) for name, text in texts.items()}
