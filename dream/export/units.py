"""Packs passages into units, cutting only between turns, and between exchanges where it can."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from dream.base.files import write_private
from dream.base.secrets import Redactor
from dream.base.text import digest
from dream.data.corpus import render_unit
from dream.data.manifest import Unit, UnitKind
from dream.data.turns import Passage
from dream.workspace.run import Run

_MARKER_LENGTH = 40
_SHORTEST_REFERENCED = 80
_LONGEST_CARRIED = 2_000


def write_units(
    run: Run, passages: Iterable[Passage], *, kind: UnitKind, name: str, label: str, limit: int, redactor: Redactor
) -> list[tuple[Unit, set[str]]]:
    """Write passages as units of about `limit` characters. Return each unit with the sources that it holds."""
    written = []
    for number, part in enumerate(_parts(passages, limit), 1):
        text = redactor.sweep(render_unit(_with_back_references(part)))
        unit_id = name if number == 1 else f"{name}-part{number}"
        file, time = f"corpus/{unit_id}.txt", max(passage.time for passage in part)
        write_private(run.folder / file, text, durable=False)
        written.append((Unit(unit_id, kind, label, file, digest(text), len(text), time), {p.source for p in part}))
    for number, (unit, _) in enumerate(written if len(written) > 1 else [], 1):
        unit.label += f", part {number} of {len(written)}"
    return written


def _parts(passages: Iterable[Passage], limit: int) -> Iterator[list[Passage]]:
    part: list[Passage] = []
    length = exchange_start = length_before_exchange = 0
    for passage in passages:
        if part and (passage.speaker == "owner" or passage.source != part[-1].source):
            exchange_start, length_before_exchange = len(part), length
        own = _length(passage)
        if part and length + own > limit:
            cut = exchange_start if length_before_exchange > limit // 2 else len(part)
            yield part[:cut]
            part = _carried_over(part[cut - 1], [*part[cut:], passage][0]) + part[cut:]
            length, exchange_start, length_before_exchange = length_of(part), 0, 0
        part.append(passage)
        length += own
    if part:
        yield part


def _carried_over(last: Passage, following: Passage) -> list[Passage]:
    """Return the reply to repeat at the top of the next unit. The owner's "yes, always" means nothing without it."""
    is_answered = following.speaker == "owner" and last.speaker == "agent"
    return [last] if is_answered and len(last.text) <= _LONGEST_CARRIED else []


def length_of(passages: Iterable[Passage]) -> int:
    return sum(map(_length, passages))


def _length(passage: Passage) -> int:
    return len(passage.text) + len(passage.command) + _MARKER_LENGTH


def _with_back_references(part: list[Passage]) -> Iterator[Passage]:
    first_seen: dict[tuple[str, str], int] = {}
    for number, passage in enumerate(part, 1):
        if passage.command and passage.speaker != "agent" and len(passage.text) >= _SHORTEST_REFERENCED:
            first = first_seen.setdefault((passage.speaker, passage.text), number)
            passage = passage if first == number else replace(passage, text=f"[the same output as turn {first}]")
        yield passage
