"""The times that the owner stated a rule, from the log of writes and from their own turns."""

import re
from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

from dream.changes.change import Change
from dream.journal.ledger import Event
from dream.schema.evidence import Evidence
from dream.schema.turns import Passage, is_passing, own_sentences, takes_back
from dream.store.markdown.note import Note
from dream.util.dates import is_before
from dream.util.text import digest
from dream.util.words import is_foreign, missing_specifics, share_in, terms

_INSISTS = re.compile(
    r"\b(?:always|never|must|should|only|not|no|every|prefer|we use|again|told you|remember|from now on|"
    r"going forward|rule|stop|avoid|instead)\b|n['’]t\b",
    re.I,
)
_DENIED = re.compile(
    r"(?:\b(?:not|never|no longer|no|avoid|stop|instead of|rather than)|n['’]t)\s(?!forget)"
    r"(.*?)(?=[,;:!—]|\.\s|\.?$|\s(?:but|because|so)\s)",
    re.I,
)
_EXCEPTION = re.compile(r"\b(?:without|unless|until)\b", re.I)
_COMPLAINT = re.compile(r"\byou (?:still )?(?:did|have)(?: not|n['’]t)", re.I)
_STILL_HOLDS = re.compile(r"(?:n['’]t|not|never) (?:forget|ignore)|any ?more|no longer", re.I)
_FOREIGN_DENIAL = re.compile(
    r"\b(?:nicht|nie|niemals|kein\w*|nunca|jamais|não|niet|nooit|не|никогда)\b|ない|ません|禁止|不|别|勿|않|마세요",
    re.I,
)
_EXPLANATION = re.compile(r"\W*(?:why|reason|how to apply)\W*:", re.I)


class _Stance(Enum):
    NONE = 0
    FOR = 1
    AGAINST = 2


class Confirmations(NamedTuple):
    quotes: list[Evidence]
    """Since the owner last spoke against the rule; one a session, oldest first."""
    objection: Evidence | None

    @property
    def times(self) -> int:
        """One long session, or one day's parallel ones, are one occasion."""
        return len({item.time[:10] for item in self.quotes})


def owner_sentences(turns: Iterable[Passage]) -> list[Evidence]:
    return [
        Evidence("e" + digest(f"{turn.source} {turn.time} owner {text}", 6), "owner", text, turn.time, turn.source)
        for turn in turns
        if turn.speaker == "owner" and turn.time
        for text in own_sentences(turn)
        if not text.endswith(("?", "？")) and not is_passing(text)
    ]


def confirmations(note: Note, blurb: str, events: list[Event], said: list[Evidence]) -> Confirmations:
    """`events` are the applied changes to this note, oldest first."""
    statements = [text for text in (*note.facts[:3], blurb, note.description) if text and not _EXPLANATION.match(text)]
    whole, subject = f"{blurb}\n\n{note.live}", terms("\n\n".join(statements))
    logged: list[Evidence] = []
    for change in (event.change for event in events):
        if any(edit.old for edit in change.wording.edits) and not (isinstance(change, Change) and change.repeated):
            # What was said for the old wording counts only if it fits the new.
            logged = [item for item in logged if _stance(item.text, statements, whole) == _Stance.FOR]
        logged += [item for item in change.evidence if item.speaker == "owner" and item.time]
    proved = {(item.source, item.time) for item in logged}
    stances = [
        (item, _stance(item.text, statements, whole))
        for item in said
        if len(terms(item.text) & subject) > 1 and (item.source, item.time) not in proved
    ]
    objection = max((item for item, s in stances if s == _Stance.AGAINST), key=lambda item: item.time, default=None)
    by_session = {
        item.source: item
        for item in sorted([*logged, *(item for item, s in stances if s == _Stance.FOR)], key=lambda item: item.time)
        if not objection or is_before(objection.time, item.time)
    }
    return Confirmations(sorted(by_session.values(), key=lambda item: item.time), objection)


def _stance(sentence: str, statements: list[str], whole: str) -> _Stance:
    near = [text for text in statements if len(terms(text) & terms(sentence)) > 1]
    rule = max(near, key=lambda text: share_in(text, sentence) + share_in(sentence, text), default="")
    if not rule or max(share_in(rule, sentence), share_in(sentence, rule)) < 0.5:
        return _Stance.NONE
    if takes_back(_STILL_HOLDS.sub("", sentence)) and not takes_back(rule):
        return _Stance.AGAINST
    shared = terms(rule) & terms(sentence)
    forbidden, denied = _denied_in(rule) & shared, _denied_in(sentence) & shared
    denies_abroad = {_FOREIGN_DENIAL.search(text) is not None for text in (sentence, rule)}
    if (denied - forbidden and (forbidden - denied or not forbidden)) or len(denies_abroad) == 2:
        return _Stance.AGAINST
    covers = share_in(rule, sentence) >= 0.6 or (share_in(sentence, rule) >= 0.75 and share_in(rule, sentence) >= 0.4)
    if not covers or not (_INSISTS.search(sentence) or is_foreign(sentence)):
        return _Stance.NONE
    if missing_specifics(sentence, whole):
        # Another number or name in the rule's own words is another rule.
        return _Stance.AGAINST if missing_specifics(rule, sentence) else _Stance.NONE
    if _ends_otherwise(sentence, rule, whole):
        return _Stance.AGAINST
    return _Stance.FOR if bool(forbidden) == bool(denied) else _Stance.NONE


def _ends_otherwise(sentence: str, rule: str, whole: str) -> bool:
    """As "write commits in German" does for "write commits in English"."""
    ours, theirs = (re.findall(r"\w+", text.lower()) for text in (rule, sentence))
    new, old = terms(theirs[-1]), terms(ours[-1])
    return ours[-3:-1] == theirs[-3:-1] and bool(new - terms(whole)) and bool(old - terms(sentence))


def _denied_in(text: str) -> frozenset[str]:
    """Nothing for "never push without testing", which asks for the same as "always test, then push"."""
    return terms(" ".join(part for part in _DENIED.findall(_COMPLAINT.sub("", text)) if not _EXCEPTION.search(part)))
