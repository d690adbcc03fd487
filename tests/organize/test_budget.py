"""An overgrown index comes out smaller, and the agent loses nothing that it loaded without a yes."""

import os
import re
from pathlib import Path

import pytest

from dream.store.markdown.blocks import prose_blocks
from dream.store.markdown.index import index_of
from dream.store.storage import open_storage
from tests.support.script import op
from tests.support.transcripts import tool
from tests.support.world import file_bytes, write

HOOK = "a hook that is long enough to matter in the budget"
KILN = [f"- **Shelf {n}** of the kiln takes bisque ware up to cone {n + 3}, and cracks above that." for n in range(8)]
RULE = "- Never open the kiln while it is hot."


def crowd(world, number, type="project"):
    world.append("MEMORY.md", "# Memory\n\nThe owner's own words.\n\n")
    for n in range(number):
        world.note(f"topic-{n:03}", f"Fact {n}.", HOOK, type, front=f"date: 2026-01-{n % 28 + 1:02}\n")


def budget(world, characters):
    write(world.project / "dream.toml", f"index_characters = {characters}\n")


def kinds(plan):
    return sorted(change["kind"] + "?" * bool(change["hold"]) for change in plan["changes"])


def rules(dream):
    return dream.dream_and_apply("--backend", "rules")


def accept_all(world, dream):
    said = dream(*world.yes_to_all()).said
    assert not dream.plan("--backend", "rules")["changes"]
    return said


def test_entries_go_to_a_sub_index_only_on_a_yes(world, dream):
    crowd(world, 450)
    world.note("rule", "A rule.", type="feedback", front="date: 2020-01-01\n")
    world.note("pin", "Pinned.", front="date: 2020-01-01\npinned: true\n")
    world.note("used", "Old, and often opened.", front="date: 2020-01-01\n")
    world.session("Check.", tool("Read", {"file_path": str(world.store / "used.md")}, "Old."))
    before = world.text()
    assert kinds(rules(dream)) == ["spill?"] and world.text() == before
    said, index = accept_all(world, dream), world.text()
    assert said.startswith("The agent loads 200 lines") or "\nThe agent loads 200 lines" in said
    assert re.search(r"It stops loading \d+ entries \(topic-000.md", said)
    assert 7_400 < len(index) <= 7_650 and "The owner's own words." in index
    assert all(f"({name}.md)" in index for name in ("rule", "pin", "used", "topic-027", "MEMORY-older"))
    assert set(before.splitlines()) <= set((index + world.text("MEMORY-older.md")).splitlines())
    dream("check-index")


def test_a_large_budget_still_stops_short_of_what_the_harness_loads(world, dream):
    crowd(world, 230)
    budget(world, 90_000)
    rules(dream)
    accept_all(world, dream)
    assert 170 < world.text().count("\n") <= 180


def test_rules_are_not_moved_even_if_the_index_stays_too_large(world, dream):
    crowd(world, 130, "feedback")
    plan = rules(dream)
    assert not plan["changes"] and "stays over its budget" in plan["notices"][0]


def test_a_sub_index_is_linked_where_it_is_loaded_and_no_section_is_left_empty(world, dream):
    for n in range(70):
        world.append("MEMORY.md", f"\n## Pot {n}\n" if n % 4 else f"\n**Pot {n}**\n")
        world.note(f"pot-{n}", "It cools overnight.", HOOK * 2, "feedback" if n % 2 else "project")
    rules(dream)
    dream(*world.yes_to_all())
    lines = [line for line in world.text().splitlines() if line]
    assert "(MEMORY-older.md)" in lines[-1] and world.text().count("\n") <= 180
    assert all(lines[at + 1].startswith("- ") for at, line in enumerate(lines) if "Pot" in line and line[0] != "-")
    assert re.search(r"## Pot (\d+)\n\n- \[Pot \1\]", world.text("MEMORY-older.md"))


def test_nested_entries_go_to_a_sub_index_under_their_labels(world, dream):
    budget(world, 900)
    labels = ["* Pinned:", "* **Old kilns**", "* Never fire these wet.", "* Glazes:"]
    for n in range(16):
        world.note(f"pot-{n}", "It cools overnight.", listed=False, front=f"date: 2026-01-{n + 1:02}\n")
        world.append("MEMORY.md", f"{labels[n // 4]}\n" * (n % 4 == 0) + f"    * [Pot {n}](pot-{n}.md) — {HOOK}\n")
    before = world.text()
    assert kinds(rules(dream)) == ["spill?"]
    accept_all(world, dream)
    index, older = (
        re.findall(r"(?m)^\* .*|(?<=\[Pot )\d+", world.text(name)) for name in ("MEMORY.md", "MEMORY-older.md")
    )
    assert index == [labels[0], "0", "1", "2", "3", labels[2], labels[3], "12", "13", "14", "15"]
    assert older == [labels[1], "4", "5", "6", "7", labels[2], "8", "9", "10", "11"]
    dream("undo", "--yes")
    assert world.text() == before


