"""Undo finds the lines that it wrote, and no others, and says what it really did."""

import pytest

from tests.support.world import file_bytes, write


def reword(world, name, old, new):
    assert old in world.text(name)
    write(world.store / name, world.text(name).replace(old, new, 1))


@pytest.fixture
def upgraded(world):
    for key, version in (("api", 11), ("worker", 12), ("api", 12)):
        world.quickly("remember", f"The {key} service uses Python 3.{version}", "--key", key)


def test_a_line_that_resembles_a_reworded_one_is_left_alone(world, upgraded):
    reword(world, "MEMORY.md", "The api service uses Python 3.12", "runtime version and upgrade steps")
    before = file_bytes(world.store)
    assert "in the same place" in world.quickly("undo", "--yes", expect=2).stderr
    assert file_bytes(world.store) == before


def test_a_line_that_has_only_grown_loses_the_change(world, upgraded):
    reword(world, "MEMORY.md", "The api service", "The public api service")
    world.quickly("undo", "--yes")
    assert "public api service uses Python 3.11" in world.text() and "worker service uses Python 3.12" in world.text()


def test_a_line_that_is_back_is_not_restored_twice(world):
    world.note("port", "It is 8123.")
    world.note("vpn", "Staging needs it.")
    index = world.text()
    world.quickly("forget", "port")
    write(world.store / "MEMORY.md", index + "Some prose.\n")
    world.quickly("undo", "--yes")
    assert world.text() == index + "Some prose.\n"


def test_an_entry_that_will_stand_twice_is_named(world):
    world.note("port", "It is 8123.")
    world.append("MEMORY.md", "- [Rota](rota.md) — on call\n")
    world.quickly("check-index", "--fix", "--yes")
    world.note("rota", "It is back.")
    assert "will list rota.md twice" in world.quickly("undo", "--yes").stderr


def test_a_write_that_was_taken_out_by_hand_is_undone_only_with_force(world):
    world.note("port", "It is 8123.")
    index = world.text()
    world.quickly("remember", "Staging needs the VPN", "--key", "vpn")
    (world.store / "vpn.md").unlink()
    write(world.store / "MEMORY.md", index)
    assert "--force" in world.quickly("undo", "--yes", expect=2).stderr
    assert "Restored 0 files" in world.quickly("undo", "--yes", "--force").said


@pytest.mark.parametrize("is_single", [False, True])
@pytest.mark.parametrize("index", ["# Memory\n", "# Notes of this branch\n"])
def test_undo_on_a_branch_that_lacks_the_write_stays_available(world, is_single, index):
    world.store = world.project / "memory"
    world.commit({"memory/MEMORY.md": "# Memory\n"})
    world.git("branch", "old")
    world.quickly("remember", "Staging needs the VPN", "--key", "vpn")
    world.commit({})
    undo = ["undo", "--yes", *[world.quick_json("why", "vpn")["steps"][0]["change"]["id"]] * is_single]
    world.git("checkout", "-q", "old")
    world.commit({"memory/MEMORY.md": index, "other.txt": ""})
    assert "Nothing was written" in world.quickly(*undo, expect=2).stderr
    world.git("checkout", "-q", "main")
    world.quickly(*undo)
    assert world.text() == "# Memory\n" and not (world.store / "vpn.md").exists()


def test_an_entry_returns_to_its_own_section(world):
    for name in ("old", "new"):
        world.note(name, "A fact.", listed=False)
    write(world.store / "MEMORY.md", "## Obsolete\n\n- [Old](old.md)\n\n## Current\n\n- [New](new.md)\n\n## Other\n")
    for name in ("old", "new"):
        world.quickly("forget", name)
    world.append("MEMORY.md", "Some prose.\n")
    world.quickly("undo", "--yes")
    assert "## Current\n\n- [New](new.md)\n\n## Other" in world.text()


def test_a_sub_index_that_an_agent_added_to_stays_linked(world, dream):
    for name in ["apples", "bridges", "canals", "docks", "engines", "ferries", "gardens", "harbours"]:
        world.note(name, f"Facts on {name}.", f"what we know about {name} and their upkeep")
    write(world.project / "dream.toml", "index_characters = 500\n")
    dream("run", "--backend", "rules")
    dream(*world.yes_to_all())
    world.note("kilns", "Facts on kilns.", listed=False)
    world.append(next(world.store.glob("MEMORY-*")).name, "- [Kilns](kilns.md) — kilns\n")
    dream("undo", "--yes")
    assert "sound: 9 notes" in dream("check-index").said
