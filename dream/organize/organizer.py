"""Asks the organizer what to make of the findings. It answers in operations, which are proved like any others."""

from dream.analyze.briefing import Briefing
from dream.analyze.repair import mended, needs_repair, repair_request
from dream.analyze.workload import likely_second_readings
from dream.changes.change import Change
from dream.changes.drafting import Drafted, draft_and_check
from dream.changes.prove import check_change
from dream.changes.regroup import Group
from dream.llm.client import Client
from dream.llm.protocol import AnswerPending, Request, RequestFailed
from dream.llm.schemas import ARRANGEMENT_SCHEMA
from dream.organize.findings import Findings, Slice, slices_of
from dream.proof.objection import Objection
from dream.schema.answers import Arrangement
from dream.store.layout import INDEX
from dream.store.markdown.index import index_of, measure
from dream.util.errors import DreamError
from dream.util.text import digest, one_line

_LONG_INDEX = 40


class Organizer:
    def __init__(self, client: Client, briefing: Briefing, findings: Findings) -> None:
        self._client, self._briefing, self._findings = client, briefing, findings
        self._model, self._context = client.organizer, briefing.context

    def arrange(self) -> tuple[str, list[Change]]:
        """Return the organizer's summary and the changes that it lets stand. What it leaves out joins the findings."""
        if not self._client.run.answered_units():
            return "Nothing new was read.", list(self._findings.changes.values())
        is_model = self._client.traits.is_model
        *earlier, last = slices_of(self._findings, self._briefing.limits.findings if is_model else None)
        estimate = self._client.new_estimate()
        requests = (self._request(part) for part in [*earlier, last]) if is_model else ()
        self._model.add_to(estimate, (request for request in requests if not self._model.cached(request)))
        if estimate.calls:
            self._model.add_to(
                estimate, likely_second_readings(self._client, self._briefing, len(self._findings.changes))
            )
        self._client.require_consent(estimate)
        reduced = [change for part in earlier for change in self._arrange_slice(part)[1]]
        last = last.after(reduced)
        answer, changes = self._arrange_slice(last)
        changes = [change for change in reduced if change.id not in last.changes] + changes
        return one_line(self._briefing.clean(answer.summary), 1_000), changes + self._groups(answer)

    def _arrange_slice(self, part: Slice) -> tuple[Arrangement, list[Change]]:
        request, evidence = self._request(part), self._findings.evidence
        try:
            answer = self._model.ask(request, Arrangement)
        except (AnswerPending, RequestFailed) as failure:
            if self._client.traits.answers_later:
                raise self._client.awaiting({request.id: str(failure)}) from None
            raise DreamError(
                f"The organizer gave no usable answer: {failure}. The proposals are saved, and the store is untouched.",
                f"`dream run --out {self._client.run.argument}` asks again for just this. "
                f"`dream organize {self._client.run.argument} --backend rules` makes the plan without a model.",
            ) from None
        drafts = [draft_and_check(operation, evidence, self._context) for operation in answer.operations]
        if needs_repair(drafts):
            repair = repair_request(request.id, request.identity, drafts, evidence, self._briefing, part.listing())
            try:
                drafts = mended(drafts, self._model.ask_for_repairs(repair), evidence, self._briefing)
            except (AnswerPending, RequestFailed) as failure:
                if self._client.traits.answers_later:
                    raise self._client.awaiting({repair.id: str(failure)}) from None
                self._client.console.say(f"The organizer's repairs were not usable: {failure}.")
        self._findings.unproven += [v.skipped("the organizer", self._context) for v in drafts if not v.change]
        return answer, self._standing(part, answer, drafts) + [v.change for v in drafts if v.change]

    def _standing(self, part: Slice, answer: Arrangement, drafts: list[Drafted]) -> list[Change]:
        """Return the proposals that are neither dropped nor replaced by an operation that holds."""
        reasons = {drop.proposal.strip(): one_line(self._briefing.clean(drop.reason), 400) for drop in answer.drop}
        successors = {name.strip(): draft for draft in drafts for name in draft.operation.replaces}
        standing = []
        for name, change in part.changes.items():
            draft = successors.get(name)
            if draft and draft.change and (change.hold or not draft.change.hold):
                self._findings.replaced.setdefault(draft.change.id, []).append(change)
            elif name in reasons and not (draft and not draft.change):
                why = f"the organizer dropped it: {reasons[name] or 'no reason given'}"
                self._findings.declined.append(change.skipped(why))
            else:
                standing.append(change)
        return standing

    def _groups(self, answer: Arrangement) -> list[Change]:
        added = {change.footprint().creates for change in self._findings.changes.values()} - {""}
        changes, placed = [], set[str]()
        for group in answer.groups:
            known = (path for path in group.notes if self._context.store.has_note(path) or path in added)
            notes = [path for path in known if path not in placed]
            placed.update(notes)
            change = Group(
                note=INDEX, reason="These entries belong together.", heading=group.heading.strip("# "), entries=notes
            )
            try:
                changes += [check_change(change, self._context)] if notes and change.heading else []
            except Objection as objection:
                self._findings.unproven.append(change.skipped(objection, "the organizer"))
        return changes

    def _request(self, part: Slice) -> Request:
        store, budget, briefing = self._context.store, self._client.workspace.budget, self._briefing
        subjects = [signal.subject for signal in part.signals + part.remembered]
        units = [unit.sha256 for unit in self._client.run.answered_units()]
        name = "organize-" + digest(repr((units, sorted(part.changes), subjects)), 8)
        if not self._client.traits.is_model:
            return Request(name, "organize", "", "", ARRANGEMENT_SCHEMA)
        size = measure(store)
        touched = [path for c in part.changes.values() for path in (c.note, *sorted(c.footprint().files))]
        health = "\n".join(f"- {one_line(remark)}" for remark in self._findings.health) if part.is_last else ""
        is_long = len(index_of(store).entries_in(INDEX)) > _LONG_INDEX
        prompt = briefing.prompts.render(
            "organize",
            related=briefing.related("\n".join(subjects), touched),
            findings=briefing.clean(part.listing()),
            health=health[: briefing.limits.findings // 10],
            is_last=part.is_last,
            size=size,
            budget=budget,
            over_budget=not size.fits(budget),
            wants_groups=size.headings <= 1 < budget.headings and is_long,
        )
        identity = digest(briefing.system + prompt)
        return Request(name, "organize", briefing.system, prompt, ARRANGEMENT_SCHEMA, identity=identity)


def proposals_to_restore(findings: Findings, arranged: list[Change], upheld: list[Change]) -> list[Change]:
    """Return the proposals whose replacement was contradicted. What became of the others joins the findings."""
    successors, restored = {change.id: change for change in upheld}, []
    for name in dict.fromkeys(change.id for change in arranged):
        successor, proposals = successors.get(name), findings.replaced.get(name, [])
        if successor is None:
            restored += proposals
            continue
        for change in proposals:
            if successor.kind != change.kind or (not change.footprint().creates and successor.note != change.note):
                findings.declined.append(change.skipped(f"the organizer chose instead to {successor.describe()}"))
    return restored
