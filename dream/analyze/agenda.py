"""Which units a command analyzes now, and which it leaves for a later dream."""

from dataclasses import dataclass, replace

from dream.analyze.estimate import Estimate
from dream.analyze.meter import SMALLEST_USEFUL_OUTPUT
from dream.analyze.pieces import requests_for, whole_unit
from dream.analyze.session import Session
from dream.base.errors import DreamError
from dream.data.manifest import Unit
from dream.data.schemas import ARRANGEMENT_SCHEMA, READINGS_SCHEMA
from dream.gates.verify import corpus_problem, unit_problem
from dream.models.protocol import Request
from dream.proof.verdicts import lacks_verdict

DEFAULT_SLICE = 50
"""Units a dream, where calls draw on a subscription."""
_FINDINGS_A_UNIT = 1_250
_CHANGES_A_UNIT, _CHARACTERS_A_CHANGE = 1.5, 5_000
"""What the second reader is expected to be shown."""


@dataclass(frozen=True)
class Agenda:
    now: list[Unit]
    later: list[Unit]
    calls: dict[str, list[Request]]
    """For each unit of `now`, what is not in the cache."""

    @property
    def requests(self) -> list[Request]:
        return [request for requests in self.calls.values() for request in requests]


def make_agenda(session: Session) -> Agenda:
    run, traits = session.run, session.analyzer.backend.traits
    for unit in run.manifest.units:
        if problem := corpus_problem(run, unit):
            raise DreamError(f"In {run.folder}, {problem}.", "Start a new run with `dream run --new`.")
    omitted, room = run.omissions().units, _most_units(session)
    agenda = Agenda([], [], {})
    # The store and the reports first, then the newest sessions, so that each slice is worth reviewing alone.
    for unit in sorted(run.manifest.units, key=lambda unit: (unit.kind != "session", unit.time), reverse=True):
        omission = omitted.get(unit.id)
        stays_out = omission and (omission.is_accepted or (omission.was_refused and session.choice.partial))
        if not _lacks_answer(session, unit) or (stays_out and session.choice.max_units is None):
            continue
        is_asked = traits.is_model and bool(unit_problem(run, unit) or not run.proposal(unit).repair_due)
        requests = list(requests_for(session, whole_unit(session, unit))) if is_asked else []
        if requests and room is not None and room <= 0:
            agenda.later.append(unit)
            continue
        agenda.now.append(unit)
        agenda.calls[unit.id] = requests
        room = room - 1 if requests and room is not None else room
    return agenda


def estimate(session: Session, agenda: Agenda, then_organize: bool) -> Estimate:
    result, is_model = session.new_estimate(), session.analyzer.backend.traits.is_model
    result.units, result.later_units = len(agenda.now), len(agenda.later)
    result.cached_units = sum(not requests for requests in agenda.calls.values()) if is_model else 0
    result.add(session.analyzer, agenda.requests, session.jobs, session.choice.batch)
    if then_organize and is_model:
        result.add(session.organizer, _likely_later_requests(session, agenda, len(agenda.requests)))
    return result


def _likely_organizer_request(session: Session, agenda: Agenda) -> Request:
    """A stand-in of about the right size: the real one cannot be made until the analyzers have answered."""
    findings = " " * min(_FINDINGS_A_UNIT * (len(agenda.now) + 3), session.briefing.room.findings)
    return Request(
        "organize", "organize", session.briefing.system, findings, ARRANGEMENT_SCHEMA, SMALLEST_USEFUL_OUTPUT
    )


def likely_second_readings(session: Session, new_changes: int) -> list[Request]:
    """Stand-ins likewise, for so many new changes and for those that wait without a verdict."""
    unread = sum(lacks_verdict(change, session.context) for change in session.workspace.state.ledger().waiting)
    size, room = (new_changes + unread) * _CHARACTERS_A_CHANGE, session.briefing.room.second_reading
    system = session.briefing.second_reader
    return [
        Request("", "second-reading", system, " " * min(room, size - done), READINGS_SCHEMA, SMALLEST_USEFUL_OUTPUT)
        for done in range(0, size, room)
    ]


def cost_after_analysis(session: Session, agenda: Agenda) -> float:
    """What to keep of the cap for the organizer, and for the second reading of as much as the cap can pay for."""
    meter, left, affordable = session.analyzer.meter, session.analyzer.meter.room(), 0
    for request in agenda.requests:
        left -= meter.worst_cost(replace(request, max_tokens=SMALLEST_USEFUL_OUTPUT), session.analyzer.backend.traits)
        affordable += left > 0
    later = _likely_later_requests(session, agenda, affordable)
    return sum(meter.worst_cost(request, session.organizer.backend.traits) for request in later)


def _likely_later_requests(session: Session, agenda: Agenda, analyzed: int) -> list[Request]:
    readings = likely_second_readings(session, round(analyzed * _CHANGES_A_UNIT))
    return [_likely_organizer_request(session, agenda), *readings] if agenda.requests else readings


def _lacks_answer(session: Session, unit: Unit) -> bool:
    if unit_problem(session.run, unit):
        return True
    proposal = session.run.proposal(unit)
    return proposal.repair_due or (proposal.backend == "rules" and session.analyzer.backend.traits.is_model)


def _most_units(session: Session) -> int | None:
    """How many more units this run may send. It holds for the run, however often that is resumed."""
    given = (session.choice.max_units, session.workspace.settings.max_units)
    limit = next(
        (n for n in given if n is not None), DEFAULT_SLICE if session.analyzer.backend.traits.uses_allowance else 0
    )
    answered = sum(
        session.run.proposal_path(unit).exists() and not session.run.proposal(unit).was_cached
        for unit in session.run.manifest.units
        if not _lacks_answer(session, unit)
    )
    return limit - answered if limit else None
