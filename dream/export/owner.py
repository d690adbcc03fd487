"""Gathers all that the owner said in a dream's sessions, so that one reader can tell a habit from a one-off."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from dream.schema.turns import Passage
from dream.util.text import excerpt

_LONGEST_TURN = 3_000
"""A longer turn is mostly a paste. The reader of its session has all of it."""
_ASKED, _ANSWERED = 300, 200


def owners_turns(sessions: Iterable[Passage]) -> list[Passage]:
    """Return the owner's turns, each between the end of what the agent said before and the start of its reply."""
    by_session = [list(_heard(list(passages))) for _, passages in groupby(sessions, key=lambda p: p.source)]
    in_order = sorted(filter(None, by_session), key=lambda passages: passages[0].time)
    return [passage for passages in in_order for passage in passages]


def _heard(passages: list[Passage]) -> Iterator[Passage]:
    spoken = [p for p in passages if p.speaker == "owner" or (p.speaker == "agent" and p.text and not p.command)]
    for before, passage, after in zip([None, *spoken], spoken, [*spoken[1:], None], strict=False):
        text = passage.text
        if passage.speaker == "owner":
            text = excerpt(text, [], _LONGEST_TURN)
        elif after and after.speaker == "owner":
            text = text if len(text) <= _ASKED else "[…] " + text[-_ASKED:]
        elif before and before.speaker == "owner":
            text = text if len(text) <= _ANSWERED else text[:_ANSWERED] + " […]"
        else:
            continue
        yield replace(passage, text=text, number=0)
