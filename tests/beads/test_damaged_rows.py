import pytest

from dream.bd import MEMORY
from dream.store.beads import files_in
from dream.util.errors import DreamError


def test_a_row_that_is_nested_too_deep_is_called_damaged():
    with pytest.raises(DreamError, match="is damaged"):
        files_in({"dream.note.a.1": "[" * 1_000_000})


def test_a_row_whose_number_dream_never_wrote_is_left_alone():
    assert list(files_in({MEMORY + "a": "Live.", "dream.note.a." + "9" * 5_000: "x"})) == ["a.md"]
