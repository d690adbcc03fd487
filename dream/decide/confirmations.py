"""Finds the times that the owner stated a rule, in the log of writes and in their own turns.

Only words are compared. So where a sentence sounds like the rule and differs from it, it counts against the rule.
"""

import re
from collections.abc import Iterable
from operator import attrgetter
from typing import Literal, NamedTuple

from dream.changes.change import Change
from dream.journal.ledger import Event
from dream.schema.evidence import Evidence
from dream.schema.turns import Passage, is_passing, own_sentences, takes_back
from dream.store.markdown.note import Note
from dream.util.dates import is_before, local_time
from dream.util.text import digest
from dream.util.words import is_foreign, missing_specifics, share_in, terms

_INSISTS = re.compile(
    r"\b(?:always|never|must|should|only|not|no|every|prefer|we use|again|told you|remember|from now on|"
    r"going forward|rule|stop|avoid|instead|rather)\b|n['’]t\b",
    re.I,
)
_FORBIDS = re.compile(r"(?:\b(?:not|never|no|avoid|stop|instead of|rather than)|n['’]t)\s(.*?)(?=[,;:!—]|\.\s|$)", re.I)
_EXPLANATION = re.compile(r"\W*(?:why|reason|how to apply)\W*:", re.I)
_TIME = attrgetter("time")


class Confirmations(NamedTuple):
    quotes: list[Evidence]
    """The quotes since the owner last spoke against the rule are kept, one a session, oldest first."""
    last_against: Evidence | None

    @property
    def days(self) -> int:
        """One long session, or one day's parallel ones, are one occasion."""
        return len({local_time(item.time)[:10] for item in self.quotes})


def owner_sentences(turns: Iterable[Passage]) -> list[Evidence]:
    return [
        Evidence("e" + digest(f"{turn.source} {turn.time} owner {text}", 6), "owner", text, turn.time, turn.source)
        for turn in turns
        if turn.speaker == "owner" and turn.time
        for text in own_sentences(turn)
        if not text.endswith(("?", "？")) and not is_passing(text)
    ]


def confirmations(note: Note, blurb: str, events: list[Event], said: list[Evidence]) -> Confirmations:
    """Return what confirms the note. `events` are the changes applied to it, oldest first."""
    statements = [text for text in (*note.facts[:3], blurb, note.description) if text and not _EXPLANATION.match(text)]
    whole, subject = f"{blurb}\n\n{note.live}", terms("\n\n".join(statements))
    logged: list[Evidence] = []
    for change in (event.change for event in events):
        if any(edit.old for edit in change.wording.edits) and not (isinstance(change, Change) and change.repeated):
            # What was said for the old wording counts only if it fits the new.
            logged = [item for item in logged if _stance(item.text, statements, whole) == "for"]
        logged += [item for item in change.evidence if item.speaker == "owner" and item.time]
    proved = {(item.source, item.time) for item in logged}
    fresh = [item for item in said if len(terms(item.text) & subject) > 1 and (item.source, item.time) not in proved]
    stances = {item: _stance(item.text, statements, whole) for item in fresh}
    against = max((item for item in fresh if stances[item] == "against"), key=_TIME, default=None)
    quotes = sorted([*logged, *(item for item in fresh if stances[item] == "for")], key=_TIME)
    by_session = {item.source: item for item in quotes if not against or is_before(against.time, item.time)}
    return Confirmations(sorted(by_session.values(), key=_TIME), against)


def _stance(sentence: str, statements: list[str], whole: str) -> Literal["for", "against", "neither"]:
    """Compare a sentence with the nearest of the note's statements. `whole` is all of the note's text."""
    words = terms(sentence)
    rule = max(statements, key=lambda text: (len(terms(text) & words), share_in(text, sentence)), default="")
    shared = terms(rule) & words
    if len(shared) < 2 or max(share_in(rule, sentence), share_in(sentence, rule)) < 0.5:
        return "neither"
    if takes_back(sentence) and not takes_back(rule):
        return "against"
    if is_foreign(sentence):  # Any word that differs could be a "not".
        return "for" if words == terms(rule) else "against"
    if not _INSISTS.search(sentence):
        return "neither"
    swaps_a_word = terms(rule) - words and terms(_INSISTS.sub(" ", sentence)) - terms(whole)
    if swaps_a_word or _forbidden_by(sentence) & shared != _forbidden_by(rule) & shared:
        return "against"
    return "for" if share_in(rule, sentence) >= 0.6 and not missing_specifics(sentence, whole) else "neither"


def _forbidden_by(text: str) -> frozenset[str]:
    return terms(" ".join(_FORBIDS.findall(text)))
