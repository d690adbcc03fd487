"""The changes that wait for a decision, proved again against the store as it stands."""

from dataclasses import dataclass, field
from pathlib import Path

from dream.base.errors import DreamError
from dream.changes.change import Change
from dream.changes.prove import prove, with_fresh_probes
from dream.data.evidence import Evidence
from dream.gates.verify import require_verified
from dream.journal.decisions import Decisions
from dream.journal.ledger import Ledger
from dream.proof.context import Context
from dream.proof.objection import Objection
from dream.workspace.proposal import Plan
from dream.workspace.run import Run, context_of
from dream.workspace.workspace import Workspace


@dataclass
class Docket:
    workspace: Workspace
    run: Run | None
    plan: Plan | None
    context: Context
    ledger: Ledger
    """As it stood when the docket was opened."""
    changes: dict[str, Change] = field(default_factory=dict)
    lapsed: list[tuple[Change, str]] = field(default_factory=list)
    """Changes that no longer hold, and why."""
    doubted: set[str] = field(default_factory=set)
    """The changes that have gone on hold since they were planned."""


def open_docket(workspace: Workspace, run: Run | None, revived: tuple[str, ...] = ()) -> Docket:
    """Open the run's changes, or else the last run's and all that wait. `revived` names rejected ones to reopen."""
    ledger, decisions = workspace.state.ledger(), Decisions.of(workspace.state)
    last = Run(Path(ledger.last_run)) if ledger.last_run else None
    if not run and not last:
        raise DreamError("No dream has been run for this store yet.", "Start one with `dream run`.")
    is_latest = run is None or run == last
    if run is None and last and last.is_exported and (last.plan_path.exists() or not ledger.waiting):
        run = last
    if run:
        require_verified(run)
    docket = Docket(workspace, run, run.plan() if run else None, context_of(workspace, run), ledger)
    refused = [change for change in decisions.rejected if isinstance(change, Change)]
    waiting = {change.id: change for change in ledger.waiting}
    candidates = {change.id: change.but(owner_wrote=False) for change in (docket.plan.changes if docket.plan else [])}
    candidates |= {name: change for name, change in waiting.items() if change.owner_wrote and name in candidates}
    candidates = {name: change for name, change in candidates.items() if name not in decisions.latest}
    candidates = (waiting if is_latest else {}) | candidates
    candidates |= {change.id: change for change in refused if revived and change.id.startswith(revived)}
    on_record = {item for change in [*ledger.waiting, *refused] for item in change.evidence}
    for change in candidates.values():
        try:
            if missing := [
                item for item in change.evidence if item not in on_record and not _stands(item, docket.context)
            ]:
                raise Objection(
                    "quote-not-found", f"its quote “{missing[0].text[:60]}” does not stand in the run's corpus"
                )
            docket.changes[change.id] = prove(with_fresh_probes(change, docket.context), docket.context)
            if docket.changes[change.id].hold and not change.hold:
                docket.doubted.add(change.id)
        except Objection as objection:
            docket.lapsed.append((change, str(objection)))
    return docket


def find_ids(known: list[str], given: tuple[str, ...], hint: str) -> set[str]:
    """Return the ids that were given. One may be shortened as long as it names one change."""
    found = set()
    for prefix in given:
        matches = [name for name in known if name.startswith(prefix)]
        if len(matches) != 1:
            raise DreamError(f"{'Several changes have' if matches else 'No change here has'} the id {prefix}.", hint)
        found.add(matches[0])
    return found


def _stands(item: Evidence, context: Context) -> bool:
    if item.probe:
        return item.speaker == "probe"  # Git is asked again anyway.
    place = context.turns.locate(item)
    return place is not None and place[0].confirms(item)
