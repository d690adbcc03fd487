"""The latest evidence wins: an old session neither overwrites a newer fact nor revives an ended one."""

import re
from collections.abc import Iterator

from dream.base.dates import find_dates, is_before, names_its_zone, to_epoch, to_the_minute
from dream.base.relative_dates import speaks_of_a_date
from dream.base.sentences import sentences
from dream.data.answers import Edit
from dream.proof.backing import Backing
from dream.proof.objection import Objection, doubt
from dream.proof.quotes import says_verbatim
from dream.store.dating import Dating
from dream.store.folder import Store
from dream.store.history import dated_words
from dream.store.layout import SHELF
from dream.store.new_note import DATE_KEYS
from dream.store.note import Note, note_of

_FURTHEST_EAST = 14 * 3_600
_RETIRED = re.compile(r"^- (\d{4}-\d\d-\d\d): retired(?: on evidence of (\d{4}-\d\d-\d\d))?", re.M)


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


def check_not_reviving(new: str, said: str, store: Store) -> Iterator[Objection]:
    """Code knows an ended fact by its very words. The second reader is shown those that are only like it."""
    claims = [sentence for sentence in sentences(new) if len(sentence.split()) > 3]
    for day, where, ended in ended_since(said, store):
        if any(says_verbatim(ended, claim) for claim in claims):
            yield Objection("ended", f"{where} shows that this ended on {day}, after the evidence of {said[:10]}")


def check_moved_date(edit: Edit, backing: Backing) -> Iterator[Objection]:
    """A date need not be quoted, since it is worked out. One that replaces another needs a word to work from."""
    old, new = ({day for day, _ in find_dates(text)} for text in (edit.old, edit.new))
    unexplained = new - old - {item.time[:10] for item in backing.witnesses}
    if old - new and unexplained and not speaks_of_a_date(backing.grounds):
        yield doubt("moved-date", f"it moves a date to {min(unexplained)}, and the evidence speaks of no date")


def ended_since(time: str, store: Store) -> list[tuple[str, str, str]]:
    """The day, the file and the text of each fact that was replaced or retired on later evidence."""
    return [fact for fact in store.derived(_ended_facts) if time and is_before(time, fact[0])]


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
