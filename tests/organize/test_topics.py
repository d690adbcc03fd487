"""Facts are filed by topic, each with its own evidence, and the owner is heard whole and asked little."""

import time

import pytest

from tests.support.script import evidence_id, op, proposal_id, remark
from tests.support.terminal import Terminal
from tests.support.transcripts import agent
from tests.support.world import file_bytes

FACTS = {
    "cooling": "The kiln needs nine hours of cooling before it opens.",
    "shelves": "The kiln shelves crack when they are loaded damp.",
    "meter": "The kiln meter reads low in winter.",
}


@pytest.fixture
def three_facts(world, model):
    world.session(*FACTS.values())
    for name, fact in FACTS.items():
        model.on(fact, op("add", name, fact, body=fact, hook=name))
    model.organizer = lambda prompt: {
        "topics": [{"note": "kiln", "title": "Kiln", "proposals": [proposal_id(prompt, f) for f in FACTS.values()]}]
    }


def test_facts_of_one_topic_share_a_note_and_its_entry(world, dream, three_facts):
    dream.dream_and_apply()
    assert sorted(path.name for path in world.store.glob("*.md")) == ["MEMORY.md", "kiln.md"]
    assert all(fact in world.live("kiln.md") for fact in FACTS.values())
    (entry,) = [line for line in world.text().splitlines() if "kiln.md" in line]
    assert all(name in entry for name in FACTS)


def test_a_weak_fact_costs_only_itself(world, dream, model, three_facts):
    model.reader = lambda case: "contradicted" if f"text:\n{FACTS['cooling']}" in case else "supported"
    dream.dream_and_apply()
    assert [name for name in FACTS if name in world.text("kiln.md")] == ["shelves", "meter"]
    assert "cooling" not in world.text()


def test_a_fact_accepted_later_joins_its_note_and_undo_takes_only_it(world, dream, three_facts):
    first, second, _ = (change["id"] for change in dream.plan()["changes"])
    dream("apply", "--yes", "--only", second)
    before = file_bytes(world.store)
    dream("apply", "--yes", "--only", first)
    assert sum(fact in world.live("kiln.md") for fact in FACTS.values()) == 2
    dream("undo", "--yes")
    assert file_bytes(world.store) == before


def test_a_later_dream_adds_to_the_note_and_doubles_nothing(world, dream, model, three_facts):
    dream.dream_and_apply()
    fact = "The kiln door sticks after a glaze firing."
    world.session(fact, FACTS["meter"], day="2026-03-09")
    model.on(fact, op("add", "kiln.md", fact, body=fact, hook="door"))
    model.organizer = lambda prompt: {}
    dream.dream_and_apply()
    assert len(list(world.store.glob("*.md"))) == 2 and "door" in world.text()
    assert fact in world.live("kiln.md") and world.live("kiln.md").count(FACTS["meter"]) == 1


@pytest.mark.parametrize("day", ["2026-03-02", "2026-03-09"])
def test_a_new_fact_does_not_keep_a_dead_note_alive(world, dream, model, day):
    world.note("kiln", "The kiln is broken, so fire at the school.")
    world.session(mended := "The kiln is mended.")
    world.session(FACTS["meter"], day=day)
    model.on(mended, op("retire", "kiln.md", mended))
    model.on(FACTS["meter"], op("add", "kiln.md", FACTS["meter"], body=FACTS["meter"]))
    dream.dream_and_apply()
    assert not (world.store / "kiln.md").exists() and FACTS["meter"] in world.live("kiln-2.md")


def test_a_correction_accepted_after_a_fact_joined_its_note_keeps_both_hooks(world, dream, model):
    world.note("kiln", "Fire at 1200 degrees.", "1200 degrees")
    world.session(FACTS["meter"], said := "We fire at 1240 degrees now.")
    fact = op("add", "kiln.md", FACTS["meter"], body=FACTS["meter"], hook="meter")
    model.on(said, fact, op("update", "kiln.md", said, edit=("1200", "1240")))
    dream("apply", "--yes", "--only", next(c["id"] for c in dream.plan()["changes"] if c["kind"] == "add"))
    dream("apply", "--yes")
    assert "Fire at 1240" in world.live("kiln.md") and "1240 degrees; meter" in world.text()


def test_a_no_to_one_fact_is_no_no_to_another_that_waits_beside_it(world, dream, model):
    facts = ["The small kiln is fired on Monday.", "The small kiln is cleaned on Friday."]
    world.session(*facts)
    model.on(facts[0], *(op("add", "kiln", fact, body=fact, title="Kiln") for fact in facts))
    model.reader = lambda case: "unsure"
    other, refused = dream.plan()["changes"]
    dream("apply", "--yes", "--skip", refused["id"])
    assert [change["id"] for change in dream.plan()["changes"]] == [other["id"]]


def test_a_dream_before_apply_sees_each_waiting_fact_once(world, dream, model, three_facts):
    dream.plan()
    world.session("Hello.", day="2026-03-09")
    model.organizer = lambda prompt: {}
    assert {change["note"] for change in dream.plan()["changes"]} == {"kiln.md"}
    assert model.prompts("organize")[-1].count("\n  project note: ") == len(FACTS)