def test_a_sub_index_is_linked_at_the_top_if_the_end_is_not_loaded(world, dream):
    crowd(world, 20)
    for n in range(205):
        world.note(f"rule-{n}", "A rule.", type="feedback")
    rules(dream)
    accept_all(world, dream)
    loaded = "\n".join(world.text().splitlines()[:200])
    assert "(MEMORY-older.md)" in loaded and "(rule-190.md)" in loaded and "topic" not in world.text()


@pytest.mark.parametrize("name", ["log_2026-0{}-01", "log_2026_0{}_01", "firing-{}"])
def test_the_oldest_entries_go_first_in_a_fresh_clone(world, dream, name):
    budget(world, 450)
    world.store, index = world.project / "memory", ""
    for month in range(1, 9):
        stem = name.format(month if "2026" in name else 9 - month)
        index = f"- [Month {month}]({stem}.md) — what the wood kiln did in that month\n{index}"
        day = "2026-09-01" if "2026" in name else f"2026-0{month}-01"
        world.commit({f"memory/{stem}.md": "A firing.\n", "memory/MEMORY.md": index}, day)
        os.utime(world.store / f"{stem}.md", (2e9 - month, 2e9 - month))
    rules(dream)
    accept_all(world, dream)
    assert re.findall(r"Month (\d)", world.text()) == ["8", "7", "6", "5"]


def test_a_heading_count_is_never_worth_a_line(world, dream):
    for n in range(12):
        world.append("MEMORY.md", "\n" * (n % 4 == 3) + f"## Part {n}\n")
        world.note(f"topic-{n}", "A fact.")
    lines = world.text().count("\n")
    rules(dream)
    assert (world.text().count("**Part"), world.text().count("\n")) == (3, lines)
    assert not rules(dream)["changes"]


def test_notes_that_the_owner_took_off_the_index_are_offered_for_the_shelf(world, dream):
    world.store = world.project / "memory"
    for name in ("sprint-1", "sprint-2", "live"):
        world.note(name, f"START HERE: {name} is in progress. See [the next](sprint-3.md).")
    world.commit({})
    world.commit({"memory/MEMORY.md": "- [Live](live.md)\n\nDone: `sprint-3`, and all the planning.\n"})
    world.note("sprint-3", "It is over, like [[sprint-1]].", listed=False)
    world.note("planning", "Nobody has listed this yet.", listed=False)
    before = file_bytes(world.store)
    plan = rules(dream)
    assert kinds(plan) == ["list", "shelve?", "shelve?"]
    assert sum("still names them" in change["reason"] for change in plan["changes"]) == 1
    assert "(planning.md)" in world.text() and "sprint-1" not in world.text()
    accept_all(world, dream)
    assert sorted(path.name for path in world.store.glob(".closed/*")) == [f"sprint-{n}.md" for n in (1, 2, 3)]
    dream("check-index")
    dream("undo", "--yes")
    dream("undo", "--yes")
    assert file_bytes(world.store) == before


def test_a_note_that_was_taken_off_is_offered_for_the_shelf_though_it_follows_a_rename(world, dream):
    world.commit({"src/fire.js": "heat\n" * 9})
    world.note("sprint", "It began in `src/fire.js`.", listed=False)
    write(world.store / "MEMORY.md", "Done: `sprint`.\n")
    world.commit({"src/fire.js": None, "lib/fire.js": "heat\n" * 9})
    assert kinds(rules(dream)) == ["shelve?", "update"]
    accept_all(world, dream)
    dream("check-index")


def test_without_git_the_log_tells_that_a_note_was_listed_and_a_no_stands(world, dream):
    world.note("kept", "Kept.")
    index = world.text()
    world.note("old", "Old.", listed=False)
    rules(dream)
    write(world.store / "MEMORY.md", index)
    [offer] = rules(dream)["changes"]
    assert offer["kind"] == "shelve"
    dream("apply", "--yes", "--skip", offer["id"])
    assert not rules(dream)["changes"] and world.text() == index


