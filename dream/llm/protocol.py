"""Every back end takes a request with a schema, and gives back an answer with its usage, or a failure."""

import ipaddress
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Protocol
from urllib.parse import urlsplit

import orjson

from dream.proof.context import Context
from dream.schema.spending import CHARACTERS_PER_TOKEN, Usage
from dream.schema.turns import Passage
from dream.util.errors import DreamError

Schema = dict[str, Any]
FailureKind = Literal["transient", "cut", "invalid", "refused", "too long", "rejected", "schema", "unanswered"]
_USUAL_CAUSES: dict[FailureKind, str] = {
    "too long": "it does not fit the model's context",
    "cut": "the answer was cut short at the output limit",
    "refused": "the model refused to read it",
    "invalid": "the answer never matched the schema",
}
_INSTRUCTION_CHARACTERS = 12_000
_FEWEST_CHARACTERS = 3_000
_BUSY = re.compile(r"overloaded|rate.?limit|high demand|at capacity", re.I)
_ABOUT_THE_SCHEMA = re.compile(r"schema|grammar|structured.output|response_format|output_config(?!\.effort)", re.I)
_FENCED = re.compile(r"^```\w*\s(.*?)^```", re.S | re.M)
_THINKING = re.compile(r"\A.*?</think>", re.S)


@dataclass(frozen=True)
class Material:
    """The material is what a prompt was made from, for the back end that cannot read prose."""

    passages: list[Passage]
    context: Context


@dataclass(frozen=True)
class Request:
    id: str
    """The id is made by code, and is the same whenever the same thing is asked."""
    stage: Literal["analyze", "organize", "trim", "repair", "second-reading", "ask"]
    system: str
    prompt: str
    schema: Schema
    max_tokens: int = 32_000
    identity: str = ""
    """The identity tells the cache what the answer depends on, where the id does not say all of it."""
    material: Material | None = field(default=None, compare=False)
    is_enforced: bool = True
    """The service is asked to hold the model to the schema. Otherwise the schema stands only in the prompt."""
    is_capped: bool = False
    """The meter has set one request's cost aside, so a program may not repeat it by itself."""

    def unenforced(self) -> "Request":
        if not self.is_enforced:
            return self
        task = f"Answer with nothing but one JSON object of this schema:\n{orjson.dumps(self.schema).decode()}"
        return replace(self, prompt=f"{self.prompt}\n\n{task}", is_enforced=False)


@dataclass(frozen=True)
class Reply:
    content: object
    usage: Usage | None = None


class RequestFailed(Exception):
    """One request failed and the others may go on. What no request could get past is a DreamError."""

    is_busy = False
    """The service has too much to do, so the failure says nothing about this request."""
    wait: float | None = None
    """The service asked for a pause of so many seconds."""

    def __init__(
        self, kind: FailureKind, message: str = "", usage: Usage | None = None, *, is_unmetered: bool = False
    ) -> None:
        super().__init__(message or _USUAL_CAUSES.get(kind, ""))
        self.kind, self.usage = kind, usage
        self.is_unmetered = is_unmetered
        """The call broke off after it had begun, so it may be billed though no usage is known."""


def json_reply(text: str, usage: Usage | None) -> Reply:
    """Return the JSON in a model's message. Unless held to a schema, a model may put words around that."""
    said = _THINKING.sub("", text)
    for candidate in (text, said[said.find("{") : said.rfind("}") + 1], *reversed(_FENCED.findall(said))):
        with suppress(orjson.JSONDecodeError):
            return Reply(orjson.loads(candidate), usage)
    raise RequestFailed("invalid", "the answer is not JSON" if text.strip() else "the answer is empty", usage)


