"""Lists the readers. Only a harness's own module knows its formats, folders and retention; later stages see turns."""

from pathlib import Path

from dream.sources import claude_code, codex, dsh, gemini, opencode, pi, plain_text, reports
from dream.sources.protocol import Reader, Scope, Source

READERS: dict[str, Reader] = {
    "reports": reports,
    "claude-code": claude_code,
    "dsh": dsh,
    "codex": codex,
    "gemini": gemini,
    "opencode": opencode,
    "pi": pi,
    "text": plain_text,
}


def find_sources(scope: Scope, lanes: tuple[str, ...] = ()) -> list[Source]:
    """Return the project's sources in the given lanes, or in all lanes if none is given."""
    readers = (reader for reader in READERS.values() if not lanes or reader.LANE in lanes)
    return [source for reader in readers for source in reader.find(scope)]


def days_kept(harness: str, project: Path) -> float | None:
    """Return how many days a harness keeps an idle transcript, or None if it deletes nothing."""
    return READERS[harness].days_kept(project)
