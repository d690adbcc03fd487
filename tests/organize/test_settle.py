"""Conflicts are settled by footprint and wording alone, so that a new kind of change needs nothing here."""

import pytest

from dream.changes.change import Change, Footprint
from dream.changes.kinds.merge import Merge
from dream.changes.kinds.retire import Retire
from dream.changes.kinds.update import Update
from dream.organize.settle import settle
from dream.schema.answers import Edit
from dream.schema.evidence import Evidence
from dream.store.storage import open_storage


class Retype(Change, kw_only=True, tag="retype"):
    type: str

    def footprint(self):
        return Footprint(edits=self.note)


CHANGES = {
    "update": Update(note="kiln.md", edits=[Edit("Fire at 900.", "Fire at 950.")]),
    "merge": Merge(note="kiln.md", survivor="oven.md"),
    "retire": Retire(note="kiln.md"),
    "to user": Retype(note="kiln.md", type="user"),
    "to project": Retype(note="kiln.md", type="project"),
}


@pytest.mark.parametrize(
    ("earlier", "later", "both_stand"),
    [
        ("update", "to user", True),
        ("to user", "update", True),
        ("to user", "merge", True),
        ("to user", "to project", False),
        ("to user", "retire", False),
        ("retire", "to user", False),
    ],
)
def test_a_kind_that_brings_no_words_costs_no_correction(tmp_path, earlier, later, both_stand):
    changes = [
        CHANGES[name].but(evidence=[Evidence(name, "owner", name, day)])
        for name, day in ((earlier, "2026-03-01"), (later, "2026-03-02"))
    ]
    kept, declined = settle(changes, open_storage(tmp_path).read())
    assert kept == changes[not both_stand :] and len(declined) == (not both_stand)
