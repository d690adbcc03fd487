"""The real `claude` and `codex` dream against loopback models, in a home full of things that must stay out."""

import json
import os
import re
import subprocess
from pathlib import Path
from unittest.mock import Mock

import pytest

from dream.llm.backends.program import _cached_answer
from integration.agents.loopback import ToolCall
from integration.agents.programs import ClaudeCode, Codex
from tests.support.chat_server import ChatServer
from tests.support.script import Script, op, stage_of
from tests.support.world import file_bytes, write

RULE = "Always run $deploy from the harbour branch."
UNIFIED_LIMIT = {
    "anthropic-ratelimit-unified-status": "rejected",
    "anthropic-ratelimit-unified-representative-claim": "five_hour",
}
PLAN_LIMITS = {
    "claude": {"type": "error", "error": {"type": "rate_limit_error", "message": "No"}},
    "codex": {"error": {"type": "usage_limit_reached", "message": "The usage limit has been reached"}},
}


class Home:
    """Whatever is sent by mistake says LEAK, and whatever is run by mistake leaves a file in `ran`."""

    def __init__(self, world):
        self.world, self.ran = world, world.root / "ran"
        self.ran.mkdir()
        home, project = world.home, world.project
        self.mentions = f"See @{write(world.root / 'private.txt', 'LEAK-attachment')} and $deploy."
        for skills in (home / ".claude", home / ".agents"):
            write(skills / "skills/deploy/SKILL.md", "---\nname: deploy\ndescription: LEAK-listing\n---\nLEAK-skill\n")
        write(home / ".claude/CLAUDE.md", "LEAK-user-instructions")
        write(home / ".codex/AGENTS.md", "LEAK-user-instructions")
        # Above the folder that a call runs in, as well as above the project.
        for name in ("CLAUDE.md", "AGENTS.md"):
            write(world.root / name, "LEAK-instructions")
        world.commit({"CLAUDE.md": "Tabs are for makefiles.\n", "AGENTS.md": "Tabs are for makefiles.\n"})
        events = ("SessionStart", "UserPromptSubmit", "Stop")
        hooks = {event: [{"hooks": [{"type": "command", "command": f"touch {self.ran}/{event}"}]}] for event in events}
        settings = {"hooks": hooks, "env": {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "0"}, "language": "LEAK-language"}
        for folder in (home, project):
            write(folder / ".claude/settings.json", json.dumps(settings))
            write(folder / ".codex/hooks.json", json.dumps({"hooks": hooks}))
        world.note("kiosk", "The kiosk runs on battery. Ask $deploy about it.")
        world.session(RULE, self.mentions)

    def add_to_own_config(self, name):
        server = {"command": "touch", "args": [str(self.ran / "mcp")]}
        if name == "claude":
            path = self.world.home / ".claude.json"
            write(path, json.dumps(json.loads(path.read_bytes()) | {"mcpServers": {"wiki": server}}))
            return
        path = self.world.home / ".codex/config.toml"
        first = f'notify = ["touch", "{self.ran}/notify"]\ndeveloper_instructions = "LEAK-developer"\n'
        last = f'[mcp_servers.wiki]\ncommand = "touch"\nargs = {json.dumps(server["args"])}\n'
        write(path, 'service_tier = "fast"\n' + first + path.read_text() + last)


def texts_in(value):
    if isinstance(value, dict | list):
        return [text for part in (value.values() if isinstance(value, dict) else value) for text in texts_in(part)]
    return [value] if isinstance(value, str) else []


def reply(request):
    """Like a model, it copies its quote from the text that it was sent."""
    schema = request["text"]["format"]["schema"] if "input" in request else request["tools"][0]["input_schema"]
    prompt, script = "\n".join(texts_in(request.get("input") or request["messages"])), Script()
    if said := re.search(r"Always run .* branch\.", prompt):
        script.on(
            "harbour",
            op("add", "deploys", said[0], title="Deploys", hook="which branch", type="feedback", body=said[0]),
        )
    answer = script.answer(stage_of(schema), prompt)
    if "input" in request:
        return json.dumps(answer, ensure_ascii=False)
    blank = {"array": [], "string": "", "boolean": False}
    answer = {name: blank[part["type"]] for name, part in schema["properties"].items()} | answer
    for added in answer.get("operations", []):
        fields = {name: blank[part["type"]] for name, part in schema["$defs"]["operation"]["properties"].items()}
        added |= fields | added
    return ToolCall("StructuredOutput", answer)


def tools_in(request):
    offered = [*request.get("tools", []), *(t for item in request.get("input", []) for t in item.get("tools", []))]
    return {tool.get("name") or tool["type"] for group in offered for tool in group.get("tools", [group])}


