"""Makes a run's corpus and manifest from the sources and the notes that no model has read yet."""

import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from dream.export.passages import Delivery, Tracker, issue_passages, note_passages, open_account, read_tracker
from dream.export.staging import StagedSource, StagingJob, stage_all
from dream.export.units import MOST_SESSIONS_IN_A_UNIT, UnitWriter
from dream.journal.ledger import Progress
from dream.redact.redactor import Redactor
from dream.schema.corpus import ExportOptions, Manifest, describe_problems
from dream.schema.turns import PROVES_NOTHING, Passage
from dream.sources import find_sources, lane_of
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


@dataclass(frozen=True)
class _Inputs:
    """The inputs are all that an export could read, whether or not a dream has read it."""

    scope: Scope
    store: Store
    sources: list[Source]
    tracker: Tracker | None

    @classmethod
    def find(cls, workspace: Workspace, options: ExportOptions) -> "_Inputs":
        scope, store = workspace.scope(options.former_paths, options.transcripts), workspace.open_store()
        return cls(scope, store, find_sources(scope, options.lanes), read_tracker(workspace, options.lanes))


def export(
    workspace: Workspace,
    options: ExportOptions,
    out: Path | None,
    console: Console,
    *,
    largest_unit: int = sys.maxsize,
    for_rules: bool = False,
) -> Run:
    """Write the corpus and manifest into a new run, or into `out`, and tell the user what they hold."""
    inputs = _Inputs.find(workspace, options)
    for line in _remarks(workspace, inputs):
        console.say(line)
    marks = {} if options.reread else workspace.state.ledger().read.by_model
    expire(workspace.settings.keep_runs_days)
    run = prepare_run(workspace, out)
    with working_in(run, console):
        manifest = _Exporter(workspace, run, options, largest_unit).write_all(inputs, marks)
    is_repeat = for_rules and not options.reread and _rules_have_read(manifest, workspace.state.ledger().read)
    for line in _summary(manifest, is_repeat=is_repeat):
        console.say(line)
    return run


def export_past(workspace: Workspace, options: ExportOptions, out: Path | None, console: Console) -> Run:
    """Export all sources, read or not, into a run that no other command knows of. The caller deletes it."""
    inputs = _Inputs.find(workspace, options)
    _lack_of_sources(workspace, inputs)  # Only its error matters here.
    run = prepare_run(workspace, out)
    with working_in(run, console):
        manifest = _Exporter(workspace, run, replace(options, reread=True), sys.maxsize).write_all(inputs, {})
    for line in describe_problems(manifest.sources):
        console.say(line)
    return run


def turns_of(run: Run) -> Iterator[Passage]:
    """Yield the turns that can be evidence, source by source and in order."""
    last = None
    for unit in run.manifest.units:
        for passage in run.passages(unit) if unit.kind not in ("store", "owner") else ():
            if passage.speaker in PROVES_NOTHING:
                continue
            if passage.command and passage.text.startswith("[the same output as turn "):
                continue
            # A unit may open with the last turn of the one before.
            if (turn := replace(passage, number=0)) != last:
                yield turn
            last = turn


def _remarks(workspace: Workspace, inputs: _Inputs) -> Iterator[str]:
    """Yield what the user should know of the store and the sources before any is read."""
    store, path = inputs.store, workspace.store_path
    if inputs.tracker and (elsewhere := other_memories(workspace.beads, path)):
        yield elsewhere
    if not workspace.named_store and (elsewhere := other_subagent_stores(workspace.project, path)):
        yield elsewhere
    if not (store.notes() or store.traits.is_database or workspace.named_store or workspace.left_behind()):
        for orphan in workspace.orphaned_stores(inputs.scope):
            yield f"{orphan} looks like this project's store. To keep it, move it to {path}."
    if lack := _lack_of_sources(workspace, inputs):
        yield lack
    if not path.exists():
        yield f"There is no store at {path} yet; applying a plan starts one there."
    if not workspace.project.has_git:
        yield f"{why_no_git(workspace.project.root)}, so no fact can be checked against its files."


def _lack_of_sources(workspace: Workspace, inputs: _Inputs) -> str:
    """Return a remark if there is only the store to read. Raise if there is not even that."""
    if inputs.sources or (inputs.tracker and inputs.tracker.issues):
        return ""
    message, near_misses = f"Found no transcripts or run reports for {workspace.project.root}", inputs.scope.near_misses
    hint = "Run dream in a project that an agent has worked in, or try `dream demo`."
    if near_misses:
        hint = f"Some transcripts record {min(near_misses)}; if the project moved, pass that to --former-path."
    if INDEX not in inputs.store and not inputs.store.notes():
        raise DreamError(f"{message}, and no memory store either.", hint)
    return f"{message}, so only the store is read." + (f" {hint}" if near_misses else "")