def service_failure(status: int, body: str, message: str, usage: Usage | None = None) -> RequestFailed:
    """Return the failure that a service's error means. With no HTTP status at all, it is worth another try."""
    is_final = 400 <= status < 500 and status not in (408, 409, 429)
    if "schema_enforcement_failed" in body:
        return RequestFailed("invalid", usage=usage)
    # llama.cpp answers 500 to a schema that it cannot compile.
    if (is_final or status == 500) and _ABOUT_THE_SCHEMA.search(body):
        return RequestFailed("schema", message, usage)
    failure = RequestFailed("rejected" if is_final else "transient", message, usage)
    failure.is_busy = status in (429, 503, 529) or (not is_final and bool(_BUSY.search(body)))
    return failure


@dataclass(frozen=True)
class Traits:
    name: str
    model: str = ""
    destination: str = ""
    """The destination is where dream sends the text. It is empty if nothing is sent."""
    is_model: bool = True
    is_paid: bool = False
    answers_later: bool = False
    uses_allowance: bool = False
    """A back end that draws on a subscription has a cost that is told in calls, tokens and minutes."""
    context_tokens: int = 200_000
    """One request and its answer may take this many tokens together."""
    output_tokens: int = 32_000
    jobs: int = 8
    """This many calls are made at a time, unless the user says otherwise."""
    seconds_a_call: int = 45
    can_be_capped: bool = True
    """A call is one request with a limit on its answer, so its worst cost is known."""
    caches_whole_prompt: bool = False
    """The whole prompt is written to the service's cache, which costs more than to send it."""


@dataclass(frozen=True)
class ContextLimits:
    """The limits share a model's context out, in characters, so that no request outgrows it."""

    total: int
    """The total is what is left for material once the instructions and the answer have their room."""

    @classmethod
    def of(cls, *models: Traits) -> "ContextLimits":
        smallest = min(models, key=lambda traits: traits.context_tokens - traits.output_tokens)
        total = int((smallest.context_tokens - smallest.output_tokens) * CHARACTERS_PER_TOKEN) - _INSTRUCTION_CHARACTERS
        if total < _FEWEST_CHARACTERS:
            raise DreamError(
                f"A context of {smallest.context_tokens:,} tokens is too small for dream's instructions and an answer.",
                "Give the model at least 8,192 tokens; 32,768 or more works better.",
            )
        return cls(total)

    @property
    def whole_store(self) -> int:
        return min(100_000, self.total // 4)

    @property
    def files(self) -> int:
        """The index, the instruction files and git's findings share this limit."""
        return min(90_000, self.total // 5)

    @property
    def related_notes(self) -> int:
        return min(30_000, self.total // 8)

    @property
    def source(self) -> int:
        return self.total * 2 // 5

    @property
    def second_reading(self) -> int:
        """This limit is well below what fits, since a reader with less before it reads more closely."""
        return min(60_000, self.total)

    @property
    def findings(self) -> int:
        return min(200_000, self.total * 2 // 5)

    @property
    def look_ups(self) -> int:
        """This much of the repository's text is shown in one round of look-ups."""
        return min(40_000, self.total // 10)


@dataclass(frozen=True)
class BackendOptions:
    run_folder: Path
    model: str = ""
    effort: str = ""
    server: str = ""
    """This is a local server's address."""
    context_tokens: int = 0
    """The user gives the model's context size where it cannot be learnt."""
    provider: str = ""


class Backend(Protocol):
    traits: Traits

    def answer(self, request: Request) -> Reply: ...


def host_of(address: str) -> str:
    """Return the address's host with its port, and without any password."""
    try:
        return urlsplit(address if "//" in address else f"//{address}").netloc.rpartition("@")[2]
    except ValueError:
        return "an address that cannot be read"


def is_loopback(address: str) -> bool:
    host = re.sub(r":\d*$", "", host_of(address)).strip("[]").rstrip(".").lower()
    with suppress(ValueError):
        number = ipaddress.ip_address(host)
        return number.is_loopback or number.is_unspecified
    return host == "localhost" or host.endswith(".localhost") or bool(re.fullmatch(r"127(?:\.\d+)+", host))
