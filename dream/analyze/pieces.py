"""A unit as one request, or as several where the model cannot take it whole."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from dream.analyze.alike import pairs_touching
from dream.analyze.session import Session
from dream.base.text import digest
from dream.data.answers import Analysis
from dream.data.corpus import parse_unit, render_unit
from dream.data.manifest import Unit
from dream.data.schemas import ANALYSIS_SCHEMA
from dream.data.turns import Passage
from dream.models.protocol import Request, RequestFailed

_SHORTEST_SPLIT = 600


@dataclass(frozen=True)
class Piece:
    unit: Unit
    passages: list[Passage]
    request: Request


def whole_unit(session: Session, unit: Unit) -> Piece:
    text = session.run.unit_text(unit)
    return _piece(session, unit, parse_unit(text), text)


def requests_for(session: Session, piece: Piece) -> Iterator[Request]:
    """The calls that the piece still needs."""
    if session.analyzer.cached(piece.request):
        return
    halves = [] if session.analyzer.fits(piece.request) else _halves(session, piece)
    if not halves:
        yield piece.request
    for half in halves:
        yield from requests_for(session, half)


def answer_for(session: Session, piece: Piece) -> Analysis:
    caller = session.analyzer
    halves = [] if caller.fits(piece.request) or caller.cached(piece.request) else _halves(session, piece)
    if not halves:
        try:
            return caller.ask(piece.request, Analysis)
        except RequestFailed as failure:
            if failure.kind != "too long" or not (halves := _halves(session, piece)):
                raise
    first, second = (answer_for(session, half) for half in halves)
    summary, operations = f"{first.summary} {second.summary}", first.operations + second.operations
    answer = Analysis(summary, first.health + second.health, operations, first.thin + second.thin)
    caller.remember(piece.request, answer)
    return answer


def _halves(session: Session, piece: Piece) -> list[Piece]:
    """Cut between turns. Only a single turn that the model cannot take is cut inside."""
    passages = piece.passages
    if len(passages) == 1:
        text = passages[0].text
        if len(text) < _SHORTEST_SPLIT:
            return []
        middle = (
            next(
                (at for mark in ("\n", ". ", " ") if (at := text.find(mark, len(text) // 2, len(text) * 3 // 4)) > 0),
                len(text) // 2,
            )
            + 1
        )
        passages = [replace(passages[0], text=part) for part in (text[:middle], text[middle:])]
    total, length, cut = sum(len(passage.text) for passage in passages), 0, 0
    while cut < len(passages) - 1 and (not cut or length + len(passages[cut].text) // 2 < total // 2):
        length, cut = length + len(passages[cut].text), cut + 1
    return [_piece(session, piece.unit, part, render_unit(part)) for part in (passages[:cut], passages[cut:]) if part]


def _piece(session: Session, unit: Unit, passages: list[Passage], text: str) -> Piece:
    briefing, name = session.briefing, f"{unit.id}-{digest(text, 8)}"
    if not session.analyzer.backend.traits.is_model:
        return Piece(
            unit, passages, Request(name, "analyze", "", "", ANALYSIS_SCHEMA, material=briefing.material(passages))
        )
    branches = {branch: session.context.branches.standing(branch) for branch in sorted({p.branch for p in passages})}
    notes = {passage.source for passage in passages if passage.speaker == "note"}
    stale = briefing.stale_paths_in(notes)
    pairs = pairs_touching(notes, session.alike) if notes else []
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
    return Piece(
        unit,
        passages,
        Request(name, "analyze", briefing.system, prompt, ANALYSIS_SCHEMA, identity=digest(text + stale + alike)),
    )
