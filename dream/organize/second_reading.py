"""Has fresh calls judge whether each finished change means what its evidence says.

The reader is shown a change before and after, with its cited turns, and without its proposer's reason.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from dream.analyze.briefing import Briefing, closest_notes
from dream.changes.change import Change, Reading, Wording
from dream.changes.describe import describe_evidence, describe_reading, distinct_labels, short_source, side_branch
from dream.changes.kinds.add import Add
from dream.changes.prove import check_change, lacks_verdict, prove, reading_digest
from dream.llm.client import Client
from dream.llm.protocol import Request
from dream.llm.schemas import READINGS_SCHEMA
from dream.organize.findings import Findings
from dream.proof.context import Context
from dream.proof.new_text import ended_since
from dream.proof.objection import Objection
from dream.schema.answers import Edit, Judgement, Readings, parse_answer
from dream.schema.corpus import render_unit
from dream.schema.evidence import Evidence, Signal, weightiest
from dream.schema.turns import Passage
from dream.store.layout import is_shelved
from dream.store.markdown.index_edits import plain_label
from dream.store.markdown.note import note_of, parse_note
from dream.util.dates import is_before
from dream.util.text import count, digest, excerpt, one_line, with_newlines
from dream.util.words import share_in, terms

_MOST_CHANGES_A_CALL = 25
_OUTPUT_TOKENS = 16_000
_LONGEST_CUE = 70
"""A fact shares its note's blurb with the others of its topic."""
_NOTE, _OWNERS_TURN, _OTHER_TURN, _NEIGHBOUR = 2_400, 900, 300, 160
"""These are the numbers of characters that are shown. The owner's words depend most on what stands around them."""
_MOST_TURNS = 3
_MOST_OF_A_KIND = 3
_MOST_FORGOTTEN = 20
_WORTH_SHOWING = 0.4
_ANY_BRANCH = "It is said to hold on any branch, as a fact about tools or surroundings and not about the code."


@dataclass(frozen=True)
class _Case:
    id: str
    change: str
    quotes: str
    turns: str
    background: str
    """This is what else bears on the change: later reversals, ended facts and similar notes."""

    @property
    def size(self) -> int:
        return len(self.change) + len(self.quotes) + len(self.turns) + len(self.background)