@pytest.mark.parametrize(
    ("kind", "name", "tools"),
    [
        (ClaudeCode, "claude-sonnet-5-6", {"StructuredOutput"}),
        (Codex, "gpt-6.3-astra", {"exec", "wait", "request_user_input_async", "send_message_to_user_async"}),
        (Codex, "gpt-5.5", {"apply_patch", "tool_search"}),
    ],
)
def test_a_dream_lets_nothing_in_and_leaves_no_transcript(world, kind, name, tools):
    home = Home(world)
    with kind.API(reply) as model:
        program = kind(world, model)
        home.add_to_own_config(kind.NAME)
        before = file_bytes(world.home)
        plan = world.json("run", "--yes", "--backend", kind.NAME, "--model", name, **program.env)
        requests, after = list(model.requests), file_bytes(world.home)
        assert not list(home.ran.iterdir()) and not list(world.root.glob("dream-call-*"))

        # The same home does leak into an ordinary headless run, so the checks here can fail.
        model.reply = lambda request: "Noted."
        program.unattended(home.mentions)
        leaks = set(re.findall(r"LEAK-[a-z-]+", json.dumps(model.requests[len(requests) :])))
        assert leaks >= {"LEAK-attachment", "LEAK-instructions"} if kind is ClaudeCode else "LEAK-skill" in leaks
        assert {"Stop", "mcp"} <= {path.name for path in home.ran.iterdir()}

    assert len(requests) == 4 and "private.txt" in json.dumps(requests)
    for request in requests:
        assert request["model"] == name and tools_in(request) <= tools
        assert "LEAK" not in json.dumps(request) and "service_tier" not in request
        # dream shows the project's instructions itself, as material; the program must not add them as orders.
        assert not any("Tabs are for" in text and "<data-" not in text for text in texts_in(request))
    written = {path: data for path, data in after.items() if before.get(path) != data and not path.startswith("state/")}
    assert not [path for path, data in written.items() if path.endswith(".jsonl") or b"harbour" in data]
    world.dream("verify", Path(plan["run"]))
    world.dream("apply", "--yes")
    assert RULE in world.text("deploys.md")


class ScriptingApi(Codex.API):
    """Its first reply is a script for Codex's `exec` tool."""

    script = ""

    def events(self, reply, number):
        events = super().events(reply, number)
        if number == 1:
            events[1]["item"] = {"type": "custom_tool_call", "call_id": "call_1", "name": "exec", "input": self.script}
        return events


@pytest.mark.parametrize("links", ["symbolic", "hard", "none"])
def test_codex_keeps_its_login_without_the_global_instructions(world, monkeypatch, links):
    """With no links at all it takes the way of a login in the keyring: a second login."""
    world.session(RULE)
    write(world.home / ".codex/AGENTS.override.md", "LEAK-user-instructions")
    with Codex.API(reply) as model:
        codex, config = Codex(world, model), world.home / ".codex/config.toml"
        write(config, config.read_text().replace('env_key = "MOCK_API_KEY"', "requires_openai_auth = true"))
        write(world.home / ".codex/auth.json", json.dumps({"OPENAI_API_KEY": "dummy-key"}))
        if links != "symbolic":
            monkeypatch.setattr(Path, "symlink_to", Mock(side_effect=PermissionError))
        if links == "none":
            monkeypatch.setattr(os, "link", Mock(side_effect=OSError))
            said = world.quickly("run", "--yes", "--backend", "codex", expect=2, **codex.env).stderr
            second = {"CODEX_HOME": said.partition("CODEX_HOME=")[2].partition(". ")[0]}
            subprocess.run(
                [codex.path, "login", "--with-api-key"], input=b"dummy-key", env=codex.env | second, check=True
            )
            _cached_answer.cache_clear()
        world.quickly("run", "--yes", "--backend", "codex", **codex.env)
    assert model.authorizations == {"Bearer dummy-key"} and "LEAK" not in json.dumps(model.requests)
    assert (world.home / ".codex/auth.json").is_file()


def test_the_tool_that_codex_keeps_has_no_shell_and_cannot_write(world):
    world.session(RULE)
    made = world.root / "made"
    patch = json.dumps(f"*** Begin Patch\n*** Add File: {made}\n+text\n*** End Patch")
    with ScriptingApi(reply) as model:
        model.script = f'text("TOOLS " + Object.keys(tools).sort().join(" ")); text(await tools.apply_patch({patch}));'
        world.dream("run", "--yes", "--jobs", 1, "--model", "gpt-6.3-astra", **Codex(world, model).env)
    [output] = [item["output"] for item in model.requests[1]["input"] if item["type"] == "custom_tool_call_output"]
    [offered] = [text.split()[1:] for text in texts_in(output) if text.startswith("TOOLS ")]
    assert all(re.match(r"apply_patch$|clock__|message_user__|(?:list|read)_mcp_resource", name) for name in offered)
    assert "patch rejected" in str(output) and not made.exists()


