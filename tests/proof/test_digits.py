"""A number is the same number in the digits of any script."""

import pytest

from dream.util.words import invented_in, missing_specifics, terms
from tests.support.script import op


@pytest.mark.parametrize(
    ("wide", "plain"),
    [
        ("ポートは８０８０です", "port 8080"),
        ("Python ３．１２", "Python 3.12"),
        ("１０，０００ rows", "10,000 rows"),
        ("`db_２`", "`db_2`"),
        ("port ٨٠٨٠", "port 8080"),
        ("端口 80，443", "ports 80 and 443"),
        ("２０２６年３月２日", "2026-03-02"),
    ],
)
def test_either_spelling_bears_out_the_other(wide, plain):
    assert invented_in(wide, plain) == invented_in(plain, wide) == missing_specifics(wide, wide) == []


def test_another_number_is_still_invented_and_terms_keep_their_digits():
    assert invented_in("８０８１", "8080") == invented_in("8081", "８０８０") == ["8081"]
    assert terms("port ８０８０") == {"port", "８０８０"}


def test_a_dream_keeps_a_number_that_was_typed_full_width(world, dream, model):
    world.session(said := "The port is ８０８０.")
    model.on(said, op("add", "port", said, body="The port is 8080."))
    dream.dream_and_apply()
    assert "8080" in world.live("port.md")
