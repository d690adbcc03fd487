"""Plans the index around a dream's other changes: repairs first, then editing, and a sub-index as the last resort."""

from dream.analyze.briefing import Briefing
from dream.changes.change import Change
from dream.changes.kinds.delisted import shelving, taken_off
from dream.changes.kinds.index_repair import ListNote
from dream.changes.prove import prove
from dream.changes.replay import replay
from dream.journal.decisions import Decisions
from dream.llm.client import Client
from dream.organize.findings import Findings
from dream.organize.fit import Ages, folds, list_or_spill, offered_moves
from dream.organize.trim import Trimmer
from dream.proof.objection import Objection
from dream.store.layout import is_sub_index
from dream.store.markdown.index import index_of
from dream.store.markdown.loaded import measure
from dream.store.store import Store


def index_changes(
    client: Client, briefing: Briefing, findings: Findings, others: list[Change], repairs: list[Change]
) -> list[Change]:
    """Each step works on the store as a yes to all before it would leave it, so that a second dream adds nothing."""
    context, budget, decisions = briefing.context, client.workspace.budget, Decisions.of(client.workspace.state)
    others = [change for change in others if change.hold != "wait"]
    unlisted = {c.note: c for c in repairs if isinstance(c, ListNote) and not is_sub_index(c.note)}
    planned = [change for change in repairs if unlisted.get(change.note) is not change]

    def ages() -> Ages:
        store = replay(context.store, others + planned).store
        return Ages(store, context.dating, client.run.manifest.opened, client.workspace.settings.pinned)

    def offer(changes: list[Change]) -> None:
        for change in findings.not_refused(decisions, changes):
            try:
                planned.append(prove(change, context))
            except Objection as objection:
                findings.unproven.append(change.skipped(objection, "the fitting of the index"))

    delisted = _delisted(context.store, list(unlisted), decisions)
    # That a note follows a rename is no sign that it is in use.
    spoken_for = {path for change in others if change.review_group() != "moved" for path in change.footprint().files}
    if unused := [path for path in delisted if path not in spoken_for]:
        offer(shelving(ages().store, unused, decisions.rejected))
    so_far = ages()
    if not (size := measure(so_far.store)).fits(budget) and not size.is_injected:
        if client.traits.is_model:
            planned += Trimmer(client, briefing, others + planned, so_far).trim(findings)
        else:
            taken = {text for change in [*others, *decisions.rejected] for text in change.footprint().index_lines}
            offer(offered_moves(context.store, size.beyond(budget.with_room), taken))
        so_far = ages()
    new = [unlisted[path] for path in sorted(unlisted.keys() - delisted - index_of(so_far.store).targets)]
    offer(list_or_spill(so_far, [change for change in new if change.note in so_far.store], budget))
    offer(folds(ages().store, budget))
    return planned


def _delisted(store: Store, unlisted: list[str], decisions: Decisions) -> list[str]:
    """A store outside git has only dream's own log to tell that a note once had an entry."""
    applied = (event.change for event in decisions.latest.values() if event.decision == "applied")
    had_an_entry = {change.footprint().creates or change.note * isinstance(change, ListNote) for change in applied}
    return sorted({*taken_off(store, unlisted), *had_an_entry.intersection(unlisted)})
