"""The `codex` back end runs the user's own Codex CLI headless, with its model, provider and login."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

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
    is_loopback,
    json_reply,
    service_failure,
)
from dream.redact.redactor import in_brief
from dream.schema.spending import Usage
from dream.sources import codex
from dream.util.files import PRIVATE_FILE, make_private_folder, replace_file
from dream.util.paths import state_home
from dream.util.records import read_toml
from dream.util.shell import quoted

_UNWANTED_FEATURES = (
    "hooks plugins apps memories shell_tool multi_agent multi_agent_v2 goals view_image image_generation sleep_tool "
    "tool_suggest shell_snapshot browser_use computer_use js_repl unbounded_connection_retries fast_mode"
).split()
_SETTINGS = (
    'approval_policy="never"',
    'web_search="disabled"',
    'developer_instructions=""',
    "notify=[]",
    "project_doc_max_bytes=0",
    "project_root_markers=[]",
    "agents.enabled=false",
    "skills.include_instructions=false",
    "include_environment_context=false",
    "include_permissions_instructions=false",
)
# Codex has no switch for its last few tools.
_NO_TOOLS = "\n\nCall no tool."
# Nor has it one for these files of its home, so it is given a home without them.
_GLOBAL_INSTRUCTIONS = ("agents.md", "agents.override.md")
_LOGIN_AND_SETTINGS = ("auth.json", "config.toml", ".env")
# `$name` would send the skill of that name. A word joiner hides it from Codex, and is taken out of the answer.
_SKILL_MENTION = re.compile(r"\$(?=[\w:-])")
_HIDDEN_MENTION = re.compile(r"\$(?:\u2060|\\u2060)")
_LONGEST_PROMPT = 1_048_576
_LISTING_SECONDS = 60.0
_LOCAL_PROVIDERS = ("ollama", "lmstudio")


class _Provider(msgspec.Struct):
    base_url: str = ""
    env_key: str = ""
    requires_openai_auth: bool = False


class _Config(msgspec.Struct):
    model: str = ""
    model_provider: str = "openai"
    model_context_window: int = 200_000
    openai_base_url: str = ""
    cli_auth_credentials_store: str = "file"
    model_providers: dict[str, _Provider] = {}

    @property
    def own_provider(self) -> _Provider | None:
        return None if self.model_provider == "openai" else self.model_providers.get(self.model_provider, _Provider())

    @property
    def needs_login(self) -> bool:
        return not self.own_provider or self.own_provider.requires_openai_auth


class _McpServer(msgspec.Struct):
    name: str


class _Item(msgspec.Struct):
    type: str = ""
    text: str = ""


class _Event(msgspec.Struct):
    type: str
    item: _Item | None = None
    usage: dict[str, object] = {}
    error: dict[str, object] = {}


def codex_login() -> Login:
    program = Program.find("codex")
    if not program:
        return Login(False, "is not installed")
    config = _read_config()
    provider = config.own_provider
    if provider and not config.needs_login:
        if provider.env_key and not os.environ.get(provider.env_key):
            return Login(False, f"lacks {in_brief(provider.env_key)}")
        # A key can also come from a header, a command or a cloud's login.
        is_free = not provider.env_key and (is_loopback(provider.base_url) or config.model_provider in _LOCAL_PROVIDERS)
        return Login(True, "has a model provider of its own", bills_by_token=not is_free)
    if os.environ.get("CODEX_API_KEY"):
        return Login(True, "has CODEX_API_KEY", bills_by_token=True)
    login = _stored_login(program, "Run `codex login`, or set CODEX_API_KEY.")
    if login.is_usable and (home := _second_home()):
        how = f"Run `codex login` once with CODEX_HOME={quoted(home)}. Your usual login stays as it is."
        login = _stored_login(program, how, CODEX_HOME=str(home))
        if login.remedy:
            return replace(login, state="needs a second login to keep your global AGENTS.md out of dream's calls")
    return login


def _stored_login(program: Program, remedy: str, **variables: str) -> Login:
    output = program.ask_once("login", "status", **variables)
    said = (output.stdout + output.stderr).lower() if output else ""
    if output and output.status == 0:
        return Login(True, "is logged in", bills_by_token="chatgpt" not in said)
    if "not logged in" in said:
        return Login(False, "is not logged in", remedy=remedy)
    return Login(False, "did not say whether it is logged in", bills_by_token=True)


class CodexBackend:
    def __init__(self, options: BackendOptions) -> None:
        self._program, self._options = Program.require("codex"), options
        self._login, config = codex_login(), _read_config()
        provider = config.own_provider
        address = (provider.base_url or config.model_provider) if provider else config.openai_base_url
        context = options.context_tokens or config.model_context_window
        self._second_home = _second_home()
        self.traits = Traits(
            "codex",
            options.model or config.model or "Codex's default model",
            f"{host_of(address) or 'OpenAI'} through `codex`",
            is_paid=self._login.bills_by_token,
            uses_allowance=True,
            context_tokens=context,
            output_tokens=min(32_000, context // 4),
            jobs=4,
            seconds_a_call=60,
            can_be_capped=False,  # It has no limit on an answer's length, nor on its turns.
        )

    def answer(self, request: Request) -> Reply:
        if self._login.remedy:
            # Left to itself, it would send the text without credentials, again and again.
            raise self._program.unusable(self._login.state, self._login.remedy)
        prompt = _SKILL_MENTION.sub("$\u2060", request.prompt)
        if len(prompt) > _LONGEST_PROMPT:
            raise self._program.too_much_input()
        model, effort = self._options.model, self._options.effort
        with empty_folder() as folder, empty_folder() as links:
            variables = {"CODEX_HOME": str(self._second_home or _link_home_into(links))} if _has_instructions() else {}
            system, schema = folder / "system.md", folder / "schema.json"
            system.write_bytes((request.system + _NO_TOOLS).encode("utf-8", "replace"))
            schema.write_bytes(orjson.dumps(request.schema))
            arguments = [
                *("exec", "--json", "--ephemeral", "--skip-git-repo-check", "--ignore-rules", "-s", "read-only"),
                *self._isolation,
                *(("--output-schema", str(schema)) if request.is_enforced else ()),
                *("-c", f"model_instructions_file={_toml_string(str(system))}"),
                *(("-m", model) if model else ()),
                *(("-c", f"model_reasoning_effort={_toml_string(effort)}") if effort else ()),
                "-",
            ]
            return self._reply(self._program.call(arguments, folder, prompt, variables))

    @cached_property
    def _isolation(self) -> list[str]:
        # To disable a feature that this version lacks is fatal.
        known = {line.partition(" ")[0] for line in self._listing("features", "list").splitlines()}
        disabled = [part for name in _UNWANTED_FEATURES if name in known for part in ("--disable", name)]
        try:
            servers = msgspec.json.decode(self._listing("mcp", "list", "--json", *disabled), type=list[_McpServer])
        except msgspec.DecodeError:
            raise self._program.unusable(
                "did not list its MCP servers, so they cannot be kept out", "Update it."
            ) from None
        turned_off = ",".join(f"{_toml_string(server.name)}={{enabled=false}}" for server in servers)
        settings = [*_SETTINGS, f"mcp_servers={{{turned_off}}}"]
        return disabled + [part for setting in settings for part in ("-c", setting)]

    def _listing(self, *arguments: str) -> str:
        output = self._program.ask(arguments, {}, _LISTING_SECONDS)
        if output is None:
            question = " ".join(arguments[:2])
            raise self._program.unusable(f"did not answer `codex {question}`", "Check that it works by itself.")
        if output.status:
            raise self._program.without_result(output)
        return output.stdout

    def _reply(self, output: Output) -> Reply:
        events = output.events(_Event)
        # Events of type `error` also occur in turns that succeed.
        end = next((event for event in reversed(events) if event.type in ("turn.completed", "turn.failed")), None)
        if end is None:
            if "input_too_large" in output.stderr:
                raise self._program.too_much_input()
            if any(event.type == "turn.started" for event in events):
                raise RequestFailed("transient", "`codex` ended before its answer did")
            raise self._program.without_result(output)
        if end.type == "turn.failed":
            raise self._failure(str(end.error.get("message", "")))
        texts = [event.item.text for event in events if event.item and event.item.type == "agent_message"]
        return json_reply(_HIDDEN_MENTION.sub("$", texts[-1] if texts else ""), _usage(end))

    def _failure(self, message: str) -> Exception:
        """Return what a failed turn means. `codex exec` gives no code for that, only its message."""
        said, program = in_brief(message), self._program
        found = re.search(r'status"?:? ?(\d{3})\b', message)
        status = int(found[1]) if found else 0

        def says(pattern: str) -> bool:
            return bool(re.search(pattern, message, re.I))

        if says(r"hit your [^.]{0,40}(?:limit|cap)|usage.limit.reached|out of credits|upgrade to Plus"):
            return program.paused(message, self._options)
        if status == 413 or says(r"ran out of room|context.(?:window|length)"):
            return RequestFailed("too long")
        if status == 401 or says(r"missing environment variable|(?:log|sign) ?in again"):
            return program.without_login(said, "codex login")
        if status == 402 or says(r"quota exceeded|insufficient_quota"):
            return program.without_credit(said)
        if status in (403, 404) or says(r"model.{0,60}(?:not supported|does not exist|not.found)"):
            return program.without_model(said)
        if says(r"flagged|content.filter|usage polic"):
            return RequestFailed("refused", f"the model refused to read it ({said})")
        if says("max_output_tokens"):
            return RequestFailed("cut")
        # Of a 400 it prints only the body.
        return service_failure(status or 400 * says(r"^\{|invalid_request_error"), message, f"`codex` says: {said}")


def _has_instructions() -> bool:
    return any(entry.name.lower() in _GLOBAL_INSTRUCTIONS for entry in codex.root().glob("*"))


def _link_home_into(folder: Path) -> Path:
    """Make a home that lacks only the instructions. Links, since a copy of a login dies when its token is renewed."""
    for entry in codex.root().iterdir():
        if entry.name.lower() not in _GLOBAL_INSTRUCTIONS:
            try:
                (folder / entry.name).symlink_to(entry, entry.is_dir())
            except OSError:  # Windows allows most users only hard links, which would be unsafe for a database.
                if entry.name in _LOGIN_AND_SETTINGS:
                    os.link(entry, folder / entry.name)
    return folder


def _can_link_home() -> bool:
    """Return whether a home of links would work. A login in the system's keyring is filed under the home's path."""
    config = _read_config()
    is_in_file = config.cli_auth_credentials_store == "file" and (codex.root() / "auth.json").is_file()
    if config.needs_login and not is_in_file and not os.environ.get("CODEX_API_KEY"):
        return False
    with suppress(OSError), empty_folder() as folder:
        return bool(_link_home_into(folder))
    return False


def _second_home() -> Path | None:
    """Where links will not do, return a lasting home with a copy of the settings. It can hold a login of its own."""
    if not _has_instructions() or _can_link_home():
        return None
    home = state_home() / "codex-home"
    make_private_folder(home)
    for name in ("config.toml", ".env"):
        if (codex.root() / name).is_file():
            replace_file(home / name, (codex.root() / name).read_bytes(), PRIVATE_FILE)
        else:
            (home / name).unlink(missing_ok=True)
    return home


def _read_config() -> _Config:
    """Return Codex's settings, or the defaults if its file is damaged. Codex itself says what is wrong with it."""
    with suppress(OSError, ValueError, msgspec.ValidationError):
        return msgspec.convert(read_toml(codex.root() / "config.toml"), _Config)
    return _Config()


def _toml_string(text: str) -> str:
    """Return the text as a TOML string, which any JSON string is."""
    return orjson.dumps(text).decode()


def _usage(end: _Event) -> Usage:
    names = ("input_tokens", "cache_write_input_tokens", "cached_input_tokens", "output_tokens")
    total, written, read, output = (n if isinstance(n := end.usage.get(name), int) else 0 for name in names)
    return Usage(max(0, total - written - read), written, read, output)
