"""Defines what every kind of change has and does. A change is one thing that the owner accepts or refuses."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar

import msgspec

from dream.proof.context import Context
from dream.proof.objection import Hold, Objection
from dream.schema.answers import Edit, Operation
from dream.schema.evidence import Evidence
from dream.schema.turns import PROVES_NOTHING
from dream.store.store import Store
from dream.util.records import plain
from dream.util.text import digest

C = TypeVar("C", bound="Logged")
UNREAD = "no model has read it against its evidence"


@dataclass(frozen=True)
class Footprint:
    """A footprint says what a change touches. Conflicts and "you refused this before" go by it and the wording."""

    creates: str = ""
    """A new fact names its note here even if it only joins one, and then in `edits` too."""
    edits: str = ""
    removes: str = ""
    """This note leaves the live store."""
    mentions: tuple[str, ...] = ()
    """The change only names these files."""
    index_lines: tuple[str, ...] = ()
    """It moves these entries, headings or passages. The owner's no to one of them is a no to the change."""
    states_facts: bool = False
    """Its new text is a claim about the world. It is then compared by its words with what the owner refused or forgot,
    and the second reader is shown the later reversals that share them."""

    @property
    def files(self) -> set[str]:
        return {self.creates, self.edits, self.removes, *self.mentions} - {""}


@dataclass(frozen=True)
class Wording:
    """A wording is the text that a change brings."""

    body: str = ""
    edits: list[Edit] = field(default_factory=list)
    labels: dict[str, Edit] = field(default_factory=dict)
    """These edit a note's title, blurb and description, and go by the names that the owner sees."""

    @property
    def text(self) -> str:
        """Return the new text of the note itself, without its labels."""
        return "\n\n".join(filter(None, (self.body, *(edit.new for edit in self.edits))))

    @property
    def whole(self) -> str:
        return "\n\n".join(filter(None, (self.text, *(edit.new for edit in self.labels.values()))))


@dataclass(frozen=True)
class Reading:
    """A reading is what the second reader made of a change."""

    verdict: str
    why: str
    digest: str
    """This is a digest of the change as it was read. A verdict on other words or evidence counts for nothing."""


@dataclass
class Skipped:
    """This records a change that is not made, and why."""

    action: str
    note: str
    why: str
    wanted: str = ""
    """This is the reason that its proposer gave."""
    origin: str = ""
    code: str = ""
    """This is the objection's code, where a check made one."""


class Logged(msgspec.Struct, kw_only=True, tag_field="kind"):
    """This is the base of all that the log of writes can hold. A kind's `tag` is its stored name."""

    ORDER: ClassVar[int] = 0
    """This is its place in a replay. Relinking, moves and edits of notes go up to 50. Then come other repairs, merges
    and retirements (below 110), and the index is fitted last."""
    ERASES: ClassVar[bool] = False
    """It must go through even where a file is not fit to be edited."""

    note: str
    reason: str = ""
    evidence: list[Evidence] = []
    owner_wrote: bool = False
    """The new text is the owner's own, so it needs no quote."""
    proved_at: str = ""
    id: str = ""

    def __post_init__(self) -> None:
        self.id = self.id or digest(repr((self.content(), sorted(item.id for item in self.evidence))), 7)

    def apply(self, store: Store, today: str) -> list[str]:
        """Edit the store, or raise Conflict. Return index text that went and that no note records, for the shelf."""
        raise NotImplementedError

    def footprint(self) -> Footprint:
        """Return which notes it creates, edits and removes."""
        raise NotImplementedError

    def describe(self) -> str:
        """Return a few words that can follow "dream would…"."""
        return f"{self.kind} {self.note}"

    @property
    def wording(self) -> Wording:
        """Return its new text, which is checked, shown, and fitted to other changes of the same note."""
        return Wording()

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def time(self) -> str:
        """Return when its newest evidence was given."""
        return max((item.time for item in self.evidence if item.speaker not in PROVES_NOTHING), default="")

    def content(self) -> dict[str, Any]:
        """Return what it does as plain data: its kind, its note and its kind's own fields."""
        common = set(Change.__struct_fields__) - {"note"}
        return {name: value for name, value in plain(self).items() if name not in common}

    def but(self: C, **fields: Any) -> C:
        """Return a copy with other values. An empty `id` is worked out anew."""
        return type(self)(**msgspec.structs.asdict(self) | fields)


class Change(Logged, kw_only=True):
    """A plan can hold only these changes, which have a proof."""

    REVIEW_GROUP: ClassVar[str]
    """The owner reviews it in this group, unless it is on hold."""
    COUNTED_AS: ClassVar[str] = "corrected"
    """A plan's summary counts it under this word, as in "3 corrected"."""
    RESTS_ON_NOTES: ClassVar[bool] = False
    """The store's own text is its evidence, so drafting drops quotes that prove nothing. `check` decides the rest."""
    IS_WORKED_OUT: ClassVar[bool] = False
    """Code makes it from the store's structure, afresh in each dream, so it needs no second reading."""
    ONLY_TIDIES: ClassVar[bool] = False
    """It teaches the agent nothing, so it may not make an index larger that is over its budget."""
    LONGEST_TEXT: ClassVar[int] = 6_000
    """One of its edits may add this many characters."""

    repeated: bool = False
    """The owner had to say again what the store already held."""
    any_branch: bool = False
    """The fact is about tools or surroundings, so it waits for no branch. The second reader judges that too."""
    question: str = ""
    """Only the owner can answer this. The changes that share a question are its sides, of which one is made."""
    hold: Hold = ""
    hold_reason: str = ""
    hold_codes: list[str] = []
    reading: Reading | None = None

    @classmethod
    def draft(cls, operation: Operation, context: Context) -> "Change":
        """Turn a model's operation into a change that names exact text. Only kinds in `PROPOSABLE` have this."""
        raise NotImplementedError

    def check(self, context: Context) -> Iterator[Objection]:
        """Yield what code finds wrong. The caller stops at the first objection that is not a hold."""
        raise NotImplementedError

    def before_and_after(self, store: Store, limit: int) -> Iterator[str]:
        """Yield what the second reader must see of the store. Text that only gives context is cut near `limit`."""
        yield from ()

    def why_unread(self, context: Context) -> str:
        """Return why it cannot be written unasked without a verdict, or nothing if it needs none."""
        return "" if self.IS_WORKED_OUT or self.owner_wrote else UNREAD

    def is_made_afresh(self) -> bool:
        """Return whether the next dream works it out again, and so need not keep it waiting."""
        return self.IS_WORKED_OUT

    def details(self) -> list[str]:
        """Return lines that tell what it does, beyond its edits."""
        return []

    def review_group(self) -> str:
        """Return `REVIEW_GROUP`. A kind whose group depends on its evidence overrides this."""
        return self.REVIEW_GROUP

    def index_part(self) -> "Change | None":
        """Return as much of it as touches no note."""
        return None

    def reworded(self: C, wording: Wording) -> C:
        """Return the change with other text, for the owner's rewording and for settling conflicts."""
        return self

    def with_new_note_named(self: C, name: str) -> C:
        """Return the change with another name for the note that it creates, if it creates one."""
        return self

    def can_share_new_note_with(self, other: "Change") -> bool:
        return False

    def skipped(self, why: str | Objection, origin: str = "") -> Skipped:
        return Skipped(self.kind, self.note, str(why), self.reason, origin, getattr(why, "code", ""))
