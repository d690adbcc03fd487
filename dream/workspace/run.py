"""Makes, locks and reads a run directory. Each stage adds to it, so each can be inspected and resumed alone."""

import os
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from dream.changes.change import Skipped
from dream.changes.registry import AnyChange
from dream.journal.transaction import transaction
from dream.proof.context import Context
from dream.proof.git.repository import Repository
from dream.proof.quotes import CitedTurns
from dream.redact.redactor import Redactor
from dream.schema.answers import Analysis, Operation, Remark
from dream.schema.corpus import Manifest, Omission, Omissions, SecretTrace, Unit, parse_unit
from dream.schema.evidence import Signal
from dream.schema.spending import Spending
from dream.schema.turns import Passage
from dream.store.layout import INDEX
from dream.store.store import Store
from dream.util import records
from dream.util.dates import now
from dream.util.errors import Console, DreamError
from dream.util.files import PRIVATE_FOLDER, exclusively, is_held_elsewhere, make_private_folder, write_private
from dream.util.paths import as_on_disk, is_within
from dream.util.shell import quoted
from dream.util.text import digest
from dream.workspace.run_folders import LOCK, MARKER, POINTER_SUFFIX
from dream.workspace.workspace import Workspace, open_workspace

_CHECK_LENGTH = 5


@dataclass
class Sections:
    """A proposal keeps an analyzer's answer in sections, with its operations sorted by what they do."""

    summary: str
    health: list[str]
    update: list[Operation]
    retire: list[Operation]
    missing: list[Operation]
    thin: list[Remark]

    @classmethod
    def of(cls, answer: Analysis) -> "Sections":
        sections = cls(answer.summary, answer.health, [], [], [], answer.thin)
        by_action = {"retire": sections.retire, "add": sections.missing}
        for operation in answer.operations:
            by_action.get(operation.action, sections.update).append(operation)
        return sections

    def joined(self) -> Analysis:
        return Analysis(self.summary, self.health, [*self.update, *self.retire, *self.missing], self.thin)


@dataclass
class Proposal:
    VERSION: ClassVar[int] = 1

    unit: str
    unit_sha256: str
    backend: str
    model: str
    answer: Sections
    changes: list[AnyChange] = field(default_factory=list)
    unproven: list[Skipped] = field(default_factory=list)
    signals: list[Signal] = field(default_factory=list)
    was_cached: bool = False
    repair_due: bool = False
    """Some operations met an objection and have not had their one chance at repair."""


