"""Puts notes, copies of notes and old lines on the shelf, marked at the top and with links that still work."""

import re

from dream.store.layout import DROPPED_LINES, INDEX, SHELF, earlier_text_of
from dream.store.markdown.blocks import block_text, heading_entries
from dream.store.markdown.index import Entry, index_of
from dream.store.markdown.index_edits import (
    files_that_may_link_to,
    link_target,
    rebased,
    redirect_links,
    remove_entries,
    splice,
)
from dream.store.markdown.note import HISTORY, POINTER, Note, parse_note
from dream.store.markdown.note_edits import dreams_entries, event_line, link_to, marked, with_history
from dream.store.store import Store
from dream.util.text import newline_of, one_line, with_newlines
from dream.util.words import terms

_LONGEST_HISTORY = 1_000


def shelve(
    store: Store, paths: list[str], today: str, why: str, *, successor: str = "", relation: str = "Replaced by"
) -> None:
    """Move notes to the shelf, and record in each why, and what its line in the index said."""
    places = dict(zip(paths, store.unused_names([SHELF + path for path in paths]), strict=True))
    records = dict.fromkeys(places, "")
    for entry, line in remove_entries(store, paths):
        records[entry.link.path] += _record_of(entry, line, store)
    for page, lines in index_of(store).pages.items():
        for block, path in heading_entries(lines).items():
            if path in places:
                records[path] += f" Its line was “{one_line(block_text(lines, block)).lstrip('# ')}”."
                end = next((at for at in range(block.stop, len(lines)) if lines[at].role != "blank"), len(lines))
                splice(store, page, block.start, end, [])
    texts = {}
    for path, place in places.items():
        pointer = f" {relation} {link_to(successor, on=place)}." if successor else ""
        text = rebased(store, store.text(path), path, place, places)
        text = with_history(parse_note(place, text), [event_line(today, _sentence(why) + pointer + records[path])])
        texts[path] = marked(text, f"It was retired on {today}.{pointer}")
    pages = files_that_may_link_to(store, paths)
    redirect_links(store, places, pages, successor=successor)
    for path, place in places.items():
        store.move(path, place, texts[path])


def copy_to_shelf(store: Store, path: str, today: str, why: str) -> str:
    """Put a marked copy of a note on the shelf, and return its path. The note and the links to it stay as they are."""
    place = store.unused_name(earlier_text_of(path, today))
    text = rebased(store, store.text(path), path, place)
    text = with_history(parse_note(place, text), [event_line(today, _sentence(why))])
    store.put(place, marked(text, f"It is a copy of {link_to(path, on=place)} as it stood on {today}."))
    return place


def save_with_history(store: Store, note: Note, lines: list[str]) -> None:
    """Save a note with these lines added to its History. If that grows long, its older entries move to the shelf."""
    saved = parse_note(note.path, with_history(note, lines))
    entries, history = dreams_entries(saved), saved.history
    if sum(map(len, entries)) > _LONGEST_HISTORY:
        earlier = len(dreams_entries(note))
        moving = entries[:earlier] if sum(map(len, entries[earlier:])) <= _LONGEST_HISTORY else entries
        place, newline = earlier_text_of(note.path), newline_of(note.text)
        opening = marked(f"{HISTORY}\n\n", f"It is the older History of {link_to(note.path, on=place)}.")
        _add_to_record(store, place, opening, rebased(store, "".join(moving), note.path, place))
        pointer = "" if POINTER in history else f"{POINTER}[the shelf]({link_target(note.path, place)}).{newline}"
        for entry in moving:
            history, pointer = history.replace(entry, pointer, 1), ""
    store.put(note.path, saved.text[: saved.live_end] + history)


def keep_dropped_lines(store: Store, dropped: list[str], today: str) -> None:
    opening = marked(f"# Lines taken out of {INDEX}\n\n", "It is only a record.")
    lines = "".join(event_line(today, line.strip().removeprefix("- ")) + "\n" for line in dropped)
    _add_to_record(store, DROPPED_LINES, with_newlines(opening, newline_of(store.text(INDEX))), lines)


def _add_to_record(store: Store, place: str, opening: str, lines: str) -> None:
    text = store.text(place) or opening
    text += "" if text.endswith(("\n", "\r")) else "\n"
    store.put(place, text + with_newlines(lines, newline_of(text)))


def _record_of(entry: Entry, line: str, store: Store) -> str:
    """Return a sentence that keeps what the index said of a note: its blurb, or the whole line if that said more."""
    line, path = line.strip().removeprefix("- "), entry.link.path
    known = f"{path} {re.sub('[_%]', ' ', entry.link.raw.target)} {entry.blurb} {store.text(path)}"
    if terms(re.sub(r"^\d+[.)]|\]\([^()]*\)", " ", line)) - terms(known):
        return f" Its line was “{line}”."
    return f" Its hook was “{entry.blurb}”." if entry.blurb else ""


def _sentence(why: str) -> str:
    return why.rstrip(". ") + "."
