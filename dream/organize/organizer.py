"""Asks the organizer what to make of the findings. It answers in operations, which are proved like any others.

It takes a long history slice by slice, and sees with each what it has kept so far and what is still open. What it
wants looked up comes back in the next call, as a remark with the lines that were found.
"""

from dream.analyze.briefing import LOOK_UP_ROUNDS, Briefing
from dream.analyze.repair import LONGEST_EXCERPT, mended, needs_repair, repair_request
from dream.analyze.workload import likely_look_ups, likely_second_readings
from dream.changes.change import Change
from dream.changes.drafting import Drafted, draft_and_check
from dream.changes.kinds.add import Add
from dream.changes.kinds.regroup import Group
from dream.changes.prove import check_change
from dream.llm.client import Client, cause_of
from dream.llm.cost import CapReached
from dream.llm.protocol import Request, RequestFailed
from dream.llm.schemas import ARRANGEMENT_SCHEMA
from dream.organize.findings import Findings, Item, by_time, closest, length_of, listing
from dream.proof.context import Context
from dream.proof.objection import Objection
from dream.schema.answers import Arrangement, Topic
from dream.schema.evidence import Evidence, Signal
from dream.store.layout import INDEX
from dream.store.markdown.index import index_of
from dream.store.markdown.loaded import measure
from dream.util.errors import DreamError
from dream.util.text import count, digest, one_line

_LONG_INDEX = 40
_MOST_CHECKS, _FOUND_A_CHECK = 30, 3_000
_MOST_QUESTIONS = 5


