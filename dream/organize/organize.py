"""Makes the plan: one organizer and a second reader, then code settles, repairs and fits what they let stand."""

from itertools import islice

from dream.analyze.briefing import Briefing
from dream.analyze.client import Client
from dream.base import records
from dream.base.dates import now
from dream.changes.change import Change
from dream.changes.index_repair import index_repairs
from dream.changes.replay import replay
from dream.gates.verify import go_on_without_missing, require_verified
from dream.journal.decisions import Decisions
from dream.organize.arrange import Organizer, proposals_to_restore
from dream.organize.findings import Findings, gather
from dream.organize.fit import fit_index
from dream.organize.notices import lapsed_notices, notices
from dream.organize.offers import MOST_OFFERS, rule_offers
from dream.organize.overview import Overview, survey
from dream.organize.reports import write_reports
from dream.organize.second_reading import SecondReader
from dream.organize.settle import settle
from dream.organize.waiting import keep_waiting, out_of_reach
from dream.workspace.proposal import Plan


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
    kept = out_of_reach(findings.lapsed, workspace, context)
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
    overview = survey(workspace, run, plan, context)
    plan.notices = [
        *findings.notices,
        *lapsed_notices(findings.lapsed, kept),
        *notices(overview, briefing, findings.health),
    ]
    write_reports(overview, context.redactor)
    records.save(run.plan_path, plan)
    keep_waiting(state, run, plan, ledger, kept)
    return overview


def _assemble(client: Client, briefing: Briefing, arranged: list[Change], findings: Findings) -> list[Change]:
    store, workspace, decisions = briefing.context.store, client.workspace, Decisions.of(client.workspace.state)

    def not_rejected(changes: list[Change]) -> list[Change]:
        rejected = {change.id: old for change in changes if (old := decisions.rejection_of(change))}
        for change in changes:
            if old := rejected.get(change.id):
                findings.declined.append(
                    change.set_back(f"you turned down {old.id} before, and there is no newer evidence")
                )
        return [change for change in changes if change.id not in rejected]

    offers = (offer for offer in rule_offers(client.run, briefing.context) if not decisions.rejection_of(offer))
    wanted = [*islice(offers, MOST_OFFERS), *not_rejected(arranged)]
    # Verdicts come first, so that a misreading outranks nothing. What settling rewords is read again.
    reader = SecondReader(client, briefing, findings)
    upheld = reader.read(wanted)
    upheld += reader.read(not_rejected(proposals_to_restore(findings, wanted, upheld)))
    settled, outranked = settle(upheld, store)
    findings.declined += outranked
    settled, places = reader.read(settled), {change.id: place for place, change in reversed(list(enumerate(wanted)))}
    ready = [change for change in settled if not change.hold]
    held = sorted((change for change in settled if change.hold), key=lambda change: places.get(change.id, 0))
    ready += not_rejected(index_repairs(store, replay(store, ready).store, briefing.context.repository))
    result = replay(store, ready)
    if fitting := not_rejected(
        fit_index(result.store, workspace.budget, workspace.settings.pinned, client.run.manifest.opened)
    ):
        result = replay(store, ready + fitting)
    findings.declined += [change.set_back(why) for change, why in result.held]
    return [change for change, _ in result.made] + held
