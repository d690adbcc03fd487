"""`split` moves whole sentences, word for word, to a new note."""

from collections.abc import Iterator

import msgspec

from dream.changes.change import Change, Footprint, Wording
from dream.changes.labelled import Creating
from dream.changes.shelf import save_with_history
from dream.proof.context import Context
from dream.proof.edits import check_twins, edited, exact_edits
from dream.proof.objection import Objection
from dream.schema.answers import Edit, Operation
from dream.store.layout import is_note
from dream.store.markdown.index_edits import rebased
from dream.store.markdown.note import RULE_TYPES, all_said_by, existing_note, show_note
from dream.store.markdown.note_edits import apply_edits, event_line, link_to
from dream.store.store import Store
from dream.util.markdown import sentences
from dream.util.text import count, one_line


class Split(Creating, kw_only=True, tag="split"):
    ORDER = 30
    REVIEW_GROUP = "merge"
    COUNTED_AS = "split"
    RESTS_ON_NOTES = ONLY_TIDIES = True

    new_note: str = msgspec.field(default="", name="other")
    edits: list[Edit] = []
    """Each of these edits removes a piece of the text that moves."""

    @classmethod
    def draft(cls, operation: Operation, context: Context) -> Change:
        note = context.note_named(operation.note)
        edits = exact_edits(note, [Edit(edit.old, "") for edit in operation.edits], context.redactor)
        change = cls(note=note.path, edits=edits, type=note.type or "general")
        change.new_note = change.name_and_label(operation.other, change._moved, operation, context.store)
        return change

    def check(self, context: Context) -> Iterator[Objection]:
        yield from self.check_heading(context)
        note = context.note(self.note)
        if not self.edits or any(edit.new or not edit.old for edit in self.edits) or not is_note(self.new_note):
            yield Objection("bad-split", "a split names the text to move in `old`, and leaves `new` empty")
        if not edited(note, self.edits, context.redactor).facts:
            yield Objection("left-empty", "the split would leave nothing behind")
        if set(map(one_line, sentences(self._moved))) - set(map(one_line, sentences(note.live))):
            yield Objection("bad-split", "a split moves whole sentences")
        if context.redactor.clean(self._moved) != self._moved or (self.type in RULE_TYPES) != note.is_rule:
            yield Objection("bad-split", "a split can neither copy a secret nor change a note's type")
        if not self.owner_wrote:
            yield from self.check_labels(all_said_by(context.store, note.path))
            yield from check_twins(note, self.edits)

    def apply(self, store: Store, today: str) -> list[str]:
        note = apply_edits(existing_note(store, self.note), self.edits)
        first, *rest = sentences(self._moved) or [self._moved]
        more = f" and {count(len(rest), 'more sentence')}" if rest else ""
        pointer = f"moved “{first}”{more} to {link_to(self.new_note, on=self.note)}"
        save_with_history(store, note, [event_line(today, pointer)])
        self.create(store, self.new_note, rebased(store, self._moved, self.note, self.new_note), today)
        return []

    def footprint(self) -> Footprint:
        return Footprint(edits=self.note, creates=self.new_note)

    def describe(self) -> str:
        return f"split {self.new_note} out of {self.note}"

    @property
    def wording(self) -> Wording:
        return Wording(edits=self.edits, labels=self.labels)

    def before_and_after(self, store: Store, limit: int) -> Iterator[str]:
        yield f"BEFORE, {self.note}:\n{show_note(store, self.note)}"
        yield f"AFTER, this text stands in the new note instead:\n{self._moved}"

    def with_new_note_named(self, name: str) -> "Split":
        return self.but(new_note=name)

    @property
    def _moved(self) -> str:
        return "\n\n".join(edit.old for edit in self.edits)
