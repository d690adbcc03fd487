"""Cuts notes, indexes and instruction files into the statements that they give as current. Dated logs give none."""

import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

from dream.proof.stale.claims import offset_of
from dream.store.markdown.index import index_of
from dream.store.markdown.note import Note, note_of
from dream.store.markdown.page import HEADING, Line
from dream.store.store import Store
from dream.util.dates import DATE, find_dates
from dream.util.markdown import Fences, parse_front_matter, sentence_spans
from dream.util.text import line_at, split_lines

_COMMENT = re.compile(r"(?ms)^[ \t]*<!--.*?(?:-->|\Z)")
_MAY_CLAIM = re.compile(r"[/\\`=]")
_OPENS_WITH_A_DATE = re.compile(
    rf"[\W_]*(?:{DATE.pattern})[*_\])]*\s*(?:[:：|—–-]|$)|\s*[-*+] [\W_]*\d{{4}}-\d\d-\d\d", re.I
)
_BOLD_OPENING = re.compile(r"\s*(?:(?:[-*+]|\d+[.)]) +)?\*\*.+?\*\*")
_ITEM = re.compile(r"(?:[-*+]|\d+[.)]) ")
_COMMIT_ID = re.compile(r"(?<![\w#/-])(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{7,40}(?![\w/-])", re.A)


@dataclass(frozen=True, eq=False)
class Statement:
    """A statement is a sentence, a label, or a line of a code block."""

    file: str
    text: str
    lines: list[str]
    """These are all the lines of its file."""
    first_line: Callable[[], int]
    """Few statements are stale, so the others' lines are never counted."""
    note: Note | None = None
    """It belongs to this note, though it may stand in the index."""
    is_label: bool = False
    is_code: bool = False

    def line_of(self, word: str) -> int:
        return self.first_line() + line_at(self.text, offset_of(word, self.text)) - 1

    def is_in_a_log(self, number: int) -> bool:
        """Return whether the line is an entry of a log, or stands in one: under its item, lead-in or heading."""
        depth, wants_lead_in = sys.maxsize, False
        for line in filter(str.strip, reversed(self.lines[:number])):
            if HEADING.match(line.rstrip()):
                return bool(DATE.match(line.lstrip("# *["))) or self._records_a_commit(line)
            indent, label = len(line) - len(line.lstrip()), _BOLD_OPENING.match(line)
            is_parent, is_lead_in = indent < depth, wants_lead_in and not indent and not _ITEM.match(line)
            if is_parent and _OPENS_WITH_A_DATE.match(line):
                return True
            if is_parent or is_lead_in:
                if label and self._records_a_commit(label[0]):
                    return True
                depth, wants_lead_in = indent, bool(_ITEM.match(line))
        return False

    def is_in_a_banner(self, word: str) -> bool:
        """Return whether the word stands in a block quote that opens the note, with at most headings above it."""
        line = self.lines[self.line_of(word) - 1].strip()
        body = map(str.strip, split_lines(self.note.live if self.note else ""))
        opening = takewhile(lambda above: not above or above[0] == ">" or HEADING.match(above), body)
        return line.startswith(">") and line in opening

    def _records_a_commit(self, label: str) -> bool:
        """A date alone does not make a label a record, since rules and decisions that still hold are dated too."""
        return bool(self.note and _COMMIT_ID.search(label) and any(find_dates(label)))


def statements_of_store(store: Store) -> Iterator[Statement]:
    for note in (note_of(store, path) for path in store.own_notes()):
        yield from () if is_dated_log(note) else statements_of_note(note, store.text(note.path))
    for page, parsed in index_of(store).pages.items():
        if not store.is_skipped(page):
            yield from _statements_of_index(store, page, parsed)


def statements_of_note(note: Note, saved_text: str) -> Iterator[Statement]:
    lines = split_lines(saved_text)
    for start, text, is_code in _sentences(note.live):
        yield Statement(note.path, text, lines, partial(note.line_at, note.front.end + start), note, is_code=is_code)
    if field := note.front.field("description"):
        yield Statement(note.path, field.value, lines, partial(note.line_at, field.start), note, is_label=True)


def statements_of_file(name: str, text: str) -> Iterator[Statement]:
    """Yield the statements of an instruction file. An agent is not shown its comments."""
    lines, start = split_lines(text), parse_front_matter(text).end
    shown = _COMMENT.sub(lambda comment: re.sub(r"[^\r\n]", " ", comment[0]), text)
    for at, sentence, is_code in _sentences(shown[start:]):
        yield Statement(name, sentence, lines, partial(line_at, shown, start + at), is_code=is_code)


def is_dated_log(note: Note) -> bool:
    """A log of one day's work is true of that day, whatever became of its files."""
    name = note.stem.replace("_", "-")
    return bool(
        DATE.search(name.replace("-2", " 2", 1))
        or DATE.search(name)
        or re.fullmatch(r"(?i)(change|work|session-)?log", name)
    )


def _statements_of_index(store: Store, page: str, parsed: list[Line]) -> Iterator[Statement]:
    lines = [line.raw for line in parsed]
    for number, line in enumerate(parsed, 1):
        note = next((note_of(store, link.path) for link in line.entries if store.has_note(link.path)), None)
        text = line.visible
        for link in line.links:
            if link.path and link.raw.form != "bare":
                text = text[: link.raw.start] + " " * (link.raw.end - link.raw.start) + text[link.raw.end :]
        for _, sentence, _ in () if note and is_dated_log(note) else _sentences(text):
            yield Statement(page, sentence, lines, partial(int, number), note, is_label=bool(note))


def _sentences(text: str) -> Iterator[tuple[int, str, bool]]:
    """Yield each sentence that could make a claim, with its offset and whether it is in a code block."""
    fences, position, blocks = Fences(), 0, set[int]()
    for line in split_lines(text) if "```" in text or "~~~" in text else ():
        if fences.holds(line):
            blocks.update(range(position, position + len(line)))
        position += len(line)
    for start, end in sentence_spans(text):
        if start in blocks or _MAY_CLAIM.search(text, start, end):
            yield start, text[start:end], start in blocks
