"""Checks that a change may end old text: the right person spoke, the text is older, and it is still as it was read."""

import re
from collections.abc import Iterator

from dream.proof.backing import Backing, check_owner_said
from dream.proof.context import Context
from dream.proof.git.repository import is_about
from dream.proof.objection import Objection, doubt
from dream.proof.stale.history import Timeline
from dream.proof.stale.statements import is_dated_log, statements_of_note
from dream.store.dating import Dating
from dream.store.layout import IN_PROJECT
from dream.store.markdown.index import index_of
from dream.store.markdown.note import DATE_KEYS, Note
from dream.store.store import Conflict, Store
from dream.util.dates import is_before, names_its_zone, to_epoch, to_the_minute
from dream.util.text import digest, one_line
from dream.util.words import terms

_FURTHEST_EAST = 14 * 3_600


_LINK = re.compile(r"\[\[[^\[\]]*\]\]|\]\([^()]*\)|(?<![\w./-])[\w./-]+\.md\b")


def check_may_end(note: Note, backing: Backing, new: str = "") -> Iterator[Objection]:
    """Only the owner ends a rule, or a note that does not say whether it is one."""
    if note.is_rule:
        yield from check_owner_said(new, backing)
    elif note.may_be_rule and not backing.has_owner:
        untyped = f"{note.path} is not typed as a project or reference note"
        yield doubt("may-be-rule", f"{untyped}, so it may be a rule that only the owner can end")


def check_not_overwriting(
    note: Note, texts: list[str], *, said: str, proved_at: str, dating: Dating
) -> Iterator[Objection]:
    """The owner decides where the order depends on the time zone of whoever dated the note."""
    has_zone = any(names_its_zone(note.front.get(key)) for key in DATE_KEYS)
    for date, origin in dict.fromkeys(dated for text in texts for dated in dating.of_fact(note, text)):
        # A date after the proof comes from an edit elsewhere in the note, or is not a date of record.
        if is_before(said, date) and not is_before(proved_at, date):
            is_local = origin == "its text" or (origin == "its front matter" and not has_zone)
            if not is_local or "T" not in said or to_epoch(date) - to_epoch(said) > _FURTHEST_EAST:
                newer = f"the note is newer: {origin} says {date[:10]}"
                yield Objection("note-is-newer", f"the evidence is from {said[:10]}, and {newer}")
            unzoned = f"{origin} says {to_the_minute(date)} and names no time zone"
            yield doubt(
                "time-zone", f"the note may be newer than the evidence of {to_the_minute(said)} UTC, since {unzoned}"
            )


def check_overtaken(note: Note, texts: list[str], backing: Backing, context: Context) -> Iterator[Objection]:
    """Where git is all the evidence, the gate's rule holds: an ending corrects only a line that it overtook."""
    if backing.quotes or any(result.is_a_line for result in backing.probes):
        return
    if is_dated_log(note):
        yield Objection(
            "dated-log", f"{note.path} is a dated log, which stays true of its day; leave it or condense it"
        )
    is_a_note, git = not note.path.startswith(IN_PROJECT), context.repository
    timeline = Timeline(context.dating, git) if is_a_note else Timeline.of_instructions(context.instructions, git)
    statements = {said: one_line(said.text) for said in statements_of_note(note, context.store.text(note.path))}
    for text in map(one_line, texts):
        is_history = [
            timeline.tells_history(ending, statement)
            for statement, words in statements.items()
            if words in text
            for ending in backing.probes
            if ending.commit and is_about(ending, statement.text)
        ]
        if is_history and all(is_history):
            why = "stands in a dated log, or was written after the commit that is cited"
            yield doubt("tells-history", f"“{one_line(text, 60)}” {why}, so it may well be true")


def digest_of_text(note: Note) -> str:
    """Links to notes are left out, since the shelving of another note repoints them."""
    return digest(one_line(_LINK.sub(lambda link: link[0] if "://" in link[0] else "", note.live)), 16)


def require_as_read(note: Note, text_digest: str) -> None:
    # A change that was stored in format 1 may have a digest of the text with its links.
    if text_digest not in (digest_of_text(note), digest(one_line(note.live), 16)):
        raise Conflict(f"{note.path} has changed since the dream read it")


def check_labels_as_read(note: Note, digests: list[str], store: Store) -> Iterator[Objection]:
    """A new label is news, unless it only repeats the note, as a blurb from `check-index --fix` does."""
    labels = _labels(store, note) if digests else {}
    known = {name: text for name, text in labels.items() if digest(text, 8) in digests}
    said = terms("\n\n".join([note.live, *known.values()]))
    for name, text in labels.items():
        if name not in known and text and (name == "pin" or terms(text) - said):
            yield doubt("label-changed", f"the {name} of {note.path} has changed since the dream read it")
            return


def digests_of_labels(store: Store, note: Note) -> list[str]:
    return [digest(text, 8) for text in _labels(store, note).values()]


def _labels(store: Store, note: Note) -> dict[str, str]:
    """Return the labels and the pin, less the names of other notes, since dream itself repoints those."""
    blurb, description = (_LINK.sub("", text) for text in (index_of(store).blurb_of(note.path), note.description))
    return {"hook": blurb, "description": description, "pin": note.front.get("pinned")}
