"""`dream status`, `clean` and `semantic` report on what dream has on this machine, and look after it."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from dream.cli import options
from dream.cli.terminal import show, show_json
from dream.util.dates import to_the_minute
from dream.util.text import count

if TYPE_CHECKING:
    from dream.status import Status


@click.command()
@options.backend
@options.as_json
@options.place
def status(backend: str, as_json: bool, project: Path | None, store: Path | None) -> None:
    """Say which project, store, sources, back end and hooks dream finds."""
    from dream.status import status

    found = status(options.find_workspace(project, store), backend)
    if as_json:
        show_json(found)
        return
    for name, value in _status_rows(found):
        show(f"{name:<9} {value}")


def _status_rows(found: "Status") -> Iterator[tuple[str, str]]:
    yield "Project", found.project + ("" if found.has_git else " (not a git repository)")
    yield "Store", found.store
    yield (
        "",
        _describe_store(found) if found.store_exists else "none yet; the first dream that is applied starts one here",
    )
    yield from (("", line) for line in found.other_memories.splitlines())
    sources = [count(n, "run report" if name == "reports" else f"{name} session") for name, n in found.sources.items()]
    yield "Sources", ", ".join(sources) or "none found"
    for path in found.other_directories:
        yield "", f"left out: transcripts that record {path}; see --former-path"
    yield "Back end", f"{found.backend}, because {found.backend_reason}"
    yield "Last run", found.last_run or "none"
    if found.last_run and not found.last_run_finished:
        yield "", f"unfinished; {options.suggested('run')} goes on with it"
    waiting = f"{count(found.waiting, 'change')}, see {options.suggested('review')}"
    yield "Waiting", waiting if found.waiting else "nothing"
    yield "Due", options.with_place(found.due.line)
    hooks = [f"{hook.agent}: {hook.file}" + (f" ({hook.problem})" if hook.problem else "") for hook in found.hooks]
    yield "Hooks", hooks[0] if hooks else "none; `dream hook install` has your agent ask when a dream is due"
    yield from (("", line) for line in hooks[1:])
    if error := found.hook_error:
        yield "", f"last error, {to_the_minute(error['time'])} UTC in {error['directory']}: {error['message']}"
    yield "State", found.state
    for path in found.orphaned_stores:
        yield "Orphan?", f"{path} looks like another store of this project"


def _describe_store(found: "Status") -> str:
    size = f"{found.index.characters:,}/{found.budget.characters:,} characters"
    line = f"{count(found.notes, 'note')}; index at {size}"
    if found.store_kind == "beads":
        line = f"{count(found.notes, 'memory', 'memories')} in beads; `bd prime` injects {size}"
    line += ", over its budget" * (found.index.characters > found.budget.characters)
    line += "" if found.index.is_loaded_whole else ", more than the harness loads"
    return line + (f"; {count(found.faults, 'fault')}, see {options.suggested('check-index')}" if found.faults else "")


@click.command()
@click.option("--answers", is_flag=True, help="Also the cached answers, so that asking again is paid for again.")
@click.option("--everywhere", is_flag=True, help="For every store on this machine.")
@options.needless_yes
@options.place
def clean(answers: bool, everywhere: bool, project: Path | None, store: Path | None) -> None:
    """Remove the run directories, which hold transcript text.

    Waiting changes, undo and the record of decisions stay, so it does not ask.
    """
    from dream.util.paths import state_home
    from dream.workspace.run_folders import remove_answers, remove_runs, runs_in

    states = list(state_home().glob("*/")) if everywhere else [options.find_workspace(project, store).state.folder]
    removed = [count(sum(len(remove_runs(state)) for state in states), "run directory", "run directories")]
    if answers:
        removed.append(count(sum(map(remove_answers, states)), "cached answer"))
    show(f"Removed {' and '.join(removed)}.")
    for run in (run for state in states for run in runs_in(state)):
        show(f"Left {run}, since another dream command is working in it.", err=True)


@click.command()
@click.option("--download", is_flag=True, help="Fetch the model, 23 MB, from the Hugging Face hub.")
def semantic(download: bool) -> None:
    """Check or fetch the model that finds paraphrased duplicates.

    It needs the `semantic` extra. No other command downloads anything.
    """
    from dream.analyze import semantic as embeddings

    if download:
        embeddings.download()
    if embeddings.is_ready():
        embeddings.embed(["A trial."])
        show(f"On, with the model in {embeddings.model_folder()}. Delete that folder to turn it off.")
    else:
        install = "" if embeddings.is_installed() else "install dream with its `semantic` extra and "
        show(f"Off. To turn it on, {install}run `dream semantic --download`.")
