"""These commands read past work: a whole dream, one stage of it, or a question."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dream.cli import options
from dream.cli.terminal import Terminal, show, show_json, show_wrapped
from dream.util.text import count, one_line

if TYPE_CHECKING:
    from dream.analyze.briefing import Briefing
    from dream.ask import Answer
    from dream.llm.backends import ModelChoice
    from dream.llm.client import Client
    from dream.organize.report import Overview
    from dream.schema.corpus import ExportOptions

_MOST_UNPROVEN = 3
_WITH_A_DREAM_ONLY = ("out", "reread", "max_characters", "unit_characters", "organizer_model", "jobs", "partial")


@click.command()
@options.exporting
@click.option("--new", is_flag=True, help="Start over, even if the last run is unfinished.")
@click.option("--dry-run", is_flag=True, help="Say what would be sent, where and at what cost, and send nothing.")
@options.analyzing
@options.asking_a_model
@options.as_json
@options.place
def run(
    project: Path | None,
    store: Path | None,
    out: Path | None,
    new: bool,
    yes: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Read what is new and propose a better store.

    Exports, analyzes, organizes and verifies, and resumes an unfinished run. The store is not touched.
    """
    from dream.pipeline import dream, dry_run

    workspace = options.find_workspace(project, store)
    if given["dry_run"]:
        estimate = dry_run(workspace, _export_options(given), _model_choice(given), Terminal(), out)
        later = [f"{estimate.later_units:,} more units would be left for later dreams."] if estimate.later_units else []
        if estimate.units and not (estimate.calls or estimate.cached_units):
            later.append("To see what a model would cost, add `--backend anthropic`. That needs no key.")
        show_json(estimate) if as_json else show("\n".join([*estimate.lines(), *later, "Nothing was sent."]))
        return
    overview = dream(workspace, _export_options(given), _model_choice(given), Terminal(yes), out=out, start_anew=new)
    _show_plan(overview, as_json=as_json)


@click.command()
@options.exporting
@options.place
def export(project: Path | None, store: Path | None, out: Path | None, **given: Any) -> None:
    """Write the unread sources as a private, redacted corpus.

    Prints the run directory.
    """
    from dream.export import export
    from dream.workspace.run import remember_run

    workspace = options.find_workspace(project, store)
    run = export(workspace, _export_options(given), out, Terminal())
    remember_run(workspace, run)
    show(str(run.folder))


@click.command()
@click.argument("folder", metavar="RUN", type=options.FOLDER)
@options.analyzing
@options.asking_a_model
@options.place
def analyze(folder: Path, project: Path | None, store: Path | None, yes: bool, **given: Any) -> None:
    """Get a proposal for each unit of RUN that has none."""
    from dream.analyze.analyze import analyze

    with _working_in(folder, project, store, Terminal(yes), given) as (client, briefing):
        analyze(client, briefing)
    show(str(client.run.folder / "proposals"))


@click.command()
@click.argument("folder", metavar="RUN", type=options.FOLDER)
@options.asking_a_model
@options.as_json
@options.place
def organize(folder: Path, project: Path | None, store: Path | None, yes: bool, as_json: bool, **given: Any) -> None:
    """Turn RUN's proposals into a plan and its reports."""
    from dream.organize.organize import organize

    with _working_in(folder, project, store, Terminal(yes), given) as (client, briefing):
        _show_plan(organize(client, briefing), as_json=as_json)


@click.command()
def demo() -> None:
    """Dream a small fictional project, offline, in a temporary folder."""
    from dream.demo import run_demo

    overview = run_demo(Terminal(yes=True), _show_changes)
    changes = count(len(overview.plan.changes), "change")
    show(f"\nApplied {changes}. The report has the evidence for each: {overview.run.folder / 'report.html'}")
    show("That store was fictional. Run `dream run` in a project of your own; it writes nothing to your store.")


def _without_dream_options(command: click.Command) -> click.Command:
    command.params = [parameter for parameter in command.params if parameter.name not in _WITH_A_DREAM_ONLY]
    return command


@_without_dream_options
@click.command()
@click.argument("words", metavar="QUESTION", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(min=1), default=5, metavar="N", help="Print N passages; 5 by default.")
@options.exporting
@options.asking_a_model
@options.as_json
@options.place
def ask(
    words: tuple[str, ...], limit: int, yes: bool, as_json: bool, project: Path | None, store: Path | None, **given: Any
) -> None:
    """Put a question to the project's past sessions and reports.

    A model answers with quotes that dream checks and dates. With no model, prints the best passages.
    """
    from dream.ask import ask

    workspace = options.find_workspace(project, store)
    answer = ask(workspace, " ".join(words), _export_options(given), _model_choice(given), Terminal(yes), limit=limit)
    show_json(answer) if as_json else _show_answer(answer)


