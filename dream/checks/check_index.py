"""Checks that the index lists every note once, and that every link leads somewhere."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from dream.checks.findings import Finding
from dream.redact.redactor import Redactor
from dream.store.layout import INDEX, SHELF, TOO_LARGE, is_sub_index
from dream.store.markdown.index import find_faults, index_of
from dream.store.markdown.index_edits import link_target
from dream.store.markdown.loaded import (
    LOADED_BYTES,
    LOADED_LINES,
    RAISE_THE_CAPS,
    Budget,
    describe_caps,
    first_unloaded_line,
    measure,
)
from dream.store.markdown.note import note_of
from dream.store.markdown.page import read_page
from dream.store.storage import open_storage
from dream.store.store import Store
from dream.store.writable import encoding_fault, merge_conflict_line
from dream.util.errors import DreamError
from dream.util.text import count, line_at, one_line

_warning = partial(Finding, is_warning=True)


def open_store(folder: Path) -> Store:
    """Return the store in a folder that must already be one."""
    store = open_storage(folder).read()
    if INDEX not in store:
        state = f"it has no {INDEX}" if folder.is_dir() else "there is no such folder"
        raise DreamError(
            f"{folder} is not a memory store: {state}.",
            f"Name the folder that holds {INDEX}, or start a store with `dream run`.",
        )
    return store.with_whole_index()


def index_findings(store: Store) -> list[Finding]:
    faults, index = find_faults(store), index_of(store)
    findings = [_unindexed(path) for path in faults.unindexed]
    by_folded_name = {path.casefold(): path for path in store.paths()} if faults.dead else {}
    for path in faults.dead:
        remedy = "restore the note or drop the link"
        if twin := by_folded_name.get(path.casefold()):
            remedy = f"the file is named {twin}, so match its letter case"
        elif place := store.place_on_shelf(path):
            remedy = f"the note was retired to {place}, so drop the link"
        findings += [
            Finding("dead", path, link.page, link.number + 1, f"link to {path} leads nowhere", remedy)
            for link in index.links_to(path)
        ]
    for path in faults.duplicate:
        first, *others = (link for link in index.links_to(path) if link.is_markdown_entry)
        problem = f"{path} is already listed at {first.page}:{first.number + 1}"
        findings += [
            Finding("duplicate", path, entry.page, entry.number + 1, problem, "keep one of the two entries")
            for entry in others
        ]
    return findings


def find_warnings(store: Store, budget: Budget, secret_patterns: list[str]) -> list[Finding]:
    """Return what is wrong with a store without making its index unsound. `--strict` fails on these too."""
    return [
        *_not_loaded(store),
        *_over_budget(store, budget),
        *_linked_twice(store),
        *_dead_in_notes(store),
        *_secrets(store, secret_patterns),
        *_unfit_files(store),
    ]


def _unindexed(path: str) -> Finding:
    line = f"- [Title]({link_target(INDEX, path)}) — hook"
    if is_sub_index(path):
        return Finding("unindexed", path, path, 1, "no index links to this sub-index", f"add `{line}` to {INDEX}")
    remedy = f"add `{line}` to {INDEX}, or move it to {SHELF}"
    return Finding("unindexed", path, path, 1, "no index leads to this note", remedy)


def _not_loaded(store: Store) -> Iterator[Finding]:
    if left_out := store.not_injected():
        remedy = RAISE_THE_CAPS[0].lower() + RAISE_THE_CAPS[1:]
        yield _warning("not-loaded", INDEX, INDEX, 1, describe_caps(store), remedy, amount=len(left_out))
    limit = f"the {LOADED_LINES} lines or {LOADED_BYTES:,} characters that Claude Code loads"
    if (cut := first_unloaded_line(store)) is None:
        limit = f"the {LOADED_BYTES:,} bytes that some releases of Claude Code load"
        if (cut := first_unloaded_line(store, in_bytes=True)) is None:
            return
    index = index_of(store)
    if lost := [entry for entry in index.entries_in(INDEX) if entry.number >= cut]:
        line, amount, first = lost[0].number, len(lost), lost[0].link.path
        size = count(amount, "entry lies", "entries lie")
    else:
        lines = index.pages[INDEX][cut:]
        line, amount, first = cut, len(lines), f"“{one_line(Redactor().clean(lines[0].raw), 60)}”"
        size = count(amount, "line lies", "lines lie")
    problem = f"{size} past {limit}, and the first one lost is {first}"
    remedy = "shorten the index, or move entries to a sub-index"
    yield _warning("not-loaded", INDEX, INDEX, line + 1, problem, remedy, amount=amount)


def _over_budget(store: Store, budget: Budget) -> Iterator[Finding]:
    size = measure(store)
    for unit, used, allowed in (
        ("characters", size.characters, budget.characters),
        ("headings", size.headings, budget.headings),
    ):
        if used > allowed:
            problem = f"the index has {used:,} {unit}, over its budget of {allowed:,}"
            remedy = f"let `dream run` fit it, or raise `index_{unit}` in dream.toml"
            yield _warning("budget", INDEX, INDEX, 1, problem, remedy, detail=unit, amount=used)


def _linked_twice(store: Store) -> Iterator[Finding]:
    """A second entry is a fault already, so this names the mentions."""
    index = index_of(store)
    for path in store.notes():
        if len(links := index.links_to(path)) > 1:
            first, *others = sorted(links, key=lambda link: not link.is_markdown_entry)
            problem = f"{path} is also linked at {first.page}:{first.number + 1}"
            for other in others:
                if not other.is_markdown_entry:
                    remedy = "drop this link unless you mean it"
                    yield _warning("linked-twice", path, other.page, other.number + 1, problem, remedy)


def _dead_in_notes(store: Store) -> Iterator[Finding]:
    for path in store.own_notes():
        if "[" not in store.text(path):
            continue
        position, note = 0, note_of(store, path)
        for number, line in enumerate(read_page(store, path), 1):
            start, position = position, position + len(line.raw)
            if not note.is_live_in_file(start):
                continue
            # `[[ -f x ]]` is shell, not a wiki link.
            links = (link for link in line.links if not line.visible.startswith("[[ ", link.raw.start))
            for target in dict.fromkeys(link.path for link in links):
                if target and not store.has_file(target):
                    place = store.place_on_shelf(target)
                    remedy = f"it was retired to {place}" if place else "correct the link or drop it"
                    problem = f"link to {target} leads nowhere"
                    yield _warning("dead-in-note", target, path, number, problem, remedy, detail=f"in {path}")


def _unfit_files(store: Store) -> Iterator[Finding]:
    for path in store.disk.oversized:
        problem = f"this file {TOO_LARGE}, so it is not read"
        yield _warning("too-large", path, path, 1, problem, "shorten it, or move it out of the store")
    for path in (path for path in store.paths() if not store.is_skipped(path)):
        if line := merge_conflict_line(store.text(path)):
            yield _warning("conflict", path, path, line, "a merge conflict begins here", "resolve it")
        if fault := encoding_fault(store, path):
            problem = f"this file is {fault}, so its words are misread"
            yield _warning("encoding", path, path, 1, problem, "save it as UTF-8")


def _secrets(store: Store, patterns: list[str]) -> Iterator[Finding]:
    """The shelf and History count too: whoever can read the store can read those."""
    redactor = Redactor(patterns)
    for path in store.paths():
        text, end = "" if store.is_skipped(path) else store.text(path), 0
        for secret in redactor.notice(text):
            if secret.start >= end:
                problem, remedy = f"this looks like a secret ({secret.kind})", "take it out and rotate it"
                yield _warning("secret", path, path, line_at(text, secret.start), problem, remedy, detail=secret.kind)
            end = max(end, secret.end)
