"""Conflicts are settled by footprint and wording alone, so that a new kind of change needs nothing here."""

import pytest

from dream.changes.change import Change, Footprint
from dream.changes.kinds.merge import Merge
from dream.changes.kinds.update import Update
from dream.organize.settle import settle
from dream.schema.answers import Edit
from dream.schema.evidence import Evidence
from dream.store.storage import open_storage

LATER = [Evidence("e1", "owner", "It is 2.", "2026-03-02")]


class Flag(Change, kw_only=True, tag="flag"):
    colour: str

    def footprint(self):
        return Footprint(edits=self.note)


@pytest.mark.parametrize(
    "rival",
    [
        Update(note="a.md", edits=[Edit("It is 1.", "It is 2.")], evidence=LATER),
        Merge(note="a.md", survivor="b.md", evidence=LATER),
        Flag(note="a.md", colour="blue", evidence=LATER),
    ],
)
def test_a_change_without_words_gives_way_on_the_record(tmp_path, rival):
    elsewhere = Flag(note="c.md", colour="red")
    kept, declined = settle([Flag(note="a.md", colour="red"), elsewhere, rival], open_storage(tmp_path).read())
    assert kept == [elsewhere, rival] and [(item.action, item.note) for item in declined] == [("flag", "a.md")]
