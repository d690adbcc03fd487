"""A command's output says what state each change is in, and what to do next."""

from tests.support.script import op
from tests.support.terminal import Terminal
from tests.support.world import write


def test_a_dream_says_why_a_change_is_unproven(world, dream, model):
    world.note("kiln", "Fire at 900 degrees.")
    world.session(said := "We fire at 950 degrees now.")
    model.on(said, op("update", "kiln.md", said, edit=("900", "990")))
    unproven = dream("run", "--yes").stdout.partition("Unproven, so not written (1)\n")[2].splitlines()[0]
    assert "kiln.md" in unproven and "990" in unproven


def test_apply_says_that_what_it_left_is_on_hold(world, dream):
    world.session("From now on, give seed weights in grams.")
    dream.plan("--backend", "rules")
    assert "1 change, on hold" in dream("apply", "--yes").stdout


def test_a_dry_run_with_no_model_leads_to_an_estimate(world, dream):
    world.session("Fire the kiln.")
    assert "--backend anthropic" in dream("run", "--dry-run", "--backend", "rules").stdout
    assert "Estimated cost" in dream("run", "--dry-run", "--backend", "anthropic").stdout


def test_a_review_of_moved_text_shows_the_text_and_one_bullet_for_each_change(world, dream):
    index = []
    for name in ("Kilns", "Glazes"):
        index.append(f"\n## {name} and the many other things that belong with it in the workshop\n")
        index += [f"- Shelf {number} for {name} holds {'small jars and ' * 20}lids." for number in range(30)]
    write(world.store / "MEMORY.md", "\n".join(index))
    changes = dream.plan("--backend", "rules")["changes"]
    with Terminal(world, "review", LINES="36", COLUMNS="60", NO_COLOR="1") as terminal:
        terminal.press("q")
        assert terminal.finish() == 0
    listing, _, first = terminal.screen.decode().partition("[1/")
    assert listing.count("·") == len(changes) > 1
    assert "+- Shelf 0" in first and "+metadata:" not in first
