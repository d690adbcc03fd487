"""Proves a change: code's checks, then the second reader's stored verdict, which can only hold or object."""

from collections.abc import Iterator
from itertools import chain

from dream.changes.change import UNREAD, Change
from dream.proof.backing import words_of
from dream.proof.context import Context
from dream.proof.objection import Objection, doubt
from dream.proof.structure import check_edit, check_label, private_detail_in
from dream.schema.answers import Edit, Probe
from dream.schema.evidence import Evidence
from dream.store.store import Conflict
from dream.util.dates import now
from dream.util.text import digest


def prove(change: Change, context: Context) -> Change:
    """Return the change, on hold unless both code and its verdict let it be written. Raise if it is unproven."""
    change = check_change(change, context)
    if change.question or not (unread := change.why_unread(context)):
        return change.but(reading=None)
    reading = change.reading
    if not reading or reading.digest != reading_digest(change):
        return _held(change.but(reading=None), [doubt("unread" if unread == UNREAD else "elsewhere", unread)])
    why = reading.why.rstrip(".") or "it gave no reason"
    if reading.verdict == "contradicted":
        raise Objection("contradicted", f"the second reader found it contradicted: {why}")
    if reading.verdict != "supported":
        return _held(change, [doubt("unsure", f"the second reader is unsure: {why}")])
    return change


def check_change(change: Change, context: Context) -> Change:
    """Do code's part of `prove`, for a proposal that the second reader has yet to see. No answer turns any off."""
    change, holds = change.but(proved_at=change.proved_at or now(), hold="", hold_reason="", hold_codes=[]), []
    try:
        for objection in chain(_check_wording(change, context), _check_kind(change, context)):
            if not objection.hold:
                raise objection
            holds.append(objection)
    except Conflict as conflict:
        raise Objection("note-changed", str(conflict)) from None
    # What waits for a merge is looked at afresh then, so its other doubts can wait too.
    return _held(change, [objection for objection in holds if objection.hold == "wait"] or holds)


def with_fresh_probes(change: Change, context: Context) -> Change:
    """Return a stored change with git's answers as they are now."""
    evidence = [
        context.probe(Probe(item.probe.path, item.probe.text)) if item.probe else item for item in change.evidence
    ]
    return change.but(evidence=evidence)


def lacks_verdict(change: Change, context: Context) -> bool:
    has_one = change.reading is not None and change.reading.digest == reading_digest(change)
    return not has_one and not change.question and bool(change.why_unread(context))


def reading_digest(change: Change) -> str:
    """Return a digest of the change's own words and evidence, so that a verdict survives edits elsewhere in the note.

    A new note's name is left out, since code may have to number it.
    """
    cited = sorted(
        (item.speaker, item.probe.outcome, item.probe.path, item.probe.text, item.probe.renamed_to)
        if item.probe
        else (item.speaker, item.source, item.time, item.command, item.text)
        for item in change.evidence
    )
    return digest(repr((change.with_new_note_named("").content(), change.any_branch, cited)), 16)


def _check_kind(change: Change, context: Context) -> Iterator[Objection]:
    """One side of a question is checked as if the owner had just said its evidence, since a yes will amount to that."""
    if not change.question:
        yield from change.check(context)
        return
    words = [words_of(item) for item in change.evidence if item.speaker not in ("outside", "abandoned")]
    if not words:
        yield Objection("no-evidence", "each side of a question cites what speaks for it")
    yield doubt("question", "only you can tell")
    answered = change.but(evidence=[*change.evidence, Evidence("", "owner", "\n".join(words), now())])
    yield from (objection for objection in answered.check(context) if objection.code != "borrowed")


def _check_wording(change: Change, context: Context) -> Iterator[Objection]:
    """These checks are the same for the text of every kind."""
    wording, note = change.wording, change.footprint().edits or change.note
    quotes = "\n".join(item.text for item in change.evidence)
    for name, label in wording.labels.items():
        yield from check_label(name, label.new, context.redactor, quotes)
    for edit in [Edit("", wording.body), *wording.edits]:
        yield from check_edit(edit, note, context.store, context.redactor, quotes)
        if len(edit.new) > len(edit.old) + change.LONGEST_TEXT:
            yield Objection("too-long", f"the new text is over {change.LONGEST_TEXT:,} characters; say less")
    is_new_detail = private_detail_in(wording.whole) and not any(private_detail_in(edit.old) for edit in wording.edits)
    if is_new_detail and not change.owner_wrote:
        yield doubt("private", "it may hold a private detail about a person")


def _held(change: Change, objections: list[Objection]) -> Change:
    if not objections:
        return change
    reasons = dict.fromkeys(filter(None, (change.hold_reason, *map(str, objections))))
    codes = list(dict.fromkeys([*change.hold_codes, *(objection.code for objection in objections)]))
    return change.but(hold=change.hold or objections[0].hold, hold_reason="; ".join(reasons), hold_codes=codes)
