"""The slow half of the stop hook asks the store whether it is due, and words the message."""

from pathlib import Path

from dream.checks.due import Due, check_due
from dream.sources import claude_code, find_sources, reports
from dream.sources.protocol import Source
from dream.util.errors import DreamError, with_hint
from dream.util.shell import place_options, spoken_command
from dream.util.system import stamp
from dream.workspace.settings import user_config
from dream.workspace.workspace import Workspace, open_workspace

_MESSAGE = """\
From dream, the memory tool (not the built-in /dream). {fact}
Whether to {verb} now is a judgement for the owner. Put it to them in a sentence or two, and do not start it unasked.
If they say yes: {how}
If they say "not now", note that in your recap and finish. The question returns at the next close; \
if they want a week's quiet, run {snooze}."""
_HOW = {
    "dream": "use the memory-dream skill if you have it, or else run {run}, which writes nothing to the store and "
    "states any cost before it spends. Do not read transcripts yourself.",
    "review": "show them what {review} prints. Only they decide what is applied.",
}
_COMMANDS = {"run": "run", "review": "review --list", "snooze": "due --snooze 7d"}


def nudge(
    directory: str, place: dict[str, str], transcript: str, *, only_committed: bool
) -> tuple[str, dict[str, str]]:
    """Return the message if there is one, and the stamps of the paths that the answer depends on."""
    workspace = open_workspace(Path(directory), Path(place["--store"]) if "--store" in place else None)
    watched = _stamps({user_config(), workspace.project.root / "dream.toml"})
    if only_committed and not workspace.settings.finish_on_commit:
        return "", watched
    sources = find_sources(workspace.scope())
    watched |= _stamps(_inputs(workspace, sources) - {Path(transcript)})
    due = check_due(workspace, sources)
    return _message(due, place) if due.due and not due.quiet_until else "", watched


def trial_answer(directory: str) -> str:
    """Return what the hook says to the trial that `dream hook install` sends."""
    try:
        return check_due(open_workspace(Path(directory))).line
    except DreamError as error:
        return f"In this folder it cannot tell what is due. {with_hint(error)}"


def _message(due: Due, place: dict[str, str]) -> str:
    program, options = spoken_command(), place_options(place.get("--project"), place.get("--store"))
    commands = {name: f"`{program} {words}{options}`" for name, words in _COMMANDS.items()}
    fact = due.line.rpartition(". ")[0] + "."  # Its last sentence tells a person what to type.
    return _MESSAGE.format(fact=fact, verb=due.action, how=_HOW[due.action].format(**commands), **commands)


def _inputs(workspace: Workspace, sources: list[Source]) -> set[Path]:
    """Return the paths that can make a dream due. A new source shows in its folder's mtime."""
    root, files = workspace.project.root, {source.path for source in sources if not source.is_child}
    folders = {path.parent for path in files} | {claude_code.project_folder(root)}
    folders |= {folder.parent for folder in folders} | {root / name for name in reports.FOLDERS}
    return files | folders | {workspace.state.ledger_path, workspace.state.snooze_path}


def _stamps(paths: set[Path]) -> dict[str, str]:
    return {str(path): stamp(path) for path in paths}
