"""The index gate: every note is listed, once, and every link leads somewhere."""

from pathlib import Path

from dream.base.errors import DreamError
from dream.gates.findings import Finding
from dream.store.faults import find_faults
from dream.store.folder import Store
from dream.store.index import index_of
from dream.store.index_edits import link_target
from dream.store.layout import INDEX, SHELF, is_sub_index
from dream.store.storage import open_storage


def index_findings(store: Store) -> list[Finding]:
    faults, index = find_faults(store), index_of(store)
    findings = [_unindexed(path) for path in faults.unindexed]
    by_folded_name = {path.casefold(): path for path in store.paths()} if faults.dead else {}
    for path in faults.dead:
        remedy = "restore the note or drop the link"
        if twin := by_folded_name.get(path.casefold()):
            remedy = f"the file is named {twin}, so match its letter case"
        elif SHELF + path in store:
            remedy = f"the note was retired to {SHELF}{path}, so drop the link"
        findings += [
            Finding("dead", path, link.page, link.number + 1, f"link to {path} leads nowhere", remedy)
            for link in index.links_to(path)
        ]
    for path in faults.duplicate:
        first, *others = (link for link in index.links_to(path) if link.counts_for_the_gate)
        problem = f"{path} is already listed at {first.page}:{first.number + 1}"
        findings += [
            Finding("duplicate", path, entry.page, entry.number + 1, problem, "keep one of the two entries")
            for entry in others
        ]
    return findings


def open_store(folder: Path) -> Store:
    """The store in a folder that must already be one."""
    store = open_storage(folder).read()
    if INDEX not in store:
        state = f"it has no {INDEX}" if folder.is_dir() else "there is no such folder"
        raise DreamError(
            f"{folder} is not a memory store: {state}.",
            f"Name the folder that holds {INDEX}, or start a store with `dream run`.",
        )
    return store


def _unindexed(path: str) -> Finding:
    line = f"- [Title]({link_target(INDEX, path)}) — hook"
    if is_sub_index(path):
        return Finding("unindexed", path, path, 1, "no index links to this sub-index", f"add `{line}` to {INDEX}")
    remedy = f"add `{line}` to {INDEX}, or move it to {SHELF}"
    return Finding("unindexed", path, path, 1, "no index leads to this note", remedy)
