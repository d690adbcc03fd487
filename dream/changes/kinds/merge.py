"""`merge` joins what one note says to another, and shelves the first. No fact may leave the live text."""

import re
from collections.abc import Iterator

import msgspec

from dream.changes.change import Change, Footprint, Wording
from dream.changes.labelled import Labelled
from dream.changes.replay import replay
from dream.changes.shelf import shelve
from dream.proof.context import Context
from dream.proof.edits import edited, exact_edits, place_of
from dream.proof.objection import Objection, doubt
from dream.proof.old_text import check_labels_as_read, digest_of_text, digests_of_labels, require_as_read
from dream.redact.redactor import redact
from dream.schema.answers import Edit, Operation
from dream.store.layout import SHELF
from dream.store.markdown.index import index_of
from dream.store.markdown.index_edits import list_note, plain_label, rebased, redirect_links, write_blurb
from dream.store.markdown.note import Note, all_said_by, existing_note, note_of, show_note
from dream.store.markdown.note_edits import LIST_ITEM, apply_edits, event_line, link_to, replaced_line
from dream.store.store import Store
from dream.util.markdown import sentence_spans, sentences
from dream.util.text import one_line, with_newlines
from dream.util.words import invented_in, missing_specifics, terms

_SOURCE_KEYS = ("source", "sources", "origin", "originSessionId")


_LABEL = re.compile(r"(?m)^(?:.*[:：][*_]*|(\*\*|__).+\1)[ \t]*\r?$")
"""A label is a line that introduces what follows it."""
_HEADING = re.compile(r"#{1,6} .*")
_TITLE = re.compile(r"\A\s*# +(.*\S)")
_NUMBER_OR_TICK = re.compile(r"^\s*(\d+[.)] |(?:[-*+] )\[[ xX]\])")
_PARAGRAPH = re.compile(r"(?m)^#{1,6} .*|(?:^(?!#{1,6} ).*\S.*\n?)+")


class Merge(Labelled, kw_only=True, tag="merge"):
    """`note` is the one that goes. The edits and labels are the survivor's."""

    ORDER = 90
    REVIEW_GROUP = "merge"
    COUNTED_AS = "merged"
    RESTS_ON_NOTES = True

    survivor: str = msgspec.field(name="other")
    edits: list[Edit] = []
    covered: list[Edit] = []
    """Each pairs a sentence that is not carried over with the survivor's sentence that says the same."""
    text_digest: str = msgspec.field(default="", name="base")
    """This is a digest of the leaving note's live text as the dream read it."""
    label_digests: list[str] = msgspec.field(default_factory=list, name="base_labels")

    @classmethod
    def draft(cls, operation: Operation, context: Context) -> Change:
        source, survivor = context.note_named(operation.note), context.note_named(operation.other)
        edits = exact_edits(survivor, operation.edits, context.redactor)
        change = cls(note=source.path, survivor=survivor.path, edits=edits, text_digest=digest_of_text(source))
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


def left_behind(source: str, versions: list[str], covered: list[Edit]) -> str:
    """Return the parts of `source` that the survivor does not say, verbatim, with their headings and lead-ins.

    The survivor says a sentence if one of its `versions` has it word for word, in a like place, or still has the
    whole sentence that `covered` gives for it. Like words are not enough: "A calls B" is not "B calls A".
    """
    source, said = with_newlines(source), {placed for text in versions for _, placed in _placed(with_newlines(text))}
    whole = {placed[-1] for placed in said}
    reworded = {
        one_line(same.old)
        for same in covered
        if one_line(same.new) in whole and not all(invented_in(same.old, text) for text in versions)
    }
    lost = {start: placed[-1] for start, placed in _placed(source) if placed not in said and placed[-1] not in reworded}
    if "```" in source or "~~~" in source or re.search(r"^\s*\|", source, re.M):
        # A table or a block of code means nothing in pieces.
        return source.strip() if lost else ""
    carried: list[str] = []
    headings: dict[int, str] = {}
    lead = ""
    for found in _PARAGRAPH.finditer(source):
        paragraph = found[0].strip("\n")
        facts = [fact for start, fact in lost.items() if found.start() <= start < found.end()]
        if _HEADING.fullmatch(paragraph):
            headings, lead = _under(headings, paragraph, is_first=not source[: found.start()].strip()), ""
            carried, headings = ([*carried, *headings.values()], {}) if facts else (carried, headings)
        elif facts:
            is_whole = _leads_in(paragraph) or LIST_ITEM.search(paragraph) or len(facts) == len(sentences(paragraph))
            carried += filter(None, (*headings.values(), lead, paragraph if is_whole else " ".join(facts)))
            headings, lead = {}, ""
        else:
            lead = paragraph if _leads_in(paragraph) else ""
    return "\n\n".join(carried)


def would_change_meaning(carried: str, source: str, merged: str) -> bool:
    """Return whether, at the end of `merged`, the text would fall under another's title, heading or lead-in."""
    own_title, title = (_TITLE.match(text) for text in (source, merged))
    if own_title and title and own_title[1].casefold() != title[1].casefold():
        return True
    if _HEADING.match(carried):
        return False
    has_sections = re.search(r"(?m)^#{1,6} ", _TITLE.sub("", merged))
    return bool(has_sections or (_LABEL.search(merged) and not _LABEL.match(carried)))


def _placed(text: str) -> Iterator[tuple[int, tuple[str, ...]]]:
    """Yield where each sentence starts, and its words after all that gives them their meaning.

    That is its headings, its lead-in, the lines that it is nested in, a table's header, and its own number or tick.
    """
    headings: dict[int, str] = {}
    lead, paragraphs = "", list(_PARAGRAPH.finditer(text))
    for found, following in zip(paragraphs, [*paragraphs[1:], None], strict=False):
        paragraph = found[0].strip("\n")
        if _HEADING.fullmatch(paragraph):
            headings, lead = _under(headings, paragraph, is_first=found is paragraphs[0]), ""
            # A heading with nothing under it is a statement.
            if headings and (not following or _HEADING.match(following[0])):
                yield found.start(), (*headings.values(), paragraph)
            continue
        for start, end in sentence_spans(found[0]):
            *above, line = found[0][:start].split("\n")
            place = (*headings.values(), lead, *_parents(above, line), *_NUMBER_OR_TICK.findall(line))
            yield found.start() + start, (*place, one_line(found[0][start:end]))
        list_goes_on = following and LIST_ITEM.search(paragraph) and LIST_ITEM.match(following[0])
        lead = paragraph if _leads_in(paragraph) else lead if list_goes_on else ""


def _parents(above: list[str], line: str) -> list[str]:
    """Return the paragraph's earlier lines that this one depends on."""
    parents, depth = [], len(line) - len(line.lstrip())
    for number, other in reversed(list(enumerate(above))):
        own_depth = len(other) - len(other.lstrip())
        if own_depth < depth or _leads_in(other) or (number == 0 and other.lstrip().startswith("|")):
            parents.append(one_line(other))
            depth = min(depth, own_depth)
    return parents


def _under(headings: dict[int, str], heading: str, *, is_first: bool) -> dict[int, str]:
    """Return the headings in force, by level, once this one is passed. The note's title is not among them."""
    level = len(heading) - len(heading.lstrip("#"))
    if is_first and level == 1:
        return {}
    return {above: text for above, text in (headings | {level: heading.strip()}).items() if above <= level}


def _leads_in(text: str) -> bool:
    return _LABEL.fullmatch(text.rpartition("\n")[2]) is not None
