import json

import pytest

from dream import api
from tests.support.world import file_bytes, symlink, write

TEXT = "".join(f"line {number}\n" for number in range(20))
SAYS = "Start at `src/main.py`.\n"


@pytest.fixture(autouse=True)
def _moved_code(world):
    imports = "@AGENTS.md and @private.md, not `@docs/other.md` or @../outside.md\n<!-- src/main.py -->\n"
    files = {"AGENTS.md": f"{SAYS}\n@docs/style.md\n", "CLAUDE.md": imports, ".gitignore": "private.md\n"}
    says = dict.fromkeys(["docs/style.md", "docs/other.md", ".claude/rules/py/a.md", "private.md"], SAYS)
    world.commit(files | says | {"src/main.py": TEXT}, "2026-01-10")
    write(world.root / "outside.md", SAYS)
    world.commit({"src/main.py": None, "app/main.py": TEXT})


def found(world, *arguments, expect=0):
    lines = world.quickly("check-facts", "--format=jsonl", *arguments, expect=expect).stdout.splitlines()
    return [(item["level"], item["file"]) for item in map(json.loads, lines)]


OWN = [("warning", name) for name in (".claude/rules/py/a.md", "AGENTS.md", "docs/style.md")]


def test_the_projects_own_give_warnings_with_or_without_a_store(world):
    assert found(world) == OWN
    world.note("a", "Text.")
    assert found(world) == found(world, world.store, "--instructions") == OWN
    assert found(world, world.store) == found(world, "--no-instructions") == []
    assert world.quick_json("check-facts") == {"stale": []}
    assert len(api.check_facts(world.project, world.store, instructions=True)) == 3
    assert not api.check_facts(world.project, world.store)


def test_a_named_file_fails_with_its_imports_and_is_never_fixed(world):
    before = file_bytes(world.project)
    assert found(world, "AGENTS.md", "--fix", expect=1) == [("error", "AGENTS.md"), ("error", "docs/style.md")]
    world.note("a", SAYS)
    stale = world.quick_json("check-facts", world.store, "docs/style.md", "--fix", expect=1)["stale"]
    assert stale == [{"note": "docs/style.md", "line": 1, "path": "src/main.py", "renamed_to": "app/main.py"}]
    assert file_bytes(world.project) == before and "app/main.py" in world.live("a.md")
    said = world.quickly("check-facts", "style.md", "--format=github", cwd=world.project / "docs", expect=1).stdout
    assert said.startswith("::error file=docs/style.md,line=1,")


def test_an_import_of_a_file_that_is_gone_is_stale(world):
    world.commit({"AGENTS.md": None, "docs/style.md": None, "docs/manner.md": SAYS, ".claude/rules/py/a.md": ""})
    assert "CLAUDE.md:1: AGENTS.md was " in world.quickly("check-facts", "CLAUDE.md", expect=1).stdout
    world.git("checkout", "HEAD~", "AGENTS.md")
    said = world.quickly("check-facts", "AGENTS.md", expect=1).stdout
    assert "AGENTS.md:3: docs/style.md is now docs/manner.md" in said


def test_a_dream_names_just_what_its_changes_leave_stale(world):
    world.commit({"bin/gen.py": "def makePots(): pass\n", "lib/io.py": "read\n" * 9})
    world.commit({"GEMINI.md": "Run bin/gen.py.\n\n`makePots` uses lib/io.py.\n"})
    world.note("a", "Read lib/io.py first.\n\nThe reader was renamed from lib/io.py.")
    world.commit({"bin/gen.py": None, "lib/io.py": None, "lib/disk.py": "read\n" * 9})
    gone, others = world.quick_json("run", "--backend", "rules")["notices"]
    assert gone.startswith("GEMINI.md names a path that is gone: bin/gen.py was deleted") and "1 stale name" in others


def test_a_dream_tells_amendments_apart_and_suggests_commands_for_its_store(world):
    world.commit({"bin/gen.py": "def makePots(): pass\n"})
    world.note("a", "Call `makePots`.")
    world.commit({"bin/gen.py": ""})
    said = " ".join(world.quickly("run", "--backend", "rules", "--store", world.store).stdout.split())
    assert "amend AGENTS.md: “Start at `src/main.py`.”" in said and "`dream check-facts --store " in said
    for number in range(12):
        world.session(f"Hello, for time number {number}.")
    assert "`dream run --store " in world.quickly("due", "--store", world.store).stdout


def test_without_a_store_the_baseline_lies_in_the_projects_root(world):
    world.quickly("check-facts", "--write-baseline")
    assert (world.project / ".dream-baseline.json").exists()
    assert found(world, "--strict") == found(world, "AGENTS.md") == []


def test_an_index_that_is_imported_is_checked_once(world):
    world.store = world.project / "memory"
    world.append("MEMORY.md", SAYS)
    world.commit({"CLAUDE.md": "@memory/MEMORY.md\n"})
    assert found(world, expect=1) == [("error", "MEMORY.md"), *OWN]


def test_a_linked_file_is_checked_once(world):
    symlink(world.project / "GEMINI.md", "AGENTS.md")
    assert found(world) == OWN


def test_a_file_in_a_subfolder_gives_paths_from_there(world):
    world.commit({"web/CLAUDE.md": "See lib/a.js.\n", "web/lib/a.js": "a", "api/lib/a.js": "b"})
    world.commit({"web/lib/a.js": None})
    assert found(world, "web/CLAUDE.md", expect=1) == [("error", "web/CLAUDE.md")]


@pytest.mark.parametrize(("name", "said"), [("AGENT.md", "There is no file"), ("../outside.md", "--project DIR")])
def test_a_file_that_cannot_be_checked_is_an_error(world, name, said):
    assert said in world.quickly("check-facts", name, expect=2).stderr
