"""Does what code can do to fit the index to its budget: lists what there is room for, and offers to move the rest."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate, groupby

from dream.changes.change import Change
from dream.changes.kinds.move import Move
from dream.changes.kinds.regroup import Fold, Spill, foldable
from dream.schema.answers import Edit
from dream.store.dating import Dating
from dream.store.layout import INDEX, is_sub_index
from dream.store.markdown.blocks import (
    block_text,
    entry_blocks,
    notes_listed_in,
    prose_blocks,
    sections,
    titles_above,
    without,
)
from dream.store.markdown.index import index_of
from dream.store.markdown.index_edits import plain_entry, plain_label
from dream.store.markdown.loaded import (
    LOADED_BYTES,
    LOADED_LINES,
    Budget,
    Size,
    first_unloaded_line,
    measure,
    measure_text,
)
from dream.store.markdown.new_note import name_for
from dream.store.markdown.note import note_of, parse_note
from dream.store.store import Store

_OLDER, _OLDER_TITLE = "MEMORY-older.md", "Older entries"
_LINK_TO_OLDER = "-" * 110 + "\n\n"
"""This stands in for the sub-index's link when sizes are worked out."""
_WORTH_A_NOTE = 250
_UNTITLED, _LONGEST_BLURB = "Text from the index", 120
_SHORT, _LIKE_A_RULE = 200, re.compile(r"(?i)\b(?:always|never|do not|don['’]t|rules?|prefer\w*)\b")
"""Short text that may be a standing rule is not offered for a move. The owner judges the rest."""
_PINNED_LINE = re.compile(r"📌|\(pinned\)|<!--\s*pin(?:ned)?\s*-->", re.I)
_PINNED_TITLE = re.compile(r"(?i)\bpinned\b|📌")


@dataclass(frozen=True)
class Ages:
    """Ages rank notes by how soon they leave the index: what sessions open least, and then what is oldest."""

    store: Store
    dating: Dating
    opened: Mapping[str, int]
    pinned: list[str]

    def is_new(self, path: str) -> bool:
        """Return whether this dream brings the note."""
        return path not in self.store.disk.locations

    def rank(self, path: str) -> tuple[bool, int, str]:
        if self.is_new(path):
            return True, 0, ""
        date = self.dating.of_note(note_of(self.store, path), self.store.disk.location(path))
        return False, self.opened.get(path, 0), date

    def stays(self, path: str) -> bool:
        """Return whether the note keeps its entry in any case."""
        note = note_of(self.store, path)
        is_pinned = path in self.pinned or note.front.get("pinned").lower() in ("true", "yes")
        return is_sub_index(path) or note.is_rule or is_pinned or path not in self.store

    def movable(self) -> list[range]:
        """Return the blocks of entries that may leave the index, the last to leave first."""
        lines = index_of(self.store).pages[INDEX]
        titles = titles_above(lines)
        blocks = [
            block
            for block in entry_blocks(lines)
            if not _PINNED_LINE.search(block_text(lines, block))
            and not any(_PINNED_TITLE.search(t.words) for t in titles[block.start] if t.block.start < block.start)
            and not any(title.kind == "lead-in" and _LIKE_A_RULE.search(title.words) for title in titles[block.start])
            and (lines[block.start].links or not _LIKE_A_RULE.search(block_text(lines, block)))
            and (paths := notes_listed_in(lines, block))
            and not any(map(self.stays, paths))
        ]
        return sorted(blocks, key=lambda block: max(map(self.rank, notes_listed_in(lines, block))), reverse=True)


def offered_moves(store: Store, excess: Size, taken: set[str]) -> list[Change]:
    """Return a move for the prose of each section, largest first, until the index is shorter by the `excess`."""
    lines = index_of(store).pages[INDEX]
    titles, section, prose = titles_above(lines), sections(lines), prose_blocks(lines)
    said = {block: " ".join(t.words for t in titles[block.start] if t.kind == "lead-in") for block in prose}
    short = (block for block in prose if len(block_text(lines, block)) <= _SHORT)
    rules = {prose[b][0] for b in short if _LIKE_A_RULE.search(f"{section[b.start]} {said[b]} {prose[b][0]}")}
    free = (block for block, names in prose.items() if names[0] not in rules and taken.isdisjoint(names))
    by_section = [(title, list(blocks)) for title, blocks in groupby(free, key=lambda block: section[block.start])]
    moves, names = list[Change](), store.fork()
    for title, blocks in sorted(by_section, key=lambda group: -sum(len(block_text(lines, b)) for b in group[1])):
        passages, texts = [prose[block][0] for block in blocks], [block_text(lines, block) for block in blocks]
        label = plain_label(re.sub(r"^[^\w`\[]+", "", title), 60) or _UNTITLED
        path, blurb = names.unused_name(name_for(store, label, "general")), Edit("", _subjects_of(texts))
        # A note to which only this text leads will need an entry too.
        linked = Counter(link.path for block in blocks for at in block for link in lines[at].links)
        alone = (p for p, n in linked.items() if store.has_note(p) and n == len(index_of(store).links_to(p)))
        entries = [f"- [{label}]({path}) — {blurb.new}", *(plain_entry(store, note) for note in alone), "\n"]
        saved = measure_text("\n".join(texts)) - measure_text("\n".join(entries))
        if not ((excess.characters > 0 and saved.characters >= _WORTH_A_NOTE) or min(excess.lines, saved.lines) > 0):
            continue
        names.put(path, "")
        reason = "The index is over its budget, and this text is loaded in every session."
        labels = {"title": Edit("", label), "blurb": blurb, "description": blurb}
        moves.append(Move(note=path, reason=reason, type="general", passages=passages).but(id="", **labels))
        excess -= saved
    return moves


