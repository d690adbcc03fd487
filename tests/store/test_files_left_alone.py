"""A read-only file is not written, and a huge one is not read. Each is named."""

import pytest

from dream.store.layout import LARGEST_FILE
from tests.support.world import file_bytes

LOG = "Request 7 to the orders service finished.\n" * (LARGEST_FILE // 40)


def test_a_change_to_a_read_only_note_waits_until_it_is_writable(world):
    world.commit({"src/app.py": "print(1)\n"})
    world.note("entry", "The entry point is `src/app.py`.", front="date: 2026-02-02\n")
    world.commit({"src/app.py": None, "src/main.py": "print(1)\n"}, "2026-03-01")
    (world.store / "entry.md").chmod(0o444)
    before = file_bytes(world.store)
    said = world.quickly("run", "--backend", "rules").said + world.quickly("apply", "--yes").said
    assert "entry.md is read-only" in said
    assert "entry.md is read-only" in world.quickly("forget", "entry", expect=2).stderr
    assert file_bytes(world.store) == before
    (world.store / "entry.md").chmod(0o644)
    world.quickly("apply", "--yes")
    assert "src/main.py" in world.live("entry.md")


def test_undo_leaves_a_read_only_file_alone(world):
    world.quickly("remember", "Always use the VPN for staging", "--key", "vpn")
    (world.store / "vpn.md").chmod(0o444)
    assert "vpn.md is read-only" in world.quickly("undo", "--yes", expect=2).stderr
    assert "VPN" in world.text("vpn.md")


@pytest.mark.parametrize(
    "command", ["prime", "memories", "check-index", "run --backend rules", "recall log", "forget log"]
)
def test_a_huge_note_is_named_and_skipped(world, command):
    world.note("ferry", "The ferry leaves from pier nine.")
    world.note("log", LOG)
    said = world.quickly(*command.split(), expect=None).said
    assert "log.md" in said and "over 2 MB" in said and "orders service" not in said


def test_a_huge_note_is_never_written_over(world):
    world.quickly("remember", "The log is short", "--key", "log")
    world.append("log.md", LOG)
    before = file_bytes(world.store)
    world.quickly("undo", "--yes", expect=2)
    world.quickly("remember", "The log is long", "--key", "log", expect=None)
    assert world.text("log.md").encode() == before["log.md"]


def test_with_a_huge_index_the_notes_are_briefed_and_nothing_is_written(world):
    world.note("ferry", "The ferry leaves from pier nine.")
    world.append("MEMORY.md", LOG)
    said = world.quickly("prime").said
    assert "pier nine" in said and "MEMORY.md is over 2 MB" in said
    for command in (["run", "--backend", "rules"], ["check-index"], ["remember", "The tide turns at noon."]):
        assert "MEMORY.md is over 2 MB" in world.quickly(*command, expect=2).stderr
