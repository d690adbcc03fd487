"""Cuts an index into blocks that can move or go, and finds the titles that give each its meaning."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from dream.store.markdown.page import Line
from dream.util.markdown import front_matter_lines

_BOLD_TITLE = re.compile(r"\*\*[^*]*[^*.!。！]\*\*:?\s*")
_LABEL_ITEM = re.compile(r"\s*\S+(?:\s+[^\s.!。！]+){1,3}\s*")
"""An item of a few words that make no sentence only names what is nested in it."""
_WRAPPED = re.compile(r"[,，、(—–]\s*\n|\n[a-z]")  # This line break is plainly within a sentence.
_RULE, _UNDERLINE = re.compile(r"([-*_=])\1{2,}\s*"), re.compile(r"(?:={3,}|-{4,})\s*")
_TAGS = re.compile(r"(?:</?details\b[^>]*>\s*)?(?:\s*<summary>(?:<\w+>)*(.*?)(?:</\w+>)*</summary>\s*)?(?<=.)")
_BELOW_EVERY_HEADING = 7
_LONGEST_ENTRY = 600


class Title(NamedTuple):
    """A title gives the lines below it their meaning, as "Never do this:" does, or the head of a table."""

    kind: Literal["section", "lead-in", "item", "table"]
    block: range
    end: int
    words: str


def entry_blocks(lines: list[Line]) -> list[range]:
    """Return each entry that is not nested in another, with whatever is nested in it."""
    found, starts = [range(0)], {block.start for block in _blocks(lines)}
    for at, line in enumerate(lines):
        if line.entries and (line.role == "item" or not line.indent) and at >= found[-1].stop:
            found.append(range(at, end_of_block(lines, at)))
    # Text right below an item may be the item's or its own, so neither moves.
    glued = {at for at, line in enumerate(lines) if line.role == "prose" and not _RULE.fullmatch(line.visible)} - starts
    found = sorted([*found[1:], *sections_for_notes(lines)], key=lambda block: block.start)
    return [b for b in found if b.stop not in glued and not any(_holds_comment_end(lines[at]) for at in b)]


def sections_for_notes(lines: list[Line]) -> dict[range, str]:
    """Return each short section that alone leads to one note, and so stands for its entry. The last comes first."""
    found, times = {}, Counter(link.path for line in lines for link in line.links)
    for title in (title for title in _titles(lines) if title.kind == "section"):
        filled = [at for at in range(title.block.start, title.end) if lines[at].raw.strip()]
        block, links = range(filled[0], filled[-1] + 1), [link for at in filled for link in lines[at].links]
        paths = [link.path for link in links if link.path]
        is_sole = len(set(paths)) == 1 and len(paths) == times[paths[0]] and not any(link.is_entry for link in links)
        if is_sole and not any(_stands_alone(lines, at) for at in filled[1:]):
            found[block] = paths[0]
    return {block: path for block, path in found.items() if len(block_text(lines, block)) <= _LONGEST_ENTRY}


def heading_entries(lines: list[Line]) -> dict[range, str]:
    """Return the sections that are only a link for a heading and a paragraph for its blurb, each with its note."""
    return {
        block: path
        for block, path in sections_for_notes(lines).items()
        if lines[block.start].links
        and lines[block.start].heading.lstrip("*").startswith("[")
        and re.fullmatch(r"(?:blank )*(?:prose )*", "".join(f"{lines[at].role} " for at in block[1:]))
    }


def prose_blocks(lines: list[Line]) -> dict[range, list[str]]:
    """Return each paragraph, list item and table that holds no entry, with its names. Twins go by their section."""
    above = titles_above(lines)
    titles = [" / ".join(title.words for title in own if title.kind == "section") for own in above]
    fixed = {title.block.start for own in above for title in own if title.kind == "lead-in"}
    fixed |= {at for block in heading_entries(lines) for at in block}
    found = {
        block: block_text(lines, block)
        for block in _blocks(lines)
        if not (_stands_alone(lines, block.start) or block.start in fixed or any(lines[at].entries for at in block))
        and not lines[block.start].raw.lstrip().startswith("<!--")
    }
    times = Counter(text for text in found.values() if any(map(str.isalnum, text)))
    names = {block: [text, f"{text} (under “{titles[block.start]}”)"] for block, text in found.items() if times[text]}
    return {block: both if times[both[0]] == 1 else both[1:] for block, both in names.items()}


def end_of_block(lines: list[Line], number: int) -> int:
    """Return the line after an item, its wrapped lines, and the paragraphs, fences and items nested in it."""
    end = number + 1
    for at in (at for at in range(end, len(lines)) if lines[at].raw.strip()):
        line, above = lines[at], lines[end - 1]
        if not line.visible:  # It is a line of a fence.
            belongs = line.raw[0] in " \t" or not above.visible
        elif line.role == "prose" and not line.indent and at == end and lines[number].role == "item":
            is_wrapped = _WRAPPED.search(f"{above.text}\n{line.text}") is not None
            belongs = is_wrapped or (above.role == "prose" and not above.indent)
        else:
            belongs = line.role in ("item", "prose", "row") and line.indent > lines[number].indent
        if not belongs:
            break
        end = at + 1
    return end


def block_text(lines: list[Line], block: range) -> str:
    return "\n".join(lines[at].text for at in block)


def notes_listed_in(lines: list[Line], block: range) -> list[str]:
    is_section = len(block) > 1 and _stands_alone(lines, block.start)
    links = [link for at in block for link in lines[at].links if link.path and (link.is_entry or is_section)]
    return list(dict.fromkeys(link.path for link in links))


def titles_above(lines: list[Line]) -> list[list[Title]]:
    """Return for each line the titles that it stands under or is part of, the outermost first."""
    found: list[list[Title]] = [[] for _ in lines]
    for title in _titles(lines):
        for at in range(title.block.start, title.end):
            found[at].insert(0, title)
    return found


def sections(lines: list[Line]) -> list[str]:
    """Return for each line the title of its section. One that recurs, as "Done" under each date, names no section."""
    found = titles_above(lines)
    times = Counter(title.words for at, titles in enumerate(found) for title in titles if title.block.start == at)
    above = ([title.words for title in titles if title.kind == "section"] for titles in found)
    return [next((words for words in reversed(titles) if times[words] == 1), "".join(titles[:1])) for titles in above]


def under_their_titles(lines: list[Line], blocks: list[range], level: int = 3) -> str:
    """Return the blocks for another file, with all that gives them their meaning. Headings start at this `level`."""
    titles, text, earlier, last_role = titles_above(lines), "", list[Title](), ""
    for block in blocks:
        own, role = [title for title in titles[block.start] if title.block.start < block.start], lines[block.start].role
        new = [title for title in own if title not in earlier]
        if not new and any(title not in own and title.kind in ("section", "lead-in") for title in earlier):
            text += "\n---\n\n"  # Or the block would seem to stand under a title that has ended.
        elif role != last_role or role not in ("item", "row") or (new and new[0].kind != "item"):
            text += "\n"
        for title in new:
            text += "#" * min(6, level + own.index(title)) + " " if title.kind == "section" else ""
            text += title.words + ("\n" if title.kind in ("item", "table") else "\n\n")
        text, earlier, last_role = f"{text}{block_text(lines, block)}\n", own, role
    if any(link.raw.form == "reference" for block in blocks for at in block for link in lines[at].links):
        text += "".join(f"\n{line.text}" for line in lines if line.role == "definition")
    return text.strip("\n")


def without(lines: list[Line], blocks: list[range], *, keep: str = "") -> tuple[str, list[str]]:
    """Return the text without the blocks, and the titles of the sections that this empties, which go too."""
    gone, emptied = {at for block in blocks for at in block}, []
    for title in _titles(lines):
        line, body = lines[title.block.start], range(title.block.stop, title.end)
        says_more = title.kind == "item" and (line.links or not _LABEL_ITEM.fullmatch(line.visible))
        is_kept = title.words.casefold() == keep.casefold() and title_level(lines, title.block.start)
        if says_more or gone.isdisjoint(body) or is_kept:
            continue
        left = (lines[at].text for at in body if at not in gone and lines[at].raw.strip())
        if all(_RULE.fullmatch(text) or (line.raw.startswith("<details") and _TAGS.fullmatch(text)) for text in left):
            gone.update(title.block, body)
            emptied += [block_text(lines, title.block)] if title.kind in ("section", "lead-in") else []
    kept: list[Line] = []
    for at, line in enumerate(lines):
        doubles_a_blank = line.role == "blank" and at - 1 in gone and (not kept or kept[-1].role == "blank")
        if at not in gone and not doubles_a_blank:
            kept.append(line)
    while kept and len(lines) - 1 in gone and kept[-1].role == "blank":
        kept.pop()
    return "".join(line.raw for line in kept), emptied[::-1]


def _blocks(lines: list[Line]) -> Iterator[range]:
    text = "".join(line.raw for line in lines)
    filled = [at for at in range(len(front_matter_lines(text)), len(lines)) if lines[at].raw.strip()]
    first, alone = 0, {at for at in filled if lines[at].role != "item" and _stands_alone(lines, at)}
    for place, (above, at) in enumerate(pairwise(filled), 1):
        if above in alone or at in alone or _opens_a_block(lines[at], lines[above], after_a_gap=at > above + 1):
            yield range(filled[first], above + 1)
            first = place
    if filled:
        yield range(filled[first], filled[-1] + 1)


def _stands_alone(lines: list[Line], at: int) -> bool:
    is_tag = _TAGS.fullmatch(lines[at].visible) and (not lines[at].indent or lines[at - 1].raw.startswith("<details"))
    return lines[at].role == "definition" or bool(is_tag or title_level(lines, at))


def _opens_a_block(line: Line, above: Line, *, after_a_gap: bool) -> bool:
    """What is indented, fenced or commented belongs to the text above it, and so does the rule that closes it."""
    if _RULE.fullmatch(line.visible) or _RULE.fullmatch(above.visible):
        return not _RULE.fullmatch(line.visible)
    if line.role == "hidden" or line.indent or (_holds_comment_end(line) and "<!--" not in line.raw):
        return False
    return after_a_gap or line.role == "item" or (line.role == "row") != (above.role == "row")


def _titles(lines: list[Line]) -> Iterator[Title]:
    """Yield the titles, the last and innermost first. The title of the whole index is none."""
    top = next((at for at in range(len(lines)) if 0 < title_level(lines, at) < _BELOW_EVERY_HEADING), None)
    # A `<details>` has sections of its own, and so its own list of where each level ends.
    ends, list_end = [[len(lines)] * (_BELOW_EVERY_HEADING + 1)], len(lines)
    pairs = pairwise([*_blocks(lines), range(len(lines), len(lines))])
    for block, below in reversed([(b, below) for b, below in pairs if len(b) > 1 or lines[b.start].role != "item"]):
        at, line, text = block.start, lines[block.start], block_text(lines, block)
        for item in (item for item in reversed(block[:-1]) if lines[item].role == "item"):
            yield Title("item", range(item, item + 1), end_of_block(lines, item), lines[item].text)
        if level := title_level(lines, at):
            if at != top or level > 1:
                yield Title("section", block, min(ends[-1][: level + 1]), title_words(line))
            ends[-1][level] = at
        elif text.rstrip() == "</details>":
            ends.append([below.start, *[at] * _BELOW_EVERY_HEADING])
        elif text.startswith("<details") and (tags := _TAGS.fullmatch(text)) and len(ends) > 1:
            tags = _TAGS.fullmatch(text + block_text(lines, below)) or tags
            yield Title("section", block, ends.pop()[0], tags[1] or "Details")
        elif line.role == "row" and len(block) > 2 and not line.entries:
            yield Title("table", block[:2], block.stop, block_text(lines, block[:2]))
        elif line.role == "prose" and list_end > below.start and text.rstrip("*_ ").endswith((":", "：")):
            yield Title("lead-in", block, list_end, text)
        list_end = list_end if line.role in ("item", "row") else at


def title_words(line: Line) -> str:
    return line.heading or line.visible.strip("*: ")


def title_level(lines: list[Line], at: int) -> int:
    """A bold or underlined line is a title too, unless it is a sentence or continues a paragraph."""
    line, below = lines[at], lines[at + 1].visible if at + 1 < len(lines) else ""
    if line.role != "prose" or line.links or (at and lines[at - 1].role == "prose"):
        return line.heading_level
    if (
        _UNDERLINE.fullmatch(below)
        and re.match(r"[^\Wa-z]", line.visible)
        and _BOLD_TITLE.fullmatch(f"**{line.visible}**")
    ):
        return 1 if below[0] == "=" else 2
    return _BELOW_EVERY_HEADING if _BOLD_TITLE.fullmatch(line.visible) else 0


def _holds_comment_end(line: Line) -> bool:
    return line.raw.count("<!--") != line.raw.count("-->") and line.text != line.visible
