"""The `claude` back end runs the user's own Claude Code headless, with its login."""

import os
import re
from contextlib import suppress
from typing import Any

import msgspec
import orjson

from dream.llm.backends.program import Login, Output, Program, empty_folder
from dream.llm.protocol import (
    BackendOptions,
    Reply,
    Request,
    RequestFailed,
    Traits,
    host_of,
    json_reply,
    service_failure,
)
from dream.redact.redactor import in_brief
from dream.schema.spending import Usage
from dream.sources import claude_code
from dream.sources.jsonl import mapping, settings_in

_ISOLATION = (
    "--safe-mode",
    *("--tools", ""),
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--no-session-persistence",
)
_VARIABLES = {
    # Otherwise an @path in a transcript sends that file, even with no tools.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    # By default it retries in silence for minutes.
    "CLAUDE_CODE_MAX_RETRIES": "2",
    # A cache that lasts an hour, and a second model's advice, cost more than the meter knows.
    "FORCE_PROMPT_CACHING_5M": "1",
    "CLAUDE_CODE_DISABLE_ADVISOR_TOOL": "1",
}
# --safe-mode keeps these settings of the user's, which would change the notes' wording, the price or the model.
_SETTINGS: dict[str, object] = {"language": "", "outputStyle": "default", "fastMode": False, "fallbackModel": []}
# Under a cap it may repeat no request by itself. It looks at its budget after each, so any first one is the last.
# Only the stream's own events show whether a request that failed had begun, and so may be billed.
_ONE_REQUEST = ("--max-budget-usd", "0.000001", "--include-partial-messages")
_NO_RETRIES = {"CLAUDE_CODE_MAX_RETRIES": "0", "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK": "1"}
_NEVER_CONNECTED = re.compile(r"refused|ENOTFOUND|EAI_AGAIN", re.I)
# It names this error only for a subscriber, and not in every version. The API's words come through as a 429.
_NEEDS_CREDITS = re.compile(r"required for (?:1M|long) context")


class _Block(msgspec.Struct):
    type: str
    text: str = ""
    input: Any = None


class _Message(msgspec.Struct):
    content: list[_Block]


class _Turn(msgspec.Struct, tag="assistant"):
    """This event is a part of the model's answer, or an error in its place."""

    message: _Message
    error: str | None = None
    api_error_params: dict[str, Any] = {}


class _Streamed(msgspec.Struct, tag="stream_event"):
    """This event is one of the service's own, so its answer had begun."""

    event: msgspec.Raw


class _Limit(msgspec.Struct, tag="rate_limit_event"):
    rate_limit_info: dict[str, Any]

    @property
    def is_used_up(self) -> bool:
        """Any 429 shows as `rejected`, but only a plan's limit is named."""
        limit = self.rate_limit_info
        return limit.get("status") == "rejected" and "rateLimitType" in limit and not limit.get("isUsingOverage")


class _Tokens(msgspec.Struct, rename="camel"):
    input_tokens: int = 0
    cache_creation_input_tokens: int = 0
    cache_read_input_tokens: int = 0
    output_tokens: int = 0


class _Result(msgspec.Struct):
    is_error: bool
    subtype: str = ""
    result: str | None = None
    errors: list[str] = []
    structured_output: Any = None
    stop_reason: str | None = None
    terminal_reason: str | None = None
    api_error: str | None = None
    api_error_code: str | None = None
    api_error_status: int | None = None
    usage: dict[str, Any] = {}
    by_model: dict[str, _Tokens] = msgspec.field(default={}, name="modelUsage")


def claude_login() -> Login:
    program = Program.find("claude")
    if not program:
        return Login(False, "is not installed")
    status = _auth_status(program)
    if "loggedIn" not in status:
        return Login(False, "did not say whether it is logged in", bills_by_token=True)
    if not status["loggedIn"]:
        return Login(False, "is not logged in")
    by_key = "apiKeySource" in status or "api_key" in str(status.get("authMethod"))
    return Login(True, "is logged in", by_key or status.get("apiProvider", "firstParty") != "firstParty")


