"""With no model to read the sessions, the owner is offered their likeliest rules, each for a yes of its own."""

import re
from collections.abc import Iterator
from dataclasses import replace

from dream.base.text import one_line
from dream.base.words import slug
from dream.changes.change import Change
from dream.changes.drafting import draft_and_check
from dream.data.answers import Operation, Quote
from dream.data.evidence import Evidence
from dream.data.turns import Passage
from dream.organize.likely_rules import Offer, likely_rules
from dream.proof.context import Context
from dream.store.layout import INDEX
from dream.store.note import all_said_by
from dream.workspace.run import Run

MOST_OFFERS = 8


def rule_offers(run: Run, context: Context) -> Iterator[Change]:
    """New notes in the owner's words, the likeliest first, from the sessions that no model has analyzed."""
    units = [unit for unit in run.answered_units() if unit.kind == "session" and run.proposal(unit).backend == "rules"]
    if not units:
        return
    store = context.store
    known = [
        *(all_said_by(store, path) for path in store.own_notes()),
        store.text(INDEX),
        *context.instructions.values(),
    ]
    for offer in likely_rules((turn for unit in units for turn in run.passages(unit)), known):
        evidence = {item.id: item for turn, sentence in offer.said if (item := _evidence(turn, sentence, context))}
        if change := draft_and_check(replace(_as_note(offer), evidence=list(evidence)), evidence, context).change:
            yield change


def _evidence(turn: Passage, sentence: str, context: Context) -> Evidence | None:
    place = context.turns.locate(Evidence("", "owner", sentence, turn.time, turn.source, turn=turn.number))
    return place[0].find(Quote(sentence, place[0].passages[place[1]].number)) if place else None


def _as_note(offer: Offer) -> Operation:
    words = offer.rule.rstrip(".!?")
    title = re.sub(r"[\[\]|`\\]", "", " ".join(re.split(r"[,;:] ", re.sub(r"^[^,]{0,15}, ", "", words))[0].split()[:7]))
    hook = one_line(words.replace("`", "") if len(words) > 150 else words, 150)
    return Operation(
        "add", slug(title), offer.why, title=title[:1].upper() + title[1:], hook=hook, type="feedback", body=offer.rule
    )
