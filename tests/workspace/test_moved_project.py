"""A project that moves keeps its undo, refusals, read marks and paid answers."""

import json
import shutil

import pytest

from dream.sources.claude_code import slug
from tests.support.script import op
from tests.support.world import file_bytes, write

PORT, FRIDAY = "The dev server port is 8123 now.", "Never deploy on Fridays."


@pytest.fixture(params=["in the project", "Claude Code's"])
def project(request, world, model):
    if request.param == "in the project":
        world.store = world.project / "memory"
    world.note("dev-server", "The dev server port is 8000.")
    world.note("ferry", "The ferry leaves from pier nine.")
    world.session(PORT, FRIDAY)
    model.on(PORT, op("update", "dev-server.md", PORT, edit=("8000", "8123")), op("retire", "ferry.md", FRIDAY))
    return world


def move(world, how=shutil.move, *, with_store=True):
    old, old_store = world.project, world.store
    world.project = world.root / "renamed"
    how(old, world.project)
    world.logs = world.logs.with_name(slug(world.project))
    world.store = (world.project if old_store.parent == old else world.logs) / "memory"
    if old_store.exists() and with_store:
        world.logs.mkdir()
        how(old_store, world.store)
    return old


def copy_and_delete(source, target):
    shutil.copytree(source, target, copy_function=shutil.copy)
    source.rename(source.with_name("bin"))


def test_undo_and_refusals_and_answers_move_along(project, dream, model):
    before = file_bytes(project.store)
    ids = {change["note"]: change["id"] for change in dream.plan()["changes"]}
    dream("apply", "--yes", "--skip", ids["ferry.md"])
    move(project)
    asked = len(model.requests)
    assert json.loads(dream("status", "--json").stdout)["sources"] == {"claude-code": 1}
    assert not dream.plan()["changes"] and len(model.requests) == asked
    assert "refused" in dream("why", "ferry").stdout
    dream("undo", "--yes")
    assert file_bytes(project.store) == before


def test_a_refused_and_a_purged_rule_are_not_offered_again(project, dream):
    project.session(FRIDAY)
    project.session("Always squash feature branches.")
    ids = {change["body"]: change["id"] for change in dream.plan("--backend", "rules")["changes"]}
    dream("apply", "--yes", "--only", ids["Always squash feature branches."], "--skip", ids[FRIDAY])
    dream("forget", "always-squash-feature-branches", "--purge")
    move(project)
    plan = dream.plan("--backend", "rules", "--all")
    assert not plan["changes"] and json.loads(dream("status", "--json").stdout)["sources"] == {"claude-code": 3}


def test_a_plan_from_before_the_move_is_applied_and_not_paid_for_again(project, dream, model):
    dream.plan()
    move(project)
    run = json.loads(dream("status", "--json").stdout)["last_run"]
    dream("verify", run)
    model.requests.clear()
    dream.plan("--new")
    assert not any(PORT in json.dumps(request) and "@@" in json.dumps(request) for request in model.requests)
    dream("apply", "--yes")
    assert "8123" in project.live("dev-server.md")


def test_a_move_that_lost_the_files_times_is_followed_once_it_is_named(project, dream):
    dream.dream_and_apply()
    old = move(project, copy_and_delete)
    dream("undo", "--yes", expect=2)
    dream("run", "--backend", "rules")
    dream("run", "--backend", "rules", "--former-path", old)
    dream("undo", "--yes")
    assert "8000" in project.live("dev-server.md") and json.loads(dream("status", "--json").stdout)["sources"]


def test_a_store_that_stayed_behind_is_named_until_it_follows(world):
    world.quickly("remember", "Staging needs the VPN", "--key", "vpn")
    world.session("Hello.")
    old_store = world.store
    move(world, with_store=False)
    for command in (["status"], ["run", "--backend", "rules"]):
        assert world.quickly(*command).stderr.count(f"{old_store},") == 1
    answer = world.dream("prime", "--hook", stdin=json.dumps({"cwd": str(world.project)})).stdout
    assert str(old_store) in json.loads(answer)["systemMessage"]
    world.quickly("undo", "--yes", expect=2)
    world.logs.mkdir()
    old_store.rename(world.store)
    assert str(old_store) not in world.quickly("undo", "--yes").said and not (world.store / "vpn.md").exists()


def test_a_store_that_moves_alone_keeps_its_undo(world):
    world.quickly("remember", "Staging needs the VPN", "--key", "vpn")
    world.store = world.store.rename(world.project / "memory")
    world.quickly("undo", "--yes")
    assert not (world.store / "vpn.md").exists()


def test_a_promoted_rule_comes_out_of_the_moved_file(world, dream):
    rule = "Always install packages with pnpm, never with npm."
    world.note("pnpm", rule, "install with pnpm", type="feedback")
    world.session(rule, day="2026-03-02")
    world.session(rule, day="2026-03-20")
    write(world.project / "CLAUDE.md", "# Rules\n")
    dream("promote", "--yes")
    move(world)
    dream("undo", "--yes")
    assert (world.project / "CLAUDE.md").read_text() == "# Rules\n"


def test_neither_a_copy_nor_a_lookalike_takes_the_state(world):
    world.store = world.project / "memory"
    world.note("ferry", "The ferry leaves from pier nine.")
    world.quickly("remember", "Staging needs the VPN", "--key", "vpn")
    world.session("A private matter.")
    copy = shutil.copytree(world.project, world.root / "copy")
    world.quickly("undo", "--yes", cwd=copy, expect=2)
    lookalike = shutil.copytree(world.project, world.root / "lookalike", copy_function=shutil.copy)
    world.project.rename(world.root / "bin")
    world.quickly("undo", "--yes", cwd=lookalike, expect=2)
    assert not world.quick_json("status", cwd=lookalike)["sources"]


def test_the_state_home_may_move_too(project, dream):
    dream.plan()
    move(project)
    project.env["XDG_STATE_HOME"] = str((project.home / "state").rename(project.home / "elsewhere"))
    dream("verify", json.loads(dream("status", "--json").stdout)["last_run"])
