"""Gathers everything against which a change is proved."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from dream.proof.git.branches import Branches
from dream.proof.git.repository import Repository, evidence_of
from dream.proof.git.source_files import SourceFiles
from dream.proof.objection import Objection
from dream.proof.quotes import CitedTurns
from dream.proof.stale.find import find_stale
from dream.redact.redactor import Redactor
from dream.schema.answers import Probe
from dream.schema.evidence import Evidence, ProbeResult, StaleClaim
from dream.sources.provenance import Places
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
    private: tuple[Path, ...] = ()
    """These folders hold runs and chats, which prove nothing even where git tracks them."""
    shows_source: bool = False
    """Models may be shown lines of the repository."""

    def probe(self, probe: Probe) -> Evidence:
        """Put a question to git. Text in a tracked note, chat or dependency proves as little as anywhere else."""
        if not probe.path:
            # Only a finding can say that the whole code has lost something.
            endings = (claim.result for claim in self.stale if not claim.result.path)
            found = next((ending for ending in endings if ending.text == probe.text.strip("` ")), None)
            return evidence_of(found or ProbeResult("", probe.text, "unknown"))
        item = evidence_of(self.repository.probe(probe.path, probe.text))
        is_outside = item.probe and item.probe.text and not self.source_files.lines_of(item.probe.path)
        return replace(item, speaker="outside") if is_outside else item

    def note(self, path: str) -> Note:
        """Return a note that a change names. Raise if the store has none that a dream may read."""
        if not self.store.has_note(path) or self.store.is_skipped(path):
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
    def stale(self) -> list[StaleClaim]:
        """These are the gate's findings. A value is a line of the repository, and is shown only as those are."""

        def shown(claim: StaleClaim) -> StaleClaim:
            successor = claim.result.successor
            is_hidden = claim.kind == "value" and not (
                self.shows_source and self.redactor.clean(successor) == successor
            )
            return replace(claim, result=replace(claim.result, successor="")) if is_hidden else claim

        found = find_stale(self.store, self.instructions, self.repository)
        return [shown(claim) for claim in found if self.redactor.clean(claim.result.text) == claim.result.text]

    @cached_property
    def dating(self) -> Dating:
        return Dating(self.store.root)

    @cached_property
    def source_files(self) -> SourceFiles:
        places = Places((self.repository.root,), self.store.root, self.private)
        return SourceFiles(self.repository, self.redactor, places)

    @cached_property
    def branches(self) -> Branches:
        return Branches(self.repository)
