"""Who said it decides what it can prove: sorts a change's evidence by what each piece may do."""

from dataclasses import dataclass

from dream.base.numbers import NUMBER
from dream.base.sentences import sentences
from dream.base.text import one_line
from dream.base.words import invented_in, stands_in
from dream.data.evidence import Evidence, ProbeResult
from dream.proof.quotes import says_verbatim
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
    calls: list[Evidence]
    """The commands that the agent ran."""
    remarks: list[Evidence]
    """The agent's words in a witness's session. They can name what a witness is about, but give no number."""
    answered: list[Evidence]
    """Those to which the owner replies in a quote. Whether with a yes is for the second reader."""

    @classmethod
    def of(cls, evidence: list[Evidence]) -> "Backing":
        witnesses = [item for item in evidence if item.speaker in _WITNESSES and not _is_inconclusive(item)]
        sessions = {(item.unit, item.source) for item in witnesses}
        replies = {(item.unit, item.source, item.exchange - 1) for item in witnesses if item.speaker == "owner"}
        calls = [item for item in evidence if item.speaker == "call"]
        remarks = [item for item in evidence if item.speaker == "agent" and (item.unit, item.source) in sessions]
        answered = [item for item in remarks if (item.unit, item.source, item.exchange) in replies]
        return cls(witnesses, calls, remarks, answered)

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
    def grounds(self) -> str:
        """All that new text may draw on."""
        return "\n\n".join(map(words_of, self.witnesses + self.answered + self.calls))

    def lacks(self, new: str, old: str) -> list[str]:
        """The specifics of the new text that neither this evidence nor the old text has."""
        named = "\n\n".join(item.text for item in self.remarks)
        missing = invented_in(new, f"{self.grounds}\n\n{old}")
        return [name for name in missing if NUMBER.fullmatch(name) or not stands_in(name, named)]

    @property
    def has_owner(self) -> bool:
        return any(item.is_owners_own for item in self.witnesses)


def require_witness(evidence: list[Evidence]) -> Backing:
    backing = Backing.of(evidence)
    if not backing.witnesses:
        reasons = (item.probe.describe() if item.probe else _WHY_NOT[item.speaker] for item in evidence)
        raise Refusal("; ".join(dict.fromkeys(reasons)) or "it cites no quote and no probe")
    return backing


def require_owner(backing: Backing, rule: str = "") -> str:
    """Refuses a change to a rule that quotes no turn of the owner's. Returns a doubt if its words are another's."""
    if not any(item.speaker == "owner" for item in backing.witnesses):
        raise Refusal("only the owner's own words can support or end a feedback or user note")
    if not backing.has_owner:
        return "the owner pasted or quoted these words, so they may not be the owner's own rule"
    own = "\n".join(item.text for item in backing.witnesses if item.is_owners_own)
    others = "\n".join(item.text for item in backing.quotes if not item.is_owners_own)
    borrowed = (text for text in sentences(rule) if says_verbatim(others, text) and not says_verbatim(own, text))
    return next(
        (f"“{one_line(text, 80)}” comes from output or pasted text, not from the owner" for text in borrowed), ""
    )


def words_of(item: Evidence) -> str:
    if item.probe:
        return "\n".join((item.probe.path, item.probe.renamed_to, item.probe.text))
    return f"{item.command}\n{item.text}"


def _is_inconclusive(item: Evidence) -> bool:
    return item.probe is not None and item.probe.outcome == "unknown"
