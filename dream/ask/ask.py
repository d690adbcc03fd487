"""Finds the passages that bear on a question and, with a model, has it answer from them."""

import shutil
from dataclasses import dataclass, field, replace

from dream.ask.search import Search, export_past, phrases_of, turns_of
from dream.llm.choice import ContextLimits, ModelChoice, with_backend
from dream.llm.client import Client
from dream.llm.cost import CapReached, Estimate
from dream.llm.protocol import AnswerPending, Request, RequestFailed
from dream.llm.schemas import CLAIMS_SCHEMA, READINGS_SCHEMA
from dream.proof.quotes import QuoteBook
from dream.schema.answers import VERDICTS, Quote, Readings, parse_answer, scrubbed
from dream.schema.corpus import ExportOptions, render_unit
from dream.schema.evidence import Evidence
from dream.schema.spending import dollars
from dream.schema.turns import REQUEST_MARK, Passage
from dream.util.dates import find_dates, local_time
from dream.util.errors import AwaitingAnswers, Console, DreamError
from dream.util.files import write_private
from dream.util.text import count, digest, one_line, printable
from dream.util.words import missing_specifics
from dream.workspace.workspace import Workspace

_LONGEST_QUESTION = 2_000
_MATCHES_SENT = 40
_CHARACTERS_SENT = 48_000
_MARKUP_A_PASSAGE = 120
_WITHOUT_A_MODEL = "`--backend rules` prints the best passages, and sends nothing."


@dataclass(frozen=True)
class Finding:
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
    findings: list[Finding] = field(default_factory=list)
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
    workspace: Workspace, question: str, limit: int, options: ExportOptions, choice: ModelChoice, console: Console
) -> Answer:
    question = one_line(printable(question))
    if not phrases_of(question):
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
    except AwaitingAnswers:
        is_awaited = True
        raise
    finally:
        shutil.rmtree(run.folder / "corpus" if is_awaited else run.folder, ignore_errors=True)


def _answer(client: Client, question: str, limit: int) -> Answer:
    run, traits = client.run, client.traits
    question = client.redactor.clean(question)
    search = Search(turns_of(run))
    best = search.best(question, max(limit, _MATCHES_SENT))
    sources = sum(account.lane != "store" for account in run.manifest.sources)
    answer = Answer(question, traits.name, sources, [search.passages[place] for place in best[:limit]])
    if not best or not traits.is_model:
        return answer
    sent = _to_send(search, best, min(_CHARACTERS_SENT, ContextLimits.of(traits).source))
    claims = parse_answer(scrubbed(_ask_the_model(client, question, sent), client.redactor), _Claims).claims
    book = QuoteBook("", sent)
    checked = _read_again(client, [_check(claim, book) for claim in claims], sent)
    return replace(
        answer,
        read_by_model=True,
        findings=[item for item in checked if isinstance(item, Finding)],
        dropped=[item for item in checked if isinstance(item, str)],
        cost_usd=client.meter.spending.usd,
    )


def _to_send(search: Search, best: list[int], room: int) -> list[Passage]:
    """Return as many of the best passages as fit, with their neighbours, in the order in which they were said."""
    chosen: list[int] = []
    for place in dict.fromkeys(near for match in best for near in search.around(match)):
        passage = search.passages[place]
        room -= len(passage.text) + len(passage.command) + _MARKUP_A_PASSAGE
        if room < 0 and chosen:
            break
        chosen.append(place)
    return [replace(search.passages[place], number=number) for number, place in enumerate(sorted(chosen), 1)]


def _ask_the_model(client: Client, question: str, passages: list[Passage]) -> _Claims:
    model, folder, text = client.analyzer, client.run.folder, render_unit(passages)
    prompt = client.prompts.render("ask", question=question, passages=text)
    request = Request(f"ask-{digest(prompt, 16)}", "ask", REQUEST_MARK, prompt, CLAIMS_SCHEMA, max_tokens=8_000)
    # The owner is shown this folder as what will be sent.
    shutil.rmtree(folder / "corpus")
    write_private(folder / "corpus" / "passages.txt", text, durable=False)
    estimate = client.new_estimate(_QuestionEstimate)
    estimate.units = len(passages)
    model.add_to(estimate, [] if model.cached(request) else [request, _reading_request(client, [], passages)])
    client.require_consent(estimate)
    try:
        return model.ask(request, _Claims)
    except CapReached:
        raise DreamError(
            f"The answer could cost more than the cap of {dollars(client.meter.cap or 0)}; "
            f"{dollars(client.meter.spending.known_usd)} is spent.",
            f"Give a higher --max-cost. {_WITHOUT_A_MODEL}",
        ) from None
    except (AnswerPending, RequestFailed) as failure:
        if not client.traits.answers_later:
            raise DreamError(f"The model gave no answer: {failure}.", f"Ask again. {_WITHOUT_A_MODEL}") from None
        raise _awaiting(client, request, failure) from None


def _awaiting(client: Client, request: Request, failure: Exception) -> AwaitingAnswers:
    waiting = client.awaiting({request.id: str(failure)})
    waiting.hint = "Give the request to a fresh agent. It says where to write its JSON. Then ask the same again."
    return waiting


def _reading_request(client: Client, findings: list[Finding], passages: list[Passage]) -> Request:
    claims = [
        "\n".join([finding.text, *(f"It cites: “{item.text}”" for item in finding.quotes)]) for finding in findings
    ]
    prompt = client.prompts.render("ask_reading", claims=claims, passages=render_unit(passages))
    name = f"second-reading-{digest(prompt, 16)}"
    return Request(name, "second-reading", REQUEST_MARK, prompt, READINGS_SCHEMA, max_tokens=8_000)


def _read_again(client: Client, checked: list[Finding | str], passages: list[Passage]) -> list[Finding | str]:
    """Have a fresh call judge whether the quotes mean each claim. A claim with no verdict is marked."""
    findings = [item for item in checked if isinstance(item, Finding)]
    if not findings:
        return checked
    model, request = client.analyzer, _reading_request(client, findings, passages)
    estimate = client.new_estimate(_QuestionEstimate)
    estimate.units = len(passages)
    model.add_to(estimate, [] if model.cached(request) else [request])
    client.require_consent(estimate)
    try:
        readings = parse_answer(scrubbed(model.ask(request, Readings), client.redactor), Readings).readings
    except (AnswerPending, RequestFailed, CapReached) as failure:
        if client.traits.answers_later:
            raise _awaiting(client, request, failure) from None
        readings = []
    given = {
        (reading.change.strip(), reading.verdict.strip().lower()): one_line(reading.why, 300) for reading in readings
    }
    judged: list[Finding | str] = [item for item in checked if not isinstance(item, Finding)]
    for number, finding in enumerate(findings, 1):
        verdict = next((verdict for verdict in reversed(VERDICTS) if (str(number), verdict) in given), "")
        if verdict == "contradicted":
            judged.append("a second reader found that its quotes do not mean it")
        else:
            doubt = given.get((str(number), verdict)) or "The second reader gave no verdict."
            judged.append(finding if verdict == "supported" else replace(finding, doubt=doubt))
    return judged


def _check(claim: _Claim, book: QuoteBook) -> Finding | str:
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
    return Finding(one_line(claim.text), quotes, all(item.speaker in ("agent", "call") for item in quotes))


def _days_in(text: str) -> set[str]:
    return {day for day, _ in find_dates(text)}
