"""A real file system that ignores letter case, as those of macOS and Windows do, and that has no modes or links."""

import shutil
import subprocess

import pytest

from tests.support import faults
from tests.support.world import file_bytes, write


@pytest.fixture
def exfat(world):
    """The store lies on it."""
    if not (shutil.which("mkfs.exfat") and shutil.which("mount.exfat-fuse")):
        pytest.skip("needs exfatprogs and exfat-fuse")
    image = write(world.root / "disk", bytes(8 * 2**20))
    subprocess.run(["mkfs.exfat", image], check=True, capture_output=True)
    if subprocess.run(["mount", "-t", "exfat-fuse", "-o", "loop", image, world.logs], capture_output=True).returncode:
        pytest.skip("needs the right to mount a file system")
    yield
    subprocess.run(["umount", world.logs], check=True)


@pytest.mark.parametrize("prepare", [faults.apply, faults.remember, faults.forget, faults.fix_facts])
def test_a_write_and_its_undo(world, dream, exfat, prepare):
    command, before = prepare(world, dream), file_bytes(world.store)
    dream(*command)
    dream("check-index")
    assert file_bytes(world.store) != before
    dream("undo", "--yes")
    assert file_bytes(world.store) == before


def test_two_spellings_of_a_store_share_their_log(world, dream, exfat):
    world.note("ports", "The dev server listens on port 8000.")
    before = file_bytes(world.store)
    dream("remember", "Staging needs the VPN", "--store", world.logs / "MEMORY")
    dream("undo", "--yes")
    assert file_bytes(world.store) == before


def test_a_key_in_another_case_overwrites_no_note(world, dream, exfat):
    world.note("ports", "The dev server listens on port 8000.")
    dream("remember", "The harbour has two", "--key", "Ports")
    assert "8000" in dream("recall", "ports").stdout and "harbour" in dream("recall", "Ports").stdout


def test_a_run_cannot_get_into_the_store_by_another_spelling(world, dream, exfat):
    world.note("ports", "The dev server listens on port 8000.")
    assert "inside the store" in dream("export", "--out", world.logs / "Memory" / "run", expect=2).stderr


def test_an_index_or_a_shelf_in_another_case_is_named(world, dream, exfat):
    world.note("ports", "The dev server listens on port 8000.")
    (world.store / ".Closed").mkdir()
    assert "takes .Closed for .closed" in dream("forget", "ports", expect=2).stderr
    (world.store / "MEMORY.md").rename(world.store / "index")
    (world.store / "index").rename(world.store / "memory.md")
    assert "is named memory.md" in dream("remember", "Staging needs the VPN", expect=2).stderr
