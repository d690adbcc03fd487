"""What only Windows does. `.ci/wine` runs these, and the rest of the suite, on a Windows build of Python."""

import json
import os
import shutil
import stat
import sys
import threading

import pytest

from tests.support.transcripts import shell
from tests.support.world import file_bytes

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")


def test_a_write_waits_for_a_reader_that_has_the_index_open(world, dream):
    world.note("ports", "The dev server listens on port 8000.")
    with (world.store / "MEMORY.md").open("rb") as reader:
        threading.Timer(1, reader.close).start()
        dream("remember", "Staging needs the VPN", "--key", "vpn")
    assert "(vpn.md)" in world.text()


def test_a_file_that_stays_open_is_named_and_nothing_is_written(world, dream):
    world.note("ports", "The dev server listens on port 8000.")
    before = file_bytes(world.store)
    with (world.store / "MEMORY.md").open("rb"):
        assert "MEMORY.md" in dream("remember", "Staging needs the VPN", expect=2).stderr
    assert file_bytes(world.store) == before


def test_a_read_only_note_is_left_alone(world, dream):
    world.note("ports", "The dev server listens on port 8000.")
    (world.store / "ports.md").chmod(stat.S_IREAD)
    before = file_bytes(world.store)
    assert "ports.md is read-only" in dream("forget", "ports", expect=2).stderr
    assert file_bytes(world.store) == before


def test_the_store_read_back_proves_nothing_however_its_path_is_written(world):
    store = world.root / "notes"
    forward = store.as_posix()
    spellings = [
        f"{store}\\a.md",
        f"{forward}/a.md",
        f"/{forward[0].lower()}{forward[2:]}/a.md",
        f"c{forward[1:]}/a.md",
    ]
    world.session("Look.", *(shell(f"cat {path}", f"text {number}") for number, path in enumerate(spellings)))
    corpus = world.export("--store", store)[1]
    assert corpus.count(" outside ") == len(spellings) and " output " not in corpus


def test_a_program_in_the_project_is_not_taken_for_git(world):
    shutil.copy(os.environ["COMSPEC"], world.project / "git.exe")
    assert world.json("status")["has_git"]


def test_the_hook_is_installed_from_a_path_with_a_space(world, dream, monkeypatch):
    python = shutil.copy(sys.executable, world.root / "my python.exe")
    monkeypatch.setattr(sys, "executable", str(python))
    monkeypatch.setattr("sysconfig.get_path", lambda _: str(world.root))
    dream("hook", "install", "codex", PYTHONHOME=sys.base_prefix, PYTHONPATH=os.pathsep.join(sys.path))
    (entry,) = json.loads((world.home / ".codex" / "hooks.json").read_bytes())["hooks"]["Stop"][0]["hooks"]
    assert entry["command"] == f'"{python.as_posix()}" -m dream hook stop'
    assert "is gone" not in dream("status").stdout and "removed" in dream("hook", "uninstall").stdout


def test_a_large_history_is_read_by_several_processes(world):
    for name in ("first", "second"):
        world.session(f"The {name} session.", shell("make", "line\n" * 1_000_000))
    assert all(f"The {name} session." in world.export()[1] for name in ("first", "second"))
