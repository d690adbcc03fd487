"""Markdown's code fences, inside which nothing is structure."""

import re

from dream.base.text import split_lines

_FENCE = re.compile(r"[ \t>]*(`{3,}(?=[^`]*$)|~{3,})")


class Fences:
    """Follows the fences of one text, line by line."""

    def __init__(self) -> None:
        self.opening = ""
        """The mark of the fence that is open."""

    def holds(self, line: str) -> bool:
        """Whether the next line is inside a fence, or is one of its two marks."""
        if not self.opening:
            found = _FENCE.match(line)
            self.opening = found[1] if found else ""
            return bool(found)
        mark = line.strip(" \t>\r\n")
        if len(mark) >= len(self.opening) and set(mark) == {self.opening[0]}:
            self.opening = ""
        return True


def has_open_fence(text: str) -> bool:
    fences = Fences()
    for line in split_lines(text):
        fences.holds(line)
    return bool(fences.opening)
