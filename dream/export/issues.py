"""The issues lane: the closed issues that no model has read yet, each as a lead."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from dream.base.bd import Bd
from dream.base.dates import is_before
from dream.base.errors import DreamError
from dream.base.secrets import Redactor
from dream.base.text import digest, one_line, printable
from dream.data.manifest import Manifest, SourceAccount
from dream.data.turns import Passage
from dream.export.clip import WHOLE_BELOW, clip, size
from dream.sources.issues import LANE, Issue, closed_issues, file_in
from dream.sources.lines import read_lines
from dream.sources.protocol import SourceRefused, Tally
from dream.workspace.beads import is_kept_by_bd
from dream.workspace.workspace import Workspace


@dataclass
class Tracker:
    path: Path
    issues: list[Issue] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)


def read_tracker(workspace: Workspace, lanes: tuple[str, ...]) -> Tracker | None:
    """A failure stops only an export that asks for this lane; any other goes on, and puts it on record."""
    folder = workspace.beads if not lanes or LANE in lanes else None
    path = folder and (folder if is_kept_by_bd(folder) else file_in(folder))
    if not path:
        if lanes == (LANE,):
            raise DreamError(
                f"Found no issues for {workspace.project.root}.",
                "This lane reads `bd export`, or beads_rust's .beads/issues.jsonl. Try it without --lane.",
            )
        return None
    tracker = Tracker(path)
    try:
        lines = _exported(path, tracker.tally) if path == folder else read_lines(path, tracker.tally)
        tracker.issues = closed_issues(lines, tracker.tally)
    except (DreamError, SourceRefused, OSError) as error:
        if LANE in lanes:
            raise DreamError(f"Cannot read the issues. {error}", getattr(error, "hint", f"Check {path}.")) from None
        tracker.tally.problems.append(f"its issues cannot be read ({str(error).rstrip('.')})")
    return tracker


def issue_passages(
    tracker: Tracker, read: Mapping[str, str], manifest: Manifest, redactor: Redactor
) -> Iterator[Passage]:
    """Also enters each issue in the manifest, and the rest of the tracker as dropped."""
    path, rest = printable(str(tracker.path)), tracker.tally.bytes
    for issue in tracker.issues:
        name = one_line(redactor.clean_printable(issue.id))
        key, mark = f"issue:{name}", digest(f"{issue.closed} {issue.outcome} {issue.details}", 16)
        if read.get(key) == mark:
            manifest.already_read += 1
        elif issue.closed and is_before(issue.closed, manifest.options.since):
            manifest.before_since += 1
        else:
            details = redactor.clean_printable(issue.details)
            details, clipped = clip(details) if len(details) >= WHOLE_BELOW else (details, 0)
            text = f"{redactor.clean_printable(issue.outcome)}\n{details}".strip()
            account = SourceAccount(key, LANE, "beads", path, f"issue {name}", issue.bytes, ended=issue.closed, turns=1)
            account.clipped, account.whole = min(clipped, issue.bytes), not clipped
            account.delivered = min(size(text), issue.bytes - account.clipped)
            account.dropped = issue.bytes - account.delivered - account.clipped
            manifest.sources.append(account)
            manifest.marks[key], rest = mark, rest - issue.bytes
            yield Passage("issue", issue.closed, text, source=account.label)
    tally, rest = tracker.tally, max(0, rest)
    if rest or tally.bad_lines or tally.problems:
        account = SourceAccount("issues", LANE, "beads", path, "the rest of the tracker", rest, dropped=rest)
        account.bad_lines, account.problems = tally.bad_lines, tally.problems
        account.whole = not account.shortfalls()
        manifest.sources.append(account)


def _exported(folder: Path, tally: Tally) -> list[bytes]:
    bd = Bd(folder)
    bd.require_destination()
    output = bd.export()
    tally.bytes = len(output)
    return output.splitlines(keepends=True)
