"""One call per unit, in parallel. Each answer is saved as it arrives, so a failure costs only its own unit."""

from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace
from typing import Literal

from tqdm import tqdm

from dream.analyze.agenda import Agenda, cost_after_analysis, estimate, make_agenda
from dream.analyze.batch import go_through_batches
from dream.analyze.meter import CapReached
from dream.analyze.pieces import answer_for, whole_unit
from dream.analyze.proposals import make_proposal, save_proposal
from dream.analyze.repair import mended, needs_repair, repair_request
from dream.analyze.session import Session
from dream.base.errors import DreamError
from dream.base.text import count
from dream.data.manifest import Unit
from dream.data.omissions import Omission
from dream.data.spending import dollars
from dream.gates.verify import unit_problem
from dream.models.protocol import AnswerPending, RequestFailed
from dream.proof.judge import judge
from dream.proof.quotes import QuoteBook


@dataclass(frozen=True)
class _Outcome:
    unit: Unit
    state: Literal["proposed", "empty", "failed", "refused", "waiting"]
    request: str = ""
    problem: str = ""


def analyze(session: Session, then_organize: bool = False) -> None:
    """Does only what is missing. Raises if a unit is still without an answer, unless the owner goes on without."""
    run, meter, agenda = session.run, session.analyzer.meter, make_agenda(session)
    if agenda.later:
        session.console.say(
            f"This dream reads the store, the reports and the newest sessions. "
            f"It leaves {count(len(agenda.later), 'unit')} for later dreams: "
            "--max-units changes that (0 for all), and `dream write-off` gives up the rest."
        )
    if agenda.now:
        session.require_consent(estimate(session, agenda, then_organize))
        run.discard_plan()
        run.begin_with(session.analyzer.backend.traits.name)
    run.record_omissions(
        {unit.id: Omission("it is left for a later dream", is_accepted=True) for unit in agenda.later}, agenda.now
    )
    if agenda.requests:
        meter.kept_for_organizer = cost_after_analysis(session, agenda)
    try:
        go_through_batches(session, agenda.requests)
        _report(session, _in_parallel(session, agenda) if agenda.now else [])
    except CapReached as stop:
        if not session.choice.partial:
            raise
        session.console.say(str(stop))
    finally:
        meter.kept_for_organizer = 0.0


def _report(session: Session, outcomes: list[_Outcome]) -> None:
    if waiting := {outcome.request: outcome.problem for outcome in outcomes if outcome.state == "waiting"}:
        raise session.awaiting(waiting)
    states = [outcome.state for outcome in outcomes]
    failed = [outcome for outcome in outcomes if outcome.state in ("failed", "refused")]
    if outcomes:
        session.console.say(
            f"Analyzed {count(len(outcomes), 'unit')}: {states.count('proposed')} with proposals, "
            f"{states.count('empty')} with nothing to propose, {len(failed)} failed."
        )
    session.run.record_omissions({o.unit.id: Omission(o.problem, o.state == "refused") for o in failed})
    if failed and not session.choice.partial:
        listing = "".join(f"\n  {outcome.unit.label}: {outcome.problem}" for outcome in failed)
        raise DreamError(
            f"No answer for {count(len(failed), 'unit')}. "
            f"The other answers are saved, and the store is untouched.{listing}",
            f"`dream run --out {session.run.argument}` asks again for just these; --partial goes on without them.",
        )


def _in_parallel(session: Session, agenda: Agenda) -> list[_Outcome]:
    traits, outcomes = session.analyzer.backend.traits, []
    progress = tqdm(total=len(agenda.now), desc="Analyzing", unit="unit", leave=False, disable=None)
    with progress, ThreadPoolExecutor(session.jobs if traits.destination else 1) as pool:
        try:
            futures = [pool.submit(_analyze_unit, session, unit, not agenda.calls[unit.id]) for unit in agenda.now]
            for future in as_completed(futures):
                outcomes.append(future.result())
                if traits.is_paid:
                    progress.set_postfix_str(dollars(session.analyzer.meter.spending.known_usd), refresh=False)
                progress.update()
        except BaseException:
            # Calls in flight are paid for, so they finish and are saved; no other begins.
            session.analyzer.stopped.set()
            pool.shutdown(cancel_futures=True)
            raise
    return outcomes


def _analyze_unit(session: Session, unit: Unit, needs_no_call: bool) -> _Outcome:
    run, traits, context = session.run, session.analyzer.backend.traits, session.context
    piece = whole_unit(session, unit)
    book, saved = QuoteBook(unit.id, piece.passages), None if unit_problem(run, unit) else run.proposal(unit)
    was_cached = saved.was_cached if saved and saved.repair_due else needs_no_call
    proposal = None
    try:
        answer = saved.answer.joined() if saved and saved.repair_due else answer_for(session, piece)
        verdicts = [judge(operation, book, context) for operation in answer.operations]
        proposal = make_proposal(unit, answer, verdicts, book, traits, context)
        if traits.is_model and needs_repair(verdicts):
            save_proposal(run, unit, replace(proposal, repair_due=True, was_cached=was_cached))
            repair = repair_request(unit.id, unit.sha256, verdicts, book, session.briefing)
            verdicts = mended(verdicts, session.analyzer.ask_for_repairs(repair), book, session.briefing)
            proposal = make_proposal(unit, answer, verdicts, book, traits, context)
    except (AnswerPending, RequestFailed) as failure:
        if traits.answers_later:
            return _Outcome(unit, "waiting", failure.request, str(failure))
        if proposal is None:
            is_refusal = isinstance(failure, RequestFailed) and failure.kind == "refused"
            return _Outcome(unit, "refused" if is_refusal else "failed", failure.request, str(failure))
    save_proposal(run, unit, replace(proposal, was_cached=was_cached))
    return _Outcome(unit, "proposed" if proposal.changes else "empty")
