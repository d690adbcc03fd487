"""With no model to read the sessions, the owner is offered their likeliest rules, each for a yes of its own."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass, replace

from dream.changes.change import Change
from dream.changes.drafting import draft_and_check
from dream.proof.context import Context
from dream.proof.quotes import SET_OFF
from dream.redact.redactor import PLACEHOLDER
from dream.schema.answers import Operation, Quote
from dream.schema.evidence import Evidence
from dream.schema.turns import Passage
from dream.store.layout import INDEX
from dream.store.markdown.note import all_said_by
from dream.util.dates import relative_date_in
from dream.util.markdown import sentences
from dream.util.text import count, one_line
from dream.util.words import share_in, slug, specifics, terms
from dream.workspace.run import Run

_LEAD_IN = re.compile(
    r"(?i)(?:(?:no(?= ?[,.!:—–-]| do| we| you| never| always| use)|nope|ok(?:ay)?|yes|yeah|also|and|but|oh|so|hm+|"
    r"please|pls|again|btw|wait|actually|(?:that'?s )?wrong|important(?=:)|note(?=:))(?:[\s,:;!.—–]+|- )+)*"
)
_DONT = r"(?:don'?t|do not)"
_GENERAL = r"\b(?:each|every|whe[nr]ever|any|possible|(?:before|after|when) (?:you|\w+ing))\b"
_WORDINGS = [  # The points, what the owner is told, and the wording at the start of a clause.
    (points, why, re.compile(rf"(?:^|[,;:(] ?| - )(?:please |just |let'?s )?(?:{wording})\b"))
    for points, why, wording in [
        (6, "You said that it holds from then on.", r".*\b(?:from now on|going forward(?! with))|in (?:the )?future,"),
        (4, "You worded it as a standing rule.", rf"(?:(?:we|you)(?: should| must)? )?(?:always|never|{_DONT} ever)"),
        (4, "You objected to a habit.", r"(?:why do you (?:keep|always)|you keep|stop(?= \w+ing)|i told you) \w+"),
        (3, "You stated a preference.", rf"(?:i |we |i'd )?prefer|(?:i|we) (?:hate|{_DONT} (?:want|like|use))|we use"),
        (3, "You asked for it to be remembered.", r"^remember|keep in mind"),
        (2, "You said what not to do.", rf"{_DONT}|avoid|no need to|no more"),
        (2, "You said how to work.", r"make sure|use|keep|you (?:should|must|need to)(?:n'?t)?|when(?:ever)? you"),
        (1, "You said how to work.", rf"(?:we should|we must|ask|run|write|reply|respond|put|only)(?= .*{_GENERAL})"),
    ]
]
_CONTRAST = re.compile(r", not |\b(?:instead|rather than)\b")
_WAYS_OF_WORKING = terms("commit push branch merge pr review test lint comment docs documentation code dependency")
_POINTS_AT_THE_TURN = re.compile(r"\b(?:this(?! repo| project)|these|those|here|there|now(?! on)|yet|option)\b|#\d")
_NO_RULE = re.compile(
    r"^(?:[\w']+ ){1,4}(?<!remember )(?<!sure )(?<!mind )(?:that|this|it|those|these|them)\b(?! repo| project)"
    r"|\b(?:like (?:that|this)|(?:that|this) way|the above|the following|never ?mind|keep going|"
    rf"{_DONT} (?:know|think|see|understand|worry|care|have))\b|^\(|:$"
    # A report of what happens, and no order.
    r"|^(?:we )?(?:always|never) (?:\w+[^e\W]ed|\w+[^isu\W]s|seen|been|had|got|saw)\b"
)
_SETS_A_TASK = re.compile(r"(?:add|build|create|implement|make|write) (?:an?|the) ")
_SHOWS_A_PASTE = re.compile(r"^.*\bthis\b.*\n\n.+\n.|\n\s*\^")
_TAKES_BACK_THE_LAST = re.compile(r"(?i)\b(?:(?:forget|scratch|ignore) (?:that|what i)|never ?mind|changed my mind)\b")
_FORBIDDEN = re.compile(r"\b(?:never|not|don'?t|\w+n't|no|stop|avoid|hate|you keep|instead of|rather than)\b([^,;]*)")
_FEWEST_POINTS, _SHORT_TURN, _LONG_TURN, _LONGEST_RULE, _MOST_COMPARED = 4, 200, 700, 240, 40
MOST_OFFERS = 8


_PASSING = re.compile(
    r"\b(?:this time|for now|just (?:this|for)|right now|for the moment|for the time being|until|"
    r"(?:for|in|during|on) this (?:one|session|task|pr|branch|change|run|chat|ticket|commit|test|file|function)|"
    r"maybe|perhaps|might|i think|i guess|not sure|kidding|lol)\b",
    re.I,
)
_TAKES_BACK = re.compile(
    r"\b(?:forget|scratch|ignore|never ?mind|drop|undo|take back|changed my mind|no longer|any ?more|no need to)\b",
    re.I,
)
_QUOTED = re.compile(rf"{SET_OFF.pattern}|[\"“][^\"“”]{{25,}}[\"”]", re.S | re.M)
_INTRODUCES_A_PASTE = re.compile(
    r"\b(?:says?|said|wrote|reads?|e-?mail|message|docs?|readme|log|output|pasted?|draft|text|example|prompt|"
    r"translate|proofread|summari[sz]e|review|got this|from (?:a|an|my|the))\b[^\n]*:[ \t]*$"
    r"|\b(?:got|copied|received|found) this\b",
    re.I | re.M,
)
_LONGEST_TURN = 2_000


@dataclass(frozen=True)
class Offer:
    rule: str
    said: list[tuple[Passage, str]]
    """These are the last few turns in which it was said, newest last, each with the sentence verbatim."""
    why: str


@dataclass(frozen=True)
class _Saying:
    turn: Passage
    sentence: str
    rule: str
    points: int
    why: str


def rule_offers(run: Run, context: Context) -> Iterator[Change]:
    """Yield new notes in the owner's words, the likeliest first, from the sessions that no model has analyzed."""
    units = [unit for unit in run.answered_units() if unit.kind == "session" and run.proposal(unit).backend == "rules"]
    if not units:
        return
    store = context.store
    notes = [all_said_by(store, path) for path in store.own_notes()]
    known = [*notes, store.text(INDEX), *context.instructions.values()]
    for offer in likely_rules((turn for unit in units for turn in run.passages(unit)), known):
        evidence = {item.id: [item] for turn, sentence in offer.said if (item := _evidence(turn, sentence, context))}
        if change := draft_and_check(replace(_as_note(offer), evidence=list(evidence)), evidence, context).change:
            yield change


