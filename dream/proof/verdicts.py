"""Which changes rest on meaning, and what the second reader's verdict does to them. It can only hold or refuse."""

from dataclasses import replace

from dream.base.records import plain
from dream.base.text import digest
from dream.data.changes import FITTINGS, REPAIRS, Change
from dream.proof.context import Context
from dream.proof.refusal import Refusal
from dream.proof.renames import only_follows_renames, sign_of_elsewhere

UNREAD = "no model has read it against its evidence"


def reading_digest(change: Change) -> str:
    """Covers the change's own words and evidence, so that a verdict survives edits elsewhere in the note.

    A new note's name is left out, since code may have to number it.
    """
    notes = {"add": (), "split": (change.note,)}.get(change.kind, (change.note, change.other))
    words = (change.edits, change.labels, change.body, change.type, change.heading, change.entries, change.covered)
    cited = sorted(
        (item.speaker, item.probe.outcome, item.probe.path, item.probe.text, item.probe.renamed_to)
        if item.probe
        else (item.speaker, item.source, item.time, item.command, item.text)
        for item in change.evidence
    )
    return digest(repr(plain((change.kind, notes, change.base, words, cited))), 16)


def lacks_verdict(change: Change, context: Context) -> bool:
    return _rests_on_meaning(change, context) and not (
        change.reading and change.reading.digest == reading_digest(change)
    )


def under_verdict(change: Change, context: Context) -> Change:
    """The change, on hold unless it needs no verdict or is supported. Raises Refusal if it is contradicted."""
    if not _rests_on_meaning(change, context):
        return replace(change, reading=None)
    if not change.reading or lacks_verdict(change, context):
        sign = sign_of_elsewhere(change, context) if only_follows_renames(change) else ""
        doubt = f"the note says “{sign}”, so it may be about another branch, repository or machine" if sign else UNREAD
        return _held(replace(change, reading=None), doubt)
    why = change.reading.why.rstrip(".") or "it gave no reason"
    if change.reading.verdict == "contradicted":
        raise Refusal(f"the second reader found it contradicted: {why}")
    return change if change.reading.verdict == "supported" else _held(change, f"the second reader is unsure: {why}")


def _rests_on_meaning(change: Change, context: Context) -> bool:
    if change.owner_wrote or change.kind in REPAIRS | FITTINGS:
        return False
    return not only_follows_renames(change) or bool(sign_of_elsewhere(change, context))


def _held(change: Change, doubt: str) -> Change:
    return replace(change, hold=change.hold or "ask", hold_reason="; ".join(filter(None, (change.hold_reason, doubt))))
