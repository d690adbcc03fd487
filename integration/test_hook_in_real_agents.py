"""The finish gate inside the real Claude Code, Codex and DeepSeek Harness. Only the model is scripted."""

import json
import os
import subprocess
import sysconfig
from pathlib import Path

import pytest

from integration.agents.programs import ClaudeCode, Codex, Dsh, need
from tests.support.transcripts import said_by
from tests.support.world import write

ROOT = Path(__file__).parents[1]
NUDGE = "is a judgement for the owner"


@pytest.fixture
def agent(request, world):
    with request.param.API() as model:
        yield request.param(world, model)


def each(*programs):
    return pytest.mark.parametrize("agent", programs, indirect=True, ids=lambda program: program.NAME)


def nudges(agent):
    """How often the longest conversation that reached the model holds the nudge."""
    conversations = (request.get("messages") or request["input"] for request in agent.model.requests)
    return max(json.dumps(conversation).count(NUDGE) for conversation in conversations)


def make_due(world):
    for number in range(8):
        write(world.project / "runs" / f"report-{number}.md", f"# Report {number}\n")


@each(ClaudeCode, Codex, Dsh)
def test_the_nudge_comes_once_and_only_when_due_and_finished(agent, world):
    world.dream("hook", "install", agent.NAME)
    with agent.conversation() as say:
        say("That's all for today.")
        assert nudges(agent) == 0
        make_due(world)
        say("Explain the build.")
        assert nudges(agent) == 0
        say("Thanks, let's wrap up.")
        assert nudges(agent) == 1
        say("Not now. Good night!")
        assert nudges(agent) == 1
    assert world.json("status")["hook_error"] is None
    assert NUDGE not in world.export()[1]


@each(ClaudeCode, Codex, Dsh)
def test_an_unattended_run_is_left_alone(agent, world):
    make_due(world)
    world.dream("hook", "install", agent.NAME)
    assert agent.unattended("That's all for today.").strip() == "Noted."
    assert nudges(agent) == 0
    assert world.json("status")["hook_error"] is None
    if agent.NAME != "dsh":  # Its log does not show a headless run.
        assert said_by(world.export()[1], "script") == ["That's all for today."]


@each(ClaudeCode, Codex)
def test_a_push_finishes_a_session(agent, world):
    make_due(world)
    world.git("init", "-q", "--bare", world.root / "remote.git")
    world.git("remote", "add", "origin", world.root / "remote.git")
    calls = [agent.shell("git push origin main")]
    agent.model.reply = lambda request: calls.pop() if calls and len(request.get("tools", ())) > 1 else "Noted."
    world.dream("hook", "install", agent.NAME)
    with agent.conversation() as say:
        say("Ship it.")
    assert "main" in world.git("ls-remote", "origin")
    assert nudges(agent) == 1


@pytest.mark.parametrize(
    ("profile", "origin", "output", "steers"),
    [("tui", "", "", 1), ("tui", "", "[exit code: 1]", 0), ("tui", "subagent", "", 0), ("sdk", "", "", 0)],
)
def test_the_dsh_plugin_follows_a_push(world, profile, origin, output, steers):
    """Under plain Node: the harness runs no shell command on a host that has no sandbox for it."""
    make_due(world)
    world.dream("hook", "install", "dsh")
    events = [
        {"type": "user/message", "data": {"source": {"kind": "user"}, "content": [{"type": "text", "text": "Ship."}]}},
        {"type": "tool/call", "data": {"callId": "1", "name": "bash", "arguments": '{"command": "git push"}'}},
        {
            "type": "tool/result",
            "data": {"message": {"toolCallId": "1", "content": [{"type": "text", "text": output}]}},
        },
    ]
    host = f"""
        import {{ apply }} from "./dream-nudge.mjs";
        const on = {{}}, session = {json.dumps({"header": {"id": "1", "cwd": str(world.project), "origin": origin}})};
        apply({{ on: (name, handler) => (on[name] = handler) }});
        for (const event of {json.dumps(events)}) on["session/event"](session, event);
        await on["agent/turn-stopping"]({{ agent: {{ session, steer: console.log }} }});
    """
    command = [need("node"), write(world.home / ".dsh" / "host.mjs", host), "--profile", profile]
    assert subprocess.check_output(command, env=world.env, text=True).count(NUDGE) == steers


@each(ClaudeCode)
def test_the_plugin_brings_the_hook_and_the_skill(agent, world):
    make_due(world)
    scripts = Path(os.environ.get("INSTALLED_DREAM") or Path(sysconfig.get_path("scripts")) / "dream").parent
    agent.env["PATH"] = f"{scripts}{os.pathsep}{agent.env['PATH']}"
    agent.run("plugin", "validate", str(ROOT))
    agent.run("plugin", "marketplace", "add", str(ROOT))
    agent.run("plugin", "install", "dream@dream-memory")
    assert [hook["scope"] for hook in world.json("status")["hooks"]] == ["plugin"]
    with agent.conversation() as say:
        say("Thanks, let's wrap up.")
    assert nudges(agent) == 1
    assert "dream:memory-dream" in json.dumps(agent.model.requests)
