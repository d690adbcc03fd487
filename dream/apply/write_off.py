"""Gives up a backlog, on the record: it stops counting as due, and no dream reads it without --all."""

import shutil

from dream.base.console import Console
from dream.base.dates import is_before, now
from dream.base.text import count
from dream.data.ledger import Write
from dream.data.manifest import ExportOptions, SourceAccount
from dream.export.export import export
from dream.store.marks import count_as_read, moved_by
from dream.store.writer import commit
from dream.workspace.workspace import Workspace


def write_off(workspace: Workspace, before: str, console: Console) -> list[SourceAccount]:
    """Every unread session and report, or those that ended before a date."""
    run = export(workspace, ExportOptions(), None, console)
    manifest = run.manifest
    shutil.rmtree(run.folder)
    sources = [s for s in manifest.sources if s.lane != "store" and (not before or is_before(s.ended, before))]
    if not sources:
        return []
    days = sorted(source.ended[:10] for source in sources if source.ended) or ["an unknown day"]
    console.require_yes(f"Write off {count(len(sources), 'unread source')}, from {days[0]} to {days[-1]}?")
    with workspace.state.locked():
        ledger, write = workspace.state.ledger(), Write(0, now(), "write-off")
        with moved_by(write, ledger.read):
            count_as_read(ledger.read, {source.key: manifest.marks[source.key] for source in sources}, by_model=True)
            ledger.read.stamps.update({source.key: manifest.stamps.get(source.key, "") for source in sources})
        commit(workspace.state, ledger, write, workspace.open_store().disk, {})
    return sources
