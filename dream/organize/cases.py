"""Shows a change to the second reader: before and after, with its cited turns, without its proposer's reason."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from dream.analyze.briefing import Briefing, closest_notes
from dream.changes.change import Change
from dream.changes.wording import describe_evidence, distinct_labels, short_source, side_branch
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

_NOTE, _OWNERS_TURN, _OTHER_TURN, _NEIGHBOUR = 2_400, 900, 300, 160
"""These are the numbers of characters that are shown. The owner's words depend most on what stands around them."""
_MOST_TURNS = 3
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
    # The agent's words prove nothing, so their own sentences are enough.
    spoken = (item for item in change.evidence if not item.probe and item.speaker != "agent")
    in_turns = weightiest([item for item in spoken if context.turns.locate(item)], _MOST_TURNS)
    labels = [
        (f"OLD {name}: {edit.old}\n" if edit.old else "") + f"NEW {name}: {edit.new}"
        for name, edit in distinct_labels(change).items()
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
    """Describe what was called off after the change's evidence, where the change has much of its subject's words."""
    said, later = change.wording.whole if change.footprint().states_facts else "", {}
    for signal in (signal for signal in signals if signal.kind == "reversal" and change.time and said):
        heard = [item for item in signal.evidence if item.speaker != "agent" and is_before(change.time, item.time)]
        for item in weightiest(heard, 1):
            line = f"Said later, perhaps of {signal.subject}: {describe_evidence(replace(item, source=''))}"
            later[line] = max(share_in(words, said) if terms(words) else 0 for words in (signal.subject, item.text))
    return _best(later)


def _quotes(evidence: list[Evidence], in_turns: list[Evidence], context: Context) -> Iterator[str]:
    """Yield the evidence that the turns do not show. Lines of one file are shown together."""
    lines: dict[str, list[str]] = {}
    for item in evidence:
        if item.probe and item.probe.is_a_line and context.shows_source:
            around = context.source_files.around(item.probe.path, item.probe.text)
            lines.setdefault(item.probe.path, []).extend(around.splitlines() or [item.probe.text])
        elif item not in in_turns or item.pasted:
            is_lost = not item.probe and not context.turns.locate(item)
            yield describe_evidence(replace(item, source="")) + " The rest of this turn is no longer kept." * is_lost
    for path, rows in lines.items():
        yield from [f"git shows in {path}:", *dict.fromkeys(rows)]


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
    text, command = excerpt(turn.text, quotes, min(room, limit)), excerpt(turn.command, quotes, _NEIGHBOUR)
    return replace(turn, text=text, command=command, source=short_source(turn.source), branch=side_branch(turn.branch))


def _neighbours(passages: list[Passage], place: int) -> Iterator[int]:
    """Yield the owner's words on either side. Of the owner's own, yield what they answer, the reply, and their next."""
    before, after = range(place - 1, -1, -1), range(place + 1, len(passages))
    is_owners = passages[place].speaker == "owner"
    wanted = [(before, "agent"), (after, "agent")] if is_owners else [(before, "owner")]
    for side, speaker in [*wanted, (after, "owner")]:
        own = (at for at in side if passages[at].source == passages[place].source)
        yield from islice((at for at in own if passages[at].speaker == speaker), 1)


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
    return _best(shares) if terms(new) else []


def _best(scores: dict[str, float]) -> list[str]:
    close = (line for line, share in scores.items() if share >= _WORTH_SHOWING)
    return sorted(close, key=lambda line: (-scores[line], line))[:_MOST_OF_A_KIND]
