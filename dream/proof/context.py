"""Everything against which a change is proved."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from dream.proof.git.branches import Branches
from dream.proof.git.repository import Repository
from dream.proof.objection import Objection
from dream.proof.quotes import CitedTurns
from dream.redact.redactor import Redactor
from dream.store.dating import Dating
from dream.store.markdown.note import Note, note_of
from dream.store.store import Store
from dream.util.text import nfc, one_line


@dataclass
class Context:
    store: Store
    repository: Repository
    redactor: Redactor
    instructions: dict[str, str] = field(default_factory=dict)
    turns: CitedTurns = field(default_factory=CitedTurns)

    def note(self, path: str) -> Note:
        """Return a note that a change names. Raise if the store has none that a dream may read."""
        if not self.store.has_note(path) or self.store.leads_outside(path):
            raise Objection("no-such-note", f"the store has no note {path}")
        return note_of(self.store, path)

    def note_named(self, name: str) -> Note:
        """Return the note that a model means, which may have left out the extension."""
        path = nfc(name.strip()).removeprefix("./")
        for candidate in (path, f"{path}.md"):
            with suppress(Objection):
                return self.note(candidate)
        raise Objection("no-such-note", f"the store has no note “{one_line(name, 60)}”")

    @cached_property
    def dating(self) -> Dating:
        return Dating(self.store.root)

    @cached_property
    def branches(self) -> Branches:
        return Branches(self.repository)
