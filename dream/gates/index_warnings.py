"""What is wrong with a store without making its index unsound. `--strict` fails on these too."""

from collections.abc import Iterator

from dream.base.secrets import Redactor
from dream.base.text import count, line_at, one_line
from dream.gates.findings import Finding
from dream.store.folder import Store
from dream.store.index import index_of
from dream.store.layout import INDEX, SHELF
from dream.store.note import note_of
from dream.store.page import read_page
from dream.store.size import LOADED_BYTES, LOADED_LINES, Budget, first_unloaded_line, measure
from dream.store.unfit import encoding_fault, merge_conflict_line


def find_warnings(store: Store, budget: Budget, secret_patterns: list[str]) -> list[Finding]:
    return [
        *_not_loaded(store),
        *_over_budget(store, budget),
        *_linked_twice(store),
        *_dead_in_notes(store),
        *_secrets(store, secret_patterns),
        *_unfit_files(store),
    ]


def _not_loaded(store: Store) -> Iterator[Finding]:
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
    yield Finding("not-loaded", INDEX, INDEX, line + 1, problem, remedy, True, amount=amount)


def _over_budget(store: Store, budget: Budget) -> Iterator[Finding]:
    size = measure(store)
    for unit, used, allowed in (
        ("characters", size.characters, budget.characters),
        ("headings", size.headings, budget.headings),
    ):
        if used > allowed:
            problem = f"the index has {used:,} {unit}, over its budget of {allowed:,}"
            remedy = f"let `dream run` fit it, or raise `index_{unit}` in dream.toml"
            yield Finding("budget", INDEX, INDEX, 1, problem, remedy, True, unit, used)


def _linked_twice(store: Store) -> Iterator[Finding]:
    """A second entry is a fault already, so this names the mentions."""
    index = index_of(store)
    for path in store.notes():
        if len(links := index.links_to(path)) > 1:
            first, *others = sorted(links, key=lambda link: not link.counts_for_the_gate)
            problem = f"{path} is also linked at {first.page}:{first.number + 1}"
            for other in others:
                if not other.counts_for_the_gate:
                    remedy = "drop this link unless you mean it"
                    yield Finding("linked-twice", path, other.page, other.number + 1, problem, remedy, True)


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
                    is_shelved = SHELF + target in store
                    remedy = f"it was retired to {SHELF}{target}" if is_shelved else "correct the link or drop it"
                    problem = f"link to {target} leads nowhere"
                    yield Finding("dead-in-note", target, path, number, problem, remedy, True, f"in {path}")


def _unfit_files(store: Store) -> Iterator[Finding]:
    for path in (path for path in store.paths() if not store.leads_outside(path)):
        if line := merge_conflict_line(store.text(path)):
            yield Finding("conflict", path, path, line, "a merge conflict begins here", "resolve it", True)
        if fault := encoding_fault(store, path):
            problem = f"this file is {fault}, so its words are misread"
            yield Finding("encoding", path, path, 1, problem, "save it as UTF-8", True)


def _secrets(store: Store, patterns: list[str]) -> Iterator[Finding]:
    """The shelf and History count too: whoever can read the store can read those."""
    redactor = Redactor(patterns)
    for path in store.paths():
        text, end = "" if store.leads_outside(path) else store.text(path), 0
        for secret in redactor.notice(text):
            if secret.start >= end:
                problem, remedy = f"this looks like a secret ({secret.kind})", "take it out and rotate it"
                yield Finding("secret", path, path, line_at(text, secret.start), problem, remedy, True, secret.kind)
            end = max(end, secret.end)
