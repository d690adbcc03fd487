"""Runs every command that the skill, the hook's message and the README name, so that none lags the command line."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from dream import __version__
from dream.hooks.settings_text import hook_commands, with_hooks
from tests.support.hooks import message, sessions, stop
from tests.support.world import require_posix, write

ROOT = Path(__file__).parents[2]
PLUGIN = ROOT / "plugin"


def commands_named(text):
    """In a code span or at the start of a line of a code block, with whatever path leads to dream."""
    parts = re.split(r"(?m)^ *```.*$", text)
    spans = [" ".join(span.split()) for prose in parts[::2] for span in re.findall(r"`([^`]+)`", prose)]
    lines = [part for block in parts[1::2] for line in block.splitlines() for part in line.split("&&")]
    found = (re.fullmatch(r"(?:\S*/|\S+ -m )?dream ([^<>|]+).*", line.strip()) for line in [*lines, *spans])
    return list(dict.fromkeys(tuple(shlex.split(match[1], comments=True)) for match in found if match))


def documents():
    for path in (ROOT / "README.md", PLUGIN / "skills" / "memory-dream" / "SKILL.md"):
        commands = commands_named(path.read_text("utf-8"))
        assert len(commands) > 4, path
        yield from commands


@pytest.fixture
def run_as_told(world, dream):
    """Runs a command where a plan is waiting. It must work, or stop only to ask for the owner or for answers."""
    sessions(world, 1)
    world.note("ports", "The port is 80.", listed=False)
    plan = dream.plan("--backend", "rules")
    blanks = {"ID": plan["changes"][0]["id"], "RUN": plan["run"], "NOTE": "ports", "STORE": world.store}

    def run(words):
        if words[0] == "undo":
            dream("apply", "--yes")
        result = dream(*(blanks.get(word, word) for word in words), expect=None)
        asks = "There is no terminal to ask" in result.stderr or "needs a terminal" in result.stderr
        is_gate = result.returncode == 1 and words[0].startswith("check-")
        assert result.returncode in (0, 3) or is_gate or (asks and "--yes" not in words), result.said

    return run


@pytest.mark.parametrize("words", dict.fromkeys(documents()), ids=" ".join)
def test_a_command_of_the_readme_or_the_skill_runs(run_as_told, words):
    run_as_told(words)


def test_the_commands_of_both_messages_run(world, dream, run_as_told):
    write(world.project / "dream.toml", "due_sources = 1\nquiet_days = 0\n")
    review = message(stop(world, world.session("Bye.")))
    assert "A review is due" in review and "dream run" not in review
    dream("apply", "--yes")
    commands = commands_named(review + message(stop(world, world.session("Bye."))))
    assert {words[0] for words in commands} == {"review", "run", "due"}
    for words in commands:
        run_as_told(words)


def test_the_plugins_hook_is_silent_where_dream_is_not_installed(world):
    require_posix("a POSIX shell")
    (portable,) = hook_commands(with_hooks("", program=""))
    assert hook_commands((PLUGIN / "hooks" / "hooks.json").read_text()) == [portable]
    result = subprocess.run(portable, shell=True, env=world.env | {"PATH": str(world.root)}, capture_output=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")
    assert json.loads((PLUGIN / ".claude-plugin" / "plugin.json").read_text())["version"] == __version__
