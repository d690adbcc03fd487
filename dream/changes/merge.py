"""`merge`: what one note says joins another, and the first goes to the shelf."""

from collections.abc import Iterator

import msgspec

from dream.changes.change import Change, Footprint, Wording
from dream.changes.relabel import Labelled
from dream.changes.replay import replay
from dream.changes.retire import check_labels_as_read, digests_of_labels, require_as_read
from dream.changes.shelf import shelve
from dream.proof.context import Context
from dream.proof.edits import edited, exact_edits, place_of
from dream.proof.objection import Objection, doubt
from dream.redact.redactor import redact
from dream.schema.answers import Edit, Operation
from dream.store.layout import SHELF
from dream.store.markdown.carry import left_behind, would_change_meaning
from dream.store.markdown.index import index_of
from dream.store.markdown.index_edits import list_note, plain_label, rebased, redirect_links, write_blurb
from dream.store.markdown.note import Note, all_said_by, existing_note, note_of, show_note
from dream.store.markdown.note_edits import apply_edits, event_line, link_to, replaced_line
from dream.store.store import Store
from dream.util.markdown import sentence_spans
from dream.util.text import one_line
from dream.util.words import invented_in, missing_specifics, terms

_SOURCE_KEYS = ("source", "sources", "origin", "originSessionId")


class Merge(Labelled, kw_only=True, tag="merge"):
    """`note` is the one that goes. The edits and labels are the survivor's."""

    ORDER = 90
    REVIEW_GROUP = "merge"
    COUNTED_AS = "merged"
    RESTS_ON_NOTES = True

    survivor: str = msgspec.field(name="other")
    edits: list[Edit] = []
    covered: list[Edit] = []
    """Each sentence that is not carried over, with the survivor's sentence that says the same."""
    text_digest: str = msgspec.field(default="", name="base")
    """The digest of the leaving note's live text as the dream read it."""
    label_digests: list[str] = msgspec.field(default_factory=list, name="base_labels")

    @classmethod
    def draft(cls, operation: Operation, context: Context) -> Change:
        source, survivor = context.note_named(operation.note), context.note_named(operation.other)
        edits = exact_edits(survivor, operation.edits, context.redactor)
        change = cls(note=source.path, survivor=survivor.path, edits=edits, text_digest=source.live_digest)
        change.label_digests = digests_of_labels(context.store, source)
        change.covered = _covered_sentences(source, apply_edits(survivor, edits), operation.covered)
        change.take_labels(operation, survivor, context)
        return change

    def check(self, context: Context) -> Iterator[Objection]:
        source, survivor = context.note(self.note), context.note(self.survivor)
        if self.edits:
            require_as_read(source, self.text_digest)
        if source.path == survivor.path:
            yield Objection("no-effect", "a note cannot be merged into itself")
        if source.is_rule and not survivor.is_rule:
            remedy = "merge them the other way"
            yield Objection("rule-into-fact", f"{source.path} is the owner's rule and {survivor.path} is not; {remedy}")
        copied = "\n\n".join([source.live, *(same.new for same in self.covered)])
        if context.redactor.clean(copied) != copied:
            yield Objection("secret", f"{source.path} holds a secret, which a merge would copy")
        after = edited(survivor, self.edits, context.redactor)
        if self.owner_wrote:
            return
        # The old text has specifics that the new one lacks: the same check as for inventing, turned round.
        if lost := invented_in(survivor.live, after.live):
            yield Objection("would-lose", f"the merge would lose “{lost[0]}”; keep every detail of both notes")
        both = "\n\n".join(all_said_by(context.store, note.path) for note in (source, survivor))
        if missing := invented_in(self.wording.whole, both):
            yield Objection("invented", f"“{missing[0]}” stands in neither note, and a merge brings no new fact")
        if survivor.may_be_rule and any(edit.replaces for edit in self.edits):
            remedy = "add to its sentences instead"
            yield doubt("may-be-rule", f"it rewords {survivor.path}, which may be the owner's rule; {remedy}")
        if self.covered and source.may_be_rule and not survivor.may_be_rule:
            fate = f"its words would give way to a {survivor.type} note's"
            yield doubt("may-be-rule", f"{source.path} may be the owner's rule, and {fate}")
        yield from check_labels_as_read(source, self.label_digests, context.store)

    def apply(self, store: Store, today: str) -> list[str]:
        source, survivor = existing_note(store, self.note), existing_note(store, self.survivor)
        if self.edits:
            require_as_read(source, self.text_digest)
        source_blurb, shelved = index_of(store).blurb_of(self.note), store.unused_name(SHELF + self.note)
        origins = "".join(f" {key}: {source.front.get(key)}." for key in _SOURCE_KEYS if source.front.get(key))
        history = [replaced_line(today, edit.old, edit.new) for edit in self.edits if edit.old]
        history.append(event_line(today, f"merged in {link_to(shelved, on=self.survivor)}.{origins}"))
        self.save(store, self._merged(source, survivor, store), today, history)
        redirect_links(store, {self.note: shelved}, [self.survivor])
        shelve(store, [self.note], today, f"merged. {self.reason}", successor=self.survivor, relation="Now part of")
        _keep_findable(store, self.survivor, source, source_blurb)
        return []

    def footprint(self) -> Footprint:
        return Footprint(removes=self.note, edits=self.survivor)

    def describe(self) -> str:
        return f"merge {self.note} into {self.survivor}"

    @property
    def wording(self) -> Wording:
        return Wording(edits=self.edits, labels=self.labels)

    def details(self) -> list[str]:
        return [f"not carried over: “{same.old}”, given “{same.new}”" for same in self.covered]

    def before_and_after(self, store: Store, limit: int) -> Iterator[str]:
        yield from (f"BEFORE, {path}:\n{show_note(store, path)}" for path in (self.note, self.survivor))
        yield f"AFTER, the only note left:\n{show_note(replay(store, [self]).store, self.survivor)}"

    def _merged(self, source: Note, survivor: Note, store: Store) -> Note:
        note = apply_edits(survivor, self.edits)
        # A sentence that an earlier change of the same plan corrected must not come back with its twin.
        saved = note_of(Store(store.disk), self.survivor).live
        rest = left_behind(source.live, [note.live, *([saved] if saved != survivor.live else [])], self.covered)
        if not rest:
            return note
        needs_heading = would_change_meaning(rest, source.live, note.live)
        heading = f"## From “{plain_label(source.title)}”\n\n" if needs_heading else ""
        return apply_edits(note, [Edit("", heading + rebased(store, rest, self.note, self.survivor))])


