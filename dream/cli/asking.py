"""`dream ask`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dream.base.text import count, one_line
from dream.cli import options, places
from dream.cli.terminal import Terminal, show, show_json, show_wrapped

if TYPE_CHECKING:
    from dream.ask.ask import Answer

_WITH_A_DREAM_ONLY = ("out", "reread", "max_characters", "unit_characters", "organizer_model", "jobs", "partial")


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
    words: tuple[str, ...],
    limit: int,
    lanes: tuple[str, ...],
    since: str,
    former_paths: tuple[str, ...],
    transcripts: tuple[str, ...],
    yes: bool,
    as_json: bool,
    project: Path | None,
    store: Path | None,
    **model: Any,
) -> None:
    """Put a question to the project's past sessions and reports.

    A model answers with quotes that dream checks and dates. With no model, prints the best passages.
    """
    from dream.analyze.choice import ModelChoice
    from dream.ask.ask import ask
    from dream.data.manifest import ExportOptions

    sources = ExportOptions(lanes, since, former_paths=former_paths, transcripts=transcripts)
    workspace = places.find_workspace(project, store)
    answer = ask(workspace, " ".join(words), limit, sources, ModelChoice(**model), Terminal(yes))
    show_json(answer) if as_json else _show_answer(answer)


def _show_answer(answer: "Answer") -> None:
    from dream.cli.changes import show_evidence
    from dream.data.evidence import Evidence
    from dream.data.spending import dollars

    searched = count(answer.sources, "session or report", "sessions and reports")
    for finding in answer.findings:
        show_wrapped(finding.text + " (Only the agent said so.)" * finding.only_the_agents_word, bold=True)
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
