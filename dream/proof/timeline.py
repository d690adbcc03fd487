"""The latest evidence wins: an old session neither overwrites a newer fact nor revives an ended one."""

import re

from dream.base.dates import is_before, names_its_zone, to_epoch, to_the_minute
from dream.base.sentences import sentences
from dream.base.text import one_line
from dream.base.words import missing_specifics, share_in, terms
from dream.data.changes import Change
from dream.data.proposal import Signal
from dream.proof.context import Context
from dream.proof.cues import signals_an_end
from dream.proof.refusal import Refusal
from dream.store.folder import Store
from dream.store.history import dated_words
from dream.store.layout import SHELF
from dream.store.new_note import DATE_KEYS
from dream.store.note import Note, note_of

_FURTHEST_EAST = 14 * 3_600
_RETIRED = re.compile(r"^- (\d{4}-\d\d-\d\d): retired(?: on evidence of (\d{4}-\d\d-\d\d))?", re.M)


def check_not_overwriting(note: Note, texts: list[str], said: str, proved_at: str, context: Context) -> str:
    """Returns a doubt where the order depends on the time zone of whoever dated the note."""
    doubt, has_zone = "", any(names_its_zone(note.front.get(key)) for key in DATE_KEYS)
    for text in texts:
        for date, origin in context.dating.of_fact(note, text):
            # A date after the proof comes from an edit elsewhere in the note, or is not a date of record.
            if is_before(said, date) and not is_before(proved_at, date):
                is_local = origin == "its text" or (origin == "its front matter" and not has_zone)
                if not is_local or "T" not in said or to_epoch(date) - to_epoch(said) > _FURTHEST_EAST:
                    raise Refusal(f"the evidence is from {said[:10]}, and the note is newer: {origin} says {date[:10]}")
                doubt = f"the note may be newer than the evidence of {to_the_minute(said)} UTC, since {origin} says "
                doubt += f"{to_the_minute(date)} and names no time zone"
    return doubt


def check_not_reviving(new: str, said: str, store: Store) -> None:
    for day, where, ended in store.derived(_ended_facts):
        if is_before(said, day) and any(_restates(sentence, ended) for sentence in sentences(new)):
            raise Refusal(f"{where} shows that this ended on {day}, after the evidence of {said[:10]}")


def later_reversal(change: Change, signals: list[Signal]) -> str:
    """A doubt, if the owner later called off what this change is about."""
    cited = {item.source for item in change.evidence}
    said = terms(change.new_text())
    for signal in signals if change.kind in ("add", "update") else ():
        quote = next((item for item in signal.evidence if item.speaker == "owner" and signals_an_end(item)), None)
        if signal.kind != "reversal" or not quote or quote.source in cited or not is_before(change.time, quote.time):
            continue
        subject = terms(signal.subject)
        if subject and len(subject & said) * 3 >= len(subject) * 2:
            return f"on {quote.time[:10]}, after its evidence, the owner said “{one_line(quote.text, 120)}”"
    return ""


def _restates(sentence: str, ended: str) -> bool:
    """The same words and values. A third value for the same setting is caught by the fact's date."""
    if len(terms(sentence)) < 3 or missing_specifics(sentence, ended):
        return False
    return share_in(sentence, ended) >= 0.8 or (share_in(sentence, ended) >= 0.6 and share_in(ended, sentence) >= 0.6)


def _ended_facts(store: Store) -> list[tuple[str, str, str]]:
    ended = []
    for path in store.paths():
        if not store.leads_outside(path) and "## History" in store.text(path):
            note = note_of(store, path)
            if not path.startswith(SHELF):
                ended += [(day, path, old) for day, old, _ in dated_words(note) if old]
            elif retired := _RETIRED.search(note.history):
                ended.append((retired[2] or retired[1], path, note.live))
    return ended
