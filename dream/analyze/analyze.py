"""Analyzes units in parallel, and saves each answer as it arrives, so that a failure costs only its own unit."""

from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from tqdm import tqdm

from dream.analyze.briefing import Briefing
from dream.analyze.repair import mended, needs_repair, repair_request
from dream.analyze.workload import UnitReader, Workload
from dream.changes.describe import describe_change, describe_signal
from dream.changes.drafting import Drafted, draft_and_check, find_quote
from dream.checks.verify import unit_problem
from dream.llm.batches import go_through_batches
from dream.llm.client import Client
from dream.llm.cost import CapReached
from dream.llm.protocol import RequestFailed
from dream.proof.quotes import QuoteBook
from dream.schema.answers import Analysis, parse_answer, scrubbed
from dream.schema.corpus import Omission, Unit
from dream.schema.evidence import Signal
from dream.schema.spending import dollars
from dream.schema.turns import PROVES_NOTHING
from dream.util import records
from dream.util.errors import DreamError
from dream.util.files import write_private
from dream.util.text import count, one_line, printable
from dream.workspace.run import Proposal, Run, Sections

_MOST_LOOKED_UP = 12
"""This many of a unit's remarks get their look-ups."""


@dataclass(frozen=True)
class _Outcome:
    unit: Unit
    state: Literal["proposed", "empty", "failed", "declined"]
    problem: str = ""


def analyze(client: Client, briefing: Briefing, *, then_organize: bool = False) -> None:
    """Analyze the units that lack an answer. Raise if one still lacks it, unless the owner goes on without."""
    run, meter, workload = client.run, client.meter, Workload(client, briefing)
    if workload.later:
        client.console.say(
            f"This dream reads the store, the reports and the newest sessions. "
            f"It leaves {count(len(workload.later), 'unit')} for later dreams: "
            "--max-units changes that (0 for all), and `dream write-off` gives up the rest."
        )
    if workload.now:
        client.require_consent(workload.estimate(then_organize=then_organize))
        run.discard_plan()
        run.begin_with(client.traits.name)
    run.record_omissions(
        {unit.id: Omission("it is left for a later dream", is_accepted=True) for unit in workload.later}, workload.now
    )
    if workload.requests:
        meter.kept_for_organizer = workload.cost_after_analysis()
    try:
        go_through_batches(client, workload.requests)
        _report(client, _analyze_units(workload) if workload.now else [])
    except CapReached as stop:
        if not client.choice.partial:
            raise
        client.console.say(str(stop))
    finally:
        meter.kept_for_organizer = 0.0


def _report(client: Client, outcomes: list[_Outcome]) -> None:
    states = [outcome.state for outcome in outcomes]
    failed = [outcome for outcome in outcomes if outcome.state in ("failed", "declined")]
    if outcomes and client.traits.is_model:
        client.console.say(
            f"Analyzed {count(len(outcomes), 'unit')}: {states.count('proposed')} with proposals, "
            f"{states.count('empty')} with nothing to propose, {len(failed)} failed."
        )
    client.run.record_omissions({o.unit.id: Omission(o.problem, o.state == "declined") for o in failed})
    if failed and not client.choice.partial:
        listing = "".join(f"\n  {outcome.unit.label}: {outcome.problem}" for outcome in failed)
        raise DreamError(
            f"No answer for {count(len(failed), 'unit')}. "
            f"The other answers are saved, and the store is untouched.{listing}",
            f"`dream run --out {client.run.argument}` asks again for just these; --partial goes on without them.",
        )


def _analyze_units(workload: Workload) -> list[_Outcome]:
    client, outcomes = workload.reader.client, []
    arriving = client.in_parallel(partial(_analyze_unit, workload), workload.now)
    with (
        closing(arriving),
        tqdm(total=len(workload.now), desc="Analyzing", unit="unit", leave=False, disable=None) as bar,
    ):
        for outcome in arriving:
            outcomes.append(outcome)
            if client.traits.is_paid:
                bar.set_postfix_str(dollars(client.meter.spending.known_usd), refresh=False)
            bar.update()
    return outcomes


