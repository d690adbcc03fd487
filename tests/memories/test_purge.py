"""A purge cannot be taken back, so it must take one note, and all of it."""

import contextlib

import pytest

from tests.support import faults
from tests.support.world import file_bytes, write

TOKEN = "ghp_" + "aB3dE5gH7j" * 3 + "K9mN1p"


def holders(world, text):
    return [name for name, data in file_bytes(world.home).items() if text.encode() in data]


@pytest.fixture
def namesakes(world):
    for folder, text in {"api": f"The token is {TOKEN}.", "web": "The bundler needs Node."}.items():
        write(world.store / folder / "setup.md", f"{text}\n")
        world.append("MEMORY.md", f"- [Setup]({folder}/setup.md) — {folder}\n")


@pytest.mark.parametrize("forgotten", [[], ["api"], ["web"], ["api", "web"]])
def test_a_note_of_the_same_name_in_another_folder_is_left(world, dream, namesakes, forgotten):
    for folder in forgotten:
        dream("forget", f"{folder}/setup.md")
    assert "api/setup.md, web/setup.md" in dream("forget", "setup", "--purge", expect=2).stderr
    assert "api/setup.md." in dream("forget", "api/setup.md", "--purge").stderr
    assert not holders(world, TOKEN) and b"needs Node" in b"".join(file_bytes(world.store).values())


def test_every_shelved_copy_of_one_key_goes(world, dream):
    for _ in range(2):
        world.note("token", f"The token is {TOKEN}.")
        dream("forget", "token")
    dream("forget", "token.md", "--purge")
    assert not holders(world, TOKEN)


@pytest.mark.parametrize("ending", [["undo", "--yes"], ["forget", "door:word"]])
def test_a_purge_tells_its_note_from_a_later_one_in_the_same_file(world, dream, ending):
    dream("remember", "Ports are fixed")
    dream("remember", "The door word is marmalade otter", "--key", "door:word")
    dream(*ending)
    before = world.text()
    dream("remember", "Knock twice on it", "--key", "door-word")
    dream("forget", "door:word", "--purge")
    assert not holders(world, "marmalade") and "Knock twice" in world.text("door-word.md")
    dream("undo", "--yes")
    assert world.text() == before and not (world.store / "door-word.md").exists()


def test_a_purge_that_is_killed_asks_to_be_run_again(world, dream, monkeypatch):
    def prepare(world, dream):
        world.note("token", f"The token is {TOKEN}.")
        world.note("ports", "The dev server listens on port 8000.")
        return ["forget", "token", "--purge"]

    trial, asked = faults.Trial(world, dream, prepare), 0
    for step in range(0, 1_000, 2):
        trial.reset()
        with faults.failing(monkeypatch, step, faults.killed) as seen, contextlib.suppress(faults.Death):
            dream(*trial.command)
        if len(seen) <= step:
            break
        is_asked = "purge was interrupted" in dream("memories").stderr
        assert is_asked or trial.files() == trial.old
        asked += is_asked
        dream(*trial.command, expect=None)
        assert not holders(world, TOKEN) and not dream("memories").stderr
    assert asked > 10
