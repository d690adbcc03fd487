"""Checks the store against the project. The store is a cache of the repository, and git can tell when it went stale."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

from dream.checks.findings import Finding, in_order
from dream.proof.git.checkout import Checkout
from dream.proof.git.repository import Repository
from dream.proof.git.stale import find_stale_paths, is_dated_log, knows_of, removed_paths
from dream.schema.answers import Probe
from dream.schema.evidence import ProbeResult
from dream.store.dating import Dating
from dream.store.markdown.index import index_of
from dream.store.markdown.note import Note, note_of
from dream.store.markdown.note_edits import is_named_by, recorded_checks, was_carried_over
from dream.store.markdown.page import HEADING
from dream.store.store import Store
from dream.util.dates import DATE, find_dates, is_before
from dream.util.errors import DreamError
from dream.util.git import why_no_git
from dream.util.markdown import sentences
from dream.util.text import common_ends, digest, one_line, split_lines
from dream.util.words import specifics, stands_in
from dream.workspace.project import Project

_TELLS_OF_REMOVAL = re.compile(r"(?<![\w/.-])(?:removed|deleted|renamed|no longer exists?|is gone)(?![\w/-])", re.I)
_OPENS_WITH_A_DATE = re.compile(rf"[\W_]*(?:{DATE.pattern})[*_\])]*\s*(?:[:：|—–-]|$)", re.I)


def open_checkout(project: Project, store: Store) -> Checkout:
    if not project.has_git:
        raise DreamError(
            f"dream cannot tell which paths are stale: {why_no_git(project.root)}.",
            "Run this in the project's checkout, or name that with --project DIR.",
        )
    checkout = Checkout(project.root)
    if store.root.samefile(project.root) and all(_is_store_file(path) for path in checkout.files):
        raise DreamError(
            f"dream cannot tell which paths are stale: {project.root} is the store's own repository.",
            "Name the project that the notes are about with --project DIR.",
        )
    checkout.require_history()
    return checkout


def check_facts(store: Store, checkout: Checkout) -> list[Finding]:
    found = {
        (finding.file, finding.line, finding.path, finding.detail): finding
        for finding in [*_named_paths(store, checkout), *_recorded_probes(store, checkout)]
    }
    ignored = checkout.ignored_among({finding.path for finding in found.values()})
    findings = [finding for finding in found.values() if finding.path not in ignored or finding.code != "stale"]
    causes = _causes_of({finding.probe for finding in findings if finding.probe}, checkout)
    return in_order(replace(finding, cause=causes[finding.probe]) if finding.probe else finding for finding in findings)


def _causes_of(results: Iterable[ProbeResult], repository: Repository) -> dict[ProbeResult, str]:
    """Name the one event behind several stale facts, such as a folder that moved."""
    subjects = {result: _cause(result, repository) for result in results}
    latest: dict[str, ProbeResult] = {}
    for result in sorted(subjects, key=lambda result: result.time):
        latest[subjects[result]] = result
    return {result: f"{subject} ({_when(latest[subject])})" for result, subject in subjects.items()}


def _cause(result: ProbeResult, repository: Repository) -> str:
    if result.outcome == "text removed":
        return f"{result.path} changed"
    old, new = result.path.split("/"), result.renamed_to.split("/")
    if not result.renamed_to:
        folders = ("/".join(old[:depth]) for depth in range(1, len(old)))
        folder = next((folder + "/" for folder in folders if repository.probe(folder).outcome == "deleted"), "")
        is_folder = not folder and repository.had_folder(result.path)
        return f"{folder or result.path + '/' * is_folder} was deleted"
    _, kept = common_ends(["old", *old], ["new", *new])
    if not kept and not repository.had_folder(result.path):
        return f"{result.path} was renamed to {result.renamed_to}"
    source, target = ("/".join(parts[: len(parts) - kept]) or "." for parts in (old, new))
    stays = source == "." or repository.has(source)
    return f"files moved from {source}/ to {target}/" if stays else f"{source}/ moved to {target}/"


def _when(result: ProbeResult) -> str:
    return f"commit {result.commit[:7]}, {result.time[:10]}" if result.commit else "not committed yet"


def _named_paths(store: Store, checkout: Checkout) -> Iterator[Finding]:
    dating, lines_of = Dating(store.root), cache(lambda file: split_lines(store.text(file)))
    for file, line, owner, result in _places(store, checkout, dating):
        lines = lines_of(file)[:line]
        is_own_link = posixpath.normpath(posixpath.join(posixpath.dirname(file), result.path)) in store
        if is_own_link or _TELLS_OF_REMOVAL.search(lines[-1]) or _is_in_a_log(lines):
            continue
        is_carried = bool(owner) and was_carried_over(result.path, lines[-1], note_of(store, owner))
        if is_carried or not _was_written_after(result, file, lines[-1], dating, checkout):
            # A name with no folder may mean any file of that name.
            is_bare = "/" not in result.path and f"./{result.path}" not in lines[-1]
            yield _gone(file, line, result, is_warning=is_bare and not checkout.had_folder(result.path))


def _places(store: Store, checkout: Checkout, dating: Dating) -> Iterator[tuple[str, int, str, ProbeResult]]:
    """Yield the file and line of each stale path, the note that the text belongs to, and what became of the path."""
    for stale in find_stale_paths(store, checkout, dating):
        if stale.line:
            yield stale.note, stale.line, stale.note, stale.result
    for page, lines in index_of(store).pages.items():
        for number, line in enumerate([] if store.leads_outside(page) else lines, 1):
            owner = next((link.path for link in line.entries if store.has_note(link.path)), "")
            text = line.visible
            for link in line.links:
                if link.path and link.raw.form != "bare":
                    text = text[: link.raw.start] + " " * (link.raw.end - link.raw.start) + text[link.raw.end :]
            written = max((day for day, _ in find_dates(text)), default="")
            for result in removed_paths(text, checkout):
                if not is_before(result.time, written) and not (owner and is_dated_log(note_of(store, owner))):
                    yield page, number, owner, result


def _was_written_after(result: ProbeResult, file: str, line: str, dating: Dating, checkout: Checkout) -> bool:
    """Whoever names a path after it went is telling history."""
    added = dating.addition_of(file, line)
    if not added or not result.commit:
        return False
    if checkout.has_commit(added.commit):
        return checkout.is_older(result.commit, added.commit)
    return not added.is_import and is_before(result.time, added.time)


def _is_in_a_log(lines: list[str]) -> bool:
    """Return whether the last line, or the heading above it, opens with a date."""
    heading = next((line for line in reversed(lines) if line[:1] == "#" and HEADING.match(line)), "")
    return bool(_OPENS_WITH_A_DATE.match(lines[-1]) or DATE.match(heading.lstrip("# *[")))


def _recorded_probes(store: Store, checkout: Checkout) -> Iterator[Finding]:
    notes = (note_of(store, path) for path in store.own_notes())
    recorded = [
        (note, line, probe) for note in notes for line, probe in recorded_checks(note) if is_named_by(probe, note.live)
    ]
    results = checkout.recheck(probe for _, _, probe in recorded)
    for note, recorded_at, probe in recorded:
        result = results[probe.path, probe.text]
        if result.outcome in ("exists", "contains"):
            continue
        line, said = _statement_of(probe, note) or (recorded_at, "")
        detail = f"in {note.path}" + (f" {digest(result.text, 8)}" if result.text else "")
        if result.outcome == "unknown":
            problem = f"a dream recorded a check of {result.path}, but {result.describe()}"
            remedy = "check it yourself"
            yield Finding("unconfirmed", result.path, note.path, line, problem, remedy, is_warning=True, detail=detail)
        elif result.outcome == "text removed":
            problem, remedy = f"{result.path} no longer says “{result.text}”", "correct the note or retire it"
            yield Finding("changed", result.path, note.path, line, problem, remedy, detail=detail, probe=result)
        elif not knows_of(said, result):
            yield _gone(note.path, line, result)


def _statement_of(probe: Probe, note: Note) -> tuple[int, str] | None:
    """Return the line and sentence of the live text that the probe confirmed."""
    names = [*specifics(probe.text), probe.text] if probe.text else [probe.path]
    said = max(sentences(note.live), key=lambda text: sum(stands_in(name, text) for name in names), default="")
    if not any(stands_in(name, said) for name in names):
        return None
    offset = note.front.end + note.live.find(said) + max(0, said.find(probe.path))
    return note.line_at(offset), one_line(said)


def _gone(file: str, line: int, result: ProbeResult, *, is_warning: bool = False) -> Finding:
    if result.renamed_to:
        problem, remedy = f"{result.path} is now {result.renamed_to}", "write the new path"
    else:
        problem, remedy = f"{result.path} was deleted", "correct the text or retire the note"
    return Finding("stale", result.path, file, line, problem, remedy, is_warning, detail=f"in {file}", probe=result)


def _is_store_file(path: str) -> bool:
    return path.lower().endswith(".md") or path.startswith((".", "LICENSE")) or path == "dream.toml"
