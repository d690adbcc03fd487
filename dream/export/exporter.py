"""Writes one run's units, lane by lane, and keeps its manifest."""

import shutil
from collections import Counter
from collections.abc import Iterable
from itertools import chain

from dream.base.dates import is_before, now
from dream.base.files import make_private_folder
from dream.base.secrets import Redactor
from dream.base.stamps import stamp
from dream.base.text import digest, printable
from dream.base.user_folders import state_home
from dream.data.manifest import ExportOptions, Manifest, UnitKind
from dream.data.turns import Passage
from dream.export.deliver import Delivery, open_account
from dream.export.issues import Tracker, issue_passages
from dream.export.notes import note_passages, unread_notes
from dream.export.provenance import Places
from dream.export.stage import Job, Staged
from dream.export.units import length_of, write_units
from dream.export.workers import stage_all
from dream.sources import READERS
from dream.sources.protocol import Scope, Source
from dream.store.folder import Store
from dream.store.layout import INDEX
from dream.store.secret_traces import trace_secrets
from dream.workspace.run import Run
from dream.workspace.workspace import Workspace

_MOST_UNSHARED_SESSIONS = 30


class Exporter:
    def __init__(self, workspace: Workspace, run: Run, options: ExportOptions, largest_unit: int) -> None:
        self._workspace, self._run, self._options = workspace, run, options
        self._manifest = Manifest(now(), str(workspace.project.root), str(workspace.store_path), options)
        self._redactor = Redactor(workspace.settings.redact)
        self._limit = min(options.unit_characters or workspace.settings.unit_characters, largest_unit)
        self._scratch = run.folder / ".scratch"

    def write_all(
        self, sources: list[Source], scope: Scope, tracker: Tracker | None, store: Store, marks: dict[str, str]
    ) -> Manifest:
        """`marks` says what is read already. Every secret is learnt before the first unit is written."""
        manifest, redactor = self._manifest, self._redactor
        try:
            staged = self._stage(sources, scope, marks)
            notes = unread_notes(self._workspace, store, marks)
            for path in [INDEX, *store.own_notes()]:
                redactor.notice(store.text(path))
            for issue in tracker.issues if tracker else ():
                redactor.notice(f"{issue.outcome}\n{issue.details}")
            self._deliver(staged)
        finally:
            shutil.rmtree(self._scratch, ignore_errors=True)
        if tracker:
            self._write("reports", "issues", "the closed issues", issue_passages(tracker, marks, manifest, redactor))
        self._write("store", "store", "the store's own notes", note_passages(store, notes, manifest, redactor))
        manifest.secrets_in_store = trace_secrets(store, redactor)
        manifest.redactions = dict(sorted(redactor.counts.items()))
        return manifest

    def _stage(self, sources: list[Source], scope: Scope, marks: dict[str, str]) -> list[Staged]:
        make_private_folder(self._scratch)
        places = Places(
            scope.checkouts, self._workspace.store_path, (state_home(), self._run.folder, *scope.transcript_folders)
        )
        patterns = tuple(self._workspace.settings.redact)
        self._manifest.stamps = {printable(source.key): stamp(source.path) for source in sources}
        jobs = [
            Job(source, self._scratch / str(number), places, patterns, marks.get(source.key, ""))
            for number, source in enumerate(sources)
        ]
        staged = stage_all(jobs)
        for item in staged:
            self._redactor.learn(item.secrets)
            if item.tally.problems and not item.turns:  # It may become readable without changing.
                self._manifest.stamps.pop(printable(item.job.source.key), None)
        self._manifest.opened = dict(Counter(printable(note) for item in staged for note in item.opened))
        return staged

    def _deliver(self, staged: list[Staged]) -> None:
        delivery, reports = Delivery(self._options.max_characters), []
        short: list[tuple[str, list[Passage]]] = []
        are_many = (
            sum(item.read_turns < item.turns and READERS[item.job.source.harness].LANE == "sessions" for item in staged)
            > _MOST_UNSHARED_SESSIONS
        )
        # Of two files that hold the same turns, the one already read, or else the earlier, is the original.
        for item in sorted(staged, key=lambda i: (not i.read_turns, i.first_time, i.last_time, i.job.source.key)):
            if item.turns and item.read_turns == item.turns:
                self._manifest.already_read += 1
                delivery.pass_over(item)
                continue
            if item.last_time and is_before(item.last_time, self._options.since):
                self._manifest.before_since += 1
                self._manifest.stamps.pop(printable(item.job.source.key), None)
                continue
            source, account = item.job.source, open_account(item)
            self._manifest.sources.append(account)
            self._manifest.marks[account.key] = item.last_id
            self._redactor.counts.update(item.redactions)
            passages = delivery.passages(item, account)
            if READERS[source.harness].LANE == "runs":
                reports.append(passages)
            else:
                name = f"session-{item.first_time[:10] or 'undated'}-{digest(source.key, 8)}"
                if are_many and item.characters < self._limit // 2:
                    self._share(short, name, list(passages))
                else:
                    self._write("session", name, account.label, passages)
        self._write_shared(short)
        self._write("reports", "reports", "the run reports", chain.from_iterable(reports))

    def _share(self, short: list[tuple[str, list[Passage]]], name: str, passages: list[Passage]) -> None:
        """Every call pays for the store again, so many short sessions share one."""
        held = sum(length_of(others) for _, others in short)
        if held + length_of(passages) > self._limit or len(short) >= _MOST_UNSHARED_SESSIONS:
            self._write_shared(short)
        if passages:
            short.append((name, passages))

    def _write_shared(self, short: list[tuple[str, list[Passage]]]) -> None:
        if short:
            label = short[0][1][0].source + (f" and {len(short) - 1} more" if len(short) > 1 else "")
            self._write("session", short[0][0], label, chain.from_iterable(passages for _, passages in short))
            short.clear()

    def _write(self, kind: UnitKind, name: str, label: str, passages: Iterable[Passage]) -> None:
        for unit, held in write_units(self._run, kind, name, label, passages, self._limit, self._redactor):
            self._manifest.units.append(unit)
            for account in self._manifest.sources:
                if account.label in held:
                    account.units.append(unit.id)
