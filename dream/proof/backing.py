"""Sorts a change's evidence by what each piece can prove, which depends on who said it."""

from collections.abc import Iterator
from dataclasses import dataclass

from dream.proof.git.repository import is_about
from dream.proof.objection import Objection, doubt
from dream.proof.quotes import says_verbatim
from dream.schema.evidence import Evidence, ProbeResult
from dream.util.markdown import sentences
from dream.util.text import one_line
from dream.util.words import NUMBER, invented_in, stands_in

_WITNESSES = ("owner", "output", "report", "script", "probe")
_WHY_NOT = {
    "agent": "the agent's own words prove nothing alone; cite the owner, output or a line of the repository",
    "call": "a command proves nothing alone; quote its output too",
    "issue": "a closed issue is only a lead, since closed is not shipped; confirm it with a probe or a quote",
    "note": "a note cannot prove a new fact",
    "outside": "fetched text, a dependency's files and the store read back prove nothing",
    "abandoned": "the owner rewound that turn",
}


@dataclass(frozen=True)
class Backing:
    """This is a change's evidence, sorted by what each piece may do."""

    witnesses: list[Evidence]
    """These quotes and probes can prove something."""
    calls: list[Evidence]
    """The agent ran these commands."""
    remarks: list[Evidence]
    """The agent said these in a witness's session or beside a line of the repository. They give names, no numbers."""
    answered: list[Evidence]
    """The owner answers these remarks in a quote. The second reader judges whether that answer is a yes."""

    @classmethod
    def of(cls, evidence: list[Evidence]) -> "Backing":
        witnesses = [item for item in evidence if item.speaker in _WITNESSES and not _is_inconclusive(item)]
        sessions = {(item.unit, item.source) for item in witnesses}
        replies = {(item.unit, item.source, item.exchange - 1) for item in witnesses if item.speaker == "owner"}
        calls = [item for item in evidence if item.speaker == "call"]
        has_line = any(item.probe and item.probe.is_a_line for item in witnesses)
        said = [item for item in evidence if item.speaker == "agent"]
        remarks = [item for item in said if has_line or (item.unit, item.source) in sessions]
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
        """Return all that new text may draw on."""
        return "\n\n".join(map(words_of, self.witnesses + self.answered + self.calls))

    def lacks(self, new: str, old: str) -> list[str]:
        """Return the specifics of the new text that neither this evidence nor the old text has."""
        named = "\n\n".join(item.text for item in self.remarks)
        missing = invented_in(new, f"{self.grounds}\n\n{old}")
        return [name for name in missing if NUMBER.fullmatch(name) or not stands_in(name, named)]

    @property
    def has_owner(self) -> bool:
        return any(item.is_owners_own for item in self.witnesses)


def backing_for(text: str, evidence: list[Evidence]) -> Backing:
    """Return the evidence sorted, less the fate of any path that the text does not name. Raise if none can prove."""
    evidence = [item for item in evidence if not item.probe or item.probe.is_a_line or is_about(item.probe, text)]
    backing = Backing.of(evidence)
    if not backing.witnesses:
        if not evidence:
            raise Objection("no-evidence", "it cites no quote and no probe")
        reasons = (_WHY_NOT.get(item.speaker, item.text) for item in evidence)
        raise Objection(f"only-{evidence[0].speaker}", "; ".join(dict.fromkeys(reasons)))
    return backing


def check_owner_said(rule: str, backing: Backing) -> Iterator[Objection]:
    """A rule needs a turn of the owner's, and words that are the owner's own."""
    if not any(item.speaker == "owner" for item in backing.witnesses):
        yield Objection("not-the-owner", "only the owner's own words can support or end a feedback or user note")
    if not backing.has_owner:
        yield doubt("pasted", "the owner pasted or quoted these words, so they may not be the owner's own rule")
        return
    own = "\n".join(item.text for item in backing.witnesses if item.is_owners_own)
    others = "\n".join(item.text for item in backing.quotes if not item.is_owners_own)
    for text in sentences(rule):
        if says_verbatim(others, text) and not says_verbatim(own, text):
            yield doubt("borrowed", f"“{one_line(text, 80)}” comes from output or pasted text, not from the owner")


def words_of(item: Evidence) -> str:
    if item.probe:
        return "\n".join((item.probe.path, item.probe.renamed_to, item.probe.text, item.probe.successor))
    return f"{item.command}\n{item.text}"


def _is_inconclusive(item: Evidence) -> bool:
    return item.probe is not None and item.probe.outcome == "unknown"