def test_a_fact_never_enters_a_note_of_the_owners_rules(world, dream, model):
    world.note("kiln", "Ask before you change a firing schedule.", type="feedback")
    before = world.text("kiln.md")
    world.session(FACTS["meter"])
    model.on(FACTS["meter"], op("add", "kiln.md", FACTS["meter"], body=FACTS["meter"]))
    plan = dream.dream_and_apply()
    assert not plan["unproven"] and plan["changes"] and world.text("kiln.md") == before


def test_one_reader_hears_every_turn_of_the_owners_in_time_order(world, dream, model):
    said = {day: f"Weigh the clay first, as I said on day {day}." for day in (9, 2, 5)}
    for day, words in said.items():
        world.session(words, agent("Kneading. " * 300), day=f"2026-03-0{day}")
    rule = op("add", "clay", said[2], said[9], body="Weigh the clay first.", type="feedback")
    model.on("all that the owner said", rule)
    (change,) = dream.plan("--unit-chars", "4000")["changes"]
    (prompt,) = [prompt for prompt in model.prompts("analyze") if "all that the owner said" in prompt]
    assert prompt.index(said[2]) < prompt.index(said[5]) < prompt.index(said[9])
    assert [item["time"][:10] for item in change["evidence"]] == ["2026-03-02", "2026-03-09"]


def test_a_correction_made_once_a_week_is_recognised(world, dream, model):
    first, second = "Not that red, it is too loud.", "Again too loud, take a calmer colour."
    world.session(first)
    model.on(first, remark("correction", "colours", first))
    dream.dream_and_apply()
    world.session(second, day="2026-03-09")
    model.on(second, remark("correction", "colours", second))
    model.organizer = lambda prompt: {
        "operations": [
            op("add", "colours", body="Choose calm colours.", type="feedback")
            | {"evidence": [evidence_id(prompt, first), evidence_id(prompt, second)]}
        ]
    }
    dream.dream_and_apply()
    assert "calm colours" in world.live("colours.md")


def test_a_correction_is_asked_again_when_its_sentence_was_reworded_before_apply(world, dream, model):
    said = "The catalogue cache now lives for 90 seconds, not 60."
    world.note("cache", "The catalogue cache lives for 60 seconds.")
    world.session(said)
    model.on(said, op("update", "cache.md", said, edit=("60", "90")))
    dream.plan()
    (world.store / "cache.md").write_text(world.text("cache.md").replace("lives for", "is kept for"))
    dream("apply", "--yes", expect=None)
    assert "60" in world.live("cache.md")
    model.cued = []
    model.organizer = lambda prompt: {
        "operations": [op("update", "cache.md", edit=("60", "90"), evidence=[evidence_id(prompt, said)])]
    }
    dream.dream_and_apply()
    assert "is kept for 90 seconds" in world.live("cache.md")


QUESTION = "Are orders shipped on Monday or on Friday?"
SIDES = {"Monday": "Orders are shipped every Monday.", "Friday": "The studio ships its orders on Friday."}


@pytest.fixture
def question(world, model):
    world.note("orders", SIDES["Monday"])
    world.note("studio", SIDES["Friday"])
    model.on_store(remark("unclear", "shipping day", *SIDES.values()))

    def organizer(prompt):
        return {
            "operations": [
                op("update", note, edit=(old, new), question=QUESTION, evidence=[evidence_id(prompt, SIDES[new])])
                for note, old, new in (("orders.md", "Monday", "Friday"), ("studio.md", "Friday", "Monday"))
            ]
        }

    model.organizer = organizer


def test_a_question_changes_nothing_and_is_put_once(world, dream, question):
    before = file_bytes(world.store)
    assert QUESTION in dream("run", "--yes").said
    dream("apply", "--yes")
    assert file_bytes(world.store) == before
    world.session("Hello.", day="2026-03-09")
    time.sleep(1)  # Dreams are told apart by the second in which they began.
    assert QUESTION not in dream("run", "--yes").said
    assert len(world.quick_json("review")["changes"]) == 2


def test_a_question_goes_whole_once_an_edit_has_settled_it(world, dream, model, question):
    dream.dream_and_apply()
    (world.store / "orders.md").write_text(world.text("orders.md").replace("Monday", "Friday"))
    model.cued, model.organizer = [], lambda prompt: {}
    assert not dream.plan()["changes"] and not world.quick_json("review")["changes"]


def test_the_owner_answers_a_question_with_one_key(world, dream, question):
    dream.plan()
    with Terminal(world, "review") as terminal:
        terminal.press("1")
        terminal.wait_for("Write 1 change")
        terminal.type("y\n")
        assert terminal.finish() == 0
    assert all(side.encode() in terminal.screen for side in SIDES.values())
    days = {day for day in SIDES for note in ("orders.md", "studio.md") if day in world.live(note)}
    assert len(days) == 1 and not world.quick_json("review")["changes"]


def test_a_question_takes_one_answer(world, dream, question):
    first, second = (change["id"] for change in dream.plan()["changes"])
    before = file_bytes(world.store)
    assert QUESTION in dream("apply", "--yes", "--only", f"{first},{second}", expect=2).stderr
    assert file_bytes(world.store) == before
    dream("apply", "--yes", "--only", first)
    assert f"undo {first}" in dream("apply", "--yes", "--only", second, expect=2).stderr
    dream("undo", first, "--yes")
    dream("apply", "--yes", "--only", second)
    assert file_bytes(world.store) != before
