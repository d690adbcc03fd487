"""Everything against which a change is proved."""

from dataclasses import dataclass, field
from functools import cached_property

from dream.base.secrets import Redactor
from dream.proof.branches import Branches
from dream.proof.cited_turns import CitedTurns
from dream.proof.repository import Repository
from dream.store.dating import Dating
from dream.store.folder import Store
from dream.workspace.run import Run
from dream.workspace.workspace import Workspace


@dataclass
class Context:
    store: Store
    repository: Repository
    redactor: Redactor
    instructions: dict[str, str] = field(default_factory=dict)
    turns: CitedTurns = field(default_factory=lambda: CitedTurns(None))

    @classmethod
    def of(cls, workspace: Workspace, run: Run | None) -> "Context":
        store = workspace.open_store()
        redactor = run.redactor(workspace, store) if run else Redactor(workspace.settings.redact)
        return cls(store, Repository(workspace.project.root), redactor, workspace.instruction_files(), CitedTurns(run))

    @cached_property
    def dating(self) -> Dating:
        return Dating(self.store.root)

    @cached_property
    def branches(self) -> Branches:
        return Branches(self.repository)
