"""A damaged or newer state directory is reported, and never takes the store with it."""

import json
import os
from unittest import mock

import pytest

from dream.journal.state import State
from dream.journal.transaction import transaction
from dream.store.writable import FileEdit
from tests.support import faults
from tests.support.world import file_bytes, write


def changed(**fields):
    return lambda path: path.write_text(json.dumps(json.loads(path.read_bytes()) | fields))


@pytest.fixture
def state(world, dream):
    dream(*faults.apply(world, dream))
    dream("remember", "Staging needs the VPN")
    return next(world.home.glob("state/dream/*/ledger.json")).parent


@pytest.mark.parametrize(
    "files, damage, message",
    [
        ("ledger.json", lambda path: path.write_text("{"), "is damaged"),
        ("ledger.json", lambda path: path.unlink(), "is missing"),
        ("ledger.json", changed(version=99), "Upgrade dream"),
        ("ledger.json", changed(writes=0), "older than the writes on record"),
        ("writes/000002.json", lambda path: path.write_bytes(b"\xff\0"), "is damaged"),
        ("writes/000001.json", changed(version=99), "Upgrade dream"),
        ("blobs/*", lambda path: path.write_text("other text"), "missing or damaged"),
    ],
)
def test_a_write_is_refused_and_the_store_can_still_be_read(world, dream, state, files, damage, message):
    before = file_bytes(world.store)
    for path in state.glob(files):
        damage(path)
    assert message in dream("undo", "--yes", expect=2).stderr
    dream("check-index")
    assert "Staging needs the VPN" in dream("prime").stdout and file_bytes(world.store) == before


def test_a_date_that_is_none_is_passed_over(dream, state):
    changed(read={"dreams": {"then": "no date"}})(state / "ledger.json")
    assert not json.loads(dream("due", "--json").stdout)["due"]


def test_a_ledger_from_a_backup_does_not_cost_the_last_write(world, dream, state):
    changed(writes=1)(state / "ledger.json")
    world.append("MEMORY.md", "An agent's line.\n")
    before = file_bytes(world.store)
    assert "That write stands" in dream("status").stderr and file_bytes(world.store) == before
    dream("undo", "--yes")
    assert "VPN" not in world.text() and "An agent's line." in world.text()


@pytest.mark.parametrize("prepare", [faults.apply, faults.forget, faults.undo, faults.promote])
def test_a_ledger_restored_from_before_a_finished_write_rolls_nothing_back(world, dream, prepare):
    dream("remember", "Staging needs the VPN")
    command, ledger = prepare(world, dream), next(world.home.glob("state/dream/*/ledger.json"))
    backup = ledger.read_bytes()
    dream(*command)
    written = file_bytes(world.store), [path.read_bytes() for path in world.project.glob("*.md")]
    ledger.write_bytes(backup)
    said = dream("memories").stderr
    assert (file_bytes(world.store), [path.read_bytes() for path in world.project.glob("*.md")]) == written
    assert "That write stands" in said and "stands" not in dream("memories").stderr


def test_nor_a_write_to_an_instruction_file_alone(world, dream, state):
    rules, backup = write(world.project / "AGENTS.md", "Use npm.\n"), (state / "ledger.json").read_bytes()
    with mock.patch.dict(os.environ, world.env), transaction(State(world.store)) as amend:
        amend.commit("apply", edits=[FileEdit(str(rules), b"Use npm.\n", b"Use pnpm.\n", storage="instruction-file")])
    (state / "ledger.json").write_bytes(backup)
    assert "That write stands" in dream("memories").stderr and rules.read_text() == "Use pnpm.\n"
