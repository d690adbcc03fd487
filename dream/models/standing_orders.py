"""Finds the owner's explicit standing instructions by their wording. It would rather miss one than guess."""

import re

from dream.base.relative_dates import relative_date_in
from dream.base.secrets import PLACEHOLDER
from dream.base.text import one_line
from dream.base.words import missing_specifics, share_in, slug, terms
from dream.data.answers import Operation, Quote, Remark
from dream.data.owner_words import TAKES_BACK, is_passing, own_sentences, takes_back
from dream.models.protocol import Material

_VERBS = (
    "use|run|write|put|keep|ask|prefer|stop|give|add|make|name|call|avoid|include|check|commit|push|test|send|"
    "tell|show|treat|store|format|indent|squash|rebase|tag|sign|log|pin|open|create|update|deploy|answer|reply|"
    "start|end|prefix|leave|skip|set|follow|document|mention|must|should"
)
_STATES_A_RULE = re.compile(
    r"\b(?:always|never|must|needs?|only|requires?|not|ha(?:s|ve) to|prefer|we use)\b|n['’]t", re.I
)
_LEAD_IN = re.compile(
    r"(?:(?:no|nope|ok|okay|yes|also|and|but|oh|so|please|again|btw|by the way|one more thing|that['’]s wrong|"
    r"wrong|important|note|reminder|(?:new |house )?rule(?: \w+)?|as a rule|in this (?:repo|project))\b[\s,:;!.—–-]*)*",
    re.I,
)
_ORDER = re.compile(
    r"(?:(?:you (?:should|must) |we )?(?:always|never)|(?:do not|don['’]t) ever),? (?!mind\b)(?P<verb>[a-z]+)\b"
    r"|(?:from now on|going forward|in (?:the )?future|for all future sessions)\b[,:]? "
    rf"(?:please |you |we |i want (?:you to )?)?(?:always|never|do not|don['’]t|only|all|every|no|{_VERBS})\b"
    r"|(?P<remember>(?:remember(?: this)?|for future reference)(?: that|[:,]) )",
    re.I,
)
_ENDS_AS_ORDER = re.compile(
    r"(?:use|run|write|put|keep|ask|prefer|stop|don['’]t|do not)\b.* (?:from now on|going forward)\W*$", re.I
)
_NOT_A_VERB = re.compile(
    r"\w+(?:ed|ing|[^s]s)|been|seen|had|was|thought|knew|got|did|saw|said|heard|"
    r"the|an?|on|in|at|again|before|good|so|too|this|that|forget|happy|nice|fun|true|false|null",
    re.I,
)
_STILL_A_VERB = ("need", "seed", "embed", "feed", "proceed", "exceed", "bring", "ping", "alias", "focus")
_POINTS_ELSEWHERE = re.compile(
    r"(?i)^(?:\w+\W+){1,4}?(?:that|this|it|those|these|them)\b(?! (?:repo|project))"
    r"|\b(?:like (?:that|this)|that way|this way|the above|the following)\b"
)
_TAKES_BACK_THE_LAST = re.compile(
    r"\b(?:(?:forget|scratch|ignore|undo) (?:that|it|what i)|never ?mind|take (?:that|it) back|changed my mind)\b",
    re.I,
)


def read_owner_turns(material: Material) -> tuple[list[Operation], list[Remark]]:
    """New notes for the instructions that still stand, and the places where one was taken back."""
    orders: list[tuple[int, Operation]] = []
    remarks = []
    turns = [passage for passage in material.passages if passage.speaker == "owner"]
    for place, passage in enumerate(turns):
        for sentence in own_sentences(passage):
            quotes = [Quote(sentence, passage.number)]
            if order := _order_in(sentence):
                if rival := _rival_note(order, material):
                    remarks.append(
                        Remark("unclear", rival, "The owner's instruction may differ from this note.", quotes)
                    )
                elif not _is_known(order, material):
                    orders.append((place, _note_for(order, quotes)))
            elif takes_back(sentence) and not sentence.endswith("?"):
                orders = [(at, note) for at, note in orders if not _is_taken_back(note.body, sentence, place - at)]
                if subject := _subject_of(sentence):
                    remarks.append(Remark("reversal", subject, "The owner seems to take something back.", quotes))
    return [note for _, note in orders], remarks


def _order_in(sentence: str) -> str:
    lead = _LEAD_IN.match(sentence)
    order = sentence[lead.end() if lead else 0 :]
    match = _ORDER.match(order)
    if not match and not _ENDS_AS_ORDER.match(order):
        return ""
    verb = (match["verb"] or "").lower() if match else ""
    order = order[match.end() :] if match and match["remember"] else order
    is_doubtful = (
        (_NOT_A_VERB.fullmatch(verb) and verb not in _STILL_A_VERB)
        or (match and match["remember"] and not _STATES_A_RULE.search(order))
        or order.endswith(("?", ":"))
        or is_passing(order)
        or _POINTS_ELSEWHERE.search(order)
        or PLACEHOLDER.search(order)
        or relative_date_in(order)
    )
    if is_doubtful or len(terms(order)) < 2 or len(order) > 300:
        return ""
    first_word_is_plain = re.match(r"[a-z]+(?:['’]t)?[ ,]", order)
    return (order[0].upper() + order[1:] if first_word_is_plain else order) + ("" if order[-1] in ".!" else ".")


def _is_known(order: str, material: Material) -> bool:
    texts = [note.said for note in material.notes.values()]
    texts += [line for text in material.instructions for line in text.splitlines()]
    return any(share_in(order, text) >= 0.75 and not missing_specifics(order, text) for text in texts)


def _rival_note(order: str, material: Material) -> str:
    """A stored rule on the same matter in other words. Only a model or the owner can tell if they agree."""
    close = (path for path, note in material.notes.items() if note.is_rule and 0.5 <= share_in(order, note.said) < 0.75)
    return "" if _is_known(order, material) else next(close, "")


def _note_for(order: str, quotes: list[Quote]) -> Operation:
    words = re.sub(r"(?i)^(?:from now on|going forward|you (?:should|must)|we)\b[,:]? ", "", order).rstrip(".!")
    first_clause = re.split(r"[,;:] | (?:because|since|so|before|after|when|unless|here)\b", words)[0]
    title = re.sub(r"[\[\]|`\\]", "", " ".join(first_clause.split()[:7]))
    title = title[:1].upper() + title[1:]
    hook = one_line(words[:1].lower() + words[1:] if words[1:2].islower() else words, 150)
    reason = "The owner gave this as a standing instruction."
    return Operation("add", slug(title), reason, title=title, hook=hook, type="feedback", body=order, quotes=quotes)


def _is_taken_back(order: str, sentence: str, turns_since: int) -> bool:
    shared = terms(order) & terms(sentence)
    return len(shared) >= 2 or (turns_since <= 1 and bool(shared or _TAKES_BACK_THE_LAST.search(sentence)))


def _subject_of(sentence: str) -> str:
    subject = re.sub(r"(?i)\b(?:actually|rule|earlier|idea|told|about)\b", "", TAKES_BACK.sub("", sentence))
    return one_line(subject, 120) if terms(subject) else ""
