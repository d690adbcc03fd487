"""Answers a question from the project's past: it ranks the passages and, with a model, has it answer from them."""

import re
import shutil
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeVar

from dream.export import export_past, turns_of
from dream.llm.backends import ModelChoice, with_backend
from dream.llm.client import Client, OpenRequests
from dream.llm.cost import CapReached, Estimate
from dream.llm.protocol import ContextLimits, Request, RequestFailed
from dream.llm.schemas import CLAIMS_SCHEMA, READINGS_SCHEMA
from dream.proof.quotes import QuoteBook
from dream.schema.answers import Judgement, Quote, Readings, parse_answer, scrubbed
from dream.schema.corpus import ExportOptions, render_unit
from dream.schema.evidence import Evidence
from dream.schema.spending import dollars
from dream.schema.turns import REQUEST_MARK, Passage
from dream.util.dates import find_dates, local_time
from dream.util.errors import AwaitingAnswers, Console, DreamError
from dream.util.files import write_private
from dream.util.fulltext import MOST_QUERY_WORDS, UNSPACED, indexed
from dream.util.text import count, digest, one_line, printable
from dream.util.words import missing_specifics, terms
from dream.workspace.workspace import Workspace

_A = TypeVar("_A")
_LONGEST_QUESTION = 2_000
_MATCHES_SENT = 40
_CHARACTERS_SENT = 48_000
_MARKUP_A_PASSAGE = 120
_WITHOUT_A_MODEL = "`--backend rules` prints the best passages, and sends nothing."
_LONGEST_PASSAGE = 800
_UNSPACED = re.compile(UNSPACED + "+")
_HAN = re.compile("[\u3400-\u9fff\U00020000-\U0003134f]")
_WEIGHT = {"owner": 1.5, "report": 1.25, "output": 0.8}


@dataclass(frozen=True)
class CheckedClaim:
    text: str
    quotes: list[Evidence]
    only_the_agents_word: bool
    doubt: str = ""
    """This says why the second reader did not pass the claim as it stands."""


@dataclass
class Answer:
    question: str
    backend: str
    sources: int
    """This many sessions and reports were searched."""
    passages: list[Passage]
    read_by_model: bool = False
    findings: list[CheckedClaim] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    """Each text says why one claim failed its check."""
    cost_usd: float | None = 0.0


@dataclass
class _Claim:
    text: str
    quotes: list[Quote] = field(default_factory=list)


@dataclass
class _Claims:
    claims: list[_Claim]


class _QuestionEstimate(Estimate):
    def contents(self) -> str:
        return f"the question and {count(self.units, 'passage')} of redacted text."

    def caveats(self) -> list[str]:
        return [_WITHOUT_A_MODEL]


def ask(
    workspace: Workspace, question: str, options: ExportOptions, choice: ModelChoice, console: Console, *, limit: int
) -> Answer:
    question = one_line(printable(question))
    if not _phrases_of(question):
        raise DreamError("The question has no word to look for.", 'Try `dream ask "why did we drop Redis?"`.')
    if len(question) > _LONGEST_QUESTION:
        raise DreamError(f"The question is longer than {_LONGEST_QUESTION:,} characters.", "Shorten it.")
    choice = with_backend(choice, workspace.settings, None, console)
    # An agent's answer must be found when the same question is asked again.
    folder = workspace.state.runs_folder / f"ask-{digest(question, 12)}" if choice.backend == "agent" else None
    run, is_awaited = export_past(workspace, options, folder, console), False
    try:
        redactor = run.redactor(workspace, workspace.open_store())
        return _answer(Client(workspace, run, choice, redactor=redactor, console=console), question, limit)
    except AwaitingAnswers as waiting:
        is_awaited = True
        if isinstance(waiting, OpenRequests):
            waiting.hint = (
                "Give the request to a fresh agent. It says where to write its JSON. Then ask the same again."
            )
        raise
    finally:
        shutil.rmtree(run.folder / "corpus" if is_awaited else run.folder, ignore_errors=True)


