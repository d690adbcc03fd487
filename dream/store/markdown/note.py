"""Reads a note's parts: front matter, live text, and a final History section."""

import posixpath
import re
from dataclasses import dataclass, replace
from functools import lru_cache

from dream.store.layout import earlier_text_of, is_shelved
from dream.store.markdown.index import index_of
from dream.store.store import Conflict, Store
from dream.util.markdown import Fences, FrontMatter, has_open_fence, parse_front_matter, sentence_spans, sentences
from dream.util.text import line_at, newline_of, split_lines, with_newlines

HISTORY = "## History"
QUOTED = "  >"
"""This opens each line of old text that History keeps with its layout."""
MARK = "> **This note is not current. Do not act on it.**"
"""This opens the line at the top of a file on the shelf."""
POINTER = "- Older entries are on "
"""This opens the History line that leads to the rest of it."""
RULE_TYPES, FACT_TYPES = ("user", "feedback"), ("project", "reference")
TYPES = (*RULE_TYPES, *FACT_TYPES)
DATE_KEYS = ("modified", "updated", "last_updated", "last-updated", "date", "created", "recorded")
_MARK_LINE = re.compile(rf"\s*{re.escape(MARK)}[^\r\n]*(?:\r\n?|\n)*")
_HISTORY_HEADING = re.compile(r"##[ \t]+History\s*", re.I)
_HISTORY_LINE = re.compile(rf"- \d{{4}}-\d\d-\d\d: |<!-- dream check |{QUOTED}|{POINTER}")
DREAMS_WORDING = re.compile(
    rf"(?:was|added|moved) “|: (?:merged |split |remembered |condensed[ .])|<!-- dream check |{POINTER}"
)
"""This tells a History that dream wrote from the owner's own, so a new kind of line should say `… was “…”`."""


@dataclass(frozen=True)
class _Appended:
    """Somebody has added text at the end of the file, below dream's History. It is live all the same."""

    start: int
    saved_at: int
    lines_passed: int


@dataclass(frozen=True)
class Note:
    path: str
    text: str
    """This is the text as it would be saved: appended text stands above the History."""
    front: FrontMatter
    live_end: int
    appended: _Appended | None = None
    older_history: str = ""
    """These entries have moved to the shelf. Only `note_of` fills this in."""

    def line_at(self, offset: int) -> int:
        """Return the line of the saved file on which this place in `text` stands."""
        late = self.appended
        shift = late.lines_passed if late and late.start <= offset < self.live_end else 0
        return line_at(self.text, offset) + shift

    def is_live_in_file(self, offset: int) -> bool:
        late = self.appended
        if late is None:
            return self.front.end <= offset < self.live_end
        return self.front.end <= offset < late.start or offset >= late.saved_at

    @property
    def stem(self) -> str:
        return posixpath.basename(self.path)[:-3]

    @property
    def key(self) -> str:
        return self.front.get("name") or self.stem

    @property
    def live(self) -> str:
        return self.text[self.front.end : self.live_end]

    @property
    def history(self) -> str:
        return self.text[self.live_end :]

    @property
    def whole_history(self) -> str:
        return self.older_history + self.history

    @property
    def description(self) -> str:
        return self.front.get("description")

    @property
    def type(self) -> str:
        if declared := self.front.get("type"):
            return declared.lower()
        prefix = re.split(r"[-_]", self.stem)[0]
        return prefix if prefix in TYPES else ""

    @property
    def is_rule(self) -> bool:
        return self.type in RULE_TYPES

    @property
    def may_be_rule(self) -> bool:
        """A note with no type, a beads memory or a plain `remember` does not say whether it is the owner's rule."""
        return self.type not in FACT_TYPES

    @property
    def title(self) -> str:
        heading = re.match(r"\s*# +(.+)", self.live)
        name = self.front.get("title") or (heading[1].strip() if heading else self.front.get("name")) or self.stem
        words = name if " " in name else re.sub(r"[-_]+", " ", name)
        return words[:1].upper() + words[1:]

    @property
    def facts(self) -> list[str]:
        """Return the live sentences, less the headings."""
        live = self.live
        return [live[a:b] for a, b in sentence_spans(live) if not live[max(0, a - 2) : a].startswith("#")]

    @property
    def opening(self) -> str:
        return next(iter(self.facts or sentences(self.live)), "")


@lru_cache(maxsize=20_000)
def parse_note(path: str, text: str) -> Note:
    front = parse_front_matter(text)
    if is_shelved(path) and (mark := _MARK_LINE.match(text, front.end)):
        front = replace(front, end=mark.end())  # The mark is no part of what the note said.
    if "history" not in text.lower():
        return Note(path, text, front, len(text))
    live_end, is_last, position, fences = len(text), True, front.end, Fences()
    for line in split_lines(text[front.end :]):
        if not fences.holds(line) and line.startswith(("## ", "# ")):
            is_last = bool(_HISTORY_HEADING.fullmatch(line))
            live_end = position if is_last else live_end
        position += len(line)
    note = _with_appended_text_live(Note(path, text, front, live_end))
    # A History with a section after it is the note's own text, unless dream wrote it.
    return note if is_last or note.appended else Note(path, text, front, len(text))


def is_history_line(line: str) -> bool:
    return bool(_HISTORY_LINE.match(line))


def note_of(store: Store, path: str) -> Note:
    note, older = parse_note(path, store.text(path)), earlier_text_of(path)
    if older not in store or store.is_skipped(older):
        return note
    return replace(note, older_history=store.text(older))


def existing_note(store: Store, path: str) -> Note:
    if not store.has_note(path):
        raise Conflict(f"{path} is no longer in the store")
    return note_of(store, path)


def labels_of(store: Store, path: str) -> str:
    """Return what names and sums up the note: its file name, title, blurb and description."""
    note, entry = note_of(store, path), index_of(store).entry_of(path)
    title = entry.title if entry and entry.link.raw.form != "bare" else note.title
    return "\n\n".join([re.sub(r"[-_]", " ", note.stem), title, entry.blurb if entry else "", note.description])


def all_said_by(store: Store, path: str) -> str:
    return f"{labels_of(store, path)}\n\n{note_of(store, path).live}"


def show_note(store: Store, path: str) -> str:
    """Return the note as a model is shown it."""
    note, entry = note_of(store, path), index_of(store).entry_of(path)
    labels = [("title", entry.title), ("hook", entry.blurb)] if entry else [("hook", "(not in the index)")]
    front = [(field.key, field.value) for field in note.front.fields if field.value and field.key != "name"]
    lines = [f"{key}: {value}" for key, value in (*labels, *front)]
    return "\n".join([*lines, "text:", with_newlines(note.live).strip("\n")])


def _with_appended_text_live(note: Note) -> Note:
    lines = split_lines(note.history)
    first = next((at for at, line in enumerate(lines) if at and line.strip() and not is_history_line(line)), 0)
    history, late = "".join(lines[:first]), "".join(lines[first:])
    is_dreams_own = DREAMS_WORDING.search(history) and not any(map(is_history_line, lines[first:]))
    if not is_dreams_own or late[0].isspace() or has_open_fence(late):
        return note
    newline, start = newline_of(note.text), note.live_end
    live = note.text[:start] + late.rstrip("\r\n") + newline * 2
    text = live + history.rstrip("\r\n") + newline
    return Note(note.path, text, note.front, len(live), _Appended(start, start + len(history), first))
