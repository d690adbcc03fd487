"""Reads run reports. Agents write these Markdown files by hand, so nothing in them is sure to be valid."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from dream.schema.turns import Turn
from dream.sources.lines import LONGEST_LINE
from dream.sources.protocol import Scope, Source, Tally, UnreadableSource, decode_for, deletes_nothing
from dream.util.dates import date_in_name, from_epoch, parse_moment
from dream.util.git import ask_git, last_commit_times
from dream.util.markdown import parse_front_matter
from dream.util.paths import is_within
from dream.util.text import digest, nfc, one_line, printable, with_newlines

LANE = "runs"
OWN_FOLDERS: tuple[str, ...] = ()
days_kept = deletes_nothing

FOLDERS = ("artifacts/runs", "runs")
_ABOUT_A_DREAM = re.compile(r"memory[-_ ]dream|dream[-_ ]report|^\W*dream\W*$", re.I)
_LONGEST_TURN = 30_000


def find(scope: Scope) -> Iterator[Source]:
    seen = set()
    for folder in FOLDERS:
        for path in sorted((scope.root / folder).glob("*.[mM][dD]")):
            is_report = path.is_file() and path.name.lower() != "readme.md" and not path.name.startswith(".")
            if is_report and is_within(path, scope.root) and path.resolve() not in seen:
                seen.add(path.resolve())
                yield Source("reports", f"{folder}/{path.name}", path)


def read(source: Source, tally: Tally) -> Iterator[Turn]:
    tally.bytes = source.path.stat().st_size
    if tally.bytes > LONGEST_LINE:
        raise UnreadableSource(f"it is over {LONGEST_LINE // 2**20} MB")
    text = with_newlines(decode_for(tally, source.path.read_bytes()))
    front = parse_front_matter(text)
    day = parse_moment(front.get("date")) or date_in_name(source.path.name)
    if not day and re.search(r"\d", written := front.get("date")):
        tally.problems.append(f"its date “{one_line(printable(written), 30)}” is unclear; write it as YYYY-MM-DD")
    day = day or _saved(source)
    is_own = any(_ABOUT_A_DREAM.search(re.sub(r"^[\d-]+", "", name)) for name in (source.path.stem, front.get("title")))
    # Reports get edited afterwards; the digest makes an edited one unread again.
    identity = digest(source.id + text.strip(), 16)
    for place, part in enumerate(_parts(text)):
        branch = front.get("branch").partition(" ")[0].strip("`,;")
        yield Turn("outside" if is_own else "report", day, part, f"{identity}/{place}", branch)


def _saved(source: Source) -> str:
    added = _first_added(source.path.parent, ask_git(source.path.parent, "rev-parse", "HEAD"))
    return from_epoch(added.get(nfc(source.path.name), source.path.stat().st_mtime))


@lru_cache(maxsize=len(FOLDERS))
def _first_added(folder: Path, head: str | None) -> dict[str, int]:
    """One walk through the history serves all reports of a folder."""
    return last_commit_times(folder, ".", "--diff-filter=A", "--reverse") if head else {}


def _parts(text: str) -> Iterator[str]:
    """Yield a report as one text, or a huge one as several, cut between paragraphs."""
    start = 0
    while (cut := text.find("\n\n", start + _LONGEST_TURN)) > 0:
        yield text[start : cut + 2]
        start = cut + 2
    if text[start:].strip():
        yield text[start:]
