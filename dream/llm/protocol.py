"""Every back end takes a request with a schema, and gives back an answer with its usage, or a failure."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol
from urllib.parse import urlsplit

import orjson

from dream.redact.redactor import redact
from dream.schema.evidence import StaleClaim
from dream.schema.spending import Usage
from dream.schema.turns import Passage
from dream.util.text import one_line, printable

Schema = dict[str, Any]
FailureKind = Literal["transient", "cut", "invalid", "refused", "too long", "rejected"]


@dataclass(frozen=True)
class NoteFacts:
    blurb: str
    description: str
    is_rule: bool


@dataclass(frozen=True)
class Material:
    """The material is what a prompt was made from, for the back end that cannot read prose."""

    passages: list[Passage]
    notes: dict[str, NoteFacts]
    stale: list[StaleClaim]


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


@dataclass(frozen=True)
class Reply:
    content: object
    usage: Usage | None = None


class RequestFailed(Exception):
    """One request failed and the others may go on. What no request could get past is a DreamError."""

    request = ""

    def __init__(self, kind: FailureKind, message: str, usage: Usage | None = None, wait: float | None = None) -> None:
        super().__init__(message)
        self.kind, self.usage, self.wait = kind, usage, wait


def too_long(usage: Usage | None = None) -> RequestFailed:
    return RequestFailed("too long", "it does not fit the model's context", usage)


def cut_short(usage: Usage | None = None) -> RequestFailed:
    return RequestFailed("cut", "the answer was cut short at the output limit", usage)


def declined(usage: Usage | None = None) -> RequestFailed:
    return RequestFailed("refused", "the model refused to read it", usage)


def json_reply(texts: list[str], usage: Usage) -> Reply:
    """Return the reply that stands as JSON in the last of a model's messages."""
    try:
        return Reply(orjson.loads(texts[-1] if texts else ""), usage)
    except orjson.JSONDecodeError:
        raise RequestFailed("invalid", "the answer is not JSON" if texts else "the answer is empty", usage) from None


def kind_of_status(status: int) -> FailureKind:
    """Return the kind of failure that an HTTP status means. With no status at all, it is worth another try."""
    return "rejected" if 400 <= status < 500 and status not in (408, 409, 429) else "transient"


class AnswerPending(Exception):
    """The answer will come from outside this process."""

    request = ""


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


def in_brief(said: str) -> str:
    """Make another program's words fit to show to the user."""
    return one_line(redact(printable(said)), 300).rstrip(".")


def host_of(address: str) -> str:
    """Return the address's host with its port, and without any password."""
    try:
        return urlsplit(address if "//" in address else f"//{address}").netloc.rpartition("@")[2]
    except ValueError:
        return "an address that cannot be read"
