"""Turns a model's operation, and what it cites, into a change that passes code's checks, or says why not."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from dream.changes.change import Change, Skipped
from dream.changes.prove import check_change
from dream.changes.registry import PROPOSABLE
from dream.proof.backing import Backing, words_of
from dream.proof.context import Context
from dream.proof.git.repository import is_about
from dream.proof.new_text import instructions_in, spells_out
from dream.proof.objection import Objection, doubt
from dream.proof.quotes import QuoteBook, normalized
from dream.proof.structure import check_label, private_detail_in
from dream.schema.answers import Edit, Operation, Quote
from dream.schema.evidence import Evidence
from dream.schema.turns import PROVES_NOTHING
from dream.store.layout import IN_PROJECT, INDEX
from dream.store.markdown.note import all_said_by
from dream.store.store import Conflict, Store
from dream.util.dates import make_absolute
from dream.util.text import one_line
from dream.util.words import missing_specifics

Citable = QuoteBook | Mapping[str, list[Evidence]]
_BEYOND_REPAIR = {"needs-yes", "may-be-rule"}
"""No rewording can stand in for the owner's yes."""
_MOST_TEXT_PROBES = 20
"""Each may search a file's history. One log of git's answers all the questions about paths."""
_SHORTEST_READ_BACK = 40


@dataclass(frozen=True)
class Drafted:
    operation: Operation
    change: Change | None
    objection: Objection | None
    """This says why it is unproven, or needs the owner's own yes. Without one it needs no repair."""

    def skipped(self, origin: str, context: Context) -> Skipped:
        said = (self.operation.action, self.operation.note, str(self.objection), self.operation.reason)
        action, note, why, wanted = (one_line(context.redactor.clean_printable(text), 400) for text in said)
        return Skipped(action, note, why, wanted, origin, self.objection.code if self.objection else "")


def draft_and_check(operation: Operation, citable: Citable, context: Context) -> Drafted:
    """An analyzer quotes its unit. The organizer cites evidence by the ids that code gave it."""
    try:
        evidence = list(dict.fromkeys(_cited(operation, citable, context) + _probed(operation, context)))
        change = _with_specifics_shown(_draft(operation, evidence, context), context)
        change = check_change(_with_calls_shown(change, context), context)
    except Conflict as conflict:
        return Drafted(operation, None, Objection("note-changed", str(conflict)))
    except Objection as objection:
        return Drafted(operation, None, objection)
    is_doubted = change.hold == "ask" and not change.question and not _BEYOND_REPAIR.issuperset(change.hold_codes)
    return Drafted(operation, change, doubt(change.hold_codes[0], change.hold_reason) if is_doubted else None)


def find_quote(quote: Quote, book: QuoteBook, context: Context) -> Evidence | None:
    """Output that repeats the store word for word is the store read back, whatever command printed it."""
    item, text, store = context.turns.find(quote, book), normalized(quote.text), context.store
    if item and item.speaker == "output" and len(text) >= _SHORTEST_READ_BACK and text in store.derived(_prose):
        return replace(item, speaker="outside")
    if item is None and any(letter.isalnum() for letter in text) and text in store.derived(_prose):
        return Evidence("", "note", text)
    return item


def _draft(operation: Operation, evidence: list[Evidence], context: Context) -> Change:
    kind = PROPOSABLE.get(operation.action)
    if kind is None:
        raise Objection("bad-action", f"“{one_line(operation.action, 30)}” is not one of {', '.join(PROPOSABLE)}")
    change = kind.draft(_with_absolute_dates(operation, evidence), context).but(evidence=evidence, id="")
    change.reason = _reason(operation.reason, change, context)
    is_known = bool(change.footprint().edits or change.footprint().removes)
    change.repeated = operation.repeated and is_known and any(item.speaker == "owner" for item in evidence)
    change.any_branch = operation.any_branch
    change.question = one_line(context.redactor.clean_printable(operation.question), 300)
    return change


def _with_absolute_dates(operation: Operation, evidence: list[Evidence]) -> Operation:
    """A word like "yesterday" is worked out from the day of the quote that says it."""

    def absolute(text: str) -> str:
        for item in evidence:
            text = make_absolute(text, item.time, only_in=item.text)
        return text

    edits = [Edit(edit.old, absolute(edit.new)) if absolute(edit.old) == edit.old else edit for edit in operation.edits]
    body, blurb, description = map(absolute, (operation.body, operation.hook, operation.description))
    return replace(operation, edits=edits, body=body, hook=blurb, description=description)