class _Search:
    def __init__(self, turns: Iterable[Passage]) -> None:
        self.passages = [replace(turn, text=text) for turn in turns for text in _cut(turn.text)]

    def best(self, question: str, limit: int) -> list[int]:
        """Return places in `passages`, best first. Of equal matches, the newer comes first."""
        scores = {
            place: -rank * _WEIGHT.get(self.passages[place].speaker, 1.0) for place, rank in self._matches(question)
        }
        found: dict[object, int] = {}
        for place in sorted(scores, key=lambda place: (scores[place], self.passages[place].time), reverse=True):
            passage = self.passages[place]
            # That the owner said a thing twice is news; that a command did is not.
            found.setdefault(place if passage.speaker == "owner" else (passage.command, passage.text), place)
            if len(found) == limit:
                break
        return list(found.values())

    def around(self, place: int) -> list[int]:
        """Return the place, its neighbours, and the owner's next words, which may accept it or take it back."""
        later = range(place + 1, min(place + 12, len(self.passages)))
        reply = next((at for at in later if self.passages[at].speaker == "owner"), place)
        near = dict.fromkeys(at for at in (place, reply, place + 1, place - 1) if 0 <= at < len(self.passages))
        return [at for at in near if self.passages[at].source == self.passages[place].source]

    def _matches(self, question: str) -> list[tuple[int, float]]:
        query = " OR ".join(f'"{words}"' for words in _phrases_of(question))
        if not query:
            return []
        with indexed(([_spaced(f"{item.command} {item.text}")] for item in self.passages), ["text"]) as database:
            return database.execute("select rowid, rank from texts where texts match ?", [query]).fetchall()


def _phrases_of(question: str) -> list[str]:
    """Return each telling word, and a path or a version also as a whole. No phrase holds FTS5 syntax."""
    groups = [
        "".join(letter if unicodedata.category(letter)[0] in "LNM" else " " for letter in token).split()
        for token in _spaced(question).split()
    ]
    words = [word for group in groups for word in group if any(map(str.isalnum, word))]
    telling = [word for word in words if terms(word) or not word.isascii()] or words
    wholes = [" ".join(group) for group in groups if len(group) > 1 and set(group) & set(telling)]
    return list(dict.fromkeys([*telling, *wholes]))[:MOST_QUERY_WORDS]


def _spaced(text: str) -> str:
    """Cut scripts without spaces into pairs of characters. A Han character is often a word alone."""
    if text.isascii():
        return text.lower()

    def pairs(run: re.Match[str]) -> str:
        found = [run[0][at : at + 2] for at in range(max(1, len(run[0]) - 1))]
        return f" {' '.join(found + _HAN.findall(run[0]))} "

    return _UNSPACED.sub(pairs, unicodedata.normalize("NFKC", text).casefold().replace("\ufe0f", " "))


def _cut(text: str) -> Iterator[str]:
    """Cut the text into passages, at the end of a paragraph, a sentence or a line where there is one."""
    start = 0
    while len(text) - start > _LONGEST_PASSAGE:
        least, most = start + _LONGEST_PASSAGE // 4, start + _LONGEST_PASSAGE
        ends = (text.rfind(mark, least, most) + 1 for mark in ("\n\n", ". ", "。", "\n", " "))
        end = next(filter(None, ends), most)
        yield text[start:end].strip()
        start = end
    yield text[start:].strip()


def _answer(client: Client, question: str, limit: int) -> Answer:
    run, traits = client.run, client.traits
    question = client.redactor.clean(question)
    search = _Search(turns_of(run))
    best = search.best(question, max(limit, _MATCHES_SENT))
    sources = sum(account.lane != "store" for account in run.manifest.sources)
    answer = Answer(question, traits.name, sources, [search.passages[place] for place in best[:limit]])
    if not best or not traits.is_model:
        return answer
    sent = _to_send(search, best, min(_CHARACTERS_SENT, ContextLimits.of(traits).source))
    book = QuoteBook("", sent)
    checked = [_check(claim, book) for claim in _ask_for_claims(client, question, sent)]
    answer.findings = [item for item in checked if isinstance(item, CheckedClaim)]
    answer.dropped = [item for item in checked if isinstance(item, str)]
    if answer.findings:
        _read_again(client, answer, sent)
    return replace(answer, read_by_model=True, cost_usd=client.meter.spending.usd)


def _to_send(search: _Search, best: list[int], room: int) -> list[Passage]:
    """Return as many of the best passages as fit, with their neighbours, in the order in which they were said."""
    chosen: list[int] = []
    for place in dict.fromkeys(near for match in best for near in search.around(match)):
        passage = search.passages[place]
        room -= len(passage.text) + len(passage.command) + _MARKUP_A_PASSAGE
        if room < 0 and chosen:
            break
        chosen.append(place)
    return [replace(search.passages[place], number=number) for number, place in enumerate(sorted(chosen), 1)]


