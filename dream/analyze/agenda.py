"""Which units a command analyzes now, and which it leaves for a later dream."""

from dataclasses import dataclass

from dream.analyze.estimate import Estimate
from dream.analyze.meter import SMALLEST_USEFUL_OUTPUT
from dream.analyze.pieces import requests_for, whole_unit
from dream.analyze.session import Session
from dream.base.errors import DreamError
from dream.data.manifest import Unit
from dream.data.schemas import ARRANGEMENT_SCHEMA
from dream.gates.verify import corpus_problem, unit_problem
from dream.models.protocol import Request

DEFAULT_SLICE = 50
"""Units a dream, where calls draw on a subscription."""
_FINDINGS_A_UNIT = 1_250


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
    if then_organize and agenda.requests:
        result.add(session.organizer, [likely_organizer_request(session, agenda)])
    return result


def likely_organizer_request(session: Session, agenda: Agenda) -> Request:
    """A stand-in of about the right size: the real one cannot be made until the analyzers have answered."""
    findings = " " * min(_FINDINGS_A_UNIT * (len(agenda.now) + 3), session.briefing.room.findings)
    return Request(
        "organize", "organize", session.briefing.system, findings, ARRANGEMENT_SCHEMA, SMALLEST_USEFUL_OUTPUT
    )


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