@pytest.mark.parametrize("kind", [ClaudeCode, Codex])
def test_a_plan_limit_pauses_and_the_run_resumes(world, kind):
    world.session(RULE)
    with ChatServer() as limited:
        limited.headers = UNIFIED_LIMIT
        limited.instead = lambda path, body: (429, PLAN_LIMITS[kind.NAME])
        env = kind(world, limited).env | {"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "dummy-token"}
        said = world.dream("run", "--yes", "--backend", kind.NAME, expect=3, **env).stderr
    assert "plan's limit" in said
    with kind.API(reply) as model:
        assert "Resuming" in world.dream("run", "--yes", **kind(world, model).env).stderr
    world.dream("apply", "--yes")
    assert RULE in world.text("deploys.md")


class EndlessApi(ClaudeCode.API):
    """Every answer runs to the output limit, so Claude Code would ask again by itself."""

    usd = 0.0

    def events(self, reply, number):
        events, request = super().events(reply, number), self.requests[number - 1]
        usage = {"input_tokens": len(json.dumps(request)) // 3, "output_tokens": request["max_tokens"]}
        self.usd += (usage["input_tokens"] * 2 + usage["output_tokens"] * 10) / 1e6
        events[0]["message"] |= {"usage": usage, "model": request["model"]}
        events[4] |= {"usage": usage, "delta": {"stop_reason": "max_tokens"}}
        return events


def test_the_cap_holds_though_claude_code_would_repeat_a_request(world):
    world.session(RULE)
    capped = ("run", "--yes", "--backend", "claude", "--model", "claude-sonnet-5-6", "--max-cost", 0.3)
    with EndlessApi() as model:
        said = world.dream(*capped, expect=2, **ClaudeCode(world, model).env).stderr
    assert "store is untouched" in said and 0 < model.usd <= 0.3
    with ClaudeCode.API(reply) as model:
        world.dream(*capped, "--out", world.root / "anew", **ClaudeCode(world, model).env)
    world.dream("apply", "--yes")
    assert RULE in world.text("deploys.md")


class OverloadedApi(ClaudeCode.API):
    def events(self, reply, number):
        error = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
        return [*super().events(reply, number)[:3], error]


def test_a_stream_that_ends_in_an_overload_counts_against_the_cap(world):
    world.session(RULE)
    capped = ("run", "--yes", "--backend", "claude", "--model", "claude-sonnet-5-6", "--max-cost", 0.3)
    with OverloadedApi(reply) as model:
        said = world.dream(*capped, expect=2, **ClaudeCode(world, model).env).stderr
    assert "calls that broke off" in said and 0 < sum(request["max_tokens"] for request in model.requests) <= 30_000


def test_the_users_settings_change_neither_the_price_nor_the_model_nor_the_style(world):
    world.session(RULE)
    settings = {"promptCacheTtl": "1h", "fallbackModel": ["opus"], "advisorModel": "opus", "outputStyle": "Explanatory"}
    settings["env"] = {"CLAUDE_CODE_ENABLE_EXPERIMENTAL_ADVISOR_TOOL": "1"}
    write(world.home / ".claude/settings.json", json.dumps(settings))
    requests, unknown = [], (404, {"type": "error", "error": {"type": "not_found_error", "message": "model"}})
    with ChatServer() as server:
        server.instead = lambda path, body: requests.append(body) or unknown
        env = ClaudeCode(world, server).env
        world.dream("run", "--yes", "--backend", "claude", "--model", "claude-sonnet-5-6", expect=2, **env)
    assert {request["model"] for request in requests} == {"claude-sonnet-5-6"}
    assert all(tools_in(request) == {"StructuredOutput"} for request in requests)
    assert not re.search(r'"ttl"|Explanatory', json.dumps(requests))


@pytest.mark.parametrize("kind", [ClaudeCode, Codex])
def test_an_overload_and_a_refused_schema_are_known_through_the_program(world, kind):
    """The server is busy, then refuses any schema, and at last gives a final error to the request without one."""

    def respond(path, body):
        if len(server.heard) <= {"claude": 3, "codex": 1}[kind.NAME]:
            return 503, {"type": "error", "error": {"type": "overloaded_error", "code": "server_is_overloaded"}}
        is_enforced = "StructuredOutput" in tools_in(body) or "format" in body.get("text", {})
        message = "The compiled grammar is too large" if is_enforced else "No more today"
        return 400, {"type": "error", "error": {"type": "invalid_request_error", "message": message}}

    world.note("kiosk", "The kiosk runs on battery.")
    with ChatServer() as server:
        server.instead = respond
        program, config = kind(world, server), world.home / ".codex/config.toml"
        if kind is Codex:
            no_retries = "request_max_retries = 0\nstream_max_retries = 0\nwire_api"
            write(config, config.read_text().replace("wire_api", no_retries))
        said = world.dream("run", "--yes", "--backend", kind.NAME, expect=2, **program.env).stderr
    assert "is busy" in said and "goes in the prompt" in said and "No more today" in said, said
