"""Gives a model one chance to repair the operations that code objected to."""

import orjson

from dream.analyze.briefing import Briefing
from dream.changes.drafting import Citable, Drafted, draft_and_check
from dream.changes.registry import PROPOSABLE
from dream.llm.protocol import Request
from dream.llm.schemas import repairs_schema
from dream.proof.quotes import QuoteBook
from dream.schema.answers import Operation, Repairs
from dream.schema.corpus import render_unit
from dream.schema.turns import Passage
from dream.store.markdown.note import RULE_TYPES
from dream.util.records import plain
from dream.util.text import digest
from dream.util.words import terms

LONGEST_EXCERPT = 6_000
_TURN_HEADER = 40


def needs_repair(drafts: list[Drafted]) -> bool:
    return any(draft.objection for draft in drafts)


def repair_request(
    drafts: list[Drafted], citable: Citable, briefing: Briefing, *, name: str, source_digest: str, findings: str = ""
) -> Request:
    faulty = {number: draft for number, draft in enumerate(drafts, 1) if draft.objection}
    operations = [draft.operation for draft in faulty.values()]
    listing = "\n\n".join(
        f"number: {number}\noperation: {_as_json(draft.operation)}\nobjection: {draft.objection}"
        for number, draft in faulty.items()
    )
    excerpt = _excerpt(citable.passages, operations, briefing.limits.source) if isinstance(citable, QuoteBook) else ""
    named = [path for operation in operations for path in (operation.note, operation.other, *operation.notes)]
    prompt = briefing.prompts.render(
        "repair",
        related=briefing.related("", named, whole_store=False),
        excerpt=excerpt,
        findings=briefing.clean(findings),
        refused=briefing.clean(listing),
    )
    identity = digest("".join(_as_json(draft.operation) for draft in drafts), 8)
    schema = repairs_schema(cites_ids=not isinstance(citable, QuoteBook))
    system = briefing.system(whole_store=False, instructions=False, index=False)
    return Request(
        f"{name}-repair-{identity}", "repair", system, prompt, schema, identity=f"{source_digest} {identity}"
    )


def mended(drafts: list[Drafted], repairs: Repairs, citable: Citable, briefing: Briefing) -> list[Drafted]:
    """Return the drafts with each one that met an objection replaced by its repair, if that fares no worse."""
    result = list(drafts)
    for number, operation in {repair.number: repair.operation for repair in repairs.repairs}.items():
        first = drafts[number - 1] if 1 <= number <= len(drafts) else None
        if first and first.objection and _is_of_its_kind(operation, first.operation):
            operation.replaces = operation.replaces or first.operation.replaces
            draft = draft_and_check(operation, citable, briefing.context)
            if draft.change or not first.change:
                result[number - 1] = draft
    return result


def _is_of_its_kind(repair: Operation, first: Operation) -> bool:
    """A retirement must not get past a check as an update, an update as a new blurb, or a rule as a fact."""
    loses_edits = first.action == "update" and bool(first.edits) and not repair.edits
    changes_type = first.action == "add" and (repair.type in RULE_TYPES) != (first.type in RULE_TYPES)
    return first.action not in PROPOSABLE or (repair.action == first.action and not loses_edits and not changes_type)


def _as_json(operation: Operation) -> str:
    return orjson.dumps({key: value for key, value in plain(operation).items() if value}).decode()


def _excerpt(passages: list[Passage], operations: list[Operation], limit: int) -> str:
    """Return the turns that were quoted, their neighbours, and those with the most words in common."""
    texts = [f"{passage.command} {passage.text}" for passage in passages]
    turns = {quote.turn for operation in operations for quote in operation.quotes}
    quoted = {at for at, passage in enumerate(passages) if passage.number in turns}
    wanted = terms(" ".join(_as_json(operation) for operation in operations))

    def worth(at: int) -> tuple[bool, bool, int]:
        return at in quoted, bool({at - 1, at + 1} & quoted), len(terms(texts[at]) & wanted)

    chosen, room = list[int](), min(limit, LONGEST_EXCERPT)
    for at in sorted(range(len(passages)), key=worth, reverse=True):
        if len(texts[at]) <= room or at in quoted or not chosen:
            chosen.append(at)
            room -= len(texts[at]) + _TURN_HEADER
    return render_unit(passages[at] for at in sorted(chosen))
