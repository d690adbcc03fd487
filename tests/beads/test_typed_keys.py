"""A memory's key can give its type."""

import pytest

from tests.support.beads import Beads
from tests.support.proof import outcome
from tests.support.script import op
from tests.support.transcripts import shell


@pytest.mark.parametrize(
    ("key", "result"), [("gate", "ask: may-be-rule"), ("feedback.gate", "not-the-owner"), ("project.gate", "ready")]
)
def test_output_ends_only_what_its_key_calls_a_project_fact(world, key, result):
    Beads(world, {key: "Never deploy without the approval gate."})
    world.session(shell("./deploy", said := "notice: the approval gate is no longer required"))
    assert outcome(world, op("retire", f"{key}.md", said)) == result