def test_unlisted_notes_get_only_the_room_that_is_free(world, dream):
    budget(world, 1_000)
    world.note("live", "Live.", front="date: 2020-01-01\n")
    for n in range(30):
        world.note(f"topic-{n:02}", "A fact.", HOOK, listed=False, front=f"date: 2026-01-{n + 1:02}\n")
    rules(dream)
    assert len(world.text()) <= 900 and "(live.md)" in world.text() and "(topic-29.md)" in world.text()
    accept_all(world, dream)
    assert "(topic-00.md)" in world.text("MEMORY-older.md")
    dream("check-index")


def test_the_link_to_a_sub_index_never_takes_the_index_over_its_limit(world, dream):
    crowd(world, 196)
    budget(world, 90_000)
    world.note("unlisted", "Nobody has listed this yet.", listed=False)
    assert kinds(rules(dream)) == ["spill?"]
    accept_all(world, dream)
    assert world.text().count("\n") <= 180 and "(unlisted.md)" in world.text("MEMORY-older.md")


@pytest.mark.parametrize("entries, is_written", [(150, True), (196, False)])
def test_a_new_note_goes_in_over_the_budget_but_never_pushes_an_entry_out(world, dream, model, entries, is_written):
    crowd(world, entries)
    world.session("Tags are signed by the release manager.")
    model.on("Tags", op("add", "tags", "Tags are signed", body="Tags are signed by the release manager."))
    plan = dream.dream_and_apply()
    [add] = [change for change in plan["changes"] if change["kind"] == "add"]
    assert ("(tags.md)" in world.text()) == is_written and add["hold_codes"] == ([] if is_written else ["no-room"])
    if not is_written:
        assert "no room" in dream("apply", "--yes", "--only", add["id"]).said
        dream(*world.yes_to_all())
        assert "(tags.md)" in world.text()


def prose_index(world):
    budget(world, 600)
    world.append("MEMORY.md", "# Memory\n\n## Kiln\n" + "\n".join([*KILN, RULE]) + "\n\n## Notes\n")
    world.note("wheel", "The wheel turns left.", "the wheel turns left, and its belt slips above 90 rpm when it is wet")


def move_of(prompt, **fields):
    numbers = list(map(int, re.findall(r"«passage (\d+), \d+ characters» - \*\*Shelf", prompt)))
    return {
        "passages": numbers,
        "note": "shelves",
        "title": "Shelves",
        "hook": "what each takes",
        "heading": "",
    } | fields


def test_rules_offers_to_move_prose_word_for_word(world, dream):
    prose_index(world)
    before = file_bytes(world.store)
    assert kinds(rules(dream)) == ["move?"] and file_bytes(world.store) == before
    assert "It stops loading 8 lines of text." in accept_all(world, dream)
    assert "### Kiln\n\n" + "\n".join(KILN) in world.text("kiln.md")
    assert f"## Kiln\n{RULE}\n- [Kiln](kiln.md) — Shelf 0; Shelf 1" in world.text()
    dream("undo", "--yes")
    assert file_bytes(world.store) == before


def test_a_stale_claim_is_still_found_once_it_has_moved_out_of_the_index(world, dream):
    world.store = world.project / "memory"
    world.note("first", "Text.")
    world.commit({"src/fire.js": "heat\n" * 9})
    world.append("MEMORY.md", "\n## Kiln\n\n" + "\n".join([*KILN, "- **Firing** starts in `src/fire.js`.\n"]))
    world.commit({})
    world.commit({"src/fire.js": None, "lib/fire.js": "heat\n" * 9})
    budget(world, 400)
    assert "src/fire.js was renamed" in rules(dream)["notices"][0]
    dream(*world.yes_to_all())
    world.commit({})
    assert [stale["note"] for stale in world.quick_json("check-facts", expect=1)["stale"]] == ["kiln.md"]


def test_a_move_is_labelled_by_its_subjects(world, dream):
    budget(world, 300)
    rows = "".join(f"| Glaze {n} | {HOOK} |\n" for n in range(20))
    world.append("MEMORY.md", f"## ★ Glazes · tested\n\n| Name | Use |\n|---|---|\n{rows}")
    rules(dream)
    accept_all(world, dream)
    assert re.search(r"- \[Glazes, tested\]\(glazes-tested.md\) — Glaze 0; Glaze 1; .*\d; and more\n", world.text())


def test_a_move_that_would_lengthen_the_index_is_not_offered(world, dream):
    crowd(world, 130, "feedback")
    world.append("MEMORY.md", "\n## Cones\n- 4\n- 6\n- 10\n")
    assert not rules(dream)["changes"]


