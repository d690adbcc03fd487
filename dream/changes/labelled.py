"""Defines the two bases that most kinds share: one gives a note its labels, and one makes a new note."""

import re
from collections.abc import Iterator

import msgspec

from dream.changes.change import C, Change, Wording
from dream.changes.shelf import save_with_history
from dream.proof.context import Context
from dream.proof.objection import Objection
from dream.proof.structure import check_label
from dream.redact.redactor import PLACEHOLDER
from dream.schema.answers import Edit, Operation
from dream.store.layout import INDEX, is_shelved
from dream.store.markdown.index import index_of
from dream.store.markdown.index_edits import list_note, plain_label, set_blurb, set_title, write_blurb
from dream.store.markdown.new_note import NoteFields, compose, name_for
from dream.store.markdown.note import Note, parse_note
from dream.store.markdown.note_edits import apply_edits, check_lines, event_line, set_description, with_history
from dream.store.store import Conflict, Store
from dream.util.text import one_line
from dream.util.words import invented_in, missing_specifics, stands_in


class Labelled(Change, kw_only=True):
    """This is the base of every kind that can give a note labels."""

    title: Edit | None = None
    blurb: Edit | None = msgspec.field(default=None, name="hook")
    description: Edit | None = None

    @property
    def labels(self) -> dict[str, Edit]:
        named = {"title": self.title, "hook": self.blurb, "description": self.description}
        return {name: edit for name, edit in named.items() if edit}

    @property
    def wording(self) -> Wording:
        return Wording(labels=self.labels)

    def reworded(self: C, wording: Wording) -> C:
        labels, parts = wording.labels, {"body": wording.body, "edits": wording.edits}
        own = {name: value for name, value in parts.items() if name in self.__struct_fields__}
        return self.but(
            title=labels.get("title"), blurb=labels.get("hook"), description=labels.get("description"), **own
        )

    def take_labels(self, operation: Operation, note: Note, context: Context) -> None:
        """Take the operation's labels where they differ. One that still holds a replaced value follows the edit."""
        edits, entry = self.wording.edits, index_of(context.store).entry_of(note.path)
        after = apply_edits(note, edits).live

        def label(current: str, wanted: str) -> Edit | None:
            current = context.redactor.clean(current)
            is_given, wanted = bool(wanted.strip()), wanted.strip() or current
            for edit in edits:
                gone, come = missing_specifics(edit.old, after), missing_specifics(edit.new, edit.old)
                if len(gone) == len(come) == 1 and not stands_in(come[0], wanted):
                    old_value = rf"(?<![\w./-]){re.escape(gone[0])}(?![\w/]|\.\w)"
                    wanted = re.sub(old_value, come[0].replace("\\", r"\\"), wanted)
            # A label that holds a secret can be replaced whole, but not edited around its placeholder.
            return Edit(current, wanted) if wanted != current and (is_given or not PLACEHOLDER.search(wanted)) else None

        self.blurb = label(entry.blurb if entry else "", operation.hook)
        self.title = label(entry.title, operation.title) if entry and entry.link.raw.form == "inline" else None
        self.description = label(note.description, operation.description) if note.front.field("description") else None

    def check_labels(self, known: str) -> Iterator[Objection]:
        """`known` is the note's text after the change, and whatever else its labels may draw on."""
        for name, edit in self.labels.items():
            if missing := invented_in(edit.new, f"{known}\n\n{edit.old}"):
                yield Objection("invented-label", f"the {name} says “{missing[0]}”, and the note does not")

    def save(self, store: Store, note: Note, day: str, history: list[str], *, records_blurb: bool = True) -> None:
        """Save the note with these lines added to its History, and bring its labels up to date."""
        description, blurb = self.description, self.blurb
        if description and note.description != description.new and note.front.field("description"):
            note = set_description(note, description)
            history = [*history, event_line(day, f"the description was “{description.old}”")]
        if records_blurb and blurb and blurb.old and not (description and description.old == blurb.old):
            history = [*history, event_line(day, f"the hook was “{blurb.old}”")]
        if history:
            save_with_history(store, note, history)
        if blurb:
            set_blurb(store, note.path, blurb)
        if self.title:
            set_title(store, note.path, self.title)


class Creating(Labelled, kw_only=True):
    """This is the base of the kinds that make a note."""

    type: str = ""
    heading: str = ""
    """The note is listed under this heading of the index."""

    def name_and_label(self, name: str, body: str, operation: Operation, store: Store) -> str:
        """Take the labels for a new note, and return its path."""
        path = self._path_for(name, operation.title, store)
        written = parse_note(path, body)
        blurb = operation.hook.strip() or operation.description.strip() or plain_label(written.opening)
        self.heading = operation.heading.strip("# ")
        self.title = Edit("", operation.title.strip() or plain_label(written.title, 60))
        self.blurb, self.description = Edit("", blurb), Edit("", operation.description.strip() or blurb)
        return store.unused_name(path)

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

    def _path_for(self, name: str, title: str, store: Store) -> str:
        """A name from a model never chooses a folder."""
        name = name.strip()
        if re.search(r"\.\.|\\|^[/~.]|^\w:", name) or is_shelved(name) or name == INDEX:
            raise Objection("bad-name", f"“{one_line(name, 60)}” is not a name for a note; give a plain file name")
        return name_for(store, name.rpartition("/")[2] or title, self.type)