def _covered_sentences(source: Note, survivor: Note, covered: list[Edit]) -> list[Edit]:
    """Pair whole sentences of the two notes. What is named wrongly is left out, and so is carried over."""
    pairs = (
        Edit(old, new)
        for same in covered
        for new in _sentences_named(survivor, same.new)[-1:]
        for old in _sentences_named(source, same.old)
    )
    return list(dict.fromkeys(pairs))


def _sentences_named(note: Note, words: str) -> list[str]:
    try:
        (start, end), _ = place_of(note, Edit(words, "")) if words.strip() else ((0, 0), "")
    except Objection:
        return []
    return [one_line(note.live[a:b]) for a, b in sentence_spans(note.live) if a < end and start < b]


def _keep_findable(store: Store, survivor: str, source: Note, source_blurb: str) -> None:
    """The survivor's blurb must still lead to what the merged note was about, and lose none of its facts."""
    if not index_of(store).entry_of(survivor):
        list_note(store, survivor)
    entry = index_of(store).entry_of(survivor)
    if not entry or not source_blurb or redact(source_blurb) != source_blurb:
        return
    said = f"{entry.title} {entry.blurb}"
    leads_there = terms(said) & terms(f"{source.title} {source_blurb} {source.live}")
    if not leads_there or missing_specifics(source_blurb, said + note_of(store, survivor).live):
        write_blurb(store, entry, "; ".join(filter(None, (entry.blurb, source_blurb))))
