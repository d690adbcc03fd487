"""Packs passages into the units of a corpus, each of which one analyzer reads."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby

from dream.export.shorten import ShownOutput
from dream.redact.redactor import Redactor
from dream.schema.corpus import Manifest, Unit, UnitKind, parse_unit, render_unit
from dream.schema.turns import Passage
from dream.util.files import write_private
from dream.util.text import digest, excerpt
from dream.workspace.run import Run

MOST_SESSIONS_IN_A_UNIT = 30
_MARKER_LENGTH = 40
_LONGEST_CARRIED = 2_000
_LONGEST_TURN = 3_000
"""A longer turn of the owner's is mostly a paste. The reader of its session has all of it."""
_ASKED, _ANSWERED = 300, 200


class UnitWriter:
    """A writer writes a run's units of about `limit` characters, and enters them in its manifest."""

    def __init__(self, run: Run, manifest: Manifest, redactor: Redactor, limit: int) -> None:
        self._run, self._manifest, self._redactor, self.limit = run, manifest, redactor, limit
        self._sharing: list[list[Passage]] = []
        self._shared_name, self._shared_length = "", 0
        self._heard: list[list[Passage]] = []
        """Each session has the owner's turns here, with a little of what the agent said around them."""

    def write(self, kind: UnitKind, name: str, label: str, passages: Iterable[Passage], limit: int = 0) -> None:
        units, spoken = [], list[Passage]()
        for number, part in enumerate(_parts(passages, limit or self.limit), 1):
            text = self._redactor.sweep(unswept := render_unit(part))
            if kind == "session":  # A turn is cut only after the sweep, which would miss half a secret.
                spoken += filter(_is_spoken, part if text == unswept else parse_unit(text))
            unit_id = name if number == 1 else f"{name}-part{number}"
            file, time = f"corpus/{unit_id}.txt", max(passage.time for passage in part)
            write_private(self._run.folder / file, text, durable=False)
            units.append(Unit(unit_id, kind, label, file, digest(text), len(text), time))
            held = {passage.source for passage in part if kind != "owner"}  # The owner's unit only repeats others.
            for account in self._manifest.sources:
                if account.label in held:
                    account.units.append(unit_id)
        for number, unit in enumerate(units if len(units) > 1 else [], 1):
            unit.label += f", part {number} of {len(units)}"
        self._manifest.units += units
        self._heard += (list(_heard(list(turns))) for _, turns in groupby(spoken, key=lambda turn: turn.source))

    def share(self, name: str, session: list[Passage]) -> None:
        """Add a short session to the unit that several share, since every call pays for the store again."""
        length = sum(map(_length, session))
        if self._shared_length + length > self.limit or len(self._sharing) >= MOST_SESSIONS_IN_A_UNIT:
            self.write_shared()
        if session:
            self._shared_name = self._shared_name or name
            self._sharing.append(session)
            self._shared_length += length

    def write_shared(self) -> None:
        if self._sharing:
            first, *others = self._sharing
            label = first[0].source + (f" and {len(others)} more" if others else "")
            self.write("session", self._shared_name, label, chain(first, *others))
            self._sharing, self._shared_name, self._shared_length = [], "", 0

    def write_owners_turns(self, limit: int) -> None:
        """Gather all that the owner said, so that one reader can tell a habit from a one-off."""
        if sum(unit.kind == "session" for unit in self._manifest.units) > 1:
            in_order = sorted(filter(None, self._heard), key=lambda turns: turns[0].time)
            self.write("owner", "owner", "all that the owner said", chain.from_iterable(in_order), limit)


def _parts(passages: Iterable[Passage], limit: int) -> Iterator[list[Passage]]:
    """Split passages into parts, between two exchanges unless that leaves a part less than half full."""
    part = _Part([])
    for passage in passages:
        part.add(passage)
        if len(part.whole) > 1 and part.length > limit:
            cut = part.exchange_start if part.length_before_exchange > limit // 2 else len(part.whole) - 1
            yield part.shown[:cut]
            part = _Part(_carried_over(part.whole[cut - 1], part.whole[cut]) + part.whole[cut:])
    if part.shown:
        yield part.shown


class _Part:
    """A part holds the passages of one unit, both whole and as they are shown: without output that it has already."""

    def __init__(self, passages: list[Passage]) -> None:
        self.whole: list[Passage] = []
        self.shown: list[Passage] = []
        self.length = self.exchange_start = self.length_before_exchange = 0
        self._output: dict[str, ShownOutput] = defaultdict(ShownOutput)
        for passage in passages:
            self.add(passage)
        self.exchange_start = self.length_before_exchange = 0

    def add(self, passage: Passage) -> None:
        if self.whole and (passage.speaker == "owner" or passage.source != self.whole[-1].source):
            self.exchange_start, self.length_before_exchange = len(self.whole), self.length
        self.whole.append(passage)
        if passage.command and passage.speaker != "agent":
            text = self._output[passage.speaker].without_repeats(passage.text, len(self.whole))
            passage = passage if text == passage.text else replace(passage, text=text)
        self.shown.append(passage)
        self.length += _length(passage)


def _carried_over(last: Passage, following: Passage) -> list[Passage]:
    """Return the reply to repeat at the top of the next unit. The owner's "yes, always" means nothing without it."""
    is_answered = following.speaker == "owner" and last.speaker == "agent"
    return [last] if is_answered and len(last.text) <= _LONGEST_CARRIED else []


def _length(passage: Passage) -> int:
    return len(passage.text) + len(passage.command) + _MARKER_LENGTH


def _is_spoken(passage: Passage) -> bool:
    return passage.speaker == "owner" or (passage.speaker == "agent" and bool(passage.text) and not passage.command)


def _heard(spoken: list[Passage]) -> Iterator[Passage]:
    """Yield the owner's turns, each between the end of what the agent said before and the start of its reply."""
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
