"""Everything that was said in the project, whether a dream has read it or not, redacted as for a dream."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from dream.base.console import Console
from dream.base.errors import DreamError
from dream.data.manifest import ExportOptions
from dream.data.turns import Passage
from dream.export.export import export
from dream.export.summary import partial_reads
from dream.workspace.run import Run
from dream.workspace.workspace import Workspace

_FOREVER = 36_500
_NO_EVIDENCE = ("outside", "abandoned")


class _Unheard:
    """An export speaks of units and dreams, and asks nothing."""

    def say(self, message: str) -> None:
        pass

    def show_diff(self, diff: str) -> None:
        pass

    def offer(self, question: str) -> bool:
        return False

    def require_yes(self, question: str) -> None:
        raise DreamError(f"Nobody can be asked: {question}")


def export_past(workspace: Workspace, options: ExportOptions, folder: Path | None, console: Console) -> Run:
    """A run that no other command knows of, and that the caller deletes."""
    # An export also clears old runs away, and looking back must not cost the owner their last one.
    keeping_runs = replace(workspace, settings=replace(workspace.settings, keep_runs_days=_FOREVER))
    run = export(keeping_runs, replace(options, reread=True), folder, _Unheard())
    for line in partial_reads(run.manifest):
        console.say(line)
    return run


def turns_of(run: Run) -> Iterator[Passage]:
    """Source by source, in order."""
    last = None
    for unit in run.manifest.units:
        for passage in run.passages(unit) if unit.kind != "store" else ():
            if passage.speaker in _NO_EVIDENCE:
                continue
            if passage.command and passage.text.startswith("[the same output as turn "):
                continue
            # A unit may open with the last turn of the one before.
            if (turn := replace(passage, number=0)) != last:
                yield turn
            last = turn
