"""Defines what code found to be true: a quote where it stands, or git's answer to a probe."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import Literal

from dream.schema.answers import Lookup
from dream.schema.turns import Speaker
from dream.util.text import MAY_TOUCH_A_PATH

Outcome = Literal["exists", "contains", "deleted", "renamed", "text removed", "unknown"]
ClaimKind = Literal["path", "name", "value", "command"]


@dataclass(frozen=True)
class ProbeResult:
    path: str
    """The path is empty where the text is a name, a value or a command, which any file of the code may hold."""
    text: str
    outcome: Outcome
    renamed_to: str = ""
    commit: str = ""
    time: str = ""
    place: str = ""
    """This is the whole path of what was asked for by a path's end, or the file that defined the text."""
    successor: str = ""
    """This name, value or command has taken the place of the text."""

    @property
    def is_a_line(self) -> bool:
        """Return whether this is text that the repository holds, which can show a fact without a word of a session."""
        return self.outcome == "contains"

    @property
    def word(self) -> str:
        """Return what a text must hold to be about this: the path, the name, or the command's target."""
        return self.path or self.text.partition(" = ")[0].rpartition(" ")[2]

    def follow_in(self, text: str, *, with_contents: bool = False) -> str:
        """Return the text with this path's new name. A path under a folder is left, as it may have stayed behind."""
        if not self.renamed_to:
            return text
        spellings = "|".join(re.escape(unicodedata.normalize(form, self.path)) for form in ("NFC", "NFD"))
        spellings = spellings.replace("/", r"[/\\]")
        start = rf"(?:(?<![\w./\\-])|(?<=\.[/\\])(?<![\w.]\.[/\\])|(?<={MAY_TOUCH_A_PATH})(?=[!-~]))"
        not_a_parent = "" if with_contents else r"(?![/\\]\.?[\w@+\[-])"
        end = rf"{not_a_parent}(?:(?![\w-]|\.\w)|(?<=[!-~])(?={MAY_TOUCH_A_PATH}))"
        old, on_windows = re.compile(f"{start}(?:{spellings}){end}"), self.renamed_to.replace("/", "\\")
        return old.sub(lambda found: on_windows if "\\" in found[0] else self.renamed_to, text)

    def describe(self) -> str:
        where = f" in commit {self.commit[:7]} on {self.time[:10]}" if self.commit else ""
        if self.place and not self.path:
            return f"`{self.text}` left {self.place}{where}" + f"; it is now `{self.successor}`" * bool(self.successor)
        subject = f"{self.path} ({self.place})" if self.place else self.path
        return {
            "exists": f"{self.path} exists",
            "contains": f"{self.path} contains: {self.text}",
            "deleted": f"{subject} was deleted{where}",
            "renamed": f"{subject} was renamed to {self.renamed_to}{where}",
            "text removed": f"{self.path} lost this text{where}: {self.text}",
            "unknown": f"git shows neither {self.text or self.path} nor its removal",
        }[self.outcome]


@dataclass(frozen=True)
class Evidence:
    id: str
    speaker: Speaker
    text: str
    time: str = ""
    source: str = ""
    branch: str = ""
    command: str = ""
    failed: bool = False
    unit: str = ""
    turn: int = 0
    exchange: int = 0
    """This counts how many times the owner had spoken in the unit, this turn included."""
    probe: ProbeResult | None = None
    pasted: bool = False
    """A pasted quote stands in the owner's turn, but in a code fence, a quotation or a tag."""

    @property
    def is_owners_own(self) -> bool:
        return self.speaker == "owner" and not self.pasted


def weightiest(evidence: list[Evidence], most: int) -> list[Evidence]:
    """Return so many items in their order: the owner's words before others, and the latest before the rest."""
    chosen = sorted(evidence, key=lambda item: (item.speaker == "owner", item.time), reverse=True)[:most]
    return [item for item in evidence if item in chosen]


@dataclass(frozen=True)
class StaleClaim:
    """A stale claim is one that a file gives as current, and that git shows to have ended since it was written."""

    kind: ClaimKind
    file: str
    """The file is named as a store names it, so an instruction file's name opens with "./"."""
    line: int
    note: str
    """The note is the file, unless the claim stands in a note's line of the index."""
    sentence: str
    """The sentence is empty where the claim stands in a blurb or description."""
    result: ProbeResult
    is_certain: bool
    """Only a path with a folder can mean nothing else."""

    @property
    def subject(self) -> str:
        return self.result.path or self.result.text


def after_moves(text: str, results: list[ProbeResult], *, with_contents: bool = False) -> str:
    """Return the text with each renamed path followed. `with_contents` takes a folder to have moved whole."""
    for result in sorted(results, key=lambda result: -len(result.path)):
        text = result.follow_in(text, with_contents=with_contents)
    return text


def moves_as_reason(moves: list[ProbeResult]) -> str:
    return "Git shows the move: " + "; ".join(f"{move.path} is now {move.renamed_to}" for move in moves) + "."


@dataclass
class Signal:
    """A signal is something that one unit cannot settle, such as a reversal whose subject lies in another."""

    kind: str
    subject: str
    detail: str
    evidence: list[Evidence]
    lookups: list[Lookup] = field(default_factory=list)

    @property
    def is_worth_carrying(self) -> bool:
        """Return whether later sessions may give it a meaning, as a second correction does to a first."""
        is_witnessed = any(item.speaker not in ("agent", "note") for item in self.evidence)
        return is_witnessed and self.kind in ("reversal", "plan", "done", "correction", "failure")

    @property
    def time(self) -> str:
        return max((item.time for item in self.evidence), default="")
