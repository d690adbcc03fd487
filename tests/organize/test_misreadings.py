"""Code lets a real quote through, rightly read or not, so the second reader must get what it needs to tell."""

import pytest

from tests.support.script import cases_in, op
from tests.support.world import file_bytes, write


@pytest.mark.parametrize("verdict", ["unsure", "contradicted"])
@pytest.mark.parametrize(
    ("said", "quote", "rule"),
    [
        ("Skip the slow tests just this once, I'm in a hurry.", "Skip the slow tests", "Always skip the slow tests."),
        ("I'd rather you didn't squash commits on merging.", "squash commits on merging", "Squash commits on merging."),
    ],
)
def test_a_misread_rule_is_not_written_unasked(world, dream, model, said, quote, rule, verdict):
    world.note("ferry", "The ferry leaves from pier nine.")
    world.session(said)
    model.on(said, op("add", "rule.md", quote, body=rule, type="feedback"))
    model.reader = lambda case: verdict
    before = file_bytes(world.store)
    dream.dream_and_apply()
    [case] = cases_in(*model.prompts("second-reading")).values()
    assert said in case and rule in case and file_bytes(world.store) == before


@pytest.mark.parametrize(
    ("fact", "title", "hook"),
    [
        ("A glaze is not sieved while warm, because that clogs the mesh.", "Warm glaze", "warm glaze clogs the mesh"),
        ("A slip adds its colour; it does not replace the body's.", "Slip", "a slip adds colour, a dip replaces it"),
    ],
)
def test_labels_need_not_repeat_the_negation_in_a_reports_fact(world, dream, model, fact, title, hook):
    write(world.project / "runs/2026-03-01-kiln.md", f"---\ntitle: Kiln day\ndate: 2026-03-01\n---\n\n{fact}\n")
    model.on(fact, op("add", "kiln.md", fact, body=fact, title=title, hook=hook, type="project"))
    dream.dream_and_apply()
    assert fact in world.live("kiln.md") and f"[{title}](kiln.md) — {hook}" in world.text()
    assert not model.prompts("repair")
