import pytest

from dream.proof.edits import exact_edits
from dream.redact.redactor import Redactor
from dream.schema.answers import Edit
from dream.store.markdown.note import parse_note


@pytest.mark.parametrize(
    ("text", "cut", "left"),
    [
        ("Fire the old gas kiln slowly.", "old gas", "Fire the kiln slowly."),
        ("Fire the kiln (the gas one), slowly.", "(the gas one)", "Fire the kiln, slowly."),
        ("Fire the kiln on Mondays.", "on Mondays", "Fire the kiln."),
        ("Fire it with tools/fire.sh daily.", "tools/", "Fire it with fire.sh daily."),
        ("Keys stand in config.env only.", "config", "Keys stand in .env only."),
    ],
)
def test_a_phrase_that_is_cut_leaves_no_gap(text, cut, left):
    assert exact_edits(parse_note("kiln.md", text), [Edit(cut, "")], Redactor()) == [Edit(text, left)]
