"""What a merge must carry over, so that no fact leaves the live text."""

import re
from collections.abc import Iterator

from dream.base.sentences import sentence_spans, sentences
from dream.base.text import one_line, with_newlines
from dream.base.words import invented_in
from dream.data.changes import Edit
from dream.store.note_edits import LIST_ITEM

_HEADING = re.compile(r"#{1,6} .*")
_PARAGRAPH = re.compile(r"(?m)^#{1,6} .*|(?:^(?!#{1,6} ).*\S.*\n?)+")


def left_behind(source: str, versions: list[str], covered: list[Edit]) -> str:
    """The parts of `source` that the survivor does not say, verbatim, with their headings and lead-ins.

    The survivor says a sentence if one of its `versions` has it word for word, under the same headings and lead-in,
    or still has the words that `covered` gives for it. Like words are not enough: "A calls B" is not "B calls A".
    """
    source, said = with_newlines(source), {placed for text in versions for _, placed in _placed(with_newlines(text))}
    reworded = {
        one_line(same.old)
        for same in covered
        if any(one_line(same.new) in one_line(text) and not invented_in(same.old, text) for text in versions)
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
            headings, lead = _under(headings, paragraph), ""
            carried, headings = ([*carried, *headings.values()], {}) if facts else (carried, headings)
        elif facts:
            is_whole = _leads_in(paragraph) or LIST_ITEM.search(paragraph) or len(facts) == len(sentences(paragraph))
            carried += filter(None, (*headings.values(), lead, paragraph if is_whole else " ".join(facts)))
            headings, lead = {}, ""
        else:
            lead = paragraph if _leads_in(paragraph) else ""
    return "\n\n".join(carried)


def would_change_meaning(carried: str, merged: str) -> bool:
    """Whether, at the end of `merged`, the text would fall under a heading or join a list that is not its own."""
    if _HEADING.match(carried):
        return False
    ends_in_list = LIST_ITEM.match(merged.rstrip().rpartition("\n")[2]) and re.search(r"(?m)[:：][*_]*\s*$", merged)
    return bool(re.search(r"(?m)^#{2,6} ", merged) or (ends_in_list and LIST_ITEM.match(carried)))


def _placed(text: str) -> Iterator[tuple[int, tuple[str, ...]]]:
    """Where each sentence starts, and its words after those of the headings and the lead-in above it."""
    headings: dict[int, str] = {}
    lead, spans = "", sentence_spans(text)
    for number, (start, end) in enumerate(spans):
        line, sentence = text[text.rfind("\n", 0, start) + 1 : end], one_line(text[start:end])
        if _HEADING.match(line):
            headings, lead = _under(headings, line), ""
            is_last = number + 1 == len(spans) or text[end : spans[number + 1][0]].lstrip().startswith("#")
            if is_last and headings:  # A heading with nothing under it is a statement of its own.
                yield start, (*headings.values(), sentence)
            continue
        follows_lead = number and _leads_in(text[slice(*spans[number - 1])])
        lead = lead if follows_lead or LIST_ITEM.match(line) or line[0].isspace() else ""
        yield start, (*headings.values(), lead, sentence)
        lead = sentence if _leads_in(sentence) else lead


def _under(headings: dict[int, str], heading: str) -> dict[int, str]:
    """The headings in force, by level, once this one is passed. The note's title is not among them."""
    level = len(heading) - len(heading.lstrip("#"))
    return {above: text for above, text in (headings | {level: heading.strip()}).items() if 1 < above <= level}


def _leads_in(text: str) -> bool:
    return text.rstrip("*_ ").endswith((":", "："))
