"""Tells what the harness loads of the index at the start of a session, and how two states of a store differ in that."""

from collections import Counter
from collections.abc import Iterable

from dream.store.layout import INDEX
from dream.store.markdown.index import first_unloaded_line, index_of, listed_on, measure
from dream.store.markdown.page import Line
from dream.store.store import Store
from dream.util.text import count, one_line

RAISE_THE_CAPS = "Forget some, or raise `prime.max-memories` or `prime.max-memory-chars` with `bd config set`"
_MOST_NAMED = 6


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
    return _amount(_parts(store, False)[0])


def _parts(store: Store, in_bytes: bool) -> tuple[list[Line], list[Line]]:
    lines, cut = index_of(store).pages[INDEX], first_unloaded_line(store, in_bytes=in_bytes)
    return (lines, []) if cut is None else (lines[:cut], lines[cut:])


def _amount(lines: list[Line]) -> str:
    characters = sum(len(line.raw.rstrip("\r\n")) + 1 for line in lines)
    return f"{count(len(lines), 'line')} ({characters:,} characters, {count(len(_entries(lines)), 'entry', 'entries')})"


def _entries(lines: list[Line]) -> list[str]:
    return list(dict.fromkeys(link.path for line in lines for link in listed_on(line) if link.path))


def _names(lines: Iterable[Line]) -> Counter[str]:
    """Name an entry by its note and another line by its words, which both outlast a change of link or hook."""
    return Counter(name for line in lines for name in _entries([line]) or [_words(line)] if name)


def _words(line: Line) -> str:
    text = line.raw if line.role == "hidden" and "<!--" not in line.raw else line.visible
    for link in reversed(line.links):
        text = text[: link.raw.start] + (link.raw.text if link.raw.form == "inline" else "") + text[link.raw.end :]
    return one_line(text).strip("#* ")