def _reason(given: str, change: Change, context: Context) -> str:
    """A shelved note keeps its reason, so that must be as safe and as grounded as any other text."""
    reason, footprint = one_line(context.redactor.clean_printable(given), 300), change.footprint()
    if not footprint.removes:
        return reason
    known = [all_said_by(context.store, path) + f"\n{path}" for path in footprint.files]
    cited = [f"{words_of(item)}\n{item.text}" for item in change.evidence if item.speaker != "outside"]
    is_unsafe = any(check_label("reason", reason, context.redactor)) or private_detail_in(reason)
    if is_unsafe or missing_specifics(reason, "\n\n".join(known + cited)):
        return "The two notes are about the same thing." if footprint.edits else "Later evidence ended it."
    return reason


def _cited(operation: Operation, citable: Citable, context: Context) -> list[Evidence]:
    if not isinstance(citable, QuoteBook):
        if unknown := [name for name in operation.evidence if name not in citable]:
            raise Objection("unknown-evidence", f"there is no evidence with the id “{one_line(unknown[0], 20)}”")
        return [item for name in operation.evidence for item in citable[name]]
    found = []
    for quote in operation.quotes:
        item = find_quote(quote, citable, context)
        if item is None:
            raise Objection(
                "quote-not-found",
                f"the quote “{one_line(quote.text, 80)}” is not in the source; copy it exactly, from one turn",
            )
        found.append(item)
    # What proves nothing is kept only to explain the objection.
    useful = [item for item in found if item.speaker not in PROVES_NOTHING]
    needs_no_quote = operation.probes or PROPOSABLE.get(operation.action, Change).RESTS_ON_NOTES
    return useful or ([] if needs_no_quote else found)


def _probed(operation: Operation, context: Context) -> list[Evidence]:
    note = operation.note.strip()
    old = all_said_by(context.store, note) if context.store.has_note(note) else ""
    old += context.instructions.get(note.removeprefix(IN_PROJECT), "")
    named = "\n\n".join([old, operation.body, *(edit.new for edit in operation.edits)])
    given = [replace(probe, path=probe.path.strip()) for probe in operation.probes]
    too_many = [probe for probe in given if probe.text][_MOST_TEXT_PROBES:]
    probes = [probe for probe in given if (probe.path or probe.text.strip()) and probe not in too_many]
    found = [context.probe(replace(probe, text=context.redactor.clean(probe.text))) for probe in probes]
    asked = [item for item in found if item.probe and (item.probe.is_a_line or is_about(item.probe, named))]
    if probes and not asked and not (operation.quotes or operation.evidence):
        path = one_line(probes[0].path or "the code", 60)
        raise Objection("probe-not-named", f"git shows no such text in {path}, and the note does not name that path")
    return asked


def _with_specifics_shown(change: Change, context: Context) -> Change:
    """Add the sentences of the cited turns that hold its other specifics, so that its evidence outlives the run."""
    backing, found = Backing.of(change.evidence), []
    old = all_said_by(context.store, change.note) if context.store.has_note(change.note) else ""
    for name in backing.lacks(change.wording.whole, old):
        places = filter(None, map(context.turns.locate, backing.quotes + backing.calls + backing.remarks))
        quotes = ((quote, book) for book, place in places if (quote := book.quote_with(name, place)))
        items = (find_quote(quote, book, context) for quote, book in quotes)
        if item := next((item for item in items if item and item.speaker not in PROVES_NOTHING), None):
            found.append(item)
    return _with_evidence(change, found)


def _with_calls_shown(change: Change, context: Context) -> Change:
    """Add the commands that show an instruction really run, which the model need not think to quote."""
    backing = Backing.of(change.evidence)
    books = dict.fromkeys(place[0] for place in map(context.turns.locate, backing.quotes) if place)
    calls = []
    for name in instructions_in(change.wording.whole):
        if not any(spells_out(name, item.text if item.is_owners_own else item.command) for item in change.evidence):
            runs = (book.call_that(partial(spells_out, name)) for book in books)
            calls += list(filter(None, runs))[:1]
    return _with_evidence(change, calls)


def _with_evidence(change: Change, more: list[Evidence]) -> Change:
    return change.but(evidence=list(dict.fromkeys(change.evidence + more)), id="") if more else change


def _prose(store: Store) -> str:
    return "\n".join(normalized(store.text(path)) for path in [INDEX, *store.own_notes()])
