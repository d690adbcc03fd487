"""Makes the plan: one organizer and a second reader, then code settles, repairs and fits what they let stand."""

import time
from dataclasses import replace
from functools import partial
from itertools import islice

from dream.analyze.briefing import Briefing
from dream.changes.change import Change
from dream.changes.kinds.index_repair import index_repairs
from dream.changes.replay import held_for_room, replay
from dream.checks.verify import go_on_without_missing, require_verified
from dream.journal.decisions import Decisions
from dream.journal.ledger import Ledger, count_as_ended, count_as_read
from dream.journal.state import State
from dream.journal.transaction import transaction
from dream.llm.client import Client
from dream.organize.findings import Findings, gather
from dream.organize.index_plan import index_changes
from dream.organize.notices import lapsed_notices, notices
from dream.organize.offers import MOST_OFFERS, rule_offers
from dream.organize.organizer import Organizer, proposals_to_restore
from dream.organize.report import Overview, write_reports
from dream.organize.second_reading import SecondReader
from dream.organize.settle import settle
from dream.proof.context import Context
from dream.schema.evidence import Signal
from dream.util import records
from dream.util.dates import from_epoch, is_before, now
from dream.util.git import ask_git, literal
from dream.util.paths import is_within
from dream.workspace.run import Plan, Run
from dream.workspace.workspace import Workspace

_MOST_REMEMBERED_OTHERS = 100
_GRACE_SECONDS = 30 * 86_400


def organize(client: Client, briefing: Briefing) -> Overview:
    run, workspace, context = client.run, client.workspace, briefing.context
    if client.choice.partial:
        go_on_without_missing(run)
    require_verified(run)
    state, ledger = workspace.state, workspace.state.ledger()
    findings = gather(run, ledger, Decisions.of(state), context)
    summary, arranged = Organizer(client, briefing, findings).arrange()
    changes = _assemble(client, briefing, arranged, findings)
    traits, repository = client.organizer.traits, context.repository
    kept = _out_of_reach(findings.lapsed, workspace, context)
    plan = Plan(
        created=now(),
        backend=traits.name,
        model=traits.model,
        summary=summary,
        branch=repository.branch,
        commit=repository.commit,
        read_by_model=findings.read_by_model and (traits.is_model or bool(run.manifest.units)),
        changes=changes,
        declined=findings.declined,
        unproven=findings.unproven,
        signals=findings.signals,
    )
    overview = Overview(workspace, run, plan, context)
    plan.notices = [
        *findings.notices,
        *lapsed_notices(findings.lapsed, kept),
        *notices(overview, briefing, [] if traits.is_model else findings.health),
    ]
    write_reports(overview, context.redactor)
    records.save(run.plan_path, plan)
    _keep_waiting(state, run, plan, ledger, kept)
    return overview


def _assemble(client: Client, briefing: Briefing, arranged: list[Change], findings: Findings) -> list[Change]:
    store, workspace, decisions = briefing.context.store, client.workspace, Decisions.of(client.workspace.state)
    not_refused = partial(findings.not_refused, decisions)
    offers = (offer for offer in rule_offers(client.run, briefing.context) if not decisions.rejection_of(offer))
    wanted = [*islice(offers, MOST_OFFERS), *not_refused(arranged)]
    # Verdicts come first, so that a misreading outranks nothing. What settling rewords is read again.
    reader = SecondReader(client, briefing, findings)
    upheld = reader.read(wanted)
    upheld += reader.read(not_refused(proposals_to_restore(findings, wanted, upheld)))
    settled, outranked = settle(upheld, store)
    findings.declined += outranked
    settled, places = reader.read(settled), {change.id: place for place, change in reversed(list(enumerate(wanted)))}
    ready = [change for change in settled if not change.hold]
    held = sorted((change for change in settled if change.hold), key=lambda change: places.get(change.id, 0))
    repairs = not_refused(index_repairs(store, replay(store, ready).store, briefing.context.repository))
    planned = ready + held + index_changes(client, briefing, findings, ready + held, repairs)
    planned = held_for_room(store, planned, workspace.budget)
    result = replay(store, [change for change in planned if not change.hold])
    blocked = []
    for change, why in result.held:
        # Its source will count as read, so nothing would propose it again once the file can be written.
        if change in result.blocked and not change.is_made_afresh():
            blocked.append(change.but(hold="wait", hold_reason=why))
        else:
            findings.declined.append(change.skipped(why))
    return [change for change, _ in result.made] + blocked + [change for change in planned if change.hold]


def _keep_waiting(state: State, run: Run, plan: Plan, earlier: Ledger, kept: list[Change]) -> None:
    """Let the plan's changes wait. What was decided since `earlier`, the ledger as planning began, stands.

    Harnesses delete old transcripts, so what waits must not depend on them or on its run.
    """
    with transaction(state) as write:
        ledger = write.ledger
        decided, joined = write.decided_since(earlier), {change.id for change in earlier.waiting}
        planned = {change.id: change for change in plan.changes if change.id not in decided}
        others = {change.id: change for change in ledger.waiting if change.id in decided or change.id not in joined}
        others |= _on_hold([change for change in kept if change in ledger.waiting], decided)
        waiting = planned | {name: change for name, change in others.items() if name not in planned}
        write.replace_waiting(waiting.values(), decided)
        ledger.signals = _remembered(ledger.signals + plan.signals)
        ledger.last_run = str(run.folder)
        if all(change.hold for change in plan.changes):
            marks = run.marks_read()
            count_as_read(ledger.read, marks, plan.read_by_model)
            count_as_ended(ledger.read, run.manifest, marks)
        write.save_ledger()


def _out_of_reach(lapsed: list[Change], workspace: Workspace, context: Context) -> list[Change]:
    """Return the lapsed changes that may hold again, once their note is back or the default branch is checked out.

    Their sources count as read, so nothing would propose them anew. A note that is on no branch gets a time of grace.
    """
    store, repository = context.store, context.repository
    if not lapsed:
        return []

    def git(*arguments: str) -> str:
        is_in_project = is_within(store.root, workspace.project.root)
        return (ask_git(store.root, *arguments) or "").strip() if is_in_project else ""

    is_elsewhere = git("branch", "--show-current") != repository.branch
    if is_elsewhere and git("diff", "--name-only", repository.commit, "--", "."):
        return lapsed

    def may_come_back(change: Change) -> bool:
        is_recent = is_before(from_epoch(time.time() - _GRACE_SECONDS), change.proved_at)
        return is_recent or bool(git("rev-list", "-1", "--branches", "--not", "HEAD", "--", literal(change.note)))

    missing = (change for change in lapsed if change.note != change.footprint().creates and change.note not in store)
    return [change for change in missing if not store.place_on_shelf(change.note) and may_come_back(change)]


def _on_hold(changes: list[Change], decided: set[str]) -> dict[str, Change]:
    reason = "its note is missing, or differs on this branch"
    return {c.id: c.but(hold="wait", hold_reason=reason) for c in changes if c.id not in decided}


def _remembered(signals: list[Signal]) -> list[Signal]:
    """Return every reversal, and the latest of the other signals, each once."""
    worthy = (replace(signal, lookups=[]) for signal in signals if signal.is_worth_carrying)
    unique = sorted({(s.kind, *sorted(e.id for e in s.evidence)): s for s in worthy}.values(), key=lambda s: s.time)
    others = [signal for signal in unique if signal.kind != "reversal"]
    return [signal for signal in unique if signal.kind == "reversal"] + others[-_MOST_REMEMBERED_OTHERS:]
