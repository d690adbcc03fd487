"""These kinds move whole entries of the index: under another heading, or out to a sub-index."""

from collections.abc import Iterator
from contextlib import suppress

import msgspec

from dream.changes.change import Change, Footprint
from dream.proof.context import Context
from dream.proof.objection import Objection, doubt
from dream.proof.structure import check_label
from dream.store.layout import INDEX, is_sub_index
from dream.store.markdown.blocks import entry_blocks, notes_listed_in, sections, under_their_titles, without
from dream.store.markdown.index import index_of
from dream.store.markdown.index_edits import find_heading, place_in_section, plain_entry, plain_label, splice
from dream.store.markdown.loaded import first_unloaded_line
from dream.store.markdown.note import all_said_by
from dream.store.markdown.page import Line
from dream.store.store import Conflict, Store
from dream.util.text import count, newline_of, with_newlines
from dream.util.words import invented_in

_SPILL_BLURB = "not loaded at start; search it for a subject that is missing here"


class Regrouping(Change, kw_only=True):
    """This is the base of the kinds that rearrange the index. Their `note` is the index."""

    COUNTED_AS = "to the index alone"

    entries: list[str] = []

    def footprint(self) -> Footprint:
        return Footprint(index_lines=tuple(self.entries))

    def details(self) -> list[str]:
        return [", ".join(self.entries)]

    def index_part(self) -> Change:
        return self


class Group(Regrouping, kw_only=True, tag="group"):
    """Move entries under a heading that the organizer chose. A heading that is left empty goes."""

    ORDER = 110
    REVIEW_GROUP = "hook"
    ONLY_TIDIES = True

    heading: str

    def check(self, context: Context) -> Iterator[Objection]:
        yield from check_label("heading", self.heading, context.redactor)
        said = "\n\n".join(all_said_by(context.store, path) for path in self.entries)
        if invented_in(self.heading, said) or len(self.heading) > 60 or len(self.heading.split()) > 8:
            yield Objection("bad-heading", "a heading is a short name for its entries, and states no fact")

    def apply(self, store: Store, today: str) -> list[str]:
        lines = index_of(store).pages[INDEX]
        heading = find_heading(lines, self.heading)
        settled = range(heading, place_in_section(lines, heading)[0]) if heading is not None else range(0)
        moving = [
            block
            for block in _named_blocks(lines, self.entries, every=False)
            if block.start not in settled and lines[block.start].role == "item" and not lines[block.start].indent
        ]
        if not moving:
            return []
        texts = [lines[at].text for block in moving for at in block]
        text, emptied = without(lines, moving, keep=self.heading)
        store.put(INDEX, text)
        lines = index_of(store).pages[INDEX]
        heading = find_heading(lines, self.heading)
        if heading is None:
            level = "#" * next((line.heading_level for line in lines if line.heading_level > 1), 2)
            gap = [""] if lines and lines[-1].role != "blank" else []
            splice(store, INDEX, len(lines), len(lines), [*gap, f"{level} {self.heading}", "", *texts])
        else:
            number, above = place_in_section(lines, heading)
            splice(store, INDEX, number, number, texts if above and above.line.role == "item" else ["", *texts])
        return emptied

    def describe(self) -> str:
        return f"group {count(len(self.entries), 'entry', 'entries')} under “{self.heading}”"

    def before_and_after(self, store: Store, limit: int) -> Iterator[str]:
        yield from (f"{path}: {index_of(store).blurb_of(path)}" for path in self.entries)
        with suppress(Conflict):
            yield from (f"This heading is left empty, and goes: {title}" for title in self.apply(store.fork(), ""))


