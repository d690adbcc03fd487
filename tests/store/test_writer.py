"""A write that fails or is killed at any step leaves the store wholly old or wholly new.

integration/test_faults.py tries every command with every fault at every step, real kills and a real full disk.
"""

import asyncio
import json
import os
import re
import shutil
from contextlib import ExitStack
from unittest import mock

import pytest

from dream import api
from tests.support import faults
from tests.support.beads import Beads
from tests.support.world import COMMAND, file_bytes, symlink, write

LATER = "- [Later](later.md) — about later\n".encode()


@pytest.mark.parametrize(
    "prepare, fault",
    [
        (faults.apply, faults.killed),
        (faults.undo, faults.killed),
        (faults.remember, faults.killed),
        (faults.fix_index, faults.killed),
        (faults.undo, faults.disk_full),
        (faults.remember, faults.read_only),
        (faults.undo_one, faults.ctrl_c),
    ],
)
def test_a_fault_at_any_step_leaves_the_store_whole(world, dream, monkeypatch, prepare, fault):
    stride = 1 if prepare is faults.apply else 3
    assert faults.fail_at_each_step(world, dream, monkeypatch, prepare, fault, stride) > 15


@pytest.fixture
def kill_before(world, dream, monkeypatch):
    """Kills a write just before it puts the named file in place. Returns the store as it was."""

    def kill(name, prepare=faults.apply):
        command, before, replace = prepare(world, dream), file_bytes(world.store), os.replace
        with ExitStack() as patches, pytest.raises(faults.Death):

            def dying(source, target):
                if os.path.basename(target) == name and file_bytes(world.store) != before:
                    patches.enter_context(faults.failing(monkeypatch, 0, faults.killed))
                    raise faults.Death
                replace(source, target)

            patches.enter_context(mock.patch("os.replace", dying))
            dream(*command)
        assert file_bytes(world.store) != before
        return before

    return kill


@pytest.mark.parametrize("name", ["MEMORY.md", "ledger.json"])
def test_what_an_agent_adds_after_a_crash_outlives_the_recovery(world, dream, kill_before, name):
    before = kill_before(name)
    world.note("later", "Written after the crash.")
    assert "rolled back" in dream("check-index").stderr
    after = file_bytes(world.store)
    assert after.pop("later.md") and after == before | {"MEMORY.md": before["MEMORY.md"] + LATER}


@pytest.mark.parametrize("command", ["check-index", "status", "review --list", "prime"])
def test_any_next_command_completes_the_recovery(world, dream, kill_before, command):
    before = kill_before("ledger.json")
    assert "rolled back" in dream(*command.split(), expect=None).stderr and file_bytes(world.store) == before


def test_so_does_the_briefing_of_the_next_session(world, kill_before):
    before = kill_before("ledger.json")
    answer = json.loads(world.dream("prime", "--hook", stdin=json.dumps({"cwd": str(world.project)})).stdout)
    assert "rolled back" in answer["systemMessage"] and file_bytes(world.store) == before
    assert "force-push" not in answer["hookSpecificOutput"]["additionalContext"]


def test_so_does_a_call_through_mcp(world, kill_before):
    mcp, before = pytest.importorskip("mcp"), kill_before("ledger.json")

    async def search():
        start = {"command": COMMAND[0], "args": [*COMMAND[1:], "mcp"], "env": world.env, "cwd": world.project}
        async with mcp.Client(mcp.StdioServerParameters(**start)) as client:
            return await client.call_tool("search", {})

    assert "rolled back" in asyncio.run(search()).content[1].text and file_bytes(world.store) == before


def test_a_gate_called_as_a_function_warns_and_writes_nothing(world, kill_before):
    kill_before("MEMORY.md")
    half_written = file_bytes(world.store)
    with mock.patch.dict(os.environ, world.env, clear=True), pytest.warns(UserWarning, match="has not finished"):
        api.check_index(world.store)
    assert file_bytes(world.store) == half_written


def test_a_recovery_that_cannot_write_says_that_the_store_is_half_written(world, dream, monkeypatch, kill_before):
    before = kill_before("ledger.json")
    with faults.failing(monkeypatch, 0, faults.read_only):
        assert "apply stopped partway" in dream("memories").stderr
        assert "apply stopped partway" in dream("remember", "A fact", expect=2).stderr
    assert "rolled back" in dream("memories").stderr and file_bytes(world.store) == before


