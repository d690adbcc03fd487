"""When a stored fact was last known to be true: from its text, its front matter or git. Never from an mtime."""

import re
from functools import cached_property, lru_cache
from pathlib import Path

from dream.base.dates import find_dates, parse_moment
from dream.base.text import one_line, split_lines
from dream.store.additions import Addition, Additions
from dream.store.history import dated_words
from dream.store.new_note import DATE_KEYS
from dream.store.note import Note

_LOOKS_AHEAD = re.compile(
    r"\b(?:until|by|before|from|expire\w*|due|deadline|start\w*|begin\w*|ends?|will|schedul\w+|planned|"
    r"launch\w*|effective|ship\w*|renew\w*|freeze\w*|is on|is)\W+(?:\w+\W+){0,2}$",
    re.I,
)
_AS_OF = re.compile(r"(?:\b(?:since|as of)\W*|\(|更新[于於]?|记录于|截至|自)$", re.I)


class Dating:
    def __init__(self, store_root: Path) -> None:
        self._root = store_root

    def of_fact(self, note: Note, text: str) -> list[tuple[str, str]]:
        """Each date that applies to this text of the note, with where it comes from."""
        front = max((parse_moment(note.front.get(key)) for key in DATE_KEYS), default="")
        dates = [*self.of_line(note, text, knows_creation=bool(front)), (front, "its front matter")]
        return [(date, origin) for date, origin in dates if date]

    def of_line(self, note: Note, text: str, knows_creation: bool = False) -> list[tuple[str, str]]:
        """The dates of this text alone. The front matter's may belong to any other line."""
        dates = [(date, "its text") for date in _dates_in(_with_lead(note, text))]
        written = [day for day, _, words in dated_words(note) if words and words in one_line(text)]
        if written:
            # A dream dates a fact by its evidence; git would date it by the later commit.
            return [*dates, (written[-1], "its History")]
        opening = text.splitlines()[0].strip() if text.strip() else "\0"
        lines = [line for line, words in _lines(note.text) if words in text or opening in words]
        added = filter(None, (self.addition_of(note.path, line) for line in lines))
        return dates + [
            (found.time, "git") for found in added if not (found.is_import or (found.made_file and knows_creation))
        ]

    def addition_of(self, path: str, line: str) -> Addition | None:
        return self._additions.of(path, line)

    @cached_property
    def _additions(self) -> Additions:
        return Additions(self._root)


def _with_lead(note: Note, text: str) -> str:
    """The text's whole paragraph or list item, since one date often serves all of it."""
    wanted = one_line(text)
    return next((block for block, words in _blocks(note.live) if wanted in words), text)


@lru_cache(maxsize=8)
def _blocks(live: str) -> list[tuple[str, str]]:
    return [(block, one_line(block)) for block in re.split(r"\r?\n\s*\r?\n|\r?\n(?=\s*[-*+|] )", live)]


def _dates_in(text: str) -> list[str]:
    """A deadline or a start date says nothing of when the fact was written."""
    led = ((date, text[:at].removesuffix("_")) for date, at in find_dates(text))
    return [date for date, lead in led if _AS_OF.search(lead) or not (lead[-1:].isalpha() or _LOOKS_AHEAD.search(lead))]


@lru_cache(maxsize=8)
def _lines(text: str) -> list[tuple[str, str]]:
    return [(line, line.strip()) for line in split_lines(text) if len(line.strip()) > 3]