@dataclass
class Plan:
    VERSION: ClassVar[int] = 1

    created: str
    backend: str
    model: str
    summary: str
    branch: str = ""
    commit: str = ""
    """The probes were put to this branch and commit."""
    read_by_model: bool = False
    changes: list[AnyChange] = field(default_factory=list)
    declined: list[Skipped] = field(default_factory=list)
    unproven: list[Skipped] = field(default_factory=list)
    signals: list[Signal] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def argument(self) -> str:
        """The argument is the folder as typed in a command. On macOS it lies under "Application Support"."""
        return quoted(self.folder)

    @property
    def is_exported(self) -> bool:
        return (self.folder / "manifest.json").is_file()

    @property
    def plan_path(self) -> Path:
        return self.folder / "plan.json"

    @property
    def requests_folder(self) -> Path:
        """The `agent` back end writes each request here, as ID.md."""
        return self.folder / "requests"

    def answer_path(self, request_id: str) -> Path:
        return self.folder / "answers" / f"{request_id}.json"

    def backend(self) -> str:
        """Return the back end that was last asked to analyze the run, or nothing if none has been."""
        path = self.folder / "backend"
        return path.read_text("utf-8", "replace").strip() if path.is_file() else ""

    def begin_with(self, backend: str) -> None:
        write_private(self.folder / "backend", backend + "\n", durable=False)

    @cached_property
    def manifest(self) -> Manifest:
        if not self.is_exported:
            state = "it has no manifest.json" if self.folder.is_dir() else "there is no such folder"
            hint = "`dream export` makes one and prints its path."
            if re.fullmatch(r"[0-9a-f]{4,7}", self.folder.name):
                hint = f"For one change, use `dream apply --only {self.folder.name}`."
            raise DreamError(f"{self.folder} is not a run: {state}.", hint)
        manifest = records.load(self.folder / "manifest.json", Manifest, "Export again with `dream export`.")
        if any(unit.file != f"corpus/{unit.id}.txt" or Path(unit.id).name != unit.id for unit in manifest.units):
            raise DreamError(f"{self.folder}/manifest.json names a file outside the run.", "Export again.")
        return manifest

    def workspace(self, project: Path | None = None, store: Path | None = None) -> Workspace:
        """Return the project and store that this run was made for."""
        workspace = open_workspace(project or Path(self.manifest.project), store or Path(self.manifest.store))
        if workspace.store_path != Path(self.manifest.store):
            raise DreamError(
                f"{self.folder} is a dream of {self.manifest.store}, not of {workspace.store_path}.",
                "Leave out --store, or start a dream of this store with `dream run`.",
            )
        return workspace

    def unit_text(self, unit: Unit) -> str:
        try:
            return (self.folder / unit.file).read_bytes().decode("utf-8", "replace")
        except FileNotFoundError:
            raise DreamError(
                f"{self.folder / unit.file} is missing.", "Start a new run with `dream run --new`."
            ) from None

    def passages(self, unit: Unit) -> list[Passage]:
        return parse_unit(self.unit_text(unit))

    def proposal_path(self, unit: Unit) -> Path:
        return self.folder / "proposals" / f"{unit.id}.json"

    def proposal(self, unit: Unit) -> Proposal:
        return records.load(self.proposal_path(unit), Proposal, f"Run `dream analyze {self.argument}`.")

    def plan(self) -> Plan:
        return records.load(self.plan_path, Plan, f"Finish the run with `dream run --out {self.argument}`.")

    def spending(self) -> Spending:
        path = self.folder / "cost.json"
        return records.load(path, Spending, "Delete it to count from zero.") if path.exists() else Spending()

    def omissions(self) -> Omissions:
        path = self.folder / "omissions.json"
        return records.load(path, Omissions, "Delete it, and run the command again.") if path.exists() else Omissions()

    def record_omissions(self, added: dict[str, Omission], retried: Iterable[Unit] = ()) -> None:
        before, again = self.omissions().units, {unit.id for unit in retried}
        after = {name: omission for name, omission in before.items() if name not in again} | added
        if after != before:
            records.save(self.folder / "omissions.json", Omissions(after))

    def left_out(self) -> dict[str, Omission]:
        """Return the units that the owner chose to go on without."""
        return {name: omission for name, omission in self.omissions().units.items() if omission.is_accepted}

    def answered_units(self) -> list[Unit]:
        left_out = self.left_out()
        return [unit for unit in self.manifest.units if unit.id not in left_out]

    def marks_read(self) -> dict[str, str]:
        """A source with a unit left out stays unread, unless the model declined that unit and would again."""
        unread_units = {name for name, omission in self.left_out().items() if not omission.was_declined}
        unread = {source.key for source in self.manifest.sources if unread_units.intersection(source.units)}
        # A note's other marks are named "git:NOTE:PATH".
        return {
            key: mark
            for key, mark in self.manifest.marks.items()
            if key not in unread and not (key.startswith("git:") and f"note:{key.split(':')[1]}" in unread)
        }

    def redactor(self, workspace: Workspace, store: Store) -> Redactor:
        """Return a redactor for the store's own text, to use before that is sent or shown."""
        redactor = Redactor(workspace.settings.redact)
        redactor.learn(_follow_traces(store, self.manifest.secrets_in_store))
        return redactor

    def discard_plan(self) -> None:
        for name in ("plan.json", "MEMORY.new.md", "report.md", "report.html"):
            (self.folder / name).unlink(missing_ok=True)


