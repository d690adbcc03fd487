"""Cuts Markdown into sentences: the grain at which facts are proved, replaced and dated."""

import re

from dream.base.fences import Fences
from dream.base.text import split_lines

_MARKER = re.compile(r"[ \t>]*(?:(?:[-*+•]|\d+[.)]|#{1,6})[ \t]+(?:\[[ xX]\][ \t]+)?)?")
_OWN_LINE = re.compile(r"[ \t>]*(?:[-*+•][ \t]|\d+[.)][ \t]|#{1,6}[ \t]|\||\*\*[^*]+(?::\*\*|\*\*:))")
_STOP = re.compile(r"`[^`]*`|\b(?:e\.g|i\.e|etc|vs|approx)\.|(?P<stop>[.!?][\"'”’)*_]*(?=\s)|[。！？])")

Span = tuple[int, int]


def sentence_spans(text: str) -> list[Span]:
    """Spans without list markers. A heading, a table row and a line of code each count as a sentence."""
    spans: list[Span] = []
    for start, end in _blocks(text):
        for stop in _STOP.finditer(text, start, end):
            if stop["stop"]:
                spans.append(_trimmed(text, start, stop.end()))
                start = stop.end()
        spans.append(_trimmed(text, start, end))
    return [(start, end) for start, end in spans if start < end]


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def _blocks(text: str) -> list[Span]:
    blocks: list[Span] = []
    position, fences, can_wrap = 0, Fences(), False
    for line in split_lines(text):
        start, position = position, position + len(line)
        was_open = fences.opening
        if fences.holds(line):
            blocks += [(start, position)] if was_open and fences.opening else []
            can_wrap = False
        elif not line.strip():
            can_wrap = False
        elif can_wrap and not _OWN_LINE.match(line):
            blocks[-1] = (blocks[-1][0], position)
        else:
            marker = _MARKER.match(line)
            blocks.append((start + (marker.end() if marker else 0), position))
            can_wrap = not line.lstrip().startswith(("#", "|"))
    return blocks


def _trimmed(text: str, start: int, end: int) -> Span:
    piece = text[start:end]
    return end - len(piece.lstrip()), start + len(piece.rstrip())
