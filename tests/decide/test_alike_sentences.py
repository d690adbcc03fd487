"""Sentences that stand twice, or differ by a word, are not taken for each other."""

import pytest

from tests.support.script import op
from tests.support.world import write

SAID = "The staging server listens on port 9090 now, not 8080."


def servers(staging, production):
    sections = {"Staging": staging, "Production": production}
    return "\n\n".join(f"## {name}\n\nThe server listens on port {port}." for name, port in sections.items())


@pytest.fixture
def plan_update(world, dream, model):
    def plan(body, old):
        world.note("servers", body, "staging and production servers")
        world.session(SAID)
        model.on(SAID, op("update", "servers.md", SAID, edit=(old, old.replace("8080", "9090"))))
        return dream.plan()["changes"][0]

    return plan


def test_an_edit_that_names_its_section_leaves_the_twin(world, dream, plan_update):
    plan_update(servers(8080, 8080), "## Staging\n\nThe server listens on port 8080.")
    dream("apply", "--yes")
    assert servers(9090, 8080) in world.live("servers.md")


def test_an_edit_that_could_mean_either_section_waits_for_a_yes(plan_update):
    change = plan_update(servers(8080, 8080), "The server listens on port 8080.")
    assert change["hold"] == "ask" and "several sections" in change["hold_reason"]


def test_undo_takes_back_the_twin_that_was_changed(world, dream, plan_update):
    change = plan_update(servers(8080, 9090), "The server listens on port 8080.")
    before = world.text("servers.md")
    dream("apply", "--yes")
    dream("undo", change["id"], "--yes")
    assert world.text("servers.md") == before


@pytest.mark.parametrize("more", ["1", " on the old host, and 80 on the new"])
def test_a_line_that_grew_after_the_run_is_not_written_into(world, dream, plan_update, more):
    plan_update("- Staging server port: 8080\n- Queue: uploads", "Staging server port: 8080")
    write(world.store / "servers.md", edited := world.text("servers.md").replace("8080", f"8080{more}"))
    assert "Held back" in dream("apply", "--yes").stderr and world.text("servers.md") == edited


APPROVAL = "deploys need a manual approval from the release manager."
NEVER = "Never do this in a deploy:\n\n"


@pytest.mark.parametrize(
    "stays, goes, ending",
    [
        (f"Staging {APPROVAL}", f"Production {APPROVAL}", ""),
        ("It ends in production.\n\n## Staging\n\n- Wipe the data.", "## Production\n\n- Take a backup.", ""),
        (f"{NEVER}- Rotate keys.\n\nAlways do this:\n\n- Watch the errors.", f"{NEVER}- Restart the database.", ""),
        ("## Staging\n\nWipe the data.", "Take a backup.", "## From “Prod”\n\nTake a backup."),
        ("# Production\n\nIt is big.", "# Staging\n\nWipe it.", "## From “Staging”\n\nWipe it."),
        ("**Production**\n\nIt is big.", "Wipe it.", "## From “Prod”\n\nWipe it."),
        ("Use the script.", "See [the rollback](rollback.md).", "See [the rollback](ops/rollback.md)."),
    ],
)
def test_a_merge_carries_a_fact_with_what_gives_it_its_meaning(world, dream, model, stays, goes, ending):
    world.note("deploy", stays)
    world.note("ops/rollback", "Use the previous tag.")
    write(world.store / "ops" / "prod.md", f"{goes}\n")
    model.on_store(op("merge", "ops/prod.md", other="deploy.md"))
    dream.dream_and_apply()
    assert world.live("deploy.md").rstrip().endswith(f"{stays}\n\n{ending or goes}")