def list_or_spill(ages: Ages, unlisted: list[Change], budget: Budget) -> list[Change]:
    """List the notes that there is room for. Offer the rest, and the oldest of too many entries, for a sub-index."""
    store, size = ages.store, measure(ages.store)
    if size.is_injected:
        return unlisted  # There is no place that is not loaded; a notice names what to shorten.
    newest_first = sorted(unlisted, key=lambda change: (ages.stays(change.note), ages.rank(change.note)), reverse=True)
    sizes = [size]
    for change in newest_first[: LOADED_LINES + 1]:
        sizes.append(sizes[-1] + measure_text(plain_entry(store, change.note) + "\n"))
    if sizes[-1].fits(budget):
        return unlisted
    room = max(0, sum((size + measure_text(_LINK_TO_OLDER)).fits(budget.with_room) for size in sizes) - 1)
    link = measure_text("" if _OLDER in index_of(store).pages else _LINK_TO_OLDER)
    listed = [] if (size + link).fits(budget) else _oldest(ages, budget)
    leaving = listed + [change.note for change in newest_first[room:]]
    page = _OLDER if _OLDER in index_of(store).pages else store.unused_name(_OLDER)
    reason = _why(sizes[-1] if size.fits(budget) else size, budget)
    if len(leaving) > len(listed):
        reason += f" Notes with no entry yet make up {len(leaving) - len(listed):,} of these."
    spill = Spill(note=INDEX, reason=reason, sub_index=page, heading=_OLDER_TITLE, entries=leaving)
    return newest_first[:room] + ([spill] if leaving else [])


def folds(store: Store, budget: Budget) -> list[Change]:
    lines, size = index_of(store).pages[INDEX], measure(store)
    starts = [at for at, line in enumerate(lines) if line.role == "heading"]
    ends = dict(zip(starts, [*starts[1:], len(lines)], strict=False))
    # A bold line is no title if it holds a link, and stands above no other title.
    parents = {t.block.start for titles in titles_above(lines) for t in [t for t in titles if t.kind == "section"][:-1]}
    plain = (at for at in foldable(lines) if not lines[at].links and at not in parents)
    # The deepest headings go first, then those of the shortest sections.
    surplus = sorted(plain, key=lambda at: (-lines[at].heading_level, ends[at] - at, -at))
    surplus = surplus[: max(0, len(starts) - budget.headings)]
    if not surplus or not (size + measure_text("**" * len(surplus))).fits(budget):
        return []
    reason = (
        f"The index has {len(starts)} headings, over its budget of {budget.headings}. Every entry stays loaded. "
        f"To keep the headings, refuse this and set `index_headings = {len(starts)}` in dream.toml."
    )
    return [Fold(note=INDEX, reason=reason, entries=[lines[at].heading for at in sorted(surplus)])]


def _oldest(ages: Ages, budget: Budget) -> list[str]:
    """Return the fewest notes whose entries must go. If the budget is out of reach, the harness's limit counts."""
    lines, movable = index_of(ages.store).pages[INDEX], ages.movable()

    def size_with(staying: int) -> Size:
        return measure_text(without(lines, movable[staying:])[0] + _LINK_TO_OLDER)

    def most_that_fit(goal: Budget) -> int:
        counts = range(min(len(movable), LOADED_LINES) + 1)
        return bisect_left(counts, True, key=lambda staying: not size_with(staying).fits(goal)) - 1

    # What this dream brings leaves only where the goal cannot be met otherwise, and never just to leave room.
    new = sum(any(map(ages.is_new, notes_listed_in(lines, block))) for block in movable)
    goals = [budget] if measure(ages.store).is_loaded_whole else [budget, Budget(LOADED_BYTES)]
    choices = (min(most_that_fit(goal), max(new, most_that_fit(goal.with_room))) for goal in goals)
    # If not even that can be met, what leaves still lets more of the rest be loaded. The link takes one line.
    cut = first_unloaded_line(ages.store, in_bytes=True) or 0
    frees_lines = sum(len(block) for block in movable if block.stop <= cut) > 2
    staying = next((number for number in choices if number >= 0), 0 if frees_lines else len(movable))
    return [path for block in reversed(movable[staying:]) for path in notes_listed_in(lines, block)]


def _why(size: Size, budget: Budget) -> str:
    if not size.is_loaded_whole:
        return f"The harness loads only {LOADED_LINES} lines and {LOADED_BYTES:,} characters of the index."
    return (
        f"The index would have {size.characters:,} characters, over its budget of {budget.characters:,}. To keep these "
        f"entries loaded, refuse this and set `index_characters = {-(-size.characters // 500) * 500}` in dream.toml."
    )


def _subjects_of(passages: list[str]) -> str:
    """Return a blurb of as many of the passages' subjects as fit."""
    subjects = list(dict.fromkeys(filter(None, (lead for passage in passages for lead in _leads_of(passage)))))
    fitting = max(1, sum(length <= _LONGEST_BLURB for length in accumulate(len(text) + 2 for text in subjects)))
    return "; ".join(subjects[:fitting] + ["and more"] * (fitting < len(subjects)))


def _leads_of(passage: str) -> list[str]:
    """Return a table's first column, or the words that a passage sets in bold, or else its first clause."""
    if cells := re.findall(r"(?m)^\|([^|\n]*)", passage)[2:]:
        return [plain_label(cell, 60) for cell in cells]
    bold = re.search(r"\*\*([^*]+)\*\*", passage)
    lead = bold[1] if bold else re.split(r"[:;,] | [—(]", parse_note("", passage).opening)[0]
    return [plain_label(lead, 60).rstrip(":.")]
