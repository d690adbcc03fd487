"""Makes the links to a file follow it."""

import posixpath
import re
from collections.abc import Callable

from dream.store.folder import Store
from dream.store.index import index_of
from dream.store.index_edits import link_target
from dream.store.links import definition_on, definition_span
from dream.store.note import note_of
from dream.store.page import Line, Link, read_page, resolve


def redirect_links(store: Store, old: str, new: str, pages: list[str]) -> None:
    """Point the links to `old` in these files at `new`. A note's History stays as it was."""
    rewritten = {}
    for page in pages:
        note = note_of(store, page) if store.has_note(page) else None
        position, lines = 0, []
        for line in read_page(store, page):
            is_live = note is None or note.is_live_in_file(position)
            lines.append(_redirected(page, line, {old: new}.get, page) if is_live else line.raw)
            position += len(line.raw)
        rewritten[page] = "".join(lines)
    for page, text in rewritten.items():
        if text != store.text(page):
            store.put(page, text)


def rebased(store: Store, text: str, source: str, page: str) -> str:
    """Text of `source`, with links that lead to the same notes from `page`."""
    if posixpath.dirname(source) == posixpath.dirname(page):
        return text
    scratch = store.fork()
    scratch.put(source, text)
    return "".join(_redirected(source, line, lambda path: path, page) for line in read_page(scratch, source))


def files_that_may_link_to(store: Store, path: str) -> list[str]:
    note = note_of(store, path)
    longest_word = max(re.findall(r"[A-Za-z0-9]+", note.stem), key=len, default="")
    notes = (other for other in store.notes() if other != path and other not in store.disk.symlinks)
    linking = [other for other in notes if longest_word in (text := store.text(other)) or "[[" in text]
    return [*index_of(store).pages, *linking]


def _redirected(page: str, line: Line, target_for: Callable[[str], str | None], new_page: str) -> str:
    text = line.raw
    definition = definition_on(line.visible) if line.role == "definition" else None
    if definition and (new := target_for(resolve(posixpath.dirname(page), definition[1]))):
        start, end = definition_span(line.visible)
        return text[:start] + link_target(new_page, new) + text[end:]
    for link in reversed(line.links):
        if (new := target_for(link.path)) and link.raw.form != "reference":
            start, end = link.raw.target_span
            text = text[:start] + _written(new_page, link, new) + text[end:]
    return text


def _written(page: str, link: Link, path: str) -> str:
    if link.raw.form == "inline":
        return link_target(page, path)
    relative = posixpath.relpath(f"/{path}", posixpath.dirname(f"/{page}"))
    keeps_extension = link.raw.form == "bare" or link.raw.target.lower().endswith(".md")
    return relative if keeps_extension else relative[:-3]