def _ask_for_claims(client: Client, question: str, passages: list[Passage]) -> list[_Claim]:
    folder, text = client.run.folder, render_unit(passages)
    prompt = client.prompts.render("ask", question=question, passages=text)
    request = Request(f"ask-{digest(prompt, 16)}", "ask", REQUEST_MARK, prompt, CLAIMS_SCHEMA, max_tokens=8_000)
    # The owner is shown this folder as what will be sent.
    shutil.rmtree(folder / "corpus")
    write_private(folder / "corpus" / "passages.txt", text, durable=False)
    try:
        return _send(client, request, _Claims, len(passages), _reading_request(client, [], passages)).claims
    except CapReached:
        raise DreamError(
            f"The answer could cost more than the cap of {dollars(client.meter.cap or 0)}; "
            f"{dollars(client.meter.spending.known_usd)} is spent.",
            f"Give a higher --max-cost. {_WITHOUT_A_MODEL}",
        ) from None
    except RequestFailed as failure:
        raise DreamError(f"The model gave no answer: {failure}.", f"Ask again. {_WITHOUT_A_MODEL}") from None


def _send(client: Client, request: Request, kind: type[_A], passages: int, *to_follow: Request) -> _A:
    """Get consent for the request and those to follow it, and return its answer without secrets."""
    model, estimate = client.analyzer, client.new_estimate(_QuestionEstimate)
    estimate.units = passages
    model.add_to(estimate, [] if model.cached(request) else [request, *to_follow])
    client.require_consent(estimate)
    return parse_answer(scrubbed(model.ask(request, kind), client.redactor), kind)


def _reading_request(client: Client, findings: list[CheckedClaim], passages: list[Passage]) -> Request:
    claims = [
        "\n".join([finding.text, *(f"It cites: “{item.text}”" for item in finding.quotes)]) for finding in findings
    ]
    prompt = client.prompts.render("ask_reading", claims=claims, passages=render_unit(passages))
    name = f"second-reading-{digest(prompt, 16)}"
    return Request(name, "second-reading", REQUEST_MARK, prompt, READINGS_SCHEMA, max_tokens=8_000)


def _read_again(client: Client, answer: Answer, passages: list[Passage]) -> None:
    """Have a fresh call judge whether the quotes mean each finding. One with no verdict is marked."""
    numbered = {str(number): finding for number, finding in enumerate(answer.findings, 1)}
    request = _reading_request(client, answer.findings, passages)
    try:
        verdicts = _send(client, request, Readings, len(passages)).of(numbered)
    except (RequestFailed, CapReached):
        verdicts = {}
    answer.findings = []
    for number, finding in numbered.items():
        reading = verdicts.get(number, Judgement(number, why="", verdict="unsure"))
        if reading.verdict == "contradicted":
            answer.dropped.append("a second reader found that its quotes do not mean it")
        else:
            doubt = one_line(reading.why, 300) or "The second reader gave no verdict."
            answer.findings.append(finding if reading.verdict == "supported" else replace(finding, doubt=doubt))


def _check(claim: _Claim, book: QuoteBook) -> CheckedClaim | str:
    """Return the claim as a finding, or why it is none. The reason repeats nothing that the model made up."""
    found = [book.find(quote) for quote in claim.quotes]
    if not claim.text.strip():
        return "it says nothing"
    if not found:
        return "it has no quote"
    if None in found:
        return "one of its quotes is not in the passages"
    quotes = sorted(dict.fromkeys(filter(None, found)), key=lambda item: (item.time, item.turn))
    said = "\n\n".join(f"{item.command}\n\n{item.text}" for item in quotes)
    grounds = "\n".join([said, *(f"{item.source} {item.branch}" for item in quotes)])
    if missing_specifics(claim.text, grounds):
        return "it gives a number or a name that its quotes do not"
    if _days_in(claim.text) - _days_in(grounds) - {local_time(item.time)[:10] for item in quotes}:
        return "it gives a date that its quotes do not"
    return CheckedClaim(one_line(claim.text), quotes, all(item.speaker in ("agent", "call") for item in quotes))


def _days_in(text: str) -> set[str]:
    return {day for day, _ in find_dates(text)}