def test_a_move_outlasts_the_folding_of_its_heading(world, dream):
    prose_index(world)
    [move] = rules(dream)["changes"]
    write(world.store / "MEMORY.md", world.text().replace("## Kiln", "**Kiln**"))
    dream("apply", "--yes", "--only", move["id"])
    assert "### Kiln\n\n" + "\n".join(KILN) in world.text("kiln.md") and f"**Kiln**\n{RULE}" in world.text()


def test_a_bold_sentence_is_no_title_and_stays_when_the_entries_below_it_go(world, dream):
    budget(world, 300)
    world.append("MEMORY.md", "**Never fire wet ware.**\n")
    world.note("old", "Old.", HOOK * 6, front="date: 2020-01-01\n")
    rules(dream)
    accept_all(world, dream)
    assert "(old.md)" not in world.text() and "**Never fire wet ware.**" in world.text()


def test_the_entry_of_a_move_leaves_too_if_nothing_else_meets_the_budget(world, dream):
    budget(world, 300)
    world.append("MEMORY.md", f"{RULE}\n" + "".join(f"\n## Kiln {n}\n{f'{HOOK} {n}. ' * 9}\n" for n in range(3)))
    assert kinds(rules(dream)) == ["move?"] * 3 + ["spill?"]
    accept_all(world, dream)
    assert len(world.text()) <= 300 and RULE in world.text()


def test_a_model_moves_prose_and_shortens_entries_and_no_word_is_lost(world, dream, model):
    prose_index(world)
    shorter = {"note": "wheel.md", "title": "", "hook": "direction, belt"}
    model.trimmer = lambda prompt: {"moves": [move_of(prompt, heading="Notes")], "entries": [shorter]}
    plan = dream.dream_and_apply()
    assert world.text() == (
        f"# Memory\n\n## Kiln\n{RULE}\n\n## Notes\n- [Wheel](wheel.md) — direction, belt\n"
        "- [Shelves](shelves.md) — what each takes\n"
    )
    assert "\n".join(KILN) in world.text("shelves.md")
    report = (Path(plan["run"]) / "report.md").read_text("utf-8")
    assert report.splitlines()[2].startswith("The agent loads 15 lines")
    calls = len(model.requests)
    assert not dream.plan()["changes"] and len(model.requests) == calls


def test_a_shortened_hook_leaves_in_the_note_what_only_it_said(world, dream, model):
    budget(world, 200)
    write(world.store / "wheel.md", "The wheel turns left.\n")
    write(world.store / "MEMORY.md", f"- [Wheel](wheel.md) — its belt slips above 90 rpm when it is wet{HOOK * 3}\n")
    model.trimmer = lambda prompt: {"entries": [{"note": "wheel.md", "title": "", "hook": "belt"}]}
    dream.dream_and_apply()
    assert world.text() == "- [Wheel](wheel.md) — belt\n"
    assert "its belt slips above 90 rpm when it is wet" in world.live("wheel.md")


def test_an_answer_that_falls_short_is_asked_again_with_the_objections(world, dream, model):
    prose_index(world)

    def trimmer(prompt):
        return {"moves": [move_of(prompt, hook="what each takes" if "“cone_99”" in prompt else "see `cone_99`")]}

    model.trimmer = trimmer
    assert kinds(dream.dream_and_apply()) == ["move"] and len(world.text()) < 600


@pytest.mark.parametrize("verdict, expected", [("unsure", ["move?"]), ("contradicted", [])])
def test_a_move_needs_the_second_reader(world, dream, model, verdict, expected):
    prose_index(world)
    model.trimmer, model.reader = lambda prompt: {"moves": [move_of(prompt)]}, lambda case: verdict
    before = world.text()
    assert kinds(dream.dream_and_apply()) == expected and world.text() == before


def test_a_long_index_is_shortened_in_several_calls(world, dream, model):
    budget(world, 6_000)
    for n in range(150):
        world.note(f"topic-{n:03}", "A fact.", " ".join([HOOK] * 5))
    prompts = []

    def trimmer(prompt):
        prompts.append(prompt)
        return {"entries": [{"note": n, "title": "", "hook": "a"} for n in re.findall(r"\((topic-\d+.md)\)", prompt)]}

    model.trimmer = trimmer
    assert set(kinds(dream.dream_and_apply())) == {"shorten"}
    assert len(prompts) == 2 and world.text().count(" — a\n") == 150


def test_text_that_was_edited_since_is_not_moved(world, dream, model):
    prose_index(world)
    model.trimmer = lambda prompt: {"moves": [move_of(prompt)]}
    dream.plan()
    write(world.store / "MEMORY.md", edited := world.text().replace("cone 5", "cone 6"))
    assert "no longer says" in dream("apply", "--yes").said and world.text() == edited


