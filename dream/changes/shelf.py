"""Puts notes on the shelf, marked at the top, with the reason in their History and with links that still work."""

import re

from dream.store.layout import SHELF
from dream.store.markdown.index import Entry
from dream.store.markdown.index_edits import files_that_may_link_to, rebased, redirect_links, remove_entries
from dream.store.markdown.note import parse_note
from dream.store.markdown.note_edits import event_line, link_to, marked, with_history
from dream.store.store import Store
from dream.util.words import terms


def shelve(
    store: Store, paths: list[str], today: str, why: str, *, successor: str = "", relation: str = "Replaced by"
) -> None:
    """Move notes to the shelf, and record in each why, and what its line in the index said."""
    places = dict(zip(paths, store.unused_names([SHELF + path for path in paths]), strict=True))
    records = dict.fromkeys(places, "")
    for entry, line in remove_entries(store, paths):
        records[entry.link.path] += _record_of(entry, line, store)
    texts = {}
    for path, place in places.items():
        pointer = f" {relation} {link_to(successor, on=place)}." if successor else ""
        text = rebased(store, store.text(path), path, place, places)
        text = with_history(parse_note(place, text), [event_line(today, _sentence(why) + pointer + records[path])])
        texts[path] = marked(text, f"It was retired on {today}.{pointer}")
    pages = files_that_may_link_to(store, paths)
    redirect_links(store, dict.fromkeys(paths, successor) if successor else places, pages)
    for path, place in places.items():
        store.move(path, place, texts[path])


def copy_to_shelf(store: Store, path: str, today: str, why: str) -> str:
    """Put a marked copy of a note on the shelf, and return its path. The note and the links to it stay as they are."""
    place = store.unused_name(SHELF + path)
    text = rebased(store, store.text(path), path, place)
    text = with_history(parse_note(place, text), [event_line(today, _sentence(why))])
    store.put(place, marked(text, f"It is a copy of {link_to(path, on=place)} as it stood on {today}."))
    return place


def _record_of(entry: Entry, line: str, store: Store) -> str:
    """Return a sentence that keeps what the index said of a note: its blurb, or the whole line if that said more."""
    line, path = line.strip().removeprefix("- "), entry.link.path
    known = f"{path} {re.sub('[_%]', ' ', entry.link.raw.target)} {entry.blurb} {store.text(path)}"
    if terms(re.sub(r"^\d+[.)]|\]\([^()]*\)", " ", line)) - terms(known):
        return f" Its line was “{line}”."
    return f" Its hook was “{entry.blurb}”." if entry.blurb else ""


def _sentence(why: str) -> str:
    return why.rstrip(". ") + "."
