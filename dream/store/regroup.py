"""Moves whole entries: under another heading, or out to a sub-index."""

from dream.base.text import newline_of, with_newlines
from dream.data.changes import Change
from dream.store.conflict import Conflict
from dream.store.folder import Store
from dream.store.index import index_of
from dream.store.index_edits import content, end_of_block, list_note, place_in_section, plain_label, splice
from dream.store.layout import INDEX
from dream.store.page import Line

SPILL_HOOK = "not loaded at start; open it for more notes"


def blocks(lines: list[Line]) -> list[range]:
    """The lines that move together: an unindented entry with whatever is nested in it."""
    found = (range(at, end_of_block(lines, at)) for at, line in enumerate(lines) if line.entries and not line.indent)
    return [block for block in found if not any(_holds_comment_end(lines[at]) for at in block)]


def paths_in(lines: list[Line], block: range) -> list[str]:
    return [link.path for at in block for link in lines[at].entries if link.path]


def group(store: Store, change: Change) -> list[str]:
    """Returns the headings that the move left empty, which go."""
    lines = index_of(store).pages[INDEX]
    heading = _find_heading(lines, change.heading)
    settled = range(heading, place_in_section(lines, heading)[0]) if heading is not None else range(0)
    moving = [
        block
        for block in _named_blocks(lines, change.entries, every=False)
        if block.start not in settled and lines[block.start].role == "item"
    ]
    if not moving:
        return []
    texts = [content(lines[at]) for block in moving for at in block]
    emptied = _cut(store, moving, keep=change.heading)
    lines = index_of(store).pages[INDEX]
    heading = _find_heading(lines, change.heading)
    if heading is None:
        level = "#" * next((line.heading_level for line in lines if line.heading_level > 1), 2)
        gap = [""] if lines and lines[-1].role != "blank" else []
        splice(store, INDEX, len(lines), len(lines), [*gap, f"{level} {change.heading}", "", *texts])
    else:
        number, above = place_in_section(lines, heading)
        splice(store, INDEX, number, number, texts if above and above.line.role == "item" else ["", *texts])
    return emptied


def spill(store: Store, change: Change) -> list[str]:
    lines = index_of(store).pages[INDEX]
    moving = _named_blocks(lines, change.entries, every=True)
    if not moving:
        return []
    if change.other in store and change.other not in index_of(store).pages:
        raise Conflict(f"{change.other} exists, and the index does not lead to it")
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
    existing = with_newlines(store.text(change.other)).rstrip("\n")
    lead = f"{existing}\n" + "\n" * bool(header) if existing else f"# {change.heading}\n\n"
    store.put(change.other, with_newlines(lead + "\n".join(texts) + "\n", newline_of(store.text(INDEX))))
    emptied = _cut(store, moving, keep=change.heading)
    if change.other not in index_of(store).pages:
        list_note(store, change.other, plain_label(f"More: {change.heading}", 60), SPILL_HOOK, change.heading)
    return emptied


def fold(store: Store, change: Change) -> None:
    """The words stay where they are, so every entry is still loaded."""
    for heading in change.entries:
        lines = index_of(store).pages[INDEX]
        matches = [at for at, line in enumerate(lines) if line.role == "heading" and line.heading == heading]
        if matches:
            at = matches[-1]
            gap = [""] if at and lines[at - 1].role != "blank" else []
            comment = content(lines[at])[len(lines[at].visible.rstrip()) :].rstrip()
            splice(store, INDEX, at, at + 1, [*gap, f"**{heading.strip('*')}**{comment}"])


def _named_blocks(lines: list[Line], paths: list[str], every: bool) -> list[range]:
    named = set(paths)
    return [
        block
        for block in blocks(lines)
        if (held := paths_in(lines, block)) and (named.issuperset(held) if every else held[0] in named)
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
