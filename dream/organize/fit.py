"""Brings the index within its budget. What sessions open least, and what is oldest, moves first."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from dream.changes.change import Change
from dream.changes.regroup import Fold, Spill, blocks, paths_in_block
from dream.changes.replay import replay
from dream.store.layout import INDEX, is_sub_index
from dream.store.markdown.index import LOADED_BYTES, LOADED_LINES, Budget, Size, index_of, measure
from dream.store.markdown.new_note import DATE_KEYS
from dream.store.markdown.note import note_of
from dream.store.store import Store
from dream.util.dates import from_epoch, parse_moment
from dream.util.words import slug

_ENTRIES_A_SUB_INDEX = 180
_PINNED_LINE = re.compile(r"📌|\(pinned\)|<!--\s*pin(?:ned)?\s*-->", re.I)


@dataclass(frozen=True)
class _Movable:
    paths: list[str]
    section: str
    characters: int
    lines: int


def fit_index(store: Store, budget: Budget, pinned: list[str], opened: Mapping[str, int]) -> list[Change]:
    if store.traits.injects_notes:
        return []  # There is no place that is not loaded; a notice names what to shorten.
    spills: list[Change] = []
    if not measure(store).fits(budget):
        movable = _movable(store, budget, pinned, opened)
        spills, fits = _spills(store, movable, budget)
        if not fits:
            # The budget is out of reach, so only what the harness would cut off is worth moving.
            spills, _ = _spills(store, movable, Budget(LOADED_BYTES, budget.headings))
    return spills + _folds(replay(store, spills).store, budget)


def _spills(store: Store, movable: list[_Movable], budget: Budget) -> tuple[list[Change], bool]:
    changes: list[Change] = []
    size, taken = measure(store), 0
    while not size.fits(budget) and taken < len(movable):
        characters = max(size.characters - budget.characters, (size.bytes - LOADED_BYTES) // 3, 1)
        lines = size.lines - LOADED_LINES
        while taken < len(movable) and (characters > 0 or lines > 0):
            characters, lines = characters - movable[taken].characters, lines - movable[taken].lines
            taken += 1
        changes = _as_changes(store, movable[:taken], budget)
        size = measure(replay(store, changes).store)
    return changes, size.fits(budget)


def _as_changes(store: Store, moving: list[_Movable], budget: Budget) -> list[Change]:
    pages: dict[str, tuple[str, list[str]]] = {}
    open_page: dict[str, int] = {}
    index = index_of(store)
    for item in moving:
        while True:
            number = open_page.setdefault(item.section, 1)
            page = f"MEMORY-{slug(item.section, 30) or 'more'}{f'-{number}' if number > 1 else ''}.md"
            is_free = page in index.pages or page in pages or store.unused_name(page) == page
            if is_free and len(index.pages.get(page, ())) + len(pages.get(page, ("", []))[1]) < _ENTRIES_A_SUB_INDEX:
                break
            open_page[item.section] += 1
        pages.setdefault(page, (item.section, []))[1].extend(item.paths)
    reason = _why(measure(store), budget)
    return [
        Spill(note=INDEX, reason=reason, sub_index=page, heading=section, entries=paths)
        for page, (section, paths) in pages.items()
    ]


def _why(size: Size, budget: Budget) -> str:
    if not size.is_loaded_whole:
        return (
            f"The index would have {size.lines:,} lines and {size.characters:,} characters, and the harness loads only "
            f"{LOADED_LINES} and {LOADED_BYTES:,}. To keep more entries loaded, raise `index_characters` in dream.toml."
        )
    return (
        f"The index would have {size.characters:,} characters, over its budget of {budget.characters:,}. To keep these "
        f"entries loaded, refuse this and set `index_characters = {-(-size.characters // 500) * 500}` in dream.toml."
    )


def _movable(store: Store, budget: Budget, pinned: list[str], opened: Mapping[str, int]) -> list[_Movable]:
    lines, found = index_of(store).pages[INDEX], []
    headings = {at: line.heading for at, line in enumerate(lines) if line.role == "heading"}
    has_sections = 1 < len(headings) <= budget.headings
    for block in blocks(lines):
        paths, text = paths_in_block(lines, block), "".join(lines[at].raw for at in block)
        heading = next((headings[at] for at in reversed(headings) if at < block.start), "")
        is_pinned = _PINNED_LINE.search(text) or re.search(r"(?i)\bpinned\b|📌", heading)
        if paths and not is_pinned and not any(_stays(store, path, pinned) for path in paths):
            by_type = f"{note_of(store, paths[0]).type or 'other'} notes".capitalize()
            section = heading if has_sections and heading else by_type
            found.append(_Movable(paths, re.sub(r"[\[\]`<>]", "", section)[:60], len(text), len(block)))
    return sorted(found, key=lambda item: max((opened.get(path, 0), _recency(store, path)) for path in item.paths))


def _stays(store: Store, path: str, pinned: list[str]) -> bool:
    note = note_of(store, path)
    return is_sub_index(path) or note.is_rule or path in pinned or note.front.get("pinned").lower() in ("true", "yes")


def _recency(store: Store, path: str) -> str:
    """Return a text that sorts later for a newer note. An mtime is only a hint, which is enough for an order."""
    if path in store.edits or path not in store:
        return "9999"
    front = note_of(store, path).front
    dated = max(parse_moment(front.get(key)) for key in DATE_KEYS)
    return dated or from_epoch(store.disk.location(path).stat().st_mtime)


def _folds(store: Store, budget: Budget) -> list[Change]:
    lines = index_of(store).pages[INDEX]
    starts = [at for at, line in enumerate(lines) if line.role == "heading"]
    if len(starts) <= budget.headings:
        return []
    ends = dict(zip(starts, [*starts[1:], len(lines)], strict=True))
    # The deepest headings go first, then those of the shortest sections.
    surplus = sorted(starts, key=lambda at: (-lines[at].heading_level, ends[at] - at, -at))[: -budget.headings]
    reason = (
        f"The index has {len(starts)} headings, over its budget of {budget.headings}. Every entry stays loaded. "
        f"To keep the headings, refuse this and set `index_headings = {len(starts)}` in dream.toml."
    )
    return [Fold(note=INDEX, reason=reason, entries=[lines[at].heading for at in sorted(surplus)])]
