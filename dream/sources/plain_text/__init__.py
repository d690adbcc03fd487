"""Reads plain-text or Markdown transcripts from folders that the user names.

Each file is one session. A program's own format has a module here, and `markers` reads any other text.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

from dream.schema.turns import Turn
from dream.sources.lines import read_lines
from dream.sources.plain_text import claude_export, copilot, cursor, markers, specstory
from dream.sources.protocol import Scope, Source, Tally, UnreadableSource, decode_for, deletes_nothing
from dream.util.dates import date_in_name, from_epoch
from dream.util.git import ask_git, git_root, last_commit_times
from dream.util.paths import is_within
from dream.util.text import digest, nfc, without_escapes

LANE = "sessions"
OWN_FOLDERS: tuple[str, ...] = (".specstory/history",)
days_kept = deletes_nothing

_SUFFIXES = (".txt", ".text", ".md", ".markdown", ".log", "")
_OTHER_SUFFIXES = (".jsonl", ".json", ".html", ".htm", ".pdf", ".docx", ".rtf")
"""Chats are saved in these forms too, so such a file is not passed over in silence."""
_OPENING_LINES = 2_000

_Format = Callable[[Iterable[str], Tally], Iterator[Turn]]


@dataclass(frozen=True)
class _Transcript(Source):
    is_hidden: bool = False
    original: Path | None = None
    """Of the files that open alike, this is the oldest. Copies share its day, or they would not be known for copies."""
    twins: tuple[Path, ...] = ()
    """These larger files hold the same chat, as another release of SpecStory wrote it."""


def find(scope: Scope) -> Iterator[Source]:
    found = sorted((path, is_hidden) for folder in scope.transcript_folders for path, is_hidden in _files_in(folder))
    visible = {path for path, is_hidden in found if not is_hidden}
    chats, copies = defaultdict[str, list[Path]](list), defaultdict[str, list[Path]](list)
    for path in sorted(visible):
        chat, opening = _identify(path)
        (chats[chat] if chat else copies[opening]).append(path)
    for paths in copies.values():
        original = min(paths, key=_last_changed)
        yield from (replace(_transcript(path), original=original) for path in paths)
    for paths in chats.values():
        paths.sort(key=os.path.getsize, reverse=True)
        for place, path in enumerate(paths):
            yield replace(_transcript(path), twins=tuple(paths[:place][:3]))
    for path in sorted({path for path, _ in found} - visible):
        if path.suffix or _identify(path) != ("", str(path)):  # A .gitignore or a .DS_Store is not worth a word.
            yield replace(_transcript(path), is_hidden=True)


def read(source: Source, tally: Tally) -> Iterator[Turn]:
    assert isinstance(source, _Transcript)
    if source.is_hidden:
        raise UnreadableSource("it is hidden; rename it, or give its own folder to --transcripts")
    turns = _turns(source.path, tally)
    opening = list(islice(turns, 2))
    if not opening and tally.bytes and not tally.is_prompted:
        raise UnreadableSource("no line in it opens a turn, as `USER:` or `AGENT:` would")
    # A turn is known by all that leads up to it. Two sessions may well open with the same prompt, so the reply counts.
    identity, time = "".join(turn.text for turn in opening), date_in_name(source.path.name)
    turns = chain(opening, turns)
    if source.twins:
        tally.is_prompted = True
        turns = specstory.without_exchanges_of([_turns(path, Tally()) for path in source.twins], turns)
    for turn in turns:
        turn.id = identity = digest(f"{identity} {turn.speaker} {turn.call} {turn.text}", 16)
        if source.is_child and turn.speaker == "owner":
            turn.speaker = "agent"
        turn.time = time = turn.time or time or _day_saved(source.original or source.path)
        yield turn


def is_a_chat(name: str, text: str) -> bool:
    """Return whether a file that nobody named as a transcript is one, such as a chat that was committed."""
    suffix, opening = Path(name).suffix.lower(), text.splitlines()[:_OPENING_LINES]
    if suffix not in _SUFFIXES:
        return suffix == ".jsonl"
    return _format_of(opening) is not markers.read or sum(map(markers.opens_a_turn, opening)) > 3


def _files_in(folder: Path) -> Iterator[tuple[Path, bool]]:
    """Yield each file that may be a transcript, and whether it is hidden."""
    if not folder.is_dir():
        yield folder, False  # Reading it reports what is wrong.
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (Path(parent, name) for name in names):
            is_transcript = path.suffix.lower() in _SUFFIXES + _OTHER_SUFFIXES and path.stem.lower() != "readme"
            if is_transcript and path.is_file() and is_within(path, folder):
                yield path.resolve(), any(part.startswith(".") for part in path.relative_to(folder).parts)


def _transcript(path: Path) -> _Transcript:
    # Cursor keeps its subagents' logs in a folder of this name.
    return _Transcript("text", path.as_posix(), path, is_child=path.parent.name == "subagents")


def _identify(path: Path) -> tuple[str, str]:
    """Return the SpecStory chat that a file holds, or else a digest of its opening turns, or else its path."""
    with suppress(OSError, UnreadableSource):
        if chat := specstory.chat_in(list(islice(_lines(path, Tally()), 20)), path.name):
            return chat, ""
        if opening := [turn.text for turn in islice(_turns(path, Tally()), 2)]:
            return "", digest("".join(opening), 16)
    return "", str(path)


def _last_changed(path: Path) -> float:
    return path.stat().st_mtime if os.path.exists(path) else 0


def _day_saved(path: Path) -> str:
    """A checkout gives every file its own time, so git knows better when a committed one was saved."""
    changed = _last_changed(path)
    return from_epoch(min(changed, _commit_times(path.parent).get(nfc(path.name), changed)))[:10]


@lru_cache(maxsize=64)
def _commit_times(folder: Path) -> dict[str, int]:
    """Return when each file in a folder was last committed, unless it has been edited since."""
    if not git_root(folder):
        return {}
    edited = ask_git(folder, "diff", "-z", "--name-only", "--relative", "--no-renames", "HEAD", "--", ".") or ""
    names = set(nfc(edited).split("\0"))
    return {name: time for name, time in last_commit_times(folder, ".").items() if name not in names}


def _turns(path: Path, tally: Tally) -> Iterator[Turn]:
    if path.suffix.lower() in _OTHER_SUFFIXES:
        if not cursor.is_json_log(path):
            raise UnreadableSource("it is in no format that dream reads from a named folder; save the chat as text")
        yield from cursor.read_json_log(path, tally)
        return
    lines = _lines(path, tally)
    opening = list(islice(lines, _OPENING_LINES))
    yield from _format_of(opening)(chain(opening, lines), tally)


def _format_of(opening: list[str]) -> _Format:
    """Tell the format by what opens the first turn. Anything later may be another chat, pasted or printed."""
    if copilot.is_copy(opening):
        return copilot.read
    for place, line in enumerate(opening):
        if specstory.SIGN.match(line):
            return specstory.read
        if claude_export.SIGN.match(line):
            return claude_export.read
        if cursor.EXPORT_SIGN.match(line):
            return cursor.read_export
        if markers.opens_a_turn(line):
            return cursor.read_log if cursor.is_log(opening[place:]) else markers.read
    return markers.read


def _lines(path: Path, tally: Tally) -> Iterator[str]:
    for number, line in enumerate(read_lines(path, tally), 1):
        if line is None:
            tally.bad_lines.append(number)
        else:
            yield from without_escapes(decode_for(tally, line)).rstrip("\r\n").split("\r")
