"""`rehook` and `shorten` give a note new labels, which are its title and blurb in the index and its description."""

import re
from collections.abc import Iterator

import msgspec

from dream.changes.change import C, Change, Footprint, Wording
from dream.changes.shelf import save_with_history
from dream.proof.context import Context
from dream.proof.objection import Objection
from dream.redact.redactor import PLACEHOLDER, redact
from dream.schema.answers import Edit, Operation
from dream.store.layout import INDEX
from dream.store.markdown.index import index_of
from dream.store.markdown.index_edits import rebased, set_blurb, set_title
from dream.store.markdown.note import Note, all_said_by, existing_note, note_of, show_note
from dream.store.markdown.note_edits import FROM_THE_INDEX, apply_edits, event_line, set_description
from dream.store.store import Store
from dream.util.text import excerpt
from dream.util.words import invented_in, missing_specifics, share_in, stands_in

_ALL_BUT_WORDING = 0.9
"""A label with fewer of its words in the note may say more than the note. To keep one needlessly is harmless."""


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


class Relabel(Labelled, kw_only=True, tag="rehook"):
    ORDER = 50
    REVIEW_GROUP = "hook"
    RESTS_ON_NOTES = True

    @classmethod
    def draft(cls, operation: Operation, context: Context) -> Change:
        note = context.note_named(operation.note)
        change = cls(note=note.path)
        change.take_labels(operation, note, context)
        return change

    def check(self, context: Context) -> Iterator[Objection]:
        note = context.note(self.note)
        if not self.labels:
            yield Objection("no-effect", "it changes nothing")
        if not self.owner_wrote:
            yield from self.check_labels(all_said_by(context.store, note.path))

    def apply(self, store: Store, today: str) -> list[str]:
        old = index_of(store).entry_of(self.note)
        self.save(store, existing_note(store, self.note), today, [], records_blurb=False)
        is_replaced = old and old.blurb and old.blurb != index_of(store).blurb_of(self.note)
        return [f"[{old.title}]({self.note}) — {old.blurb}"] if old and is_replaced else []

    def footprint(self) -> Footprint:
        return Footprint(edits=self.note)

    def describe(self) -> str:
        return f"reword the hook of {self.note}"

    def before_and_after(self, store: Store, limit: int) -> Iterator[str]:
        yield f"BEFORE, {self.note}:\n{show_note(store, self.note)}"

    def index_part(self) -> Change | None:
        if self.description is None:
            return self
        return self.but(description=None, id="") if self.blurb else None


class Shorten(Relabel, kw_only=True, tag="shorten"):
    """An entry gets a shorter title or blurb. What only the old words said is added to the note."""

    REVIEW_GROUP = "shorten"
    COUNTED_AS = "shortened"

    def check(self, context: Context) -> Iterator[Objection]:
        yield from super().check(context)
        if not self.owner_wrote and sum(len(edit.old) - len(edit.new) for edit in self.labels.values()) <= 0:
            yield Objection("no-effect", "it is no shorter")

    def apply(self, store: Store, today: str) -> list[str]:
        note = existing_note(store, self.note)
        if kept := self._kept(store):
            store.put(note.path, apply_edits(note, [Edit("", rebased(store, kept, INDEX, note.path))]).text)
        dropped = super().apply(store, today)
        return [] if kept else dropped

    def describe(self) -> str:
        return f"shorten the entry of {self.note}"

    def before_and_after(self, store: Store, limit: int) -> Iterator[str]:
        yield f"BEFORE, {self.note}:\n{excerpt(show_note(store, self.note), [], limit)}"
        fate = "Code adds the old words to the note" if self._kept(store) else "The whole note has the old words"
        yield f"{fate}, so they are not lost."

    def index_part(self) -> Change | None:
        return None

    def _kept(self, store: Store) -> str:
        entry, note = index_of(store).entry_of(self.note), note_of(store, self.note)
        labels = [(self.title, entry.title), (self.blurb, entry.blurb)] if entry else []
        old = " — ".join(text for edit, text in labels if edit and text)
        said = "\n\n".join([note.live, note.description, *(edit.new for edit in self.labels.values())])
        says_more = missing_specifics(old, said) or share_in(old, said) < _ALL_BUT_WORDING
        return FROM_THE_INDEX + redact(old) if says_more else ""