class SecondReader:
    def __init__(self, client: Client, briefing: Briefing, findings: Findings) -> None:
        self._client, self._briefing, self._findings, self._model = client, briefing, findings, client.organizer
        self._proved: list[Change] = []
        self._asked: dict[str, Judgement | None] = {}
        """This holds the digest of each change that was put to the reader, so that none gets a second try."""

    def read(self, changes: list[Change]) -> list[Change]:
        """Return the changes, each proved under its verdict. Contradicted ones join the unproven findings."""
        self._ask_about(changes)
        shortened = {change.id: part for change in changes if (part := self._shown_part(change))}
        self._ask_about(list(shortened.values()))
        proved = []
        for change in changes:
            if (part := shortened.get(change.id)) and self._is_supported(part):
                why = f"only part of it is kept. {describe_reading(self._with_verdict(change))}"
                self._findings.declined.append(change.skipped(why))
                change = part
            elif part and not self._asked.get(reading_digest(part)):
                self._asked[reading_digest(change)] = None  # Without a verdict, the next dream takes both up again.
            try:
                is_settled = change in self._proved
                proved.append(change if is_settled else prove(self._with_verdict(change), self._briefing.context))
            except Objection as objection:
                self._findings.unproven.append(change.skipped(objection, "the second reading"))
        self._proved += proved
        return proved

    def _shown_part(self, change: Change) -> Change | None:
        """Return a new fact less what the reader found no evidence for, so that one weak clause costs only itself.

        These words are the reader's own, so they are checked and read afresh like any other proposal.
        """
        answer = self._asked.get(reading_digest(change))
        if not answer or answer.verdict != "unsure" or not isinstance(change, Add):
            return None
        if not 0 < len(text := with_newlines(answer.shown).strip()) < len(change.body):
            return None
        # A label that repeats what was taken out would bring the doubt back.
        doubted = terms(change.body) - terms(text)
        opening = Edit("", plain_label(parse_note("", text).opening, _LONGEST_CUE))
        tainted = [name for name, label in change.labels.items() if name != "title" and terms(label.new) & doubted]
        with suppress(Objection):
            part = change.reworded(Wording(text, labels=change.labels | dict.fromkeys(tainted, opening)))
            return check_change(part, self._briefing.context)
        return None

    def _is_supported(self, change: Change) -> bool:
        answer = self._asked.get(reading_digest(change))
        return answer is not None and answer.verdict == "supported"

    def _with_verdict(self, change: Change) -> Change:
        if (seen := reading_digest(change)) not in self._asked:
            return change
        answer = self._asked[seen]
        reading = answer and Reading(answer.verdict, one_line(self._briefing.clean(answer.why), 400), seen)
        return change.but(reading=reading)

    def _is_due(self, change: Change) -> bool:
        """A verdict from an earlier dream stands, unless this one found what may be a reversal."""
        if not self._client.traits.is_model or reading_digest(change) in self._asked:
            return False
        is_overtaken = change.reading is not None and bool(_later_reversals(change, self._findings.signals))
        return is_overtaken or lacks_verdict(change, self._briefing.context)

    def _ask_about(self, changes: list[Change]) -> None:
        due = {reading_digest(change): change for change in changes if self._is_due(change)}
        signals = self._findings.signals + self._findings.remembered
        # Changes to one note are read side by side. An id that is the digest cannot be taken for another change's.
        ordered = sorted(due, key=lambda seen: (due[seen].note, due[seen].time, seen))
        cases = {seen: replace(_case_of(due[seen], signals, self._briefing), id=seen[:8]) for seen in ordered}
        answers = {case.id: answer for case in cases.values() if (answer := self._cached(case))}
        # Batches are cut before the cache is asked, so that a resumed run makes the same requests.
        batches = [[case for case in batch if case.id not in answers] for batch in self._batches(list(cases.values()))]
        if too_long := [batch for batch in batches if batch and not self._model.fits(self._request(batch))]:
            self._findings.notices.append(
                f"This model cannot read {count(len(too_long), 'change')} with all of its note, so that is on hold."
            )
        answers |= self._ask_all([batch for batch in batches if batch and batch not in too_long])
        self._asked |= {seen: answers.get(case.id) for seen, case in cases.items()}

    def _batches(self, cases: list[_Case]) -> Iterator[list[_Case]]:
        batch: list[_Case] = []
        for case in cases:
            is_full = sum(other.size for other in [*batch, case]) > self._briefing.limits.second_reading
            if batch and (is_full or len(batch) == _MOST_CHANGES_A_CALL):
                yield batch
                batch = []
            batch.append(case)
        yield batch

    def _ask_all(self, batches: list[list[_Case]]) -> dict[str, Judgement]:
        requests, answers = list(map(self._request, batches)), dict[str, Judgement]()
        answered, causes = self._model.ask_each(requests, Readings)
        for request, batch in zip(requests, batches, strict=True):
            answers |= answered.get(request.id, Readings([])).of({case.id for case in batch})
            # Verdicts are kept singly, so that none is paid for twice when the next dream has other changes beside it.
            self._model.cache.forget(request)
            for case in (case for case in batch if case.id in answers):
                self._model.remember(self._request([case]), Readings([answers[case.id]]))
        if unread := sum(map(len, batches)) - len(answers):
            cause = causes[0] if causes else "the answer passed them over"
            self._findings.notices.append(
                f"The second reader gave no verdict on {count(unread, 'change')} ({cause}). "
                "Without one a change is on hold; the next `dream run` asks again."
            )
        return answers

    def _cached(self, case: _Case) -> Judgement | None:
        cached = self._model.cached(self._request([case]))
        with suppress(ValueError):
            return parse_answer(cached and cached.content, Readings).of([case.id]).get(case.id)
        return None

    def _request(self, batch: list[_Case]) -> Request:
        system, prompt = self._briefing.second_reader, self._briefing.prompts.render("second_reading", cases=batch)
        identity = digest(system + prompt)
        name = f"second-reading-{identity[:8]}"
        return Request(name, "second-reading", system, prompt, READINGS_SCHEMA, _OUTPUT_TOKENS, identity)


def _case_of(change: Change, signals: list[Signal], briefing: Briefing) -> _Case:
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
        [*_later_reversals(change, signals), *_ended_or_known(change, context)],
    )
    return _Case(change.id, *(briefing.clean("\n".join(lines)) for lines in parts))


def _later_reversals(change: Change, signals: list[Signal]) -> list[str]:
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
