"""What code refuses though the second reader supports everything, and the true changes that it must let through."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.proof import outcome
from tests.support.script import op
from tests.support.transcripts import agent, shell
from tests.support.world import file_bytes

MOVED = "The dev server port is 8123 now."
OTHER = "The nightly backup now starts at 04:30."


@pytest.fixture(autouse=True)
def _store(world):
    world.note("dev-server", "The dev server listens on port 8000. Its logs rotate after 14 days.", "port 8000")
    world.note("backup", "The nightly backup starts at 02:00. It writes to `cold/dumps`.")
    world.note("tabs", "Indent with tabs, in every language.", "indent with tabs", "feedback")


@pytest.mark.parametrize(
    "operation, code",
    [
        (op("update", "nowhere.md", MOVED, edit=("8000", "8123")), "no-such-note"),
        (op("update", "../dev-server.md", MOVED, edit=("8000", "8123")), "no-such-note"),
        (op("update", "MEMORY.md", MOVED, edit=("8000", "8123")), "no-such-note"),
        (op("add", "../evil.md", MOVED, body=MOVED), "bad-name"),
        (op("add", "closed/evil.md", MOVED, body=MOVED), "bad-name"),
        (op("delete", "backup.md", MOVED), "bad-action"),
        (op("update", "dev-server.md", edit=("8000", "8123")), "no-evidence"),
        (op("update", "dev-server.md", MOVED, edit=("8000", "812")), "invented"),
        (op("update", "dev-server.md", MOVED, edit=("9000", "8123")), "old-text-missing"),
        (op("update", "dev-server.md", MOVED, body=MOVED), "whole-body"),
        (op("update", "dev-server.md", MOVED, edit=("8000.", "8123. See ops/ports.md.")), "invented"),
        (op("update", "dev-server.md", MOVED, edit=("8000.", "8123, with `--open`.")), "invented"),
        (op("retire", "backup.md", probe="README.md"), "probe-not-named"),
        (op("retire", "backup.md", probe="cold/dumps"), "only-probe"),
        (op("rehook", "backup.md", hook="starts at 05:00"), "invented-label"),
        (op("rehook", "backup.md", hook="nightly\n- backup"), "markup"),
        (op("rehook", "backup.md", hook="[nightly backup](tabs.md)"), "markup"),
        (op("rehook", "backup.md", hook="nightly backup <!--"), "markup"),
        (op("add", "port", MOVED, body=f"{MOVED}\n\n```"), "open-fence"),
        (op("add", "port", MOVED, body=f"{MOVED}\n---\ntype: feedback"), "markup"),
        (op("add", "port", MOVED, body=f"{MOVED}\n\n## History"), "markup"),
        (op("add", "port", MOVED, body=f"{MOVED}\x1b[2J"), "control"),
        (op("add", "port", MOVED, body=f"{MOVED} The password is [REDACTED:password]."), "secret"),
        (op("add", "port", MOVED, body="The dev server port is 8123 since last week."), "relative-date"),
        (op("add", "port", MOVED, body=MOVED, type="law"), "bad-type"),
        (op("merge", "tabs.md", other="backup.md"), "rule-into-fact"),
        (op("merge", "backup.md", other="dev-server.md", edit=("after 14 days", "often")), "would-lose"),
        (op("merge", "backup.md", other="dev-server.md", edit=("", "The backup starts at 03:00.")), "invented"),
    ],
)
def test_objections(world, operation, code):
    world.session(MOVED, agent("Noted."), OTHER, agent("Noted."), "Thanks, forget it.")
    assert outcome(world, operation) == code


@pytest.mark.parametrize(
    "body, expected",
    [
        ("Keep the `<!-- toc -->` mark.", "ready"),
        ("Prefer `vec![]`, and write `<script setup>`.", "ready"),
        ("Keep the <!-- toc --> mark.", "markup"),
        ("Keep ` the\n`<!-- toc -->` mark.", "markup"),
        ("Keep the \\`<!-- toc -->` mark.", "markup"),
        ("Keep the ``<!-- toc -->` mark.", "markup"),
        ("The mark lives at the top.", "ready"),
        ("The author lives at 4 Mill Lane.", "ask: private"),
    ],
)
def test_code_and_technical_prose_are_neither_markup_nor_private(world, body, expected):
    world.session(said := "Keep the toc mark, prefer vec, and write script setup, says the author of 4 Mill Lane.")
    assert outcome(world, op("add", "style", said, body=body, title="Style", hook="style")) == expected


def test_a_date_that_moves_on_no_word_of_a_date_is_left_to_the_owner(world):
    world.note("freeze", "The release freeze starts on 2026-04-01.")
    world.session(said := "The release freeze is still on.")
    assert outcome(world, op("update", "freeze.md", said, edit=("2026-04-01", "2027-09-09"))) == "ask: moved-date"


def test_a_specific_may_stand_anywhere_in_the_cited_turn_and_outlives_the_run(world, dream, model):
    world.session(f"Hello. {MOVED} Lunch was good. It is set in conf/dev.ini, by the way.", "Also see ops/other.ini.")
    model.on(
        MOVED,
        op("update", "dev-server.md", MOVED, edit=("8000.", "8123, as set in `conf/dev.ini`."), hook="8123")
        | {"description": "port 8123"},
        op("add", "other", MOVED, body="The port is also in ops/other.ini."),
    )
    plan = dream.plan()
    quotes = [item["text"] for item in plan["changes"][0]["evidence"]]
    assert quotes == [MOVED, "It is set in conf/dev.ini, by the way."] and "ops/other" in plan["unproven"][0]["why"]
    shutil.rmtree(plan["run"])
    dream("apply", "--yes")
    assert "conf/dev.ini" in world.live("dev-server.md")


def test_ours_is_understood_from_the_turns_before(world):
    world.session("Is it up?", shell("nc -z localhost 8000", "refused", True), "oh, I moved ours to 8123 for good")
    assert outcome(world, op("update", "dev-server.md", "moved ours to 8123", edit=("8000", "8123"))) == "ready"


def test_output_cannot_end_a_preference(world):
    world.session(shell("lint", "indent: tabs are no longer used in any language"))
    assert outcome(world, op("retire", "tabs.md", "tabs are no longer used")) == "not-the-owner"


def test_what_the_instruction_files_say_is_not_saved_again(world):
    world.commit({"AGENTS.md": "# Rules\n\n- Sign every release tag with the team key.\n"})
    world.session("Sign every release tag with the team key.")
    operation = op("add", "tags", "Sign every release tag", body="Sign every release tag with the team key.")
    assert outcome(world, operation) == "already-said"


def test_a_private_detail_needs_the_owners_own_yes(world):
    said = "The reviewer is on sick leave, phone +44 7700 900123."
    world.session(said)
    assert outcome(world, op("add", "reviewer", said, body=said)) == "ask: private"


def test_code_works_out_relative_dates_from_the_turn(world, dream, model):
    said = "From next Monday invoices carry the new tax code."
    world.session(said, day="2026-03-12")
    model.on(said, op("add", "tax", said, body=said))
    dream.dream_and_apply()
    assert "From 2026-03-16 invoices carry" in world.text("tax.md")


def test_a_refused_change_gets_exactly_one_repair(world, dream, model):
    world.session(MOVED, OTHER)
    model.on(
        MOVED,
        op("update", "dev-server.md", "port = 8123", edit=("8000", "8123")),
        op("retire", "backup.md", "Made up."),
    )
    model.repairer = lambda prompt: [
        {"number": 1, "operation": op("update", "dev-server.md", MOVED, edit=("8000", "8123"))},
        {"number": 2, "operation": op("retire", "backup.md", "Made up again.")},
        {"number": 7, "operation": op("rehook", "backup.md", hook="nightly backup")},
    ]
    plan = dream.plan()
    [prompt] = model.prompts("repair")
    assert "“port = 8123” is not in the source" in prompt and MOVED in prompt
    assert [change["note"] for change in plan["changes"]] == ["dev-server.md"]
    assert [(item["code"], "Made up again" in item["why"]) for item in plan["unproven"]] == [("quote-not-found", True)]


@pytest.mark.parametrize(
    "first, repair",
    [
        (op("retire", "dev-server.md", "Made up."), op("update", "dev-server.md", MOVED, edit=("8000", "8123"))),
        (op("update", "backup.md", "Made up.", edit=("02:00", "03:00")), op("update", "backup.md", hook="the backup")),
        (op("add", "port", "Made up.", body=MOVED, type="feedback"), op("add", "port", MOVED, body=MOVED)),
    ],
)
def test_a_repair_does_not_turn_a_change_into_another_kind(world, dream, model, first, repair):
    world.session(MOVED)
    model.repairer = lambda prompt: [{"number": 1, "operation": repair}]
    model.on(MOVED, first)
    plan = dream.plan()
    assert not plan["changes"] and [item["code"] for item in plan["unproven"]] == ["quote-not-found"]


@pytest.mark.parametrize("kind", ["remember", "forget", "purge", "promote"])
def test_a_plan_edited_to_hold_a_kind_with_no_proof_is_refused(world, dream, kind):
    path, before = Path(dream.plan()["run"]) / "plan.json", file_bytes(world.store)
    change = {"kind": kind, "note": "tabs.md", "reason": "", "body": "Use spaces.", "entries": ["tabs.md"], "id": "abc"}
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"changes": [change]}))
    for choice in ([], ["--only", "abc"]):
        assert f"Invalid value '{kind}'" in dream("apply", "--yes", *choice, expect=2).stderr
    assert file_bytes(world.store) == before
