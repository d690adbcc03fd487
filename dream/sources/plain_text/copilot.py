"""Reads what "Copy All" gives of a GitHub Copilot chat in VS Code.

The owner is labelled with their account's name. A tool call is one line of the reply, and its output is not copied.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby

from dream.schema.turns import Call, Turn
from dream.sources.plain_text import markers
from dream.sources.plain_text.common import output_of, prompt, reply
from dream.sources.protocol import Tally
from dream.util.dates import parse_moment
from dream.util.text import lazy_pattern

_AGENT = "GitHub Copilot:"
_COMMAND = "Ran terminal command: "
_LABEL = lazy_pattern(r"[A-Za-z0-9][\w.@-]{0,38}:(?!\S)")
_ACTIVITY = lazy_pattern(
    r'(?:Read|Created|Checked) \[\]\(.*|Using "[\w -]*"|Made changes\.|(?:Starting|Completed): \*.*\* \(\d+/\d+\)'
    r"|Searched for .*, (?:\d+|no) (?:results?|match(?:es)?)"
)


def is_copy(opening: list[str]) -> bool:
    """Return whether Copilot is the first to reply, to a prompt with a plain label."""
    has_label = False
    for line in opening:
        if line.startswith(_AGENT):
            return has_label
        if (markers.opens_a_turn(line) and not (has_label or _LABEL.match(line))) or line.startswith("TOOL "):
            return False
        has_label |= bool(_LABEL.match(line))
    return False


def read(lines: Iterable[str], tally: Tally) -> Iterator[Turn]:
    # Each part holds a reply and the next prompt. The first has no reply, and the last may have no prompt.
    parts = [part.split("\n") for part in "\n".join(lines).split(f"\n{_AGENT}")]
    label = _owners_label(parts)
    for number, part in enumerate(parts, 1):
        start = _start_of_prompt(part, label, is_answered=number < len(parts))
        turns = _reply_and_commands(part[:start]) if number > 1 else []
        turns += prompt("\n".join(part[start:]).removeprefix(label), tally)
        if number == 1 and turns:
            turns[0].time = parse_moment("\n".join(part[:start])[:2000])
        yield from turns


def _owners_label(parts: list[list[str]]) -> str:
    """Return the label that stands before the first reply, and before most of the others."""
    uses = Counter(label for part in parts[:-1] for label in _labels(part))
    return max(_labels(parts[0]), key=lambda label: uses[label], default="")


def _labels(lines: list[str]) -> dict[str, None]:
    labelled = (found for line in lines if (found := _LABEL.match(line)))
    return dict.fromkeys(found[0] for found in labelled if not re.fullmatch(r"(?i)date:|title:", found[0]))


def _start_of_prompt(part: list[str], label: str, *, is_answered: bool) -> int:
    """Find the label outside the reply's fences. If a reply follows, it is there even if a fence was left open."""
    fenced, is_fenced = len(part), False
    for place, line in enumerate(part):
        if label and line.startswith(label) and not (place and part[place - 1].strip() and is_fenced):
            if not is_fenced:
                return place
            fenced = place if is_answered else fenced
        is_fenced ^= line.lstrip().startswith("```")
    return fenced


def _reply_and_commands(lines: list[str]) -> list[Turn]:
    turns = []
    kept = (line.rstrip() for line in lines if not _ACTIVITY.fullmatch(line.strip()))
    for is_command, group in groupby(kept, lambda line: line.lstrip().startswith(_COMMAND)):
        if is_command:
            turns += [output_of(Call("shell", "shell", line.lstrip().removeprefix(_COMMAND))) for line in group]
        else:
            turns += reply("\n".join(group))
    return turns
