import pytest

from dream.util.dates import from_epoch, local_time, make_absolute, parse_moment, parse_since, relative_date_in
from dream.util.words import numbers_in
from tests.support.in_process import inside
from tests.support.script import op
from tests.support.transcripts import user
from tests.support.world import require_posix


def test_a_letter_that_only_folds_to_ascii_makes_no_date():
    assert parse_moment("1 ſept 2026") == ""
    assert make_absolute("next frıday", "2026-03-02", "next frıday") == "next frıday"


@pytest.mark.parametrize("text", ["0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z", "1900-01-01T00:00+02:00"])
def test_a_stand_in_year_is_an_unknown_time(text):
    assert parse_moment(text) == ""


def test_a_logs_timestamp_loses_its_fraction_and_must_exist():
    assert parse_moment("2026-02-28T13:39:17.904Z") == "2026-02-28T13:39:17Z"
    assert parse_moment("2026-02-30T13:39:17.904Z") == parse_moment("2026-02-28T25:39:17.904Z") == ""


def test_a_damaged_epoch_is_unknown_but_a_long_span_is_not():
    assert from_epoch(253_402_300_000) == "" and parse_since("9999w") < "1900" and parse_since("9999w")


def test_number_words_do_not_multiply_without_end():
    assert "1000000" in numbers_in("million " * 1_000)


@pytest.mark.parametrize(
    ("zone", "said", "day", "tomorrow"),
    [
        ("PST8", "2026-03-03T02:00:00Z", "Monday 2026-03-02", "2026-03-03"),
        ("JST-9", "2026-03-02T22:00:00Z", "Tuesday 2026-03-03", "2026-03-04"),
    ],
)
def test_tomorrow_counts_from_the_owners_day(world, dream, model, zone, said, day, tomorrow):
    require_posix("a time zone that can be set")
    world.env["TZ"] = zone
    words = "The freeze of the catalogue starts tomorrow."
    world.session(user(words, timestamp=said))
    assert f"@@ day {day}" in world.export()[1]
    model.on(words, op("add", "fresh.md", words, title="Freeze", hook="the freeze", type="project", body=words))
    dream.dream_and_apply()
    assert f"starts on {tomorrow}." in world.text("fresh.md")


@pytest.mark.parametrize(
    ("written", "moment", "shown"),
    [
        ("2026-03-02 23:30", "2026-03-03T04:30:00Z", "2026-03-02T23:30:00"),
        ("2026-07-02 23:30", "2026-07-03T03:30:00Z", "2026-07-02T23:30:00"),
        ("2026-03-02 01:00 UTC", "2026-03-02T01:00:00Z", "2026-03-01T20:00:00"),
        ("2026-03-02T09:00+09:00", "2026-03-02T00:00:00Z", "2026-03-01T19:00:00"),
        ("2026-03-02", "2026-03-02", "2026-03-02"),
    ],
)
def test_a_time_that_names_no_zone_is_the_owners(tmp_path, written, moment, shown):
    require_posix("a time zone that can be set")
    with inside(tmp_path, {"TZ": "EST5EDT,M3.2.0,M11.1.0"}):
        assert (parse_moment(written), local_time(moment)) == (moment, shown)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The Yesterday tab is in UTC.", None),
        ("The dashboard's Yesterday tab is in UTC.", None),
        ("Open **Next Monday** in the planner.", None),
        ("Pass ``--since yesterday`` to it.", None),
        ("Run:\n\n~~~\nreport --since yesterday\n~~~", None),
        ("It failed. Yesterday we moved it.", "It failed. On 2026-03-01 we moved it."),
        ("Moves:\n- Yesterday `db` went.", "Moves:\n- On 2026-03-01 `db` went."),
        ("**Why:** Yesterday it broke.", "**Why:** On 2026-03-01 it broke."),
        ("The freeze starts TOMORROW.", "The freeze starts On 2026-03-03."),
    ],
)
def test_a_name_or_code_is_no_relative_date(text, expected):
    assert make_absolute(text, "2026-03-02", text) == (expected or text)
    assert bool(relative_date_in(text)) == bool(expected)


def test_a_name_in_the_quote_stays_a_name_at_the_start_of_a_label(world, dream, model):
    said, hook = "The dashboard's Yesterday tab is computed in UTC.", "Yesterday tab is in UTC"
    world.session(said)
    model.on(said, op("add", "tab", said, body=said, title="Yesterday tab", hook=hook))
    dream.dream_and_apply()
    assert said in world.live("tab.md") and f"[Yesterday tab](tab.md) — {hook}" in world.text()
