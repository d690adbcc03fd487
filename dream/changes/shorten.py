"""`shorten`: an entry gets a shorter title or hook. What only the old words said is added to the note."""

from collections.abc import Iterator

from dream.changes.change import Change
from dream.changes.relabel import Relabel
from dream.proof.context import Context
from dream.proof.objection import Objection
from dream.redact.redactor import redact
from dream.schema.answers import Edit
from dream.store.layout import INDEX
from dream.store.markdown.index import index_of
from dream.store.markdown.index_edits import rebased
from dream.store.markdown.note import existing_note, note_of, show_note
from dream.store.markdown.note_edits import apply_edits
from dream.store.store import Store
from dream.util.text import excerpt
from dream.util.words import missing_specifics, share_in

_ALL_BUT_WORDING = 0.9
"""A label with fewer of its words in the note may say more than the note. To keep one needlessly is harmless."""


class Shorten(Relabel, kw_only=True, tag="shorten"):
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
        return f"From the index: {redact(old)}" if says_more else ""