def likely_rules(turns: Iterable[Passage], known: Iterable[str]) -> list[Offer]:
    """Return the sentences that are likely to be lasting rules and are in no `known` text, best and newest first."""
    known_by_term: defaultdict[str, list[str]] = defaultdict(list)
    for sentence in (sentence for text in known for sentence in sentences(text)):
        for term in terms(sentence):
            known_by_term[term].append(sentence)
    ranked = []
    for group in _repeats(_sayings(turns)):
        best = max(reversed(group), key=lambda saying: saying.points)
        sessions = len({saying.turn.source for saying in group})
        points = best.points + min(sessions - 1, 3)
        near = (text for term in _rarest_terms(best.rule, known_by_term) for text in known_by_term[term])
        if points >= _FEWEST_POINTS and not any(share_in(best.rule, t) >= 0.75 and _agree(best.rule, t) for t in near):
            # The turn that the wording comes from is always among those shown.
            shown = [saying for saying in group[:-3] if saying is best]
            shown += group[len(shown) - 3 :]
            why = f"You said this in {count(sessions, 'session')}." if sessions > 1 else best.why
            ranked.append((points, group[-1].turn.time, Offer(best.rule, [(s.turn, s.sentence) for s in shown], why)))
    return [offer for _, _, offer in sorted(ranked, key=lambda entry: entry[:2], reverse=True)]


def own_sentences(passage: Passage) -> list[str]:
    """Return a turn's sentences, without what the owner quotes or pastes."""
    text = _QUOTED.sub(lambda quoted: "\n\n\0\n\n" if quoted[0][0] not in '"“' else "\0", passage.text)
    paste = _INTRODUCES_A_PASTE.search(text)
    text = text[: paste.start()] if paste else text
    return [one_line(s) for s in sentences(text) if "\0" not in s] if len(text) <= _LONGEST_TURN else []


def is_passing(sentence: str) -> bool:
    return _PASSING.search(sentence) is not None


def takes_back(sentence: str) -> bool:
    return _TAKES_BACK.search(sentence) is not None


def _sayings(turns: Iterable[Passage]) -> list[_Saying]:
    """Return every sentence with a rule's wording that was not taken back by the next turn, oldest first."""
    settled: list[_Saying] = []
    latest: dict[str, list[_Saying]] = {}
    under_way: set[str] = set()
    for turn in turns:
        if turn.speaker == "owner":
            before, fresh = latest.get(turn.source, []), list[_Saying]()
            is_readable = len(turn.text) <= _LONG_TURN and not _SHOWS_A_PASTE.search(turn.text)
            own = own_sentences(turn) if is_readable else []
            place_points = _points_for_place(turn, own, answers_the_agent=turn.source in under_way)
            for sentence in own:
                before, fresh = ([s for s in some if not _withdraws(sentence, s.rule)] for some in (before, fresh))
                if saying := _saying(turn, sentence, place_points):
                    fresh.append(saying)
            settled += before
            latest[turn.source] = fresh
        elif turn.speaker in ("agent", "output"):
            under_way.add(turn.source)
    settled += [saying for last in latest.values() for saying in last]
    return sorted(settled, key=lambda saying: saying.turn.time)


