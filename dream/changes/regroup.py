"""The changes that move whole entries of the index: under another heading, or out to a sub-index."""

from collections.abc import Iterator

import msgspec

from dream.changes.change import Change, Footprint
from dream.proof.context import Context
from dream.proof.objection import Objection
from dream.proof.structure import check_label
from dream.store.layout import INDEX, is_sub_index
from dream.store.markdown.index import index_of
from dream.store.markdown.index_edits import content, end_of_block, list_note, place_in_section, plain_label, splice
from dream.store.markdown.note import all_said_by
from dream.store.markdown.page import Line
from dream.store.store import Conflict, Store
from dream.util.text import count, newline_of, with_newlines
from dream.util.words import invented_in

_SPILL_BLURB = "not loaded at start; open it for more notes"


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

    heading: str

    def check(self, context: Context) -> Iterator[Objection]:
        yield from check_label("heading", self.heading, context.redactor)
        said = "\n\n".join(all_said_by(context.store, path) for path in self.entries)
        if invented_in(self.heading, said) or len(self.heading) > 60 or len(self.heading.split()) > 8:
            yield Objection("bad-heading", "a heading is a short name for its entries, and states no fact")

    def apply(self, store: Store, today: str) -> list[str]:
        lines = index_of(store).pages[INDEX]
        heading = _find_heading(lines, self.heading)
        settled = range(heading, place_in_section(lines, heading)[0]) if heading is not None else range(0)
        moving = [
            block
            for block in _named_blocks(lines, self.entries, every=False)
            if block.start not in settled and lines[block.start].role == "item"
        ]
        if not moving:
            return []
        texts = [content(lines[at]) for block in moving for at in block]
        emptied = _cut(store, moving, keep=self.heading)
        lines = index_of(store).pages[INDEX]
        heading = _find_heading(lines, self.heading)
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


class Spill(Regrouping, kw_only=True, tag="spill"):
    """Move entries to a sub-index, to fit the budget."""

    ORDER = 120
    REVIEW_GROUP = "budget"
    IS_WORKED_OUT = True

    sub_index: str = msgspec.field(name="other")
    heading: str = ""

    def check(self, context: Context) -> Iterator[Objection]:
        yield from check_label("heading", self.heading, context.redactor) if self.heading else ()
        if not is_sub_index(self.sub_index) or "/" in self.sub_index:
            yield Objection("bad-name", f"{self.sub_index} is not a name for a sub-index")

    def apply(self, store: Store, today: str) -> list[str]:
        lines = index_of(store).pages[INDEX]
        moving = _named_blocks(lines, self.entries, every=True)
        if not moving:
            return []
        if self.sub_index in store and self.sub_index not in index_of(store).pages:
            raise Conflict(f"{self.sub_index} exists, and the index does not lead to it")
        texts: list[str] = []
        header: list[str] = []
        for block in moving:
            own_header = _table_header(lines, block.start)
            if own_header != header:
                texts += ["", *own_header] if texts else own_header
                header = own_header
            texts += [content(lines[at]) for at in block]
        if any(link.raw.form == "reference" for block in moving for at in block for link in lines[at].links):
            texts += ["", *(content(line) for line in lines if line.role == "definition")]
        existing = with_newlines(store.text(self.sub_index)).rstrip("\n")
        lead = f"{existing}\n" + "\n" * bool(header) if existing else f"# {self.heading}\n\n"
        store.put(self.sub_index, with_newlines(lead + "\n".join(texts) + "\n", newline_of(store.text(INDEX))))
        emptied = _cut(store, moving, keep=self.heading)
        if self.sub_index not in index_of(store).pages:
            list_note(store, self.sub_index, plain_label(f"More: {self.heading}", 60), _SPILL_BLURB, self.heading)
        return emptied

    def footprint(self) -> Footprint:
        return Footprint(mentions=(self.sub_index,), index_lines=tuple(self.entries))

    def describe(self) -> str:
        return f"move {count(len(self.entries), 'entry', 'entries')} to {self.sub_index}, which is not loaded at start"


class Fold(Regrouping, kw_only=True, tag="fold"):
    """Turn the surplus headings, which `entries` names, into bold lines. Every entry is still loaded."""

    ORDER = 130
    REVIEW_GROUP = "budget"
    IS_WORKED_OUT = True

    def check(self, context: Context) -> Iterator[Objection]:
        yield from ()

    def apply(self, store: Store, today: str) -> list[str]:
        for heading in self.entries:
            lines = index_of(store).pages[INDEX]
            matches = [at for at, line in enumerate(lines) if line.role == "heading" and line.heading == heading]
            if matches:
                at = matches[-1]
                gap = [""] if at and lines[at - 1].role != "blank" else []
                comment = content(lines[at])[len(lines[at].visible.rstrip()) :].rstrip()
                splice(store, INDEX, at, at + 1, [*gap, f"**{heading.strip('*')}**{comment}"])
        return []

    def describe(self) -> str:
        return f"turn {len(self.entries)} of the headings into bold lines"


def blocks(lines: list[Line]) -> list[range]:
    """Return the blocks of lines that move together: an unindented entry with whatever is nested in it."""
    found = (range(at, end_of_block(lines, at)) for at, line in enumerate(lines) if line.entries and not line.indent)
    return [block for block in found if not any(_holds_comment_end(lines[at]) for at in block)]


def paths_in_block(lines: list[Line], block: range) -> list[str]:
    return [link.path for at in block for link in lines[at].entries if link.path]


def _named_blocks(lines: list[Line], paths: list[str], every: bool) -> list[range]:
    named = set(paths)
    return [
        block
        for block in blocks(lines)
        if (held := paths_in_block(lines, block)) and (named.issuperset(held) if every else held[0] in named)
    ]


def _cut(store: Store, moving: list[range], keep: str) -> list[str]:
    lines = index_of(store).pages[INDEX]
    gone = {at for block in moving for at in block}
    starts = [at for at, line in enumerate(lines) if line.role == "heading"]
    emptied = []
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        section = range(start + 1, end)
        is_parent = end < len(lines) and lines[end].heading_level > lines[start].heading_level
        stays = lines[start].heading_level == 1 or is_parent or lines[start].heading.casefold() == keep.casefold()
        if not stays and gone.intersection(section) and all(at in gone or lines[at].role == "blank" for at in section):
            gone.update(range(start, end))
            emptied.append(content(lines[start]))
    kept: list[Line] = []
    for at, line in enumerate(lines):
        doubles_a_blank = line.role == "blank" and at - 1 in gone and (not kept or kept[-1].role == "blank")
        if at not in gone and not doubles_a_blank:
            kept.append(line)
    while kept and len(lines) - 1 in gone and kept[-1].role == "blank":
        kept.pop()
    store.put(INDEX, "".join(line.raw for line in kept))
    return emptied


def _find_heading(lines: list[Line], heading: str) -> int | None:
    wanted = heading.casefold()
    return next(
        (at for at, line in enumerate(lines) if line.role == "heading" and line.heading.casefold() == wanted),
        None,
    )


def _table_header(lines: list[Line], number: int) -> list[str]:
    if lines[number].role != "row":
        return []
    while number and lines[number - 1].role == "row":
        number -= 1
    return [content(line) for line in lines[number : number + 2] if line.role == "row" and not line.entries]


def _holds_comment_end(line: Line) -> bool:
    return line.raw.count("<!--") != line.raw.count("-->") and content(line) != line.visible
