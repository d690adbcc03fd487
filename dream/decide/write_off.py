"""Gives up a backlog, on the record: it stops counting as due, and no dream reads it without --all."""

import shutil

from dream.export import export
from dream.journal.ledger import count_as_read
from dream.journal.transaction import transaction
from dream.schema.corpus import ExportOptions, SourceAccount
from dream.util.dates import is_before
from dream.util.errors import Console
from dream.util.text import count
from dream.workspace.workspace import Workspace


def write_off(workspace: Workspace, before: str, console: Console) -> list[SourceAccount]:
    """Write off every unread session and report, or those that ended before a date."""
    run = export(workspace, ExportOptions(), None, console)
    manifest = run.manifest
    shutil.rmtree(run.folder)
    unread = (source for source in manifest.sources if source.lane != "store" and source.key in manifest.marks)
    sources = [source for source in unread if not before or is_before(source.ended, before)]
    if not sources:
        return []
    days = sorted(source.ended[:10] for source in sources if source.ended) or ["an unknown day"]
    console.require_yes(f"Write off {count(len(sources), 'unread source')}, from {days[0]} to {days[-1]}?")
    with transaction(workspace.state) as write:
        progress = write.ledger.read
        count_as_read(progress, {source.key: manifest.marks[source.key] for source in sources}, by_model=True)
        progress.stamps.update({source.key: manifest.stamps.get(source.key, "") for source in sources})
        write.commit("write-off")
    return sources
