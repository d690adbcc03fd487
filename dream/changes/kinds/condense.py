"""`condense` shelves a rambling note, or a pile of logs, and writes what is still worth knowing in its place."""

from collections.abc import Iterator

from dream.changes.change import Change, Footprint, Wording
from dream.changes.labelled import Creating
from dream.changes.shelf import copy_to_shelf, shelve
from dream.proof.context import Context
from dream.proof.objection import Objection, doubt
from dream.proof.old_text import digest_of_text, require_as_read
from dream.schema.answers import Operation
from dream.schema.evidence import after_moves
from dream.store.layout import is_note
from dream.store.markdown.index import index_of
from dream.store.markdown.new_note import known_types
from dream.store.markdown.note import RULE_TYPES, all_said_by, existing_note, parse_note, show_note
from dream.store.markdown.note_edits import event_line, link_to, with_history
from dream.store.store import Store
from dream.util.text import count, newline_of, one_line, with_newlines
from dream.util.words import invented_in


class Condense(Creating, kw_only=True, tag="condense"):
    """`note` is the result. A single original keeps its name, its front matter and its entry."""

    ORDER = 95
    REVIEW_GROUP = "condense"
    COUNTED_AS = "condensed"
    RESTS_ON_NOTES = True
    LONGEST_TEXT = 24_000

    body: str = ""
    originals: list[str] = []
    text_digests: list[str] = []
    """These are digests of the originals' live texts as the dream read them."""

    @classmethod
    def draft(cls, operation: Operation, context: Context) -> Change:
        notes = list(
            {note.path: note for note in map(context.note_named, operation.notes or [operation.note])}.values()
        )
        change = cls(note=notes[0].path, body=with_newlines(operation.body).strip(), type=notes[0].type)
        change.originals, change.text_digests = [note.path for note in notes], [digest_of_text(note) for note in notes]
        if len(notes) == 1:
            change.take_labels(operation, notes[0], context)
            return change
        if any(note.type != change.type for note in notes) or change.type not in context.store.derived(known_types):
            change.type = "general"
        change.note = change.name_and_label(operation.note, change.body, operation, context.store)
        return change

    def check(self, context: Context) -> Iterator[Objection]:
        yield from self.check_heading(context)
        notes = list(map(context.note, self.originals))
        self._require_as_read(context.store)
        if not notes or not is_note(self.note) or not 0 < len(self.body) < sum(len(note.live) for note in notes):
            yield Objection("no-effect", "a condensed note needs a body that is shorter than its originals")
        if len(notes) > 1 and any(note.is_rule != (self.type in RULE_TYPES) for note in notes):
            yield Objection("rule-into-fact", "the owner's rules can be condensed only with rules of the same type")
        said = "\n\n".join(f"{note.path}\n\n{all_said_by(context.store, note.path)}" for note in notes)
        said += "\n\n" + after_moves(said, [item.probe for item in self.evidence if item.probe], with_contents=True)
        if not self.owner_wrote and (missing := invented_in(self.wording.whole, said)):
            listing = ", ".join(f"“{name}”" for name in missing[:6])
            yield Objection("invented", f"{listing} stands in none of the originals, and condensing brings no new fact")
        yield doubt("needs-yes", "the agent will no longer see the originals")

    def apply(self, store: Store, today: str) -> list[str]:
        self._require_as_read(store)
        if self._keeps_its_name:
            copy = link_to(copy_to_shelf(store, self.note, today, "condensed"), on=self.note)
            old = existing_note(store, self.note)
            live = ("\n" if old.front.end else "") + self.body + ("\n\n" if old.history else "\n")
            note = parse_note(
                old.path, old.text[: old.front.end] + with_newlines(live, newline_of(old.text)) + old.history
            )
            self.save(store, note, today, [event_line(today, f"condensed. The whole text was {copy}.")])
            return []
        entries = filter(None, map(index_of(store).entry_of, self.originals))
        heading = self.heading or next((entry.heading for entry in entries), "")
        self.but(heading=heading).create(store, self.note, self.body, today)
        shelve(store, self.originals, today, "condensed", successor=self.note, relation="What lasts of it is in")
        record = event_line(today, f"condensed from {count(len(self.originals), 'note')}, now on the shelf.")
        store.put(self.note, with_history(existing_note(store, self.note), [record]))
        return []

    def footprint(self) -> Footprint:
        # It names no note as edited, since it stands beside the corrections of its originals until the owner decides.
        originals = tuple(self.originals)
        return Footprint(creates="" if self._keeps_its_name else self.note, mentions=originals, index_lines=originals)

    def describe(self) -> str:
        several = f"condense {count(len(self.originals), 'note')} into {self.note}"
        return f"condense {self.note}" if self._keeps_its_name else several

    @property
    def wording(self) -> Wording:
        return Wording(body=self.body, labels=self.labels)

    def details(self) -> list[str]:
        return [f"originals: {', '.join(self.originals)}", f"text: {one_line(self.body, 600)}"]

    def before_and_after(self, store: Store, limit: int) -> Iterator[str]:
        yield from (f"BEFORE, {path}:\n{show_note(store, path)}" for path in self.originals)
        yield f"AFTER, all that the agent still sees:\n{self.body}"

    def with_new_note_named(self, name: str) -> "Condense":
        return self if self._keeps_its_name else self.but(note=name)

    @property
    def _keeps_its_name(self) -> bool:
        return self.originals == [self.note]

    def _require_as_read(self, store: Store) -> None:
        for path, text_digest in zip(self.originals, [*self.text_digests, *[""] * len(self.originals)], strict=False):
            require_as_read(existing_note(store, path), text_digest)
