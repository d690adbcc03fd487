"""What a merge must carry over, so that no fact leaves the live text."""

import re

from dream.base.sentences import sentence_spans, sentences
from dream.base.text import one_line
from dream.base.words import missing_specifics, share_in

_NEGATION = re.compile(r"\b(?:not|never|no|without|cannot|avoid)\b|n['’]t\b", re.I)
_SURVIVING_SHARE = 0.7


def survives(sentence: str, text: str) -> bool:
    """Whether the text has the sentence's numbers, paths and identifiers, most of its words, and its "not"."""
    if missing_specifics(sentence, text) or share_in(sentence, text) < _SURVIVING_SHARE:
        return False
    if not _NEGATION.search(sentence):
        return True
    return any(_NEGATION.search(other) and share_in(sentence, other) >= 0.4 for other in sentences(text))


def left_behind(source: str, merged: str, was_judged: bool) -> str:
    """The parts of `source` that `merged` does not say, verbatim.

    Like words count as the same fact only in text that `was_judged` by whoever proposed the merge.
    """

    def is_said(sentence: str) -> bool:
        return survives(sentence, merged) if was_judged else one_line(sentence) in one_line(merged)

    if "```" in source or "~~~" in source or re.search(r"^\s*\|", source, re.M):
        # A table or a block of code means nothing in pieces.
        return "" if all(map(is_said, sentences(source))) else source.strip()
    paragraphs = []
    for paragraph in re.split(r"(?:\r?\n[ \t]*){2,}", source.strip()):
        spans = [] if re.fullmatch(r"# .*", paragraph) else sentence_spans(paragraph)
        lost = [paragraph[start:end] for start, end in spans if not is_said(paragraph[start:end])]
        is_list = re.search(r"^\s*(?:[-*+]|\d+[.)]) ", paragraph, re.M)
        if lost:
            paragraphs.append(paragraph if is_list or len(lost) == len(spans) else " ".join(lost))
    return "\n\n".join(paragraphs)
