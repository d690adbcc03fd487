import json
import shutil
import subprocess

import pytest

from tests.support.world import file_bytes, require_posix, write

CODE = {f"src/{name}.py": f"NAME = '{name}'\nLIMIT = 60\n" + f"# {name}\n" * 20 for name in ("a", "b", "c")}
MOVE = dict.fromkeys(CODE) | {path.replace("src/", "app/"): text for path, text in CODE.items()}


@pytest.fixture(autouse=True)
def _code(world):
    world.commit(CODE | {"setup.cfg": "[x]\n"}, "2026-01-10")


def stale(dream, *arguments):
    result = dream("check-facts", "--json", *arguments, expect=None)
    found = json.loads(result.stdout)["stale"]
    assert result.returncode == bool(found)
    assert all(list(item) == ["note", "line", "path", "renamed_to"] for item in found)
    return [tuple(item.values()) for item in found]


def recorded(path, text):
    return f"\n\n## History\n\n<!-- dream check 1: {json.dumps({'path': path, 'text': text})} -->"


def test_a_moved_folder_is_one_cause_and_needs_no_state(world, dream):
    world.note("layout", "Parsing lives in\n`src/a.py:12` and src/b.py.")
    world.append("MEMORY.md", "\nStart at src/c.py.\n")
    assert stale(dream) == []
    world.commit(MOVE, "2026-03-01")
    assert stale(dream) == [
        ("MEMORY.md", 3, "src/c.py", "app/c.py"),
        ("layout.md", 8, "src/a.py", "app/a.py"),
        ("layout.md", 8, "src/b.py", "app/b.py"),
    ]
    heading = dream("check-facts", expect=1).stdout.splitlines()[0]
    assert heading.startswith("src/ moved to app/ (commit ") and heading.endswith("2026-03-01): 3 places")
    assert not (world.home / "state").exists()


def test_what_is_not_stale(world, dream):
    lines = [
        "See never/there.py and https://a.example/src/a.py.",
        "src/a.py was removed.",
        "Parsing is in src/a.py. Sam deleted it.",
        "- 2026-01-20: edited src/a.py",
        "The cache is src/b.py.",
        "Secrets go in src/c.py.",
        "## 2026-01-21 work\n\nTouched src/a.py.",
        "## History\n\nIn src/a.py.",
    ]
    world.note("quiet", "\n\n".join(lines))
    world.note("session-2026-01-20", "Edit src/a.py.", hook="edits src/a.py")
    world.commit(dict.fromkeys(CODE) | {".gitignore": "src/b.py\n"}, "2026-03-01")
    write(world.project / "src/c.py", "untracked now")
    assert stale(dream) == []


def test_a_line_or_hook_written_after_the_removal_knows_of_it(world, dream):
    world.store = world.project / "memory"
    world.note("early", "Parsing is in src/a.py.")
    world.commit({})
    world.commit({"src/a.py": None})
    world.note("late", "Customers still ask for src/a.py.", hook="asked for src/a.py")
    world.commit({})
    assert stale(dream) == [("early.md", 7, "src/a.py", None)]


def test_it_probes_the_checkout_with_what_is_not_committed(world, dream):
    world.note("layout", "See src/a.py, src/b.py and src/c.py.")
    world.git("switch", "-qc", "spike")
    world.commit({"src/a.py": None})
    world.git("mv", "src/b.py", "src/bee.py")
    (world.project / "src/c.py").unlink()
    assert [found[2:] for found in stale(dream)] == [("src/a.py", None), ("src/b.py", "src/bee.py"), ("src/c.py", None)]
    assert "src/b.py was renamed to src/bee.py (not committed yet)" in dream("check-facts", expect=1).stdout


def test_a_name_with_no_folder_is_a_warning(world, dream):
    world.note("setup", "Options go in `setup.cfg`.")
    world.commit({"setup.cfg": None})
    assert "warning: setup.cfg was deleted" in dream("check-facts").stdout
    dream("check-facts", "--strict", expect=1)
    world.note("exact", "Options go in ./setup.cfg here.")
    assert stale(dream) == [("exact.md", 7, "setup.cfg", None)]


def test_recorded_probes_are_asked_again(world, dream):
    world.note("limit", "Intro.\n\nThe LIMIT is 60." + recorded("src/a.py", "LIMIT = 60"))
    world.note("outgrown", "The limit is gone." + recorded("src/a.py", "LIMIT = 60"))
    world.note("never", "The WIDTH is 70." + recorded("src/a.py", "WIDTH = 70"))
    world.note("outside", "The TOKEN is 99." + recorded("../private", "TOKEN = 99"))
    write(world.root / "private", "TOKEN = 99")
    world.commit(MOVE, "2026-03-01")
    assert stale(dream) == []
    assert dream("check-facts").stdout.count("warning: a dream recorded a check") == 2
    write(world.project / "app/a.py", CODE["src/a.py"].replace("60", "600"))
    assert "not committed yet" in dream("check-facts", expect=1).stdout
    world.commit({}, "2026-03-05")
    assert stale(dream) == [("limit.md", 9, "src/a.py", None)]
    assert "2026-03-05" in dream("check-facts", expect=1).stdout


