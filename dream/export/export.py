"""Makes a run's corpus and manifest from the sources and the notes that no model has read yet."""

import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from dream.export.owner import owners_turns
from dream.export.passages import (
    Delivery,
    Tracker,
    issue_passages,
    length_of,
    note_passages,
    open_account,
    read_tracker,
    write_units,
)
from dream.export.staging import StagedSource, StagingJob, stage_all
from dream.journal.ledger import Progress
from dream.redact.redactor import Redactor
from dream.schema.corpus import ExportOptions, Manifest, UnitKind, by_trouble, describe_trouble
from dream.schema.turns import Passage
from dream.sources import READERS, find_sources
from dream.sources.protocol import Scope, Source
from dream.sources.provenance import Places
from dream.store.layout import INDEX
from dream.store.store import Store
from dream.util import records
from dream.util.dates import is_before, now
from dream.util.errors import Console, DreamError
from dream.util.files import make_private_folder
from dream.util.git import why_no_git
from dream.util.paths import state_home
from dream.util.system import stamp
from dream.util.text import count, digest, printable
from dream.workspace.project import other_memories, other_subagent_stores
from dream.workspace.run import Run, prepare_run, trace_secrets, working_in
from dream.workspace.run_folders import expire
from dream.workspace.workspace import Workspace

_MOST_UNSHARED_SESSIONS = 30


def export(
    workspace: Workspace,
    options: ExportOptions,
    out: Path | None,
    console: Console,
    largest_unit: int = sys.maxsize,
    *,
    for_rules: bool = False,
) -> Run:
    """Write the corpus and manifest into a new run, or into `out`, and tell the user what they hold."""
    scope, store = workspace.scope(options.former_paths, options.transcripts), workspace.open_store()
    sources = find_sources(scope, options.lanes)
    tracker = read_tracker(workspace, options.lanes)
    if tracker and (elsewhere := other_memories(workspace.beads, workspace.store_path)):
        console.say(elsewhere)
    if not workspace.named_store and (elsewhere := other_subagent_stores(workspace.project, workspace.store_path)):
        console.say(elsewhere)
    if not (store.notes() or store.traits.is_database or workspace.named_store or workspace.left_behind()):
        for orphan in workspace.orphaned_stores(scope):
            console.say(f"{orphan} looks like this project's store. To keep it, move it to {workspace.store_path}.")
    if not sources and not (tracker and tracker.issues):
        _report_no_sources(workspace, scope, store, console)
    if not workspace.store_path.exists():
        console.say(f"There is no store at {workspace.store_path} yet; applying a plan starts one there.")
    if not workspace.project.has_git:
        console.say(f"{why_no_git(workspace.project.root)}, so no fact can be checked against its files.")
    marks = {} if options.reread else workspace.state.ledger().read.by_model
    expire(workspace.settings.keep_runs_days)
    run = prepare_run(workspace, out)
    with working_in(run, console):
        _clear(run)
        manifest = _Exporter(workspace, run, options, largest_unit).write_all(sources, scope, tracker, store, marks)
        records.save(run.folder / "manifest.json", manifest)
    is_repeat = for_rules and not options.reread and _rules_have_read(manifest, workspace.state.ledger().read)
    for line in summary_of(manifest, is_repeat=is_repeat):
        console.say(line)
    return run


def _rules_have_read(manifest: Manifest, read: Progress) -> bool:
    """What no model has read is exported for every dream, but is no news to a second one by `rules`."""
    keys = (account.key for account in manifest.sources if account.turns and account.lane != "store")
    return bool(read.dreams) and all(read.by_rules.get(key) == manifest.marks.get(key) for key in keys)


def summary_of(manifest: Manifest, *, is_repeat: bool) -> Iterator[str]:
    """Yield the lines that say what was exported and what was left out."""
    lanes = Counter(account.lane for account in manifest.sources if account.turns)
    names = (("sessions", "session"), ("runs", "run report"), ("issues", "closed issue"))
    parts = [count(lanes[lane], noun) for lane, noun in names if lanes[lane]]
    what = f"{' and '.join(parts)}, with the store," if parts else "only the store,"
    line = f"Exported {what} as {count(len(manifest.units), 'unit')}"
    if not manifest.units:
        line = "Nothing new to read"
    elif is_repeat:
        line = "No session or report is new since the last dream"
    left_out = [
        f"{manifest.already_read:,} already read" if manifest.already_read else "",
        f"{manifest.before_since:,} from before {manifest.options.since}" if manifest.before_since else "",
        f"{count(sum(manifest.redactions.values()), 'secret')} redacted" if manifest.redactions else "",
    ]
    yield "; ".join(filter(None, [line, *left_out])) + "."
    yield from partial_reads(manifest)
    unknown: Counter[str] = sum((Counter(account.unknown_records) for account in manifest.sources), Counter())
    if unknown:
        kinds = ", ".join(kind for kind, _ in unknown.most_common(5))
        yield f"Skipped {count(unknown.total(), 'record')} of kinds that this dream does not know: {kinds}."


def partial_reads(manifest: Manifest) -> Iterator[str]:
    """Yield a line for each reason why sources were read only in part, or not at all."""
    return map(describe_trouble, by_trouble(manifest.sources))


