"""Makes a run's corpus and manifest from the sources and the notes that no model has read yet."""

import shutil
import sys
from pathlib import Path

from dream.base import records
from dream.base.console import Console
from dream.base.errors import DreamError
from dream.base.files import make_private_folder
from dream.base.git import why_no_git
from dream.data.manifest import ExportOptions
from dream.export.exporter import Exporter
from dream.export.issues import read_tracker
from dream.export.summary import summary_of
from dream.sources import find_sources
from dream.sources.protocol import Scope
from dream.store.layout import INDEX
from dream.workspace.beads import other_memories
from dream.workspace.expiry import expire
from dream.workspace.run import Run
from dream.workspace.run_folders import prepare_run, working_in
from dream.workspace.workspace import Workspace


def export(
    workspace: Workspace, options: ExportOptions, out: Path | None, console: Console, largest_unit: int = sys.maxsize
) -> Run:
    scope, store = workspace.scope(options.former_paths, options.transcripts), workspace.open_store()
    sources = find_sources(scope, options.lanes)
    tracker = read_tracker(workspace, options.lanes)
    if tracker and (elsewhere := other_memories(workspace.beads, workspace.store_path)):
        console.say(elsewhere)
    if not sources and not (tracker and tracker.issues):
        _report_no_sources(workspace, scope, INDEX in store or bool(store.notes()), console)
    if not workspace.store_path.exists():
        console.say(f"There is no store at {workspace.store_path} yet; applying a plan starts one there.")
    if not workspace.project.has_git:
        console.say(f"{why_no_git(workspace.project.root)}, so no fact can be checked against its files.")
    marks = {} if options.reread else workspace.state.ledger().read.by_model
    expire(workspace.settings.keep_runs_days)
    run = prepare_run(workspace, out)
    with working_in(run, console):
        _clear(run)
        manifest = Exporter(workspace, run, options, largest_unit).write_all(sources, scope, tracker, store, marks)
        records.save(run.folder / "manifest.json", manifest)
    for line in summary_of(manifest):
        console.say(line)
    return run


def _clear(run: Run) -> None:
    """Answers stay: one is kept if its unit's text comes out the same."""
    run.discard_plan()
    for name in ("manifest.json", "omissions.json"):
        (run.folder / name).unlink(missing_ok=True)
    for name in ("corpus", ".scratch"):
        shutil.rmtree(run.folder / name, ignore_errors=True)
    make_private_folder(run.folder / "corpus")


def _report_no_sources(workspace: Workspace, scope: Scope, has_store: bool, console: Console) -> None:
    message = f"Found no transcripts or run reports for {workspace.project.root}"
    hint = "Run dream in a project that an agent has worked in, or try `dream demo`."
    if scope.near_misses:
        hint = f"Some transcripts record {min(scope.near_misses)}; if the project moved, pass that to --former-path."
    if not has_store:
        raise DreamError(f"{message}, and no memory store either.", hint)
    console.say(f"{message}, so only the store is read." + (f" {hint}" if scope.near_misses else ""))
