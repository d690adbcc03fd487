"""`rehook` and `shorten` give a note new labels, which are its title and blurb in the index and its description."""

from collections.abc import Iterator

from dream.changes.change import Change, Footprint
from dream.changes.labelled import Labelled
from dream.proof.context import Context
from dream.proof.objection import Objection
from dream.redact.redactor import redact
from dream.schema.answers import Edit, Operation
from dream.store.layout import INDEX
from dream.store.markdown.index import index_of
from dream.store.markdown.index_edits import rebased
from dream.store.markdown.note import all_said_by, existing_note, note_of, show_note
from dream.store.markdown.note_edits import FROM_THE_INDEX, apply_edits
from dream.store.store import Store
from dream.util.text import excerpt
from dream.util.words import missing_specifics, share_in

_ALL_BUT_WORDING = 0.9
"""A label with fewer of its words in the note may say more than the note. To keep one needlessly is harmless."""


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
