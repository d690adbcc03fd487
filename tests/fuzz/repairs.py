"""A model's repairs of its refused operations, in any shape."""

import json
from types import SimpleNamespace

from dream.analyze.briefing import Briefing
from dream.analyze.repair import mended, repair_request
from dream.changes.drafting import draft_and_check
from dream.changes.registry import PROPOSABLE
from dream.proof.context import Context
from dream.proof.git.repository import Repository
from dream.proof.quotes import QuoteBook
from dream.redact.redactor import Redactor
from dream.schema.answers import Edit, Operation, Quote, Repairs, parse_answer, scrubbed
from dream.schema.turns import Passage
from dream.store.storage import open_storage
from dream.util.records import plain
from tests.fuzz.damage import as_json, noise, reshaped
from tests.support.world import write

_ROOM = SimpleNamespace(source=10_000, files=10_000, whole_store=10_000, related_notes=10_000)
_SAID = "The dev server now listens on port 8123."


def a_repair_never_costs_a_sound_change(rng, folder):
    write(folder / "MEMORY.md", "- [Port](port.md) — the dev server's port\n")
    write(folder / "port.md", "---\nname: port\ndate: 2026-01-01\n---\n\nThe dev server listens on port 80.\n")
    context = Context(open_storage(folder).read(), Repository(folder), Redactor())
    briefing = Briefing(context, SimpleNamespace(render=lambda _, **parts: str(parts)), _ROOM)
    book = QuoteBook("unit", [Passage("owner", "2026-03-02", _SAID, number=1)])

    def as_received(answer, kind):
        return parse_answer(scrubbed(parse_answer(json.loads(as_json(rng, answer)), kind), context.redactor), kind)

    refused = plain(_update("never said")) | {
        "action": rng.choice(list(PROPOSABLE)),
        rng.choice(["note", "body"]): noise(rng, 4),
    }
    verdicts = [
        draft_and_check(operation, book, context) for operation in (_update(_SAID), as_received(refused, Operation))
    ]
    assert verdicts[0].change and verdicts[1].objection
    assert "number: 2" in repair_request(verdicts, book, briefing, name="unit", source_digest="").prompt
    answer = {"repairs": [{"number": rng.randint(-1, 3), "operation": plain(_update(_SAID))} for _ in range(2)]}
    try:
        repairs = as_received(reshaped(rng, answer), Repairs)
    except (ValueError, RecursionError):
        return  # An answer of the wrong shape is asked for again.
    first, second = mended(verdicts, repairs, book, briefing)
    assert first is verdicts[0] and (second.change or second.objection)


def _update(quote):
    edit = Edit("The dev server listens on port 80.", "The dev server listens on port 8123.")
    return Operation("update", "port.md", "It moved.", edits=[edit], quotes=[Quote(quote, 1)])


PROPERTIES = {a_repair_never_costs_a_sound_change: 20}
