import sys

import pytest

from tests.support.terminal import Terminal
from tests.support.world import file_bytes, write


@pytest.fixture(autouse=True)
def _plan(world):
    world.commit({"tools/seed.py": "seed\n"})
    world.commit({"tools/seed.py": None}, "2026-02-05")
    world.note("seed", "Run `tools/seed.py`.", "run tools/seed.py")
    for name in ("one", "two", "three"):
        world.note(name, f"Fact {name}.", listed=False)
    world.session("Never force-push the \x1b[2Jrelease branch.")
    world.quickly("run")


def test_a_review_goes_riskiest_first_and_resumes(world):
    before = file_bytes(world.store)
    with Terminal(world, "review") as terminal:
        terminal.wait_for("“Never force-push the release branch.”")
        terminal.press("l")
        terminal.wait_for("[2/5] retire seed.md")
        terminal.press("r")
        terminal.press("q")
        assert terminal.finish() == 0
        assert b"\x1b[32m  +" in terminal.screen and b"\x1b[2J" not in terminal.screen
    assert file_bytes(world.store) == before

    with Terminal(world, "review") as terminal:
        terminal.wait_for("[1/3] list one.md")
        terminal.press("A")
        terminal.wait_for("Write 3 changes")
        terminal.type("y\n")
        assert terminal.finish() == 0
    assert world.text().count("\n") == 4 and "(seed.md)" in world.text()
    assert [change["kind"] for change in world.quick_json("review")["changes"]] == ["add"]


def test_a_screen_shows_the_edit_in_a_long_line_and_the_names_of_many_notes(world):
    world.quickly(*world.yes_to_all())
    world.commit({"src/kiln.py": "heat\n" * 9})
    world.note("long", "The kiln is slow. " * 300 + "It starts in src/kiln.py. " + "It cools. " * 300)
    world.commit({"src/kiln.py": None, "lib/kiln.py": "heat\n" * 9})
    for n in range(20):
        world.note(f"sprint-{n}", "It is over.", listed=False)
        world.append("MEMORY.md", f"\nDone: `sprint-{n}`.\n")
    world.quickly("run")
    with Terminal(world, "review") as terminal:
        terminal.wait_for("slow. It starts in lib/kiln.py. It cools.")
        terminal.press("l")
        terminal.wait_for("sprint-9.md")
        terminal.press("q")
        assert terminal.finish() == 0 and b"-It is over." not in terminal.screen


@pytest.mark.parametrize("wording, is_taken", [("hotfix 7 branch", True), ("[x](seed.md) <!--", False)])
def test_the_owner_can_reword_a_change_but_not_break_the_files(world, wording, is_taken):
    script = "import sys, pathlib\np = pathlib.Path(sys.argv[1])\n"
    script += f"p.write_text(p.read_text().replace('release branch', {wording!r}))"
    editor = write(world.root / "editor.py", script)
    with Terminal(world, "review", EDITOR=f"{sys.executable} {editor}") as terminal:
        for key in "ealL":
            terminal.press(key)
        terminal.wait_for("Write 1 change")
        terminal.type("y\n")
        assert terminal.finish() == 0
    assert (wording in world.text()) == is_taken and "force-push" in world.text()


def test_without_a_terminal_it_names_the_scripted_way(world):
    assert "--only ID" in world.dream("review", expect=2).stderr
    assert "Index repairs (3)" in world.quickly("review", "--list").stdout
