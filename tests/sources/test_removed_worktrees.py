"""A folder that is gone counts as the project's only where a harness recorded the link."""

import json

import pytest

from dream.sources.claude_code import slug
from dream.sources.protocol import Scope
from tests.sources.test_codex import rollout, typed
from tests.support.transcripts import as_lines, claude_code, said_by, user
from tests.support.world import write

ORIGIN = "git@github.com:acme/shop.git"


def log_in(world, folder, *steps, began=None):
    records = claude_code(folder.name, steps, "2026-03-02", cwd=str(began or folder))
    write(world.logs.parent / slug(folder) / f"{folder.name}.jsonl", as_lines(records))


def test_a_session_that_began_here_stays_unless_it_moved_to_another_project(world):
    (world.root / "other").mkdir()
    for name in ("removed", "other"):
        log_in(world, world.root / name, "start", user(f"in {name}", cwd=str(world.root / name)), began=world.project)
    assert said_by(world.export()[1], "owner") == ["start", "in removed"]


def test_a_session_from_a_folder_that_is_gone_counts_if_it_was_resumed_here(world):
    (world.root / "other").mkdir()
    for name, resumed in (("removed", world.project), ("other", world.project), ("unrelated", world.root / "gone")):
        world.session(f"in {name}", user("go on", cwd=str(resumed)), cwd=str(world.root / name))
    assert said_by(world.export()[1], "owner") == ["in removed", "go on"]


def test_the_recorded_remote_decides_and_a_name_is_only_a_hint(world):
    world.git("remote", "add", "origin", ORIGIN)
    ours, reused, clone, named = (world.root / name for name in ("login", "reused", "clone", "project-fix"))
    clone.mkdir()
    paths = {"acme/shop": [str(ours), str(reused), str(clone)], "acme/blog": [str(reused)], "damaged": 7}
    write(world.home / ".claude.json", json.dumps({"githubRepoPaths": paths}))
    for folder in (ours, reused, clone, named):
        log_in(world, folder, f"in {folder.name}")
    for name in ("shop", "blog"):
        git = {"repository_url": f"https://github.com/acme/{name}"}
        rollout(world, name, [typed(f"on {name}")], cwd=str(world.root / name / "project"), git=git)
    assert sorted(said_by(world.export()[1], "owner")) == ["in login", "on shop"]
    assert world.quick_json("status")["other_directories"] == [str(named)]


@pytest.mark.parametrize(
    ("remote", "is_ours"),
    [
        ("ssh://git@github.com/acme/shop", True),
        ("https://me:word@github.com/Acme/Shop.git/", True),
        ("git@github.com:acme/shop-admin.git", False),
        ("git@gitlab.com:acme/shop.git", False),
        ("git@github.com:fork/shop.git", False),
    ],
)
def test_spellings_of_one_remote(world, remote, is_ours):
    world.git("remote", "add", "origin", ORIGIN)
    assert Scope(world.project, (world.project,)).claims(str(world.root / "gone"), remote) == is_ours


@pytest.mark.parametrize("has_logs", [True, False])
def test_a_dream_that_would_start_a_second_store_names_the_first(world, has_logs):
    before = world.root / "before"
    old_store = write(world.logs.parent / slug(before) / "memory/MEMORY.md", "- a fact\n").parent
    world.session("hello")
    if has_logs:
        log_in(world, before, "hello")
    assert str(old_store) not in world.quickly("export").stderr
    assert str(old_store) in world.quickly("export", "--former-path", before).stderr
