"""`retire` moves a note to the shelf, whole, with the date and the reason."""

from collections.abc import Iterator

import msgspec

from dream.changes.change import Change, Footprint
from dream.changes.shelf import shelve
from dream.proof.backing import backing_for
from dream.proof.context import Context
from dream.proof.objection import Objection
from dream.proof.old_text import (
    check_labels_as_read,
    check_may_end,
    check_not_overwriting,
    check_overtaken,
    digest_of_text,
    digests_of_labels,
    require_as_read,
)
from dream.schema.answers import Operation
from dream.store.markdown.note import all_said_by, existing_note, show_note
from dream.store.store import Store
from dream.util.text import excerpt


class Retire(Change, kw_only=True, tag="retire"):
    ORDER = 100
    REVIEW_GROUP = "retire"
    COUNTED_AS = "retired"

    successor: str = msgspec.field(default="", name="other")
    text_digest: str = msgspec.field(default="", name="base")
    """This is a digest of the note's live text as the dream read it."""
    label_digests: list[str] = msgspec.field(default_factory=list, name="base_labels")

    @classmethod
    def draft(cls, operation: Operation, context: Context) -> Change:
        note = context.note_named(operation.note)
        successor = context.note_named(operation.other).path if operation.other.strip() else note.path
        return cls(
            note=note.path,
            successor="" if successor == note.path else successor,
            text_digest=digest_of_text(note),
            label_digests=digests_of_labels(context.store, note),
        )

    def check(self, context: Context) -> Iterator[Objection]:
        note = context.note(self.note)
        require_as_read(note, self.text_digest)
        backing = backing_for(all_said_by(context.store, note.path), self.evidence)
        yield from check_may_end(note, backing)
        if backing.quotes:
            said, dating = backing.said_at, context.dating
            yield from check_not_overwriting(note, note.facts, said=said, proved_at=self.proved_at, dating=dating)
        elif not any(result.outcome in ("deleted", "text removed", "contains") for result in backing.probes):
            yield Objection("git-shows-nothing", "git does not show that anything in the note is gone")
        yield from check_overtaken(note, [note.text], backing, context)
        yield from check_labels_as_read(note, self.label_digests, context.store)
        if not note.is_rule and not self.any_branch:
            yield from context.branches.check(backing.quotes, gained="", lost=note.live)

    def apply(self, store: Store, today: str) -> list[str]:
        require_as_read(existing_note(store, self.note), self.text_digest)
        since = f" on evidence of {self.time[:10]}" if self.time else ""
        successor = self.successor if store.has_note(self.successor) else ""
        shelve(store, [self.note], today, f"retired{since}. {self.reason}", successor=successor)
        return []

    def footprint(self) -> Footprint:
        return Footprint(removes=self.note, mentions=(self.successor,))

    def before_and_after(self, store: Store, limit: int) -> Iterator[str]:
        yield f"BEFORE, {self.note}:\n{show_note(store, self.note)}"
        yield "AFTER: the agent no longer sees any of it."
        if store.has_note(self.successor):
            yield f"It is replaced by {self.successor}:\n{excerpt(show_note(store, self.successor), [], limit)}"
