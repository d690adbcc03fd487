"""Measures what the harness loads of a store at the start of a session, and tells how two states differ in that."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from typing import ClassVar

from dream.store.layout import INDEX
from dream.store.markdown.index import index_of, listed_on
from dream.store.markdown.page import Line
from dream.store.store import Store
from dream.util.markdown import front_matter_lines
from dream.util.text import count, one_line, split_lines, utf8_size, with_newlines

RAISE_THE_CAPS = "Forget some, or raise `prime.max-memories` or `prime.max-memory-chars` with `bd config set`"
_MOST_NAMED = 6
LOADED_LINES = 200
LOADED_BYTES = 25_000
"""Claude Code loads 25,000 characters, and has loaded 25 KB; bytes are the stricter of the two."""


@dataclass(frozen=True)
class Budget:
    lines: ClassVar[int] = LOADED_LINES  # It is no setting, and no key of `status --json`.

    characters: int = 8_500
    headings: int = 8

    @property
    def with_room(self) -> "Budget":
        """An index that must be shortened aims at this, which leaves a tenth for the next week's entries."""
        return _BudgetWithRoom(min(self.characters, LOADED_BYTES) * 9 // 10, self.headings)


class _BudgetWithRoom(Budget):
    lines = LOADED_LINES * 9 // 10


@dataclass(frozen=True)
class Size:
    is_injected: ClassVar[bool] = False  # As a field, it would be a key of `status --json`.

    characters: int
    bytes: int
    lines: int
    headings: int

    @property
    def is_loaded_whole(self) -> bool:
        return self.is_injected or (self.lines <= LOADED_LINES and self.bytes <= LOADED_BYTES)

    def fits(self, budget: Budget) -> bool:
        """Return whether the length fits. Headings are counted apart."""
        has_few_lines = self.is_injected or self.lines <= budget.lines
        return self.is_loaded_whole and has_few_lines and self.characters <= budget.characters

    def beyond(self, budget: Budget) -> "Size":
        """Return how much must go for the rest to fit."""
        # Where most characters take several bytes, the harness's limit is the nearer one.
        most = min(budget.characters, LOADED_BYTES * 9 // 10 * self.characters // max(1, self.bytes))
        return Size(max(0, self.characters - most), 0, max(0, self.lines - budget.lines), 0)

    @property
    def is_nothing(self) -> bool:
        return self.characters <= 0 and self.lines <= 0

    def __add__(self, other: "Size") -> "Size":
        return Size(*(ours + theirs for ours, theirs in zip(astuple(self), astuple(other), strict=True)))

    def __sub__(self, other: "Size") -> "Size":
        return self + other * -1

    def __mul__(self, factor: float) -> "Size":
        return Size(*(round(value * factor) for value in astuple(self)))


class _InjectedSize(Size):
    """No limit on lines holds for a store whose notes are all injected whole."""

    is_injected = True


class _CappedSize(_InjectedSize):
    """The storage's own caps leave some notes out."""

    @property
    def is_loaded_whole(self) -> bool:
        return False


def measure(store: Store) -> Size:
    if store.traits.injects_notes:
        text = "".join(store.injected().values())
        kind = _CappedSize if store.not_injected() else _InjectedSize
        return kind(len(text), utf8_size(text), text.count("\n"), headings=0)
    headings = sum(line.role == "heading" for line in index_of(store).pages[INDEX])
    return measure_text(store.text(INDEX), headings)


def measure_text(text: str, headings: int = 0) -> Size:
    text = with_newlines(text)
    return Size(len(text), utf8_size(text), len(split_lines(text)), headings)


def first_unloaded_line(store: Store, *, in_bytes: bool = False) -> int | None:
    """Return the number, from 0, of the first index line that the harness does not load.

    The harness strips front matter and comments, then cuts at a line end.
    """
    if store.traits.injects_notes:
        return None
    text, lines = store.text(INDEX), index_of(store).pages[INDEX]
    loaded = size = 0
    for number in range(len(front_matter_lines(text)), len(lines)):
        line = lines[number]
        kept = line.text
        if line.visible and line.visible != kept:
            kept = " ".join(line.visible.split())
            if not kept:
                continue
        if loaded or kept.strip():
            loaded += 1
            size += len(kept.encode("utf-8", "replace") if in_bytes else kept) + 1
        if kept.strip() and (loaded > LOADED_LINES or size - 1 > LOADED_BYTES):
            return number
    return None


def cut_off_by(before: Store, after: Store) -> list[str]:
    """Return the entries and lines that lie past the harness's limit `after`, and did not `before`."""
    if after.traits.injects_notes:
        return sorted({*after.not_injected()} - {*before.not_injected()})
    found = []
    for in_bytes in (False, True):
        loaded, unloaded = map(_names, _parts(after, in_bytes))
        was_loaded, was_unloaded = map(_names, _parts(before, in_bytes) if unloaded else ([], []))
        found += [
            name
            for name, times in unloaded.items()
            if times > was_unloaded[name] or (name in was_loaded and name not in loaded)
        ]
    return list(dict.fromkeys(found))


def describe_loading(before: Store, after: Store) -> list[str]:
    """Return sentences that say what the agent loads before and after, and what it stops loading."""
    if before.traits.injects_notes:
        sizes = [f"{measure(store).characters:,}" for store in (before, after)]
        said = [f"The agent is given {sizes[0]} characters of memories now, and {sizes[1]} afterwards."]
        return said + ([f"Of those, {describe_caps(after)}."] if after.not_injected() else [])
    (old, _), (new, unloaded) = _parts(before, False), _parts(after, False)
    said = [f"The agent loads {_amount(old)} of the index now, and {_amount(new)} afterwards."]
    if old == new:
        said = [f"The agent loads {_amount(old)} of the index, now and afterwards."]
    still_linked = {link.path for line in new for link in line.links}
    entries = [path for path in _entries(old) if path not in still_linked and before.has_file(path)]
    text = _names(line for line in old if not line.entries) - _names(new)
    more = f", and {len(entries) - _MOST_NAMED:,} more" if len(entries) > _MOST_NAMED else ""
    stopped = [
        *([f"{count(len(entries), 'entry', 'entries')} ({', '.join(entries[:_MOST_NAMED])}{more})"] if entries else []),
        *([f"{count(text.total(), 'line')} of text"] if text else []),
    ]
    said.append(f"It stops loading {' and '.join(stopped)}." if stopped else "Nothing that it loads now is dropped.")
    if unloaded:
        said.append(f"The last {count(len(unloaded), 'line')} of the index will lie past what the harness loads.")
    return said


def describe_caps(store: Store) -> str:
    left_out = store.not_injected()
    return f"the caps on `bd prime` leave out {count(len(left_out), 'memory', 'memories')}, from {left_out[0]} on"


def describe_size(store: Store) -> str:
    if store.traits.injects_notes:
        return f"{measure(store).characters:,} characters of memories"
    return _amount(_parts(store, False)[0])


def _parts(store: Store, in_bytes: bool) -> tuple[list[Line], list[Line]]:
    lines, cut = index_of(store).pages[INDEX], first_unloaded_line(store, in_bytes=in_bytes)
    return (lines, []) if cut is None else (lines[:cut], lines[cut:])


def _amount(lines: list[Line]) -> str:
    """Blank lines at either end do not count, as the harness strips them."""
    text, entries = "".join(f"{line.text}\n" for line in lines), count(len(_entries(lines)), "entry", "entries")
    return f"{count(len(split_lines(text.strip())), 'line')} ({len(text):,} characters, {entries})"


def _entries(lines: list[Line]) -> list[str]:
    return list(dict.fromkeys(link.path for line in lines for link in listed_on(line) if link.path))


def _names(lines: Iterable[Line]) -> Counter[str]:
    """Name an entry by its note and another line by its words, which both outlast a change of link or blurb."""
    return Counter(name for line in lines for name in _entries([line]) or [_words(line)] if name)


def _words(line: Line) -> str:
    text = line.raw if line.role == "hidden" and "<!--" not in line.raw else line.visible
    for link in reversed(line.links):
        text = text[: link.raw.start] + (link.raw.text if link.raw.form == "inline" else "") + text[link.raw.end :]
    return one_line(text).strip("#* ")