@pytest.mark.parametrize(
    "index, passages",
    [
        ("One\ntwo.\n\nThree.\n", ["One\ntwo.", "Three."]),
        ("- One\n  - nested\n\n  more\n- Two\n", ["- One\n  - nested\n\n  more", "- Two"]),
        ("Run:\n```\n# a\n\n- b\n```\n## Next\n```\nc\n```\n", ["Run:\n```\n# a\n\n- b\n```", "```\nc\n```"]),
        ("| a | b |\n|---|---|\n| 1 | 2 |\nAfter.\n", ["| a | b |\n|---|---|\n| 1 | 2 |", "After."]),
        ("- Group\n  - [A](a.md)\n- [B](b.md) — wraps\n  on\n- See [C](c.md).\n", ["- See [C](c.md)."]),
        ("---\nkey: value\n---\n<!-- a\nb -->\n\n## A\n---\n## B\n- Same\n- Same\n", ["- Same (under “B”)"] * 2),
    ],
)
def test_prose_moves_in_whole_blocks(tmp_path, index, passages):
    write(tmp_path / "MEMORY.md", index)
    found = prose_blocks(index_of(open_storage(tmp_path).read()).pages["MEMORY.md"])
    assert [names[0] for names in found.values()] == passages


def logs(world):
    for n in (1, 2, 3):
        world.note(f"log-{n}", f"Tried this and that for hours on day {n}. The flue clogs above 1200 degrees.")
    world.note("other", "See [the log](log-2.md).")
    return ["log-1.md", "log-2.md", "log-3.md"]


def test_logs_are_condensed_on_a_yes_and_shelved_whole(world, dream, model):
    model.on_store(op("condense", "flue", notes=logs(world), body="The flue clogs above 1200 degrees.", title="Flue"))
    before = file_bytes(world.store)
    assert kinds(dream.dream_and_apply()) == ["condense?"] and file_bytes(world.store) == before
    accept_all(world, dream)
    assert re.findall(r"\((.*?)\.md\)", world.text()) == ["other", "flue"] and "(flue.md)" in world.text("other.md")
    assert all("for hours" in path.read_text("utf-8") for path in world.store.glob(".closed/log-*.md"))
    assert len(list(world.store.glob(".closed/log-*.md"))) == 3
    dream("undo", "--yes")
    assert file_bytes(world.store) == before


@pytest.mark.parametrize("accepts_both", [False, True])
def test_a_condensing_that_a_correction_overtakes_is_proposed_afresh(world, dream, model, accepts_both):
    logs(world)
    world.session(said := "The flue clogs above 1300 degrees now.")
    model.on(said, op("update", "log-2.md", said, edit=("1200", "1300")))
    model.on_store(op("condense", "log-2.md", body="The flue clogs above 1200 degrees."))
    dream.plan()
    told = dream(*(world.yes_to_all() if accepts_both else ["apply", "--yes"]), expect=None).said
    assert "1300" in world.live("log-2.md") and not (accepts_both and "Still waiting" in told)
    model.cued = []
    model.on_store(op("condense", "log-2.md", body="The flue clogs above 1300 degrees."))
    assert kinds(dream.plan()) == ["condense?"]
    accept_all(world, dream)
    assert "1300" in world.live("log-2.md") and "for hours" not in world.live("log-2.md")


def test_one_rambling_note_keeps_its_name_and_entry(world, dream, model):
    logs(world)
    index = world.text()
    model.on_store(op("condense", "log-2.md", body="The flue clogs above 1200 degrees."))
    dream.plan()
    accept_all(world, dream)
    assert world.live("log-2.md").endswith("---\n\nThe flue clogs above 1200 degrees.\n\n") and world.text() == index
    assert "for hours on day 2" in next(world.store.glob(".closed/log-2@*.md")).read_text("utf-8")


@pytest.mark.parametrize(
    "body, rule, verdict, code",
    [
        ("The flue clogs above 1300 degrees.", [], "supported", "invented"),
        ("The flue clogs.", ["rule.md"], "supported", "rule-into-fact"),
        ("The flue clogs.", [], "contradicted", "contradicted"),
    ],
)
def test_condensing_invents_nothing_and_loses_nothing(world, dream, model, body, rule, verdict, code):
    world.note("rule", "Never fire wet ware.", type="feedback")
    model.on_store(op("condense", "flue", notes=logs(world) + rule, body=body))
    model.reader = lambda case: verdict
    plan = dream.plan()
    assert not plan["changes"] and [item["code"] for item in plan["unproven"]] == [code]
