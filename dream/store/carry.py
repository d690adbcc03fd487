"""What a merge must carry over, so that no fact leaves the live text."""

import re
from difflib import SequenceMatcher

from dream.base.sentences import sentences
from dream.base.text import one_line, with_newlines
from dream.base.words import missing_specifics, share_in, terms
from dream.store.note_edits import LIST_ITEM

_NEGATION = re.compile(r"\b(?:not|never|no|without|cannot|avoid)\b|n['’]t\b", re.I)
_SURVIVING_SHARE = 0.7
_TWIN_SHARE = 0.7
_HEADING = re.compile(r"#{1,6} .*")
_PARAGRAPH_END = re.compile(r"\n\s*\n|\n(?=#{1,6} )")


def survives(sentence: str, text: str) -> bool:
    """Whether the text has the sentence's numbers, paths and identifiers, most of its words, and its "not"."""
    if missing_specifics(sentence, text) or share_in(sentence, text) < _SURVIVING_SHARE:
        return False
    if not _NEGATION.search(sentence):
        return True
    return any(_NEGATION.search(other) and share_in(sentence, other) >= 0.4 for other in sentences(text))


def left_behind(source: str, merged: str, was_judged: bool) -> str:
    """The parts of `source` that `merged` does not say, verbatim, with their headings and lead-ins.

    Like words count as the same fact only in text that `was_judged` by whoever proposed the merge.
    """

    def is_said(sentence: str) -> bool:
        if was_judged:
            return survives(sentence, merged) and not _has_near_twin(sentence, merged)
        return one_line(sentence) in one_line(merged)

    if "```" in source or "~~~" in source or re.search(r"^\s*\|", source, re.M):
        # A table or a block of code means nothing in pieces.
        return "" if all(map(is_said, sentences(source))) else source.strip()
    carried, heading, lead = [], "", ""
    for paragraph in _PARAGRAPH_END.split(re.sub(r"(?m)^#{1,6} .*", r"\g<0>\n", with_newlines(source)).strip()):
        if _HEADING.fullmatch(paragraph):
            heading, lead = "" if paragraph.startswith("# ") else paragraph, ""
            carried += [heading] if heading and not is_said(heading.lstrip("# ")) else []
            heading = "" if heading in carried[-1:] else heading
            continue
        facts = sentences(paragraph)
        lost = [fact for fact in facts if not is_said(fact)]
        leads_in = paragraph.rstrip("*_ ").endswith((":", "："))
        if lost:
            is_whole = leads_in or LIST_ITEM.search(paragraph) or len(lost) == len(facts)
            carried += filter(None, (heading, lead, paragraph if is_whole else " ".join(lost)))
            heading = ""
        lead = paragraph if leads_in and not lost else ""
    return "\n\n".join(carried)


def would_change_meaning(carried: str, merged: str) -> bool:
    """Whether, at the end of `merged`, the text would fall under a heading or join a list that is not its own."""
    if _HEADING.match(carried):
        return False
    ends_in_list = LIST_ITEM.match(merged.rstrip().rpartition("\n")[2]) and re.search(r"(?m)[:：][*_]*\s*$", merged)
    return bool(re.search(r"(?m)^#{2,6} ", merged) or (ends_in_list and LIST_ITEM.match(carried)))


def _has_near_twin(sentence: str, text: str) -> bool:
    """One that is worded alike but for a word, as a fact about staging is beside the same about production."""
    others = sentences(text)
    if any(terms(sentence) <= terms(other) for other in others):
        return False
    words = sentence.lower().split()
    return any(SequenceMatcher(None, words, other.lower().split()).ratio() >= _TWIN_SHARE for other in others)
