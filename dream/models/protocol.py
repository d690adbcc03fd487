"""What every back end provides: a request and a schema in, an answer and its usage out."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from dream.data.evidence import StalePath
from dream.data.schemas import Schema
from dream.data.spending import Usage
from dream.data.turns import Passage


@dataclass(frozen=True)
class NoteFacts:
    hook: str
    description: str
    is_rule: bool


@dataclass(frozen=True)
class Material:
    """What a prompt was made from, for the back end that cannot read prose."""

    passages: list[Passage]
    notes: dict[str, NoteFacts]
    stale: list[StalePath]


@dataclass(frozen=True)
class Request:
    id: str
    """Made by code, and the same whenever the same thing is asked."""
    stage: Literal["analyze", "organize", "repair", "second-reading", "ask"]
    system: str
    prompt: str
    schema: Schema
    max_tokens: int = 32_000
    identity: str = ""
    """What the answer depends on, for the cache, where the id does not say all of it."""
    material: Material | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Reply:
    content: object
    usage: Usage | None = None


FailureKind = Literal["transient", "cut", "invalid", "refused", "too long", "rejected"]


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


def kind_of_status(status: int) -> FailureKind:
    """Whether to ask again after an HTTP error. With no status at all, it is worth a try."""
    return "rejected" if 400 <= status < 500 and status not in (408, 409, 429) else "transient"


class AnswerPending(Exception):
    """The answer will come from outside this process."""

    request = ""


@dataclass(frozen=True)
class Traits:
    name: str
    model: str = ""
    destination: str = ""
    """Where dream sends the text; empty if it sends nothing."""
    is_model: bool = True
    is_paid: bool = False
    answers_later: bool = False
    uses_allowance: bool = False
    """It draws on a subscription, so its cost is told in calls, tokens and minutes."""
    context_tokens: int = 200_000
    """What one request and its answer may take together."""
    output_tokens: int = 32_000
    jobs: int = 8
    """How many calls to make at a time, unless the user says."""
    seconds_a_call: int = 45


@dataclass(frozen=True)
class BackendOptions:
    run_folder: Path
    model: str = ""
    effort: str = ""
    server: str = ""
    """A local server's address."""
    context_tokens: int = 0
    """The user's word on the model's context size, for where it cannot be learnt."""
    provider: str = ""


class Backend(Protocol):
    traits: Traits

    def answer(self, request: Request) -> Reply: ...
