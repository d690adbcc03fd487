"""Each program, set up in a test's home to talk only to its loopback model."""

import json
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from integration.agents.loopback import ToolCall
from integration.agents.messages_api import MessagesApi
from integration.agents.responses_api import ResponsesApi
from integration.agents.screen import Screen
from tests.support.world import write

KEY = "dummy-key"


def need(name):
    return shutil.which(name) or pytest.skip(f"needs {name}; see .ci/install/agents.sh")


class Program:
    """`conversation()` yields a function that says one thing and returns when the turn, hooks included, is over."""

    NAME = ""

    def __init__(self, world, model):
        self.world, self.model, self.path = world, model, need(self.NAME)
        self.env = world.env | self.set_up()

    def run(self, *arguments):
        options = {"cwd": self.world.project, "env": self.env, "input": "", "timeout": 60}
        result = subprocess.run([self.path, *arguments], capture_output=True, encoding="utf-8", **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    @contextmanager
    def _on_screen(self, arguments, ready, turns_ended):
        need("tmux")
        with Screen([self.path, *arguments], self.world.project, self.env) as screen:

            def say(words):
                before = turns_ended()
                screen.enter(words)
                screen.wait_until(lambda _: turns_ended() > before)

            ready(screen)
            yield say

    def _count(self, pattern, mark):
        return sum(path.read_bytes().count(mark) for path in self.world.home.glob(pattern))


class ClaudeCode(Program):
    NAME, API = "claude", MessagesApi

    def set_up(self):
        answered = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [KEY]},
            "projects": {str(self.world.project): {"hasTrustDialogAccepted": True}},
        }
        write(self.world.home / ".claude.json", json.dumps(answered))
        quiet = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        return {"ANTHROPIC_BASE_URL": self.model.url, "ANTHROPIC_API_KEY": KEY} | quiet

    def shell(self, command):
        return ToolCall("Bash", {"command": command})

    def unattended(self, prompt):
        return self.run("-p", prompt)

    def conversation(self):
        return self._on_screen(
            ["--permission-mode", "default", "--allowedTools", "Bash(git push:*)"],
            lambda screen: screen.wait_until(lambda text: "❯" in text),
            lambda: self._count(".claude/projects/*/*.jsonl", b'"turn_duration"'),
        )


class Codex(Program):
    NAME, API = "codex", ResponsesApi

    def set_up(self):
        config = f"""\
model = "gpt-5.5"
model_provider = "mock"
check_for_update_on_startup = false
[analytics]
enabled = false
[features]
plugins = false
[model_providers.mock]
name = "mock"
base_url = "{self.model.url}/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"
[projects."{self.world.project}"]
trust_level = "trusted"
"""
        write(self.world.home / ".codex" / "config.toml", config)
        return {"MOCK_API_KEY": KEY}

    def shell(self, command):
        return ToolCall("exec_command", {"cmd": command})

    def unattended(self, prompt):
        return self.run("exec", "--dangerously-bypass-hook-trust", prompt)

    def conversation(self):
        def ready(screen):
            # This model has a plain shell tool, which is easy to script. Codex offers a newer one first.
            screen.wait_until(lambda text: "Use existing model" in text)
            time.sleep(0.3)
            screen.press("Down", "Enter")
            screen.wait_until(lambda text: "Use existing model" not in text and "›" in text)
            time.sleep(0.5)

        return self._on_screen(
            ["--no-daemon", "--dangerously-bypass-hook-trust", "--sandbox", "danger-full-access"],
            ready,
            lambda: self._count(".codex/sessions/**/*.jsonl", b'"task_complete"'),
        )


class OpenCode(Program):
    NAME, API = "opencode", MessagesApi

    def set_up(self):
        options = {"baseURL": f"{self.model.url}/v1", "apiKey": KEY}
        provider = {"mock": {"npm": "@ai-sdk/anthropic", "options": options, "models": {"m": {}}}}
        config = {"model": "mock/m", "enabled_providers": ["mock"], "provider": provider}
        quiet = {f"OPENCODE_DISABLE_{name}": "1" for name in ("AUTOUPDATE", "MODELS_FETCH", "FREE_MODELS")}
        return {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "PWD": str(self.world.project)} | quiet

    def shell(self, command):
        return ToolCall("shell", {"command": command})

    def unattended(self, *arguments):
        return self.run("run", "--standalone", *arguments)

    def conversation(self):
        def ready(screen):
            screen.wait_until(lambda text: "Ask anything" in text and "mock" in text)

        return self._on_screen(["--standalone"], ready, self._turns_ended)

    def _turns_ended(self):
        with closing(sqlite3.connect(self.world.home / ".local/share/opencode/opencode.db")) as database:
            return database.execute("SELECT count(*) FROM session_message WHERE type = 'idle'").fetchone()[0]


class Dsh(Program):
    NAME, API = "dsh", MessagesApi
    _DRIVER = """\
import sys
from deepseek_harness import DeepSeekHarness
with DeepSeekHarness(dsh_home=sys.argv[1], profile="chat", request_timeout_seconds=60) as harness:
    session = harness.start_session()
    for prompt in sys.stdin:
        print(session.run(prompt.strip()).finish_reason, flush=True)
"""

    def set_up(self):
        home = self.world.home / ".dsh"
        home.mkdir(exist_ok=True)
        return {"DSH_HOME": str(home), "DEEPSEEK_BASE_URL": self.model.url, "DEEPSEEK_API_KEY": KEY}

    def unattended(self, prompt):
        return self.run("headless", prompt)

    @contextmanager
    def conversation(self):
        """The build on PyPI has no terminal interface, so a copy of the SDK's profile stands for a person's own."""
        self.run("chat", "--from-default-profile", "sdk", "--dump-config")
        command = [Path(self.path).resolve().with_name("python"), "-c", self._DRIVER, self.env["DSH_HOME"]]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        with subprocess.Popen(command, cwd=self.world.project, env=self.env, **pipes) as driver:

            def say(words):
                print(words, file=driver.stdin, flush=True)
                assert driver.stdout.readline().strip() == "completed"

            yield say
