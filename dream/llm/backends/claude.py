"""The `claude` back end runs the user's own Claude Code headless, with its login."""

import os
import re
from contextlib import suppress
from pathlib import Path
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
    cut_short,
    declined,
    host_of,
    in_brief,
    json_reply,
    service_failure,
    too_long,
)
from dream.schema.spending import Usage
from dream.util.encodings import decode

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
}
# --safe-mode keeps these settings of the user's. One would translate the notes, and the other multiplies the price.
_SETTINGS: dict[str, object] = {"language": "", "fastMode": False}
_PLAN_LIMIT = re.compile(
    r"you(?:.ve| have) (?:hit|reached) your|(?:usage|hour|weekly|session) limit (?:reached|is set)"
    r"|(?:out of|include|requires) (?:extra )?usage|usage allocation",
    re.I,
)
_NO_LOGIN = re.compile(r"not logged in|run /login|invalid api key|token (?:has )?(?:expired|revoked)", re.I)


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
            # It checks its budget only after a request: that is the budget, then one request with the earlier answers.
            most_attempts=3,
        )

    def answer(self, request: Request) -> Reply:
        variables = _VARIABLES | {"CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(request.max_tokens)}
        chosen = {
            "--model": self._options.model,
            "--effort": self._options.effort,
            "--max-budget-usd": f"{request.budget_usd:.6f}" if request.budget_usd else "",
            "--json-schema": orjson.dumps(request.schema).decode() if request.is_enforced else "",
        }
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
                *("--output-format", "json"),
                *(part for option in chosen.items() if option[1] for part in option),
            ]
            return self._reply(self._program.call(arguments, folder, prompt, variables), request)

    def _reply(self, output: Output, request: Request) -> Reply:
        result = _result_in(output.stdout)
        if result is None:
            if re.search(r"10 ?MB", output.stderr):
                raise RequestFailed("too long", "it is more than `claude` takes in")
            raise self._program.without_result(output)
        if result.stop_reason == "refusal":
            raise declined(_usage(result))
        if result.is_error or output.status:
            raise self._failure(result)
        if not request.is_enforced:
            return json_reply([result.result or ""], _usage(result))
        if result.structured_output is None:
            raise RequestFailed("invalid", "the model answered in prose", _usage(result))
        return Reply(result.structured_output, _usage(result))

    def _failure(self, result: _Result) -> Exception:
        said = in_brief(result.result or " ".join(result.errors) or result.subtype)
        status, usage, program = result.api_error_status or 0, _usage(result), self._program
        if result.subtype == "error_max_budget_usd" and result.stop_reason == "max_tokens":
            return cut_short(usage)
        if result.subtype in ("error_max_structured_output_retries", "error_max_budget_usd"):
            return RequestFailed("invalid", "the answer never matched the schema", usage)
        is_too_long = re.search(r"prompt is too long|context window limit", said, re.I)
        if is_too_long or status == 413 or result.terminal_reason in ("prompt_too_long", "blocking_limit"):
            return too_long(usage)
        if "output token maximum" in said:
            return cut_short(usage)
        if _PLAN_LIMIT.search(said):
            return program.paused(said, self._options)
        if status == 401 or _NO_LOGIN.search(said):
            return program.without_login(said, "claude auth login")
        if status == 402 or "credit balance" in said.lower():
            return program.without_credit(said)
        if status in (403, 404):
            return program.without_model(said)
        return service_failure(status, result.result or "", f"`claude` says: {said}", usage)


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
    address = os.environ.get("ANTHROPIC_BASE_URL")
    settings = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "settings.json"
    with suppress(OSError, ValueError, LookupError, TypeError):
        address = str(orjson.loads(decode(settings.read_bytes())[0])["env"]["ANTHROPIC_BASE_URL"])
    return host_of(address or "api.anthropic.com")


def _result_in(stdout: str) -> _Result | None:
    """Find the result in the output. A launcher may print before it, and `verbose` makes it the last of a list."""
    for text in (stdout, *reversed(stdout.split("\n"))):
        with suppress(ValueError, IndexError, msgspec.ValidationError):
            printed = orjson.loads(text)
            return msgspec.convert(printed[-1] if isinstance(printed, list) else printed, _Result)
    return None


def _usage(result: _Result) -> Usage | None:
    # After a failure `usage` lacks the last attempt, which `modelUsage` has.
    counts = [msgspec.structs.astuple(tokens) for tokens in result.by_model.values()]
    counts = counts or [tuple(result.usage.get(name) or 0 for name in _Tokens.__struct_fields__)]
    usage = Usage(*map(sum, zip(*counts, strict=True)))
    return None if usage == Usage() else usage
