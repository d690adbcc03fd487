"""The lines that differ between two texts."""

import pytest

from dream.store.diffs import differences


@pytest.mark.parametrize("places", [(0, 598), (2, 300, 598), (10, 320, 590), (4, 150, 450, 596)])
def test_each_edit_of_a_long_text_is_found_where_it_stands(places):
    old = [line for number in range(300) for line in (f"Fact {number}.", "")]
    new = [line for at, text in enumerate(old) for line in (["Two", "lines."] if at in places else [text])]
    assert differences(old, new) == [[at, at + 1, at + shift, at + shift + 2] for shift, at in enumerate(places)]
