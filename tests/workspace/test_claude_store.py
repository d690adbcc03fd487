"""dream works on the folder that Claude Code loads, and heeds the marks that it leaves there."""

import json
import os
import subprocess
import sys
import time

import pytest

from tests.support.claude_stores import CASES, MANAGED
from tests.support.world import file_bytes, require_posix, write


@pytest.mark.parametrize("name", CASES)
def test_the_store_is_the_one_that_claude_code_loads(world, name):
    start, env, store = CASES[name].set_up(world)
    assert world.quick_json("status", cwd=start, **env)["store"] == str(store)


def test_a_tracked_setting_leads_out_of_the_project_once_that_is_trusted(world):
    world.commit({".claude/settings.json": json.dumps({"autoMemoryDirectory": "~/moved"})})
    assert world.quick_json("status")["store"] == str(world.store)
    trusted = {"projects": {world.project.as_posix(): {"hasTrustDialogAccepted": True}}}
    write(world.home / ".claude.json", json.dumps(trusted))
    assert world.quick_json("status")["store"] == str(world.home / "moved")


def test_managed_retention_makes_a_dream_due(world):
    world.session("Hello.")
    assert not world.quick_json("due")["due"]
    write(world.root / MANAGED, '{"cleanupPeriodDays": 3}')
    assert "deletes" in world.quick_json("due", expect=None)["line"]


def test_a_move_to_the_account_is_told_and_the_briefing_steps_in(world):
    def briefing():
        payload = {"cwd": str(world.project), "transcript_path": str(world.logs / "a.jsonl")}
        return world.dream("prime", "--hook", stdin=json.dumps(payload), CLAUDECODE="1").stdout

    world.note("ferry", "The ferry leaves from pier nine.")
    assert not briefing()
    (world.logs / ".cloud-memory-backups").mkdir()
    for command in (["remember", "The tide turns at noon."], ["run", "--backend", "rules"], ["status"]):
        assert world.quickly(*command).said.count("no longer loads") == 1
    assert "pier nine" in briefing()
    write(world.store / ".keep-local", "")
    assert "no longer loads" not in world.quickly("status").said


def test_nothing_is_written_during_claude_codes_consolidation(world):
    world.note("ferry", "The ferry leaves from pier nine.")
    world.quickly("remember", "The tide turns at noon.")
    lock = write(world.store / ".consolidate-lock", str(os.getpid()))
    before = file_bytes(world.store)
    for command in (["remember", "The harbour closes in winter."], ["forget", "ferry"], ["undo", "--yes"]):
        assert "consolidation" in world.quickly(*command, expect=2).stderr
    assert file_bytes(world.store) == before
    os.utime(lock, (time.time() - 3_700,) * 2)
    world.quickly("forget", "ferry")


def test_the_lock_of_a_session_that_has_ended_is_free(world):
    require_posix("signals")
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        write(world.store / ".consolidate-lock", str(ended.pid))
    world.quickly("remember", "The tide turns at noon.")
    assert "tide" in world.text()
