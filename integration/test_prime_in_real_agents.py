"""The briefing inside the real Claude Code, Codex and DeepSeek Harness. Only the model is scripted."""

import json
import os
import subprocess
import sysconfig
from pathlib import Path

import pytest

from integration.agents.loopback import ToolCall
from integration.agents.programs import ClaudeCode, Codex, Dsh, need
from tests.support.world import write

BRIEFING = "Project memory, from dream"
DREAM = Path(os.environ.get("INSTALLED_DREAM") or Path(sysconfig.get_path("scripts")) / "dream")


def briefings(model):
    """How often the longest conversation that reached the model holds the briefing."""
    return max(json.dumps(request.get("messages") or request["input"]).count(BRIEFING) for request in model.requests)


@pytest.mark.parametrize(
    ("program", "store", "times"),
    [(ClaudeCode, "", 0), (ClaudeCode, "notes", 1), (Codex, "", 1), (Dsh, "", 1)],
    ids=["claude loads its own store", "claude", "codex", "dsh"],
)
def test_a_remembered_fact_reaches_the_next_session(world, program, store, times):
    write(world.project / "dream.toml", f'store = "{store}"\n')
    world.dream("remember", "The ferry leaves from pier nine.")
    with program.API() as model:
        agent = program(world, model)
        world.dream("hook", "install", agent.NAME)
        assert agent.unattended("Hello.").strip() == "Noted."
    assert briefings(model) == times and "leaves from pier nine" in json.dumps(model.requests)
    assert world.json("status")["hook_error"] is None
    assert BRIEFING not in world.export()[1]


class FullApi(Codex.API):
    """Its first answer fills the context."""

    def events(self, reply, number):
        events = super().events(reply, number)
        if number == 1:
            events[-1]["response"]["usage"] |= {"input_tokens": 90_000, "total_tokens": 90_005}
        return events


def test_codex_is_briefed_once_when_it_compacts_as_it_resumes(world):
    world.dream("remember", "The ferry leaves from pier nine.")
    with FullApi() as model:
        agent, config = Codex(world, model), world.home / ".codex/config.toml"
        write(config, f"model_auto_compact_token_limit = 50000\n{config.read_text()}")
        world.dream("hook", "install", agent.NAME)
        agent.unattended("Hello.")
        agent.run("exec", "--dangerously-bypass-hook-trust", "resume", "--last", "Again.")
    assert len(model.requests) == 3 and json.dumps(model.requests[-1]).count(BRIEFING) == 1


def test_the_plugin_and_the_installed_hook_brief_once(world):
    write(world.project / "dream.toml", 'store = "notes"\n')
    world.dream("remember", "The ferry leaves from pier nine.")
    with ClaudeCode.API() as model:
        agent = ClaudeCode(world, model)
        agent.env["PATH"] = f"{DREAM.parent}{os.pathsep}{agent.env['PATH']}"
        agent.run("plugin", "marketplace", "add", str(Path(__file__).resolve().parents[1]))
        agent.run("plugin", "install", "dream@dream-memory")
        agent.unattended("Hello.")
        assert briefings(model) == 1
        world.dream("hook", "install", agent.NAME)
        agent.unattended("Hello.")
    assert briefings(model) == 1 and BRIEFING in json.dumps(model.requests[-1])


def test_claude_codes_model_gets_the_mcp_servers_warning_and_a_plain_briefing(world):
    pytest.importorskip("mcp")
    fact = "Always run the integration tests before you push to "
    world.dream("remember", fact + "main")
    replies = iter(
        [ToolCall("mcp__dream__remember", {"text": fact + "qa", "key": "qa"}), ToolCall("mcp__dream__prime", {})]
    )
    servers = json.dumps({"mcpServers": {"dream": {"command": str(DREAM), "args": ["mcp"], "alwaysLoad": True}}})
    with ClaudeCode.API(lambda request: next(replies, "Noted.")) as model:
        options = ("--mcp-config", servers, "--permission-mode", "default", "--allowedTools", "mcp__dream")
        ClaudeCode(world, model).run("-p", "Hello.", *options)
    heard = json.dumps(model.requests[-1]["messages"])
    assert "Near-duplicate" in heard and f"{BRIEFING}\\n\\n" in heard


def test_claude_code_is_briefed_again_after_compaction(world):
    write(world.project / "dream.toml", 'store = "notes"\n')
    world.dream("remember", "The ferry leaves from pier nine.", "--key", "ferry")
    with ClaudeCode.API() as model:
        agent = ClaudeCode(world, model)
        world.dream("hook", "install", agent.NAME)
        agent.unattended("Hello.")
        agent.run("-p", "--continue", "/compact")
        world.dream("remember", "The ferry leaves from pier ten.", "--key", "ferry")
        agent.run("-p", "--continue", "Go on.")
    after_compaction_and_resume = json.dumps(model.requests[-1])
    assert "Hello." not in after_compaction_and_resume
    assert "pier nine" in after_compaction_and_resume and "pier ten" in after_compaction_and_resume


def test_the_dsh_plugin_briefs_once_and_again_after_compaction(world):
    """Under plain Node, with the record that the harness writes for a summary."""
    world.dream("remember", "The ferry leaves from pier nine.")
    world.dream("hook", "install", "dsh")
    host = f"""
        import {{ apply }} from "./dream-nudge.mjs";
        const on = {{}}, session = {json.dumps({"header": {"id": "1", "cwd": str(world.project)}})};
        apply({{ on: (name, handler) => (on[name] = handler) }});
        for (const step of [1, 2, 3, 4]) {{
          const next = async () => {{
            if (step === 3) on["session/event"](session, {{ type: "user/message", surfaceOp: {{ op: "replace" }} }});
            return {{ kind: "enter", messages: ["prompt"] }};
          }};
          const given = {{ agent: {{ session }}, step, signal: new AbortController().signal }};
          console.log((await on["agent/pre-step"](given, next)).messages.length - 1);
        }}
    """
    command = [need("node"), write(world.home / ".dsh" / "host.mjs", host)]
    assert subprocess.check_output(command, env=world.env, text=True).split() == ["1", "0", "1", "0"]
