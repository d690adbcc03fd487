"""A change: one thing that the owner can accept or refuse alone."""

from dataclasses import dataclass, field
from typing import Literal

from dream.base.text import digest
from dream.data.evidence import Evidence
from dream.data.turns import PROVES_NOTHING

# In the order of replay: notes are corrected before any moves, and the index is fitted last.
Kind = Literal[
    "relink",  # point a dead link at the file that it meant
    "update",
    "split",
    "add",
    "rehook",
    "list",  # give an unindexed note or sub-index its line
    "unlist",  # drop the links to a file that is gone
    "dedupe",
    "merge",
    "retire",
    "group",
    "spill",  # move entries to a sub-index
    "fold",  # turn surplus headings into bold lines
    "promote",  # move a rule to the instruction file `other`; in the log only, never in a plan
    "remember",
    "forget",
    "purge",
]
BY_DAY: frozenset[Kind] = frozenset({"remember", "forget", "purge"})
"""Made by a command and not by a dream, so they never wait for review."""
REPAIRS: frozenset[Kind] = frozenset({"relink", "list", "unlist", "dedupe"})
FITTINGS: frozenset[Kind] = frozenset({"spill", "fold"})
RULE_TYPES = ("feedback", "user")
FACT_TYPES = ("project", "reference")
VERDICTS = ("supported", "unsure", "contradicted")

Hold = Literal[
    "",
    "ask",  # applied only on the owner's yes to this one change
    "wait",  # true only on a branch that is not merged yet
]


@dataclass(frozen=True)
class Edit:
    """Exact text and its replacement. An empty `old` adds text."""

    old: str
    new: str


@dataclass(frozen=True)
class Reading:
    """What the second reader made of a change."""

    verdict: str
    why: str
    digest: str
    """Of the change as it was read. A verdict on other words or other evidence counts for nothing."""


@dataclass
class Change:
    kind: Kind
    note: str
    reason: str
    other: str = ""
    """A merge's survivor, a split's new note, a retired note's replacement, or a link's new target."""
    edits: list[Edit] = field(default_factory=list)
    title: Edit | None = None
    hook: Edit | None = None
    description: Edit | None = None
    body: str = ""
    type: str = ""
    heading: str = ""
    entries: list[str] = field(default_factory=list)
    base: str = ""
    """Digest of the live text that a retirement or merge was proved against."""
    evidence: list[Evidence] = field(default_factory=list)
    repeated: bool = False
    """The owner had to say again what the store already held."""
    hold: Hold = ""
    hold_reason: str = ""
    owner_wrote: bool = False
    """The owner reworded it in review, so the new text needs no quote."""
    proved_at: str = ""
    id: str = ""
    key: str = ""
    author: str = ""
    """The key that a command by day was given, and who ran it."""
    base_labels: list[str] = field(default_factory=list)
    """Digests of the hook, description and pin that the note had when `base` was taken."""
    covered: list[Edit] = field(default_factory=list)
    """In a merge, each sentence that is not carried over, with the survivor's words that say the same."""
    reading: Reading | None = None

    def __post_init__(self) -> None:
        if not self.id:
            fields = (self.kind, self.note, self.other, self.edits, self.hook, self.description, self.body)
            cited = sorted(item.id for item in self.evidence)
            self.id = digest(repr((*fields, self.heading, self.entries, self.base, cited, *self.covered)), 7)

    @property
    def time(self) -> str:
        """When its newest evidence was given."""
        counted = (item.time for item in self.evidence if item.speaker not in PROVES_NOTHING)
        return max(counted, default="")

    @property
    def index_only(self) -> bool:
        if self.kind == "rehook":
            return self.description is None
        return self.kind in REPAIRS or self.kind in FITTINGS or self.kind == "group"

    @property
    def edited_note(self) -> str:
        """The note that `edits` apply to."""
        return self.other if self.kind == "merge" else self.note

    @property
    def labels(self) -> dict[str, Edit]:
        """The edits of the note's title, hook and description, by name."""
        named = {"title": self.title, "hook": self.hook, "description": self.description}
        return {name: edit for name, edit in named.items() if edit}

    def new_text(self) -> str:
        labels = (edit.new for edit in self.labels.values())
        return "\n\n".join(filter(None, (self.body, *(edit.new for edit in self.edits), *labels)))

    def set_back(self, why: str, origin: str = "") -> "Setback":
        return Setback(self.kind, self.note, why, self.reason, origin)

    def summary(self) -> str:
        entries = f"{len(self.entries)} {'entry' if len(self.entries) == 1 else 'entries'}"
        return {
            "merge": f"merge {self.note} into {self.other}",
            "split": f"split {self.other} out of {self.note}",
            "relink": f"point the link to {self.note} at {self.other}",
            "promote": f"promote {self.note} to {self.other}",
            "list": f"list {self.note} in the index",
            "unlist": f"drop the dead link to {self.note}",
            "dedupe": f"list {self.note} only once",
            "rehook": f"reword the hook of {self.note}",
            "group": f"group {entries} under “{self.heading}”",
            "spill": f"move {entries} to {self.other}, which is not loaded at start",
            "fold": f"turn {len(self.entries)} of the headings into bold lines",
        }.get(self.kind, f"{self.kind} {self.note}")


@dataclass
class Setback:
    """A change that is not made, and why."""

    action: str
    note: str
    why: str
    wanted: str = ""
    """The reason that its proposer gave."""
    origin: str = ""