@contextmanager
def _working_in(
    folder: Path, project: Path | None, store: Path | None, terminal: Terminal, given: dict[str, Any]
) -> "Iterator[tuple[Client, Briefing]]":
    from dream.pipeline import open_run
    from dream.workspace.run import working_in

    workspace, run = options.find_run(folder, project, store)
    with working_in(run, terminal):
        yield open_run(workspace, run, _model_choice(given), terminal)


def _export_options(given: dict[str, Any]) -> "ExportOptions":
    from dream.schema.corpus import ExportOptions

    return ExportOptions(**{field.name: given[field.name] for field in fields(ExportOptions) if given.get(field.name)})


def _model_choice(given: dict[str, Any]) -> "ModelChoice":
    from dream.llm.backends import ModelChoice

    return ModelChoice(**{field.name: given[field.name] for field in fields(ModelChoice) if field.name in given})


def _show_plan(overview: "Overview", *, as_json: bool) -> None:
    from dream.changes.registry import with_every_key
    from dream.util.records import plain

    plan, folder = overview.plan, overview.run.folder
    if as_json:
        changes = list(map(with_every_key, plan.changes))
        show_json({"run": str(folder), "cost_usd": overview.spending.usd, **plain(plan), "changes": changes})
        return
    _show_changes(overview)
    before, after = overview.size_before, overview.size_after
    held = [change for change in plan.changes if change.hold]
    others = (("on hold", held), ("unproven", plan.unproven), ("left out", plan.declined))
    rest = ", ".join(f"{len(items)} {name}" for name, items in others if items)
    joint = ". Besides those: " if len(held) < len(plan.changes) else "; "
    show_wrapped(joint.join(filter(None, (overview.tally(), rest))) + ".", bold=True)
    if not plan.read_by_model and overview.run.manifest.units:
        show("No model read the sources; only fixed rules did. A `--backend` with a model finds far more.")
    size = f"{before.characters:,}" + f" → {after.characters:,}" * (after.characters != before.characters)
    show(f"Index:  {size} characters; the budget is {overview.budget.characters:,}")
    for sentence in overview.loading if plan.changes else ():
        show_wrapped(sentence, "        ")
    show(f"Cost:   {overview.cost()}")
    show(f"Report: {folder / 'report.html'}")
    if plan.changes:
        review, apply = options.suggested("review"), options.suggested("apply")
        together = f", or {apply} for all that are ready" if len(held) < len(plan.changes) else ""
        show(f"Next:   {review} to decide one by one{together}.")


def _show_changes(overview: "Overview") -> None:
    from dream.cli.review import show_groups

    show()
    show_groups(overview.groups, most=12)
    if unproven := overview.plan.unproven:
        show(f"Unproven, so not written ({len(unproven)})", bold=True)
        for item in unproven[:_MOST_UNPROVEN]:
            show_wrapped(f"{item.action} {item.note}: {one_line(item.why, 200)}", "  ", "  ", dim=True)
        if len(unproven) > _MOST_UNPROVEN:
            show(f"  … and {len(unproven) - _MOST_UNPROVEN} more, in the report", dim=True)
        show()
    for notice in overview.plan.notices[:8]:
        show_wrapped(f"Note: {options.with_place(one_line(notice, 400))}", hanging="      ", fg="yellow")
    if overview.plan.notices:
        show()


def _show_answer(answer: "Answer") -> None:
    from dream.cli.review import show_evidence
    from dream.schema.evidence import Evidence
    from dream.schema.spending import dollars

    searched = count(answer.sources, "session or report", "sessions and reports")
    for finding in answer.findings:
        show_wrapped(finding.text + " (Only the agent said so.)" * finding.only_the_agents_word, bold=True)
        if finding.doubt:
            show_wrapped(f"In doubt: {finding.doubt}", fg="yellow")
        for quote in finding.quotes:
            show_evidence(quote, "  ")
        show()
    if not answer.sources:
        show("Found no session or report of this project to search.")
    elif not answer.passages:
        show(f"Nothing in {searched} matches. The search goes by words, so try others.")
    elif not answer.findings:
        why = "The model gave no answer that quotes back" if answer.read_by_model else "No model read them"
        show(f"The best passages of {searched}. {why}.\n")
        for p in answer.passages:
            text = one_line(p.text) or p.command
            show_evidence(Evidence("", p.speaker, text, p.time, p.source, p.branch, p.command, p.failed), "")
            show()
    for why in answer.dropped:
        show(f"Dropped one of the model's claims: {why}.", err=True)
    if answer.cost_usd:
        show(f"Cost: {dollars(answer.cost_usd)}", err=True)
