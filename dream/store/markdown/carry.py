"""Finds what a merge must carry over, so that no fact leaves the live text."""

import re
from collections.abc import Iterator

from dream.schema.answers import Edit
from dream.store.markdown.note_edits import LIST_ITEM
from dream.util.markdown import sentence_spans, sentences
from dream.util.text import one_line, with_newlines
from dream.util.words import invented_in

_LABEL = re.compile(r"(?m)^(?:.*[:：][*_]*|(\*\*|__).+\1)[ \t]*\r?$")
"""A label is a line that introduces what follows it."""
_HEADING = re.compile(r"#{1,6} .*")
_TITLE = re.compile(r"\A\s*# +(.*\S)")
_NUMBER_OR_TICK = re.compile(r"^\s*(\d+[.)] |(?:[-*+] )\[[ xX]\])")
_PARAGRAPH = re.compile(r"(?m)^#{1,6} .*|(?:^(?!#{1,6} ).*\S.*\n?)+")


def left_behind(source: str, versions: list[str], covered: list[Edit]) -> str:
    """Return the parts of `source` that the survivor does not say, verbatim, with their headings and lead-ins.

    The survivor says a sentence if one of its `versions` has it word for word, in a like place, or still has the
    whole sentence that `covered` gives for it. Like words are not enough: "A calls B" is not "B calls A".
    """
    source, said = with_newlines(source), {placed for text in versions for _, placed in _placed(with_newlines(text))}
    whole = {placed[-1] for placed in said}
    reworded = {
        one_line(same.old)
        for same in covered
        if one_line(same.new) in whole and not all(invented_in(same.old, text) for text in versions)
    }
    lost = {start: placed[-1] for start, placed in _placed(source) if placed not in said and placed[-1] not in reworded}
    if "```" in source or "~~~" in source or re.search(r"^\s*\|", source, re.M):
        # A table or a block of code means nothing in pieces.
        return source.strip() if lost else ""
    carried: list[str] = []
    headings: dict[int, str] = {}
    lead = ""
    for found in _PARAGRAPH.finditer(source):
        paragraph = found[0].strip("\n")
        facts = [fact for start, fact in lost.items() if found.start() <= start < found.end()]
        if _HEADING.fullmatch(paragraph):
            headings, lead = _under(headings, paragraph, is_first=not source[: found.start()].strip()), ""
            carried, headings = ([*carried, *headings.values()], {}) if facts else (carried, headings)
        elif facts:
            is_whole = _leads_in(paragraph) or LIST_ITEM.search(paragraph) or len(facts) == len(sentences(paragraph))
            carried += filter(None, (*headings.values(), lead, paragraph if is_whole else " ".join(facts)))
            headings, lead = {}, ""
        else:
            lead = paragraph if _leads_in(paragraph) else ""
    return "\n\n".join(carried)


def would_change_meaning(carried: str, source: str, merged: str) -> bool:
    """Return whether, at the end of `merged`, the text would fall under another's title, heading or lead-in."""
    own_title, title = (_TITLE.match(text) for text in (source, merged))
    if own_title and title and own_title[1].casefold() != title[1].casefold():
        return True
    if _HEADING.match(carried):
        return False
    has_sections = re.search(r"(?m)^#{1,6} ", _TITLE.sub("", merged))
    return bool(has_sections or (_LABEL.search(merged) and not _LABEL.match(carried)))


def _placed(text: str) -> Iterator[tuple[int, tuple[str, ...]]]:
    """Yield where each sentence starts, and its words after all that gives them their meaning.

    That is its headings, its lead-in, the lines that it is nested in, a table's header, and its own number or tick.
    """
    headings: dict[int, str] = {}
    lead, paragraphs = "", list(_PARAGRAPH.finditer(text))
    for found, following in zip(paragraphs, [*paragraphs[1:], None], strict=False):
        paragraph = found[0].strip("\n")
        if _HEADING.fullmatch(paragraph):
            headings, lead = _under(headings, paragraph, is_first=found is paragraphs[0]), ""
            # A heading with nothing under it is a statement.
            if headings and (not following or _HEADING.match(following[0])):
                yield found.start(), (*headings.values(), paragraph)
            continue
        for start, end in sentence_spans(found[0]):
            *above, line = found[0][:start].split("\n")
            place = (*headings.values(), lead, *_parents(above, line), *_NUMBER_OR_TICK.findall(line))
            yield found.start() + start, (*place, one_line(found[0][start:end]))
        list_goes_on = following and LIST_ITEM.search(paragraph) and LIST_ITEM.match(following[0])
        lead = paragraph if _leads_in(paragraph) else lead if list_goes_on else ""


def _parents(above: list[str], line: str) -> list[str]:
    """Return the paragraph's earlier lines that this one depends on."""
    parents, depth = [], len(line) - len(line.lstrip())
    for number, other in reversed(list(enumerate(above))):
        own_depth = len(other) - len(other.lstrip())
        if own_depth < depth or _leads_in(other) or (number == 0 and other.lstrip().startswith("|")):
            parents.append(one_line(other))
            depth = min(depth, own_depth)
    return parents


def _under(headings: dict[int, str], heading: str, *, is_first: bool) -> dict[int, str]:
    """Return the headings in force, by level, once this one is passed. The note's title is not among them."""
    level = len(heading) - len(heading.lstrip("#"))
    if is_first and level == 1:
        return {}
    return {above: text for above, text in (headings | {level: heading.strip()}).items() if above <= level}


def _leads_in(text: str) -> bool:
    return _LABEL.fullmatch(text.rpartition("\n")[2]) is not None
