"""Neither a correction nor a new fact is lost when an agent edits the store between `run` and `apply`."""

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


def rename(world, old, new):
    (world.store / old).rename(world.store / new)
    (world.store / "MEMORY.md").write_text(world.text().replace(old, new), "utf-8")


@pytest.mark.parametrize("note", ["cache.md", "catalogue.md"])
def test_it_returns_when_its_hook_was_reworded_or_its_note_renamed(world, dream, model, note):
    world.note("cache", "The catalogue cache lives for 60 seconds.", "60 seconds")
    world.session(SAID)
    model.on(SAID, op("update", "cache.md", SAID, edit=("60", "90")))
    dream.plan()
    (world.store / "MEMORY.md").write_text(world.text().replace("60 seconds", "kept for 60 s"), "utf-8")
    rename(world, "cache.md", note)
    dream("apply", "--yes", expect=None)
    model.cued = []
    model.organizer = lambda prompt: {
        "operations": [op("update", note, edit=("60", "90"), evidence=[evidence_id(prompt, SAID)])]
    }
    dream.dream_and_apply()
    assert "90 seconds" in world.live(note) and "kept for 90 s" in world.text()


@pytest.mark.parametrize("edit", ["makes its note", "renames its note", "makes its note a rule"])
def test_a_new_fact_is_filed_afresh(world, dream, model, edit):
    world.note("levy" if edit == "makes its note" else "tax", "Tax is worked out at checkout.")
    world.session(OTHER)
    model.on(OTHER, op("add", "tax.md", OTHER, body=OTHER))
    dream.plan()
    if edit == "makes its note a rule":
        (world.store / "tax.md").write_text(world.text("tax.md").replace("project", "feedback"))
    else:
        rename(world, *(("levy.md", "tax.md") if edit == "makes its note" else ("tax.md", "levy.md")))
    assert "Held back" in dream("apply", "--yes", expect=None).said
    model.cued = []
    dream.dream_and_apply()
    notes = "".join(world.live(path.name) for path in world.store.glob("[lt]*.md"))
    assert notes.count(f"\n{OTHER}") == notes.count("at checkout") == 1


def test_it_returns_when_its_note_was_merged_while_it_was_on_hold(world, dream, model):
    world.note("cache", "The catalogue cache lives for 60 seconds.")
    world.note("catalogue", "The catalogue is rebuilt nightly.")
    world.session(SAID)
    model.on_store(op("merge", "cache.md", other="catalogue.md"))
    model.on(SAID, op("update", "cache.md", SAID, edit=("60", "90")))
    model.reader = lambda case: "unsure" if SAID in case else "supported"
    dream.dream_and_apply()
    world.session("Hello again.", day="2026-03-05")
    model.cued = []
    model.organizer = lambda prompt: {
        "operations": [op("update", "catalogue.md", edit=("60", "90"), evidence=[evidence_id(prompt, SAID)])]
    }
    assert [change["note"] for change in dream.plan()["changes"]] == ["catalogue.md"]
