"""Claude Code: one JSON Lines file a session, in a folder named after the launch directory."""

import os
from collections.abc import Iterator
from pathlib import Path

from dream.data.turns import Turn
from dream.sources.claude_code_record import parse_record
from dream.sources.claude_code_session import Session
from dream.sources.jsonl import first_record, read_turns
from dream.sources.protocol import Scope, Source, Tally, harness_home, is_directory, utf16_units

LANE = "sessions"
_SLUG_LIMIT = 200


def root() -> Path:
    return harness_home("CLAUDE_CONFIG_DIR", ".claude")


def project_folder(directory: Path) -> Path:
    chosen = os.environ.get("CLAUDE_CONFIG_DIR") and os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME")
    return root() / "projects" / (chosen or slug(directory))


def slug(directory: Path) -> str:
    """Claude Code's name for a directory."""
    units = utf16_units(str(directory))
    name = "".join(chr(unit) if unit < 128 and chr(unit).isalnum() else "-" for unit in units)
    if len(name) <= _SLUG_LIMIT:
        return name
    number = 0
    for unit in units:
        number = (number * 31 + unit) & 0xFFFFFFFF
    number, digits = abs(number - 2**32 if number >= 2**31 else number), ""
    while number or not digits:
        number, digit = divmod(number, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return f"{name[:_SLUG_LIMIT]}-{digits}"


def find(scope: Scope) -> Iterator[Source]:
    exact = {slug(checkout) for checkout in scope.checkouts}
    # A file system may ignore case, and on Windows the drive letter comes in both.
    prefixes = (*(name[:_SLUG_LIMIT].lower() for name in exact), project_folder(scope.root).name.lower())
    for folder in sorted((root() / "projects").glob("*")):
        for path in sorted(folder.glob("*.jsonl")) if folder.name.lower().startswith(prefixes) else ():
            # Slugs are lossy, so the recorded directory decides.
            opening = first_record(path, lambda record: is_directory(record.get("cwd")))
            if scope.owns(opening.get("cwd")) or (not opening and folder.name in exact):
                yield Source("claude-code", path.stem, path, is_child=bool(opening.get("isSidechain")))
                for child in sorted((folder / path.stem / "subagents").glob("**/agent-*.jsonl")):
                    yield Source("claude-code", f"{path.stem}/{child.stem}", child, is_child=True)
            elif folder.name in exact:
                scope.near_misses.add(str(opening["cwd"]))


def read(source: Source, tally: Tally) -> Iterator[Turn]:
    return read_turns(source.path, tally, Session(source, tally).interpret, parse_record)
