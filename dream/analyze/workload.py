"""Works out which units a command analyzes now, and puts each to the model, in pieces if it is too long."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from dream.analyze.briefing import LOOK_UP_ROUNDS, Briefing
from dream.analyze.semantic import alike_pairs
from dream.changes.prove import lacks_verdict
from dream.checks.verify import corpus_problem, unit_problem
from dream.llm.client import Client
from dream.llm.cost import SMALLEST_USEFUL_OUTPUT, Estimate
from dream.llm.protocol import Material, Request, RequestFailed
from dream.llm.schemas import ANALYSIS_SCHEMA, ARRANGEMENT_SCHEMA, READINGS_SCHEMA, TRIMMING_SCHEMA
from dream.schema.answers import Analysis
from dream.schema.corpus import Unit, parse_unit, render_unit
from dream.schema.turns import Passage
from dream.store.markdown.loaded import measure
from dream.util.errors import DreamError
from dream.util.text import digest

_SHORTEST_SPLIT = 600
_MOST_ALIKE_PAIRS = 40
_DEFAULT_MOST_UNITS = 50
"""A dream reads this many units if its calls draw on a subscription."""
# What later calls are expected to be shown, as measured on real histories.
_FINDINGS_A_CHARACTER, _LEAST_FINDINGS = 0.18, 5_000
_READ_FOR_A_CHANGE, _CHARACTERS_A_CHANGE = 16_000, 2_400


class Workload:
    """The workload is the units that a command analyzes now, and those that it leaves for a later dream."""

    def __init__(self, client: Client, briefing: Briefing) -> None:
        self._client, self._briefing = client, briefing
        self.reader = reader = UnitReader(client, briefing)
        self.now: list[Unit] = []
        self.later: list[Unit] = []
        self.calls: dict[str, list[Request]] = {}
        """Each unit of `now` maps to its requests that are not in the cache."""
        run, choice = client.run, client.choice
        for unit in run.manifest.units:
            if problem := corpus_problem(run, unit):
                raise DreamError(f"In {run.folder}, {problem}.", "Start a new run with `dream run --new`.")
        omitted, units_left = run.omissions().units, self._most_units()
        for unit in sorted(run.manifest.units, key=_precedence, reverse=True):
            omission = omitted.get(unit.id)
            stays_out = omission and (omission.is_accepted or (omission.was_declined and choice.partial))
            if not self._lacks_answer(unit) or (stays_out and choice.max_units is None):
                continue
            is_asked = client.traits.is_model and bool(unit_problem(run, unit) or not run.proposal(unit).repair_due)
            requests = list(reader.requests_for(reader.whole_unit(unit))) if is_asked else []
            if requests and units_left <= 0:
                self.later.append(unit)
                continue
            self.now.append(unit)
            self.calls[unit.id] = requests
            units_left -= bool(requests)

    @property
    def requests(self) -> list[Request]:
        return [request for requests in self.calls.values() for request in requests]

    def estimate(self, *, then_organize: bool) -> Estimate:
        client, result = self._client, self._client.new_estimate()
        result.units, result.later_units = len(self.now), len(self.later)
        result.cached_units = sum(not requests for requests in self.calls.values()) if client.traits.is_model else 0
        client.analyzer.add_to(result, self.requests, jobs=client.jobs, batched=client.choice.batch)
        if then_organize and client.traits.is_model:
            look_ups = likely_look_ups(self._briefing, _findings_from(self.requests)) if self.requests else []
            client.organizer.add_to(result, self._likely_later_requests(self.requests) + look_ups)
        return result

    def cost_after_analysis(self) -> float:
        """Return what to keep of the cap for the organizer, and for a second reading of what the cap can pay for."""
        meter, left, affordable = self._client.meter, self._client.meter.room(), list[Request]()
        for request in self.requests:
            left -= meter.worst_cost(replace(request, max_tokens=SMALLEST_USEFUL_OUTPUT), self._client.traits)
            affordable += [request] * (left > 0)
        later = self._likely_later_requests(affordable)
        return meter.reserve_for(later, self._client.organizer.traits)

    def _likely_later_requests(self, analyzed: list[Request]) -> list[Request]:
        """Return stand-ins of about the right size: the real ones cannot be made until the analyzers have answered."""
        briefing = self._briefing
        changes = sum(math.ceil(len(request.prompt) / _READ_FOR_A_CHANGE) for request in analyzed)
        readings = likely_second_readings(self._client, briefing, changes)
        if not (size := measure(briefing.context.store)).fits(self._client.workspace.budget) and not size.is_injected:
            index = " " * min(size.characters, briefing.limits.findings)
            readings += [Request("", "trim", "", index, TRIMMING_SCHEMA, SMALLEST_USEFUL_OUTPUT)] * bool(self.requests)
        if not self.requests:
            return readings
        findings, most = _findings_from(analyzed), briefing.limits.findings
        calls = math.ceil(findings / slice_length(findings, most))
        prompt = " " * min(findings, most)
        organizing = Request("", "organize", briefing.system(), prompt, ARRANGEMENT_SCHEMA, SMALLEST_USEFUL_OUTPUT)
        return [organizing] * calls + readings

    def _lacks_answer(self, unit: Unit) -> bool:
        if unit_problem(self._client.run, unit):
            return True
        proposal = self._client.run.proposal(unit)
        return proposal.repair_due or (proposal.backend == "rules" and self._client.traits.is_model)

    def _most_units(self) -> float:
        """Return how many more units this run may send. The limit holds however often the run is resumed."""
        client, run = self._client, self._client.run
        given = (client.choice.max_units, client.workspace.settings.max_units)
        limit = next((n for n in given if n is not None), _DEFAULT_MOST_UNITS if client.traits.uses_allowance else 0)
        answered = sum(
            run.proposal_path(unit).exists() and not run.proposal(unit).was_cached
            for unit in run.manifest.units
            if not self._lacks_answer(unit)
        )
        return limit - answered if limit else float("inf")


def _precedence(unit: Unit) -> tuple[bool, str, bool]:
    """The store and the reports come first, then the newest talk, so that each slice is worth reviewing alone."""
    return unit.kind not in ("session", "owner"), unit.time, unit.kind == "owner"


def _findings_from(analyzed: list[Request]) -> int:
    return max(_LEAST_FINDINGS, round(sum(len(request.prompt) for request in analyzed) * _FINDINGS_A_CHARACTER))


def slice_length(findings: int, room: int) -> int:
    """Return how much of the findings one call of the organizer takes. A slice leaves room for what came before it."""
    return room if findings <= room * 9 // 10 else room * 3 // 5


def likely_look_ups(briefing: Briefing, findings: int) -> list[Request]:
    """Return stand-in requests for the organizer's rounds of look-ups, after findings of that size."""
    found, system = " " * (min(findings, briefing.limits.findings) // 2), briefing.system(whole_store=False)
    request = Request("", "organize", system, found, ARRANGEMENT_SCHEMA, SMALLEST_USEFUL_OUTPUT)
    return [request] * LOOK_UP_ROUNDS if briefing.context.shows_source else []


def likely_second_readings(client: Client, briefing: Briefing, new_changes: int) -> list[Request]:
    """Return stand-in requests for so many new changes, and for those that wait without a verdict."""
    unread = sum(lacks_verdict(change, briefing.context) for change in client.workspace.state.ledger().waiting)
    size, most = (new_changes + unread) * _CHARACTERS_A_CHANGE, briefing.limits.second_reading
    prompts = (" " * min(most, size - done) for done in range(0, size, most))
    return [
        Request("", "second-reading", briefing.second_reader, prompt, READINGS_SCHEMA, SMALLEST_USEFUL_OUTPUT)
        for prompt in prompts
    ]


@dataclass(frozen=True)
class _Piece:
    unit: Unit
    passages: list[Passage]
    request: Request


class UnitReader:
    """The reader puts a unit to the model as one request, or as several if the model cannot take it whole."""

    def __init__(self, client: Client, briefing: Briefing) -> None:
        self.client, self.briefing, self._model = client, briefing, client.analyzer

    def whole_unit(self, unit: Unit) -> _Piece:
        text = self.client.run.unit_text(unit)
        return self._piece(unit, parse_unit(text), text)

    def requests_for(self, piece: _Piece) -> Iterator[Request]:
        """Yield the calls that the piece still needs."""
        if self._model.cached(piece.request):
            return
        halves = [] if self._model.fits(piece.request) else self._halves(piece)
        if not halves:
            yield piece.request
        for half in halves:
            yield from self.requests_for(half)

    def answer_for(self, piece: _Piece) -> Analysis:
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

    def _halves(self, piece: _Piece) -> list[_Piece]:
        return [self._piece(piece.unit, part, render_unit(part)) for part in _cut_in_two(piece.passages) if part]

    def _piece(self, unit: Unit, passages: list[Passage], text: str) -> _Piece:
        briefing, name = self.briefing, f"{unit.id}-{digest(text, 8)}"
        if not self.client.traits.is_model:
            request = Request(name, "analyze", "", "", ANALYSIS_SCHEMA, material=Material(passages, briefing.context))
            return _Piece(unit, passages, request)
        branches = {name: briefing.context.branches.standing(name) for name in sorted({p.branch for p in passages})}
        notes = {passage.source for passage in passages if passage.speaker == "note"}
        stale = briefing.findings_in(notes)
        pairs = [pair for pair in self._alike if not notes.isdisjoint(pair)][:_MOST_ALIKE_PAIRS] if notes else []
        alike = briefing.clean("\n".join(" and ".join(pair) for pair in pairs))
        paired = [path for pair in pairs for path in pair]
        # The organizer drops what the instruction files say already, so the readers of sessions need not see them.
        system = briefing.system(whole_store=not notes, instructions=bool(notes))
        prompt = briefing.prompts.render(
            "analyze",
            unit=unit,
            text=text,
            related=briefing.notes_beside(text, notes, paired) if notes else briefing.related(text),
            may_look_up=briefing.context.shows_source,
            alike=alike,
            stale=stale,
            branches={branch: standing for branch, standing in branches.items() if standing != "merged"},
        )
        identity = digest(text + stale + alike)
        request = Request(name, "analyze", system, prompt, ANALYSIS_SCHEMA, identity=identity)
        return _Piece(unit, passages, request)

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
