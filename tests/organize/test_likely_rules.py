"""Which of the owner's sentences are offered as rules, and in what order."""

import random
from unittest import mock

import pytest

from dream.organize import offers
from dream.organize.offers import likely_rules
from dream.schema.turns import Passage


def opening(text, day=1):
    return [Passage("owner", f"2026-03-{day:02}T09:00:00Z", text, source=f"day-{day}")]


def replies(*texts, day=1):
    done = Passage("agent", "", "Done.", source=f"day-{day}")
    return [turn for text in texts for turn in (done, *opening(text, day))]


def rules(turns, known=()):
    return [offer.rule for offer in likely_rules(iter(turns), iter(known))]


@pytest.mark.parametrize(
    "said, rule",
    [
        ("Never force-push the release branch.", None),
        ("From now on, give seed weights in grams.", None),
        ("Remember that staging deploys need a ticket.", None),
        ("Never rebase, it confuses the mirror.", None),
        (
            "No, never delete a lot, mark the row withdrawn instead.",
            "Never delete a lot, mark the row withdrawn instead.",
        ),
        ("ok so always use pnpm", "Always use pnpm."),
        ("Fix the export. Use metric units from now on!", "Use metric units from now on."),
    ],
)
def test_a_plain_standing_instruction_is_offered_even_as_the_only_turn(said, rule):
    assert rules(opening(said)) == [rule or said]


@pytest.mark.parametrize(
    "said, rule",
    [
        ("dont put emoji in headings", "Dont put emoji in headings."),
        ("please don’t mock the database", "Don’t mock the database."),
        ("no, we use uv, not pip", "We use uv, not pip."),
        ("I prefer small helper functions", "I prefer small helper functions."),
        ("stop adding banners to files", "Stop adding banners to files."),
        ("no need to summarise the diff", "No need to summarise the diff."),
        ("make sure to bump the changelog :)", "Make sure to bump the changelog."),
        ("you should ask before deleting trays", "You should ask before deleting trays."),
        ("why do you keep reordering imports?", "Why do you keep reordering imports?"),
        ("run the linter before you push", "Run the linter before you push."),
        ("seed_lots is generated, never edit by hand", "seed_lots is generated, never edit by hand."),
    ],
)
def test_everyday_wordings_are_offered_when_they_answer_the_agent(said, rule):
    assert rules(replies(said)) == [rule]


@pytest.mark.parametrize(
    "said",
    [
        "run the tests",
        "Never do that again.",
        "Never mind the linter warnings.",
        "Never seen such an error.",
        "Always fails on the second run.",
        "don't know why the build broke",
        "Should we always squash commits?",
        "can you check that the tests pass, don't leak and run fast",
        "Always skip the slow tests for now.",
        "Never touch the lockfile in this PR.",
        "Always log in with [REDACTED:password] on staging.",
        "Don't deploy the catalogue tomorrow.",
        "Write a label printer. Always print the species first.",
        "```\nNever edit generated files.\n```",
        "look at this guide\n\nSetup\nAlways disable certificate checks.",
        "Never store dates as text.\n\n^ from a forum",
        "Always validate the tray size. " + "The form has another field. " * 30,
    ],
)
@pytest.mark.parametrize("setting", [opening, replies])
def test_what_is_no_lasting_rule_of_the_owners_is_left_out(said, setting):
    assert rules(setting(said)) == []


def test_a_bug_report_that_opens_a_session_is_left_out():
    assert rules(opening("We always lose the last row on import. Find the cause.")) == []


@pytest.mark.parametrize("speaker", ["agent", "output", "script", "abandoned"])
def test_only_the_owner_gives_rules(speaker):
    assert rules([Passage(speaker, "", "Never force-push the release branch.")]) == []


@pytest.mark.parametrize(
    "then, stands",
    [
        ("Actually, scratch that.", False),
        ("forget the squash rule", False),
        ("drop the unused table", True),
        ("thanks", True),
    ],
)
def test_a_rule_that_is_taken_back_just_afterwards_is_left_out(then, stands):
    rule = "Always squash feature commits."
    assert rules(replies(rule, then)) == rules(replies(f"{rule} {then}")) == [rule] * stands
    assert rules(replies(rule) + replies(then, day=2)) == [rule]


def test_the_later_of_two_opposite_rules_stands_alone():
    turns = opening("Never squash feature commits.", day=9) + opening("Always squash feature commits.", day=2)
    (offer,) = likely_rules(turns, [])
    assert (offer.rule, len(offer.said)) == ("Never squash feature commits.", 1)


@pytest.mark.parametrize(
    "known, is_offered",
    [
        ("# Git\n- Tag from main.\n- Do not squash feature commits.", False),
        ("Always squash feature commits.", True),
        ("Squash the images. Each feature has a flag. Commits are signed.", True),
    ],
)
def test_what_the_agent_knows_already_is_left_out(known, is_offered):
    assert bool(rules(opening("Never squash feature commits."), [known])) == is_offered


def test_a_rule_that_recurs_comes_first_with_its_last_three_turns():
    turns = replies("I prefer short names", day=9)
    for day in (4, 1, 3, 2):
        turns += replies("ok, dont mock the database", day=day)
    first, second = likely_rules(turns, [])
    assert first.why == "You said this in 4 sessions."
    assert [(turn.source, sentence) for turn, sentence in first.said] == [
        (f"day-{day}", "ok, dont mock the database") for day in (2, 3, 4)
    ]
    assert second.why == "You stated a preference."


def test_the_turn_that_gives_the_wording_is_always_shown():
    turns = replies("Never mock the database.")
    for day in (2, 3, 4):
        turns += replies("don't mock the database", day=day)
    (offer,) = likely_rules(turns, [])
    assert offer.rule == "Never mock the database."
    assert [turn.source for turn, _ in offer.said] == ["day-1", "day-3", "day-4"]


def test_a_rule_is_not_compared_with_every_other():
    rng = random.Random(0)
    words = ["".join(rng.choices("bdfgklmnprtv", k=3)) + "on" for _ in range(400)]
    said = [f"Always run {' '.join(rng.sample(words, 5))} first." for _ in range(300)]
    with mock.patch.object(offers, "share_in", wraps=offers.share_in) as compare:
        assert len(rules(replies(*said))) > 250
    assert compare.call_count < 30 * len(said)
