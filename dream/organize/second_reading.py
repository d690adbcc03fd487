"""Has fresh calls judge whether each finished change means what its evidence says."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from dream.analyze.briefing import Briefing
from dream.changes.add import Add
from dream.changes.change import Change, Reading
from dream.changes.prove import check_change, lacks_verdict, prove, reading_digest
from dream.changes.wording import describe_reading
from dream.llm.client import Client
from dream.llm.cost import CapReached
from dream.llm.protocol import AnswerPending, Request, RequestFailed
from dream.llm.schemas import READINGS_SCHEMA
from dream.organize.cases import Case, case_of, later_reversals
from dream.organize.findings import Findings
from dream.proof.objection import Objection
from dream.schema.answers import VERDICTS, Judgement, Readings, parse_answer
from dream.util.text import count, digest, one_line, with_newlines

_MOST_CHANGES_A_CALL = 25
_OUTPUT_TOKENS = 16_000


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
        with suppress(Objection):
            return check_change(change.but(body=text), self._briefing.context)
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
        is_overtaken = change.reading is not None and bool(later_reversals(change, self._findings.signals))
        return is_overtaken or lacks_verdict(change, self._briefing.context)

    def _ask_about(self, changes: list[Change]) -> None:
        due = {reading_digest(change): change for change in changes if self._is_due(change)}
        signals = self._findings.signals + self._findings.remembered
        # Changes to one note are read side by side. An id that is the digest cannot be taken for another change's.
        ordered = sorted(due, key=lambda seen: (due[seen].note, due[seen].time, seen))
        cases = {seen: replace(case_of(due[seen], signals, self._briefing), id=seen[:8]) for seen in ordered}
        answers = {case.id: answer for case in cases.values() if (answer := self._cached(case))}
        # Batches are cut before the cache is asked, so that a resumed run makes the same requests.
        batches = [[case for case in batch if case.id not in answers] for batch in self._batches(list(cases.values()))]
        if too_long := [batch for batch in batches if batch and not self._model.fits(self._request(batch))]:
            self._findings.notices.append(
                f"This model cannot read {count(len(too_long), 'change')} with all of its note, so that is on hold."
            )
        answers |= self._ask_all([batch for batch in batches if batch and batch not in too_long])
        self._asked |= {seen: answers.get(case.id) for seen, case in cases.items()}

    def _batches(self, cases: list[Case]) -> Iterator[list[Case]]:
        batch: list[Case] = []
        for case in cases:
            is_full = sum(other.size for other in [*batch, case]) > self._briefing.limits.second_reading
            if batch and (is_full or len(batch) == _MOST_CHANGES_A_CALL):
                yield batch
                batch = []
            batch.append(case)
        yield batch

    def _ask_all(self, batches: list[list[Case]]) -> dict[str, Judgement]:
        client, traits = self._client, self._client.traits
        estimate = client.new_estimate()
        self._model.add_to(estimate, map(self._request, batches), jobs=client.jobs)
        client.require_consent(estimate)
        outcomes = list(client.in_parallel(self._ask, batches))
        failures = [failure for _, failure in outcomes if failure]
        waiting = {failure.request: str(failure) for failure in failures if not isinstance(failure, CapReached)}
        if waiting and traits.answers_later:
            raise client.awaiting(waiting)
        answers = {name: answer for answered, _ in outcomes for name, answer in answered.items()}
        if unread := sum(map(len, batches)) - len(answers):
            cause = str(failures[0]).partition(". ")[0].rstrip(".") if failures else "the answer passed them over"
            self._findings.notices.append(
                f"The second reader gave no verdict on {count(unread, 'change')} ({cause}). "
                "Without one a change is on hold; the next `dream run` asks again."
            )
        return answers

    def _ask(self, batch: list[Case]) -> tuple[dict[str, Judgement], AnswerPending | RequestFailed | CapReached | None]:
        request = self._request(batch)
        try:
            answers = _by_change(self._model.ask(request, Readings), batch)
        except (AnswerPending, RequestFailed, CapReached) as failure:
            if isinstance(failure, CapReached) and not self._client.choice.partial:
                raise
            return {}, failure
        # Verdicts are kept singly, so that none is paid for twice when the next dream has other changes beside it.
        self._model.cache.forget(request)
        for case in batch:
            if case.id in answers:
                self._model.remember(self._request([case]), Readings([answers[case.id]]))
        return answers, None

    def _cached(self, case: Case) -> Judgement | None:
        cached = self._model.cached(self._request([case]))
        with suppress(ValueError):
            return _by_change(parse_answer(cached and cached.content, Readings), [case]).get(case.id)
        return None

    def _request(self, batch: list[Case]) -> Request:
        system, prompt = self._briefing.second_reader, self._briefing.prompts.render("second_reading", cases=batch)
        identity = digest(system + prompt)
        name = f"second-reading-{identity[:8]}"
        return Request(name, "second-reading", system, prompt, READINGS_SCHEMA, _OUTPUT_TOKENS, identity)


def _by_change(answer: Readings, batch: list[Case]) -> dict[str, Judgement]:
    """Return the valid verdicts on the batch's changes, by change. Of two verdicts the harsher stands."""
    given = (
        replace(item, change=item.change.strip(), verdict=item.verdict.strip().lower()) for item in answer.readings
    )
    asked = {case.id for case in batch}
    valid = [item for item in given if item.verdict in VERDICTS and item.change in asked]
    return {item.change: item for item in sorted(valid, key=lambda item: VERDICTS.index(item.verdict))}
