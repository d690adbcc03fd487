"""Reads closed issues from `bd export`, or from the file that beads_rust keeps. Closed does not mean shipped."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from dream.sources.jsonl import Json, object_in, parse_leniently, records_in
from dream.sources.lines import opening_text
from dream.sources.protocol import Tally
from dream.util.dates import parse_moment
from dream.util.paths import is_within

ISSUES_LANE = "issues"
_TEXTS = ("description", "design", "acceptance_criteria", "notes")
_LINKS = {"duplicates": "Closed as a duplicate of", "supersedes": "Superseded by"}


@dataclass(frozen=True)
class Issue:
    id: str
    closed: str
    outcome: str
    """The outcome is the title, and why the issue was closed."""
    details: str
    bytes: int


def file_in(folder: Path) -> Path | None:
    """Return beads_rust's file of issues. The folder comes with a clone, so it may not name a file elsewhere."""
    name = object_in(opening_text(folder / "metadata.json")).get("jsonl_export")
    path = folder / (name if isinstance(name, str) and name and "\0" not in name else "issues.jsonl")
    return path if path.is_file() and is_within(path, folder) else None


def closed_issues(lines: Iterable[bytes | None], tally: Tally) -> list[Issue]:
    """Return the closed issues, oldest first. If a merge left two lines for one, the later update counts."""
    latest: dict[str, tuple[str, Issue | None]] = {}
    for number, line in records_in(lines, tally):
        if line is not None and not line.strip():
            continue
        try:
            record = parse_leniently(line or b"")
        except ValueError:
            record = {}
        if record.get("_type", "issue") != "issue":
            continue  # A memory is the store read back.
        name, updated = _text(record, "id"), parse_moment(record.get("updated_at"))
        if not name:
            tally.bad_lines.append(number)
        elif name not in latest or latest[name][0] <= updated:
            # A deleted or reopened issue can still have a closing time.
            latest[name] = updated, _issue(record, len(line or b"")) if record.get("status") == "closed" else None
    return sorted((issue for _, issue in latest.values() if issue), key=lambda issue: (issue.closed, issue.id))


def _issue(record: Json, size: int) -> Issue:
    reason = _text(record, "close_reason")
    outcome = [
        f"Issue {_text(record, 'id')}: {_text(record, 'title')}",
        "Closed with no reason given." if reason in ("", "Closed") else f"Closed: {reason}",
        *(
            f"{_LINKS[_text(link, 'type')]} {_text(link, 'depends_on_id')}."
            for link in _objects(record, "dependencies")
            if _text(link, "type") in _LINKS
        ),
    ]
    details = [f"{key.replace('_', ' ').capitalize()}: {_text(record, key)}" for key in _TEXTS if _text(record, key)]
    details += [f"Comment: {_text(comment, 'text')}" for comment in _objects(record, "comments")]
    closed = parse_moment(record.get("closed_at")) or parse_moment(record.get("updated_at"))
    return Issue(_text(record, "id"), closed, "\n".join(outcome), "\n".join(details), size)


def _text(record: Json, key: str) -> str:
    value = record.get(key)
    return value.strip() if isinstance(value, str) else ""


def _objects(record: Json, key: str) -> Iterator[Json]:
    items = record.get(key)
    return (item for item in (items if isinstance(items, list) else ()) if isinstance(item, dict))
