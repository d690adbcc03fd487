"""`add` writes a new fact. It starts a note, with its line in the index, or joins the note that has its topic."""

import re
from collections.abc import Iterator

from dream.changes.change import Change, Footprint, Wording
from dream.changes.labelled import Creating
from dream.changes.shelf import save_with_history
from dream.proof.backing import backing_for, check_owner_said
from dream.proof.context import Context
from dream.proof.new_text import check_instructions, check_new_text
from dream.proof.objection import Objection
from dream.proof.quotes import sentences_as_said
from dream.redact.redactor import redact
from dream.schema.answers import Edit, Operation
from dream.store.layout import INDEX, is_note
from dream.store.markdown.index import index_of
from dream.store.markdown.index_edits import plain_label, remove_entries, write_blurb
from dream.store.markdown.new_note import known_types
from dream.store.markdown.note import RULE_TYPES, existing_note, note_of, parse_note, show_note
from dream.store.markdown.note_edits import (
    apply_edits,
    check_lines,
    replaced_line,
    set_description,
    with_history,
    without_added,
)
from dream.store.store import Conflict, Store
from dream.util.text import excerpt, one_line, with_newlines
from dream.util.words import terms

_LONGEST_JOINED_LABEL = 280


class Add(Creating, kw_only=True, tag="add"):
    """Whichever fact of a topic is written first makes the note. Each of the others adds a paragraph, and its
    own blurb as a cue at the end of the note's."""

    ORDER = 40
    COUNTED_AS = "added"

    body: str = ""
    joins: bool = False
    """The note was there when the dream read the store."""

    @classmethod
    def draft(cls, operation: Operation, context: Context) -> Change:
        change = cls(note="", type=operation.type or "project", body=with_newlines(operation.body).strip())
        if change.type not in (types := context.store.derived(known_types)):
            raise Objection("bad-type", f"the type must be one of {', '.join(types)}")
        change.note = change.name_and_label(operation.note, change.body, operation, context.store)
        return change.filed_under(operation.note or change.note, "", context.store)

    @property
    def is_rule(self) -> bool:
        return self.type in RULE_TYPES

    def filed_under(self, name: str, title: str, store: Store) -> "Add":
        """Return this fact as part of the note with that name, or of a new one if no such note can take it."""
        path = self._path_for(name, title, store)
        known = (name.strip(), f"{name.strip()}.md", path)
        if existing := next((candidate for candidate in known if self._fits_in(candidate, store)), ""):
            return self.but(note=existing, joins=True, title=None)
        title = title.strip() or (self.title.new if self.title else plain_label(parse_note(path, "").title, 60))
        return self.but(note=store.unused_name(path), joins=False, title=Edit("", title))

    def refiled(self, store: Store) -> "Add":
        """Return this fact filed afresh, if the note that it was to join is gone or the name of its own is taken."""
        has_place = self._can_join(store) or (not self.joins and store.unused_name(self.note) == self.note)
        return self if has_place else self.filed_under(self.note, "", store)

    def in_own_note(self, store: Store) -> "Add":
        title = plain_label(parse_note(self.note, "").title, 60)
        return self.but(note=store.unused_name(self.note), joins=False, title=Edit("", title))

    def check(self, context: Context) -> Iterator[Objection]:
        yield from self.check_heading(context)
        if not is_note(self.note) or not self.body.strip():
            yield Objection("bad-name", "a new note needs a name of its own and a body")
        if self.joins and not self._fits_in(self.note, context.store):
            yield Objection("note-changed", f"{self.note} is gone, or is of another type by now")
        if self.owner_wrote:
            return
        backing = backing_for(self.body, self.evidence)
        if not backing.quotes and not backing.remarks:
            yield Objection("no-quote", "the repository already says this; a new note needs a quote")
        if holder := _already_said(self.body, context):
            yield Objection("already-said", f"{holder} already says this")
        if self.is_rule:
            yield from check_owner_said(self.body, backing)
        elif not self.any_branch:
            yield from context.branches.check(backing.quotes, gained=self.wording.whole, lost="")
        yield from check_new_text(self.body, "", backing, context)
        yield from check_instructions(self.wording.whole, "", backing, context)
        yield from self.check_labels(f"{self.body}\n\n{backing.grounds}")

    def apply(self, store: Store, today: str) -> list[str]:
        if self._can_join(store):
            self._join(store, today)
        elif self.joins:
            raise Conflict(f"{self.note} is gone")
        else:
            self.create(store, self.note, self.body, today)
        return []

    def take_out(self, store: Store, written: set[str]) -> None:
        """Take this fact and its cues out of a note that has changed since. A note with no other fact goes."""
        note = without_added(existing_note(store, self.note), self.body)
        if not note.facts:
            remove_entries(store, [self.note])
            store.put(self.note, None)
            return
        # If it wrote only to the note, the blurb had its cue already.
        cues = [edit.new for edit in (self.description, self.blurb) if edit and written != {self.note}]
        spare = plain_label(note.opening)
        if note.description and redact(note.description) == note.description:
            note = set_description(note, Edit(note.description, _without_cue(note.description, cues) or spare))
        store.put(self.note, with_history(note, []))
        if (entry := index_of(store).entry_of(self.note)) and _without_cue(entry.blurb, cues) != entry.blurb:
            write_blurb(store, entry, _without_cue(entry.blurb, cues) or spare)

    def footprint(self) -> Footprint:
        return Footprint(creates=self.note, edits=self.note if self.joins else "", states_facts=True)

    def describe(self) -> str:
        return f"add to {self.note}" if self.joins else f"add {self.note}"

    @property
    def wording(self) -> Wording:
        return Wording(body=self.body, labels=self.labels)

    def details(self) -> list[str]:
        return [f"{self.type} note: {one_line(self.body)}"]

    def before_and_after(self, store: Store, limit: int) -> Iterator[str]:
        if self.joins:
            yield f"BEFORE, {self.note}, to which this is added:\n{excerpt(show_note(store, self.note), [], limit)}"
        yield f"type: {self.type}\ntext:\n{self.body}"
        yield from [f"under the heading: {self.heading}"] if self.heading else ()

    def review_group(self) -> str:
        return "said" if any(item.speaker == "owner" for item in self.evidence) else "seen"

    def with_new_note_named(self, name: str) -> "Add":
        return self if self.joins else self.but(note=name)

    def can_share_new_note_with(self, other: Change) -> bool:
        return isinstance(other, Add) and (other.title, other.is_rule) == (self.title, self.is_rule)

    def _can_join(self, store: Store) -> bool:
        entry = index_of(store).entry_of(self.note)
        is_its_topic = self.joins or bool(entry and self.title and entry.title == self.title.new)
        return is_its_topic and self._fits_in(self.note, store)

    def _fits_in(self, path: str, store: Store) -> bool:
        """A store that injects its notes keeps one fact in each. Only the owner's words stand in a note of rules."""
        is_ours = store.has_note(path) and not store.is_skipped(path) and not store.traits.injects_notes
        return is_ours and note_of(store, path).is_rule == self.is_rule

    def _join(self, store: Store, today: str) -> None:
        before, cue = note_of(store, self.note), self.blurb.new if self.blurb else ""
        note = apply_edits(before, [Edit("", self.body)])
        if note.live == before.live:
            return
        if note.description and redact(note.description) == note.description:
            note = set_description(note, Edit(note.description, _with_cue(note.description, cue)))
        is_new = self.note not in store.disk.locations
        history = [] if is_new else [replaced_line(self.time[:10] or today, "", self.body)]
        save_with_history(store, note, history + check_lines(self.evidence, note))
        if (entry := index_of(store).entry_of(self.note)) and _with_cue(entry.blurb, cue) != entry.blurb:
            write_blurb(store, entry, _with_cue(entry.blurb, cue))


def _with_cue(label: str, cue: str) -> str:
    """Return a note's blurb or description, with that of a further fact if it tells more and there is room."""
    longer = f"{label.rstrip('.;。')}; {cue}" if label else cue
    return longer if terms(cue) - terms(label) and len(longer) <= _LONGEST_JOINED_LABEL else label


def _without_cue(label: str, cues: list[str]) -> str:
    spellings = "|".join(re.escape(cue.rstrip(".;。")) for cue in cues)
    return re.sub(rf"(?:^|; )(?:{spellings})[.;。]*(?=; |$)", "", label, count=1).removeprefix("; ")


def _already_said(body: str, context: Context) -> str:
    """Return the file that has every sentence of the body word for word."""
    holders = context.store.derived(_sentences_by_file) | {
        name: sentences_as_said(text) for name, text in context.instructions.items()
    }
    facts = sentences_as_said(body)
    return next((name for name, said in holders.items() if facts <= said), "")


def _sentences_by_file(store: Store) -> dict[str, frozenset[str]]:
    texts = {path: note_of(store, path).live for path in store.own_notes()} | {"the index": store.text(INDEX)}
    return {name: sentences_as_said(text) for name, text in texts.items()}
