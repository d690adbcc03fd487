"""However small the screen, a review shows the new words and their evidence."""

import pytest

from tests.support.script import op
from tests.support.terminal import Terminal


@pytest.mark.parametrize("quotes", [1, 6])
@pytest.mark.parametrize("action", ["add", "update"])
def test_a_small_screen_cuts_neither_the_fact_nor_its_quotes(world, dream, model, action, quotes):
    said = [f"Step {number} of a firing is to check vent {number}." for number in range(quotes)]
    lines = [
        f"- Open the {part} slowly." for part in "door lid flue damper hatch valve window gate".split()[: quotes + 1]
    ]
    world.note("firing", "Firing is simple.")
    world.session(*said)
    fact = "\n".join(lines)
    new = op("add", "kiln", *said, body=fact, hook="vents")
    model.on(said[0], new if action == "add" else op("update", "firing.md", *said, edit=("Firing is simple.", fact)))
    dream.plan()
    with Terminal(world, "review", LINES="24", COLUMNS="80", NO_COLOR="1") as terminal:
        terminal.press("q")
        assert terminal.finish() == 0
    screen = terminal.screen.decode().partition("[1/1]")[2].partition("[q] quit")[0]
    assert all(f"+{line}" in screen for line in lines) and all(f"“{words}”" in screen for words in said)
    assert quotes > 1 or screen.count("\n") < 24