def test_without_history_it_cannot_tell(world, dream):
    world.note("layout", "See src/a.py.")
    require_posix("git's shell, which Wine lacks")
    world.git("clone", "-q", "--depth=1", world.project.as_uri(), world.root / "shallow")
    said = dream("check-facts", world.store, "--project", world.root / "shallow", expect=2).stderr
    assert "cannot tell" in said and "git fetch --unshallow" in said and "fetch-depth: 0" in said
    assert "cannot tell" in dream("check-facts", world.store, "--project", world.home, expect=2).stderr
    world.git("init", "-q", cwd=world.store)
    assert "own repository" in dream("check-facts", world.store, "--project", world.store, expect=2).stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_fix_follows_renames_and_undo_is_exact(world, dream, encoding):
    world.note("layout", "Parsing is in src/a.py.\n\nSee `src/b.py` and\nsrc/c.py.", hook="parser in src/a.py")
    world.note("rule", "Always read src/a.py first.", type="feedback")
    write(world.store / "layout.md", world.text("layout.md").replace("\n", "\r\n").encode(encoding))
    world.commit({"src/c.py": None}, "2026-02-20")
    world.commit({path: text for path, text in MOVE.items() if not path.endswith("c.py")}, "2026-03-01")
    before = file_bytes(world.store)
    assert stale(dream, "--fix") == [("layout.md", 10, "src/c.py", None)]
    text = (world.store / "layout.md").read_bytes().decode(encoding)
    assert "Parsing is in app/a.py.\r\n" in text and "was “Parsing is in src/a.py.”" in text
    assert "parser in app/a.py" in world.text() and "app/a.py" in world.live("rule.md")
    dream("undo", "--yes")
    assert file_bytes(world.store) == before


def test_a_committed_fix_hides_no_other_fault_on_its_line(world, dream):
    world.store = world.project / "memory"
    world.note("layout", "Read src/a.py and src/c.py. Then src/b.py.", hook="src/a.py and src/c.py")
    world.commit({}, "2026-02-01")
    world.commit({"src/c.py": None, "src/b.py": None}, "2026-02-20")
    world.commit({"src/a.py": None, "app/a.py": CODE["src/a.py"]}, "2026-03-01")
    left = stale(dream, "--fix")
    world.commit({}, "2026-03-02")
    assert stale(dream) == left and len(left) == 4


def test_git_calls_do_not_grow_with_the_store(world, dream, monkeypatch):
    world.commit({f"lib/{n}.py": f"SIZE_{n} = 60\n" for n in range(30)} | {f"x/{n}.py": f"{n}" for n in range(30)})
    world.commit({f"lib/{n}.py": f"SIZE_{n} = 70\n" for n in range(30)} | {f"x/{n}.py": None for n in range(30)})
    calls, counts, run = [], [], subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda command, **options: calls.append(command) or run(command, **options))
    for size in (2, 30):
        shutil.rmtree(world.store, ignore_errors=True)
        for n in range(size):
            world.note(f"n{n}", f"See x/{n}.py. SIZE_{n} is 60." + recorded(f"lib/{n}.py", f"SIZE_{n} = 60"))
        calls.clear()
        assert len(stale(dream)) == 2 * size
        counts.append(len(calls))
    assert counts[0] == counts[1]


def test_an_annotation_names_the_cause(world):
    world.commit({"lib/a.py": "a\n" * 9, "lib/b.py": "b\n" * 9})
    world.commit({"lib/a.py": None, "lib/b.py": None}, "2026-02-05")
    world.note("layout", "See `lib/a.py` and `lib/b.py`.")
    assert " Cause: " in world.quickly("check-facts", "--format", "github", expect=1).stdout


def test_following_a_folder_leaves_alone_a_file_that_did_not_go_with_it(world, dream):
    world.note("layout", "All of `src/` is linted, so src/a.py and src/c.py are, by `src/*.py`.")
    world.commit({"src/c.py": None}, "2026-02-20")
    world.commit({path: text for path, text in MOVE.items() if not path.endswith("c.py")}, "2026-03-01")
    assert stale(dream, "--fix") == [("layout.md", 7, "src/c.py", None)]
    assert "All of `app/` is linted, so app/a.py and src/c.py are, by `app/*.py`." in world.live("layout.md")
