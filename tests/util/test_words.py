"""Specifics, and the lines that hold them."""

import pytest

from dream.util.words import line_finder, stands_in

LINES = [
    "+PORT = 8,123",
    "+port = 81234",
    r"-load('Cache\Warm.py')",
    "+warm_up_v2()",
    "+a hundred",
    "+读 数据/表一/",
    "+v２_x",
]


@pytest.mark.parametrize("specific", ["8123", "100", "./cache/warm.py", "warm_up_v2", "数据/表一/", "v2_x"])
def test_the_finder_gives_the_lines_that_reading_all_would(specific):
    assert list(line_finder(LINES)(specific)) == [line for line in LINES if stands_in(specific, line)] != []
