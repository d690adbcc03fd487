import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.hooks import message, sessions, stop
from tests.support.transcripts import agent, as_lines, shell, user
from tests.support.world import write

BYE = "Thanks, that's all for today."


@pytest.fixture
def due(world):
    sessions(world, 8)


def test_it_asks_once_a_session_and_again_at_the_next_close(world, due):
    session = world.session("Fix it.", agent("Done."), BYE)
    answer = stop(world, session, afresh=True)
    assert list(answer) == ["hookSpecificOutput"]
    assert all(words in message(answer) for words in ("9 sessions", "do not start it unasked", '"not now"', "recap"))
    assert stop(world, session) is None
    assert stop(world, world.session(BYE))


def test_it_is_silent_until_the_session_is_finished(world, due):
    session = world.session(BYE, shell("git push"), "One more thing.", shell("git push", failed=True), agent("Bye!"))
    assert stop(world, session) is None
    assert stop(world, session, "--finished")


def test_a_push_counts_and_a_commit_only_by_a_setting(world, due):
    pushed = world.session("Ship it.", shell("git push"), shell("cat log", "x" * 300_000))
    assert stop(world, pushed, background_tasks=[{"type": "subagent", "status": "running"}]) is None
    assert stop(world, pushed)
    committed = world.session("Commit it.", shell("git commit -m Work"))
    assert stop(world, committed) is None
    write(world.project / "dream.toml", "finish_on_commit = true\n")
    assert stop(world, committed)


def test_only_the_owner_can_sign_off(world, due):
    injected = user(BYE, isMeta=True), user(BYE, origin={"kind": "task-notification"}), shell("cat notes", BYE)
    assert stop(world, world.session("Go on.", *injected)) is None
    queued = [{"type": "attachment", "attachment": {"type": "queued_command", "prompt": BYE}}]
    assert stop(world, world.session("Go on.", queued))


def test_it_never_speaks_unattended_in_a_subagent_or_in_its_own_step(world, due):
    session = world.session(BYE)
    assert stop(world, session, "--finished", env={"CLAUDE_CODE_SESSION_ATTENDED": "0"}) is None
    assert stop(world, world.session(BYE, entrypoint="sdk-cli"), "--finished") is None
    assert stop(world, session, "--finished", hook_event_name="SubagentStop") is None
    assert stop(world, session, "--finished", stop_hook_active=True) is None
    assert stop(world, session)


def test_a_remembered_silence_ends_when_anything_changes(world, dream):
    session = world.session(BYE)
    assert stop(world, session) is None
    sessions(world, 7)
    dream("due", "--snooze", "1d")
    assert stop(world, session) is None
    dream("due", "--snooze", "0")
    assert stop(world, session)


def test_it_keeps_quiet_after_a_dream(world, dream, due):
    dream("run", "--backend", "rules")
    session = sessions(world, 8)[0]
    assert stop(world, session, "--finished") is None
    write(world.project / "dream.toml", "quiet_days = 0\n")
    assert stop(world, session, "--finished")


@pytest.mark.parametrize(("originator", "speaks"), [("codex-tui", True), ("codex_exec", False)])
def test_codex_gets_a_block_unless_it_runs_unattended(world, due, originator, speaks):
    items = [
        {"type": "UserMessage", "content": [{"type": "text", "text": "Ship it."}]},
        {"type": "CommandExecution", "command": ["/bin/bash", "-lc", "git push"], "exit_code": 0},
    ]
    records = [{"type": "session_meta", "payload": {"originator": originator, "source": "vscode"}}]
    records += [{"type": "event_msg", "payload": {"type": "item_completed", "item": item}} for item in items]
    rollout = write(world.root / "rollout-1.jsonl", as_lines(records) + '{"half": "UserMessage"')
    assert stop(world, rollout, "--finished", turn_id="1", transcript_path=None) is None
    assert list(stop(world, rollout, turn_id="1") or ()) == (["decision", "reason"] if speaks else [])


@pytest.mark.parametrize(
    ("stdin", "flag", "error"),
    [
        ("\0\x1b[2J{", "--finished", "not a JSON object"),
        ("", "--finished", "is empty"),
        ('{"session_id": 5}', "--finished", "not a Stop payload"),
        ('{"session_id": "a"}', "--finish", "no option --finish"),
        ('{"session_id": "../a"}', "--finished", "dream.toml cannot be read"),
    ],
)
def test_whatever_goes_wrong_it_blocks_nothing_and_status_tells(world, dream, stdin, flag, error):
    broken = write(world.project / "dream.toml", "quiet_days = -1\n")
    assert world.dream("hook", "stop", flag, stdin=stdin).said == ""
    broken.unlink()
    assert error in dream("status").stdout


def test_it_is_silent_where_it_cannot_remember_having_asked(world, due):
    write(world.home / "state" / "dream" / "hook", "a file in the way")
    assert stop(world, world.session(BYE)) is None


def test_an_ordinary_reply_imports_nothing_heavy(world):
    payload = json.dumps({"session_id": "a", "transcript_path": str(world.session("Fix it."))})
    command = [sys.executable, "-X", "importtime", "-m", "dream", "hook", "stop"]
    imports = subprocess.run(command, input=payload, env=world.env, capture_output=True, text=True).stderr
    assert "dream.hooks.stop" in imports
    assert not any(name in imports for name in ("click", "msgspec", "dataclasses", "subprocess", "anthropic"))


def test_the_manuals_sample_payloads_get_an_answer(world):
    sessions(world, 9)
    world.note("ports", "The port is 80.")
    manual = (Path(__file__).parents[2] / "docs/hooks.md").read_text("utf-8")
    samples = re.findall(r"^\$ echo '(.*)' \| dream (.*)", manual, re.M)
    asking, briefing = (world.dream(*command.split(), stdin=payload).stdout for payload, command in samples)
    assert "A dream is due" in json.loads(asking)["reason"] and "The port is 80." in briefing
