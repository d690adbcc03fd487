"""`undo ID` takes one fact out of a note that has others."""

from itertools import permutations

import pytest

from tests.support.script import op, proposal_id
from tests.support.world import file_bytes, write

FACTS = {
    "cooling": "The kiln needs nine hours of cooling before it opens.",
    "shelves": "The kiln shelves crack when they are loaded damp.",
    "meter": "The kiln meter reads low in winter.",
}


def learn(world, dream, model, names, day="2026-03-02"):
    """File the facts in one note, and return their ids."""
    facts = [FACTS[name] for name in names]
    world.session(*facts, day=day)
    model.on(facts[0], *(op("add", "kiln", FACTS[name], body=FACTS[name], hook=name) for name in names))
    model.organizer = lambda prompt: {
        "topics": [{"note": "kiln", "title": "Kiln", "proposals": [proposal_id(prompt, fact) for fact in facts]}]
    }
    return {change["hook"]["new"]: change["id"] for change in dream.dream_and_apply()["changes"]}


@pytest.mark.parametrize("is_one_dream", [True, False])
@pytest.mark.parametrize("order", list(permutations(FACTS)), ids="-".join)
def test_facts_go_one_by_one_in_any_order(world, dream, model, order, is_one_dream):
    world.note("glaze", "Glaze is mixed on Monday.")
    before, left = file_bytes(world.store), list(FACTS)
    ids = learn(world, dream, model, left if is_one_dream else left[:1])
    ids |= {} if is_one_dream else learn(world, dream, model, left[1:], "2026-03-09")
    for name in order[:-1]:
        world.quickly("undo", ids[name], "--yes")
        left.remove(name)
        assert world.live("kiln.md").rpartition("---")[2].strip() == "\n\n".join(FACTS[other] for other in left)
        assert name not in world.text("kiln.md") + world.text()
        assert all("; ".join(left) in world.text(path) for path in ("kiln.md", "MEMORY.md"))
    world.quickly("undo", ids[order[-1]], "--yes")
    assert file_bytes(world.store) == before


def test_what_the_agent_added_stays_and_names_the_note(world, dream, model):
    ids = learn(world, dream, model, ["cooling"])
    world.append("kiln.md", "\nThe door sticks.\n")
    before = file_bytes(world.store)
    world.quickly("undo", ids["cooling"], "--yes")
    assert "cooling" not in world.text("kiln.md") + world.text() and "The door sticks" in world.text()
    world.quickly("undo", "--yes")
    assert file_bytes(world.store) == before


def test_a_hook_that_the_note_had_before_stays(world, dream, model):
    world.note("kiln", "It is a gas kiln.", "cooling")
    before = file_bytes(world.store)
    ids = learn(world, dream, model, ["cooling", "meter"])
    for name in ("cooling", "meter"):
        world.quickly("undo", ids[name], "--yes")
    assert file_bytes(world.store) == before


def test_a_fact_that_was_reworded_since_stays(world, dream, model):
    ids = learn(world, dream, model, list(FACTS))
    write(world.store / "kiln.md", world.text("kiln.md").replace("nine", "ten"))
    before = file_bytes(world.store)
    dream("undo", ids["cooling"], "--yes", expect=2)
    assert file_bytes(world.store) == before
