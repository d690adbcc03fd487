"""Runs a whole dream: export, analyze, organize. No stage touches the store."""

import shutil
from contextlib import ExitStack
from pathlib import Path

from dream.analyze.analyze import analyze
from dream.analyze.briefing import Briefing
from dream.analyze.workload import Workload
from dream.export import export
from dream.llm.backends import ModelChoice, with_backend
from dream.llm.client import Client
from dream.llm.cost import Estimate
from dream.llm.protocol import ContextLimits
from dream.organize.organize import organize
from dream.organize.report import Overview
from dream.schema.corpus import ExportOptions
from dream.util.errors import Console
from dream.util.paths import resolved
from dream.workspace.run import Run, context_of, prepare_run, remember_run, working_in
from dream.workspace.workspace import Workspace


def dream(
    workspace: Workspace,
    options: ExportOptions,
    choice: ModelChoice,
    console: Console,
    *,
    out: Path | None = None,
    start_anew: bool = False,
) -> Overview:
    """Make a plan from the sources that no dream has read, or finish the last dream if it was cut short."""
    with ExitStack() as locks:
        run = None if start_anew else _unfinished(workspace, options, choice, out)
        if run:
            locks.enter_context(working_in(run, console))
            run = _unfinished(workspace, options, choice, out)  # Whoever held it may have finished it.
        if run:
            console.say(f"Resuming {run.folder}" + ("." if out else "; --new would start over."))
        choice = with_backend(choice, workspace.settings, run, console)
        for_rules = choice.backend == "rules"
        run = run or export(
            workspace, options, out, console, largest_unit=_largest_unit(workspace, choice), for_rules=for_rules
        )
        locks.enter_context(working_in(run, console))
        remember_run(workspace, run)
        client, briefing = open_run(workspace, run, choice, console)
        analyze(client, briefing, then_organize=True)
        return organize(client, briefing)


def dry_run(
    workspace: Workspace, options: ExportOptions, choice: ModelChoice, console: Console, out: Path | None
) -> Estimate:
    """Return what a dream would send. Nothing is left behind, unless `out` asks for the export to be kept."""
    choice = with_backend(choice, workspace.settings, None, console)
    kept = _unfinished(workspace, options, choice, out) if out else None
    run = kept or export(workspace, options, out, console, largest_unit=_largest_unit(workspace, choice))
    try:
        return Workload(*open_run(workspace, run, choice, console)).estimate(then_organize=True)
    finally:
        if not out:
            shutil.rmtree(run.folder)


def open_run(workspace: Workspace, run: Run, choice: ModelChoice, console: Console) -> tuple[Client, Briefing]:
    """Return what the model stages need: the client to ask with, and what its calls are told about the store."""
    context = context_of(workspace, run, workspace.repository)
    client = Client(workspace, run, choice, redactor=context.redactor, console=console)
    return client, Briefing(context, client.prompts, ContextLimits.of(client.analyzer.traits, client.organizer.traits))


def _largest_unit(workspace: Workspace, choice: ModelChoice) -> int:
    return ContextLimits.of(*(backend.traits for backend in choice.backends(workspace.settings, Path()))).source


def _unfinished(workspace: Workspace, options: ExportOptions, choice: ModelChoice, out: Path | None) -> Run | None:
    """Return the run to resume: the one in `out`, or else the last, if it was begun with the same options."""
    if out:
        run = Run(resolved(out))
        if not run.is_exported:
            return None
        prepare_run(workspace, out)
        is_applied = any(write.run == str(run.folder) for write in workspace.state.standing_writes())
        is_over = run.plan_path.exists() and (is_applied or not run.plan().changes)
        return run if not is_over and options in (ExportOptions(), run.manifest.options) else None
    last = workspace.state.ledger().last_run
    run = Run(Path(last))
    if not last or not run.is_exported or run.plan_path.exists() or not run.backend():
        return None
    return run if run.manifest.options == options and choice.backend in ("", run.backend()) else None
