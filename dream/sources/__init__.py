"""Lists the readers. Only a harness's own module knows its formats, folders and retention; later stages see turns."""

from collections.abc import Iterator

from dream.schema.turns import Turn
from dream.sources import claude_code, codex, dsh, gemini, opencode, pi, plain_text, reports
from dream.sources.protocol import Reader, Scope, Source, Tally, UnreadableSource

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
    found = [source for reader in readers for source in reader.find(scope)]
    if not scope.transcript_folders:
        return found
    # A named folder may hold run reports or a harness's logs, which their own reader understands.
    known = {source.path.resolve() for source in found if source.harness != "text"}
    return [source for source in found if source.harness != "text" or source.path not in known]


def read_source(source: Source, tally: Tally) -> Iterator[Turn]:
    """Yield a source's turns. At their end, raise `UnreadableSource` if it proves not to have been understood."""
    turns, has_turns, has_speech = READERS[source.harness].read(source, tally), False, False
    for turn in turns:
        yield turn
        if turn.speaker in ("owner", "script") or source.is_child:
            yield from turns
            return
        has_turns, has_speech = True, has_speech or (turn.speaker == "agent" and not turn.call)
    # Where lines are damaged, the prompt was lost with them, and no later dream could find it.
    if has_speech and not tally.is_prompted and not tally.bad_lines:
        raise UnreadableSource("the agent speaks in it, but dream found no prompt, so it may have missed your words")
    if tally.unknown and not has_turns and not tally.is_prompted:
        raise UnreadableSource("none of its records is of a kind that this dream knows")


def lane_of(source: Source) -> str:
    return READERS[source.harness].LANE
