"""To skip a huge note costs no memory."""

import tracemalloc

import pytest

from dream.store.layout import LARGEST_FILE


@pytest.mark.parametrize("command", ["prime", "memories pier", "check-index", "check-facts", "run --backend rules"])
def test_a_huge_note_is_not_even_read(world, command):
    world.note("ferry", "The ferry leaves from pier nine.")
    world.note("log", "It was short once.")
    world.quickly(*command.split())  # Its imports are not to be measured.
    world.append("log.md", "x" * 5 * LARGEST_FILE)
    tracemalloc.start()
    try:
        world.quickly(*command.split(), expect=None)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2 * LARGEST_FILE
