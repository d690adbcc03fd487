import json
import re
import shlex
from pathlib import Path

import pytest

from tests.support.world import file_bytes, require_posix, write

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
SOUND = {"unindexed": [], "dead": [], "duplicate": []}


@pytest.fixture(autouse=True)
def _store_in_project(world):
    world.store = world.project / "memory"
    world.note("a", "Text.")


def found(dream, *arguments, expect=0):
    lines = dream("check-index", "--format=jsonl", *arguments, expect=expect).stdout.splitlines()
    return [(item["code"], item["file"], item["line"]) for item in map(json.loads, lines)]


def test_warnings_fail_only_when_strict_and_leave_the_json_alone(world, dream):
    world.note("b", f"See [[a]], [[nobody]] and `[x](y.md)`.\n\nUse {TOKEN}.\n\n## History\n\n[Old](old.md)")
    world.append("MEMORY.md", "\nRead [A](a.md) first." + " And so on." * 20)
    write(world.project / "dream.toml", "index_characters = 200\n")
    assert found(dream) == [
        ("budget", "MEMORY.md", 1),
        ("linked-twice", "MEMORY.md", 4),
        ("dead-in-note", "b.md", 7),
        ("secret", "b.md", 9),
    ]
    assert json.loads(dream("check-index", "--json").stdout) == SOUND
    strict = dream("check-index", "--json", "--strict", expect=1)
    assert json.loads(strict.stdout) == SOUND and "secret" in strict.stderr and TOKEN not in strict.said


@pytest.mark.parametrize(("hook", "first_lost"), [("x", 199), ("x" * 480, 49), ("記" * 160, 49)])
def test_it_names_the_first_entry_that_is_not_loaded(world, dream, hook, first_lost):
    world.append("MEMORY.md", "<!-- stripped before loading -->\n")
    for number in range(205 if hook == "x" else 60):
        world.note(f"n{number:03}", "Text.", hook=hook)
    assert f"the first one lost is n{first_lost:03}.md" in dream("check-index").stdout


def test_several_stores_are_all_checked(world, dream):
    write(world.project / "other/MEMORY.md", "- [B](b.md)\n")
    stores = json.loads(dream("check-index", "nowhere", "memory", "other", "--json", expect=2).stdout)["stores"]
    assert stores["memory"] == SOUND | {"warnings": []}
    assert stores["other"]["dead"] == ["b.md"] and "not a memory store" in stores["nowhere"]["error"]
    assert "memory: The index is sound" in dream("check-index", "other", "memory/MEMORY.md", expect=1).stdout


def test_a_file_name_stays_text_in_an_annotation(world, dream):
    require_posix("a line break in a file's name")
    write(world.store / "50%,x\n::error::y.md", "Text.")
    annotation, _summary = dream("check-index", expect=1, GITHUB_ACTIONS="true").stdout.splitlines()
    assert annotation.startswith("::error file=memory/50%25%2Cx%0A%3A%3Aerror%3A%3Ay.md,line=1,title=dream unindexed::")


def test_a_baseline_accepts_old_faults_wherever_they_move_and_no_new_ones(world, dream):
    world.append("MEMORY.md", "- [Gone](gone.md)\n- [A](a.md)\n")
    dream("check-index", "--write-baseline")
    dream("check-facts", "--write-baseline")
    write(world.store / "MEMORY.md", "# Memory\n" + world.text())
    assert json.loads(dream("check-index", "--json").stdout) == SOUND
    assert len(found(dream, "--no-baseline", expect=1)) == 2
    write(world.store / "MEMORY.md", "- [A](a.md)\n" * 3)
    assert found(dream, expect=1) == [("duplicate", "MEMORY.md", 3)]
    assert "1 entry of the baseline can go" in dream("check-index", expect=1).stdout


def test_a_baseline_in_format_1_is_read(world, dream):
    world.note("a", "See src/a.py.", listed=False)
    world.commit({"src/a.py": "x", "memory/MEMORY.md": "- [A](a.md)\n- [Gone](gone.md)\n"})
    world.commit({"src/a.py": None})
    for gate in ("check-index", "check-facts"):
        dream(gate, expect=1)
        dream(gate, "--baseline", Path(__file__).parents[1] / "fixtures/baseline-1/baseline.json")


def test_a_bad_baseline_is_an_error_and_is_not_written_over(world, dream):
    assert "is missing" in dream("check-index", "--baseline", "typo.json", expect=2).stderr
    assert "damaged" in dream("check-index", "--baseline", "README.md", "--write-baseline", expect=2).stderr
    assert (world.project / "README.md").read_text() == "A project.\n"


def test_fix_makes_only_the_safe_repairs_and_undo_is_exact(world, dream):
    index = world.text()
    world.note("dropped", "Outdated.")
    world.commit({".gitignore": "local.md\n"})
    extra = "- [A](a.md)\n- [B](B.md) — b\n- [Gone](gone.md) — port 8123\n- [L](local.md)\n- [P](private/p.md)\n"
    write(world.store / "MEMORY.md", index + extra)
    for name in ("b", "forgotten", "archive/aside"):
        world.note(name, "Text.", listed=False)
    before = file_bytes(world.store)
    assert json.loads(dream("check-index", "--fix", "--json", expect=1).stdout) == {
        "unindexed": ["archive/aside.md", "dropped.md"],
        "dead": ["local.md", "private/p.md"],
        "duplicate": [],
    }
    assert "[B](b.md) — b" in world.text() and "port 8123" in world.text(".closed/index-lines.md")
    dream("check-index", "--fix", expect=1)
    dream("undo", "--yes")
    assert file_bytes(world.store) == before
    assert "Waiting   nothing" in dream("status").stdout


def test_without_history_fix_lists_no_note(world, dream):
    world.note("unknown", "Text.", listed=False)
    assert found(dream, "--fix", expect=1) == [("unindexed", "unknown.md", 1)]


def test_a_strict_failure_does_not_read_as_a_pass(world, dream):
    world.note("b", "See [[nobody]].")
    assert "The index is sound" in dream("check-index").stdout
    summary = dream("check-index", "--strict", expect=1).stdout.splitlines()[-1]
    assert summary.startswith("Failed on 1 warning in 2 notes") and "--write-baseline" in summary


@pytest.mark.parametrize("command", ["check-index notes", "check-facts .", "recall a --store notes"])
def test_a_wrong_folder_is_answered_with_the_store_that_exists(world, dream, command):
    assert "Did you mean memory?" in dream(*command.split(), expect=2).stderr
    (world.store / "MEMORY.md").unlink()
    assert "Did you mean" not in dream(*command.split(), expect=2).stderr


def test_the_commands_that_a_check_suggests_reach_what_it_checked(world, dream):
    write(world.project / "other/MEMORY.md", "- [B](b.md)\n")
    assert "`dream run --backend rules --store other`" in dream("check-index", "other", expect=1).stdout
    world.append("MEMORY.md", "- [A](a.md)\n")
    before = world.text()
    said = world.dream("check-index", "--fix", "--project", world.project, cwd=world.root).stderr
    world.dream(*shlex.split(re.search("`dream (undo[^`]*)`", said)[1]), "--yes", cwd=world.root)
    assert world.text() == before
