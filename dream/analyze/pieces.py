"""A unit as one request, or as several where the model cannot take it whole."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from dream.analyze.alike import alike_pairs, pairs_touching
from dream.analyze.briefing import Briefing
from dream.analyze.client import Client
from dream.analyze.schemas import ANALYSIS_SCHEMA
from dream.base.errors import DreamError
from dream.base.text import digest
from dream.data.answers import Analysis
from dream.data.corpus import parse_unit, render_unit
from dream.data.manifest import Unit
from dream.data.turns import Passage
from dream.models.protocol import Request, RequestFailed

_SHORTEST_SPLIT = 600


@dataclass(frozen=True)
class Piece:
    unit: Unit
    passages: list[Passage]
    request: Request


class UnitReader:
    """Puts units to the analyzers' model."""

    def __init__(self, client: Client, briefing: Briefing) -> None:
        self.client, self.briefing, self._model = client, briefing, client.analyzer

    def whole_unit(self, unit: Unit) -> Piece:
        text = self.client.run.unit_text(unit)
        return self._piece(unit, parse_unit(text), text)

    def requests_for(self, piece: Piece) -> Iterator[Request]:
        """Yield the calls that the piece still needs."""
        if self._model.cached(piece.request):
            return
        halves = [] if self._model.fits(piece.request) else self._halves(piece)
        if not halves:
            yield piece.request
        for half in halves:
            yield from self.requests_for(half)

    def answer_for(self, piece: Piece) -> Analysis:
        model = self._model
        halves = [] if model.fits(piece.request) or model.cached(piece.request) else self._halves(piece)
        if not halves:
            try:
                return model.ask(piece.request, Analysis)
            except RequestFailed as failure:
                if failure.kind != "too long" or not (halves := self._halves(piece)):
                    raise
        first, second = map(self.answer_for, halves)
        summary, operations = f"{first.summary} {second.summary}", first.operations + second.operations
        answer = Analysis(summary, first.health + second.health, operations, first.thin + second.thin)
        model.remember(piece.request, answer)
        return answer

    def _halves(self, piece: Piece) -> list[Piece]:
        return [self._piece(piece.unit, part, render_unit(part)) for part in _cut_in_two(piece.passages) if part]

    def _piece(self, unit: Unit, passages: list[Passage], text: str) -> Piece:
        briefing, name = self.briefing, f"{unit.id}-{digest(text, 8)}"
        if not self.client.traits.is_model:
            request = Request(name, "analyze", "", "", ANALYSIS_SCHEMA, material=briefing.material(passages))
            return Piece(unit, passages, request)
        branches = {
            branch: briefing.context.branches.standing(branch) for branch in sorted({p.branch for p in passages})
        }
        notes = {passage.source for passage in passages if passage.speaker == "note"}
        stale = briefing.stale_paths_in(notes)
        pairs = pairs_touching(notes, self._alike) if notes else []
        alike = briefing.clean("\n".join(" and ".join(pair) for pair in pairs))
        prompt = briefing.prompts.render(
            "analyze",
            unit=unit,
            text=text,
            related=briefing.related(text, (path for pair in pairs for path in pair), leaving_out=notes),
            alike=alike,
            stale="" if briefing.shows_every_stale_path else stale,
            branches={branch: standing for branch, standing in branches.items() if standing != "merged"},
        )
        identity = digest(text + stale + alike)
        return Piece(
            unit, passages, Request(name, "analyze", briefing.system, prompt, ANALYSIS_SCHEMA, identity=identity)
        )

    @cached_property
    def _alike(self) -> list[tuple[str, str]]:
        try:
            return alike_pairs(self.briefing.context.store, self.client.workspace.state)
        except DreamError as error:
            self.client.console.say(f"{error} Going on without it. {error.hint}")
            return []


def _cut_in_two(passages: list[Passage]) -> list[list[Passage]]:
    """Cut between turns. Only a single turn that the model cannot take is cut inside."""
    if len(passages) == 1:
        text, half = passages[0].text, len(passages[0].text) // 2
        if len(text) < _SHORTEST_SPLIT:
            return []
        breaks = (text.find(mark, half, len(text) * 3 // 4) for mark in ("\n", ". ", " "))
        middle = next((at for at in breaks if at > 0), half) + 1
        passages = [replace(passages[0], text=part) for part in (text[:middle], text[middle:])]
    total, length, cut = sum(len(passage.text) for passage in passages), 0, 0
    while cut < len(passages) - 1 and (not cut or length + len(passages[cut].text) // 2 < total // 2):
        length, cut = length + len(passages[cut].text), cut + 1
    return [passages[:cut], passages[cut:]]