def test_a_repair_by_hand_after_a_crash_is_not_taken_for_dreams(world, dream, kill_before):
    kill_before("MEMORY.md", faults.fix_index)
    by_hand = write(world.store / "MEMORY.md", world.text().partition("- [Gone]")[0] + "Mended.\n").read_bytes()
    assert "rolled back" in dream("check-index").stderr and (world.store / "MEMORY.md").read_bytes() == by_hand


def test_a_new_note_that_is_deleted_after_a_crash_does_not_stop_the_rest(world, dream, kill_before):
    world.session("Always squash commits before merging.")
    before = kill_before("ledger.json")
    next(world.store.glob("never-*.md")).unlink()
    write(world.store / "MEMORY.md", re.sub(r".*never-.*\n", "", world.text()))
    dream("check-index")
    assert file_bytes(world.store) == before


def test_a_shelved_note_stays_if_another_has_taken_its_name(world, dream, kill_before):
    kill_before("ledger.json", faults.forget)
    write(world.store / "ports.md", "The harbour has two.\n")
    assert ".closed/ports.md" in dream("memories").stderr
    assert "8000" in world.text(".closed/ports.md") and "harbour" in world.text("ports.md")


def test_a_damaged_record_of_the_crash_costs_no_briefing(world, dream, kill_before):
    kill_before("ledger.json", faults.remember)
    next(world.home.glob("state/dream/*/writes/000001.json")).write_text("")
    answer = json.loads(world.dream("prime", "--hook", stdin=json.dumps({"cwd": str(world.project)})).stdout)
    assert "half written" in answer["systemMessage"] and "8000" in answer["hookSpecificOutput"]["additionalContext"]
    assert "is damaged" in dream("forget", "ports", expect=2).stderr


def test_a_recovery_waits_for_a_store_that_is_away(world, dream, kill_before):
    before = kill_before("ledger.json", faults.forget)
    world.store.rename(world.root / "away")
    assert "is missing" in dream("status").stderr and not world.store.exists()
    (world.root / "away").rename(world.store)
    assert "rolled back" in dream("memories").stderr and file_bytes(world.store) == before


def test_a_first_index_keeps_only_what_an_agent_added_after_the_crash(world, dream, kill_before):
    kill_before("ledger.json", lambda *_: ["remember", "Staging needs the VPN"])
    world.note("later", "Written after the crash.")
    dream("check-index")
    assert world.text().encode() == LATER


def test_a_recovery_does_not_follow_a_new_link(world, dream, kill_before):
    kill_before("ledger.json")
    outside = shutil.move(world.store / ".closed", world.root / "outside")
    symlink(world.store / ".closed", outside)
    kept = file_bytes(outside)
    assert ".closed/seed.md" in dream("memories").stderr and file_bytes(outside) == kept


def test_a_rule_is_promoted_out_of_beads_and_comes_back(world, dream):
    beads = Beads(world, {"feedback.pnpm": faults.RULE})
    rules, before = write(world.project / "AGENTS.md", "# Notes\n"), beads.rows()
    world.session(faults.RULE, day="2026-03-02")
    world.session(faults.RULE, day="2026-03-20")
    dream("promote", "--yes", expect=2, BD_FAIL="forget")
    assert rules.read_text() == "# Notes\n" and beads.rows() == before
    dream("promote", "--yes")
    assert faults.RULE in rules.read_text() and not beads.memories()
    dream("undo", "--yes")
    assert rules.read_text() == "# Notes\n" and beads.rows() == before


def test_a_logged_instruction_file_that_names_no_storage_is_still_undone(world, dream):
    command, before = faults.promote(world, dream), file_bytes(world.store)
    dream(*command)
    path = next(world.home.glob("state/dream/*/writes/000001.json"))
    record = json.loads(path.read_bytes())
    assert [file.pop("storage") for file in record["files"]][:2] == ["instruction-file", "store"]
    path.write_text(json.dumps(record))
    dream("undo", "--yes")
    assert (world.project / "CLAUDE.md").read_text() == "# Notes\n" and file_bytes(world.store) == before