def _rules_have_read(manifest: Manifest, read: Progress) -> bool:
    """What no model has read is exported for every dream, but is no news to a second one by `rules`."""
    keys = (account.key for account in manifest.sources if account.turns and account.lane != "store")
    return bool(read.dreams) and all(read.by_rules.get(key) == manifest.marks.get(key) for key in keys)


def _summary(manifest: Manifest, *, is_repeat: bool) -> Iterator[str]:
    """Yield the lines that say what was exported and what was left out."""
    lanes = Counter(account.lane for account in manifest.sources if account.turns)
    names = (("sessions", "session"), ("runs", "run report"), ("issues", "closed issue"))
    parts = [count(lanes[lane], noun) for lane, noun in names if lanes[lane]]
    parts += ["the store"] * bool(lanes["store"])
    what = " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))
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
    yield from describe_problems(manifest.sources)
    unknown: Counter[str] = sum((Counter(account.unknown_records) for account in manifest.sources), Counter())
    if unknown:
        kinds = ", ".join(kind for kind, _ in unknown.most_common(5))
        yield f"Skipped {count(unknown.total(), 'record')} of kinds that this dream does not know: {kinds}."


def _clear(run: Run) -> None:
    """Remove what an earlier export left in the run. Answers stay, for units whose text comes out the same."""
    run.discard_plan()
    for name in ("manifest.json", "omissions.json"):
        (run.folder / name).unlink(missing_ok=True)
    for name in ("corpus", ".scratch"):
        shutil.rmtree(run.folder / name, ignore_errors=True)
    make_private_folder(run.folder / "corpus")


class _Exporter:
    """An exporter writes one run's units, lane by lane, and keeps its manifest."""

    def __init__(self, workspace: Workspace, run: Run, options: ExportOptions, largest_unit: int) -> None:
        self._workspace, self._run, self._options = workspace, run, options
        self._manifest = Manifest(now(), str(workspace.project.root), str(workspace.store_path), options)
        self._redactor = Redactor(workspace.settings.redact)
        limit = min(options.unit_characters or workspace.settings.unit_characters, largest_unit)
        self._units = UnitWriter(run, self._manifest, self._redactor, limit)
        self._largest_unit = min(limit * 3 // 2, largest_unit)
        self._scratch = run.folder / ".scratch"

    def write_all(self, inputs: _Inputs, marks: dict[str, str]) -> Manifest:
        """Write all that `marks` does not show as read. Every secret is learnt before the first unit is written."""
        manifest, redactor, store, tracker = self._manifest, self._redactor, inputs.store, inputs.tracker
        _clear(self._run)
        try:
            staged = self._stage(inputs.sources, inputs.scope, marks)
            for path in [INDEX, *store.own_notes()]:
                redactor.notice(store.text(path))
            for issue in tracker.issues if tracker else ():
                redactor.notice(f"{issue.outcome}\n{issue.details}")
            self._deliver(staged)
            self._units.write_owners_turns(self._largest_unit)
        finally:
            shutil.rmtree(self._scratch, ignore_errors=True)
        if tracker:
            self._units.write(
                "reports", "issues", "the closed issues", issue_passages(tracker, marks, manifest, redactor)
            )
        notes = note_passages(self._workspace, store, marks, manifest, redactor)
        self._units.write("store", "store", "the store's own notes", notes)
        manifest.secrets_in_store = trace_secrets(store, redactor)
        manifest.redactions = dict(sorted(redactor.counts.items()))
        records.save(self._run.folder / "manifest.json", manifest)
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
        unread = sum(item.read_turns < item.turns and lane_of(item.job.source) == "sessions" for item in staged)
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
            name = f"session-{item.first_time[:10] or 'undated'}-{digest(source.key, 8)}"
            if account.lane == "runs":
                reports.append(passages)
            elif unread > MOST_SESSIONS_IN_A_UNIT and item.characters < self._units.limit // 2:
                self._units.share(name, list(passages))
            else:
                self._units.write("session", name, account.label, passages)
        self._units.write_shared()
        self._units.write("reports", "reports", "the run reports", chain.from_iterable(reports))