def _analyze_unit(workload: Workload, unit: Unit) -> _Outcome:
    reader = workload.reader
    run, traits, context = reader.client.run, reader.client.traits, reader.briefing.context
    piece = reader.whole_unit(unit)
    book, saved = QuoteBook(unit.id, piece.passages), None if unit_problem(run, unit) else run.proposal(unit)
    was_cached = saved.was_cached if saved and saved.repair_due else not workload.calls[unit.id]
    proposal = None
    try:
        # The operations are taken in their saved order, so that a resumed run asks for the very same repair.
        answer = (saved.answer if saved and saved.repair_due else Sections.of(reader.answer_for(piece))).joined()
        drafts = [draft_and_check(operation, book, context) for operation in answer.operations]
        proposal = _make_proposal(reader, unit, answer, drafts, book)
        if traits.is_model and needs_repair(drafts):
            _save_proposal(run, unit, replace(proposal, repair_due=True, was_cached=was_cached))
            repair = repair_request(drafts, book, reader.briefing, name=unit.id, source_digest=unit.sha256)
            drafts = mended(drafts, reader.client.analyzer.ask_for_repairs(repair), book, reader.briefing)
            proposal = _make_proposal(reader, unit, answer, drafts, book)
    except RequestFailed as failure:
        if proposal is None:
            return _Outcome(unit, "declined" if failure.kind == "refused" else "failed", str(failure))
    _save_proposal(run, unit, replace(proposal, was_cached=was_cached))
    return _Outcome(unit, "proposed" if proposal.changes else "empty")


def _make_proposal(
    reader: UnitReader, unit: Unit, answer: Analysis, drafts: list[Drafted], book: QuoteBook
) -> Proposal:
    traits, context = reader.client.traits, reader.briefing.context
    answer = parse_answer(scrubbed(answer, context.redactor), Analysis)
    proposal = Proposal(unit.id, unit.sha256, traits.name, traits.model, Sections.of(answer))
    proposal.changes = [draft.change for draft in drafts if draft.change]
    proposal.unproven = [draft.skipped(unit.label, context) for draft in drafts if not draft.change]
    for remark in answer.thin:
        found = (find_quote(quote, book, context) for quote in remark.quotes)
        # A note's words can show both sides of a contradiction.
        evidence = [item for item in found if item and item.id and item.speaker not in PROVES_NOTHING - {"note"}]
        kind = remark.kind.lower() if evidence else "unclear"
        lookups = remark.lookups if sum(bool(s.lookups) for s in proposal.signals) < _MOST_LOOKED_UP else []
        proposal.signals.append(
            Signal(kind, one_line(remark.subject, 200), one_line(remark.detail, 500), evidence, lookups)
        )
    return proposal


def _save_proposal(run: Run, unit: Unit, proposal: Proposal) -> None:
    write_private(run.proposal_path(unit).with_suffix(".md"), _as_page(unit, proposal), durable=False)
    records.save(run.proposal_path(unit), proposal, durable=False)


def _as_page(unit: Unit, proposal: Proposal) -> str:
    updated, retired, added = list[str](), list[str](), list[str]()
    for change in proposal.changes:
        section = updated if change.footprint().edits else retired if change.footprint().removes else added
        section.append("\n  ".join(describe_change(change)))
    sections = {
        "Store health": [one_line(remark) for remark in proposal.answer.health],
        "Entries to update": updated,
        "Entries to retire": retired,
        "Facts missing from the store": added,
        "Where the evidence was too thin": [
            *("\n  ".join(describe_signal(signal)) for signal in proposal.signals),
            *(f"Unproven: {skipped.action} {skipped.note}: {skipped.why}" for skipped in proposal.unproven),
        ],
    }
    parts = [f"# {unit.label}", one_line(proposal.answer.summary)]
    for title, items in sections.items():
        parts += [f"## {title}", "\n".join(f"- {item}" for item in items) or "Nothing."]
    return printable("\n\n".join(parts)) + "\n"