class ClaudeBackend:
    def __init__(self, options: BackendOptions) -> None:
        self._program, self._options = Program.require("claude"), options
        self.traits = Traits(
            "claude",
            options.model or "Claude Code's default model",
            f"{_service(self._program)} through `claude`",
            is_paid=claude_login().bills_by_token,
            uses_allowance=True,
            context_tokens=options.context_tokens or 200_000,
            jobs=4,
            seconds_a_call=60,
            caches_whole_prompt=True,
        )

    def answer(self, request: Request) -> Reply:
        variables = _VARIABLES | {"CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(request.max_tokens)}
        variables |= _NO_RETRIES if request.is_capped else {}
        model, effort = self._options.model, self._options.effort
        # A leading slash would make it a command.
        prompt = f"Input:\n{request.prompt}" if request.prompt.lstrip().startswith("/") else request.prompt
        with empty_folder() as folder:
            system, settings = folder / "system.md", folder / "settings.json"
            system.write_bytes(request.system.encode("utf-8", "replace"))
            # The `env` of the user's own settings beats the environment, and this beats both.
            settings.write_bytes(orjson.dumps(_SETTINGS | {"env": variables}))
            arguments = [
                "-p",
                *_ISOLATION,
                *("--settings", str(settings)),
                *("--system-prompt-file", str(system)),
                *("--output-format", "stream-json", "--verbose"),
                *(("--model", model) if model else ()),
                *(("--effort", effort) if effort else ()),
                *(("--json-schema", orjson.dumps(request.schema).decode()) if request.is_enforced else ()),
                *(_ONE_REQUEST if request.is_capped else ()),
            ]
            return self._reply(self._program.call(arguments, folder, prompt, variables), request)

    def _reply(self, output: Output, request: Request) -> Reply:
        results, turns = output.events(_Result), output.events(_Turn)
        if not results:
            if re.search(r"10 ?MB", output.stderr):
                raise self._program.too_much_input()
            raise self._program.without_result(output)
        result = results[-1]
        usage = _usage(result)
        if result.stop_reason == "refusal":
            raise RequestFailed("refused", usage=usage)
        if result.subtype == "error_max_budget_usd":
            return _only_answer(result, [block for turn in turns for block in turn.message.content])
        has_begun = bool(output.events(_Streamed))
        if result.is_error or output.status:
            last = turns[-1] if turns else _Turn(_Message([]))
            raise self._failure(result, last, output.events(_Limit), has_begun=has_begun)
        if has_begun and not usage:
            raise RequestFailed("transient", "the stream ended before its cost was told", is_unmetered=True)
        if not request.is_enforced:
            return json_reply(result.result or "", usage)
        if result.structured_output is None:
            raise RequestFailed("invalid", "the model answered in prose", usage)
        return Reply(result.structured_output, usage)

    def _failure(self, result: _Result, last: _Turn, limits: list[_Limit], *, has_begun: bool) -> Exception:
        said = in_brief(result.result or " ".join(result.errors) or result.subtype)
        status, usage, program = result.api_error_status or 0, _usage(result), self._program
        # `api_error` is the finer code, which only some errors have.
        codes = {result.api_error, last.error, result.terminal_reason, last.api_error_params.get("cut")}
        if result.subtype == "error_max_structured_output_retries":
            return RequestFailed("invalid", usage=usage)
        if status == 413 or codes & {"prompt_too_long", "blocking_limit", "context_window"}:
            return RequestFailed("too long", usage=usage)
        if "max_output_tokens" in codes:
            return RequestFailed("cut", usage=usage)
        needs_credits = "long_context_credits_required" in codes or _NEEDS_CREDITS.search(said)
        if status == 404 or codes & {"model_not_found", "request_forbidden"} or needs_credits:
            return program.without_model(said)
        if "usage_limit_reached" in codes or (status == 429 and limits and limits[-1].is_used_up):
            return program.paused(said, self._options)
        if status in (401, 403) or codes & {"authentication_failed", "no_credential", "org_disabled_credential"}:
            return program.without_login(said, "claude auth login")
        # The API gives no code to a limit that the user has set in its console.
        is_spent = "spend_limit" in (result.api_error_code or "") or (status == 400 and "usage limit" in said)
        if status == 402 or "billing_error" in codes or is_spent:
            return program.without_credit(said)
        failure = service_failure(status, result.result or "", f"`claude` says: {said}", usage)
        # A connection that is lost early may show no event at all.
        failure.is_unmetered = has_begun or not (status or _NEVER_CONNECTED.search(said))
        return failure


def _only_answer(result: _Result, blocks: list[_Block]) -> Reply:
    """Return the answer of a call that was held to one request. Its result lacks it, and nobody has checked it."""
    usage = _usage(result)
    if result.stop_reason == "max_tokens":
        raise RequestFailed("cut", usage=usage)
    if result.stop_reason == "model_context_window_exceeded":
        raise RequestFailed("too long", usage=usage)
    if calls := [block for block in blocks if block.type == "tool_use"]:
        return Reply(calls[-1].input, usage)
    if result.stop_reason in (None, "stop_sequence"):  # The second is that of its own error message.
        raise RequestFailed("transient", "the stream ended before the answer did", is_unmetered=True)
    return json_reply("".join(block.text for block in blocks), usage)


def _auth_status(program: Program) -> dict[str, Any]:
    # A version from before `auth` would take the words as a prompt; an option that it lacks stops it.
    output = program.ask_once("auth", "status", "--json")
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(output.stdout if output else "", type=dict[str, Any])
    return {}


def _service(program: Program) -> str:
    provider = _auth_status(program).get("apiProvider", "firstParty")
    if provider != "firstParty":
        return in_brief(str(provider))
    settings = settings_in(claude_code.root() / "settings.json")
    address = mapping(settings.get("env")).get("ANTHROPIC_BASE_URL", os.environ.get("ANTHROPIC_BASE_URL"))
    return host_of(str(address or "api.anthropic.com"))


def _usage(result: _Result) -> Usage | None:
    # After a failure `usage` lacks the last attempt, which `modelUsage` has.
    counts = [msgspec.structs.astuple(tokens) for tokens in result.by_model.values()]
    counts = counts or [tuple(result.usage.get(name) or 0 for name in _Tokens.__struct_fields__)]
    own, written, read, output = map(sum, zip(*counts, strict=True))
    is_us_only = result.usage.get("inference_geo") == "us"
    return Usage(own, written, read, output, is_us_only) if own or written or read or output else None