def _clear(run: Run) -> None:
    """Remove what an earlier export left in the run. Answers stay, for units whose text comes out the same."""
    run.discard_plan()
    for name in ("manifest.json", "omissions.json"):
        (run.folder / name).unlink(missing_ok=True)
    for name in ("corpus", ".scratch"):
        shutil.rmtree(run.folder / name, ignore_errors=True)
    make_private_folder(run.folder / "corpus")


def _report_no_sources(workspace: Workspace, scope: Scope, store: Store, console: Console) -> None:
    message = f"Found no transcripts or run reports for {workspace.project.root}"
    hint = "Run dream in a project that an agent has worked in, or try `dream demo`."
    if scope.near_misses:
        hint = f"Some transcripts record {min(scope.near_misses)}; if the project moved, pass that to --former-path."
    if INDEX not in store and not store.notes():
        raise DreamError(f"{message}, and no memory store either.", hint)
    console.say(f"{message}, so only the store is read." + (f" {hint}" if scope.near_misses else ""))


class _Exporter:
    """An exporter writes one run's units, lane by lane, and keeps its manifest."""

    def __init__(self, workspace: Workspace, run: Run, options: ExportOptions, largest_unit: int) -> None:
        self._workspace, self._run, self._options = workspace, run, options
        self._manifest = Manifest(now(), str(workspace.project.root), str(workspace.store_path), options)
        self._redactor = Redactor(workspace.settings.redact)
        self._limit = min(options.unit_characters or workspace.settings.unit_characters, largest_unit)
        self._largest_unit = min(self._limit * 3 // 2, largest_unit)
        self._scratch = run.folder / ".scratch"

    def write_all(
        self, sources: list[Source], scope: Scope, tracker: Tracker | None, store: Store, marks: dict[str, str]
    ) -> Manifest:
        """Write all that `marks` does not show as read. Every secret is learnt before the first unit is written."""
        manifest, redactor = self._manifest, self._redactor
        try:
            staged = self._stage(sources, scope, marks)
            for path in [INDEX, *store.own_notes()]:
                redactor.notice(store.text(path))
            for issue in tracker.issues if tracker else ():
                redactor.notice(f"{issue.outcome}\n{issue.details}")
            self._deliver(staged)
            self._write_owners_turns()
        finally:
            shutil.rmtree(self._scratch, ignore_errors=True)
        if tracker:
            self._write("reports", "issues", "the closed issues", issue_passages(tracker, marks, manifest, redactor))
        notes = note_passages(self._workspace, store, marks, manifest, redactor)
        self._write("store", "store", "the store's own notes", notes)
        manifest.secrets_in_store = trace_secrets(store, redactor)
        manifest.redactions = dict(sorted(redactor.counts.items()))
        return manifest

    def _stage(self, sources: list[Source], scope: Scope, marks: dict[str, str]) -> list[StagedSource]:
        make_private_folder(self._scratch)
        places = Places(
            scope.checkouts, self._workspace.store_path, (state_home(), self._run.folder, *scope.transcript_folders)
        )
        patterns = tuple(self._workspace.settings.redact)
        self._manifest.stamps = {printable(source.key): stamp(source.path) for source in sources}
        jobs = [
            StagingJob(source, self._scratch / str(number), places, patterns, marks.get(source.key, ""))
            for number, source in enumerate(sources)
        ]
        staged = stage_all(jobs)
        for item in staged:
            self._redactor.learn(item.secrets)
        self._manifest.opened = dict(Counter(printable(note) for item in staged for note in item.opened))
        return staged

    def _deliver(self, staged: list[StagedSource]) -> None:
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
                delivery.skip(item)
                continue
            if item.last_time and is_before(item.last_time, self._options.since):
                self._manifest.before_since += 1
                self._manifest.stamps.pop(printable(item.job.source.key), None)
                continue
            source, account = item.job.source, open_account(item)
            self._manifest.sources.append(account)
            if account.unread:  # It may become readable without changing.
                self._manifest.stamps.pop(account.key, None)
            else:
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

    def _write_owners_turns(self) -> None:
        """Give the owner's turns a unit of their own, unless one reader has them all anyway."""
        sessions = [unit for unit in self._manifest.units if unit.kind == "session"]
        if len(sessions) > 1:
            turns = owners_turns(passage for unit in sessions for passage in self._run.passages(unit))
            label, limit, redactor = "all that the owner said", self._largest_unit, self._redactor
            units = write_units(
                self._run, turns, kind="owner", name="owner", label=label, limit=limit, redactor=redactor
            )
            self._manifest.units += [unit for unit, _ in units]

    def _share(self, short: list[tuple[str, list[Passage]]], name: str, passages: list[Passage]) -> None:
        """Add a short session to the unit that several share, since every call pays for the store again."""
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
        units = write_units(
            self._run, passages, kind=kind, name=name, label=label, limit=self._limit, redactor=self._redactor
        )
        for unit, held in units:
            self._manifest.units.append(unit)
            for account in self._manifest.sources:
                if account.label in held:
                    account.units.append(unit.id)
