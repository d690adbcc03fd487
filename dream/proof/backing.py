"""Who said it decides what it can prove: sorts a change's evidence by what each piece may do."""

from collections.abc import Callable
from dataclasses import dataclass

from dream.base.dates import find_dates
from dream.base.relative_dates import past_days_in
from dream.base.words import differ_in_language, terms
from dream.data.evidence import Evidence, ProbeResult
from dream.proof.cues import answers, points_back, says_no, signals_an_end
from dream.proof.refusal import Refusal

_WITNESSES = ("owner", "output", "report", "script", "probe")
_WHY_NOT = {
    "agent": "the agent's own words prove nothing alone; quote the owner or a command's output",
    "call": "a command proves nothing alone; quote its output too",
    "issue": "a closed issue is only a lead, since closed is not shipped; confirm it with a probe or a quote",
    "note": "a note cannot prove a new fact",
    "outside": "fetched text, a dependency's files and the store read back prove nothing",
    "abandoned": "the owner rewound that turn",
}


@dataclass(frozen=True)
class Backing:
    witnesses: list[Evidence]
    """Quotes and probes that can prove something."""
    context: list[Evidence]
    """The agent's words and commands beside a witness. They show what it refers to."""
    endorsed: list[Evidence]
    """What the agent suggested, and the owner said yes or no to."""
    turned_down: list[Evidence]

    @property
    def quotes(self) -> list[Evidence]:
        return [item for item in self.witnesses if not item.probe]

    @property
    def probes(self) -> list[ProbeResult]:
        return [item.probe for item in self.witnesses if item.probe]

    @property
    def said_at(self) -> str:
        return max((item.time for item in self.quotes), default="")

    @property
    def subject(self) -> str:
        """All that may show what the quotes are about. A probe shows only its own result."""
        return _joined(self.quotes + self.context)

    @property
    def grounds(self) -> str:
        """All that new text may draw on."""
        return _joined(self.witnesses + self.endorsed + [item for item in self.context if item.speaker == "call"])

    @property
    def owners_words(self) -> str:
        return _joined([item for item in self.witnesses if item.speaker == "owner"] + self.endorsed)

    @property
    def nearby(self) -> str:
        return " ".join(item.nearby for item in self.witnesses)

    def ends(self, text: str) -> bool:
        """Whether a quote speaks of an end, and either names what the text is about or points back at it."""
        return any(
            signals_an_end(item, text) and (terms(words_of(item)) & terms(text) or self._is_last_word(item))
            for item in self.quotes + self.context
        )

    def _is_last_word(self, item: Evidence) -> bool:
        is_overtaken = any(
            other.speaker == "owner" and other.source != item.source and other.time > item.time for other in self.quotes
        )
        return item.speaker == "owner" and not is_overtaken and points_back(item)

    def undoes_day_of(self, text: str) -> bool:
        """Whether the owner takes back "what we did on Tuesday", and the text is dated that very day."""
        undoing = (item for item in self.quotes if item.speaker == "owner" and signals_an_end(item))
        days = {day for item in undoing for day in past_days_in(item.text, item.time)}
        return any(day in days for day, _ in find_dates(text))

    def cannot_be_compared_with(self, text: str) -> bool:
        return any(item.speaker == "owner" and differ_in_language(item.text, text) for item in self.quotes)

    def owner_speaks_of(self, text: str) -> bool:
        """An unrelated word from the owner, cited beside some output, must not turn that output into a rule."""
        owners = [item for item in self.witnesses if item.speaker == "owner"]
        is_oblique_reversal = len(owners) > 1 and any(signals_an_end(i) and self._is_last_word(i) for i in owners)
        return bool(terms(self.owners_words) & terms(text)) or is_oblique_reversal or self.cannot_be_compared_with(text)


def weigh(evidence: list[Evidence], is_beside_the_point: Callable[[Evidence], bool]) -> Backing:
    able = [item for item in evidence if item.speaker in _WITNESSES and not _is_inconclusive(item)]
    if not able:
        raise Refusal(_why_none(evidence))
    witnesses = [item for item in able if not is_beside_the_point(item)]
    if not witnesses:
        raise Refusal("the evidence is about something else than this note")
    context = [
        item
        for item in evidence
        if item.speaker in ("agent", "call") and any(_is_beside(item, witness) for witness in witnesses)
    ]
    replies = [
        (reply, item) for reply in witnesses for item in context if _follows(reply, item) and answers(reply, item)
    ]
    endorsed = list(dict.fromkeys(item for _, item in replies))
    return Backing(witnesses, context, endorsed, [item for reply, item in replies if says_no(reply)])


def words_of(item: Evidence) -> str:
    if item.probe:
        return "\n".join((item.probe.path, item.probe.renamed_to, item.probe.text))
    return f"{item.command}\n{item.text}"


def _joined(items: list[Evidence]) -> str:
    return "\n\n".join(map(words_of, items))


def _is_inconclusive(item: Evidence) -> bool:
    return item.probe is not None and item.probe.outcome == "unknown"


def _is_beside(item: Evidence, witness: Evidence) -> bool:
    if (item.unit, item.source) != (witness.unit, witness.source) or witness.probe:
        return False
    return item.speaker == "call" or item.exchange == witness.exchange or _follows(witness, item)


def _follows(reply: Evidence, item: Evidence) -> bool:
    return (
        reply.speaker == "owner"
        and (item.unit, item.source) == (reply.unit, reply.source)
        and item.exchange == reply.exchange - 1
    )


def _why_none(evidence: list[Evidence]) -> str:
    if not evidence:
        return "it cites no quote and no probe"
    reasons = (item.probe.describe() if item.probe else _WHY_NOT[item.speaker] for item in evidence)
    return "; ".join(dict.fromkeys(reasons))