class Spill(Regrouping, kw_only=True, tag="spill"):
    """Move entries to a sub-index, as the last resort. A note that has no entry yet gets its first there."""

    ORDER = 120
    REVIEW_GROUP = "spill"
    IS_WORKED_OUT = True

    sub_index: str = msgspec.field(name="other")
    heading: str = ""
    """This is the title of a new sub-index, and of its link."""

    def check(self, context: Context) -> Iterator[Objection]:
        yield from check_label("heading", self.heading, context.redactor) if self.heading else ()
        if not is_sub_index(self.sub_index) or "/" in self.sub_index:
            yield Objection("bad-name", f"{self.sub_index} is not a name for a sub-index")
        yield doubt("needs-yes", "the agent will see these entries only if it opens that file")

    def apply(self, store: Store, today: str) -> list[str]:
        index = index_of(store)
        lines, moving = index.pages[INDEX], _named_blocks(index.pages[INDEX], self.entries, every=True)
        unlisted = [path for path in self.entries if store.has_note(path) and path not in index.targets]
        if not moving and not unlisted:
            return []
        if self.sub_index in store and self.sub_index not in index.pages:
            raise Conflict(f"{self.sub_index} exists, and the index does not lead to it")
        page = [with_newlines(store.text(self.sub_index)).rstrip("\n") or f"# {self.heading}"]
        page += [under_their_titles(lines, moving, 2), "\n".join(plain_entry(store, path) for path in unlisted)]
        text = "\n\n".join(filter(None, page)) + "\n"
        store.put(INDEX, without(lines, moving)[0])
        store.put(self.sub_index, with_newlines(text, newline_of(store.text(INDEX))))
        if self.sub_index not in index_of(store).pages:
            self._link(store)
        return []

    def footprint(self) -> Footprint:
        return Footprint(mentions=(self.sub_index,), index_lines=tuple(self.entries))

    def describe(self) -> str:
        return f"move {count(len(self.entries), 'entry', 'entries')} to {self.sub_index}, which is not loaded at start"

    def _link(self, store: Store) -> None:
        """Link the sub-index at the end of the index, or above the first section if the end would not be loaded."""
        line, without_link = (
            f"- [{plain_label(self.heading, 60)}]({self.sub_index}) — {_SPILL_BLURB}",
            store.text(INDEX),
        )
        lines = index_of(store).pages[INDEX]
        first_section = next((at for at, title in enumerate(sections(lines)) if title or lines[at].entries), 0)
        for at in (len(lines), first_section):
            store.put(INDEX, without_link)
            splice(store, INDEX, at, at, [*([""] if at and lines[at - 1].role in ("prose", "row") else []), line])
            if first_unloaded_line(store, in_bytes=True) is None:
                break


class Fold(Regrouping, kw_only=True, tag="fold"):
    """Turn the surplus headings, which `entries` names, into bold lines. Every entry is still loaded."""

    ORDER = 130
    REVIEW_GROUP = "hook"
    IS_WORKED_OUT = ONLY_TIDIES = True

    def check(self, context: Context) -> Iterator[Objection]:
        yield from ()

    def apply(self, store: Store, today: str) -> list[str]:
        for heading in self.entries:
            lines = index_of(store).pages[INDEX]
            if matches := [at for at in foldable(lines) if lines[at].heading == heading]:
                at = matches[-1]
                comment = lines[at].text[len(lines[at].visible.rstrip()) :].rstrip()
                splice(store, INDEX, at, at + 1, [f"**{heading.strip('*')}**{comment}"])
        return []

    def describe(self) -> str:
        return f"turn {len(self.entries)} of the headings into bold lines"


def foldable(lines: list[Line]) -> list[int]:
    """Return the headings after a blank line. Any other would need one as a bold line, and none is worth a line."""
    return [at for at, line in enumerate(lines) if line.role == "heading" and at and lines[at - 1].role == "blank"]


def _named_blocks(lines: list[Line], paths: list[str], every: bool) -> list[range]:
    named = set(paths)
    return [
        block
        for block in entry_blocks(lines)
        if (held := notes_listed_in(lines, block)) and (named.issuperset(held) if every else held[0] in named)
    ]