class Organizer:
    def __init__(self, client: Client, briefing: Briefing, findings: Findings) -> None:
        self._client, self._briefing, self._findings = client, briefing, findings
        self._model, self._context = client.organizer, briefing.context
        self._kept: dict[str, Change] = {}
        self._open = list(findings.remembered)
        self._checks: list[Item] = []
        """These are the matters that the last answer wanted looked up."""
        self._answers: list[Arrangement] = []

    def arrange(self) -> tuple[str, list[Change]]:
        """Return the organizer's summary and the changes that it lets stand. What it leaves out joins the findings."""
        findings = self._findings
        if not self._client.run.answered_units():
            return "Nothing new was read.", list(findings.changes.values())
        items = [Item.of(change, self._context) for change in findings.changes.values()]
        items += [Item.of(signal, self._context) for signal in findings.signals]
        slices = list(by_time(items, self._briefing.limits.findings)) if self._model.traits.is_model else [items]
        self._require_consent(slices)
        for part in slices:
            self._arrange(self._checks + part, is_last=part is slices[-1], rounds_left=LOOK_UP_ROUNDS)
        summary, groups = self._answers[-1].summary, self._groups(self._answers[-1])
        self._look_up()
        return one_line(self._briefing.clean(summary), 1_000), self._with_few_questions() + groups

    def _require_consent(self, slices: list[list[Item]]) -> None:
        client, estimate = self._client, self._client.new_estimate()
        first = self._request(self._with_earlier(slices[0]), is_last=len(slices) == 1, rounds_left=LOOK_UP_ROUNDS)
        if self._model.traits.is_model and not self._model.cached(first):
            readings = likely_second_readings(client, self._briefing, len(self._findings.changes))
            self._model.add_to(
                estimate,
                [first] * len(slices) + likely_look_ups(self._briefing, length_of(slices[0])) + readings,
            )
        client.require_consent(estimate)

    def _look_up(self) -> None:
        """Go through the rounds of look-ups. The plan can do without them, but not without its second reading."""
        meter, readings = self._client.meter, likely_second_readings(self._client, self._briefing, len(self._kept))
        meter.kept_for_organizer = meter.reserve_for(readings, self._model.traits)
        try:
            for rounds_left in reversed(range(LOOK_UP_ROUNDS)):
                if self._checks:
                    self._arrange(self._checks, is_last=True, rounds_left=rounds_left)
        except (CapReached, _NoAnswer) as failure:
            cause = cause_of(failure)
            self._findings.notices.append(f"{count(len(self._checks), 'matter')} could not be looked up ({cause}).")
        finally:
            meter.kept_for_organizer = 0.0

    def _arrange(self, own: list[Item], *, is_last: bool, rounds_left: int) -> None:
        items = self._with_earlier(own)
        request = self._request(items, is_last=is_last, rounds_left=rounds_left)
        answer = self._ask(request)
        self._kept |= {item.finding.id: item.finding for item in own if isinstance(item.finding, Change)}
        drafts = self._drafts(answer, request, items)
        self._findings.unproven += [v.skipped("the organizer", self._context) for v in drafts if not v.change]
        self._drop_and_replace(answer, drafts)
        self._file(answer.topics)
        self._answers.append(answer)
        self._open += [item.finding for item in own if isinstance(item.finding, Signal) and item not in self._checks]
        self._checks = self._checked(answer) if rounds_left and self._context.shows_source else []

    def _with_earlier(self, own: list[Item]) -> list[Item]:
        """Add what fits of the changes kept so far, and of the remarks that no change has settled."""
        room, text = self._briefing.limits.findings - length_of(own), listing(own)
        kept = closest(map(Item.earlier, self._kept.values()), text, room * 3 // 4)
        cited = {item.id for change in self._kept.values() for item in change.evidence}
        unsettled = (s for s in self._open if s.is_worth_carrying and not cited.issuperset(e.id for e in s.evidence))
        is_only_checks = bool(own) and own == self._checks
        return (
            own + kept + ([] if is_only_checks else closest(map(Item.earlier, unsettled), text, room - length_of(kept)))
        )

    def _ask(self, request: Request) -> Arrangement:
        try:
            return self._model.ask(request, Arrangement)
        except RequestFailed as failure:
            raise _NoAnswer(
                f"The organizer gave no usable answer: {failure}. The proposals are saved, and the store is untouched.",
                f"`dream run --out {self._client.run.argument}` asks again for just this. "
                f"`dream organize {self._client.run.argument} --backend rules` makes the plan without a model.",
            ) from None

    def _drafts(self, answer: Arrangement, request: Request, items: list[Item]) -> list[Drafted]:
        citable = self._citable()
        drafts = [draft_and_check(operation, citable, self._context) for operation in answer.operations]
        if needs_repair(drafts):
            faulty = " ".join(repr(draft.operation) for draft in drafts if draft.objection)
            whole = (Item.of(i.finding, self._context) if isinstance(i.finding, Change) else i for i in items)
            cited = listing(closest(whole, faulty, LONGEST_EXCERPT))
            repair = repair_request(
                drafts, citable, self._briefing, name=request.id, source_digest=request.identity, findings=cited
            )
            try:
                return mended(drafts, self._model.ask_for_repairs(repair), citable, self._briefing)
            except RequestFailed as failure:
                self._client.console.say(f"The organizer's repairs were not usable: {failure}.")
        return drafts

    def _citable(self) -> dict[str, list[Evidence]]:
        """A proposal's id stands for all of its evidence."""
        findings, changes = self._findings, self._findings.changes | self._kept
        holders: list[Change | Signal] = [*findings.remembered, *findings.signals, *changes.values()]
        singly = {item.id: [item] for holder in holders for item in holder.evidence}
        return singly | {name: change.evidence for name, change in changes.items()}

    def _drop_and_replace(self, answer: Arrangement, drafts: list[Drafted]) -> None:
        """Keep the proposals that are neither dropped nor replaced by an operation that holds, and those operations."""
        reasons = {drop.proposal.strip(): one_line(self._briefing.clean(drop.reason), 400) for drop in answer.drop}
        successors = {name.strip(): draft for draft in drafts for name in draft.operation.replaces}
        for name, change in list(self._kept.items()):
            draft = successors.get(name)
            if draft and draft.change and (change.hold or draft.change.question or not draft.change.hold):
                self._findings.replaced.setdefault(draft.change.id, []).append(self._kept.pop(name))
            elif name in reasons and not (draft and not draft.change):
                why = f"the organizer dropped it: {reasons[name] or 'no reason given'}"
                self._findings.declined.append(self._kept.pop(name).skipped(why))
        self._kept |= {draft.change.id: draft.change for draft in drafts if draft.change}

    def _file(self, topics: list[Topic]) -> None:
        kept, replaced = list(self._kept.values()), self._findings.replaced
        self._kept = {}
        for before, after in zip(kept, _filed_by_topic(kept, topics, self._context), strict=True):
            self._kept[after.id], replaced[after.id] = after, replaced.get(before.id, [])

    def _checked(self, answer: Arrangement) -> list[Item]:
        checks, citable, clean = answer.checks[:_MOST_CHECKS], self._citable(), self._briefing.clean
        room = min(_FOUND_A_CHECK, self._briefing.limits.look_ups // max(len(checks), 1))
        signals = (
            Signal(
                "check",
                one_line(clean(check.subject), 200),
                one_line(clean(check.detail), 500),
                list(dict.fromkeys(item for name in check.evidence for item in citable.get(name.strip(), ()))),
                check.lookups,
            )
            for check in checks
        )
        return closest(
            (Item.of(signal, self._context, room) for signal in signals), "", self._briefing.limits.findings // 3
        )

    def _with_few_questions(self) -> list[Change]:
        """Leave out the questions beyond the first few, and those about a note that an earlier one still waits for."""
        waiting = [change for change in self._findings.changes.values() if change.question]
        changes = list((self._kept | {change.id: change for change in waiting if change.id in self._kept}).values())
        repeated = {c.question for c in changes for w in waiting if c.note == w.note and c.question != w.question}
        new = dict.fromkeys(c.question for c in changes if c.question not in {"", *repeated} and c not in waiting)
        allowed = {"", *(change.question for change in waiting), *list(new)[:_MOST_QUESTIONS]}
        self._findings.declined += [c.skipped("you are asked enough") for c in changes if c.question not in allowed]
        return [change for change in changes if change.question in allowed]

    def _groups(self, answer: Arrangement) -> list[Change]:
        added = {change.footprint().creates for change in self._kept.values()} - {""}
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

    def _request(self, items: list[Item], *, is_last: bool, rounds_left: int) -> Request:
        store, budget, briefing = self._context.store, self._client.workspace.budget, self._briefing
        changes = [item.finding for item in items if isinstance(item.finding, Change)]
        signals = [item.finding for item in items if isinstance(item.finding, Signal)]
        subjects = [signal.subject for signal in signals]
        units = [unit.sha256 for unit in self._client.run.answered_units()]
        name = "organize-" + digest(repr((units, sorted(c.id for c in changes), subjects, rounds_left)), 8)
        if not self._client.traits.is_model:
            return Request(name, "organize", "", "", ARRANGEMENT_SCHEMA)
        size, is_follow_up = measure(store), rounds_left < LOOK_UP_ROUNDS
        touched = [item.source for signal in signals for item in signal.evidence if item.speaker == "note"]
        touched += subjects
        touched += [path for c in changes if not is_follow_up for path in (c.note, *sorted(c.footprint().files))]
        health = "\n".join(f"- {one_line(remark)}" for remark in self._findings.health if is_last and not is_follow_up)
        is_long = len(index_of(store).entries_in(INDEX)) > _LONG_INDEX
        system = briefing.system(whole_store=not is_follow_up)
        prompt = briefing.prompts.render(
            "organize",
            related=briefing.related("\n".join(subjects), touched, whole_store=not is_follow_up),
            findings=briefing.clean(listing(items)),
            health=health[: briefing.limits.findings // 10],
            is_last=is_last,
            is_follow_up=is_follow_up,
            may_look_up=bool(rounds_left) and self._context.shows_source,
            most_checks=_MOST_CHECKS,
            size=size,
            budget=budget,
            over_budget=not size.fits(budget),
            wants_groups=size.headings <= 1 < budget.headings and is_long,
        )
        return Request(name, "organize", system, prompt, ARRANGEMENT_SCHEMA, identity=digest(system + prompt))


class _NoAnswer(DreamError):
    pass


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


def _filed_by_topic(changes: list[Change], topics: list[Topic], context: Context) -> list[Change]:
    """Return the changes in their order, each new fact in the note that the organizer chose, or else in its own."""
    chosen = {name.strip(): topic for topic in topics for name in topic.proposals}
    filed, firsts = {}, dict[str, Add]()
    # The organizer's titles come first, and the other facts of those notes take them.
    for change in sorted(changes, key=lambda change: change.id not in chosen):
        if not isinstance(change, Add) or context.store.traits.injects_notes:
            continue
        try:
            topic = chosen.get(change.id)
            fact = change.filed_under(topic.note, topic.title, context.store) if topic else change
            first = firsts.setdefault(fact.note, fact)
            if first.is_rule != fact.is_rule:  # The owner's rules and other facts never share a note.
                fact = fact.filed_under(f"{fact.note[:-3]}-{'rules' if fact.is_rule else 'facts'}", "", context.store)
                first = firsts.setdefault(fact.note, fact)
            fact = fact.but(title=first.title)
            filed[change.id] = change if fact == change else check_change(fact.but(id=""), context)
        except Objection:
            continue  # A fact loses nothing by staying where its proposer put it.
    return [filed.get(change.id, change) for change in changes]
