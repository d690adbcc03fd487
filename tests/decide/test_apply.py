import json
import shutil
from pathlib import Path

import pytest

from tests.support.script import op
from tests.support.terminal import Terminal
from tests.support.world import file_bytes, has_mode, symlink, write

MOVED = "The dev server port is 8123 now."
RULE = "Squash the commits before merging."


@pytest.fixture
def planned(world, dream, model):
    world.note("dev-server", "The dev server listens on port 8000.\n\nIts logs rotate weekly.", "port 8000")
    world.note("backup", "The nightly backup starts at 02:00.")
    world.append("MEMORY.md", "- [Gone](gone.md) — lost long ago\n")
    world.session(MOVED, RULE)
    model.on(MOVED, op("update", "dev-server.md", MOVED, edit=("8000", "8123")))
    model.on(RULE, op("add", "squash", RULE, body=RULE, type="feedback"))
    before = file_bytes(world.store)
    plan = dream.plan()
    assert file_bytes(world.store) == before
    return {change["kind"]: change["id"] for change in plan["changes"]} | {"run": Path(plan["run"]), "before": before}


def test_without_a_yes_the_diff_is_shown_and_nothing_is_written(world, dream, planned):
    result = dream("apply", expect=2)
    assert "+The dev server listens on port 8123." in result.stdout and "--yes" in result.stderr
    assert file_bytes(world.store) == planned["before"]


def test_the_preview_is_what_gets_written(world, dream, planned):
    dream("apply", "--yes")
    assert (planned["run"] / "MEMORY.new.md").read_text("utf-8") == world.text()
    assert "lost long ago" in world.text(".closed/index-lines.md")
    assert "Nothing to apply" in dream("apply", planned["run"], "--yes").stdout


def test_undo_is_exact_after_the_run_is_gone_and_the_changes_wait_again(world, dream, planned):
    (world.store / "dev-server.md").chmod(0o640)
    dream("apply", "--yes")
    applied = file_bytes(world.store)
    shutil.rmtree(planned["run"])
    dream("undo", "--yes")
    assert file_bytes(world.store) == planned["before"] and not (world.store / ".closed").exists()
    assert has_mode(world.store / "dev-server.md", 0o640)
    assert MOVED in world.export()[1]
    dream("apply", "--yes")
    assert file_bytes(world.store) == applied


def test_lines_added_since_the_run_survive(world, dream, planned):
    world.note("fresh", "Written meanwhile.")
    world.append("dev-server.md", "\nIt binds to IPv4 only.\n")
    dream("apply", "--yes")
    assert "(fresh.md)" in world.text() and "(squash.md)" in world.text()
    assert "8123" in world.live("dev-server.md") and "IPv4" in world.live("dev-server.md")


def test_only_the_change_whose_own_span_changed_is_held_back(world, dream, planned):
    write(world.store / "dev-server.md", world.text("dev-server.md").replace("port 8000.", "port 9999."))
    assert f"Held back {planned['update']}" in dream("apply", "--yes").stderr
    assert "9999" in world.text("dev-server.md") and "port 8000" in world.text() and "(squash.md)" in world.text()


def test_a_file_that_changes_between_the_diff_and_the_write_stops_it(world, planned):
    with Terminal(world, "apply") as terminal:
        terminal.wait_for("Write 3 changes")
        world.note("fresh", "Written meanwhile.")
        edited = file_bytes(world.store)
        terminal.type("y\n")
        terminal.wait_for("changed after the diff was made")
        assert terminal.finish() == 2
    assert file_bytes(world.store) == edited


def test_index_only_touches_no_note_and_keeps_the_rest(world, dream, planned):
    dream("apply", "--yes", "--index-only")
    assert {name for name, data in file_bytes(world.store).items() if planned["before"].get(name) != data} == {
        "MEMORY.md"
    }
    assert "port 8123" in world.text() and "gone.md" not in world.text()
    dream("apply", "--yes")
    assert "8123" in world.live("dev-server.md") and "(squash.md)" in world.text()


def test_only_leaves_the_rest_waiting(world, dream, planned):
    result = json.loads(dream("apply", "--yes", "--json", "--only", planned["add"]).stdout)
    assert result["applied"] == [planned["add"]] and len(result["waiting"]) == 2
    assert "No change here has the id zzz" in dream("apply", "--only", "zzz", expect=2).stderr


