"""Shows a change to the second reader: before and after, with its cited turns, without its proposer's reason."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from dream.analyze.briefing import Briefing, closest_notes
from dream.changes.change import Change
from dream.changes.wording import describe_evidence
from dream.proof.context import Context
from dream.proof.new_text import ended_since
from dream.schema.corpus import render_unit
from dream.schema.evidence import Evidence, Signal, weightiest
from dream.schema.turns import Passage
from dream.store.layout import is_shelved
from dream.store.markdown.note import note_of
from dream.util.dates import is_before
from dream.util.text import excerpt, one_line
from dream.util.words import share_in, terms

_NOTE, _OWNERS_TURN, _OTHER_TURN, _NEIGHBOUR = 2_400, 1_200, 400, 200
"""These are the numbers of characters that are shown. The owner's words depend most on what stands around them."""
_MOST_TURNS = 4
_MOST_OF_A_KIND = 3
_MOST_FORGOTTEN = 20
_WORTH_SHOWING = 0.4
_ANY_BRANCH = "It is said to hold on any branch, as a fact about tools or surroundings and not about the code."


@dataclass(frozen=True)
class Case:
    id: str
    change: str
    quotes: str
    turns: str
    bearing: str
    """This is what else bears on the change: later reversals, ended facts and similar notes."""

    @property
    def size(self) -> int:
        return len(self.change) + len(self.quotes) + len(self.turns) + len(self.bearing)


def case_of(change: Change, signals: list[Signal], briefing: Briefing) -> Case:
    context = briefing.context
    limit = max(_NEIGHBOUR, min(_NOTE, briefing.limits.second_reading // (2 * len(change.evidence) + 2)))
    in_turns = weightiest(
        [item for item in change.evidence if not item.probe and context.turns.locate(item)], _MOST_TURNS
    )
    labels = [
        (f"OLD {name}: {edit.old}\n" if edit.old else "") + f"NEW {name}: {edit.new}"
        for name, edit in change.wording.labels.items()
    ]
    parts = (
        [
            change.describe(),
            *change.before_and_after(context.store, limit),
            *labels,
            *[_ANY_BRANCH] * change.any_branch,
        ],
        _quotes(change.evidence, in_turns, context),
        _turns(in_turns, context, limit),
        [*later_reversals(change, signals), *_ended_or_known(change, context)],
    )
    return Case(change.id, *(briefing.clean("\n".join(lines)) for lines in parts))


def later_reversals(change: Change, signals: list[Signal]) -> list[str]:
    """Describe what was called off after the change's evidence, in words that the change shares."""
    said = terms(change.wording.whole) if change.footprint().states_facts else frozenset()
    later = {
        f"Said later, perhaps of {signal.subject}: {describe_evidence(item)}": terms(f"{signal.subject} {item.text}")
        for signal in signals
        for item in signal.evidence
        if signal.kind == "reversal" and item.speaker != "agent" and change.time and is_before(change.time, item.time)
    }
    return _best({line: len(words & said) / len(words) for line, words in later.items() if words & said})


def _quotes(evidence: list[Evidence], in_turns: list[Evidence], context: Context) -> Iterator[str]:
    for item in evidence:
        is_lost = not item.probe and not context.turns.locate(item)
        told = describe_evidence(item) + " The rest of this turn is no longer kept." * is_lost
        yield f"“{item.text}”" if item in in_turns and not item.pasted else told
        if item.probe and item.probe.is_a_line and context.shows_source:
            yield context.source_files.around(item.probe.path, item.probe.text)


def _turns(evidence: list[Evidence], context: Context, limit: int) -> Iterator[str]:
    cited: dict[str, dict[int, list[str]]] = {}
    for item in sorted(evidence, key=lambda item: item.time):
        if found := context.turns.locate(item):
            cited.setdefault(found[0].unit, {}).setdefault(found[1], []).append(item.text)
    for unit, quotes in cited.items():
        passages = context.turns.book(unit).passages
        places = sorted({*quotes, *(near for place in quotes for near in _neighbours(passages, place))})
        shown = (_shortened(passages[place], quotes.get(place, []), limit) for place in places)
        yield render_unit(shown).partition("\n")[2]


def _shortened(turn: Passage, quotes: list[str], limit: int) -> Passage:
    room = _NEIGHBOUR if not quotes else _OWNERS_TURN if turn.speaker == "owner" else _OTHER_TURN
    return replace(turn, text=excerpt(turn.text, quotes, min(room, limit)), command=excerpt(turn.command, [], room))


def _neighbours(passages: list[Passage], place: int) -> Iterator[int]:
    """Yield the owner's words on either side. Of the owner's own, yield what they answer, the reply, and their next."""
    before, after = range(place - 1, -1, -1), range(place + 1, len(passages))
    is_owners = passages[place].speaker == "owner"
    for side, speaker in ((before, "agent" if is_owners else "owner"), (after, "owner")):
        own = [at for at in side if passages[at].source == passages[place].source]
        yield from own[:1] if is_owners else ()
        yield from [at for at in own if passages[at].speaker == speaker][:1]


def _ended_or_known(change: Change, context: Context) -> list[str]:
    if not change.footprint().states_facts:
        return []
    new, store = change.wording.text, context.store
    since = ended_since(change.time, store)
    ended = [(f"Ended on {day}, in {path}", text) for day, path, text in since]
    # What was forgotten on purpose is shown whatever its words, since a model may say it in quite other ones.
    forgotten = [
        f"Forgotten on {day}, so it must not come back: “{one_line(text, _NEIGHBOUR)}”"
        for day, path, text in sorted(since, reverse=True)
        if is_shelved(path) and "retired: forgotten by" in note_of(store, path).history
    ]
    known = [(f"{path} says", note_of(store, path).live) for path in closest_notes(store, new, _MOST_OF_A_KIND)]
    known += [
        (f"{name} says", passage)
        for name, text in context.instructions.items()
        for passage in re.split(r"\n\s*\n|\n(?=\s*[-*+] )", text)
    ]
    return forgotten[:_MOST_FORGOTTEN] + _alike(new, ended) + (_alike(new, known) if change.footprint().creates else [])


def _alike(new: str, texts: Iterable[tuple[str, str]]) -> list[str]:
    shares = {f"{origin}: “{one_line(text, _OTHER_TURN)}”": share_in(new, text) for origin, text in texts}
    return _best({line: share for line, share in shares.items() if terms(new) and share >= _WORTH_SHOWING})


def _best(scores: dict[str, float]) -> list[str]:
    return sorted(scores, key=lambda line: (-scores[line], line))[:_MOST_OF_A_KIND]
