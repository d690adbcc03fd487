import pytest

from dream.util.dates import from_epoch, make_absolute, parse_moment, parse_since
from dream.util.words import numbers_in


def test_a_letter_that_only_folds_to_ascii_makes_no_date():
    assert parse_moment("1 ſept 2026") == ""
    assert make_absolute("next frıday", "2026-03-02", "next frıday") == "next frıday"


@pytest.mark.parametrize("text", ["0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z", "1900-01-01T00:00+02:00"])
def test_a_stand_in_year_is_an_unknown_time(text):
    assert parse_moment(text) == ""


def test_a_damaged_epoch_is_unknown_but_a_long_span_is_not():
    assert from_epoch(253_402_300_000) == "" and parse_since("9999w") < "1900" and parse_since("9999w")


def test_number_words_do_not_multiply_without_end():
    assert "1000000" in numbers_in("million " * 1_000)