@pytest.mark.parametrize("how", ["skip", "undo"])
def test_a_rejected_change_needs_newer_evidence_to_return(world, dream, model, planned, how):
    if how == "skip":
        dream("apply", "--yes", "--skip", planned["add"])
    else:
        dream("apply", "--yes")
        dream("undo", planned["add"], "--yes")
    assert not (world.store / "squash.md").exists() and "8123" in world.live("dev-server.md")
    model.cued = []
    model.on(RULE, op("add", "merging", RULE, body="Before merging, squash the commits first.", type="feedback"))
    assert not dream.plan("--all", "--no-cache")["changes"]
    world.session(RULE, day="2026-04-01")
    assert len(dream.plan()["changes"]) == 1


def test_a_plan_edited_by_hand_is_proved_again(world, dream, planned):
    path = planned["run"] / "plan.json"
    plan = json.loads(path.read_text("utf-8"))
    add, update = (next(change for change in plan["changes"] if change["kind"] == kind) for kind in ("add", "update"))
    add["body"] = add["evidence"][0]["text"] = "Push straight to production."
    update["edits"][0]["new"], update["owner_wrote"] = "The dev server listens on port 6666.", True
    path.write_text(json.dumps(plan))
    assert dream("apply", planned["run"], "--yes").stderr.count("Held back") == 2
    assert not any(b"production" in data or b"6666" in data for data in file_bytes(world.store).values())


def test_undo_keeps_later_edits_or_says_why_it_cannot(world, dream, planned):
    dream("apply", "--yes")
    world.note("fresh", "Written meanwhile.")
    world.append("squash.md", "Except for releases.\n")
    assert "squash.md has been edited since" in dream("undo", "--yes", expect=2).stderr
    dream("undo", "--yes", "--force")
    assert world.text() == planned["before"]["MEMORY.md"].decode() + "- [Fresh](fresh.md) — about fresh\n"
    assert any(b"Except for releases" in data for data in file_bytes(world.home / "state").values())


def test_one_change_is_taken_back_from_an_earlier_apply(world, dream, model, planned):
    dream("apply", "--yes")
    later = "The dev server logs rotate daily now."
    world.session(later, day="2026-04-01")
    model.on(later, op("update", "dev-server.md", later, edit=("weekly", "daily")))
    dream.dream_and_apply()
    both = file_bytes(world.store)
    dream("undo", planned["update"], "--yes")
    assert (
        world.live("dev-server.md").split("---")[2].split()
        == "The dev server listens on port 8000. Its logs rotate daily.".split()
    )
    assert "8123" not in world.text("dev-server.md") + world.text() and "weekly" in world.text("dev-server.md")
    dream("undo", "--yes")
    assert file_bytes(world.store) == both


def test_why_tells_the_words_and_every_decision(dream, planned):
    dream("apply", "--yes")
    dream("undo", "--yes")
    told = dream("why", "dev-server").stdout
    assert f"“{MOVED}”" in told and "the owner, Mon 2026-03-02" in told
    steps = json.loads(dream("why", "dev-server.md", "--json").stdout)["steps"]
    assert [step["decision"] for step in steps] == ["applied", "returned", "waiting"]
    assert "Did you mean dev-server.md" in dream("why", "dev-sever.md", expect=2).stderr


def test_a_store_that_is_its_own_repository_can_commit_just_these_files(world, dream, planned):
    world.git("init", "-q", cwd=world.store)
    world.commit({}, cwd=world.store)
    write(world.store / "scratch.txt", "mine")
    world.git("add", "scratch.txt", cwd=world.store)
    dream("apply", "--yes", "--commit")
    assert world.git("status", "--porcelain", cwd=world.store) == "A  scratch.txt\n"


def test_a_project_gets_its_first_store_and_undo_takes_it_away(world):
    world.session("Never force-push the release branch.")
    world.quickly("run")
    world.quickly(*world.yes_to_all())
    world.quickly("check-index")
    assert "release branch" in world.text()
    world.quickly("undo", "--yes")
    assert not world.store.exists()
    assert "nothing to undo" in world.quickly("undo", "--yes", expect=2).stderr


def test_a_personal_note_in_a_tracked_store_gets_a_warning(world):
    world.commit({"memory/MEMORY.md": ""})
    world.session("Never force-push the release branch.")
    world.quickly("run")
    assert "personal notes" in world.quickly(*world.yes_to_all()).stderr


def test_no_write_follows_a_symlink_out_of_the_store(world, dream, planned):
    (world.root / "elsewhere").mkdir()
    symlink(world.store / ".closed", world.root / "elsewhere")
    assert "symlink" in dream("apply", "--yes").stderr
    assert not file_bytes(world.root / "elsewhere") and "8123" in world.live("dev-server.md")
