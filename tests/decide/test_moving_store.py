"""A plan waits while its notes are relabelled, linked to, checked out elsewhere or copied."""

import json
import shutil
from datetime import date, timedelta

import pytest

from tests.support.script import op
from tests.support.world import symlink, write

ENDED = "We shut down the Jenkins box, nightly builds no longer run on Jenkins."


@pytest.fixture
def planned(world, dream, model):
    world.store = world.project / "memory"
    world.note("jenkins", "Nightly builds run on the Jenkins box.", "Jenkins nightly builds")
    world.note("backup", "The database backup runs nightly and is kept for 14 days.", "backup schedule")
    world.note("keys", "The database backup is encrypted with the ops keyring.", "backup encryption")
    world.commit({})
    world.session(ENDED)
    model.on(ENDED, op("retire", "jenkins.md", ENDED))
    model.on_store(op("merge", "keys.md", other="backup.md"))
    plan = dream.plan()
    assert len(plan["changes"]) == 2
    return plan


def test_a_note_with_a_new_hook_or_pin_stays_in_the_index(world, dream, planned):
    write(world.store / "MEMORY.md", world.text().replace("backup encryption", "a restore needs approval"))
    write(world.store / "jenkins.md", world.text("jenkins.md").replace("type:", "pinned: true\ntype:"))
    said = dream("apply", "--yes").stderr
    assert "the hook of keys.md has changed" in said and "the pin of jenkins.md has changed" in said
    assert not (world.store / ".closed").exists()


def test_a_merge_carries_a_later_sentence_however_alike(world, dream, planned):
    later = "The analytics database backup runs weekly and is kept for 14 days."
    world.append("keys.md", f"\n{later}\n")
    dream("apply", "--yes")
    assert later in world.live("backup.md")


def test_a_note_that_a_symlink_leads_to_is_not_shelved(world, dream, planned):
    symlink(world.store / "ci.md", "jenkins.md")
    world.append("MEMORY.md", "- [CI](ci.md) — builds\n")
    assert "ci.md is a symlink to jenkins.md" in dream("apply", "--yes").stderr
    dream("check-index")


def a_year_passes(world):
    path = next(world.home.glob("state/dream/*/ledger.json"))
    ledger = json.loads(path.read_bytes())
    for change in ledger["waiting"]:
        change["proved_at"] = (date.today() - timedelta(days=365)).isoformat()
    path.write_text(json.dumps(ledger))


def test_a_dream_on_another_branch_drops_no_waiting_change(world, dream, planned):
    dream("apply", "--yes", "--index-only")
    world.git("checkout", "-qb", "spike")
    world.commit({"memory/jenkins.md": "Nightly builds run on a second Jenkins box.\n"})
    a_year_passes(world)
    assert "Still waiting" in dream.plan("--backend", "rules")["notices"][0]
    world.git("checkout", "-q", "main")
    dream.dream_and_apply("--backend", "rules")
    assert (world.store / ".closed" / "jenkins.md").exists()


def test_a_change_that_holds_on_neither_branch_is_dropped(world, dream, planned):
    world.commit({"memory/jenkins.md": "Nightly builds run on a second Jenkins box.\n"})
    world.git("checkout", "-qb", "develop")
    assert "Dropped" in dream.plan("--backend", "rules")["notices"][0]


@pytest.mark.parametrize("is_on_a_branch, said", [(True, "Still waiting"), (False, "Dropped")])
def test_a_change_to_a_missing_note_waits_as_long_as_a_branch_may_bring_it(world, dream, planned, is_on_a_branch, said):
    text = world.text("jenkins.md")
    world.commit({"memory/jenkins.md": None})
    if is_on_a_branch:
        world.git("checkout", "-qb", "spike")
        world.commit({"memory/jenkins.md": text})
        world.git("checkout", "-q", "main")
    assert "Still waiting" in dream.plan("--backend", "rules")["notices"][0]
    a_year_passes(world)
    assert said in dream.plan("--backend", "rules")["notices"][0]


def test_a_worktree_knows_what_was_read_and_a_purge_there_names_the_other_state(world, dream, planned):
    dream("apply", "--yes")
    world.quickly("remember", "The door word is marmalade otter", "--key", "door")
    world.commit({})
    world.git("worktree", "add", "-q", tree := world.root / "tree")
    assert json.loads(world.quickly("due", "--json", cwd=tree).stdout)["new"] == 0
    assert "holds it too, for another place" in world.quickly("forget", "door", "--purge", cwd=tree).stderr


def test_a_run_applied_from_a_copy_names_the_store_that_it_wrote(world, planned):
    copy = shutil.copytree(world.project, world.root / "copy")
    said = world.quickly("apply", planned["run"], "--yes", cwd=copy).said
    assert f"a dream of {world.store}" in said and "dream undo --project" in said
