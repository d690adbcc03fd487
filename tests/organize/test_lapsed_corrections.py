"""The owner's correction is not lost when its sentence is reworded between `run` and `apply`."""

import pytest

from tests.support.script import evidence_id, op

SAID, OTHER = "The catalogue cache now lives for 90 seconds, not 60.", "The tax vendor rejects batches above 250."


@pytest.mark.parametrize("rules_dreams", [0, 1, 2])
def test_it_returns_though_the_rest_of_its_plan_was_applied(world, dream, model, rules_dreams):
    world.note("cache", "The catalogue cache lives for 60 seconds.")
    world.session(SAID, OTHER)
    model.on(SAID, op("update", "cache.md", SAID, edit=("60", "90")), op("add", "tax.md", OTHER, body=OTHER))
    dream.plan()
    (world.store / "cache.md").write_text(world.text("cache.md").replace("lives for", "is kept for"))
    dream("apply", "--yes", expect=None)
    assert OTHER in world.live("tax.md") and "60 seconds" in world.live("cache.md")
    for _ in range(rules_dreams):
        dream.dream_and_apply("--backend", "rules")
    world.session("Hello again.", day="2026-03-05")
    model.cued = []
    model.organizer = lambda prompt: {
        "operations": [op("update", "cache.md", edit=("60", "90"), evidence=[evidence_id(prompt, SAID)])]
    }
    dream.dream_and_apply()
    assert "is kept for 90 seconds" in world.live("cache.md")