def prepare_run(workspace: Workspace, out: Path | None) -> Run:
    """Make a private folder for a new run, or take the one that `out` names if it is this store's already."""
    name = f"{now().replace(':', '').replace('T', '-').rstrip('Z')}-{secrets.token_hex(2)}"
    run = Run(as_on_disk(out) if out else workspace.state.runs_folder / name)
    shared = [("store", workspace.store_path), *(("project", path) for path in workspace.project.checkouts)]
    for kind, place in shared:
        if is_within(run.folder, place):
            raise DreamError(
                f"{run.folder} lies inside the {kind}, and a run holds private transcript text.",
                f"Give --out a folder outside {place}." + ("" if out else " Or set XDG_STATE_HOME."),
            )
    if os.path.lexists(run.folder) and not _is_empty_or_ours(run, workspace):
        raise DreamError(
            f"{run.folder} already holds something that is not a run of this store.",
            "Give --out a new or empty folder.",
        )
    make_private_folder(run.folder)
    run.folder.chmod(PRIVATE_FOLDER)
    write_private(run.folder / MARKER, str(workspace.store_path))
    if out:
        write_private(workspace.state.runs_folder / (digest(str(run.folder), 12) + POINTER_SUFFIX), str(run.folder))
    return run


def remember_run(workspace: Workspace, run: Run) -> None:
    """Make this the run that commands mean when none is named."""
    with transaction(workspace.state) as write:
        write.ledger.last_run = str(run.folder)
        write.save_ledger()


@contextmanager
def working_in(run: Run, console: Console) -> Iterator[None]:
    """Lock the run. Two commands in it would pay for each unit twice, and overwrite each other's accounts."""
    lock, busy = run.folder / LOCK, f"Another dream command is working in {run.folder}"
    if is_held_elsewhere(lock):
        console.say(f"{busy}; waiting up to a minute for it.")
    with exclusively(lock, f"{busy}."):
        yield


def _is_empty_or_ours(run: Run, workspace: Workspace) -> bool:
    if not run.folder.is_dir():
        return False
    marker = run.folder / MARKER
    is_ours = marker.is_file() and marker.read_bytes() == str(workspace.store_path).encode("utf-8", "replace")
    return is_ours or not any(run.folder.iterdir())


def context_of(workspace: Workspace, run: Run | None, repository: Repository | None = None) -> Context:
    """Return all that changes are proved against: the store and git as they are now, and the run's corpus."""
    store, repository = workspace.open_store(), repository or Repository(workspace.project.root)
    redactor = run.redactor(workspace, store) if run else Redactor(workspace.settings.redact)
    turns = CitedTurns(run.manifest, run.passages) if run else CitedTurns()
    chats = workspace.scope(transcripts=run.manifest.options.transcripts if run else ()).transcript_folders
    private = (*chats, run.folder) if run else chats
    shows_source = workspace.settings.lookups and bool(repository.commit)
    instructions, root = workspace.instruction_files(), workspace.project.root
    for name in instructions:
        if not is_within(root / name, store.root):  # There it is a note.
            store.disk.reach(name, root / name)
    return Context(store, repository, redactor, instructions, turns, private, shows_source)


def trace_secrets(store: Store, redactor: Redactor) -> list[SecretTrace]:
    """Return traces by which later stages hide a secret that stands bare in a note. No run file holds its value."""
    texts = {path: store.text(path) for path in [INDEX, *store.own_notes()]}
    traces = (
        SecretTrace(path, end - start, digest(text[start:end], _CHECK_LENGTH), kind)
        for path, text in texts.items()
        for start, end, kind in redactor.find_known(text)
    )
    return list(dict.fromkeys(traces))


def _follow_traces(store: Store, traces: list[SecretTrace]) -> dict[str, str]:
    """Return the value of each traced secret, with its kind."""
    found: dict[str, str] = {}
    for trace in traces:
        text = store.text(trace.note)
        pieces = (text[at : at + trace.length] for at in range(len(text) - trace.length + 1))
        found |= {piece: trace.kind for piece in pieces if digest(piece, _CHECK_LENGTH) == trace.check}
    return found
