"""Checks what the agent is told against the project. It is a cache of the code, and git can tell when it went stale."""

from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import replace

from dream.checks.findings import Finding, in_order
from dream.proof.git.checkout import Checkout
from dream.proof.git.repository import Repository
from dream.proof.stale.find import find_stale
from dream.proof.stale.history import knows_of
from dream.schema.answers import Probe
from dream.schema.evidence import ProbeResult, StaleClaim
from dream.store.layout import IN_PROJECT
from dream.store.markdown.note import Note, note_of
from dream.store.markdown.note_edits import is_named_by, recorded_checks
from dream.store.store import Store
from dream.util.errors import DreamError
from dream.util.git import why_no_git
from dream.util.markdown import sentences
from dream.util.text import common_ends, digest, one_line
from dream.util.words import specifics, stands_in
from dream.workspace.project import Project


def open_checkout(project: Project, store: Store | None) -> Checkout:
    if not project.has_git:
        raise DreamError(
            f"dream cannot tell which paths are stale: {why_no_git(project.root)}.",
            "Run this in the project's checkout, or name that with --project DIR.",
        )
    checkout = Checkout(project.root)
    if store and store.root.samefile(project.root) and all(_is_store_file(path) for path in checkout.files):
        raise DreamError(
            f"dream cannot tell which paths are stale: {project.root} is the store's own repository.",
            "Name the project that the notes are about with --project DIR.",
        )
    checkout.require_history()
    return checkout


def check_facts(
    store: Store | None,
    checkout: Checkout,
    instructions: Mapping[str, str],
    *,
    named: Container[str] = (),
    paths_only: bool = False,
) -> list[Finding]:
    """Check the store and the instruction files. Of those files, only the `named` ones can have faults."""
    stale = find_stale(store, instructions, checkout, paths_only=paths_only)
    found = [
        _in_instructions(claim, named) if claim.file.startswith(IN_PROJECT) else _finding(claim) for claim in stale
    ]
    found += _recorded_probes(store, checkout) if store else ()
    findings = {(finding.file, finding.line, finding.path, finding.detail): finding for finding in found}.values()
    causes = _causes_of({finding.probe for finding in findings if finding.probe}, checkout)
    return in_order(replace(finding, cause=causes[finding.probe]) if finding.probe else finding for finding in findings)


def _causes_of(results: Iterable[ProbeResult], repository: Repository) -> dict[ProbeResult, str]:
    """Name the one event behind several stale facts, such as a folder that moved."""
    subjects = {result: _cause(result, repository) for result in results}
    latest = {subjects[result]: result for result in sorted(subjects, key=lambda result: result.time)}
    # A folder may go bit by bit, but each change of a file is an event of its own.
    return {
        result: f"{subject} ({_when(result if result.text else latest[subject])})"
        for result, subject in subjects.items()
    }


def _cause(result: ProbeResult, repository: Repository) -> str:
    if result.outcome == "text removed":
        return f"{result.path or result.place} changed"
    result = replace(result, path=result.place or result.path.rstrip("/"))
    old, new = result.path.split("/"), result.renamed_to.rstrip("/").split("/")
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


def _in_instructions(claim: StaleClaim, named: Container[str]) -> Finding:
    finding, file = _finding(claim), claim.file.removeprefix(IN_PROJECT)
    remedy, is_warning = finding.remedy.removesuffix(" or retire the note"), finding.is_warning or file not in named
    return replace(finding, file=file, remedy=remedy, is_warning=is_warning, in_instructions=True)


def _finding(claim: StaleClaim) -> Finding:
    result, file, is_warning = claim.result, claim.file, not claim.is_certain
    if claim.kind == "path":
        return _gone(file, claim.line, result, is_warning=is_warning)
    if result.successor:
        problem, remedy = f"`{result.text}` is now `{result.successor}`", f"write the new {claim.kind}"
    else:
        problem, remedy = f"`{result.text}` is no longer in the code", "correct the text or retire the note"
    code = f"stale-{claim.kind}"
    return Finding(code, result.text, file, claim.line, problem, remedy, is_warning, f"in {file}", probe=result)


def _recorded_probes(store: Store, checkout: Checkout) -> Iterator[Finding]:
    notes = (note_of(store, path) for path in store.own_notes())
    recorded = [
        (note, line, probe) for note in notes for line, probe in recorded_checks(note) if is_named_by(probe, note.live)
    ]
    results = checkout.recheck(probe for _, _, probe in recorded)
    for note, recorded_at, probe in recorded:
        result = results[probe.path, probe.text]
        if result.outcome in ("exists", "contains") or checkout.is_ignored_now(result.path):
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
    path = result.path.rstrip("/")
    return Finding("stale", path, file, line, problem, remedy, is_warning, detail=f"in {file}", probe=result)


def _is_store_file(path: str) -> bool:
    return path.lower().endswith(".md") or path.startswith((".", "LICENSE")) or path == "dream.toml"