def _points_for_place(turn: Passage, own: list[str], answers_the_agent: bool) -> int:
    """Score where a sentence stands. Beside a task, "always" and "never" mostly describe the thing to be built."""
    others = [plain for plain in map(_plain, own) if terms(plain) and not _wording(plain)]
    is_beside_a_task = any(map(_SETS_A_TASK.match, others)) if answers_the_agent else bool(others)
    return (len(turn.text) <= _SHORT_TURN) + (-3 if is_beside_a_task else answers_the_agent)


def _saying(turn: Passage, sentence: str, place_points: int) -> _Saying | None:
    rule, plain = _LEAD_IN.sub("", sentence, count=1), _plain(sentence)
    wording = _wording(plain)
    if not wording or not terms(rule) or len(rule) > _LONGEST_RULE or _NO_RULE.search(plain):
        return None
    is_question = plain.startswith(("can ", "could ")) or ("?" in rule and not plain.startswith("why do you"))
    if is_question or is_passing(rule) or PLACEHOLDER.search(sentence) or relative_date_in(rule):
        return None
    points = wording[0] + place_points + bool(re.search(_GENERAL, plain)) + bool(terms(rule) & _WAYS_OF_WORKING)
    points += bool(_CONTRAST.search(plain) or re.match(r"(?i)(?:no|nope|again)[,.!]", turn.text))
    points -= 2 * bool(_POINTS_AT_THE_TURN.search(plain))
    points -= len(specifics(rule)) > 1 or len(terms(rule)) < 2
    if re.match(r"[a-z'’]+[ ,]", rule):  # A name from the code keeps its case.
        rule = rule[0].upper() + rule[1:]
    return _Saying(
        turn, sentence, rule if rule[-1] == "?" else rule.removesuffix(":)").rstrip(" .!,;") + ".", points, wording[1]
    )


def _plain(sentence: str) -> str:
    return _LEAD_IN.sub("", sentence.lower().replace("’", "'"), count=1)


def _wording(plain: str) -> tuple[int, str] | None:
    return next(((points, why) for points, why, wording in _WORDINGS if wording.search(plain)), None)


def _withdraws(sentence: str, rule: str) -> bool:
    if not takes_back(sentence) or sentence.endswith("?"):
        return False
    restates = _wording(_plain(sentence)) and _agree(sentence, rule)
    return bool(_TAKES_BACK_THE_LAST.search(sentence) or (terms(sentence) & terms(rule) and not restates))


def _repeats(sayings: list[_Saying]) -> list[list[_Saying]]:
    """Group the sayings that say the same. A saying that says the opposite replaces its group."""
    groups: list[list[_Saying]] = []
    by_term: defaultdict[str, list[list[_Saying]]] = defaultdict(list)
    for saying in sayings:
        rule = saying.rule
        near = (group for term in _rarest_terms(rule, by_term) for group in by_term[term][-_MOST_COMPARED:])
        group = next((g for g in near if min(share_in(rule, g[-1].rule), share_in(g[-1].rule, rule)) > 0.6), [])
        if not group:
            groups.append(group)
            for term in terms(rule):
                by_term[term].append(group)
        group[:] = [*group, saying] if group and _agree(rule, group[-1].rule) else [saying]
    return groups


def _rarest_terms(rule: str, by_term: Mapping[str, Sized]) -> list[str]:
    """Return the rule's rarest terms. A text that says the same is likely to hold one, so only they are searched."""
    return sorted(filter(by_term.__contains__, terms(rule)), key=lambda term: (len(by_term[term]), term))[:3]


def _agree(first: str, second: str) -> bool:
    """Return whether both texts forbid the same: "always squash" has all the terms of "never squash"."""
    shared = terms(first) & terms(second)
    one, other = (shared & terms(" ".join(_FORBIDDEN.findall(_plain(text)))) for text in (first, second))
    return bool(one & other) or one == other


def _evidence(turn: Passage, sentence: str, context: Context) -> Evidence | None:
    place = context.turns.locate(Evidence("", "owner", sentence, turn.time, turn.source, turn=turn.number))
    return place[0].find(Quote(sentence, place[0].passages[place[1]].number)) if place else None


def _as_note(offer: Offer) -> Operation:
    words = offer.rule.rstrip(".!?")
    title = re.sub(r"[\[\]|`\\]", "", " ".join(re.split(r"[,;:] ", re.sub(r"^[^,]{0,15}, ", "", words))[0].split()[:7]))
    blurb = one_line(words.replace("`", "") if len(words) > 150 else words, 150)
    return Operation(
        "add", slug(title), offer.why, title=title[:1].upper() + title[1:], hook=blurb, type="feedback", body=offer.rule
    )
