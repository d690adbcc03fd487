"""Whatever the locale, the terminal or the other end of the pipe."""

import os
import re
import shlex
import subprocess

import pytest

from tests.support.world import COMMAND, write


def test_control_characters_never_reach_the_terminal(world, dream):
    nasty = "\x1b]0;title\x07\x1b[2J\x9b\u202e\x08"
    world.note("odd", f"A fact {nasty}.", f"a hook {nasty}", listed=False)
    world.append("MEMORY.md", f"- [Gone](gone{nasty}.md) — {nasty}\n")
    world.session(f"Never force-push {nasty} the release branch.", gitBranch=nasty)
    commands = (
        "check-index",
        "run --backend rules",
        "review --list",
        "review --json",
        "apply --yes",
        "why odd",
        "undo --yes",
    )
    shown = "".join(dream(*command.split(), expect=None).said for command in commands)
    assert "release branch" in shown and not set(shown) & set("\x1b\x07\x9b\u202e\x08")


@pytest.mark.parametrize(
    "env",
    [{"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}, {"TZ": "Pacific/Kiritimati", "NO_COLOR": "1"}],
)
def test_any_locale_and_time_zone_give_the_same_store(world, env):
    world.note("café 部署", "Le déploiement se fait à midi.", listed=False)
    world.session("Never force-push the café branch.")
    world.dream("run", **env)
    world.dream(*world.yes_to_all(), **env)
    world.dream("check-index", **env)
    assert "(café%20部署.md)" in world.text() and "recorded: 2026-03-02" in world.text(
        "never-force-push-the-café-branch.md"
    )


@pytest.mark.parametrize(
    "command, status",
    [("check-index", 1), ("status", 0), ("due --json", 0), ("prime", 0), ("--help", 0), ("run --help", 0), ("nope", 2)],
)
def test_a_closed_pipe_does_not_change_the_status(world, command, status):
    world.note("a", "A.", listed=False)
    reader, writer = os.pipe()
    os.close(reader)
    streams = {"stdout": writer, "stderr": writer if status == 2 else subprocess.PIPE}
    result = subprocess.run([*COMMAND, *command.split()], cwd=world.project, env=world.env, **streams)
    os.close(writer)
    assert not result.stderr and result.returncode == status


def test_warnings_as_json_lines_into_a_closed_pipe_are_no_fault(world):
    world.note("a", "See [the guide](guide.md).")
    reader, writer = os.pipe()
    os.close(reader)
    command = [*COMMAND, "check-index", "--format", "jsonl"]
    assert subprocess.run(command, cwd=world.project, env=world.env, stdout=writer).returncode == 0
    os.close(writer)


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
def test_a_dream_needs_no_standard_streams(world):
    world.note("pushing", "Never force-push the release branch.", "no force-push", listed=False)
    for command in ("run", "apply --yes"):
        line = f"{shlex.join(COMMAND)} {command} <&- >&- 2>&-"
        assert subprocess.run(line, shell=True, cwd=world.project, env=world.env).returncode == 0
    assert "force-push" in world.text()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_output_that_cannot_be_saved_is_an_error(world):
    with open("/dev/full", "w") as full:
        result = subprocess.run([*COMMAND, "due"], cwd=world.project, env=world.env, stdout=full, stderr=-1)
    assert result.returncode == 2 and b"Cannot print to standard output: No space" in result.stderr


def test_the_null_device_is_nobody_to_ask(world):
    world.note("a", "A.")
    world.append("MEMORY.md", "- [Gone](gone.md) — lost\n")
    quiet = dict.fromkeys(("stdin", "stdout"), subprocess.DEVNULL) | {"cwd": world.project, "env": world.env}
    assert subprocess.run([*COMMAND, "check-index", "--fix"], **quiet).returncode == 0
    assert subprocess.run([*COMMAND, "remember", "部署 at noon", "--key", "noon"], **quiet).returncode == 0
    assert "author: script" in world.text("noon.md") and world.dream("recall", "noon").stdout == "部署 at noon\n"


def test_a_suggested_command_can_be_pasted(world, dream):
    def suggested(result, opening):
        return shlex.split(re.search(f"`dream ({opening}[^`]*)`", result.said)[1])

    store, state = world.root / "other notes", {"XDG_STATE_HOME": str(world.root / "Application Support")}
    write(store / "MEMORY.md", "- [Gone](gone.md) — lost\n")
    world.session("Hello.")
    waiting = dream("run", "--backend", "agent", expect=3, **state)
    assert "Resuming" in dream(*suggested(waiting, "run"), expect=3, **state).stderr
    planned = dream("run", "--backend", "rules", "--store", store, **state)
    applied = dream(*suggested(planned, "apply"), "--yes", **state)
    dream(*suggested(applied, "undo"), "--yes", **state)
    assert "gone.md" in (store / "MEMORY.md").read_text("utf-8")
